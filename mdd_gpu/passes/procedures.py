"""Turns routines into procedures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.ir.placement import first_wanted, place
from mdd_gpu.ir.plan import Copy, Plan, Procedure, Synchronize, copying, map_blocks, runs_kernel
from mdd_gpu.ir.vetting import with_vettings
from mdd_gpu.passes.copies import infer_copies
from mdd_gpu.passes.initializers import with_fills


def lower(program: ir.Program) -> Plan:
    steps = (step for routine in program.routines for step in ir.walk(routine.steps))
    called = {step.routine for step in steps if isinstance(step, ir.Call)}
    procedures = []
    for routine in program.routines:
        on_host = host_homes(routine)
        has_inner = (routine in called or bool(program.program_sources)) and routine.homes != on_host
        if has_inner:  # callers leave their data on the device
            procedures.append(plan_procedure(routine, routine.homes, hoist=False, is_public=False))
        if has_inner and not routine.streamed:  # so the public function only adds the copies
            procedures.append(
                _finish(routine, on_host, [_forwarding_call(routine)], hoist=False, is_public=True)
            )
        else:
            procedures.append(plan_procedure(routine, on_host, hoist=False, is_public=True))
    return Plan(program, (*procedures, *plan_callees(procedures, program.routines)))


def plan_callees(callers: Iterable[Procedure], planned: Iterable[ir.Routine]) -> list[Procedure]:
    """For each routine that the callers reach, and that is not among those planned."""
    reached, known, added = list(callers), set(planned), []
    for caller in reached:
        for step in ir.walk(caller.steps):
            if isinstance(step, ir.Call) and step.routine not in known:
                known.add(step.routine)
                added.append(plan_procedure(step.routine, step.routine.homes, hoist=False, is_public=False))
                reached.append(added[-1])
    return added


def host_homes(routine: ir.Routine) -> dict[ir.Buffer, ir.Side]:
    return dict.fromkeys(routine.interface, ir.HOST)


def plan_procedure(
    routine: ir.Routine, homes: Mapping[ir.Buffer, ir.Side], *, hoist: bool, is_public: bool
) -> Procedure:
    placed = place(routine, homes)
    return plan_placed(
        routine, replace(placed, steps=with_fills(placed.steps)), hoist=hoist, is_public=is_public
    )


def plan_placed(routine: ir.Routine, placed: ir.Routine, *, hoist: bool, is_public: bool) -> Procedure:
    """`placed` is the routine with the procedure's homes, and with steps that have their sides."""
    procedure = _finish(
        placed,
        placed.homes,
        [*_zero_fills(placed), *with_vettings(placed.steps)],
        hoist=hoist,
        is_public=is_public,
    )
    return replace(procedure, routine=routine, hidden=placed.buffers[len(routine.buffers) :])


def _forwarding_call(routine: ir.Routine) -> ir.Call:
    accesses = tuple(
        ir.Access(buffer, side, buffer.reads, buffer.writes) for buffer, side in routine.homes.items()
    )
    arguments = tuple(parameter.reference for parameter in routine.parameters)
    return ir.Call(routine.key, "", "", accesses, routine.interface, arguments, (), routine, cut=routine.cut)


def _zero_fills(routine: ir.Routine) -> Iterator[ir.Step]:
    """Clears what some path reads unwritten, so that the result never depends on old memory."""
    bits = Bits(routine.buffers)
    needs = Needs(bits, routine.steps, routine.homes, explicit=routine.explicit)
    first = first_wanted(routine.steps)
    for buffer in routine.buffers:
        needed = bits.sides(needs.at_start, buffer)
        if buffer.reads or not needed:
            continue
        if buffer.is_constant:
            yield ir.initializing(buffer, [ir.HOST], zero=True)
            if routine.explicit and ir.DEVICE in needed:
                yield copying(buffer, ir.DEVICE)
        else:
            sides = needed if routine.explicit or needed == [ir.DEVICE] else [first.get(buffer, needed[0])]
            yield ir.initializing(buffer, sides, zero=True)


def _finish(
    routine: ir.Routine,
    homes: Mapping[ir.Buffer, ir.Side],
    steps: Sequence[ir.Step],
    *,
    hoist: bool,
    is_public: bool,
) -> Procedure:
    bits = Bits(routine.buffers)
    if routine.explicit:
        planned = _as_drawn(steps, bits, Needs(bits, steps, homes, explicit=True))
    else:
        planned = infer_copies(steps, bits, homes, hoist=hoist)
    if not is_public:
        planned = _sending_values(planned)
    elif _leaves_device_busy(planned):
        planned += (Synchronize(routine.key, "", "", ()),)
    return Procedure(routine, homes, planned, is_public)


def _sending_values(steps: tuple[ir.Step, ...]) -> tuple[ir.Step, ...]:
    """A procedure that returns with its work still queued does not wait for the upload of a number."""

    def changed(step: ir.Step) -> ir.Step:
        if isinstance(step, Copy) and step.to == ir.DEVICE and not step.buffer.is_constant:
            return replace(step, by_value=step.buffer.is_single_value)
        return step if isinstance(step, ir.Pipeline) else map_blocks(step, _sending_values)

    return tuple(map(changed, steps))


def _as_drawn(steps: Sequence[ir.Step], bits: Bits, needs: Needs) -> tuple[ir.Step, ...]:
    def inner(block: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
        return _as_drawn(block, bits, needs)

    planned: list[ir.Step] = []
    for step in steps:
        if isinstance(step, ir.Transfer):
            # The device cannot have changed an input or a constant, and an input's host memory is const.
            unchanged = step.buffer.is_constant or (step.buffer.reads and not step.buffer.writes)
            if step.to == ir.DEVICE or not unchanged:
                planned.append(copying(step.buffer, step.to, step))
        elif isinstance(step, ir.Initialize):
            if wanted := [
                each for each in step.accesses if needs.after[step] & bits.one(step.buffer, each.side)
            ]:
                planned.append(replace(step, accesses=tuple(wanted)))
        elif isinstance(step, ir.Swap):
            needed = bits.sides(needs.after[step], step.first) + bits.sides(needs.after[step], step.second)
            planned.append(replace(step, sides=tuple(side for side in ir.SIDES if side in needed)))
        elif isinstance(step, ir.Loop):
            planned.append(replace(step, steps=inner(step.steps)))
        elif isinstance(step, ir.Branch):
            planned.append(
                replace(step, then_steps=inner(step.then_steps), else_steps=inner(step.else_steps))
            )
        else:
            planned.append(step)
    return tuple(planned)


def _leaves_device_busy(steps: Sequence[ir.Step], busy: bool = False) -> bool:
    for step in steps:
        if isinstance(step, Copy) and step.to == ir.HOST:  # which waits for all kernels
            busy = False
        elif runs_kernel(step) or isinstance(step, ir.Call):
            busy = True
        elif isinstance(step, ir.Pipeline):
            busy = False
        elif isinstance(step, ir.Loop):
            busy = busy or _leaves_device_busy(step.steps)
        elif isinstance(step, ir.Branch):
            busy = _leaves_device_busy(step.then_steps, busy) or _leaves_device_busy(step.else_steps, busy)
    return busy
