"""Does the runs that the user asks for, one after another, and holds the values that they give."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mdd_gpu import metamodel as mm
from mdd_gpu.support.files import stamp_of
from mdd_gpu.ui.running.points import AnyLoop, Calls, Point
from mdd_gpu.ui.running.sources import sources_of
from mdd_gpu.ui.session import Probe, Session
from mdd_gpu.ui.snapshots import Snapshot
from mdd_gpu.ui.workers.clients import RunClient
from mdd_gpu.ui.workers.messages import RunOrder, RunReport

if TYPE_CHECKING:
    from mdd_gpu.data.frames import Frame


class Kind(Enum):
    WHOLE = auto()
    QUICK = auto()  # with other parameters, and the last run's build
    PROBE = auto()
    BETWEEN = auto()  # a probe of an iteration that the recording has left out


@dataclass(frozen=True)
class Values:
    """A buffer's, from one run."""

    basis: object  # all that they follow from
    recorded: tuple[Frame, ...]
    previous: tuple[Frame, ...] = ()  # from the run before
    remark: str = ""
    between: tuple[Frame, ...] = ()

    @property
    def frames(self) -> list[Frame]:
        by_iterations = {frame.iterations: frame for frame in (*self.between, *self.recorded)}
        return [by_iterations[iterations] for iterations in sorted(by_iterations)]


@dataclass(frozen=True)
class _Job:
    kind: Kind
    basis: object
    snapshot: Snapshot
    point: Point | None


class Runs(QObject):
    started = Signal(object, object)  # the Kind and the RunOrder
    ended = Signal(object, object)  # the Kind, and the RunReport or None if it was stopped
    changed = Signal()  # the values, or the point

    def __init__(self, session: Session, make_order: Callable[[], RunOrder | None]) -> None:
        super().__init__(session)
        self.session, self.make_order = session, make_order
        self.client, self.calls = RunClient(self), Calls(session)
        self.results: dict[mm.Buffer, Values] = {}
        self.point: Point | None = None
        self.probed: Values | None = None  # at that point
        self.iterations: dict[AnyLoop, int] = {}  # that the user has gone to
        self.held: set[AnyLoop] = set()  # the loops of which only that iteration is recorded
        self.miss = ""  # why the iteration that was last asked for is not shown
        self._between: dict[AnyLoop, int] = {}
        self._waiting: list[Kind] = []
        self._job: _Job | None = None
        self.client.finished.connect(self._finish)
        session.opened.connect(self._forget)
        session.probed.connect(self._look)
        session.routine_shown.connect(self._check_point)
        session.changed.connect(self._check_point)

    @property
    def is_probing(self) -> bool:
        kinds = [*self._waiting, *([self._job.kind] if self._job else ())]
        return Kind.PROBE in kinds or Kind.BETWEEN in kinds

    def run(self) -> None:
        if not (self._job and self._job.kind is Kind.WHOLE):
            self._ask(Kind.WHOLE, Kind.PROBE)

    def rerun(self) -> None:
        """Of what is shown, without a build unless the model has changed."""
        self._ask(Kind.PROBE if self.point else Kind.QUICK)

    def go_to(self, loop: AnyLoop, iteration: int) -> None:
        """Runs again if the recording does not have it."""
        assert self.point is not None
        self.iterations[loop], self.miss = iteration, ""
        loops = self.point.loops
        outer = loops[: loops.index(loop) + 1]
        wanted = tuple(self.iterations.get(around) for around in outer)
        frames = self.probed.frames if self.probed else []
        if any(frame.iterations[: len(outer)] == wanted for frame in frames):
            self.changed.emit()
        elif loop in self.held or not frames or self.is_stale(self.probed):
            self._ask(Kind.PROBE)
        else:
            self._between = {around: self.iterations[around] for around in outer if around in self.iterations}
            self._ask(Kind.BETWEEN)

    def stay_at(self, iterations: Mapping[AnyLoop, int]) -> None:
        """Those of a frame that the user has gone to."""
        self.iterations.update(iterations)
        if self.miss:
            self.miss = ""
            self.changed.emit()

    def hold(self, loop: AnyLoop, iteration: int | None) -> None:
        """None records all its iterations again. It takes effect with the next run."""
        if iteration is None:
            self.held.discard(loop)
        else:
            self.held.add(loop)
            self.iterations[loop] = iteration

    def is_stale(self, values: Values | None) -> bool:
        return values is not None and values.basis != self._basis_of(self.make_order())

    def _basis_of(self, order: RunOrder | None) -> object:
        if order is None:
            return None
        unwatched = replace(order, path=None, sanitize=None, profile=False, trace=False, template_drafts={})
        stamps = [stamp_of(file) for file in order.inputs.values()]
        return unwatched, stamps, sources_of(self.session)

    def _forget(self) -> None:
        self._waiting.clear()
        self.client.close()
        self.results, self.point, self.probed, self.miss = {}, None, None, ""
        self.iterations.clear()
        self.held.clear()
        self.changed.emit()

    def _check_point(self) -> None:
        point = self.point
        if point and not (point.is_in(self.session) and point.routine is self.calls.path()[0]):
            self.session.look_at(None)

    def point_at(self, probe: Probe) -> Point | None:
        """In the routine on the canvas."""
        (routine, calls), order = self.calls.path(), self.make_order()
        if routine is None or order is None:
            return None
        return Point(routine, calls, probe.after, probe.buffer, is_in_program=not order.routine)

    def _look(self) -> None:
        probe = self.session.probe
        point = self.point_at(probe) if probe else None
        if point and self.point and not point.is_in(self.session):  # it is of a routine that has been left
            point = replace(self.point, after=point.after, buffer=point.buffer)
        if point and not point.is_in(self.session):
            point = None
        if point != self.point:
            self.point, self.probed = point, None
        self._ask(Kind.PROBE)

    def _ask(self, *kinds: Kind) -> None:
        self.miss = ""
        self._waiting += (kind for kind in kinds if kind not in self._waiting)
        self._start_next()
        self.changed.emit()

    def _start_next(self) -> None:
        while self._waiting and self._job is None:
            kind = self._waiting.pop(0)
            point = self.point if kind in (Kind.PROBE, Kind.BETWEEN) else None
            if point is None and kind in (Kind.PROBE, Kind.BETWEEN):
                continue
            if (order := self.make_order()) is None:
                continue
            snapshot = self.session.snapshot()
            self._job = _Job(kind, self._basis_of(order), snapshot, point)
            if point:
                chosen = {loop: self.iterations[loop] for loop in self.held}
                if kind is Kind.BETWEEN:
                    chosen |= self._between
                order = replace(order, probe=point.order(snapshot.keys, chosen))
            order = replace(order, is_quick=kind is Kind.QUICK)
            self.client.start(order, keep=set(self._folders_in_use()))
            self.started.emit(kind, order)

    def _folders_in_use(self) -> Iterator[Path]:
        for values in filter(None, [*self.results.values(), self.probed]):
            for frame in (*values.recorded, *values.previous, *values.between):
                yield frame.path.parent

    def _finish(self, report: RunReport | None) -> None:
        job, self._job = self._job, None
        assert job is not None
        if report is None:
            self._waiting.clear()
        elif job.point is None and report.device:
            self._take_results(job, report)
        elif job.point and job.point == self.point:
            self._take_probe(job, report)
        self.ended.emit(job.kind, report)
        self._start_next()
        self.changed.emit()

    def _take_results(self, job: _Job, report: RunReport) -> None:
        earlier, self.results = self.results, {}
        for key, frames in report.frames.items():
            buffer = job.snapshot.elements[key]
            assert isinstance(buffer, mm.Buffer)
            previous = earlier[buffer].recorded if buffer in earlier else ()
            self.results[buffer] = Values(job.basis, frames, previous)

    def _take_probe(self, job: _Job, report: RunReport) -> None:
        frames, earlier, remark = next(iter(report.frames.values()), ()), self.probed, report.remark
        if report.diagnostics:
            when = "later" if frames else "before it got here"
            remark = f"The run failed {when}: {report.diagnostics[0].message[:300]}"
        if earlier and earlier.basis == job.basis and job.kind is Kind.BETWEEN:
            self.probed = replace(earlier, between=frames or earlier.between)
            self.miss = remark if report.diagnostics or not frames else ""
        elif earlier and earlier.basis != job.basis and earlier.recorded:
            self.probed = Values(job.basis, frames, tuple(earlier.frames), remark)
        else:
            self.probed = Values(job.basis, frames, earlier.previous if earlier else (), remark)
        if job.kind is Kind.PROBE and not self._waiting:
            self._fetch_if_left_out(frames)

    def _fetch_if_left_out(self, frames: tuple[Frame, ...]) -> None:
        """So that the iteration stays for another lane or other values, though a long loop is thinned."""
        assert self.point is not None
        loops = list(takewhile(self.iterations.__contains__, self.point.loops))
        wanted = tuple(self.iterations[loop] for loop in loops)
        for before, after in pairwise(frames):
            is_between = before.iterations[: len(loops)] < wanted < after.iterations[: len(loops)]
            if is_between and after.number - before.number > 1:
                self._between = dict(zip(loops, wanted, strict=True))
                self._waiting.append(Kind.BETWEEN)
