"""How each kind of step runs on ranks, and the layouts in which it needs its buffers.

A stencil runs unchanged on a slab with halos. Where the slab ends and the grid does not, its edge rule gives
wrong cells, and each step carries those further in by its reach. So a halo of `depth` reaches keeps them from
the rank's own rows for `depth` steps, after which it is exchanged:

    rows of the slab     halo      own        halo
    after 1 step         x . .   o o o o o    . . x
    after 3 steps        x x x   o o o o o    x x x

A body that might fail on such cells runs only for the own rows, with an exchange before every step.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import buffers_in
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, SLABS, Kind, Layout
from mdd_gpu.ops.fold.kernels import Fold, Scan
from mdd_gpu.ops.map import Map
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.geometry import uses_inner
from mdd_gpu.ops.stencil.strategies import choose
from mdd_gpu.ops.stencil.time_step import CannotJoinError, Grid, TimeStep, time_step_of
from mdd_gpu.ops.stencil.traits import has_effects, is_safe_anywhere, traits_of
from mdd_gpu.passes.stencils import is_stencil, require_steady_shapes


class Use(NamedTuple):
    access: ir.Access
    layout: Layout


@dataclass(frozen=True)
class Task:
    step: ir.Invocation
    # "parts" needs no message but for halos, and "folded" is a reduction or a scan across the slabs.
    how: Literal["parts", "folded", "everywhere"]
    layouts: tuple[Layout, ...]  # for each of its buffers
    is_guarded: bool = False  # whether a stencil's body is kept out of the halos

    @property
    def uses(self) -> list[Use]:
        return list(map(Use, self.step.port_accesses, self.layouts))


@dataclass(frozen=True)
class Gathered:
    """A step of any kind that the first rank runs as it is, with all that is inside it."""

    uses: tuple[Use, ...]
    reason: str


@dataclass(frozen=True)
class Dealt:
    """A pipeline that each rank runs as it is, on its own items."""

    uses: tuple[Use, ...]


@dataclass(frozen=True)
class TimeLoop:
    """A loop of stencils and maps that needs one exchange for several of its turns."""

    tasks: tuple[Task, ...]
    depth: int
    exchanged: tuple[ir.Buffer, ...]

    @property
    def uses(self) -> list[Use]:
        return [use for task in self.tasks for use in task.uses]


class _CannotSplitError(Exception):
    """Says why."""


def gathered(routine: ir.Routine, step: ir.Step, reason: str) -> Gathered:
    """A loop or a branch may leave any of its results as they were, so it reads them."""
    accesses = step.accesses
    if isinstance(step, ir.Loop | ir.Branch):
        used, written, sides = buffers_in([step]), ir.written_in([step]), ir.first_sides([step])
        inside = (buffer for buffer in routine.buffers if buffer in used)
        accesses = tuple(ir.Access(b, sides.get(b, ir.DEVICE), True, b in written) for b in inside)
    return Gathered(tuple(Use(access, FIRST_RANK) for access in accesses), reason)


def task_of(setting: Setting, routine: ir.Routine, launch: ir.Launch) -> Task | Gathered:
    try:
        return _split(setting, launch)
    except _CannotSplitError as error:
        return gathered(routine, launch, str(error))


def _split(setting: Setting, launch: ir.Launch) -> Task:
    kernel = launch.kernel
    if isinstance(kernel, Map):
        return _map(setting.program, launch, kernel)
    if isinstance(kernel, Fold):
        return _fold(launch, kernel)
    if isinstance(kernel, ir.Stencil):
        return _stencil(setting, launch)
    if isinstance(kernel, ir.CustomKernel):
        raise _CannotSplitError("a custom kernel may reach any element")
    if isinstance(kernel, ir.OwnCode):
        raise _CannotSplitError("it is code of your own")
    raise _CannotSplitError("a library step works on whole arrays")


def _require_read_only_tables(launch: ir.Launch) -> None:
    for port in launch.kernel.ports:
        if port.writes and port in launch.gathered:
            raise _CannotSplitError(f"it writes all of '{port.name}'")


def _map(program: ir.Program, launch: ir.Launch, kernel: Map) -> Task:
    _require_read_only_tables(launch)
    if not kernel.shape:
        if any(buffer.shape for buffer in launch.buffers):
            raise _CannotSplitError("it has only one element")
        if any(has_effects(program, function) for function in kernel.functions):
            raise _CannotSplitError("its one element has effects")
        return Task(launch, "everywhere", (COPIES,) * len(launch.buffers))
    layouts = {port: COPIES if port in kernel.whole else SLABS for port in kernel.ports}
    for broadcast in launch.broadcasts:
        if (rows := broadcast.extents[0]) == ex.Literal(1):
            layouts[broadcast.port] = COPIES
        elif rows is not None:
            raise _CannotSplitError(f"only the run tells whether the rows of '{broadcast.port.name}' repeat")
    return Task(launch, "parts", tuple(layouts.values()))


def _fold(launch: ir.Launch, kernel: Fold) -> Task:
    if kernel.axis:
        return Task(launch, "parts", (SLABS, SLABS))
    if isinstance(kernel, Scan) and kernel.axis is None and len(kernel.shape) > 1:
        raise _CannotSplitError("it scans through several axes at once")
    if not kernel.shape:
        return Task(launch, "everywhere", (COPIES, COPIES))
    if not kernel.source.type == kernel.accumulator == kernel.result.type:
        raise _CannotSplitError("it combines in another type than that of its elements")
    result = Layout("slabs", halo=1) if isinstance(kernel, Scan) else COPIES
    return Task(launch, "folded", tuple(SLABS if port is kernel.source else result for port in kernel.ports))


def _stencil(setting: Setting, launch: ir.Launch) -> Task:
    assert isinstance(launch.kernel, ir.Stencil)
    time_step = time_step_of(setting, [launch]).time_step
    layouts = _field_layouts(setting.program, time_step, depth=1)
    is_guarded = bool(layouts[0].halo) and not traits_of(setting.program, time_step).is_harmless
    if is_guarded and launch.kernel.is_red_black:
        raise _CannotSplitError("it is red-black, and its body might fail in a halo")
    _require_read_only_tables(launch)
    shortfalls = launch.kernel.shortfalls
    chosen = (layouts[shortfalls[port][0]] if port in shortfalls else COPIES for port in launch.kernel.ports)
    return Task(launch, "parts", tuple(chosen), is_guarded=is_guarded)


def _field_layouts(program: ir.Program, time_step: TimeStep, depth: int) -> tuple[Layout, Layout]:
    """Of the fields that have all rows of the grid, and of those that have one less."""
    is_staggered = any(grid.shortfall[0] for grid in time_step.grids)
    halo = depth * max(time_step.reach[0]) + is_staggered
    if halo:
        _require_safe_edges(program, time_step)
    kind: Kind = "periodic_slabs" if time_step.periodic[0] else "slabs"
    if any(stencil.is_red_black for stencil in time_step.stencils):
        if is_staggered or time_step.periodic[0]:
            raise _CannotSplitError("it is red-black, and periodic or staggered along the axis that is split")
        kind, halo = "red_black_slabs", max(halo, 1)
    return Layout(kind, halo), Layout("staggered_slabs", halo)


def _require_safe_edges(program: ir.Program, time_step: TimeStep) -> None:
    """The ends of a slab are given values too, with indices and inner cells that no true edge has."""
    for stage in time_step.stages:
        for read in stage.inputs:
            for edge in read.edges:
                if edge.function and has_effects(program, edge.function):
                    raise _CannotSplitError("the value of an edge has effects")
            for edge in read.reading.edges[0]:
                if edge.function and not is_safe_anywhere(program, edge.function):
                    taken = {given.name for given in program.taken_parameters(edge.function)}
                    if uses_inner(edge) or stage.kernel.indices[0] in taken:
                        raise _CannotSplitError("the value of an edge might fail at the end of a slab")


def time_loop_of(setting: Setting, loop: ir.Loop) -> TimeLoop | None:
    """None if its steps have to be split one by one."""
    launches = [
        step
        for step in loop.steps
        if isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Stencil | Map)
    ]
    if loop.condition or not loop.count or len(launches) < len(loop.steps):
        return None
    try:
        return _time_loop(setting, launches, loop.counter) if any(map(is_stencil, launches)) else None
    except (CannotJoinError, _CannotSplitError):
        return None


def _time_loop(setting: Setting, launches: Sequence[ir.Launch], counter: str) -> TimeLoop | None:
    for launch in launches:
        require_steady_shapes(launch, counter, is_alone=len(launches) == 1)
        _require_read_only_tables(launch)
    bound = time_step_of(setting, launches, counter)
    time_step, traits = bound.time_step, traits_of(setting.program, bound.time_step)
    is_safe = traits.is_harmless and traits.has_harmless_edges and not traits.has_effects
    grids = {
        buffer: grid
        for grid, buffer in zip(time_step.arrays, bound.buffers, strict=True)
        if isinstance(grid, Grid)
    }
    exchanged = tuple(buffer for buffer, grid in grids.items() if grid.is_exchanged)
    tables = {
        buffer
        for buffer, array in zip(bound.buffers, time_step.arrays, strict=True)
        if not isinstance(array, Grid)
    }
    is_aliased = len(grids) < len(time_step.grids) or not tables.isdisjoint(ir.written_in(launches))
    if not (is_safe and exchanged and any(time_step.reach[0])) or is_aliased:
        return None
    depth = choose(setting.program, time_step, setting.platform, "").depth
    layouts = _field_layouts(setting.program, time_step, depth)
    tasks = (Task(launch, "parts", tuple(_port_layouts(launch, grids, layouts))) for launch in launches)
    return TimeLoop(tuple(tasks), depth, exchanged)


def _port_layouts(
    launch: ir.Launch, grids: Mapping[ir.Buffer, Grid], layouts: Sequence[Layout]
) -> Iterator[Layout]:
    for port, buffer in zip(launch.kernel.ports, launch.buffers, strict=True):
        yield COPIES if port in launch.gathered else layouts[grids[buffer].shortfall[0]]
