"""How the patterns of one generated kernel are wired. Launches that are wired alike share the kernel."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Fused, launches_in
from mdd_gpu.ir.types import INT64, Scalar, Type
from mdd_gpu.passes.fusion import elements_of

ITEMS = ex.Name("<items>", INT64)  # in the batch at hand


@dataclass(frozen=True)
class Slot:
    """A buffer as the kernel sees it. One that is neither loaded nor stored lives in registers only."""

    name: str
    type: Type
    is_whole: bool
    loads: bool
    stores: bool
    constant: ir.Buffer | None = None  # if it is in constant memory, and so no argument

    @property
    def is_argument(self) -> bool:
        return (self.loads or self.stores) and not self.constant


@dataclass(frozen=True)
class Stage:
    kernel: ir.Kernel
    slots: tuple[int, ...]  # for each port
    scalars: tuple[int | None, ...]  # for each parameter; None if the code does not use it


@dataclass(frozen=True)
class Sweep:
    """Maps, and then perhaps a reduce or a scan. The first `rank` scalars are the shape of the elements."""

    stages: tuple[Stage, ...]
    slots: tuple[Slot, ...]
    scalars: tuple[tuple[str, Scalar], ...]
    rank: int
    is_batched: bool = False  # whether the first axis is that of a pipeline's items, which kernels do not see


class SweepCall(NamedTuple):
    sweep: Sweep
    buffers: tuple[ir.Buffer, ...]  # for each slot that is an argument
    arguments: tuple[ex.Expr, ...]


def launches_of(step: ir.Step) -> Sequence[ir.Launch]:
    """The patterns that a step runs."""
    return [each for each in launches_in(step) if isinstance(each.kernel, ir.Map | ir.Fold)]


def used_names(program: ir.Program, kernel: ir.Kernel) -> set[str]:
    if isinstance(kernel, ir.Map):
        facts = program.facts_of(kernel.element)
        return {each.name for each in kernel.element.parameters} if facts.empty else set(facts.used)
    assert isinstance(kernel, ir.Fold)
    return {*program.facts_of(kernel.operator).used, *program.facts_of(kernel.neutral).used} - {"a", "b"}


def sweep_call(
    program: ir.Program, step: ir.Step, constants: Collection[ir.Buffer], *, batched: bool = False
) -> SweepCall:
    launches, dropped = launches_of(step), step.dropped if isinstance(step, Fused) else frozenset()
    shape, first = elements_of(launches[0]), launches[0].kernel
    own_shape = (
        first.shape if isinstance(first, ir.Map) else first.source.shape if isinstance(first, ir.Fold) else ()
    )
    names = [each.name if isinstance(each, ex.Name) else f"n{axis}" for axis, each in enumerate(own_shape)]
    names, shape = ["items"] * batched + names, (ITEMS,) * batched + shape
    scalars = [
        (name, INT64, ex.convert(extent, INT64, name)) for name, extent in zip(names, shape, strict=True)
    ]
    slots: dict[tuple[ir.Buffer, bool], Slot] = {}
    stages = []
    for launch in launches:
        kernel, places = launch.kernel, []
        for port, buffer in zip(kernel.ports, launch.buffers, strict=True):
            is_whole = port in kernel.whole if isinstance(kernel, ir.Map) else port.writes
            name = buffer.name if len(launches) > 1 else port.name
            loads = port.reads or launch.keeps(buffer)
            slot = Slot(name, port.type, is_whole, loads, False, buffer if buffer in constants else None)
            slot = slots.setdefault((buffer, is_whole), slot)
            slots[buffer, is_whole] = replace(
                slot, stores=slot.stores or (port.writes and buffer not in dropped)
            )
            places.append(list(slots).index((buffer, is_whole)))
        used = used_names(program, kernel)
        numbers = tuple(
            _scalar(scalars, len(shape), each, value) if each.name in used else None
            for each, value in zip(kernel.parameters, launch.arguments, strict=True)
        )
        stages.append(Stage(kernel, tuple(places), numbers))
    sweep = Sweep(
        tuple(stages),
        tuple(slots.values()),
        tuple((name, of) for name, of, _ in scalars),
        len(shape),
        batched,
    )
    buffers = tuple(buffer for (buffer, _), slot in slots.items() if slot.is_argument)
    return SweepCall(sweep, buffers, tuple(value for _, _, value in scalars))


def _scalar(
    scalars: list[tuple[str, Scalar, ex.Expr]], rank: int, parameter: ir.Parameter, value: ex.Expr
) -> int:
    """The place of a value among the arguments. It is added, unless it is there under this name."""
    entry = (parameter.name, parameter.type, value)
    if entry not in scalars:
        is_extent = [each[1:] == entry[1:] and isinstance(value, ex.Name) for each in scalars[:rank]]
        if any(is_extent):
            return is_extent.index(True)
        scalars.append(entry)
    return scalars.index(entry)
