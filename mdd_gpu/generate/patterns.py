"""Prepares the kernels of a sweep of patterns. Its code is in functions, so all names here are our own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.launchers import LauncherSpeller, constant_ports, name_all, shared_scope
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Scalar, Type
from mdd_gpu.ops.fold.kernels import Fold, Layout, Scan
from mdd_gpu.ops.indexing import Coordinate
from mdd_gpu.ops.sweeps import Stage, Stride, SweepCode, has_loop


class PatternBuilder:
    def __init__(
        self, symbols: Symbols, launcher: host.Launcher, code: SweepCode, translator: Translator | None
    ) -> None:
        self.symbols, self.program, self.launcher, self.code = symbols, symbols.program, launcher, code
        self.sweep = sweep = code.sweep
        self.functions = {
            function: translator.function(function) if translator else symbols.function(function)
            for stage in sweep.stages
            for function in stage.kernel.functions
        }
        stems = [symbols.stem_of(stage.kernel) for stage in sweep.stages]
        stem = identifier("_".join(stems) if len(stems) <= 3 else f"{stems[0]}_to_{stems[-1]}", "my")
        stem += symbols.version_of(launcher)
        self.kernels = {
            entry: symbols.cpp.take("_".join(filter(None, [stem, entry, "kernel"])))
            for entry in launcher.entries
        }
        self.launcher_name = symbols.private(f"launch_{stem}")
        self.locals = shared_scope(symbols, launcher, [*self.functions.values(), *self.kernels.values()])
        self.names = name_all(launcher, self.locals, (slot.name for slot in sweep.slots))
        divisors = [argument.parameter.name for argument in code.indexing.arguments()]
        self.names |= {label: self.locals.take(label) for label in divisors}
        self.divisors = tuple(self.names[label] for label in divisors)
        self.translator = translator
        self.quotient = "mdd_quotient" if translator else "mdd::quotient"
        self.extents = [self.names[extent.name] for extent in sweep.extents]
        self.streams = {
            number: view.Stream(
                self.names[slot.name],
                self.locals.take(f"{self.names[slot.name].rstrip('_')}_value"),
                symbols.type(slot.type),
                slot.loads,
                slot.stores,
            )
            for number, slot in enumerate(sweep.slots)
            if not slot.is_whole
        }
        self.indices: dict[int, str] = {}  # by axis, those that a body uses

    def build(self) -> view.Pattern:
        stages, slots = self.sweep.stages, self.sweep.slots
        last = stages[-1].kernel
        maps = [self.map(stage, stage.kernel.element) for stage in stages if stage.kernel.element]
        returning = maps.pop() if last.element and last.element.returns and not last.can_lead else None
        own = dict(zip(last.ports, stages[-1].slots, strict=True))
        launcher = LauncherSpeller(self.symbols, self.launcher, self.names, self.kernels).build(
            self.launcher_name
        )
        docs = [*dict.fromkeys(stage.kernel.doc for stage in stages), self.fusion_note()]
        indexing = self.code.indexing
        indices = {
            coordinate.name: tuple(self.indices_from(coordinate)) for coordinate in indexing.coordinates
        }
        coordinates = {*indices, *("at" for stream in self.streams.values() if stream.is_moved)}
        return view.Pattern(
            key=last.key,
            label=self.launcher.label,
            name=launcher.starts[0].name,
            doc="\n".join(filter(None, docs)),
            kind=last.template,
            parameters=launcher.starts[0].parameters,
            constants=constant_ports(
                self.symbols, ((self.names[slot.name], slot.constant) for slot in slots if slot.constant)
            ),
            extents=tuple(self.extents),
            count=self.spelled(ex.product(self.sweep.extents)),
            by_lines=indexing.by_lines,
            coordinates=tuple(sorted(coordinates)),
            line_indices=indices.pop("line", ()),
            indices=tuple(index for group in indices.values() for index in group),
            divisors=self.divisors,
            line_divisor=self.names[indexing.line_divisor.parameter.name] if indexing.line_divisor else "",
            streams=tuple(self.streams.values()),
            maps=tuple(maps),
            last=returning,
            inputs=tuple(self.streams[own[port]] for port in own if port.reads and own[port] in self.streams),
            outputs=tuple(self.names[slots[own[port]].name] for port in last.cut),
            fold=self.fold(stages[-1], last) if isinstance(last, Fold) else None,
            width=self.code.width,
            rounds=self.code.rounds,
            is_uneven=has_loop(self.program, self.sweep),
            launcher=launcher,
        )

    def spelled(self, product: ex.Expr) -> str:
        return self.symbols.language(self.names).text(product)

    def indices_from(self, coordinate: Coordinate) -> Iterator[tuple[str, str]]:
        """Names and values, each in terms of those before it."""
        indexing, number, slowest = self.code.indexing, coordinate.name, coordinate.axes[0]
        if len(coordinate.axes) == 1:
            yield self.indices[slowest], number
        for axis in indexing.peeled(coordinate):
            slower = self.indices.get(slowest) if axis == slowest + 1 else None
            slower = slower or self.locals.take("outer")
            yield slower, f"{self.quotient}({number}, {self.names[indexing.divisors[axis].parameter.name]})"
            if axis in indexing.used:
                yield self.indices[axis], f"{number} - {slower} * {self.extents[axis]}"
            number = slower

    def fusion_note(self) -> str:
        if len(self.sweep.stages) == 1:
            return ""
        unstored = [stream.name for stream in self.streams.values() if not stream.is_moved]
        note = f"Runs {', then '.join(stage.kernel.name for stage in self.sweep.stages)} in one pass"
        return f"{note}, without storing {', '.join(unstored)}." if unstored else f"{note}."

    def scalars_of(self, stage: Stage) -> dict[str, view.Operand]:
        return {
            own: view.Operand(self.names[ours.name]) for own, ours in self.sweep.scalars_of(stage).items()
        }

    def call(self, function: ir.Function, operands: Mapping[str, view.Operand]) -> view.Application:
        given = tuple(operands[taken.name] for taken in self.program.taken_parameters(function))
        return view.Application(self.functions[function], given)

    def index_name(self, stage: Stage, axis: int) -> str:
        if axis not in self.indices:
            self.indices[axis] = self.locals.take(stage.kernel.indices[axis - self.sweep.is_batched])
        return self.indices[axis]

    def term(self, stage: Stage, stride: Stride) -> str:
        factors = (self.names[self.sweep.scalars[number].name] for number in stride.factors)
        return " * ".join([self.index_name(stage, stride.axis), *factors])

    def map(self, stage: Stage, element: ir.Function) -> view.Application:
        operands = self.scalars_of(stage)
        for port, number in zip(stage.kernel.ports, stage.slots, strict=True):
            if stream := self.streams.get(number):
                operands[port.name] = view.Operand(stream.value, True, port.writes)
            else:
                operands[port.name] = view.Operand(self.names[self.sweep.slots[number].name])
        for port, strides in stage.strides:
            offset = " + ".join(self.term(stage, stride) for stride in strides) or "0"
            operands[port.name] = view.Operand(f"{operands[port.name].name}[{offset}]")
        wanted = {taken.name for taken in self.program.taken_parameters(element)}
        for axis, name in enumerate(stage.kernel.indices, self.sweep.is_batched):
            if name in wanted:
                local, own_axis = self.index_name(stage, axis), axis - self.sweep.is_batched
                index = stage.kernel.whole_index(own_axis, local, lambda scalar: operands[scalar].name)
                operands[name] = view.Operand(index)
        application = self.call(element, operands)
        return (
            replace(application, result=operands[stage.kernel.ports[0].name].name)
            if element.returns
            else application
        )

    def conversion(self, source: Type, to: Type) -> str:
        if self.translator and source is not to and isinstance(source, Scalar) and isinstance(to, Scalar):
            return self.translator.for_types.conversion(source, to)
        return ""

    def fold(self, stage: Stage, kernel: Fold) -> view.Fold:
        scalars = self.scalars_of(stage)
        pair = {"a": view.Operand("left"), "b": view.Operand("right")}
        rows, length, columns = map(self.spelled, Layout.of(self.sweep))
        return view.Fold(
            type=self.symbols.type(kernel.accumulator),
            result_type=self.symbols.type(kernel.result.type),
            widening=self.conversion(kernel.source.type, kernel.accumulator),
            rounding=self.conversion(kernel.accumulator, kernel.result.type),
            source=self.streams[stage.slots[kernel.ports.index(kernel.source)]],
            result=self.names[self.sweep.slot_of(kernel.result).name],
            operator=self.call(kernel.operator, scalars | pair),
            identity=self.call(kernel.neutral, scalars),
            commutative=kernel.commutative,
            exclusive=isinstance(kernel, Scan) and kernel.exclusive,
            rows=rows,
            length=length,
            columns=columns,
        )
