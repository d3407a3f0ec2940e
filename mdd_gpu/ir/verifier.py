"""What must hold of a plan after every pass. A fault here is a bug of a pass, never of the user's model.

1. Every Transfer has become copies, and every buffer is the routine's own.
2. What a step reads is up to date on that side on every path to it, and so is each result at the end.
   A write outdates the other side, and all buffers that share its device memory.
3. Nothing writes the caller's input, and buffers that share memory have one type and shape.
4. An event is recorded before it is awaited, and each list of steps ends in stream 0.
5. A launcher declares each name once and before it is used, and always starts a kernel in the same way.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.ir import host, plan
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Guarantees
from mdd_gpu.ir.printer import headline, statement


def faults_in(whole: plan.Plan) -> list[str]:
    found: list[str] = []
    for procedure in whole.procedures:
        faults = list(_strangers(procedure))
        if not faults:
            faults = [*_stale_reads(procedure), *_misused_memory(procedure), *_disorder(procedure.steps)]
        found += (f"{procedure.routine.name}: {fault}" for fault in faults)
    for launcher in whole.launchers:
        given = {parameter.name for parameter in launcher.parameters}
        faults = [*_misused_names(launcher.operations, given), *_unlike_starts(launcher)]
        found += (f"{launcher.label}: {fault}" for fault in faults)
    for step, call in whole.calls.items():
        if len(call.buffers) + len(call.arguments) != len(call.launcher.parameters):
            found.append(f"'{headline(step)}' does not give its launcher what that takes")
    return found


def _misused_names(operations: Sequence[host.Operation], outer: set[str]) -> Iterator[str]:
    known = set(outer)
    for operation in operations:
        for name in dict.fromkeys(variable.name for variable in host.used_by(operation)):
            if name not in known:
                yield f"'{statement(operation)}' uses {name}, which is not declared"
        declared = {variable.name} if (variable := host.declared_by(operation)) else set()
        if declared & known:
            yield f"'{statement(operation)}' declares a name again"
        for block in host.blocks_of(operation):
            yield from _misused_names(block, known | declared)
        if not host.blocks_of(operation):
            known |= declared


def _unlike_starts(launcher: host.Launcher) -> Iterator[str]:
    def signature(start: host.Start) -> list[object]:
        return [argument.parameter for argument in start.arguments]

    for operation in host.walk(launcher.operations):
        if isinstance(operation, host.Start) and signature(operation) != signature(
            launcher.entries[operation.entry]
        ):
            yield f"'{statement(operation)}' has other parameters than its kernel"


def _strangers(procedure: plan.Procedure) -> Iterator[str]:
    own = set(procedure.buffers)
    for step in ir.walk(procedure.steps):
        if isinstance(step, ir.Transfer):
            yield f"'{headline(step)}' is not planned"
        for access in plan.own_accesses(step):
            if access.buffer not in own:
                yield f"'{headline(step)}' uses {access.buffer.name} of another routine"


class _Freshness:
    """The effect of a step on where each buffer is up to date."""

    def __init__(self, procedure: plan.Procedure) -> None:
        self.bits = Bits(procedure.buffers)
        self.sharers: dict[ir.Buffer, int] = {}  # by owner: the device sides of all that use its memory
        self.owners = procedure.owners
        for buffer, owner in procedure.owners.items():
            together = self.bits.at([(buffer, ir.DEVICE), (owner, ir.DEVICE)])
            self.sharers[owner] = self.sharers.get(owner, 0) | together
        # Inside a pipeline, a place with a ring is not the buffer's usual memory.
        self.in_rings: dict[ir.Step, int] = {}
        for step in ir.walk(procedure.steps):
            if isinstance(step, plan.Staged):
                for inner in ir.walk(step.steps):
                    self.in_rings[inner] = self.in_rings.get(inner, 0) | self.bits.at(step.rings)

    def __call__(self, step: ir.Step, fresh: int) -> int:
        if isinstance(step, ir.Swap):
            unmoved = [side for side in ir.SIDES if side not in step.sides]
            lost = self.bits.at((buffer, side) for buffer in (step.first, step.second) for side in unmoved)
            return self.bits.swapped(fresh, step) & ~lost
        in_rings = self.in_rings.get(step, 0)
        for access in plan.own_accesses(step):
            if (
                access.writes
                and access.side == ir.DEVICE
                and not in_rings & self.bits.one(access.buffer, ir.DEVICE)
            ):
                fresh &= ~self.sharers.get(self.owners.get(access.buffer, access.buffer), 0) | in_rings
        if isinstance(step, plan.Copy):
            return fresh | self.bits.one(step.buffer, step.to)
        # Stages can put a read on one side after a write on the other that it was drawn before.
        return self.bits.after_writes(fresh, step.accesses) | (fresh if step in self.in_rings else 0)


def _stale_reads(procedure: plan.Procedure) -> Iterator[str]:
    effect = _Freshness(procedure)
    given = effect.bits.at((buffer, side) for buffer, side in procedure.homes.items() if buffer.reads)
    fresh = Guarantees(procedure.steps, given, effect)

    def stale(reader: str, accesses: Sequence[ir.Access], state: int) -> Iterator[str]:
        for access in accesses:
            if access.reads and not state & effect.bits.one(access.buffer, access.side):
                yield f"{reader} reads {access.buffer.name} on the {access.side}, where it may be out of date"

    for step in ir.walk(procedure.steps):
        yield from stale(f"'{headline(step)}'", step.accesses, fresh.before[step])
        if isinstance(step, ir.Loop):
            yield from stale(f"'{headline(step)}'", step.tested, fresh.at_head[step])
    results = [ir.Access(buffer, side) for buffer, side in procedure.homes.items() if buffer.writes]
    yield from stale("the caller", results, fresh.at_end)


def _misused_memory(procedure: plan.Procedure) -> Iterator[str]:
    for buffer, owner in procedure.owners.items():
        if (buffer.type, buffer.shape) != (owner.type, owner.shape):
            yield f"{buffer.name} does not fit the memory of {owner.name}"
    constant = {(buffer, side) for buffer, side in procedure.homes.items() if not buffer.writes}
    for step in ir.walk(procedure.steps):
        for access in plan.own_accesses(step):
            if access.writes and (access.buffer, access.side) in constant:
                yield f"'{headline(step)}' writes the caller's input {access.buffer.name}"


def _disorder(steps: Sequence[ir.Step]) -> Iterator[str]:
    stream, recorded = 0, set()
    for step in steps:
        match step:
            case plan.StreamStep(action="use"):
                stream = step.number
            case plan.StreamStep(action="record"):
                recorded.add(step.number)
            case plan.StreamStep(action="wait") if step.number not in recorded:
                yield f"event {step.number} is awaited before it is recorded"
            case ir.Until() if step is not steps[-1]:
                yield f"'{headline(step)}' is not the last step of its loop"
            case ir.Loop():
                yield from _disorder(step.steps)
            case ir.Branch():
                yield from _disorder(step.then_steps)
                yield from _disorder(step.else_steps)
    if stream:
        yield f"a list of steps ends in stream {stream}"
