"""Plans each routine again, for a caller whose arrays are on the device.

Such a call queues its work and returns, and may run beside another on the same device. So the routine is
first rid of what ties it to the host or to other calls:

    transfers, drawn or explicit   the copies that are still needed are inferred
    constant memory                of which a device has one; kernels read the array where it is
    a pipeline over its arrays     becomes a loop, since there are no uploads to overlap
    homes on the host              a Call hands over on the device what no step needs on the host
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.placement import natural_homes
from mdd_gpu.ir.plan import Plan, Procedure, Row
from mdd_gpu.ir.single_values import host_names_of
from mdd_gpu.ops.launchers import Labels
from mdd_gpu.passes.procedures import plan_callees, plan_procedure

StepT = TypeVar("StepT", bound=ir.Step)


def plan_on_device(plan: Plan) -> Plan:
    """The plain procedures that `plan` lacks. `on_device` may also name some that it has."""
    untied: dict[ir.Routine, ir.Routine] = {}
    for routine in plan.program.routines:
        _Untying(routine, untied).add()
    added: list[Procedure] = []
    on_device: dict[ir.Routine, Procedure] = {}
    known = dict(plan.callees)
    for original, routine in untied.items():
        if original not in plan.program.routines:  # a library's is only called
            continue
        homes = dict.fromkeys(routine.interface, ir.DEVICE)
        inner = known.get(routine)
        if not inner or inner.is_public or inner.homes != homes:
            added.append(inner := plan_procedure(routine, homes, hoist=False, is_public=False))
        if routine.homes == homes:
            known.setdefault(routine, inner)
        on_device[original] = inner
    return Plan(plan.program, (*plan_callees(added, known), *added), on_device=on_device)


class _Untying:
    """For one routine. What needs no change stays the same object, so that it can share a procedure."""

    def __init__(self, routine: ir.Routine, untied: dict[ir.Routine, ir.Routine]) -> None:
        self.routine, self.untied = routine, untied
        self.counters: set[str] = set()  # of the pipelines that have become loops

    def add(self) -> ir.Routine:
        if self.routine not in self.untied:
            self.untied[self.routine] = self.changed()
        return self.untied[self.routine]

    def changed(self) -> ir.Routine:
        routine = self.routine
        ordinary = {
            buffer: replace(buffer, memory="default") for buffer in routine.buffers if buffer.is_constant
        }
        steps = self.block(with_buffers(routine.steps, ordinary))
        buffers, counted = with_buffers((routine.buffers, routine.counted), ordinary)
        untied = replace(routine, explicit=False, buffers=buffers, steps=steps, counted=counted, homes={})
        on_host = host_names_of(untied)
        homes = {
            buffer: side if buffer.name in on_host else ir.DEVICE
            for buffer, side in natural_homes(untied, ir.DEVICE).items()
        }
        is_same = steps == routine.steps and homes == routine.homes and not (ordinary or routine.explicit)
        return routine if is_same else replace(untied, homes=homes)

    def block(self, steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(changed for step in steps for changed in self.step(step))

    def step(self, step: ir.Step) -> Iterator[ir.Step]:
        if isinstance(step, ir.Loop):
            step = _updated(step, steps=self.block(step.steps))
        elif isinstance(step, ir.Branch):
            step = _updated(
                step, then_steps=self.block(step.then_steps), else_steps=self.block(step.else_steps)
            )
        elif isinstance(step, ir.Call):
            step = calling(step, _Untying(step.routine, self.untied).add())
        if isinstance(step, ir.Pipeline) and _is_better_as_loop(step):
            yield from as_loop(step, self.counter_of(step))
        elif not isinstance(step, ir.Transfer):
            yield step

    def counter_of(self, pipeline: ir.Pipeline) -> str:
        routine = self.routine
        counters = (step.counter for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
        names = {*counters, *(named.name for named in (*routine.parameters, *routine.buffers))}
        counter = pipeline.counter or Labels(names | self.counters).label("item")
        self.counters.add(counter)
        return counter


def as_loop(pipeline: ir.Pipeline, counter: str) -> Iterator[ir.Step]:
    ends = pipeline.terminals
    read = [end.stream for end in ends if isinstance(end, ir.Source)]
    for end in ends:
        if end.stream not in read:  # a sink writes one row at a time, and the others are to be zeros
            yield ir.initializing(end.stream, [ir.DEVICE], zero=True)
    limits = [*filter(None, [pipeline.count]), *(stream.shape[0] for stream in read[:1])]
    count = ex.Apply("min", tuple(limits)) if limits[1:] else limits[0]
    streams = {end.stream for end in ends}
    accesses = tuple(access for access in pipeline.accesses if access.buffer not in streams)
    steps = tuple(
        _as_row(step, counter) if isinstance(step, ir.Terminal) else step for step in pipeline.steps
    )
    yield ir.Loop(pipeline.key, pipeline.name, pipeline.doc, accesses, count, None, counter, (), steps)


def _updated(step: StepT, **values: Any) -> StepT:
    return (
        step
        if all(getattr(step, name) == value for name, value in values.items())
        else replace(step, **values)
    )


def with_buffers(value: Any, others: Mapping[ir.Buffer, ir.Buffer]) -> Any:
    """Steps, or any part of them, with other buffers in the place of some."""
    if isinstance(value, ir.Buffer):
        return others.get(value, value)
    if others and isinstance(value, tuple | frozenset):
        return type(value)(with_buffers(part, others) for part in value)
    if others and isinstance(value, ir.Step | ir.Access):
        return replace(value, **{f.name: with_buffers(getattr(value, f.name), others) for f in fields(value)})
    return value


def calling(call: ir.Call, callee: ir.Routine) -> ir.Call:
    first = len(call.accesses) - len(call.buffers)
    handed = zip(call.port_accesses, callee.homes.values(), strict=True)
    accesses = call.accesses[:first] + tuple(replace(access, side=side) for access, side in handed)
    return _updated(call, routine=callee, accesses=accesses)


def can_be_loop(pipeline: ir.Pipeline) -> bool:
    """One that ends when a task says so stays, and so does one whose sources may differ in length."""
    tasks = (step for step in ir.walk(pipeline.steps) if isinstance(step, ir.HostTask))
    lengths = {end.stream.shape[0] for end in pipeline.terminals if isinstance(end, ir.Source)}
    return not any(task.is_source for task in tasks) and len(lengths) <= 1


def _is_better_as_loop(pipeline: ir.Pipeline) -> bool:
    has_tasks = any(isinstance(step, ir.HostTask) for step in ir.walk(pipeline.steps))
    has_arrays = any(not end.stream.is_temporary for end in pipeline.terminals)
    return can_be_loop(pipeline) and (has_arrays or not has_tasks)


def _as_row(end: ir.Terminal, counter: str) -> Row:
    is_sink = isinstance(end, ir.Sink)
    accesses = (
        ir.Access(end.item, ir.DEVICE, reads=is_sink, writes=not is_sink),
        ir.Access(end.stream, ir.DEVICE, reads=True, writes=is_sink, keeps=is_sink),
    )
    return Row(end.key, end.name, end.doc, accesses, end.stream, end.item, end.requirements, counter, is_sink)
