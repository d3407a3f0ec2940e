"""The layouts and halos that stencils need.

A stencil runs unchanged on a rank's part. Where the part ends and the grid does not, its edge rule gives
wrong cells, and each step carries those further in by its reach. Meanwhile a halo of that depth comes from
the neighbour. The same steps then run on a rim, whose middle stays right, and replaces the wrong cells:

                           neighbour | own
    the part, after 2 steps          | x x o o o o o o
    the rim, after 2 steps       x x | o o x x

A body that might fail on a wrong cell runs for none, with an exchange for every step.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import COPIES, Cut, Halo, Layout, cut_along
from mdd_gpu.ops.map import Map
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.geometry import INNER, uses_inner
from mdd_gpu.ops.stencil.strategies import choose
from mdd_gpu.ops.stencil.time_step import CannotJoinError, Grid, TimeStep, time_step_of
from mdd_gpu.ops.stencil.traits import has_effects, is_safe_anywhere, traits_of
from mdd_gpu.passes.ranks.work import CannotSplitError, Task, TimeLoop, require_read_only_tables
from mdd_gpu.passes.stencils import is_stencil, require_steady_shapes


class _Cutting:
    """Of one time step, along so many axes."""

    def __init__(self, program: ir.Program, time_step: TimeStep, axes: int, depth: int) -> None:
        is_red_black = any(stencil.is_red_black for stencil in time_step.stencils)
        cuts, halos = [], []
        for axis in range(axes):
            is_staggered = any(grid.shortfall[axis] for grid in time_step.grids)
            if is_red_black and time_step.periodic[axis]:
                raise CannotSplitError("it is red-black, and periodic along the axis that is split")
            cuts.append(
                (Cut.PADDED if is_staggered else Cut.PLAIN) | (Cut.EVEN if is_red_black else Cut.PLAIN)
            )
            deep = max(depth * max(time_step.reach[axis]) + is_staggered, is_red_black)
            halos.append(Halo(int(deep), time_step.periodic[axis]))
            if deep:
                _require_safe_edges(program, time_step, axis)
        self.grid = replace(cut_along(axes), cuts=tuple(cuts))
        self.halos = tuple(halos) if any(halo.depth for halo in halos) else ()

    def layout(self, shortfall: Sequence[int]) -> Layout:
        pairs = zip(self.grid.cuts, shortfall, strict=False)
        cuts = (cut ^ (Cut.PADDED | Cut.STAGGERED) if short else cut for cut, short in pairs)
        return replace(self.grid, cuts=tuple(cuts))


def _cutting(program: ir.Program, time_step: TimeStep, depth: int, *, in_blocks: bool) -> _Cutting:
    """Slabs may do where blocks do not."""
    try:
        return _Cutting(program, time_step, time_step.rank if in_blocks else 1, depth)
    except CannotSplitError:
        return _Cutting(program, time_step, 1, depth)


def _require_safe_edges(program: ir.Program, time_step: TimeStep, axis: int) -> None:
    """The ends of a part are given values too, with indices and inner cells that no true edge has."""
    for stage in time_step.stages:
        for read in stage.inputs:
            for edge in read.edges:
                if edge.function and has_effects(program, edge.function):
                    raise CannotSplitError("the value of an edge has effects")
            for edge in read.reading.edges[axis]:
                if edge.function and not is_safe_anywhere(program, edge.function):
                    taken = {given.name for given in program.taken_parameters(edge.function)}
                    if uses_inner(edge) or stage.kernel.indices[axis] in taken:
                        raise CannotSplitError(
                            f"an edge's value for '{read.port.name}' indexes, divides or loops, and uses "
                            f"'{INNER if uses_inner(edge) else stage.kernel.indices[axis]}', "
                            "which is another at the end of a slab"
                        )


def stencil_task(setting: Setting, launch: ir.Launch, *, in_blocks: bool) -> Task:
    assert isinstance(launch.kernel, ir.Stencil)
    if not launch.counted.isdisjoint(launch.buffers):
        raise CannotSplitError("the length of its grid or of a table depends on the data")
    time_step = time_step_of(setting, [launch]).time_step
    cutting = _cutting(setting.program, time_step, 1, in_blocks=in_blocks)
    is_guarded = bool(cutting.halos) and not traits_of(setting.program, time_step).is_harmless
    if is_guarded and launch.kernel.is_red_black:
        raise CannotSplitError("it is red-black, and its body might fail in a halo")
    require_read_only_tables(launch)
    shortfalls = launch.kernel.shortfalls
    layouts = (
        cutting.layout(shortfalls[port]) if port in shortfalls else COPIES for port in launch.kernel.ports
    )
    return Task(launch, "parts", tuple(layouts), cutting.halos, is_guarded)


def time_loop_of(setting: Setting, loop: ir.Loop, *, in_blocks: bool) -> TimeLoop | None:
    """None if its steps have to be split one by one."""
    launches = [
        step
        for step in loop.steps
        if isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Stencil | Map) and not step.counted
    ]
    if (
        loop.condition
        or not loop.count
        or len(launches) < len(loop.steps)
        or not any(map(is_stencil, launches))
    ):
        return None
    try:
        return _time_loop(setting, launches, loop.counter, in_blocks=in_blocks)
    except (CannotJoinError, CannotSplitError):
        return None


def _time_loop(
    setting: Setting, launches: Sequence[ir.Launch], counter: str, *, in_blocks: bool
) -> TimeLoop | None:
    for launch in launches:
        require_steady_shapes(launch, counter, is_alone=len(launches) == 1)
        require_read_only_tables(launch)
    bound = time_step_of(setting, launches, counter)
    time_step, traits = bound.time_step, traits_of(setting.program, bound.time_step)
    is_safe = traits.is_harmless and traits.has_harmless_edges and not traits.has_effects
    arrays = list(zip(time_step.arrays, bound.buffers, strict=True))
    grids = {buffer: grid for grid, buffer in arrays if isinstance(grid, Grid)}
    tables = {buffer for table, buffer in arrays if not isinstance(table, Grid)}
    exchanged = tuple(buffer for buffer, grid in grids.items() if grid.is_exchanged)
    is_aliased = len(grids) < len(time_step.grids) or not tables.isdisjoint(ir.written_in(launches))
    if not (is_safe and exchanged) or is_aliased:
        return None
    depth = choose(setting.program, time_step, setting.platform, "").depth
    cutting = _cutting(setting.program, time_step, depth, in_blocks=in_blocks)
    tasks = (
        Task(launch, "parts", tuple(_port_layouts(launch, grids, cutting)), cutting.halos)
        for launch in launches
    )
    return TimeLoop(tuple(tasks), depth, exchanged) if cutting.halos else None


def _port_layouts(launch: ir.Launch, grids: Mapping[ir.Buffer, Grid], cutting: _Cutting) -> Iterator[Layout]:
    for port, buffer in zip(launch.kernel.ports, launch.buffers, strict=True):
        yield COPIES if port in launch.gathered else cutting.layout(grids[buffer].shortfall)
