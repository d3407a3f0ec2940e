"""What patterns share. A sweep is one pass over elements: maps, and then perhaps another kind of pattern."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Fused, launches_in
from mdd_gpu.ir.types import INT64, Scalar, Type
from mdd_gpu.ops.indexing import Indexing, plan_indexing
from mdd_gpu.ops.launchers import ONE, Labels, LauncherBuilder, formula
from mdd_gpu.ops.operation import Binding, ElementT, Operation, Setting

ITEMS = ex.Name("<items>", INT64)  # in the batch at hand
WARP = 32
_VECTOR_BYTES = 16
# What the templates that all patterns share declare.
_SHARED_NAMES = ("along", "at", "begin", "end", "item", "items", "lane", "line", "part", "program")


@dataclass(frozen=True)
class Slot:
    """A buffer as the kernel sees it. One that is neither loaded nor stored lives in registers only."""

    name: str
    type: Type
    is_whole: bool
    loads: bool
    stores: bool
    constant: ir.Buffer | None = None  # if it is in constant memory, and so no argument
    # If it is cut: the launcher's parameter that brings its room, and takes its length.
    length: ex.Name | None = None

    @property
    def is_argument(self) -> bool:
        return (self.loads or self.stores) and not self.constant

    @property
    def array(self) -> host.Array:
        return host.Array(self.name, self.type, self.stores)


class Stride(NamedTuple):
    """A broadcast buffer's offset is the sum of these: an index of the sweep, times some of its scalars."""

    axis: int
    factors: tuple[int, ...]


@dataclass(frozen=True)
class Stage:
    kernel: ir.Pattern
    slots: tuple[int, ...]  # for each port
    scalars: tuple[int | None, ...]  # for each parameter; None if nothing uses it
    strides: tuple[tuple[ir.Port, tuple[Stride, ...]], ...]  # for each port that is broadcast


@dataclass(frozen=True)
class Sweep:
    """How the patterns of one kernel are wired. The first `rank` scalars are the elements' shape."""

    stages: tuple[Stage, ...]
    slots: tuple[Slot, ...]
    scalars: tuple[ex.Name, ...]
    rank: int
    is_batched: bool  # whether the first axis is that of a pipeline's items, which bodies do not see

    @property
    def extents(self) -> tuple[ex.Name, ...]:
        return self.scalars[: self.rank]

    @property
    def parameters(self) -> tuple[host.Variable, ...]:
        return (*self.arrays, *self.scalars)

    @property
    def arrays(self) -> list[host.Array]:
        return [slot.array for slot in self.slots if slot.is_argument]

    @property
    def lengths(self) -> list[ex.Name]:
        return [slot.length for slot in self.slots if slot.length]

    def slot_of(self, port: ir.Port) -> Slot:
        """For a port of the last stage."""
        last = self.stages[-1]
        return self.slots[last.slots[last.kernel.ports.index(port)]]

    def scalars_of(self, stage: Stage) -> dict[str, ex.Name]:
        """By the name of each parameter that is used."""
        numbers = zip(stage.kernel.parameters, stage.scalars, strict=True)
        return {parameter.name: self.scalars[number] for parameter, number in numbers if number is not None}


@dataclass(frozen=True)
class SweepCode:
    """What a sweep's kernels are generated from."""

    sweep: Sweep
    width: int = 1  # the elements that a thread moves at once, where there are wide accesses
    indexing: Indexing = field(default_factory=Indexing)
    rounds: int = 0  # how many times `width` elements a thread holds, if its kernel has tiles


def vector_width(types: Sequence[Type]) -> int:
    """So that the widest element fills a 128-bit access."""
    sizes = [of.size for of in types]
    return max(_VECTOR_BYTES // max(sizes), 1) if all(size.bit_count() == 1 for size in sizes) else 1


def has_loop(program: ir.Program, sweep: Sweep) -> bool:
    """Whether some elements may take much longer than others."""
    functions = [function for stage in sweep.stages for function in stage.kernel.functions]
    return any(
        program.facts_of(body).has_loop for body in (*functions, *program.functions_reached(functions))
    )


def indexing_of(program: ir.Program, sweep: Sweep, labels: Labels, axis: int | None = None) -> Indexing:
    """For kernels that go along that axis, or else along the last."""
    used: set[int] = set()
    for stage in sweep.stages:
        names = _used_names(program, stage.kernel)
        used.update(own for own, name in enumerate(stage.kernel.indices, sweep.is_batched) if name in names)
        used.update(stride.axis for _, strides in stage.strides for stride in strides)
    return plan_indexing(sweep.extents, frozenset(used), labels, axis)


def power_of_two(build: LauncherBuilder, wanted: str, least: ex.Expr) -> ex.Name:
    """Declares the smallest that is at least so large."""
    number = build.let(wanted, ONE, varies=True)
    with build.inside(partial(host.While, formula("number < least", number=number, least=least))):
        build.add(host.Assign(number, formula("2 * number", number=number)))
    return number


def _used_names(program: ir.Program, kernel: ir.Pattern) -> set[str]:
    taken = (given for function in kernel.functions for given in program.taken_parameters(function))
    return {given.name for given in taken if given.passing == "scalar"} | kernel.window_names


class PatternOperation(Operation[ElementT, Sweep]):
    own_names: ClassVar[tuple[str, ...]] = ()  # that its kernels take, and its templates declare

    @abstractmethod
    def launch(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
        """Adds the operations that run a sweep which ends in this kind."""

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[Sweep]:
        return _Wiring(setting, step, (*_SHARED_NAMES, *self.own_names), is_batched=is_batched).binding()

    def lower(self, setting: Setting, use: Sweep) -> host.Launcher:
        labels = (named.name for group in (use.slots, use.lengths, use.scalars) for named in group)
        build = LauncherBuilder((*_SHARED_NAMES, *self.own_names), labels)
        code = self.launch(setting, use, build)
        return build.finish(
            " + ".join(stage.kernel.name for stage in use.stages),
            (*use.arrays, *use.lengths, *use.scalars),
            code,
        )


class _Wiring:
    def __init__(
        self, setting: Setting, step: ir.Step, own_names: Iterable[str], *, is_batched: bool
    ) -> None:
        self.setting, self.launches, self.is_batched = setting, launches_in(step), is_batched
        self.dropped = step.dropped if isinstance(step, Fused) else frozenset()
        self.labels = Labels(own_names)
        self.slots: dict[tuple[ir.Buffer, bool], Slot] = {}  # by buffer, and whether it is seen whole
        self.scalars: list[tuple[str, Scalar, ex.Expr]] = [("items", INT64, ITEMS)] if is_batched else []
        first = self.launches[0]
        assert isinstance(first.kernel, ir.Pattern)
        for axis, (own, given) in enumerate(zip(first.kernel.shape, first.elements, strict=True)):
            name = own.name if isinstance(own, ex.Name) else f"n{axis}"
            self.scalars.append((name, INT64, ex.convert(given, INT64, name)))
        self.rank = len(self.scalars)

    def binding(self) -> Binding[Sweep]:
        stages = tuple(map(self.stage, self.launches))
        scalars = tuple(ex.Name(self.labels.label(name), of) for name, of, _ in self.scalars)
        sweep = Sweep(stages, tuple(self.slots.values()), scalars, self.rank, self.is_batched)
        buffers = tuple(buffer for (buffer, _), slot in self.slots.items() if slot.is_argument)
        buffers += tuple(buffer.length for (buffer, _), slot in self.slots.items() if slot.length)
        return Binding(sweep, buffers, tuple(value for _, _, value in self.scalars))

    def stage(self, launch: ir.Launch) -> Stage:
        kernel = launch.kernel
        assert isinstance(kernel, ir.Pattern)
        slots = tuple(
            self.slot(launch, port, buffer, is_whole=port in launch.gathered)
            for port, buffer in zip(kernel.ports, launch.buffers, strict=True)
        )
        used = _used_names(self.setting.program, kernel)
        scalars = tuple(
            self.scalar(parameter, value) if parameter.name in used else None
            for parameter, value in zip(kernel.parameters, launch.arguments, strict=True)
        )
        strides = tuple((broadcast.port, self.strides(broadcast)) for broadcast in launch.broadcasts)
        return Stage(kernel, slots, scalars, strides)

    def strides(self, broadcast: ir.Broadcast) -> tuple[Stride, ...]:
        """They are products of the sweep's extents, unless only the run tells whether an extent is 1."""
        axes = [
            (axis, own) for axis, own in enumerate(broadcast.extents, self.is_batched) if own != ex.Literal(1)
        ]
        strides = []
        for position, (axis, own) in enumerate(axes):
            faster = axes[position + 1 :]
            if own is None and not any(extent for _, extent in faster):
                strides.append(Stride(axis, tuple(later for later, _ in faster)))
                continue
            value = ex.product(extent or self.scalars[later][2] for later, extent in faster)
            if own:
                value = formula("own == 1 ? 0 : stride", own=own, stride=value)
            name = f"{broadcast.port.name.rstrip('_')}_stride{axis if len(axes) > 1 else ''}"
            strides.append(Stride(axis, (self.scalar(ir.Parameter("", name, "", INT64), value),)))
        return tuple(strides)

    def slot(self, launch: ir.Launch, port: ir.Port, buffer: ir.Buffer, *, is_whole: bool) -> int:
        """Its place among the slots. Only the first stage that uses a buffer has to load it."""
        key = buffer, is_whole
        if key not in self.slots:
            name = self.labels.label(buffer.name if len(self.launches) > 1 else port.name)
            constant = buffer if self.setting.is_constant(buffer) else None
            self.slots[key] = Slot(
                name, port.type, is_whole, port.reads or launch.keeps(buffer), False, constant
            )
        if port in launch.kernel.cut:
            length = ex.Name(self.labels.label(f"{self.slots[key].name}_length"), INT64, is_buffer=True)
            self.slots[key] = replace(self.slots[key], length=length)
        if port.writes and buffer not in self.dropped:
            self.slots[key] = replace(self.slots[key], stores=True)
        return list(self.slots).index(key)

    def scalar(self, parameter: ir.Parameter, value: ex.Expr) -> int:
        """Its place among the scalars. It is added, unless it is there under this name or as an extent."""
        entry = parameter.name, parameter.type, value
        if entry in self.scalars:
            return self.scalars.index(entry)
        for axis, (_, of, extent) in enumerate(self.scalars[: self.rank]):
            if (of, extent) == (parameter.type, value) and isinstance(value, ex.Name):
                return axis
        self.scalars.append(entry)
        return len(self.scalars) - 1
