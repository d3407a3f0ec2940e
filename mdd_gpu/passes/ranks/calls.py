"""Puts a callee's steps in the place of its call, where that gives a time loop one exchange a pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import map_blocks
from mdd_gpu.ops.launchers import Labels
from mdd_gpu.ops.stencil.time_step import CannotJoinError
from mdd_gpu.passes.device_memory import with_buffers
from mdd_gpu.passes.ranks.work import TimeLoop
from mdd_gpu.passes.stencils import inlined


def with_time_steps_inline(
    routine: ir.Routine, labels: Labels, time_loop_of: Callable[[ir.Loop], TimeLoop | None]
) -> ir.Routine:
    """The callees' temporaries become its own."""
    added: list[ir.Buffer] = []

    def block(steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(map(changed, steps))

    def changed(step: ir.Step) -> ir.Step:
        if isinstance(step, ir.Pipeline):
            return step
        if not (isinstance(step, ir.Loop) and (flat := _flattened(routine, step)) and time_loop_of(flat)):
            return map_blocks(step, block)
        used = dict.fromkeys(access.buffer for access in ir.accesses_in(flat.steps))
        own = {
            buffer: replace(buffer, name=labels.label(buffer.name))
            for buffer in used
            if buffer not in routine.buffers
        }
        added.extend(own.values())
        return replace(flat, steps=with_buffers(flat.steps, own))

    steps = block(routine.steps)
    return replace(routine, steps=steps, buffers=(*routine.buffers, *added))


def _flattened(routine: ir.Routine, loop: ir.Loop) -> ir.Loop | None:
    if not any(isinstance(step, ir.Call) for step in loop.steps):
        return None
    try:
        flat = replace(loop, steps=tuple(_launches(loop.steps)))
    except CannotJoinError:
        return None
    # A routine's buffers get their memory when it starts.
    extents = (extent for access in ir.accesses_in(flat.steps) for extent in access.buffer.shape)
    has_steady_shapes = {*ex.names_in(*extents)} <= {taken.reference for taken in routine.parameters}
    return flat if has_steady_shapes else None


def _launches(steps: Iterable[ir.Step]) -> Iterator[ir.Step]:
    for step in steps:
        if isinstance(step, ir.Call) and all(access.side == ir.DEVICE for access in step.port_accesses):
            yield from _launches(inlined(step))
        else:
            yield step
