"""Puts independent launches and copies into separate streams, outside pipelines.

A step joins a stream whose last work it has to wait for anyway, and else takes an idle one. It waits for an
event only where nothing else has ordered the two: neither its stream, nor another wait, nor a copy, which
returns when it is done. Loops, branches and calls start and end with all work ordered in stream 0.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import (
    Advance,
    Copy,
    Fill,
    Plan,
    Procedure,
    Replay,
    Row,
    StreamStep,
    Synchronize,
    launches_in,
    map_blocks,
    own_accesses,
)

MOST_STREAMS = 4


def use_streams(plan: Plan) -> Plan:
    steps = ir.walk(step for procedure in plan.procedures for step in procedure.steps)
    called = {step.routine for step in steps if isinstance(step, ir.Call)}
    return replace(
        plan,
        procedures=tuple(
            _with_streams(each, each.routine in called or not each.is_public) for each in plan.procedures
        ),
    )


def _with_streams(procedure: Procedure, is_called: bool) -> Procedure:
    scheduler = _Scheduler(procedure, busy=is_called)
    steps = scheduler.block(procedure.steps)
    if procedure.is_public and scheduler.has_joined and not isinstance(steps[-1], Synchronize):
        steps += (Synchronize(procedure.routine.key, "", "", ()),)
    return replace(procedure, steps=steps)


@dataclass(eq=False)
class _Work:
    stream: int
    position: int  # how many steps were placed when it was queued
    clock: list[int]  # for each stream, the position of the last work that it comes after
    is_awaited: bool = False


@dataclass
class _History:
    writer: _Work | None = None
    readers: dict[int, _Work] = field(default_factory=dict)  # by stream


class _Scheduler:
    """For one list of steps."""

    def __init__(self, procedure: Procedure, *, busy: bool) -> None:
        self.procedure = procedure
        self.placed: list[tuple[ir.Step | _Work, int]] = []  # each step or wait, and its stream
        self.queued: dict[int, _Work] = {}  # by position
        self.last: dict[int, _Work] = {}  # by stream
        self.done = [-1] * MOST_STREAMS  # the clock of the host
        self.history: dict[object, _History] = {}
        self.earlier = self.queue(0, []) if busy else None  # what everything from here on has to follow
        self.has_joined = False

    def block(self, steps: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
        for step in steps:
            if launches_in(step) or isinstance(step, Copy | Row) or _is_light(step):
                self.add(step)
            elif isinstance(step, ir.Loop | ir.Branch | ir.Call | Synchronize):
                self.add_barrier(step)
            else:
                if isinstance(step, ir.Swap) and ir.DEVICE in step.sides:
                    a, b = self.memory(step.first), self.memory(step.second)
                    self.history[a], self.history[b] = self.history_of(b), self.history_of(a)
                self.placed.append((step, -1))
        self.has_joined = self.wait(0, list(self.last.values()))
        return ir.with_until_last(self.spelled())

    def memory(self, buffer: ir.Buffer) -> ir.Buffer:
        return self.procedure.owners.get(buffer, buffer)

    def history_of(self, memory: object) -> _History:
        return self.history.setdefault(memory, _History())

    def is_done(self, work: _Work) -> bool:
        return work.position <= self.done[work.stream]

    def add(self, step: ir.Step) -> None:
        uses: list[tuple[object, bool]] = [
            (self.memory(each.buffer), each.writes) for each in own_accesses(step) if each.side == ir.DEVICE
        ]
        kernels = (launch.kernel for launch in launches_in(step) if launch.kernel.needs_scratch)
        uses += [("spare grids" if kernel.exchanged else kernel.key, True) for kernel in kernels]
        if isinstance(step, Advance) and len(step.launches) > 1:  # one may write what another reads
            uses.append(("spare grids", True))
        if any(isinstance(launch.kernel, ir.OwnCode) for launch in launches_in(step)):
            uses.append(("what own code keeps", True))
        before = [self.earlier]
        for memory, writes in uses:
            before += [
                self.history_of(memory).writer,
                *(self.history_of(memory).readers.values() if writes else ()),
            ]
        needed = [each for each in before if each and not self.is_done(each)]
        stream = self.choose(step, needed)
        self.wait(stream, needed)
        self.placed.append((step, stream))
        work = self.queue(stream, needed)
        for memory, writes in uses:
            if writes:
                self.history[memory] = _History(work)
            else:
                self.history_of(memory).readers[stream] = work
        if isinstance(step, Copy) and not step.by_value:
            self.done = list(map(max, self.done, work.clock))

    def choose(self, step: ir.Step, needed: Sequence[_Work]) -> int:
        busy = {stream: work for stream, work in self.last.items() if not self.is_done(work)}
        # Clearing memory or setting a value is too short to be worth a stream, or to hold up another step.
        light = {
            stream
            for stream, work in busy.items()
            if work.position and _is_light(self.placed[work.position - 1][0])
        }
        for work in sorted(needed, key=lambda each: -each.position):
            if work.stream in light or any(
                each.clock[work.stream] >= busy[work.stream].position for each in needed
            ):
                return work.stream
        if _is_light(step):
            return 0
        idle = (stream for stream in range(MOST_STREAMS) if stream not in busy or stream in light)
        return next(idle, min(busy, key=lambda stream: busy[stream].position, default=0))

    def wait(self, stream: int, needed: Sequence[_Work]) -> bool:
        clock = list(map(max, self.done, self.last[stream].clock)) if stream in self.last else self.done
        waits = False
        for work in sorted(needed, key=lambda each: -each.position):
            if work.position > clock[work.stream]:
                work.is_awaited = waits = True
                self.placed.append((work, stream))
                clock = list(map(max, clock, work.clock))
        return waits

    def queue(self, stream: int, needed: Sequence[_Work]) -> _Work:
        clocks = [self.done, *(each.clock for each in (*needed, self.last.get(stream)) if each)]
        work = _Work(stream, len(self.placed), [max(each) for each in zip(*clocks, strict=True)])
        work.clock[stream] = work.position
        self.last[stream] = self.queued[work.position] = work
        return work

    def add_barrier(self, step: ir.Step) -> None:
        everything = list(self.last.values())
        self.wait(0, everything)
        if not isinstance(step, ir.Pipeline | Replay):
            step = map_blocks(step, lambda steps: _Scheduler(self.procedure, busy=True).block(steps))
        self.placed.append((step, 0))
        self.earlier = self.queue(0, everything)
        if isinstance(step, ir.Pipeline | Synchronize):
            self.done = self.earlier.clock

    def spelled(self) -> Iterator[ir.Step]:
        key, current = self.procedure.routine.key, 0
        events = {work: n for n, work in enumerate(each for each in self.queued.values() if each.is_awaited)}
        for position, (entry, stream) in enumerate([*self.placed, (None, 0)]):
            if (finished := self.queued.get(position)) in events and finished:
                yield StreamStep(key, "", "", (), "record", events[finished])
            if stream not in (-1, current):
                yield StreamStep(key, "", "", (), "use", current := stream)
            if entry:
                yield (
                    StreamStep(key, "", "", (), "wait", events[entry]) if isinstance(entry, _Work) else entry
                )


def _is_light(step: object) -> bool:
    if isinstance(step, Copy):
        return step.by_value
    if isinstance(step, Fill):
        return not step.buffer.shape
    return isinstance(step, ir.Initialize | ir.Assign) and any(
        each.side == ir.DEVICE for each in step.accesses
    )
