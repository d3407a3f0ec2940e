"""How each kind of launch runs on ranks."""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import buffers_in
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, SLABS, Cut, Layout, cut_along
from mdd_gpu.ops.fold.kernels import Fold, Scan
from mdd_gpu.ops.map import Map
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.select import Select
from mdd_gpu.ops.stencil.traits import has_effects
from mdd_gpu.passes.ranks.stencils import stencil_task
from mdd_gpu.passes.ranks.work import CannotSplitError, Gathered, Task, Use, require_read_only_tables

_MOST_CUT_AXES = 3  # as many as a stencil can have


def gathered(routine: ir.Routine, step: ir.Step, reason: str) -> Gathered:
    """A pipeline may leave any of its results as they were, so it reads them."""
    accesses = step.accesses
    if isinstance(step, ir.Pipeline):
        used, written, sides = buffers_in([step]), ir.written_in([step]), ir.first_sides([step])
        inside = (buffer for buffer in routine.buffers if buffer in used)
        accesses = tuple(ir.Access(b, sides.get(b, ir.DEVICE), True, b in written) for b in inside)
    return Gathered(tuple(Use(access, FIRST_RANK) for access in accesses), reason)


def task_of(setting: Setting, routine: ir.Routine, launch: ir.Launch, *, in_blocks: bool) -> Task | Gathered:
    try:
        task = _split(setting, launch, in_blocks=in_blocks and not launch.counted)
        _require_one_room(task)
    except CannotSplitError as error:
        return gathered(routine, launch, str(error))
    return task


def _split(setting: Setting, launch: ir.Launch, *, in_blocks: bool) -> Task:
    kernel = launch.kernel
    if isinstance(kernel, Map):
        return _map(setting.program, launch, kernel, in_blocks=in_blocks)
    if isinstance(kernel, Fold):
        return _fold(launch, kernel, in_blocks=in_blocks)
    if isinstance(kernel, Select):
        return _select(launch, kernel)
    if isinstance(kernel, ir.Stencil):
        return stencil_task(setting, launch, in_blocks=in_blocks)
    if isinstance(kernel, ir.CustomKernel):
        raise CannotSplitError("a custom kernel may reach any element")
    if isinstance(kernel, ir.OwnCode):
        raise CannotSplitError("it is code of your own")
    raise CannotSplitError("a library step works on whole arrays")


def _require_one_room(task: Task) -> None:
    """A buffer whose length depends on the data is cut by its room, so only one as large lies beside it."""
    step = task.step
    split = [
        access.buffer for access, layout in task.uses if layout != COPIES and access.buffer not in step.cut
    ]
    counted = [buffer for buffer in split if buffer in step.counted]
    if counted and (others := [buffer for buffer in split if buffer.shape[0] != counted[0].shape[0]]):
        raise CannotSplitError(
            f"the length of '{counted[0].name}' depends on the data, and '{others[0].name}' has other room"
        )


def _layout_for(kernel: ir.Pattern, *, in_blocks: bool) -> Layout:
    return cut_along(len(kernel.shape)) if in_blocks and len(kernel.shape) <= _MOST_CUT_AXES else SLABS


def _map(program: ir.Program, launch: ir.Launch, kernel: Map, *, in_blocks: bool) -> Task:
    require_read_only_tables(launch)
    if not kernel.shape:
        if any(buffer.shape for buffer in launch.buffers):
            raise CannotSplitError("it has only one element")
        if any(has_effects(program, function) for function in kernel.functions):
            raise CannotSplitError("its one element has effects")
        return Task(launch, "everywhere", (COPIES,) * len(launch.buffers))
    repeats_one = all(extent == ex.Literal(1) for own in launch.broadcasts for extent in own.extents)
    split = _layout_for(kernel, in_blocks=in_blocks and repeats_one)
    layouts = {port: COPIES if port in kernel.whole else split for port in kernel.ports}
    for broadcast in launch.broadcasts:
        if (rows := broadcast.extents[0]) == ex.Literal(1):
            layouts[broadcast.port] = COPIES
        elif rows is not None:
            raise CannotSplitError(f"only the run tells whether the rows of '{broadcast.port.name}' repeat")
    return Task(launch, "parts", tuple(layouts.values()))


def _fold(launch: ir.Launch, kernel: Fold, *, in_blocks: bool) -> Task:
    if kernel.axis:
        return Task(launch, "parts", (SLABS, SLABS))
    if isinstance(kernel, Scan) and kernel.axis is None and len(kernel.shape) > 1:
        raise CannotSplitError("it scans through several axes at once")
    if not kernel.shape:
        return Task(launch, "everywhere", (COPIES, COPIES))
    if not kernel.source.type == kernel.accumulator == kernel.result.type:
        raise CannotSplitError("it combines in another type than that of its elements")
    source = _layout_for(kernel, in_blocks=in_blocks and kernel.axis is None and kernel.commutative)
    result = replace(SLABS, cuts=(Cut.PRECEDED,)) if isinstance(kernel, Scan) else COPIES
    return Task(launch, "folded", tuple(source if port is kernel.source else result for port in kernel.ports))


def _select(launch: ir.Launch, kernel: Select) -> Task:
    if not kernel.shape:
        raise CannotSplitError("it has only one element")
    is_split = (port in kernel.kept or (port.reads and port not in kernel.whole) for port in kernel.ports)
    return Task(launch, "selected", tuple(SLABS if split else COPIES for split in is_split))
