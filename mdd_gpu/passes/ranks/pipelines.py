"""Pipelines on ranks.

items that do not depend on each other    are dealt out: each rank runs the pipeline on its slab of them
a state that goes from item to item       makes it a loop, whose steps are split like any others
a source that is a host task              keeps it on the first rank
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.ir.plan import buffers_in, map_blocks
from mdd_gpu.ir.splits import COPIES, SLABS
from mdd_gpu.ops.launchers import Labels
from mdd_gpu.ops.stencil.traits import has_effects
from mdd_gpu.passes.device_memory import as_loop, can_be_loop
from mdd_gpu.passes.ranks.work import Dealt, Use


def dealt_out(program: ir.Program, routine: ir.Routine, pipeline: ir.Pipeline) -> Dealt | None:
    """None if an item may depend on those before it, or on its number."""
    streams = {end.stream for end in pipeline.terminals}
    inner, inside = list(ir.walk(pipeline.steps)), buffers_in(pipeline.steps)
    has_one_length = len({stream.shape[0] for stream in streams}) == 1
    if pipeline.count or not (has_one_length and any(map(ir.is_source, pipeline.steps))):
        return None
    names = ex.names_in(*(value for step in inner for value in ir.expressions_of(step)))
    if any(name.name == pipeline.counter or _is_length(routine, name) for name in names):
        return None
    if inside & streams or (inside | streams) & routine.counted or _is_ordered(program, pipeline.steps):
        return None
    written, bits = ir.written_in(pipeline.steps), Bits(routine.buffers)
    carried = Needs(bits, pipeline.steps, {}, explicit=False).at_start
    others = (step for step in routine.steps if step is not pipeline and not isinstance(step, ir.Initialize))
    outside = buffers_in(others) | {*routine.interface} | {access.buffer for access in pipeline.accesses}
    if pipeline not in routine.steps or any(carried & bits.both(b) or b in outside for b in written):
        return None
    uses = [Use(access, SLABS if access.buffer in streams else COPIES) for access in pipeline.accesses]
    sides = ir.first_sides(pipeline.steps)
    for buffer in (buffer for buffer in routine.buffers if buffer in inside):
        uses.append(Use(ir.Access(buffer, sides.get(buffer, ir.DEVICE), buffer not in written), COPIES))
    return Dealt(tuple(uses))


def _is_length(routine: ir.Routine, name: ex.Name) -> bool:
    return any(name.name == buffer.length.name for buffer in routine.counted)


def _is_ordered(program: ir.Program, steps: Iterable[ir.Step]) -> bool:
    """Whether they do anything that shows in which order, or in which process, the items come."""
    for step in ir.walk(steps):
        if isinstance(step, ir.HostTask | ir.Pipeline | ir.Swap):
            return True
        if isinstance(step, ir.Initialize) and not (step.zero or step.launch):
            return True
        if isinstance(step, ir.Call) and _is_ordered(program, step.routine.steps):
            return True
        if isinstance(step, ir.Launch):
            bodies = (step.kernel, *step.kernel.functions)
            if isinstance(step.kernel, ir.OwnCode) or any(has_effects(program, body) for body in bodies):
                return True
    return any(isinstance(step, ir.Until) for step in steps)


def with_loops(program: ir.Program, routine: ir.Routine, labels: Labels) -> tuple[ir.Step, ...]:
    """Its steps, with a loop for each pipeline that is not dealt out and has steps which can be split."""

    def block(steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(done for step in steps for done in changed(step))

    def changed(step: ir.Step) -> Iterator[ir.Step]:
        if not isinstance(step, ir.Pipeline):
            yield map_blocks(step, block)
        elif dealt_out(program, routine, step) or not (can_be_loop(step) and _has_work(step, routine)):
            yield step
        else:
            yield from block(as_loop(step, step.counter or labels.label("item")))

    return block(routine.steps)


def _has_work(pipeline: ir.Pipeline, routine: ir.Routine) -> bool:
    moved = (buffer for end in pipeline.terminals for buffer in (end.stream, end.item))
    return routine.counted.isdisjoint(moved) and any(
        isinstance(step, ir.Call) or (isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Elementwise))
        for step in ir.walk(pipeline.steps)
    )
