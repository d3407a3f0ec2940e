"""Reads a neighbour in OpenCL C, across edges and walls. It spells what runtime/common/stencil.h does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from mdd_gpu import runtime
from mdd_gpu.generate.opencl.number_types import Helpers, zero
from mdd_gpu.generate.stencils.scope import Scope
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Scalar
from mdd_gpu.ops.stencil.geometry import UNCROSSED, rule_of
from mdd_gpu.ops.stencil.time_step import Grid, Input, Number, Stage
from mdd_gpu.platforms.opencl.names import opencl_type

# Spells the cell of a grid at a place. It gets the offset too, with None where an edge moves the place.
Fetch = Callable[[Grid, Sequence[str], Sequence[int | None]], str]
_REPEATING = ("fixed", "clamped", "mirrored", "symmetric")


@cache
def rules_in_opencl() -> str:
    text = (runtime.FOLDER / "common" / "stencil_rules.h").read_text(encoding="utf-8")
    rules = text.partition("MDD_BEGIN_NAMESPACE")[2].partition("MDD_END_NAMESPACE")[0]
    return rules.strip().replace("MDD_DEVICE inline ", "").replace("long long", "long")


def zero_of(grid: Grid) -> str:
    return zero(grid.type) if isinstance(grid.type, Scalar) else f"({opencl_type(grid.type)}){{0}}"


def moved(place: str, by: int) -> str:
    return f"{place} {'+' if by > 0 else '-'} {abs(by)}" if by else place


class Reads:
    """For one stage. `number` spells a scalar for the present step."""

    def __init__(self, scope: Scope, stage: Stage, number: Callable[[Number], str], helpers: Helpers) -> None:
        self.scope, self.stage, self.number, self.helpers = scope, stage, number, helpers

    def extents(self, grid: Grid) -> list[str]:
        return [
            moved(extent, -short) for extent, short in zip(self.scope.extents, grid.shortfall, strict=True)
        ]

    def crossed(self, read: Input, offset: ir.Offset) -> list[tuple[ir.Edge, ir.Edge]]:
        """The edges that this offset can lead over."""
        return [
            (low if by < 0 else UNCROSSED, high if by + short > 0 else UNCROSSED)
            for (low, high), by, short in zip(read.reading.edges, offset, read.grid.shortfall, strict=True)
        ]

    def neighbour(self, slot: str, read: Input, offset: ir.Offset, fetch: Fetch) -> Iterator[str]:
        """The statements that put it into `slot`."""
        wanted = list(map(moved, self.scope.letters, offset))
        sources, steady, sourceless = list(wanted), list[int | None](offset), []
        crossings: list[tuple[int, ir.Edge, str, str]] = []  # the axis, edge, test and distance
        for axis, ((low, high), n) in enumerate(
            zip(self.crossed(read, offset), self.extents(read.grid), strict=True)
        ):
            place, letter, by = wanted[axis], self.scope.letters[axis], offset[axis]
            distance = moved(f"{letter} - {self.scope.extents[axis]}", by + read.grid.shortfall[axis] + 1)
            for edge, test, far in (
                (low, f"{place} < 0", f"{-by} - {letter}"),
                (high, f"{place} >= {n}", distance),
            ):
                if edge != UNCROSSED:
                    crossings.append((axis, edge, test, far))
                if rule_of(edge) == "constant":
                    sourceless.append((axis, test))
                elif edge != UNCROSSED:
                    sources[axis], steady[axis] = (
                        f"mdd_source(mdd_{rule_of(low)}, mdd_{rule_of(high)}, {place}, {n})",
                        None,
                    )
                    sourceless += [(axis, f"{n} == 0")] if read.grid.shortfall[axis] else []
        value, tests = fetch(read.grid, sources, steady), " || ".join(test for _, test in sourceless)
        yield f"{slot} = {tests} ? {zero_of(read.grid)} : {value};" if tests else f"{slot} = {value};"
        for axis, edge, test, distance in reversed(crossings):
            if rule_of(edge) not in _REPEATING:
                seen = self.nearest(read.grid, [*sources[:axis], *wanted[axis:]], offset)
                seen[axis] = wanted[axis]
                needs = [*(f"!({other})" for slower, other in sourceless if slower < axis), test]
                if rule_of(edge) == "antisymmetric" and abs(offset[axis]) + read.grid.shortfall[axis] > 1:
                    needs.append(f"!mdd_is_upright({distance}, {self.extents(read.grid)[axis]})")
                if value := self.beyond(read, edge, slot, seen, f"(int)({distance})"):
                    yield f"if ({' && '.join(needs)}) {slot} = {value};"

    def nearest(self, grid: Grid, places: Sequence[str], offset: ir.Offset) -> list[str]:
        """The cell of a field that is nearest to a place."""
        found = []
        for axis, (place, n) in enumerate(zip(places, self.extents(grid), strict=True)):
            if self.scope.time_step.periodic[axis]:
                found.append(f"mdd_wrapped({place}, {n})")
            else:
                found.append(
                    f"mdd_nearest({place}, 0, {n} - 1)" if offset[axis] or grid.shortfall[axis] else place
                )
        return found

    def beyond(self, read: Input, edge: ir.Edge, inner: str, place: Sequence[str], distance: str) -> str:
        """Empty for a constant 0."""
        rule, given = rule_of(edge), self.scope.edge_value(self.stage, read, edge, inner, place, self.number)
        if rule in ("constant", "formula"):
            return given
        if isinstance(of := read.grid.type, Scalar) and of.header:
            return f"{self.helpers.edge(rule, of)}({inner}, {given or zero(of)}, {distance})"
        return f"MDD_BEYOND_EDGE({opencl_type(of)}, mdd_{rule}, {inner}, {given or 0}, {distance})"

    def wall(self, read: Input, offset: ir.Offset, own: str) -> str:
        """What an obstacle at that offset shows to the cell `own`."""
        assert read.wall
        place = self.nearest(read.grid, list(map(moved, self.scope.letters, offset)), offset)
        return (
            own
            if rule_of(read.wall) in _REPEATING
            else self.beyond(read, read.wall, own, place, "1") or zero_of(read.grid)
        )
