"""Puts together the routine for a nest, and notes what the host has to pass to it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.emit.reductions import Partial
from mdd_gpu.importer.source.syntax import Variable

FAILED_LINE = "mdd_failed_line"  # the result that tells of an assertion


@dataclass(frozen=True)
class Length:
    """Of the part of an array that is used. Only the run-time support knows it."""

    array: Variable


@dataclass(frozen=True)
class Part:
    """Of a complex number, which C cannot pass to a routine whole."""

    variable: Variable
    name: str  # real or imag


Given = Variable | Term | Length | Part


@dataclass(eq=False)
class Interface:
    """`buffers` and `values` are in the order of the routine's buffers and parameters."""

    routine: mm.Routine
    kernels: list[mm.Kernel] = field(default_factory=list)
    buffers: list[Variable | str] = field(default_factory=list)  # an array, or the name of a result
    values: list[Given] = field(default_factory=list)
    shapes: dict[Variable, Sequence[Term]] = field(
        default_factory=dict
    )  # of the arrays that are taken as grids
    origins: set[Variable] = field(
        default_factory=set
    )  # pointers that need not point to their buffer's start
    partials: list[Partial] = field(default_factory=list)

    def parameter(self, name: str, of: str, value: Given) -> str:
        if all(each.name != name for each in self.routine.parameters):
            self.routine.parameters.append(mm.Parameter(name=name, type=of))
            self.values.append(value)
        return name

    def buffer(self, port: mm.Port, shape: str, given: Variable | str | None, name: str = "") -> mm.Buffer:
        roles = {"in": mm.Role.INPUT, "out": mm.Role.OUTPUT, "inout": mm.Role.INOUT}
        role = mm.Role.TEMPORARY if given is None else roles[port.direction.name]
        self.routine.buffers.append(
            made := mm.Buffer(name=name or port.name, type=port.type, shape=shape, role=role)
        )
        self.buffers += [] if given is None else [given]
        return made

    def launch(self, kernel: mm.Kernel, buffers: Iterable[mm.Buffer]) -> mm.Launch:
        self.kernels.append(kernel)
        return mm.Launch(
            kernel=kernel,
            bindings=[
                mm.Binding(port=port, buffer=buffer)
                for port, buffer in zip(kernel.ports, buffers, strict=True)
            ],
            arguments=[mm.Argument(parameter=each, value=each.name) for each in kernel.parameters],
        )

    def reduce(self, parts: Mapping[Partial, mm.Buffer]) -> None:
        for partial, buffer in parts.items():
            kernel = partial.reducer(f"{self.routine.name}_{partial.result}")
            result = self.buffer(kernel.ports[1], "", partial.result, partial.result)
            self.routine.steps.append(self.launch(kernel, [buffer, result]))
            self.partials.append(partial)
