"""Points in a run: a buffer after a step, in a routine that may have been reached through calls."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QObject

from mdd_gpu import metamodel as mm
from mdd_gpu.model.disabling import is_disabled
from mdd_gpu.model.tree import enclosing, find_all, kind_of, label, lineage, siblings
from mdd_gpu.ui.editing.queries import flow_of
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.workers.messages import ProbeOrder

AnyLoop = mm.Loop | mm.Pipeline | mm.Routine  # a routine stands for a C program's calls of it


@dataclass(frozen=True)
class Point:
    routine: mm.Routine  # the one that is run
    calls: tuple[mm.Call, ...]
    after: mm.Step | None
    buffer: mm.Buffer
    is_in_program: bool  # whether the model's C program is run, and calls that routine

    @property
    def loops(self) -> list[AnyLoop]:
        """Around it, the outermost first."""
        steps = (*self.calls, self.after)
        around = (outer for step in steps for outer in reversed(list(lineage(step))[1:]))
        loops: list[AnyLoop] = [self.routine] if self.is_in_program else []
        return loops + [outer for outer in around if isinstance(outer, mm.Loop | mm.Pipeline)]

    @property
    def words(self) -> str:
        where = f"after {name_of(self.after)}" if self.after else "at the start"
        return f"{where}, in {' › '.join(map(name_of, self.calls))}" if self.calls else where

    def is_in(self, session: Session) -> bool:
        """Whether the model still has it, with each call leading to the next."""
        routines = [self.routine, *(call.routine for call in self.calls)]
        parts = [*zip(self.calls, routines, strict=False), (self.buffer, routines[-1])]
        parts.append((self.after or self.buffer, routines[-1]))
        return all(session.holds(part) and enclosing(part, mm.Routine) is home for part, home in parts)

    def order(self, keys: Mapping[mm.Element, str], iterations: Mapping[AnyLoop, int]) -> ProbeOrder:
        after = self._enabled_step()
        calls = tuple(keys[call] for call in self.calls)
        chosen = tuple(iterations.get(loop) for loop in self.loops)
        return ProbeOrder(self.routine.name, calls, keys[after] if after else "", keys[self.buffer], chosen)

    def _enabled_step(self) -> mm.Step | None:
        """After a disabled step, things are as they were before it."""
        if self.after is None or not self.after.disabled:
            return self.after
        steps = list(siblings(self.after))
        earlier = [step for step in steps[: steps.index(self.after)] if not step.disabled]
        if earlier:
            return earlier[-1]
        return None if isinstance(self.after.eContainer(), mm.Routine) else self.after


def name_of(step: mm.Step) -> str:
    if isinstance(step, mm.Launch | mm.Call) or step.name:
        return label(step) or f"the {kind_of(step)}"
    if isinstance(step, mm.Assign) and step.buffer:
        return f"setting {step.buffer.name}"
    return f"the {kind_of(step)}"


def counter_of(loop: AnyLoop) -> str:
    if isinstance(loop, mm.Routine):
        return "call"
    return loop.counter.strip() or loop.name or ("item" if isinstance(loop, mm.Pipeline) else "iteration")


def result_of(step: mm.Step) -> mm.Buffer | None:
    """The buffer that tells most about a step: the last that it writes, or else any."""
    written: list[mm.Buffer | None] = []
    for inner in find_all(step, mm.Step):
        if isinstance(inner, mm.BoundStep):
            bound = [binding for binding in inner.bindings if binding.port and flow_of(binding.port)[1]]
            written += (binding.buffer for binding in reversed(bound))
        elif isinstance(inner, mm.Assign | mm.Transfer):
            written.append(inner.buffer)
        elif isinstance(inner, mm.Swap):
            written.append(inner.first)
        elif isinstance(inner, mm.Source | mm.Sink):
            written.append(inner.item if inner is step else inner.stream)
    routine = enclosing(step, mm.Routine)
    return next(filter(None, [*reversed(written), *(routine.buffers if routine else ())]), None)


class Calls(QObject):
    """The steps through which the user has come to the routine on the canvas."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self._entered: dict[mm.Routine, mm.Call] = {}
        session.opened.connect(self._entered.clear)
        session.routine_shown.connect(self._note_call)

    def _note_call(self) -> None:
        """The call is still selected when its routine is shown."""
        for step in self.session.selection:
            if isinstance(step, mm.Call) and step.routine and step.routine is self.session.routine:
                self._entered[step.routine] = step

    def path(self) -> tuple[mm.Routine | None, tuple[mm.Call, ...]]:
        """The outermost routine that still leads to the one on the canvas, and the calls from there."""
        routine, calls = self.session.routine, list[mm.Call]()
        for caller in reversed(self.session.trail[:-1]):
            leading = [
                call
                for call in find_all(caller, mm.Call)
                if call.routine is routine and not is_disabled(call)
            ]
            if not (routine and leading):
                break
            calls.insert(0, self._entered[routine] if self._entered.get(routine) in leading else leading[0])
            routine = caller
        return routine, tuple(calls)
