"""What overlaps with what, if every step of a plan took the same time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Copy, Procedure, StreamStep, Synchronize
from mdd_gpu.ir.timeline import Span, Timeline
from mdd_gpu.passes.pipelines import slots_of, span_label, stage_label, stages_of

_ITEMS, _REPETITIONS, _MOST_SPANS = 6, 2, 400
PLANNED = f"Planned, not measured: equal steps, {_REPETITIONS} turns of a loop, {_ITEMS} items of a pipeline"


def planned_timeline(procedure: Procedure, *, has_streams: bool = True) -> Timeline:
    clock = _Clock(has_streams)
    clock.block(procedure.steps)
    return Timeline(PLANNED, tuple(clock.spans), tuple(clock.waits))


class _Clock:
    def __init__(self, has_streams: bool) -> None:
        self.has_streams = has_streams
        self.spans: list[Span] = []
        self.waits: list[tuple[Span, Span]] = []
        self.last: dict[str, Span] = {}  # by lane
        self.host = 0.0
        self.stream = "stream 0"
        self.events: dict[int, Span | None] = {}
        self.awaited: dict[str, list[Span]] = defaultdict(list)  # by the next span of each lane

    def free_from(self, lane: str) -> float:
        return (
            max(each.end for each in (self.last.get(lane), *self.awaited[lane]) if each)
            if lane in self.last or self.awaited[lane]
            else 0
        )

    def add(self, lane: str, label: str, key: str, earliest: float, item: int = -1) -> Span:
        start = max(earliest, self.free_from(lane))
        span = self.last[lane] = Span(lane, label, key, start, start + 1, item)
        self.spans.append(span)
        self.waits += ((each, span) for each in self.awaited.pop(lane))
        return span

    def block(self, steps: Sequence[ir.Step]) -> None:
        for step in steps:
            if len(self.spans) >= _MOST_SPANS:
                return
            if isinstance(step, ir.Pipeline):
                self.pipeline(step)
            elif isinstance(step, ir.Loop):
                self.block(step.steps * _REPETITIONS)
            elif isinstance(step, ir.Branch):
                self.block(step.then_steps or step.else_steps)
            elif isinstance(step, StreamStep):
                self.steer(step)
            elif isinstance(step, Synchronize):
                self.host = max(self.host, self.free_from(self.stream))
            elif label := step.routine.name if isinstance(step, ir.Call) else span_label(step):
                is_queued = self.has_streams and any(each.side == ir.DEVICE for each in step.accesses)
                span = self.add(self.stream if is_queued else "host", label, step.key, self.host)
                self.host = span.end if isinstance(step, Copy) or not is_queued else self.host

    def steer(self, step: StreamStep) -> None:
        if step.action == "use":
            self.stream = f"stream {step.number}"
        elif step.action == "record":
            self.events[step.number] = self.last.get(self.stream)
        elif recorded := self.events.get(step.number):
            self.awaited[self.stream].append(recorded)

    def pipeline(self, pipeline: ir.Pipeline) -> None:
        stages, slots = stages_of(pipeline)[0], slots_of(pipeline)
        in_flight = max(int(slots.value), 1) if isinstance(slots, ex.Literal) else len(stages)
        lanes = [
            f"thread {sum(each.kind == 'host' for each in stages[: index + 1])}"
            if stage.kind == "host"
            else "host"
            if not self.has_streams
            else "kernel stream"
            if stage.kind == "kernels"
            else f"{stage.kind} stream {sum(each.kind == stage.kind for each in stages[: index + 1])}"
            for index, stage in enumerate(stages)
        ]
        start, ends = max(self.host, self.free_from(self.stream)), list[Span]()
        for item in range(_ITEMS):
            before = ends[item - in_flight] if item >= in_flight else None
            for stage, lane in zip(stages, lanes, strict=True):
                self.awaited[lane] += [before] if before else []
                before = self.add(
                    lane, stage_label(stage), stage.steps[0].key if stage.steps else pipeline.key, start, item
                )
            ends += [before] if before else []
        self.host = ends[-1].end
