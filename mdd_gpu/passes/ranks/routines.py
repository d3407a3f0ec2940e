"""Rewrites routines for one rank: each step on its parts, with the moves that it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Move, Route
from mdd_gpu.ir.placement import natural_homes
from mdd_gpu.ir.plan import Row, buffers_in
from mdd_gpu.ir.splits import FIRST_RANK, RANK
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.launchers import Labels, formula
from mdd_gpu.ops.operation import Setting
from mdd_gpu.passes.device_memory import calling, with_buffers
from mdd_gpu.passes.ranks import selections, verdicts
from mdd_gpu.passes.ranks.calls import with_time_steps_inline
from mdd_gpu.passes.ranks.folds import Folds
from mdd_gpu.passes.ranks.kernels import LocalKernels
from mdd_gpu.passes.ranks.moves import broadcasting, bytes_in, moving, split_of
from mdd_gpu.passes.ranks.pipelines import dealt_out, with_loops
from mdd_gpu.passes.ranks.places import Places
from mdd_gpu.passes.ranks.stencils import time_loop_of
from mdd_gpu.passes.ranks.tasks import gathered, task_of
from mdd_gpu.passes.ranks.verdicts import Verdict
from mdd_gpu.passes.ranks.work import Dealt, Gathered, Task, TimeLoop, Use, Work

_IS_FIRST_RANK = ex.Operation("==", (RANK, ex.Literal(0)))


class Splitter:
    def __init__(self, setting: Setting, *, in_blocks: bool) -> None:
        self.setting, self.in_blocks = setting, in_blocks
        self.kernels, self.folds = LocalKernels(setting.program), Folds()
        self.verdicts: dict[str, Verdict] = {}
        self.layouts: dict[str, str] = {}
        self._done: dict[ir.Routine, ir.Routine] = {}

    def routine(self, routine: ir.Routine) -> ir.Routine:
        if routine not in self._done:
            ranked = _Rewriter(self, routine).rewritten()
            self._done[routine] = replace(ranked, explicit=False, homes=natural_homes(ranked, ir.DEVICE))
            for buffer in ranked.buffers[: len(routine.buffers)]:
                self.layouts[buffer.key] = str(split_of(buffer).layout.plain)
        return self._done[routine]

    def time_loop(self, loop: ir.Loop) -> TimeLoop | None:
        return time_loop_of(self.setting, loop, in_blocks=self.in_blocks)


def _why_gathered(step: ir.Step) -> str:
    """Apart from its kind of kernel."""
    if isinstance(step, ir.HostTask):
        return "it is a host task"
    if isinstance(step, Row):
        return "its pipeline goes from item to item"
    if isinstance(step, ir.Pipeline):
        return "its items depend on each other"
    if isinstance(step, ir.Call):  # whose routine cuts each buffer by the extents that it sees
        lengths = dict(step.lengths)
        for buffer in (buffer for buffer in step.buffers if buffer in step.counted):
            if lengths.get(buffer) != buffer.shape[0]:
                return f"the length of '{buffer.name}' depends on the data"
    return ""


class _Rewriter:
    def __init__(self, splitter: Splitter, routine: ir.Routine) -> None:
        self.splitter, self.verdicts = splitter, splitter.verdicts
        counters = (step.counter for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
        named = (part.name for part in (*routine.parameters, *routine.buffers, *routine.constants))
        self.labels = Labels([*counters, *named])
        routine = replace(routine, steps=with_loops(splitter.setting.program, routine, self.labels))
        self.routine = with_time_steps_inline(routine, self.labels, splitter.time_loop)
        self.work: dict[ir.Step, Work] = {}
        self.classify(self.routine.steps)
        self.places = Places(self.routine, self.labels, (use for w in self.work.values() for use in w.uses))
        self.homes = self.places.homes

    def rewritten(self) -> ir.Routine:
        steps = self.block(self.routine.steps)
        counted = {self.homes[buffer] for buffer in self.routine.counted}
        for step in ir.walk(steps):
            counted.update(step.counted if isinstance(step, ir.Invocation) else ())
        buffers = (*self.homes.values(), *self.places.added)
        return replace(self.routine, buffers=buffers, steps=steps, counted=frozenset(counted))

    def classify(self, steps: Iterable[ir.Step]) -> None:
        splitter, routine = self.splitter, self.routine
        for step in steps:
            if isinstance(step, ir.Pipeline) and (
                dealt := dealt_out(splitter.setting.program, routine, step)
            ):
                self.work[step] = dealt
            elif reason := _why_gathered(step):
                self.work[step] = gathered(routine, step, reason)
            elif isinstance(step, ir.Loop):
                if time_loop := splitter.time_loop(step):
                    self.work[step] = time_loop
                else:
                    self.classify(step.steps)
            elif isinstance(step, ir.Branch):
                self.classify(step.then_steps + step.else_steps)
            elif isinstance(step, ir.Call):
                callee = splitter.routine(step.routine)
                layouts = tuple(split_of(buffer).layout for buffer in callee.interface)
                self.work[step] = Task(calling(step, callee), "parts", layouts)
            elif isinstance(step, ir.Launch):
                self.work[step] = task_of(splitter.setting, routine, step, in_blocks=splitter.in_blocks)

    def block(self, steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(done for step in steps for done in self.step(step))

    def step(self, step: ir.Step) -> Iterator[ir.Step]:
        work = self.work.get(step)
        if isinstance(work, Task | Gathered | Dealt):
            yield from self.places.fetching(work.uses)
            yield from self.task(work) if isinstance(work, Task) else self.as_it_is(step, work)
            yield from self.places.storing(work.uses)
        elif isinstance(step, ir.Loop):
            yield from self.time_loop(step, work) if work else self.loop(step)
        elif isinstance(step, ir.Branch):
            yield self.branch(step)
        elif isinstance(step, ir.Initialize):
            yield from self.initialization(step)
        elif not isinstance(step, ir.Transfer):
            self.places.outdate(ir.written_in([step]))
            yield with_buffers(step, self.homes)

    def branch(self, branch: ir.Branch) -> ir.Branch:
        before = set(self.places.fresh)
        then = self.block(branch.then_steps)
        after_then, self.places.fresh = self.places.fresh, before
        otherwise = self.block(branch.else_steps)
        self.places.fresh &= after_then
        accesses = with_buffers(branch.accesses, self.homes)
        return replace(branch, accesses=accesses, then_steps=then, else_steps=otherwise)

    def fetching_steady(self, loop: ir.Loop) -> Iterator[ir.Step]:
        """Before a loop, what it reads and does not change."""
        written = ir.written_in(loop.steps)
        for work in (self.work[step] for step in ir.walk([loop]) if step in self.work):
            uses = (*work.uses, *work.rim_uses) if isinstance(work, Task | TimeLoop) else work.uses
            yield from self.places.fetching(use for use in uses if use.access.buffer not in written)

    def head_of(self, loop: ir.Loop) -> ir.Loop:
        head: ir.Loop = with_buffers(replace(loop, steps=(), graph=False), self.homes)
        return head

    def loop(self, loop: ir.Loop) -> Iterator[ir.Step]:
        yield from self.fetching_steady(loop)
        self.places.outdate(ir.written_in(loop.steps))
        at_head = set(self.places.fresh)
        yield replace(self.head_of(loop), steps=self.block(loop.steps))
        self.places.fresh = at_head

    def time_loop(self, loop: ir.Loop, work: TimeLoop) -> Iterator[ir.Step]:
        """After no turn the results are as they were, so a twin needs those too."""
        assert loop.count
        yield from self.fetching_steady(loop)
        elsewhere = self.used_outside(loop)
        results = [use for use in work.uses if use.access.writes]
        results = [use for use in results if use.access.buffer in elsewhere.union(work.exchanged)]
        yield from self.places.fetching(
            Use(replace(access, reads=True), layout)
            for access, layout in results
            if access.buffer in work.exchanged or not loop.runs_at_least_once
        )
        rounds = ex.Name(self.labels.label("round"), INT64)
        sized = {"count": loop.count, "depth": work.depth, "rounds": rounds}
        turn = {loop.counter: formula("rounds * depth + turn", turn=ex.Name(loop.counter, INT64), **sized)}
        head = self.head_of(loop)

        def turns(launches: Sequence[ir.Launch]) -> ir.Step:
            steps = (
                replace(launch, arguments=tuple(ex.substitute(value, turn) for value in launch.arguments))
                for launch in launches
            )
            count = formula("min(count - rounds * depth, depth)", **sized)
            return replace(head, doc="", count=count, steps=tuple(steps))

        arriving = {
            (access.buffer, rim): None for access, rim in work.rim_uses if access.buffer in work.exchanged
        }
        routes = [self.places.route(buffer, rim.bare, rim) for buffer, rim in arriving]
        steps = self.overlapping(work.tasks, routes, {access.buffer for access, _ in results}, turns)
        count = formula("ceil_div(count, depth)", **sized)
        yield replace(head, count=count, counter=rounds.name, steps=tuple(steps))
        self.places.outdate(ir.written_in(loop.steps))
        yield from self.places.storing(results)
        for task in work.tasks:
            when = f"every {work.depth} steps" if work.depth > 1 else "a step"
            self.verdicts[task.step.key] = verdicts.of_parts(task, work.exchanged, when)

    def used_outside(self, loop: ir.Loop) -> set[ir.Buffer]:
        inside = set(loop.steps)
        others = ir.map_steps(self.routine.steps, lambda step: [] if step in inside else [step])
        return {*self.routine.interface, *buffers_in(others)}

    def overlapping(
        self,
        tasks: Sequence[Task],
        routes: Sequence[Route],
        results: Collection[ir.Buffer],
        as_step: Callable[[Sequence[ir.Launch]], ir.Step],
    ) -> Iterator[ir.Step]:
        """The tasks on the parts while the routes fill the rims, and then on each rim, which mends them."""
        if routes:
            yield moving(routes, ir.DEVICE, "start_moves")
        yield as_step([self.launch(task) for task in tasks])
        if routes:
            yield moving(routes, ir.DEVICE, "finish_moves")
        for on_rim in zip(*(task.on_rims for task in tasks), strict=True):
            yield as_step([replace(self.launch(task), doc="", requirements=()) for task in on_rim])
            uses = (use for task in on_rim for use in task.uses if use.access.writes)
            for buffer, rim in {
                access.buffer: rim for access, rim in uses if access.buffer in results
            }.items():
                mending = self.places.route(buffer, rim, rim.bare)
                yield moving([mending], ir.DEVICE, "copy_own")

    def initialization(self, step: ir.Initialize) -> Iterator[ir.Step]:
        """Code for the host may have a state, so only the first rank's values count."""
        if step.zero or step.launch:
            local = with_buffers(step, self.homes)
            self.places.outdate([step.buffer])
            yield replace(local, launch=self.splitter.kernels.launch(local.launch)) if step.launch else local
            return
        use = Use(ir.Access(step.buffer, ir.HOST, reads=False, writes=True), FIRST_RANK)
        yield with_buffers(step, {step.buffer: self.places.placed(step.buffer, FIRST_RANK)})
        yield from self.places.storing([use])
        if self.places.is_twin(use):
            self.verdicts[step.key] = verdicts.of_gathered(step, "its code needs the host", [step.buffer])

    def on_parts(self, task: Task) -> ir.Invocation:
        step = task.step
        buffers = tuple(map(self.places.placed, step.buffers, task.layouts))
        values = with_buffers(step.accesses[: len(step.accesses) - len(buffers)], self.homes)
        handed = [replace(access, buffer=b) for access, b in zip(step.port_accesses, buffers, strict=True)]
        pairs = list(zip(step.buffers, handed, strict=True))
        written = {buffer: access.buffer for buffer, access in pairs if access.writes}
        return replace(
            step,
            buffers=buffers,
            accesses=(*values, *handed),
            counted=frozenset(access.buffer for buffer, access in pairs if buffer in step.counted),
            lengths=with_buffers(step.lengths, written),
            cut=with_buffers(step.cut, written),
        )

    def launch(self, task: Task) -> ir.Launch:
        launch = self.on_parts(task)
        assert isinstance(launch, ir.Launch)
        return self.splitter.kernels.launch(launch, task.halos, is_guarded=task.is_guarded)

    def task(self, task: Task) -> Iterator[ir.Step]:
        step, title = task.step, verdicts.title(task.step)
        if isinstance(step, ir.Call):
            yield self.on_parts(task)
        elif task.how == "everywhere":
            self.verdicts[step.key] = Verdict(title, "it runs on every rank")
            yield self.on_parts(task)
        elif task.how == "folded":
            launch = self.on_parts(task)
            assert isinstance(launch, ir.Launch)
            steps = list(self.splitter.folds.across_parts(launch, self.places.new_buffer))
            sent = next(bytes_in(move.routes[0].source) for move in steps if isinstance(move, Move))
            self.verdicts[step.key] = Verdict(title, f"each rank sends {sent} bytes to each other one")
            yield from steps
        elif task.how == "selected":
            self.verdicts[step.key] = Verdict(
                title, f"closing the gaps moves up to {bytes_in(*step.cut)} bytes"
            )
            yield from selections.across_slabs(self.launch(task), self.places.new_buffer)
        else:
            stale = list(self.places.stale(task.rim_uses))
            routes = [self.places.route(access.buffer, None, rim) for access, rim in stale]
            self.verdicts[step.key] = verdicts.of_parts(
                task, [use.access.buffer for use in stale], "a launch"
            )
            yield from self.overlapping([task], routes, step.buffers, lambda launches: launches[0])

    def as_it_is(self, step: ir.Step, work: Gathered | Dealt) -> Iterator[ir.Step]:
        placed = {access.buffer: self.places.placed(access.buffer, layout) for access, layout in work.uses}
        (bare,) = ir.map_steps([step], lambda inner: [] if isinstance(inner, ir.Transfer) else [inner])
        local: ir.Step = with_buffers(bare, self.homes | placed)
        if isinstance(work, Dealt):
            self.verdicts[step.key] = Verdict(verdicts.title(step), "its items are dealt out")
            yield local
            return
        moved = (use.access for use in work.uses if self.places.is_twin(use))
        both_ways = [access.buffer for access in moved for _ in range(access.reads + access.writes)]
        staying = [buffer for buffer in placed if split_of(self.homes[buffer]).layout == FIRST_RANK]
        self.verdicts[step.key] = verdicts.of_gathered(step, work.reason, both_ways, staying)
        yield ir.Branch(step.key, "", "", (), _IS_FIRST_RANK, (local,), ())
        resized = ir.resized_in([step], self.routine.counted)
        for buffer in (buffer for buffer in self.routine.buffers if buffer in resized):
            yield replace(broadcasting(buffer.length, ir.HOST), accesses=())
