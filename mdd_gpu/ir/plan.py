"""The plan. Its steps are the program's, with every Transfer replaced by the copies that really happen."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Expr


@dataclass(frozen=True, eq=False)
class Copy(ir.Step):
    """`key` is that of the Transfer that asked for the copy or, if it is `inferred`, of the buffer."""

    buffer: ir.Buffer
    to: ir.Side
    inferred: bool
    by_value: bool = False  # whether a single value goes to the device as an argument, with no wait


@dataclass(frozen=True, eq=False)
class Row(ir.Step):
    """A source or a sink whose stream is on the device. `counter` numbers the items."""

    stream: ir.Buffer
    item: ir.Buffer
    requirements: tuple[ir.Requirement, ...]
    counter: str
    is_sink: bool


@dataclass(frozen=True, eq=False)
class Synchronize(ir.Step):
    """Waits for the device, so that a routine does not return while its kernels can still fail."""


@dataclass(frozen=True, eq=False)
class Fused(ir.Step):
    """Patterns that run as one kernel. What they write to a `dropped` buffer never reaches memory."""

    launches: tuple[ir.Launch, ...]
    dropped: frozenset[ir.Buffer]


@dataclass(frozen=True, eq=False)
class Fill(ir.Step):
    """An initialiser that runs as a kernel."""

    buffer: ir.Buffer
    launch: ir.Launch


class Folding(NamedTuple):
    """The last step's values of a buffer are not stored, but combined into a few, for a reduce to finish."""

    buffer: ir.Buffer
    reduce: ir.Kernel
    partials: ir.Buffer


@dataclass(frozen=True, eq=False)
class Advance(ir.Step):
    """Time steps, for which the cost model chooses a strategy. Each runs all the stencils and maps."""

    launches: tuple[ir.Launch, ...]
    steps: Expr
    obstacle: str  # why it has not taken over a loop, and so is one step; or empty
    counter: str = ""  # of that loop, which arguments may use
    dropped: frozenset[ir.Buffer] = frozenset()  # that never reach memory
    folding: Folding | None = None
    shares_spares: bool = True  # with other stencils. A graph has to know which memory goes where

    @property
    def leader(self) -> ir.Launch:
        """The first of a stencil."""
        return next(launch for launch in self.launches if isinstance(launch.kernel, ir.Stencil))


Place = tuple[ir.Buffer, ir.Side]


@dataclass(frozen=True, eq=False)
class Stage:
    """Steps of a pipeline that handle one item after another, while other stages handle other items.

    A host stage has a thread. The others are queued by the routine's own thread, each kind in its stream.
    """

    kind: Literal["host", "upload", "kernels", "download"]
    steps: tuple[ir.Step, ...]
    # How it waits for the stage before it, if that leaves work in a stream.
    wait: Literal["", "host", "stream"] = ""


@dataclass(frozen=True, eq=False)
class Staged(ir.Pipeline):
    """`steps` are those of the stages. `rings` has the places with memory for several items."""

    stages: tuple[Stage, ...]
    rings: Mapping[Place, bool]  # whether for each batch in flight, or else for one batch
    ties: tuple[ir.Buffer, ...]  # that are carried from item to item, and so hold stages together
    unbatched: str  # why each launch takes only one item; or empty


@dataclass(frozen=True, eq=False)
class Replay(ir.Loop):
    """A loop that a CUDA graph can replay. After `period` repetitions, each swap has been undone."""

    period: int


@dataclass(frozen=True, eq=False)
class StreamStep(ir.Step):
    """Makes stream `number` the current one, or has that record or wait for event `number`."""

    action: Literal["use", "record", "wait"]
    number: int


@dataclass(frozen=True, eq=False)
class Procedure:
    """One generated function. It gets and returns each buffer of the routine's interface at its home."""

    routine: ir.Routine
    homes: Mapping[ir.Buffer, ir.Side]
    steps: tuple[ir.Step, ...]
    is_public: bool  # whether users call it, with arrays on the host. It then returns with its work done
    # For a buffer that has no device memory of its own: the buffer whose memory it uses.
    owners: Mapping[ir.Buffer, ir.Buffer] = field(default_factory=dict)
    hidden: tuple[ir.Buffer, ...] = ()  # single values that hold arguments on the device, and partial results

    @property
    def buffers(self) -> tuple[ir.Buffer, ...]:
        return self.routine.buffers + self.hidden

    @property
    def keeps_scratch(self) -> bool:
        """Whether a kernel, or a routine called in a loop, allocates memory that is worth keeping."""
        steps = list(ir.walk(self.steps))
        kernels = (each.kernel for step in steps for each in launches_in(step))
        has_spares = any(isinstance(step, Advance) and len(step.launches) > 1 for step in steps)
        return (
            has_spares
            or any(each.needs_scratch for each in kernels)
            or any(
                isinstance(step, ir.Call)
                for step in ir.walk(each for each in steps if isinstance(each, ir.Loop))
            )
        )

    @property
    def streamed(self) -> tuple[ir.Buffer, ...]:
        return self.routine.streamed if self.is_public else ()

    def storage(self) -> set[Place]:
        """The memory that the steps touch, other than the rings of pipelines."""
        return set(_places(self.steps))


def _places(steps: Iterable[ir.Step]) -> Iterator[Place]:
    for step in steps:
        yield from ((each.buffer, each.side) for each in own_accesses(step))
        if isinstance(step, ir.Loop):
            rings = step.rings if isinstance(step, Staged) else ()
            yield from (place for place in _places(step.steps) if place not in rings)
        elif isinstance(step, ir.Branch):
            yield from _places(step.then_steps + step.else_steps)


def own_accesses(step: ir.Step) -> tuple[ir.Access, ...]:
    """With those of a loop's condition. Here a swap or a copy counts as a write to the memory."""
    if isinstance(step, ir.Swap):
        return tuple(ir.Access(b, side, True, True) for b in (step.first, step.second) for side in step.sides)
    if isinstance(step, Copy):
        return tuple(replace(each, writes=not each.reads) for each in step.accesses)
    return step.accesses + (step.tested if isinstance(step, ir.Loop) else ())


def map_blocks(step: ir.Step, change: Callable[[tuple[ir.Step, ...]], tuple[ir.Step, ...]]) -> ir.Step:
    """The step, with each list of steps in it changed."""
    if isinstance(step, ir.Branch):
        return replace(step, then_steps=change(step.then_steps), else_steps=change(step.else_steps))
    return replace(step, steps=change(step.steps)) if isinstance(step, ir.Loop) else step


@dataclass(frozen=True, eq=False)
class Plan:
    program: ir.Program
    procedures: tuple[Procedure, ...]
    passes: tuple[Pass, ...] = ()  # that have made it
    notes: Mapping[str, tuple[bool, str]] = field(default_factory=dict)  # see `fuse`
    # For each routine: the procedure that runs it on the caller's device memory, if those are wanted.
    on_device: Mapping[ir.Routine, Procedure] = field(default_factory=dict)
    # Once its launches are lowered:
    launchers: tuple[host.Launcher, ...] = ()
    calls: Mapping[ir.Step, host.Call] = field(default_factory=dict)

    @cached_property
    def callees(self) -> Mapping[ir.Routine, Procedure]:
        """The procedure that a Call of each routine runs, which is its first."""
        return {procedure.routine: procedure for procedure in reversed(self.procedures)}

    def reached_from(self, procedure: Procedure) -> list[Procedure]:
        """It, and those that it calls at any depth."""
        reached = [procedure]
        for caller in reached:
            called = (
                self.callees[step.routine] for step in ir.walk(caller.steps) if isinstance(step, ir.Call)
            )
            reached += (callee for callee in dict.fromkeys(called) if callee not in reached)
        return reached


@dataclass(frozen=True)
class Pass:
    name: str
    apply: Callable[[Plan], Plan]


def launches_in(step: ir.Step) -> tuple[ir.Launch, ...]:
    """The model's launches that a step of a plan stands for."""
    if isinstance(step, Fused | Advance):
        return step.launches
    if isinstance(step, Fill):
        return (step.launch,)
    return (step,) if isinstance(step, ir.Launch) else ()


def runs_kernel(step: ir.Step) -> bool:
    return ir.DEVICE in step.sides if isinstance(step, ir.Assign) else bool(launches_in(step))


def buffers_in(steps: Iterable[ir.Step]) -> set[ir.Buffer]:
    """All that the steps use, with those that fusion keeps out of memory and those that swaps only rename."""
    found: set[ir.Buffer] = set()
    for step in ir.walk(steps):
        found.update(access.buffer for access in own_accesses(step))
        found.update(buffer for launch in launches_in(step) for buffer in launch.buffers)
        found.update((step.first, step.second) if isinstance(step, ir.Swap) else ())
    return found


def copying(buffer: ir.Buffer, to: ir.Side, asked_by: ir.Transfer | None = None) -> Copy:
    accesses = (ir.Access(buffer, ir.other(to)), ir.Access(buffer, to, reads=False))
    if asked_by:
        return Copy(asked_by.key, asked_by.name, asked_by.doc, accesses, buffer, to, inferred=False)
    return Copy(buffer.key, "", "", accesses, buffer, to, inferred=True)
