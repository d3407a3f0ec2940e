"""Reads off the plan where each buffer of a routine lives and what is copied, for the diagram."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mdd_gpu.data.settings import parse_value
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Copy
from mdd_gpu.passes.procedures import host_homes, plan_procedure
from mdd_gpu.ui.workers.messages import Edge, Ghost, Mark, Traffic

_Sides = dict[ir.Buffer, frozenset[str]]


def traffic_of(routine: ir.Routine, settings: Mapping[str, str]) -> Traffic:
    """As when the routine is run by itself, with these parameter values or else the defaults."""
    sizes = _sizes(routine, settings)
    planned = plan_procedure(routine, host_homes(routine), hoist=True, is_public=True).steps
    tracer = _Tracer(
        sizes, {step.key for step in ir.walk(routine.steps) if not isinstance(step, ir.Initialize)}
    )
    start: _Sides = {}
    for buffer in routine.buffers:
        if buffer.reads:
            tracer.mark(start, buffer, routine.key, ir.HOST)
    tracer.block(planned, start, routine.key, "steps")
    kept = {step.key for step in ir.walk(planned)}
    idle = tuple(
        step.key for step in ir.walk(routine.steps) if isinstance(step, ir.Transfer) and step.key not in kept
    )
    counted = tuple(buffer.key for buffer in routine.counted)
    return Traffic(tuple(tracer.ghosts), tuple(tracer.marks), sizes, idle, counted)


def _sizes(routine: ir.Routine, settings: Mapping[str, str]) -> dict[str, int]:
    values = {each.name: each.default for each in routine.parameters if each.default is not None}
    for parameter in routine.parameters:
        with suppress(KeyError, ValueError):
            values[parameter.name] = parse_value(settings[parameter.name], parameter.type)
    sizes = {}
    for buffer in (buffer for buffer in routine.buffers if buffer not in routine.counted):
        with suppress(ex.ExpressionError):
            shape = [max(int(ex.evaluate(extent, values)), 0) for extent in buffer.shape]
            sizes[buffer.key] = math.prod(shape) * buffer.type.size
    return sizes


class _Tracer:
    def __init__(self, sizes: Mapping[str, int], drawn: set[str]) -> None:
        self.sizes = sizes
        self.drawn = drawn
        self.ghosts: list[Ghost] = []
        self.marks: list[Mark] = []

    def mark(self, state: _Sides, buffer: ir.Buffer, at: str | Ghost | Edge, *sides: str) -> None:
        state[buffer] = frozenset(sides)
        self.marks.append(Mark(buffer.key, at, state[buffer]))

    def block(self, steps: Sequence[ir.Step], state: _Sides, owner: str, feature: str) -> None:
        for index, step in enumerate(steps):
            at: str | Ghost = step.key if step.key in self.drawn else owner
            if isinstance(step, Copy):
                if step.inferred:
                    later = (steps[n].key for n in range(index, len(steps)) if steps[n].key in self.drawn)
                    key = step.buffer.key
                    at = Ghost(key, step.to, self.sizes.get(key), owner, feature, next(later, ""))
                    self.ghosts.append(at)
                self.mark(state, step.buffer, at, *ir.SIDES)
            elif isinstance(step, ir.Swap):
                first, second = state.get(step.first, ()), state.get(step.second, ())
                self.mark(state, step.first, at, *(side for side in step.sides if side in second))
                self.mark(state, step.second, at, *(side for side in step.sides if side in first))
            elif isinstance(step, ir.Loop):
                self.loop(step, state)
            elif isinstance(step, ir.Branch):
                self.branch(step, state)
            elif isinstance(step, ir.Sink):
                self.mark(state, step.stream, at, ir.HOST)
            elif isinstance(step, ir.Initialize | ir.Assign):
                self.mark(state, step.buffer, at, *(each.side for each in step.accesses if each.writes))
            elif type(step) is not ir.Step:  # that is a step with an error
                for access in step.accesses:
                    if access.writes:
                        self.mark(state, access.buffer, at, access.side)

    def loop(self, loop: ir.Loop, state: _Sides) -> None:
        """At its top, the diagram shows what holds in every repetition."""
        position, entry = len(self.marks), dict(state)
        self.block(loop.steps[:-1] if loop.until else loop.steps, state, loop.key, "steps")
        for buffer, sides in entry.items():
            if (common := sides & state[buffer]) and common != sides:
                self.marks.insert(position, Mark(buffer.key, Edge(loop.key, "steps"), common))

    def branch(self, branch: ir.Branch, state: _Sides) -> None:
        """The second list is drawn below the first, but starts from the same state."""
        then = dict(state)
        self.block(branch.then_steps, then, branch.key, "thenSteps")
        for buffer, sides in then.items():
            if sides != state.get(buffer):
                self.mark(state, buffer, Edge(branch.key, "elseSteps"), *state.get(buffer, ()))
        self.block(branch.else_steps, state, branch.key, "elseSteps")
        for buffer, sides in then.items():
            if sides != state[buffer]:
                common = sides & state[buffer] if state[buffer] else sides
                self.mark(state, buffer, Edge(branch.key, "elseSteps", is_bottom=True), *common)
