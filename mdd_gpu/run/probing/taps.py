"""Adds to a program the steps that save a buffer's values on the way.

A tap is a host task that reads the buffer, so the planner keeps the values and brings them to the host as
for any other step, and no pass or template knows of it. Further parameters choose among the taps, so one
build serves every buffer, place and iteration:

    repeat steps as t {                 repeat steps as t {
        diffuse(u);           ─►            diffuse(u);
    }                                       if place == 1 && (only0 < 0 || only0 == t) {
                                                if buffer < 0 || buffer == 0 { task save(in u) }
                                            }
                                        }

The routines on the way to a call are copied, and hand on those parameters and their loops' counters.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from pathlib import Path

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import EVERYTHING, Bits, Guarantees
from mdd_gpu.ir.types import INT64, Value
from mdd_gpu.run.probing.c_programs import stand_in_for
from mdd_gpu.run.probing.host_tasks import task_on, with_their_facts

START = ""  # the place before a routine's first step. Any other has the key of the step that it follows
_RECORDER = ir.HostSource("mdd_probe_recorder.hpp", Path(__file__).with_name("recorder.h"), is_c=False)
_ANY, _ONE = ex.Literal(-1), ex.Literal(1)


class Contents(Enum):
    NOTHING = auto()  # no step can have written it, or its pipeline has ended
    PERHAPS = auto()  # it is zeros until it is written
    VALUES = auto()


@dataclass(frozen=True)
class Tapped:
    program: ir.Program  # whose first routine is the one to run
    buffers: tuple[ir.Buffer, ...]  # by the number of their tap
    places: tuple[str, ...]
    depths: Mapping[str, int]  # how many loops are around each place
    contents: Mapping[tuple[str, ir.Buffer], Contents]
    prefix: str  # of the added parameters

    @property
    def routine(self) -> ir.Routine:
        return self.program.routines[0]

    def choosing(
        self, place: str, buffer: ir.Buffer | None, iterations: Sequence[int | None]
    ) -> dict[str, Value]:
        """The added parameters' values. None is any buffer, or any iteration of that loop."""
        values: dict[str, Value] = {
            f"{self.prefix}place": self.places.index(place),
            f"{self.prefix}buffer": self.buffers.index(buffer) if buffer else -1,
        }
        for depth, iteration in enumerate(iterations):
            values[f"{self.prefix}only{depth}"] = -1 if iteration is None else iteration
        return values


def places_in(routine: ir.Routine) -> list[str]:
    steps = (step for step in ir.walk(routine.steps) if not isinstance(step, ir.Initialize | ir.Until))
    return [START, *(step.key for step in steps)]


def end_of(routine: ir.Routine) -> str:
    has_steps = routine.steps and not isinstance(routine.steps[-1], ir.Initialize)
    return routine.steps[-1].key if has_steps else START


def called_by(routine: ir.Routine, calls: Sequence[str]) -> ir.Routine | None:
    """Where these calls lead, one inside the other. None if one of them is not in the program."""
    for key in calls:
        call = next((step for step in ir.walk(routine.steps) if step.key == key), None)
        if not isinstance(call, ir.Call):
            return None
        routine = call.routine
    return routine


def with_taps(
    program: ir.Program,
    routine: ir.Routine,
    calls: Sequence[str],
    places: Sequence[str],
    buffers: Sequence[ir.Buffer],
    *,
    is_called_from_c: bool = False,
) -> Tapped:
    """The places and buffers are of the routine that `calls` lead to."""
    outer_loops = int(is_called_from_c)
    tapper = _Tapper(program, routine, calls, places, buffers, outer_loops)
    tapped = tapper.routine(routine, 0, outer_loops)
    routines = [tapped]
    if is_called_from_c:
        stand_in = stand_in_for(routine, _renamed(tapped))
        routines = [stand_in, *(other for other in program.routines if other is not routine)]
    changed = replace(program, routines=tuple(routines), host_sources=(*program.host_sources, _RECORDER))
    return Tapped(
        with_their_facts(changed),
        tuple(buffers),
        tuple(places),
        tapper.depths,
        tapper.contents,
        tapper.prefix,
    )


def _renamed(routine: ir.Routine) -> ir.Routine:
    return replace(routine, name=f"{routine.name}_probed")


def _free_prefix(program: ir.Program) -> str:
    names = [constant.name for constant in program.constants]
    for routine in program.all_routines:
        names += (part.name for part in (*routine.parameters, *routine.buffers, *routine.constants))
        names += (step.counter for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
    prefix = "probe_"
    while any(name.startswith(prefix) for name in names):
        prefix += "x_"
    return prefix


def _depth_of(steps: Sequence[ir.Step], calls: Sequence[str]) -> int:
    """The most loops that are around a step, there or in the routines that `calls` lead to."""
    depths = [0]
    for step in steps:
        if isinstance(step, ir.Loop):
            depths.append(1 + _depth_of(step.steps, calls))
        elif isinstance(step, ir.Branch):
            depths.append(_depth_of(step.then_steps + step.else_steps, calls))
        elif isinstance(step, ir.Call) and step.key in calls:
            depths.append(_depth_of(step.routine.steps, calls))
    return max(depths)


def _is_any_or(chosen: ex.Expr, value: ex.Expr) -> ex.Expr:
    return ex.Operation("||", (ex.Operation("==", (chosen, _ANY)), ex.Operation("==", (chosen, value))))


def _only_if(key: str, condition: ex.Expr, steps: Sequence[ir.Step]) -> ir.Branch:
    return ir.Branch(key, "", "", (), condition, tuple(steps), ())


def _items_of(sources: Sequence[ir.Step]) -> list[ir.Buffer]:
    return [access.buffer for source in sources for access in source.accesses if not access.reads]


class _Tapper:
    def __init__(
        self,
        program: ir.Program,
        entry: ir.Routine,
        calls: Sequence[str],
        places: Sequence[str],
        buffers: Sequence[ir.Buffer],
        outer_loops: int,
    ) -> None:
        self.calls, self.places, self.buffers = calls, places, buffers
        self.prefix = _free_prefix(program)
        only = (f"only{depth}" for depth in range(outer_loops + _depth_of(entry.steps, calls)))
        self.choices = tuple(map(self.parameter, ["place", "buffer", *only]))
        self.depths: dict[str, int] = {}
        self.contents: dict[tuple[str, ir.Buffer], Contents] = {}
        self.target = entry
        self.taps: dict[str, ir.Step] = {}
        self.unread: dict[str, Collection[ir.Buffer]] = {}  # by place, the items of the sources after it
        self.emptyings: set[ir.Step] = set()

    def parameter(self, name: str) -> ir.Parameter:
        return ir.Parameter(f"{self.prefix}{name}", f"{self.prefix}{name}", "", INT64, -1)

    def routine(self, routine: ir.Routine, level: int, depth: int) -> ir.Routine:
        """`level` calls lead to it, and they are in `depth` loops."""
        outer = [self.parameter(f"turn{number}") for number in range(depth)]
        counters = [parameter.reference for parameter in outer]
        is_target = level == len(self.calls)
        if is_target:
            self.target = routine
        starts = [step for step in routine.steps if isinstance(step, ir.Initialize)]
        first = self.tap(START, counters) if is_target else []
        steps = (*starts, *first, *self.block(routine.steps[len(starts) :], level, counters))
        parameters = (*routine.parameters, *self.choices, *outer)
        tapped = replace(routine, parameters=parameters, steps=steps)
        if is_target:
            self.find_contents(tapped)
        return replace(tapped, explicit=False, steps=ir.map_steps(steps, self.as_inferred))

    @staticmethod
    def as_inferred(step: ir.Step) -> list[ir.Step]:
        """A tap needs copies that explicit transfers lack, in callers too. The meaning is the same."""
        if isinstance(step, ir.Transfer):
            return [replace(step, accesses=(ir.Access(step.buffer, step.to),))]
        return [step]

    def block(self, steps: Sequence[ir.Step], level: int, counters: list[ex.Name]) -> tuple[ir.Step, ...]:
        if level < len(self.calls):
            return tuple(self.step(step, level, counters) for step in steps)
        sources = [step for step in steps if ir.is_source(step)]  # which have to stay first
        done = list(sources)
        for position, step in enumerate(steps):
            if step in sources:
                self.unread[step.key] = _items_of(sources[position + 1 :])
            else:
                done += self.around(step, self.step(step, level, counters))
            if not isinstance(step, ir.Until):
                done += self.tap(step.key, counters)
        return tuple(done)

    def step(self, step: ir.Step, level: int, counters: list[ex.Name]) -> ir.Step:
        if isinstance(step, ir.Branch):
            then, otherwise = (self.block(arm, level, counters) for arm in (step.then_steps, step.else_steps))
            return replace(step, then_steps=then, else_steps=otherwise)
        if isinstance(step, ir.Loop) and self.leads_to_a_tap(step, level):
            counter = step.counter or f"{self.prefix}turn{len(counters)}"
            inside = self.block(step.steps, level, [*counters, ex.Name(counter, INT64)])
            if isinstance(step, ir.Pipeline):  # so that a tap sees one item, and no part of the next
                step = replace(step, in_flight=_ONE, batch=_ONE)
            return replace(step, counter=counter, steps=inside)
        if isinstance(step, ir.Call) and self.leads_to_a_tap(step, level):
            arguments = (*step.arguments, *(choice.reference for choice in self.choices), *counters)
            callee = self.routine(step.routine, level + 1, len(counters))
            return replace(step, routine=_renamed(callee), arguments=arguments)
        return step

    def leads_to_a_tap(self, step: ir.Loop | ir.Call, level: int) -> bool:
        inner = step.steps if isinstance(step, ir.Loop) else ()
        keys = {inside.key for inside in ir.walk(inner) if not isinstance(inside, ir.Until)}
        if level < len(self.calls):
            return self.calls[level] in {step.key, *keys}
        return not keys.isdisjoint(self.places)

    def around(self, original: ir.Step, step: ir.Step) -> list[ir.Step]:
        """A pipeline fills its sinks' buffers unseen by the planner, and leaves no item behind."""
        if not isinstance(step, ir.Pipeline):
            return [step]
        read = {end.stream for end in step.terminals if isinstance(end, ir.Source)}
        filled = [end.stream for end in step.terminals if end.stream not in read and step is not original]
        before = [self.clear(buffer) for buffer in filled if buffer in self.buffers]
        items = _items_of([inner for inner in step.steps if ir.is_source(inner)])
        after = [self.clear(item) for item in items if item in self.buffers]
        self.emptyings.update(after)
        return [*before, step, *after]

    def tap(self, place: str, counters: Sequence[ex.Name]) -> list[ir.Step]:
        if place not in self.places:
            return []
        chosen_place, chosen_buffer, *only = (choice.reference for choice in self.choices)
        tests = [
            ex.Operation("==", (chosen_place, ex.Literal(self.places.index(place)))),
            *map(_is_any_or, only, counters),
        ]
        saves = [
            _only_if(buffer.key, _is_any_or(chosen_buffer, ex.Literal(number)), [self.save(number, counters)])
            for number, buffer in enumerate(self.buffers)
        ]
        condition = reduce(lambda first, second: ex.Operation("&&", (first, second)), tests)
        self.taps[place] = _only_if(place or self.target.key, condition, saves)
        self.depths[place] = len(counters)
        return [self.taps[place]]

    def clear(self, buffer: ir.Buffer) -> ir.HostTask:
        size = "".join(f" * extent{axis}" for axis in range(len(buffer.shape)))
        return self.task(buffer, "clear", f"memset(values, 0, sizeof *values{size});", writes=True)

    def save(self, number: int, counters: Sequence[ex.Name]) -> ir.HostTask:
        buffer = self.buffers[number]
        shape = ", ".join(f"extent{axis}" for axis in range(len(buffer.shape)))
        iterations = ", ".join(f"turn{depth}" for depth in range(len(counters)))
        body = (
            f"static mdd_probe::Recorder recorder({number});\n"
            f"recorder.keep(values, sizeof *values, {{{shape}}}, {{{iterations}}});"
        )
        return self.task(buffer, f"save{len(counters)}", body, counters)

    def task(
        self,
        buffer: ir.Buffer,
        verb: str,
        body: str,
        counters: Sequence[ex.Name] = (),
        *,
        writes: bool = False,
    ) -> ir.HostTask:
        name = f"{self.prefix}{verb}_{self.buffers.index(buffer)}"
        return task_on(buffer, name, body, counters, is_counted=buffer in self.target.counted, writes=writes)

    def find_contents(self, routine: ir.Routine) -> None:
        bits = Bits(routine.buffers)

        def effect_on_filled(step: ir.Step, filled: int) -> int:
            if isinstance(step, ir.Swap):
                return bits.swapped(filled, step)
            written = bits.written(step.accesses)
            return filled & ~written if step in self.emptyings else filled | written

        inputs = bits.at((buffer, side) for buffer in routine.buffers if buffer.reads for side in ir.SIDES)
        filled = Guarantees(routine.steps, inputs, effect_on_filled).before
        empty = Guarantees(
            routine.steps, EVERYTHING & ~inputs, lambda step, state: ~effect_on_filled(step, ~state)
        ).before
        for place, tap in self.taps.items():
            for buffer in self.buffers:
                if empty[tap] & bits.both(buffer) or buffer in self.unread.get(place, ()):
                    self.contents[place, buffer] = Contents.NOTHING
                elif filled[tap] & bits.both(buffer):
                    self.contents[place, buffer] = Contents.VALUES
                else:
                    self.contents[place, buffer] = Contents.PERHAPS
