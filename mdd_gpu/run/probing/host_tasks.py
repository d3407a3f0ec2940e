"""The host tasks that probing adds. Each has one port, `values`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64


class _Task(ir.HostTask):
    """It has the key of its buffer. Those of one name share a function."""

    @property
    def identity(self) -> str:
        return self.name


def task_on(
    buffer: ir.Buffer,
    name: str,
    body: str,
    counters: Sequence[ex.Name] = (),
    *,
    is_counted: bool = False,
    writes: bool = False,
) -> ir.HostTask:
    """The body also sees extent0, turn0 and so on. It either reads the buffer, or writes all of it."""
    extents = [ir.Parameter("", f"extent{axis}", "", INT64) for axis in range(len(buffer.shape))]
    turns = [ir.Parameter("", f"turn{depth}", "", INT64) for depth in range(len(counters))]
    shape = tuple(extent.reference for extent in extents)
    return _Task(
        buffer.key,
        name,
        "",
        (ir.Access(buffer, ir.HOST, not writes, writes),),
        (buffer,),
        (*(buffer.shape_in_use if is_counted else buffer.shape), *counters),
        (),
        (ir.Port(buffer.key, "values", "", buffer.type, shape, not writes, writes),),
        (*extents, *turns),
        body,
        counted=frozenset([buffer] if is_counted else []),
    )


def with_their_facts(program: ir.Program) -> ir.Program:
    """Says of the added tasks what the checks have found out about other bodies."""
    facts = dict(program.facts)
    for routine in program.all_routines:
        for step in ir.walk(routine.steps):
            if isinstance(step, _Task):
                used = frozenset(part.name for part in (*step.ports, *step.parameters))
                facts[step.identity] = ir.Facts(empty=False, used=used)
    return replace(program, facts=facts)


def may_write_files(program: ir.Program) -> bool:
    """Whether ending a run early could leave a file of the user's cut short."""
    steps = (step for routine in program.all_routines for step in ir.walk(routine.steps))
    opens = any("fopen" in program.library_of(step) for step in steps if isinstance(step, ir.HostTask))
    owners = (step.kernel if isinstance(step, ir.Launch) else step for step in steps)
    has_includes = any(isinstance(owner, ir.HostTask | ir.OwnCode) and owner.includes for owner in owners)
    return opens or bool(program.user_files) or has_includes
