"""Checks that data is written before it is read and, under explicit transfers, is where it is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.checks.pipelines import check_last_item
from mdd_gpu.checks.report import Report
from mdd_gpu.checks.unset_data import remedy
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import EVERYTHING, Bits, Guarantees, Needs
from mdd_gpu.ir.graphs import graph_obstacle
from mdd_gpu.ir.placement import place
from mdd_gpu.support.diagnostics import Fix


def check_flow(report: Report, routine: ir.Routine) -> None:
    bits = Bits(routine.buffers)
    possible = _Possible(bits, routine.steps, _inputs(routine, bits))
    _check_definitions(report, routine, bits, _defined(routine, bits), possible)
    needs = Needs(bits, routine.steps, routine.homes, explicit=routine.explicit)
    _check_discarded(report, routine, bits, needs)
    for loop in ir.walk(routine.steps):
        if isinstance(loop, ir.Loop) and _never_ends(loop):
            message = "it has no count, and nothing in it changes its condition"
            feature = "condition" if loop.condition else "until"
            report.add(loop.key, "endless-loop", message, severity="warning", feature=feature)
        if isinstance(loop, ir.Loop) and loop.graph and (obstacle := graph_obstacle(routine, loop)):
            report.add(
                loop.key, "graph", f"it is not replayed: {obstacle}", severity="warning", feature="graph"
            )
        if isinstance(loop, ir.Pipeline):
            check_last_item(report, loop, bits, needs)
    if routine.explicit:
        placed = place(routine, routine.homes)
        _check_transfers(report, placed)
        _check_drawn_graphs(report, routine, placed)


def _inputs(routine: ir.Routine, bits: Bits) -> int:
    return bits.at((buffer, side) for buffer in routine.buffers if buffer.reads for side in ir.SIDES)


def _defined(routine: ir.Routine, bits: Bits) -> Guarantees:
    def define(step: ir.Step, state: int) -> int:
        return bits.swapped(state, step) if isinstance(step, ir.Swap) else state | bits.written(step.accesses)

    return Guarantees(routine.steps, _inputs(routine, bits), define)


def _check_drawn_graphs(report: Report, routine: ir.Routine, placed: ir.Routine) -> None:
    """Explicit transfers can keep a single value on the host, where a graph cannot change it."""
    loops = (step for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
    wanted = {loop.key for loop in loops if loop.graph and not graph_obstacle(routine, loop)}
    for loop in ir.walk(placed.steps):
        if isinstance(loop, ir.Loop) and loop.key in wanted:
            on_host = {access.buffer for access in ir.accesses_in(loop.steps) if access.side == ir.HOST}
            for name in sorted(buffer.name for buffer in on_host & ir.written_in(loop.steps))[:1]:
                message = (
                    f"it is not replayed: '{name}' changes on the host; transfer it before and after the loop"
                )
                report.add(loop.key, "graph", message, severity="warning", feature="graph")


def _never_ends(loop: ir.Loop) -> bool:
    tests = [test for test in (loop.condition, loop.until) if test]
    if loop.count or not tests or not ex.is_valid(*tests):
        return False
    changing = {loop.counter, *(buffer.name for buffer in ir.written_in(loop.steps))}
    return not any(name.name in changing for name in ex.names_in(*tests))


def _check_discarded(report: Report, routine: ir.Routine, bits: Bits, needs: Needs) -> None:
    """Whoever gives a buffer contents probably means them to be used."""
    given = {buffer: needs.at_start for buffer in routine.buffers if buffer.reads and buffer.writes}
    given |= {
        step.buffer: needs.after[step]
        for step in routine.steps
        if isinstance(step, ir.Initialize) and not step.zero
    }
    lost = {buffer for buffer, needed in given.items() if not needed & bits.both(buffer)}
    for step in ir.walk(routine.steps) if lost else ():
        if not isinstance(step, ir.Launch | ir.HostTask | ir.Assign):
            continue
        for buffer in (access.buffer for access in step.accesses if not access.reads):
            if buffer in lost:
                lost.remove(buffer)
                message = (
                    f"what '{buffer.name}' starts with is never used, because this step writes all of it"
                )
                if buffer.reads:
                    fix = report.setting(buffer.key, "role", "output", f"Make {buffer.name} an output")
                else:
                    fix = report.setting(buffer.key, "initializer", "", "Remove the initialiser")
                report.add(step.key, "discarded-data", message, severity="warning", fix=fix)


def _reads(routine: ir.Routine, known: Guarantees) -> Iterator[tuple[ir.Step, ir.Access, int]]:
    """Every read, with what is known at that point."""
    for step in ir.walk(routine.steps):
        yield from ((step, access, known.before[step]) for access in step.accesses if access.reads)
        if isinstance(step, ir.Loop):
            yield from ((step, access, known.at_head[step]) for access in step.tested)


class _Possible:
    """The buffers that can hold data when each step first runs."""

    def __init__(self, bits: Bits, steps: Sequence[ir.Step], inputs: int) -> None:
        self.bits = bits
        self.before: dict[ir.Step, int] = {}
        self.at_end = self._block(steps, inputs, 0)

    def _block(self, steps: Sequence[ir.Step], state: int, earlier: int) -> int:
        """`earlier` is what the loops around may have written by the time a conditional part first runs."""
        for step in steps:
            self.before[step] = state
            if isinstance(step, ir.Loop):
                written = self.bits.at((b, side) for b in ir.written_in(step.steps) for side in ir.SIDES)
                self._block(step.steps, state | earlier, written)
                state |= written
            elif isinstance(step, ir.Branch):
                arms = (step.then_steps, step.else_steps)
                then, otherwise = (self._block(arm, state | earlier, earlier) for arm in arms)
                state = then | otherwise
            elif isinstance(step, ir.Swap):
                state = self.bits.swapped(state, step)
            state |= self.bits.written(step.accesses)
        return state


def _check_definitions(
    report: Report, routine: ir.Routine, bits: Bits, defined: Guarantees, possible: _Possible
) -> None:
    reported: set[ir.Buffer] = set()
    for step, access, state in _reads(routine, defined):
        buffer = access.buffer
        if state & bits.both(buffer) or buffer in reported or access.keeps:
            continue
        reported.add(buffer)
        advice, fix = remedy(report, routine, step, buffer)
        if possible.before[step] & bits.both(buffer):
            message = f"it may read '{buffer.name}' before anything has written it, and then sees zeros"
            if not isinstance(step, ir.Loop):  # which only says what happens already
                fix = report.setting(buffer.key, "initializer", "{}", f"Start {buffer.name} as zeros")
            report.add(step.key, "read-before-write", message, severity="warning", fix=fix)
        else:
            message = f"it reads '{buffer.name}' before anything has written it{advice}"
            report.add(step.key, "read-before-write", message, fix=fix)
    for buffer in routine.buffers:
        if not buffer.writes or defined.at_end & bits.both(buffer):
            continue
        if possible.at_end & bits.both(buffer):
            message = "on some paths nothing writes this output, and it is then zeros"
            report.add(buffer.key, "never-written", message, severity="warning")
        else:
            report.add(buffer.key, "never-written", "nothing writes this output")


def _check_transfers(report: Report, routine: ir.Routine) -> None:
    """For a routine whose steps have their sides."""
    bits = Bits(routine.buffers)
    defined, needs = _defined(routine, bits), Needs(bits, routine.steps, routine.homes, explicit=True)

    def move(step: ir.Step, state: int) -> int:
        if isinstance(step, ir.Swap):
            return bits.swapped(state, step)
        # A stale read is reported once: from there on, go on as if it had been put right.
        state |= bits.read(step.accesses)
        if isinstance(step, ir.Transfer):
            return state | bits.one(step.buffer, step.to)
        return bits.after_writes(state, step.accesses)

    # A buffer that holds nothing yet is stale nowhere.
    start = EVERYTHING & ~bits.at((buffer, ir.DEVICE) for buffer in routine.buffers if buffer.reads)
    valid = Guarantees(routine.steps, start, move)

    def report_stale(about: str, before: str, buffer: ir.Buffer, side: ir.Side, message: str) -> None:
        fix = Fix(f"Copy {buffer.name} to the {side}", "transfer", before, buffer.key, side)
        report.add(about, "stale-copy", message, fix=fix)

    for step, access, state in _reads(routine, valid):
        buffer, side = access.buffer, access.side
        if not state & bits.one(buffer, side):
            message = f"it reads '{buffer.name}' on the {side}, where it may be missing or out of date"
            if access.keeps:
                message = (
                    f"it may write only a part of '{buffer.name}', and the rest, which keeps its values, "
                    f"may be missing or out of date on the {side}"
                )
            report_stale(step.key, step.key, buffer, side, message)
    for buffer in routine.buffers:
        if buffer.writes and not valid.at_end & bits.one(buffer, ir.HOST):
            report_stale(
                buffer.key, routine.key, buffer, ir.HOST, "its result is not copied back to the host"
            )

    steps = ir.walk(routine.steps)
    copies = [s for s in steps if isinstance(s, ir.Transfer) and defined.before[s] & bits.both(s.buffer)]
    _check_needless(report, bits, valid, needs, copies)


def _check_needless(
    report: Report, bits: Bits, valid: Guarantees, needs: Needs, copies: Sequence[ir.Transfer]
) -> None:
    repeated = [step for step in copies if valid.before[step] & bits.one(step.buffer, step.to)]
    for step in copies:
        if step in repeated:
            message = f"'{step.buffer.name}' is already up to date on the {step.to}"
        elif needs.after[step] & bits.one(step.buffer, step.to):
            continue
        elif any(other.buffer is step.buffer for other in repeated):
            continue  # it may be needed once the repeated copy is gone
        else:
            message = f"nothing reads this copy of '{step.buffer.name}' on the {step.to}"
        fix = Fix("Remove the transfer", "delete", step.key)
        report.add(step.key, "needless-copy", message, severity="warning", fix=fix)
