"""A stencil's edges, as rows of its card: a small grid with the sides marked, and what is beyond them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter

from mdd_gpu import metamodel as mm
from mdd_gpu.support.lexer import split_names
from mdd_gpu.ui.diagram.lettering import write_code
from mdd_gpu.ui.diagram.painting import pen, shape
from mdd_gpu.ui.diagram.statements import one_line
from mdd_gpu.ui.theme import faded, theme

GLYPH_ROOM = 18
_SIDE, _LONGEST = 10, 90
_ALL_SIDES = ("x", "y")


class EdgeRow(NamedTuple):
    sides: tuple[str, ...]
    words: str


def edge_rows(stencil: mm.Stencil) -> Iterator[EdgeRow]:
    """Only what has been set. A later row overrides an earlier one."""
    if kinds := split_names(stencil.edges):
        outside = f", outside {stencil.outside}" if stencil.outside.strip() else ""
        yield _row(_ALL_SIDES, f"edges: {', '.join(kinds)}{outside}")
    if stencil.mask.strip():
        yield _row(("mask",), f"obstacles: {stencil.mask}")
    for rule in stencil.edgeRules:
        sides, fields = split_names(rule.sides), ", ".join(split_names(rule.fields))
        place = ", ".join(sides) or "all sides"
        value = f"({rule.value.strip()})" if rule.value.strip() else ""
        yield _row(
            tuple(sides) or _ALL_SIDES,
            f"{f'{fields} at {place}' if fields else place}: {rule.kind.name}{value}",
        )


def _row(sides: tuple[str, ...], words: str) -> EdgeRow:
    words = one_line(words)
    return EdgeRow(sides, words if len(words) <= _LONGEST else f"{words[: _LONGEST - 1]}…")


def paint_edge_row(painter: QPainter, x: float, middle: float, row: EdgeRow) -> None:
    """Row 0 is at the top, as in the viewer. A side of z is the grid's face."""
    colours, grid = theme(), QRectF(x + 1, middle - _SIDE / 2, _SIDE, _SIDE)
    is_face = any(side.startswith("z") for side in row.sides)
    shape(painter, grid, 0, faded(colours.device, 0.5 if is_face else 0.06), pen(colours.line))
    lines = {
        "x_low": QLineF(grid.topLeft(), grid.bottomLeft()),
        "x_high": QLineF(grid.topRight(), grid.bottomRight()),
        "y_low": QLineF(grid.topLeft(), grid.topRight()),
        "y_high": QLineF(grid.bottomLeft(), grid.bottomRight()),
    }
    painter.setPen(pen(colours.device, 2.2))
    for side, line in lines.items():
        if side in row.sides or side[0] in row.sides:
            painter.drawLine(line)
    if "mask" in row.sides:
        painter.fillRect(grid.adjusted(3, 3, -3, -3), QColor(colours.device))
    write_code(painter, x + GLYPH_ROOM, middle, row.words, "code")
