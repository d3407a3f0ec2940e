"""The host code of an imported program, drawn as frames around the routine that is shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from mdd_gpu.importer.outline import Part
from mdd_gpu.ui.diagram.lettering import RIGHT, elided, text_width, write, write_code
from mdd_gpu.ui.diagram.painting import mixed, pen, shape
from mdd_gpu.ui.theme import faded, theme

_ROW, _PAD, _INDENT = 22, 8, 16
_MOST_ROWS = 7  # before, and after, in each frame


class HostRow(NamedTuple):
    box: QRectF
    text: str
    place: str = ""  # the file and line
    routine: str = ""  # that runs in its stead
    frame: QRectF | None = None  # of which it is the head


def arrange(path: Sequence[Part], routine: QRectF) -> list[HostRow]:
    """`path` leads from the program's start to the routine's loop. The outermost frame comes first."""
    rows: list[HostRow] = []
    inside = routine
    for depth in reversed(range(len(path))):
        part, before, after = path[depth], [], []
        if depth + 1 < len(path):
            position = next(index for index, inner in enumerate(part.parts) if inner is path[depth + 1])
            before = _limited(part.parts[:position], from_end=True)
            after = _limited(part.parts[position + 1 :], from_end=False)
        top = inside.top() - _ROW * len(before) - 2
        frame = QRectF(inside)
        frame.setCoords(
            inside.left() - _PAD,
            top - _ROW - 2,
            inside.right() + _PAD,
            inside.bottom() + _ROW * len(after) + _PAD,
        )
        head = QRectF(frame.x(), frame.y(), frame.width(), _ROW)
        own = [HostRow(head, part.text, part.place, "" if depth + 1 < len(path) else part.routine, frame)]
        for lines, start in ((before, top), (after, inside.bottom() + 3)):
            for index, (indent, line) in enumerate(lines):
                box = QRectF(inside.x(), start + _ROW * index, inside.width(), _ROW - 2)
                own.append(
                    HostRow(box.adjusted(_INDENT * indent, 0, 0, 0), line.text, line.place, line.routine)
                )
        rows, inside = own + rows, frame
    return rows


def _limited(parts: Sequence[Part], *, from_end: bool) -> list[tuple[int, Part]]:
    """Those next to the routine."""
    lines: list[tuple[int, Part]] = []
    for number, part in enumerate(reversed(parts) if from_end else parts):
        own = list(islice(_flattened(part, 0), _MOST_ROWS + 1))
        if len(own) > _MOST_ROWS:
            own = [(0, Part(f"{part.text} …", part.place))]
        if is_full := len(lines) + len(own) > _MOST_ROWS:
            own = [(0, Part(f"// … and {len(parts) - number} more", ""))]
        lines = own + lines if from_end else lines + own
        if is_full:
            break
    return lines


def _flattened(part: Part, indent: int) -> Iterator[tuple[int, Part]]:
    """Inside it, only what leads to routines."""
    yield indent, part
    for inner in () if part.routine else part.parts:
        if inner.routines:
            yield from _flattened(inner, indent + 1)


def paint_host_row(painter: QPainter, row: HostRow) -> None:
    colours = theme()
    colour = colours.device if row.routine else colours.host
    if row.frame:
        shape(
            painter,
            row.frame,
            2 if row.routine else 10,
            None,
            pen(faded(colour, 0.7), 1, Qt.PenStyle.SolidLine),
        )
    if row.frame or row.routine:
        shape(
            painter, row.box.adjusted(0.5, 0.5, -0.5, 0), 2 if row.routine else 10, mixed(colour, 0.13), None
        )
    line = row.box.adjusted(_PAD, 0, -_PAD, 0)
    place = f"{row.routine} · GPU" if row.routine else row.place
    write(painter, line, place, "small", colours.device if row.routine else colours.faint, RIGHT)
    text = elided(row.text, "code", line.width() - text_width(place, "small") - _PAD)
    write_code(painter, line.x(), line.center().y(), text, "code")
