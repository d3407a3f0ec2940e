"""Marks the loops that a CUDA graph replays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.graphs import graph_obstacle
from mdd_gpu.ir.plan import Plan, Procedure, Replay, launches_in, map_blocks
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.uses import bind_stencil
from mdd_gpu.passes.stencils import is_stencil
from mdd_gpu.platforms import CUDA


def replay_loops(plan: Plan) -> Plan:
    setting = Setting(plan.program, CUDA)
    return replace(plan, procedures=tuple(_with_replays(setting, procedure) for procedure in plan.procedures))


def _with_replays(setting: Setting, procedure: Procedure) -> Procedure:
    loops = (step for step in ir.walk(procedure.routine.steps) if isinstance(step, ir.Loop))
    wanted = {loop.key for loop in loops if loop.graph and not graph_obstacle(procedure.routine, loop)}

    def block(steps: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(
            Replay(**vars(step), period=_period(setting, step.steps))
            if type(step) is ir.Loop and step.key in wanted and all(map(_is_recordable, step.steps))
            else map_blocks(step, block)
            for step in steps
        )

    return replace(procedure, steps=block(procedure.steps)) if wanted else procedure


def _is_recordable(step: ir.Step) -> bool:
    return ir.HOST not in step.sides if isinstance(step, ir.Swap | ir.Assign) else bool(launches_in(step))


def _period(setting: Setting, steps: Sequence[ir.Step]) -> int:
    """A stencil, too, exchanges the memory of inout fields for that of a spare."""
    pairs: list[tuple[object, object]] = []
    for step in steps:
        if isinstance(step, ir.Swap) and step.sides:
            pairs.append((step.first, step.second))
        if any(map(is_stencil, launches_in(step))):
            use, buffers, _ = bind_stencil(setting, step)
            given = zip(use.given, buffers, strict=True)
            pairs += [(buffer, (step, array)) for array, buffer in given if array in use.spared] * use.sweeps
    held = {each: each for pair in pairs for each in pair}
    period = 0
    while not period or any(owner != memory for owner, memory in held.items()):
        for first, second in pairs:
            held[first], held[second] = held[second], held[first]
        period += 1
    return period
