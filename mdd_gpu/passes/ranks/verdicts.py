"""What the report and the diagram say of each step."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Row
from mdd_gpu.passes.ranks.moves import bytes_in
from mdd_gpu.passes.ranks.work import Task
from mdd_gpu.support.naming import snake_case


class Verdict(NamedTuple):
    subject: str
    words: str  # what it sends, or why it is gathered and at what cost
    is_split: bool = True

    @property
    def note(self) -> str:
        """Of one that is gathered."""
        return f"{self.subject} runs on the first rank alone, since {self.words}"


def title(step: ir.Step) -> str:
    if isinstance(step, Row):
        return f"the {'sink' if step.is_sink else 'source'} of '{step.stream.name}'"
    if isinstance(step, ir.Initialize):
        return f"the initialiser of '{step.buffer.name}'"
    name = step.name or (step.kernel.name if isinstance(step, ir.Launch) else "")
    name = name or (step.routine.name if isinstance(step, ir.Call) else "")
    return f"'{name}'" if name else f"a {snake_case(type(step).__name__).replace('_', ' ')}"


def of_gathered(
    step: ir.Step, reason: str, moved: Sequence[ir.Buffer], staying: Sequence[ir.Buffer] = ()
) -> Verdict:
    """`staying` are the buffers that only the first rank has."""
    if moved:
        reason += f"; that moves up to {bytes_in(*moved)} bytes each time"
    if staying:
        reason += f"; that rank holds all of {', '.join(repr(buffer.name) for buffer in staying)}"
    return Verdict(title(step), reason, is_split=False)


def of_parts(task: Task, exchanged: Collection[ir.Buffer], when: str) -> Verdict:
    fields = dict.fromkeys(access.buffer for access, _ in task.rim_uses if access.buffer in exchanged)
    if not fields:
        return Verdict(title(task.step), "")
    depth = max(halo.depth for halo in task.halos)
    if len(task.halos) == 1:
        sent = f"{bytes_in(*fields, rows=depth)} bytes to each neighbour"
    else:
        for_a_cell = depth * sum(field.type.size for field in fields)
        sent = f"up to {for_a_cell} bytes for each cell that faces a neighbour"
    return Verdict(title(task.step), f"each rank sends {sent} {when}")
