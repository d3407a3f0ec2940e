"""Lets a routine do its time loop a stretch at a time, so that its caller can save checkpoints in between.

    routine f(inout u, steps)             routine f(inout u, inout v, out has_ended, steps, first_turn, turns)
        temp v                                if first_turn == 0 { prepare(v) }
        prepare(v)                            repeat min(turns, steps - first_turn) as t {
        repeat steps as t {         ─►            advance(u, v, first_turn + t)
            advance(u, v, t)                  }
        }                                     has_ended = steps - first_turn <= turns
        finish(u)                             if has_ended { finish(u) }

Each buffer that carries values from turn to turn becomes the caller's, who also initialises it.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.ir.printer import headline
from mdd_gpu.ir.types import BOOL, INT64
from mdd_gpu.ops.launchers import Labels
from mdd_gpu.support.diagnostics import failure

_NEEDS = (
    "checkpoints need a loop at the top of a routine, whose count, if it has one, is made of parameters; "
    "the routine must have no pipeline and no length that depends on the data, and no other may call it"
)
_NO_PART_OF_MEANING = ("key", "doc")


def in_stretches(program: ir.Program) -> ir.Program:
    """Changes each routine that has a time loop. Raises if none has."""
    steps = ir.walk(step for routine in program.all_routines for step in routine.steps)
    called = {step.routine for step in steps if isinstance(step, ir.Call)}
    loops = {routine: None if routine in called else _time_loop(routine) for routine in program.routines}
    if not any(loops.values()):
        raise failure("bad-input", _NEEDS)
    routines = (_stretched(program, routine, loop) if loop else routine for routine, loop in loops.items())
    return replace(program, routines=tuple(routines))


def _time_loop(routine: ir.Routine) -> ir.Loop | None:
    """Of several, the one that may go on the longest, and then the one with the most steps inside."""
    if routine.counted or any(isinstance(step, ir.Pipeline) for step in ir.walk(routine.steps)):
        return None
    loops = (step for step in routine.steps if isinstance(step, ir.Loop))
    fit = (loop for loop in loops if not any(n.is_buffer for n in ex.names_in(loop.count)))
    return max(fit, key=lambda loop: (_most_turns(loop), len([*ir.walk(loop.steps)])), default=None)


def _most_turns(loop: ir.Loop) -> float:
    return loop.count.value if isinstance(loop.count, ex.Literal) else math.inf


def _carried(routine: ir.Routine, loop: ir.Loop) -> dict[ir.Buffer, ir.Buffer]:
    """The temporaries and outputs whose values at the start of a turn matter, and what they become."""
    bits, rest = Bits(routine.buffers), routine.steps[routine.steps.index(loop) :]
    needed = Needs(bits, _without_transfers(rest), routine.homes, explicit=False).at_start
    return {
        buffer: replace(
            buffer,
            reads=True,
            writes=True,
            is_optional=True,
            initializer=buffer.initializer if buffer.initializer.strip() else "0",
        )
        for buffer in routine.buffers
        if needed & bits.both(buffer) and not buffer.reads
    }


def _without_transfers(steps: tuple[ir.Step, ...]) -> tuple[ir.Step, ...]:
    return ir.map_steps(steps, lambda step: [] if isinstance(step, ir.Transfer) else [step])


def _changed(thing: Any, buffers: Mapping[ir.Buffer, ir.Buffer], names: Mapping[str, ex.Expr]) -> Any:
    """Steps, or a part of one, with these in place of others. Kernels and called routines stay."""
    if isinstance(thing, ir.Buffer):
        return buffers.get(thing, thing)
    if isinstance(thing, ex.Expr):
        return ex.substitute(thing, names)
    if type(thing) in (tuple, frozenset):
        return type(thing)(_changed(member, buffers, names) for member in thing)
    if isinstance(thing, ir.Step | ir.Access | ir.Requirement):
        members = {
            field.name: _changed(getattr(thing, field.name), buffers, names) for field in fields(thing)
        }
        return replace(thing, **members)
    return thing


def _stretched(program: ir.Program, routine: ir.Routine, loop: ir.Loop) -> ir.Routine:
    counters = (step.counter for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
    named = (*routine.parameters, *routine.buffers, *routine.constants, *program.constants)
    labels = Labels([*counters, *(part.name for part in named)])
    first, turns = (
        ir.Parameter(f"{routine.key} {name}", labels.label(name), doc, INT64)
        for name, doc in (("first_turn", "Of this stretch of the time loop."), ("turns", "At most."))
    )
    doc = "Whether the time loop has, and the results are final."
    ended = ir.Buffer(routine.key, labels.label("has_ended"), doc, BOOL, (), False, True, "default", (), "")
    carried = _carried(routine, loop)
    buffers = (*(carried.get(buffer, buffer) for buffer in routine.buffers), ended)
    by_name = {buffer.name: buffer for buffer in buffers}

    def ending_if(condition: ex.Expr) -> ir.Assign:
        operands = (access.buffer for access in ir.host_reads(by_name, condition))
        return ir.assigning(ir.Part(loop.key, "", ""), ended, condition, operands, [ir.HOST])

    def only_if(condition: ex.Expr, steps: tuple[ir.Step, ...]) -> list[ir.Branch]:
        accesses = ir.host_reads(by_name, condition)
        return [ir.Branch(loop.key, "", "", accesses, condition, steps, ())] if steps else []

    place = routine.steps.index(loop)
    starts = [step for step in routine.steps if isinstance(step, ir.Initialize)]
    before, after = (
        _changed(_without_transfers(steps), carried, {})
        for steps in (routine.steps[len(starts) : place], routine.steps[place + 1 :])
    )
    counter = ex.Name(loop.counter or labels.label("turn"), INT64)
    turn = ex.Operation("+", (first.reference, counter))
    (stretch,) = _changed(_without_transfers((loop,)), carried, {loop.counter: turn})
    stretch = replace(stretch, count=turns.reference, graph=False)
    can_end_early = bool(loop.condition or loop.until)
    if can_end_early:  # it has, unless it comes through the stretch's last turn
        is_early: ex.Expr = ex.Operation("<", (counter, ex.Operation("-", (turns.reference, ex.Literal(1)))))
        noting = ending_if(ex.Operation("||", (stretch.until, is_early)) if loop.until else is_early)
        stretch = replace(stretch, counter=counter.name, steps=ir.with_until_last((*stretch.steps, noting)))
    counting = []
    if loop.count:
        left = ex.Operation("-", (loop.count, first.reference))
        stretch = replace(stretch, count=ex.Apply("min", (turns.reference, left)))
        is_last = ex.Operation("<=", (left, turns.reference))
        counting.append(ending_if(ex.Operation("||", (ended.reference, is_last))))
    steps = (
        *(step for step in starts if step.buffer not in carried),
        ending_if(ex.Literal(can_end_early)),
        *only_if(ex.Operation("==", (first.reference, ex.Literal(0))), before),
        stretch,
        *counting,
        *only_if(ended.reference, after),
    )
    stretches = ir.Stretches(
        _fingerprint(program, routine),
        tuple(buffer.name for buffer in routine.buffers if buffer.reads),
        tuple(buffer.name for buffer in routine.buffers if buffer.writes),
        f"'{routine.name}' saves checkpoints in its loop '{loop.name or headline(loop)}'",
    )
    return replace(
        routine,
        explicit=False,
        parameters=(*routine.parameters, first, turns),
        buffers=buffers,
        steps=steps,
        homes={buffer: ir.HOST for buffer in buffers if not buffer.is_temporary},
        stretches=stretches,
    )


def _fingerprint(program: ir.Program, routine: ir.Routine) -> str:
    """Of all that the routine's values follow from, whatever the target and the notation."""
    known: dict[int, tuple[object, str]] = {}  # which keeps each thing, and so its id

    def digest(thing: object) -> str:
        if id(thing) not in known:
            known[id(thing)] = thing, hashlib.sha256(text_of(thing).encode(errors="replace")).hexdigest()
        return known[id(thing)][1]

    def text_of(thing: object) -> str:
        if isinstance(thing, ir.HostSource):
            return thing.content().hex()
        if is_dataclass(thing):
            names = (field.name for field in fields(thing) if field.name not in _NO_PART_OF_MEANING)
            return type(thing).__name__ + "".join(digest(getattr(thing, name)) for name in names)
        if isinstance(thing, Mapping | frozenset | set):
            return "".join(sorted(map(digest, thing.items() if isinstance(thing, Mapping) else thing)))
        if isinstance(thing, tuple | list):
            return "".join(map(digest, thing))
        return " ".join(thing.split()) if isinstance(thing, str) else repr(thing)

    meaning = (routine, program.functions, program.constants, program.user_files, program.fast_math)
    return digest(meaning)[:32]
