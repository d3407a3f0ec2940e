"""A time step: the grids of a simulation, and the stages that update them one after another.

A stage is a stencil, one colour of a red-black stencil, or a map. One stencil alone is a time step too, so
every engine runs only these. What a stage does near an edge is decided here, and the engines hold the cells
that it asks for.

    repeat steps { magnetic(hx, hy, ez); electric(ez, hx, hy); }

    stage      inputs                     outputs
    magnetic   hx, hy, ez up to 1 above   hx, hy
    electric   ez, hx and hy 1 below      ez, within margins of 1

So a step of this one reaches 1 cell to each side, and not 2.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Folding
from mdd_gpu.ir.types import INT64, Scalar, Type
from mdd_gpu.ops.fold.kernels import Reduce
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil import geometry
from mdd_gpu.ops.stencil.geometry import UNCROSSED, Box, Reading
from mdd_gpu.support.naming import unique_name


class CannotJoinError(Exception):
    """Says why launches are not one time step."""


@dataclass(frozen=True)
class Grid:
    name: str
    type: Type
    shortfall: tuple[int, ...]
    is_loaded: bool  # whether a step reads what it held before
    is_stored: bool
    reduce: Reduce | None = None  # if what is stored are only partial results of that

    @property
    def is_exchanged(self) -> bool:
        return self.is_loaded and self.is_stored


@dataclass(frozen=True)
class Table:
    """An array that stages see whole."""

    name: str
    type: Type


@dataclass(frozen=True)
class Number:
    """A scalar that the kernel takes."""

    name: str
    type: Scalar
    varying: ex.Expr | None = None  # its value, if that uses the loop's counter


@dataclass(frozen=True)
class Input:
    port: ir.Port
    grid: Grid
    reading: Reading
    wall: ir.Edge | None = None
    outside: Number | None = None

    @property
    def edges(self) -> list[ir.Edge]:
        """All that it can meet, each once."""
        met = (*chain(*self.reading.edges), self.wall)
        return list(dict.fromkeys(edge for edge in met if edge and edge != UNCROSSED))


@dataclass(frozen=True)
class Output:
    port: ir.Port
    grid: Grid
    margins: Box
    starts_as_zero: bool


@dataclass(frozen=True)
class Stage:
    kernel: ir.Elementwise
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    # What else its code takes, by name. An int is the axis of the grid whose extent that is.
    operands: tuple[tuple[str, Table | Number | int], ...]
    mask: Input | None = None
    colour: int | None = None  # what the sum of a cell's indices leaves when it is halved

    @property
    def function(self) -> ir.Function:
        return self.kernel.functions[0]

    @property
    def reach(self) -> Box:
        nowhere = ((0, 0),) * len(self.kernel.shape)
        return geometry.combined([nowhere, *(read.reading.held for read in self.inputs)])


@dataclass(frozen=True)
class TimeStep:
    arrays: tuple[Grid | Table, ...]
    extent_names: tuple[str, ...]
    periodic: tuple[bool, ...]  # for each axis
    numbers: tuple[Number, ...]
    stages: tuple[Stage, ...]

    @property
    def rank(self) -> int:
        return len(self.periodic)

    @property
    def grids(self) -> list[Grid]:
        return [array for array in self.arrays if isinstance(array, Grid)]

    @property
    def folded(self) -> Grid | None:
        return next((grid for grid in self.grids if grid.reduce), None)

    @property
    def kernels(self) -> list[ir.Elementwise]:
        """One for each launch."""
        return [stage.kernel for stage in self.stages if not stage.colour]

    @property
    def stencils(self) -> list[ir.Stencil]:
        return [kernel for kernel in self.kernels if isinstance(kernel, ir.Stencil)]

    @property
    def carried(self) -> list[Grid]:
        """The grids whose cells pass from stage to stage. The others only take the last one's results."""
        used = {read.grid for stage in self.stages for read in stage.inputs}
        used |= {output.grid for stage in self.stages[:-1] for output in stage.outputs}
        return [grid for grid in self.grids if grid in used]

    @property
    def reach(self) -> Box:
        return geometry.combined((stage.reach for stage in self.stages), sum)


@dataclass(frozen=True)
class Bound:
    """A time step, and what some launches give it."""

    time_step: TimeStep
    buffers: tuple[ir.Buffer, ...]  # for its arrays
    extents: tuple[ex.Expr, ...]
    values: tuple[ex.Expr, ...]  # for its numbers


def time_step_of(
    setting: Setting,
    launches: Sequence[ir.Launch],
    counter: str = "",
    dropped: Collection[ir.Buffer] = (),
    folding: Folding | None = None,
) -> Bound:
    """Raises CannotJoinError, but never for a single stencil."""
    return _Joiner(setting, launches, counter, dropped, folding).join()


def _bound_ports(launch: ir.Launch) -> list[tuple[ir.Port, ir.Buffer]]:
    return list(zip(launch.kernel.ports, launch.buffers, strict=True))


def _reads(launch: ir.Launch, port: ir.Port, buffer: ir.Buffer) -> bool:
    """A map that may write only a part of a port keeps the rest."""
    return port.reads or (not isinstance(launch.kernel, ir.Stencil) and launch.keeps(buffer))


class _Joiner:
    """A stencil that is alone takes an array for each port and a number for each parameter, as its launcher
    is then the same for all its launches. Several share an array for each buffer and a number for each value.
    """

    def __init__(
        self,
        setting: Setting,
        launches: Sequence[ir.Launch],
        counter: str,
        dropped: Collection[ir.Buffer],
        folding: Folding | None,
    ) -> None:
        self.folding = folding
        self.setting, self.program, self.launches = setting, setting.program, launches
        self.counter, self.dropped, self.is_alone = counter, dropped, len(launches) == 1
        self.extents, self.shortfalls = self.shapes_of_one() if self.is_alone else self.shapes_of_several()
        self.arrays: dict[object, tuple[Grid | Table, ir.Buffer]] = {}
        self.numbers: dict[object, tuple[Number, ex.Expr]] = {}

    def join(self) -> Bound:
        stages = tuple(stage for launch in self.launches for stage in self.stages(launch))
        shape = stages[0].kernel.shape if self.is_alone else self.extents
        names = tuple(
            extent.name if isinstance(extent, ex.Name) else f"n{axis}" for axis, extent in enumerate(shape)
        )
        arrays, numbers = self.arrays.values(), self.numbers.values()
        time_step = TimeStep(
            tuple(array for array, _ in arrays),
            names,
            tuple(map(self.is_periodic, range(len(shape)))),
            tuple(number for number, _ in numbers),
            stages,
        )
        extents = tuple(ex.convert(extent, INT64, "an extent") for extent in self.extents)
        return Bound(
            time_step, tuple(buffer for _, buffer in arrays), extents, tuple(value for _, value in numbers)
        )

    def shapes_of_one(self) -> tuple[tuple[ex.Expr, ...], dict[object, tuple[int, ...]]]:
        (launch,) = self.launches
        assert isinstance(launch.kernel, ir.Stencil)
        shortfalls = launch.kernel.shortfalls
        shapes = {
            port: buffer.shape_in_use if buffer in launch.counted else buffer.shape
            for port, buffer in _bound_ports(launch)
            if port in shortfalls
        }
        extents = tuple(
            next(shape[axis] for port, shape in shapes.items() if not shortfalls[port][axis])
            for axis in range(len(launch.kernel.shape))
        )
        return extents, dict(shortfalls.items())

    def shapes_of_several(self) -> tuple[tuple[ex.Expr, ...], dict[object, tuple[int, ...]]]:
        fields: list[ir.Buffer] = []
        written = {buffer for launch in self.launches for port, buffer in _bound_ports(launch) if port.writes}
        for launch in self.launches:
            own = [buffer for port, buffer in _bound_ports(launch) if port not in launch.gathered]
            for port, buffer in _bound_ports(launch):
                if port in launch.gathered and buffer in written:
                    raise CannotJoinError(
                        f"'{launch.kernel.name}' needs all of '{buffer.name}', which changes"
                    )
                if own.count(buffer) > 1:
                    raise CannotJoinError(f"'{launch.kernel.name}' takes '{buffer.name}' twice")
            fields += own
        for buffer in fields:
            if buffer.is_constant or not isinstance(buffer.type, Scalar):
                raise CannotJoinError(f"'{buffer.name}' is no plain grid of numbers")
        found = geometry.common_grid([buffer.shape for buffer in fields])
        if not found or max(map(max, found[1])) > 1:
            raise CannotJoinError("the steps of its loop go through different shapes")
        return found[0], dict(zip(fields, found[1], strict=True))

    def is_periodic(self, axis: int) -> bool:
        """Only the stencils that read along it have a say."""
        opinions = {
            launch.kernel.edges[field][axis][0].kind == "periodic"
            for launch in self.launches
            if isinstance(launch.kernel, ir.Stencil)
            for field, offsets in geometry.offsets_read(self.program, launch.kernel).items()
            if any(offset[axis] for offset in offsets)
        }
        if True in opinions and (False in opinions or any(by[axis] for by in self.shortfalls.values())):
            raise CannotJoinError("an axis is periodic for only some steps of its loop")
        return True in opinions

    def array(self, launch: ir.Launch, port: ir.Port, buffer: ir.Buffer) -> Grid | Table:
        source: ir.Port = port if self.is_alone else buffer
        key = source, port in launch.gathered
        if key not in self.arrays:
            wanted = port.name if self.is_alone else buffer.given_name
            name = unique_name(wanted, [array.name for array, _ in self.arrays.values()])
            array: Grid | Table
            if port in launch.gathered:
                array = Table(name, port.type)
            elif self.folding and buffer is self.folding.buffer:
                assert isinstance(self.folding.reduce, Reduce)
                array = Grid(name, port.type, self.shortfalls[source], False, True, self.folding.reduce)
                buffer = self.folding.partials
            else:
                writers = (
                    other for step in self.launches for other, same in _bound_ports(step) if same is buffer
                )
                is_stored = any(other.writes for other in writers) and buffer not in self.dropped
                array = Grid(
                    name, port.type, self.shortfalls[source], _reads(launch, port, buffer), is_stored
                )
            self.arrays[key] = array, buffer
        return self.arrays[key][0]

    def number(self, name: str, of: Scalar, value: ex.Expr) -> Number:
        key = (name, of, value) if self.is_alone else (of, value)
        if key not in self.numbers:
            varies = any(used.name == self.counter for used in ex.names_in(value))
            name = unique_name(name, [number.name for number, _ in self.numbers.values()])
            self.numbers[key] = Number(name, of, value if varies else None), value
        return self.numbers[key][0]

    def stages(self, launch: ir.Launch) -> list[Stage]:
        kernel = launch.kernel
        assert isinstance(kernel, ir.Elementwise)
        arrays = {port: self.array(launch, port, buffer) for port, buffer in _bound_ports(launch)}
        grids = {port: array for port, array in arrays.items() if isinstance(array, Grid)}
        values = {taken.name: value for taken, value in zip(kernel.parameters, launch.arguments, strict=True)}
        used = {taken.name for code in kernel.functions for taken in self.program.taken_parameters(code)}
        used |= kernel.window_names
        operands: list[tuple[str, Table | Number | int]] = [
            (port.name, array) for port, array in arrays.items() if isinstance(array, Table)
        ]
        for taken in (taken for taken in kernel.parameters if taken.name in used):
            extents = kernel.shape if self.is_alone else self.extents
            wanted = taken.reference if self.is_alone else values[taken.name]
            if wanted in extents and (self.is_alone or taken.type is INT64):
                operands.append((taken.name, extents.index(wanted)))
            else:
                operands.append((taken.name, self.number(taken.name, taken.type, values[taken.name])))
        if not isinstance(kernel, ir.Stencil):
            return [Stage(kernel, *self.of_map(launch, grids), tuple(operands))]
        inputs, outputs = self.of_stencil(kernel, grids, values)
        mask = next((read for read in inputs if read.port is kernel.mask), None)
        colours = (0, 1) if kernel.is_red_black else (None,)
        return [Stage(kernel, inputs, outputs, tuple(operands), mask, colour) for colour in colours]

    def of_map(
        self, launch: ir.Launch, grids: dict[ir.Port, Grid]
    ) -> tuple[tuple[Input, ...], tuple[Output, ...]]:
        inputs, outputs = [], []
        for port, buffer in _bound_ports(launch):
            if grid := grids.get(port):
                margins, reads = tuple((0, short) for short in grid.shortfall), _reads(launch, port, buffer)
                if reads:
                    edges = [(UNCROSSED, UNCROSSED)] * len(margins)
                    inputs.append(Input(port, grid, geometry.reading_of((), edges, grid.shortfall, margins)))
                if port.writes:
                    outputs.append(Output(port, grid, margins, starts_as_zero=not reads))
        return tuple(inputs), tuple(outputs)

    def of_stencil(
        self, kernel: ir.Stencil, grids: dict[ir.Port, Grid], values: dict[str, ex.Expr]
    ) -> tuple[tuple[Input, ...], tuple[Output, ...]]:
        shortfalls = {port: grid.shortfall for port, grid in grids.items()}
        margins = geometry.margins_of(self.program, kernel, shortfalls)
        idle, offsets = geometry.combined(margins.values(), min), geometry.offsets_read(self.program, kernel)
        if kernel.mask:
            offsets[kernel.mask] = offsets[kernel.mask].union(*(offsets[field] for field in kernel.walls))
        inputs = []
        for port, read in offsets.items():
            reading = geometry.reading_of(read, kernel.edges[port], shortfalls[port], idle)
            found = Input(port, grids[port], reading, kernel.walls.get(port))
            if any(edge.kind == "constant" for edge in found.edges):
                assert isinstance(port.type, Scalar)
                value = ex.substitute(kernel.outside[port], values)
                found = replace(found, outside=self.number(f"{grids[port].name}_outside", port.type, value))
            inputs.append(found)
        outputs = (
            Output(port, grids[port], box, starts_as_zero=not port.reads) for port, box in margins.items()
        )
        return tuple(inputs), tuple(outputs)
