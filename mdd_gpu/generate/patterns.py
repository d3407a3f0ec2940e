"""Prepares the kernel for a sweep of patterns. Its code is in functions, so all names here are our own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.host_code import taken_parameters
from mdd_gpu.generate.naming import Namer, identifier, reserved_in_cpp
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.program import functions_of
from mdd_gpu.ir.types import Type
from mdd_gpu.passes.sweeps import Slot, Stage, Sweep

_VECTOR_BYTES = 16
# What the templates declare.
_OWN_NAMES = """at begin combine count end first flags identity item items lane last left load part partials
    pass passes program results right line span sum sums target tiles totals"""


def _width(types: Sequence[Type]) -> int:
    """So that the widest element fills a 128-bit access."""
    sizes = [each.size for each in types]
    return max(_VECTOR_BYTES // max(sizes), 1) if all(size & (size - 1) == 0 for size in sizes) else 1


def _product(extents: Sequence[str]) -> str:
    return " * ".join(extents) or "1"


def _index_value(flat: str, extents: Sequence[str], axis: int) -> str:
    faster = extents[axis + 1 :]
    value = (
        flat
        if not faster
        else f"{flat} / {faster[0]}"
        if len(faster) == 1
        else f"{flat} / ({_product(faster)})"
    )
    return f"{value} % {extents[axis]}" if axis else value


def own_names(symbols: Symbols, taken: set[str]) -> Namer:
    """For a scope that is spelled in device code and in host code alike."""

    def is_reserved(name: str) -> bool:
        return reserved_in_cpp(name) or symbols.language.reserved(name) or symbols.platform.reserves(name)

    return Namer(is_reserved, taken | {symbols.context} | symbols.declared | set(symbols.dtypes.values()))


class PatternBuilder:
    def __init__(self, symbols: Symbols, sweep: Sweep, translator: Translator | None) -> None:
        self.symbols, self.program, self.sweep, self.translator = symbols, symbols.program, sweep, translator
        self.functions = {
            each: translator.function(each) if translator else symbols.function(each)
            for stage in sweep.stages
            for each in functions_of(stage.kernel)
        }
        stems = [symbols.stem_of(stage.kernel) for stage in sweep.stages]
        stem = identifier("_".join(stems) if len(stems) <= 3 else f"{stems[0]}_to_{stems[-1]}", "my")
        self.name, self.second = (
            symbols.cpp.take(f"{stem}_{suffix}") for suffix in ("kernel", "partials_kernel")
        )
        self.launcher_name = symbols.private(f"launch_{stem}")
        taken = {*_OWN_NAMES.split(), *self.functions.values(), self.name, self.second}
        self.locals = own_names(symbols, taken)
        self.pointers = [self.locals.take(slot.name) for slot in sweep.slots]
        self.scalars = [symbols.scalar(self.locals.take(name), of) for name, of in sweep.scalars]
        self.extents = [each.name for each in self.scalars[: sweep.rank]]
        self.streams = {
            number: view.Stream(
                name,
                self.locals.take(f"{name.rstrip('_')}_value"),
                symbols.type(slot.type),
                slot.loads,
                slot.stores,
            )
            for number, (name, slot) in enumerate(zip(self.pointers, sweep.slots, strict=True))
            if not slot.is_whole
        }
        self.indices: dict[int, str] = {}

    def build(self) -> view.Pattern:
        stages, slots = self.sweep.stages, list(zip(self.pointers, self.sweep.slots, strict=True))
        last = stages[-1].kernel
        maps = tuple(self.map(stage, stage.kernel) for stage in stages if isinstance(stage.kernel, ir.Map))
        fold = self.fold(stages[-1], last) if isinstance(last, ir.Fold) else None
        pointers = [self.pointer(name, slot) for name, slot in slots if slot.is_argument]
        parameters = tuple(
            self.translator.variable(each, writes=not each.declaration.startswith("const "))
            if self.translator
            else each
            for each in (*pointers, *self.scalars)
            if not (fold and each.name == fold.result)
        )
        if self.translator:
            pointers = [replace(each, declaration=f"cl_mem {each.name}") for each in pointers]
        reached = [*self.functions, *self.program.functions_reached(self.functions)]
        has_loop = any(self.program.facts_of(each).has_loop for each in reached)
        gathers = any(
            port.shape for stage in stages if isinstance(stage.kernel, ir.Map) for port in stage.kernel.whole
        )
        moved = [slot.type for _, slot in slots if not slot.is_whole and (slot.loads or slot.stores)]
        # A fold's width decides how it groups, which fusion must not change. Threads that loop or gather
        # do better with one element each.
        width = (
            _width([last.source.type])
            if isinstance(last, ir.Fold)
            else 1
            if has_loop or gathers or not moved
            else _width(moved)
        )
        indices = sorted(self.indices.items())
        has_lines = (
            last.axis == len(self.extents) - 1 - self.sweep.is_batched
            if isinstance(last, ir.Reduce)
            else self.symbols.platform.maps_by_lines
        )
        by_lines = has_lines and bool(indices) and len(self.extents) > 1
        launcher_parameters = (*pointers, *self.scalars)
        return view.Pattern(
            key=last.key,
            label=" + ".join(stage.kernel.name for stage in stages),
            name=self.name,
            doc="\n".join(
                filter(None, [*dict.fromkeys(stage.kernel.doc for stage in stages), self.fusion_note()])
            ),
            kind="map" if fold is None else type(last).__name__.lower(),
            parameters=parameters,
            constants=tuple(
                view.ConstantPort(name, self.symbols.constants[slot.constant], True)
                for name, slot in slots
                if slot.constant
            ),
            extents=tuple(self.extents),
            count=_product(self.extents),
            indices=tuple((name, self.index(axis, by_lines=by_lines)) for axis, name in indices),
            by_lines=by_lines,
            streams=tuple(self.streams.values()),
            maps=maps,
            fold=fold,
            width=width,
            is_uneven=has_loop,
            launcher=view.Launcher(
                self.launcher_name, launcher_parameters, tuple(each.name for each in parameters), "", "", ""
            ),
        )

    def index(self, axis: int, *, by_lines: bool) -> str:
        if not by_lines:
            return _index_value("at", self.extents, axis)
        *slower, last = self.extents
        return f"at - line * {last}" if axis == len(slower) else _index_value("line", slower, axis)

    def fusion_note(self) -> str:
        if len(self.sweep.stages) == 1:
            return ""
        unstored = ", ".join(
            stream.name for stream in self.streams.values() if not (stream.loads or stream.stores)
        )
        note = f"Runs {', then '.join(stage.kernel.name for stage in self.sweep.stages)} in one pass"
        return f"{note}, without storing {unstored}." if unstored else f"{note}."

    def pointer(self, name: str, slot: Slot) -> view.Variable:
        declaration = f"{'' if slot.stores else 'const '}{slot.type.c} *{name}"
        return view.Variable(name, self.symbols.type(slot.type), declaration, is_array=True, on_device=True)

    def scalars_of(self, stage: Stage) -> dict[str, view.Operand]:
        numbers = zip(stage.kernel.parameters, stage.scalars, strict=True)
        return {
            each.name: view.Operand(self.scalars[number].name)
            for each, number in numbers
            if number is not None
        }

    def call(self, function: ir.Function, operands: Mapping[str, view.Operand]) -> view.Application:
        given = tuple(operands[each.name] for each in taken_parameters(self.program, function))
        return view.Application(self.functions[function], given)

    def map(self, stage: Stage, kernel: ir.Map) -> view.Application:
        operands = self.scalars_of(stage)
        for port, number in zip(kernel.ports, stage.slots, strict=True):
            if stream := self.streams.get(number):
                operands[port.name] = view.Operand(stream.value, True, port.writes)
            else:
                operands[port.name] = view.Operand(self.pointers[number])
        wanted = {each.name for each in taken_parameters(self.program, kernel.element)}
        for axis, name in enumerate(kernel.indices, self.sweep.is_batched):
            if name in wanted:
                if axis not in self.indices:
                    self.indices[axis] = self.locals.take(name)
                operands[name] = view.Operand(self.indices[axis])
        return self.call(kernel.element, operands)

    def fold(self, stage: Stage, kernel: ir.Fold) -> view.Fold:
        slots = dict(zip(kernel.ports, stage.slots, strict=True))
        scalars = self.scalars_of(stage)
        names = {each.name for each in scalars.values()}
        used = [each for each in self.scalars if each.name in names]
        axis = kernel.axis if isinstance(kernel, ir.Reduce) else None
        start = int(self.sweep.is_batched)
        first, end = (start, len(self.extents)) if axis is None else (start + axis, start + axis + 1)
        return view.Fold(
            type=self.symbols.type(kernel.source.type),
            source=self.streams[slots[kernel.source]],
            result=self.pointers[slots[kernel.result]],
            operator=self.call(
                kernel.operator, {**scalars, "a": view.Operand("left"), "b": view.Operand("right")}
            ),
            identity=self.call(kernel.neutral, scalars),
            scalars=tuple(self.translator.variable(each) if self.translator else each for each in used),
            commutative=kernel.commutative,
            exclusive=isinstance(kernel, ir.Scan) and kernel.exclusive,
            rows=_product(self.extents[:first]),
            length=_product(self.extents[first:end]),
            columns=_product(self.extents[end:]),
            second_kernel=self.second,
        )
