"""Rewrites routines for one rank: homes, twins, and the moves between them.

A buffer is always up to date in its home layout, but for its halos. A twin holds it in another layout. What a
step writes to a twin goes home at once; what it only reads stays fresh there, and is fetched before a loop.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.placement import natural_homes
from mdd_gpu.ir.plan import Row
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, RANK, SLABS, Layout
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.launchers import Labels, formula
from mdd_gpu.ops.operation import Setting
from mdd_gpu.passes.device_memory import calling, with_buffers
from mdd_gpu.passes.ranks.calls import with_time_steps_inline
from mdd_gpu.passes.ranks.folds import Folds
from mdd_gpu.passes.ranks.kernels import LocalKernels
from mdd_gpu.passes.ranks.moves import broadcasting, bytes_in, moving, part_of, split_of
from mdd_gpu.passes.ranks.pipelines import dealt_out, with_loops
from mdd_gpu.passes.ranks.tasks import Dealt, Gathered, Task, TimeLoop, Use, gathered, task_of, time_loop_of
from mdd_gpu.support.naming import snake_case

InvocationT = TypeVar("InvocationT", bound=ir.Invocation)
_IS_FIRST_RANK = ex.Operation("==", (RANK, ex.Literal(0)))


class Verdict(NamedTuple):
    is_split: bool
    text: str  # how it runs, and what it sends


class Splitter:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.kernels, self.folds = setting, LocalKernels(setting.program), Folds()
        self.verdicts: dict[str, Verdict] = {}
        self.layouts: dict[str, str] = {}
        self._done: dict[ir.Routine, ir.Routine] = {}

    def routine(self, routine: ir.Routine) -> ir.Routine:
        if routine not in self._done:
            ranked = _Rewriter(self, routine).rewritten()
            self._done[routine] = replace(ranked, explicit=False, homes=natural_homes(ranked, ir.DEVICE))
            for buffer in ranked.buffers[: len(routine.buffers)]:
                self.layouts[buffer.key] = str(split_of(buffer).layout)
        return self._done[routine]


def _why_gathered(routine: ir.Routine, step: ir.Step) -> str:
    """Apart from its kind of kernel. Only the first rank has counted buffers, and knows their lengths."""
    if isinstance(step, ir.HostTask):
        return "it is a host task"
    if isinstance(step, Row):
        return "its pipeline goes from item to item"
    if isinstance(step, ir.Pipeline):
        return "its items depend on each other"
    until = step.until if isinstance(step, ir.Loop) else None
    names = {name.name for name in ex.names_in(*ir.expressions_of(step), until)}
    for buffer in (buffer for buffer in routine.buffers if buffer in routine.counted):
        if buffer.length.name in names or (isinstance(step, ir.Invocation) and buffer in step.buffers):
            return f"the length of '{buffer.name}' depends on the data"
    return ""


def _home(wanted: set[Layout], *, is_read_only: bool) -> Layout:
    """Halos cannot be put into the caller's input."""
    if wanted and wanted <= {COPIES, FIRST_RANK}:
        return COPIES if COPIES in wanted else FIRST_RANK
    (layout, *others) = wanted - {FIRST_RANK} or {SLABS}
    return SLABS if others or is_read_only else layout


class _Rewriter:
    def __init__(self, splitter: Splitter, routine: ir.Routine) -> None:
        self.splitter = splitter
        counters = (step.counter for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
        named = (part.name for part in (*routine.parameters, *routine.buffers, *routine.constants))
        self.labels = Labels([*counters, *named])
        routine = replace(routine, steps=with_loops(splitter.setting.program, routine, self.labels))
        self.routine = with_time_steps_inline(splitter.setting, routine, self.labels)
        self.work: dict[ir.Step, Task | Gathered | Dealt | TimeLoop] = {}
        self.classify(self.routine.steps)
        self.homes = self.chosen_homes()
        self.twins: dict[tuple[ir.Buffer, Layout], ir.Buffer] = {}
        self.added: list[ir.Buffer] = []
        self.fresh: set[tuple[ir.Buffer, Layout]] = set()  # the twins and halos that are up to date

    def rewritten(self) -> ir.Routine:
        steps = self.block(self.routine.steps)
        lengths = (self.homes[buffer].length for buffer in self.routine.cut)
        steps += tuple(replace(broadcasting(length, ir.HOST), accesses=()) for length in lengths)
        counted = frozenset(self.homes[buffer] for buffer in self.routine.counted)
        return replace(
            self.routine, buffers=(*self.homes.values(), *self.added), steps=steps, counted=counted
        )

    def classify(self, steps: Iterable[ir.Step]) -> None:
        setting, routine = self.splitter.setting, self.routine
        for step in steps:
            if isinstance(step, ir.Pipeline) and (dealt := dealt_out(setting.program, routine, step)):
                self.work[step] = dealt
            elif reason := _why_gathered(routine, step):
                self.work[step] = gathered(routine, step, reason)
            elif isinstance(step, ir.Loop):
                is_plain = not any(_why_gathered(routine, inner) for inner in step.steps)
                if is_plain and (time_loop := time_loop_of(setting, step)):
                    self.work[step] = time_loop
                else:
                    self.classify(step.steps)
            elif isinstance(step, ir.Branch):
                self.classify(step.then_steps + step.else_steps)
            elif isinstance(step, ir.Call):
                callee = self.splitter.routine(step.routine)
                layouts = tuple(split_of(buffer).layout for buffer in callee.interface)
                self.work[step] = Task(calling(step, callee), "parts", layouts)
            elif isinstance(step, ir.Launch):
                self.work[step] = task_of(setting, routine, step)

    def chosen_homes(self) -> dict[ir.Buffer, ir.Buffer]:
        """Buffers that are swapped get the same."""
        wanted: dict[ir.Buffer, set[Layout]] = defaultdict(set)
        for access, layout in (use for work in self.work.values() for use in work.uses):
            wanted[access.buffer].add(layout)
        for swap in (step for step in ir.walk(self.routine.steps) if isinstance(step, ir.Swap)):
            first, second = wanted[swap.first], wanted[swap.second]
            first |= second
            wanted |= {buffer: first for buffer, layouts in wanted.items() if layouts is second}
        homes = {}
        for buffer in self.routine.buffers:
            layout = _home(wanted[buffer], is_read_only=buffer.reads and not buffer.writes)
            layout = FIRST_RANK if buffer in self.routine.counted else layout
            homes[buffer] = part_of(buffer, layout if buffer.shape else COPIES)
        return homes

    def new_buffer(self, buffer: ir.Buffer, purpose: str) -> ir.Buffer:
        name = self.labels.label(f"{buffer.name.rstrip('_')}_{purpose}")
        self.added.append(replace(buffer, name=name, reads=False, writes=False, is_optional=False))
        return self.added[-1]

    def placed(self, buffer: ir.Buffer, layout: Layout) -> ir.Buffer:
        """The home or a twin. A copy serves the first rank as it is."""
        home = self.homes[buffer]
        if split_of(home).layout in (layout, COPIES if layout == FIRST_RANK else None):
            return home
        if (buffer, layout) not in self.twins:
            purpose = {COPIES: "copy", FIRST_RANK: "gathered", SLABS: "slab"}.get(layout, "wide")
            self.twins[buffer, layout] = self.new_buffer(part_of(buffer, layout), purpose)
        return self.twins[buffer, layout]

    def fetching(self, uses: Iterable[Use]) -> Iterator[ir.Step]:
        for access, layout in uses:
            if access.reads and (access.buffer, layout) not in self.fresh:
                home, placed = self.homes[access.buffer], self.placed(access.buffer, layout)
                self.fresh.add((access.buffer, layout))
                if placed is not home or layout.halo:
                    yield moving(home, placed, access.side)

    def storing(self, uses: Iterable[Use]) -> Iterator[ir.Step]:
        written = {(access.buffer, layout): access.side for access, layout in uses if access.writes}
        for (buffer, layout), side in written.items():
            self.outdate([buffer])
            home, placed = self.homes[buffer], self.placed(buffer, layout)
            if placed is not home:
                yield moving(placed, home, side)
            elif layout != split_of(home).layout:
                yield broadcasting(home, side)
            if not layout.halo:
                self.fresh.add((buffer, layout))

    def outdate(self, buffers: Iterable[ir.Buffer]) -> None:
        changed = set(buffers)
        self.fresh = {(buffer, layout) for buffer, layout in self.fresh if buffer not in changed}

    def block(self, steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        return tuple(done for step in steps for done in self.step(step))

    def step(self, step: ir.Step) -> Iterator[ir.Step]:
        work = self.work.get(step)
        if isinstance(work, Task | Gathered | Dealt):
            yield from self.fetching(work.uses)
            yield from self.task(work) if isinstance(work, Task) else [self.as_it_is(step, work)]
            yield from self.storing(work.uses)
        elif isinstance(step, ir.Loop):
            yield from self.time_loop(step, work) if work else self.loop(step)
        elif isinstance(step, ir.Branch):
            yield self.branch(step)
        elif isinstance(step, ir.Initialize):
            yield from self.initialization(step)
        elif not isinstance(step, ir.Transfer):
            self.outdate(ir.written_in([step]))
            yield with_buffers(step, self.homes)

    def branch(self, branch: ir.Branch) -> ir.Branch:
        before = set(self.fresh)
        then = self.block(branch.then_steps)
        after_then, self.fresh = self.fresh, before
        otherwise = self.block(branch.else_steps)
        self.fresh &= after_then
        accesses = with_buffers(branch.accesses, self.homes)
        return replace(branch, accesses=accesses, then_steps=then, else_steps=otherwise)

    def loop(self, loop: ir.Loop) -> Iterator[ir.Step]:
        written = ir.written_in(loop.steps)
        uses = (use for step in ir.walk(loop.steps) if step in self.work for use in self.work[step].uses)
        yield from self.fetching(use for use in uses if use.access.buffer not in written)
        self.outdate(written)
        at_head = set(self.fresh)
        head = with_buffers(replace(loop, steps=(), graph=False), self.homes)
        yield replace(head, steps=self.block(loop.steps))
        self.fresh = at_head

    def time_loop(self, loop: ir.Loop, work: TimeLoop) -> Iterator[ir.Step]:
        """After no turn the results are as they were, so a twin needs those too."""
        assert loop.count
        layouts = {access.buffer: layout for access, layout in work.uses if access.writes}
        for access, layout in work.uses:
            is_twin = self.placed(access.buffer, layout) is not self.homes[access.buffer]
            if access.buffer not in layouts:
                yield from self.fetching([Use(access, layout)])
            elif is_twin and (access.buffer in work.exchanged or not loop.runs_at_least_once):
                yield from self.fetching([Use(replace(access, reads=True), layout)])
        fields = [self.placed(buffer, layouts[buffer]) for buffer in work.exchanged]
        rounds = ex.Name(self.labels.label("round"), INT64)
        sized = {"count": loop.count, "depth": work.depth, "rounds": rounds}
        turn = formula("rounds * depth + turn", turn=ex.Name(loop.counter, INT64), **sized)
        launches = []
        for task in work.tasks:
            launch = self.launch(task)
            arguments = tuple(ex.substitute(value, {loop.counter: turn}) for value in launch.arguments)
            launches.append(replace(launch, arguments=arguments))
            self.note_halos(task, work.exchanged, f"every {work.depth} steps" if work.depth > 1 else "a step")
        head = with_buffers(replace(loop, steps=(), graph=False), self.homes)
        turns = replace(
            head, doc="", count=formula("min(count - rounds * depth, depth)", **sized), steps=tuple(launches)
        )
        steps = (*(moving(field, field, ir.DEVICE) for field in fields), turns)
        yield replace(
            head, count=formula("ceil_div(count, depth)", **sized), counter=rounds.name, steps=steps
        )
        yield from self.storing(work.uses)

    def initialization(self, step: ir.Initialize) -> Iterator[ir.Step]:
        """Code for the host may have a state, so only the first rank's values count."""
        if step.zero or step.launch:
            local = with_buffers(step, self.homes)
            self.outdate([step.buffer])
            yield replace(local, launch=self.splitter.kernels.launch(local.launch)) if step.launch else local
            return
        yield with_buffers(step, {step.buffer: self.placed(step.buffer, FIRST_RANK)})
        yield from self.storing([Use(ir.Access(step.buffer, ir.HOST, reads=False, writes=True), FIRST_RANK)])
        if split_of(self.homes[step.buffer]).layout not in (COPIES, FIRST_RANK):
            text = f"'{step.buffer.name}' is initialised on the first rank, since its code needs the host"
            self.splitter.verdicts[step.key] = Verdict(
                False, f"{text}; that moves {bytes_in(step.buffer)} bytes"
            )

    def bound(self, step: InvocationT, buffers: Sequence[ir.Buffer]) -> InvocationT:
        values = with_buffers(step.accesses[: len(step.accesses) - len(step.buffers)], self.homes)
        handed = (replace(access, buffer=b) for access, b in zip(step.port_accesses, buffers, strict=True))
        return replace(step, buffers=tuple(buffers), accesses=(*values, *handed))

    def on_parts(self, task: Task) -> ir.Invocation:
        return self.bound(task.step, list(map(self.placed, task.step.buffers, task.layouts)))

    def launch(self, task: Task) -> ir.Launch:
        launch = self.on_parts(task)
        assert isinstance(launch, ir.Launch)
        return self.splitter.kernels.launch(launch, is_guarded=task.is_guarded)

    def task(self, task: Task) -> Iterator[ir.Step]:
        step = task.step
        if isinstance(step, ir.Call):
            yield self.on_parts(task)
        elif task.how == "folded":
            launch = self.on_parts(task)
            assert isinstance(launch, ir.Launch)
            steps = list(self.splitter.folds.across_slabs(launch, self.new_buffer))
            sent = next(bytes_in(move.source) for move in steps if isinstance(move, ir.Move))
            text = f"{_title(step)} is split; each rank sends {sent} bytes to each other one"
            self.splitter.verdicts[step.key] = Verdict(True, text)
            yield from steps
        elif task.how == "everywhere":
            self.splitter.verdicts[step.key] = Verdict(True, f"{_title(step)} runs on every rank")
            yield self.on_parts(task)
        else:
            self.note_halos(
                task, [access.buffer for access in step.port_accesses if access.reads], "a launch"
            )
            yield self.launch(task)

    def as_it_is(self, step: ir.Step, work: Gathered | Dealt) -> ir.Step:
        placed = {access.buffer: self.placed(access.buffer, layout) for access, layout in work.uses}
        (bare,) = ir.map_steps([step], lambda inner: [] if isinstance(inner, ir.Transfer) else [inner])
        local: ir.Step = with_buffers(bare, self.homes | placed)
        if isinstance(work, Dealt):
            self.splitter.verdicts[step.key] = Verdict(True, f"the items of {_title(step)} are dealt out")
            return local
        self.note_gathered(step, work)
        return ir.Branch(step.key, "", "", (), _IS_FIRST_RANK, (local,), ())

    def note_halos(self, task: Task, exchanged: Sequence[ir.Buffer], when: str) -> None:
        halos = {
            access.buffer: bytes_in(access.buffer, layout.halo)
            for access, layout in task.uses
            if layout.halo and access.buffer in exchanged
        }
        text = f"{_title(task.step)} is split"
        if halos:
            text += f"; each rank sends {' + '.join(halos.values())} bytes to each neighbour {when}"
        self.splitter.verdicts[task.step.key] = Verdict(True, text)

    def note_gathered(self, step: ir.Step, work: Gathered) -> None:
        moved = []
        for access, _ in work.uses:
            if self.placed(access.buffer, FIRST_RANK) is not self.homes[access.buffer]:
                moved += [bytes_in(access.buffer)] * (access.reads + access.writes)
        text = f"{_title(step)} runs on the first rank alone, since {work.reason}"
        if moved:
            text += f"; that moves up to {' + '.join(moved)} bytes each time"
        self.splitter.verdicts[step.key] = Verdict(False, text)


def _title(step: ir.Step) -> str:
    if isinstance(step, Row):
        return f"the {'sink' if step.is_sink else 'source'} of '{step.stream.name}'"
    if isinstance(step, ir.Assign):
        return f"the assignment to '{step.buffer.name}'"
    name = step.name or (step.kernel.name if isinstance(step, ir.Launch) else "")
    name = name or (step.routine.name if isinstance(step, ir.Call) else "")
    return f"'{name}'" if name else f"a {snake_case(type(step).__name__).replace('_', ' ')}"
