"""Plans for a machine whose kernels run in the host's memory.

Kernels work on the caller's arrays, and nothing is copied. Only buffers that are swapped are kept "on the
device", in memory of the routine's own, so that a swap still exchanges two pointers. So are the fields
that a pipeline takes snapshots of, as their copy lets the sink write one while the kernels go on.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Join, Move
from mdd_gpu.ir.plan import Fill, Procedure, Row, Synchronize
from mdd_gpu.passes.initializers import with_fills
from mdd_gpu.passes.procedures import host_homes, plan_placed


def plan_in_one_memory(routine: ir.Routine) -> Procedure:
    swaps = [step for step in ir.walk(routine.steps) if isinstance(step, ir.Swap)]
    swapped = {buffer for swap in swaps for buffer in (swap.first, swap.second)}
    filmed = _filmed(routine)

    def moved(steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(moved_step(step) for step in steps if not isinstance(step, ir.Transfer))

    def moved_step(step: ir.Step) -> ir.Step:
        if isinstance(step, ir.Loop):
            return replace(step, steps=moved(step.steps))
        if isinstance(step, ir.Branch):
            return replace(step, then_steps=moved(step.then_steps), else_steps=moved(step.else_steps))
        if isinstance(step, Row):
            return step
        if isinstance(step, Fill):
            launch = moved_step(step.launch)
            assert isinstance(launch, ir.Launch)
            return replace(step, accesses=launch.accesses, launch=launch)
        apart = swapped | filmed if isinstance(step, ir.Launch | Move | Join) else set()
        stays = [each if each.buffer in apart else replace(each, side=ir.HOST) for each in step.accesses]
        if isinstance(step, ir.Call):  # which takes a pointer to either memory
            stays = [replace(each, side=ir.DEVICE) if each.buffer in filmed else each for each in stays]
        return replace(step, accesses=tuple(dict.fromkeys(stays)))

    homes = host_homes(routine)
    placed = replace(routine, explicit=False, steps=moved(_with_kernels(routine.steps)), homes=homes)
    planned = plan_placed(routine, placed, hoist=True, is_public=True)
    return replace(planned, steps=tuple(step for step in planned.steps if not isinstance(step, Synchronize)))


def _filmed(routine: ir.Routine) -> set[ir.Buffer]:
    """The arrays that a sink takes, and that kernels carry from item to item."""
    found: set[ir.Buffer] = set()
    for pipeline in (step for step in ir.walk(routine.steps) if isinstance(step, ir.Pipeline)):
        first: dict[ir.Buffer, ir.Access] = {}
        for access in ir.accesses_in(pipeline.steps):
            first.setdefault(access.buffer, access)
        on_host = ir.accesses_in(step for step in ir.walk(pipeline.steps) if isinstance(step, ir.HostTask))
        changed = ir.written_in(pipeline.steps) - {access.buffer for access in on_host if access.writes}
        items = (step.item for step in pipeline.steps if isinstance(step, ir.Sink))
        found |= {item for item in items if item.shape and item in changed and first[item].reads}
    return found - routine.counted


def _with_kernels(steps: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
    """An initialiser becomes a kernel if the first to use its buffer is one. Single values are at hand."""
    first = ir.first_sides(step for step in steps if not isinstance(step, ir.Initialize))

    def placed(step: ir.Step) -> ir.Step:
        if isinstance(step, ir.Initialize) and step.launch and first.get(step.buffer) == ir.DEVICE:
            return replace(step, accesses=step.launch.accesses)
        return step

    return with_fills([placed(step) for step in steps])
