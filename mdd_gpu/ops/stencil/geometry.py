"""Where a stencil reads and writes, near the edges too.

All fields lie in one grid, whose extents are the largest of theirs. Cell (i, j) of a field is cell (i, j) of
the grid, so a staggered field lacks the last cell of an axis: it has a *shortfall* of 1.

    grid       0   1   2   3   4
    ez         o   o   o   o   o
    hy         o   o   o   o          shortfall 1
    ez_next    .   *   *   *   .      from hy(0) - hy(-1), with fixed edges: *margins* of 1 and 1
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir

Ends = tuple[int, int]  # at the low side of an axis, and at the high one
Box = tuple[Ends, ...]  # for each axis
Shortfalls = Mapping[ir.Port, tuple[int, ...]]
INNER = "inner"  # what an edge's value calls the cell inside
UNCROSSED, ZERO = ir.Edge("fixed"), ir.Edge("value")


def side_name(rank: int, axis: int, end: int) -> str:
    return f"{'zyx'[-rank:][axis]}_{('low', 'high')[end]}"


def common_grid(
    shapes: Sequence[tuple[ex.Expr, ...]],
) -> tuple[tuple[ex.Expr, ...], list[tuple[int, ...]]] | None:
    """The largest extents, and each shape's shortfall. None unless the differences are constant."""
    if len(set(map(len, shapes))) > 1:
        return None
    grid, shortfalls = [], []
    for extents in zip(*shapes, strict=True):
        gaps = [gap for extent in extents if (gap := ex.difference(extent, extents[0])) is not None]
        if len(gaps) < len(extents):
            return None
        grid.append(extents[gaps.index(max(gaps))])
        shortfalls.append([max(gaps) - gap for gap in gaps])
    return tuple(grid), list(zip(*shortfalls, strict=True))


def box_around(offsets: Iterable[ir.Offset]) -> Box:
    """How far they lie below and above."""
    return tuple((-min(along), max(along)) for along in zip(*offsets, strict=True))


def combined(boxes: Iterable[Box], how: Callable[[Iterable[int]], int] = max) -> Box:
    return tuple(
        (how(low for low, _ in ends), how(high for _, high in ends)) for ends in zip(*boxes, strict=True)
    )


def is_star(offsets: Iterable[ir.Offset]) -> bool:
    return all(sum(map(bool, offset)) <= 1 for offset in offsets)


def uses_inner(edge: ir.Edge) -> bool:
    return bool(
        edge.function and any(taken.name == INNER and not taken.key for taken in edge.function.parameters)
    )


def rule_of(edge: ir.Edge) -> str:
    """Its name in runtime/common/stencil_rules.h."""
    if edge.kind == "value":
        return "formula" if uses_inner(edge) else "constant"
    return edge.kind


def offsets_read(program: ir.Program, stencil: ir.Stencil) -> dict[ir.Port, frozenset[ir.Offset]]:
    """By the body, for each field that is read. It may be none."""
    found = program.facts_of(stencil.update).neighbourhood.offsets
    return {field: found.get(field.name, frozenset()) for field in stencil.fields if field.reads}


def fixed_margins(program: ir.Program, stencil: ir.Stencil, shortfalls: Shortfalls) -> Box:
    """So many cells at each side would read a field where it is fixed, and has nothing."""
    margins = [[0, 0] for _ in stencil.shape]
    for field, offsets in offsets_read(program, stencil).items():
        for axis, (below, above) in enumerate(box_around(offsets)):
            for end, beyond in enumerate((below, above + shortfalls[field][axis])):
                if stencil.edges[field][axis][end].kind == "fixed":
                    margins[axis][end] = max(margins[axis][end], beyond)
    return tuple((low, high) for low, high in margins)


def margins_of(program: ir.Program, stencil: ir.Stencil, shortfalls: Shortfalls) -> dict[ir.Port, Box]:
    """For each field that is written: the cells at each side of the grid that it keeps, or does not have."""
    fixed = fixed_margins(program, stencil, shortfalls)
    return {
        field: tuple(
            (low if first.kind == "fixed" else 0, max(high if last.kind == "fixed" else 0, shortfall))
            for (low, high), (first, last), shortfall in zip(
                fixed, stencil.edges[field], shortfalls[field], strict=True
            )
        )
        for field in stencil.fields
        if field.writes
    }


@dataclass(frozen=True)
class Reading:
    """How the cells for which a body runs read one field."""

    offsets: tuple[ir.Offset, ...]  # with the cell itself
    edges: tuple[tuple[ir.Edge, ir.Edge], ...]  # UNCROSSED where no read gets there, or the axis is periodic
    held: Box  # the cells that have to be at hand: with those that the edges show
    is_star: bool  # of those

    @property
    def is_pointwise(self) -> bool:
        return not any(map(any, self.held))


def reading_of(
    offsets: Collection[ir.Offset],
    edges: Sequence[tuple[ir.Edge, ir.Edge]],
    shortfall: Sequence[int],
    idle: Box,
) -> Reading:
    """The body runs for no cell in the margins `idle`."""
    offsets = sorted({(0,) * len(edges), *offsets})
    crossed, held, stays_on_axes = [], [], is_star(offsets)
    for (below, above), (low, high), short, (idle_low, idle_high) in zip(
        box_around(offsets), edges, shortfall, idle, strict=True
    ):
        first, last = _crossed(low, below > idle_low), _crossed(high, above + short > idle_high)
        overhang = max(short - idle_high, 0)  # by which the reading cell itself can be beyond the field
        shown_below, shown_above = _shown(last, above + overhang, overhang), _shown(first, below, 0)
        stays_on_axes &= not (overhang and shown_below)
        crossed.append((first, last))
        held.append((max(below, shown_below), max(above, shown_above)))
    return Reading(tuple(offsets), tuple(crossed), tuple(held), stays_on_axes)


def _crossed(edge: ir.Edge, is_crossed: bool) -> ir.Edge:
    if not is_crossed or edge.kind == "periodic":
        return UNCROSSED
    return ZERO if edge.kind == "fixed" else edge


def _shown(edge: ir.Edge, distance: int, overhang: int) -> int:
    """How far inwards of the reading cell is the one that the edge shows, so far beyond it."""
    rule = rule_of(edge)
    if rule in ("fixed", "constant"):
        return 0
    if rule in ("clamped", "flux"):
        return overhang
    return distance + overhang - (rule != "mirrored")
