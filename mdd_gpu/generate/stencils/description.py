"""The struct that tells the engines in C++ about a time step. runtime/common/stencil_grid.h has its terms."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from mdd_gpu.generate import context as view
from mdd_gpu.generate.stencils.scope import Fold, Scope, result_name
from mdd_gpu.generate.symbols import words_in
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.stencil import geometry
from mdd_gpu.ops.stencil.geometry import UNCROSSED, Box
from mdd_gpu.ops.stencil.overwriting import ring_shifts
from mdd_gpu.ops.stencil.strategies import Tiling
from mdd_gpu.ops.stencil.time_step import Grid, Input, Number, Output, Stage
from mdd_gpu.ops.stencil.traits import as_triple, is_harmless

_CACHE_LINE = 64


@dataclass(frozen=True)
class Alias:
    name: str
    template: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Member:
    """A field of a cell."""

    name: str
    type: view.ElementType
    field: str  # its type for the engines
    source: str
    target: str
    is_carried: bool


@dataclass(frozen=True)
class StageCode:
    name: str
    base: tuple[str, ...]  # the arguments of mdd::Stage
    aliases: tuple[Alias, ...]
    colour: int | None
    function: str
    operands: tuple[str, ...]
    used: frozenset[str]  # the words in those
    guard: str = ""  # what stands before the call


@dataclass(frozen=True)
class EdgeValue:
    type: view.ElementType
    text: str
    used: frozenset[str]


@dataclass(frozen=True)
class Description:
    name: str
    tiling: Tiling
    context: str  # its name
    axes: tuple[str, ...]  # the type of each
    size: str  # the initialiser of the grid
    cell: tuple[Member, ...]
    aliases: tuple[Alias, ...]
    groups: int
    is_in_place: bool
    stages: tuple[StageCode, ...]
    edge_values: tuple[EdgeValue, ...]
    members: tuple[view.Variable, ...]  # pointers, extents and scalars
    varying: tuple[list[str], ...]  # of each number that has several values, those for each step
    stores_last: bool  # whether it has out ports, which only the last of several passes has to store
    fold: Fold | None
    lanes: int  # the cells in a cache line
    shifts: tuple[int, ...]  # of each stage, in a ring


def _listed(name: str, items: Iterable[str]) -> Alias:
    return Alias(name, "mdd::List", tuple(items))


class Describer:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.time_step, self.rank = scope, scope.time_step, scope.time_step.rank
        self.indices = [f"at.{letter}" for letter in scope.letters]
        if self.rank == 2:
            self.indices[0] = "at.slowest()"
        grids, stages = self.time_step.grids, self.time_step.stages
        self.fields = {grid: scope.derived(scope.name(grid), "field") for grid in grids}
        self.inputs = {grid: scope.derived(scope.name(grid), "input") for grid in self.time_step.carried}
        self.regions: dict[Box, str] = {}  # each is named after the first field that changes in it
        for output in (output for stage in stages for output in stage.outputs):
            if output.margins not in self.regions:
                self.regions[output.margins] = scope.derived(scope.name(output.grid), "region")
        self.edge_values: list[EdgeValue] = []

    def describe(self, name: str, members: Iterable[view.Variable]) -> Description:
        scope, time_step, code = self.scope, self.time_step, self.scope.code
        grids, carried = time_step.grids, time_step.carried
        stages = tuple(map(self.stage, time_step.stages))
        writers = {
            grid: tuple(any(output.grid == grid for output in stage.outputs) for stage in time_step.stages)
            for grid in grids
        }
        groups = list(dict.fromkeys(writers.values()))
        aliases = [self.field(grid, groups.index(writers[grid])) for grid in grids]
        aliases += (
            Alias(alias, f"mdd::Margins{self.rank}", (str(number), *self.along_axes(margins, sign=1)))
            for number, (margins, alias) in enumerate(self.regions.items())
        )
        aliases += [
            _listed("Fields", (self.fields[grid] for grid in carried)),
            _listed("Loaded", (self.fields[grid] for grid in grids if grid.is_loaded)),
            _listed("Regions", self.regions.values()),
        ]
        if code.use.tiling.engine == "rings":
            aliases.append(_listed("Exchanged", (self.fields[grid] for grid in grids if grid.is_exchanged)))
        if time_step.folded:
            aliases.append(Alias("Folded", self.fields[time_step.folded], ()))
        return Description(
            name,
            code.use.tiling,
            scope.symbols.context,
            axes=tuple(map(self.axis, range(self.rank))),
            size=f"{{mdd::grid_size({', '.join(scope.extents)})}}",
            cell=tuple(map(self.member, grids)),
            aliases=tuple(aliases),
            groups=len(groups),
            is_in_place=not code.use.spared,
            stages=stages,
            edge_values=tuple(self.edge_values),
            members=tuple(members),
            varying=tuple(values for values in map(scope.values, time_step.numbers) if len(values) > 1),
            stores_last=code.stores_last,
            fold=scope.fold(),
            lanes=_CACHE_LINE // min(grid.type.size for grid in carried),
            shifts=tuple(ring_shifts(time_step)),
        )

    def axis(self, axis: int) -> str:
        if self.time_step.periodic[axis]:
            return "mdd::Periodic"
        return (
            "mdd::Staggered" if any(grid.shortfall[axis] for grid in self.time_step.grids) else "mdd::Bounded"
        )

    def member(self, grid: Grid) -> Member:
        scope = self.scope
        source, of = scope.source(grid) if grid.is_loaded else "", scope.symbols.type(grid.type)
        target = "" if grid.reduce else scope.target(grid)
        return Member(scope.name(grid), of, self.fields[grid], source, target, grid in self.inputs)

    def field(self, grid: Grid, group: int) -> Alias:
        arguments = [
            f"&{'Cell' if grid in self.inputs else 'Result'}::{self.scope.name(grid)}",
            f"/* group */ {group}",
        ]
        if any(grid.shortfall):
            arguments.append(f"/* shorter by */ {', '.join(map(str, as_triple(grid.shortfall)))}")
        return Alias(self.fields[grid], "mdd::Field", tuple(arguments))

    def along_axes(self, box: Box, *, sign: int) -> list[str]:
        return [
            f"/* {letter} */ {sign * low}, {high}"
            for letter, (low, high) in zip(self.scope.letters, box, strict=True)
        ]

    def reach(self, box: Box, *, is_star: bool) -> str:
        arguments = ["mdd::star" if is_star else "mdd::box", *self.along_axes(box, sign=-1)]
        return f"mdd::Reach{self.rank}<{', '.join(arguments)}>"

    def number(self, number: Number) -> str:
        values = self.scope.values(number)
        if len(values) == 1 or self.scope.code.use.tiling.engine == "rings":  # which calls go_to_step
            return values[0]
        return f"mdd::of_step(step, {', '.join(values)})"

    def edge(self, stage: Stage, read: Input, edge: ir.Edge) -> str:
        rule = geometry.rule_of(edge)
        if rule in ("fixed", "clamped", "mirrored", "symmetric"):
            return "mdd::Uncrossed" if edge == UNCROSSED else f"mdd::{rule.capitalize()}"
        if not (text := self.scope.edge_value(stage, read, edge, "inner", self.indices, self.number)):
            return f"mdd::{rule.capitalize()}<>"
        value = EdgeValue(self.scope.symbols.type(read.grid.type), text, frozenset(words_in(text)))
        if value not in self.edge_values:
            self.edge_values.append(value)
        return f"mdd::{rule.capitalize()}<{self.edge_values.index(value)}>"

    def input(self, stage: Stage, read: Input) -> Alias:
        reading = read.reading
        near = self.reach(geometry.box_around(reading.offsets), is_star=geometry.is_star(reading.offsets))
        arguments = [self.fields[read.grid], near]
        if read.wall or set(chain(*reading.edges)) != {UNCROSSED}:
            edges = [
                "mdd::Sides<>"
                if set(pair) == {UNCROSSED}
                else f"mdd::Sides<{', '.join(dict.fromkeys(self.edge(stage, read, edge) for edge in pair))}>"
                for pair in reading.edges
            ]
            edges += [f"/* walls */ {self.edge(stage, read, read.wall)}"] if read.wall else []
            arguments.append(f"mdd::Edges{self.rank}<{', '.join(edges)}>")
        if (held := self.reach(reading.held, is_star=reading.is_star)) != near:
            arguments.append(held)
        return Alias(self.inputs[read.grid], "mdd::Input", tuple(arguments))

    def output(self, output: Output) -> str:
        zero = ", /* starts as 0 */ true" if output.starts_as_zero else ""
        return f"mdd::Output<{self.fields[output.grid]}, {self.regions[output.margins]}{zero}>"

    def stage(self, stage: Stage) -> StageCode:
        scope, program = self.scope, self.scope.symbols.program
        aliases = [self.input(stage, read) for read in stage.inputs]
        aliases += [
            _listed("Inputs", (alias.name for alias in aliases)),
            _listed("Outputs", map(self.output, stage.outputs)),
        ]
        if stage.mask:
            aliases.append(Alias("Mask", self.inputs[stage.mask.grid], ()))
        given = {read.port.name: f"next.{scope.name(read.grid)}" for read in stage.inputs}
        name = scope.derived(stage.kernel.name, {None: "stage", 0: "red", 1: "black"}[stage.colour])
        if isinstance(stage.kernel, ir.Stencil):
            given = {
                read.port.name: f"mdd::Neighbours(read, {name}::{self.inputs[read.grid]}{{}})"
                for read in stage.inputs
            }
        given |= {
            result_name(stage, output.port): f"next.{scope.name(output.grid)}" for output in stage.outputs
        }
        operands = scope.operands(stage, stage.function, given, self.indices, self.number)
        guard = scope.guard(stage, self.indices, self.number)
        number = next(number for number, other in enumerate(self.time_step.stages) if other is stage)
        reach = self.reach(stage.reach, is_star=all(read.reading.is_star for read in stage.inputs))
        return StageCode(
            name,
            (str(number), reach, f"/* harmless */ {str(is_harmless(program, stage)).lower()}"),
            tuple(aliases),
            stage.colour,
            scope.functions[stage.function],
            tuple(operands),
            frozenset(words_in(" ".join([guard, *operands]))),
            guard,
        )
