"""Prepares a stencil's kernel. Its update is a function, so all names here are our own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.host_code import taken_parameters
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.patterns import own_names
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ir.types import INT64
from mdd_gpu.passes.stencils import StencilUse
from mdd_gpu.passes.traits import as_triple, traits_of

# What the templates declare.
_OWN_NAMES = """Cell Read Result Visit X Y Z at cell changes contains end exists held index is_harmless
    is_last is_outside is_star level next now outside own pass passes program read reads shares size span
    stencil steps tiles tx ty tz update visit writes x x0 y y0 z z0"""
# So many threads keep a large GPU busy, with little left over at the end.
_WANTED_THREADS = 1 << 18


class StencilBuilder:
    def __init__(self, symbols: Symbols, use: StencilUse, translator: Translator | None) -> None:
        self.symbols, self.use, self.translator, kernel = symbols, use, translator, use.kernel
        self.traits, self.stem = traits_of(symbols.program, kernel), symbols.stem_of(kernel)
        self.function = translator.function(kernel.update) if translator else symbols.function(kernel.update)
        self.name, self.description = (
            symbols.cpp.take(identifier(f"{self.stem}_{end}", "my")) for end in ("kernel", "stencil")
        )
        self.namer = own_names(symbols, {*_OWN_NAMES.split(), self.function, self.name, self.description})
        self.names = {port.name: self.namer.take(port.name) for port in kernel.ports}
        self.extents = []
        for axis, extent in enumerate(kernel.shape):
            self.extents.append(self.namer.take(extent.name if isinstance(extent, ex.Name) else f"n{axis}"))
            self.names |= {extent.name: self.extents[-1]} if isinstance(extent, ex.Name) else {}
        self.names |= {each.name: self.namer.take(each.name) for each in use.scalars}
        self.fields = {port: self.field(port) for port in kernel.fields}
        # The shared C++ code always walks along z.
        self.letters = ("x", "yx" if translator else "zx", "zyx")[self.traits.rank - 1]

    def field(self, port: ir.Port) -> view.Grid:
        kernel, rank, own = self.use.kernel, self.traits.rank, self.names[port.name]
        read = self.symbols.program.facts_of(kernel.update).neighbourhood.offsets.get(port.name, ())
        offsets = tuple(sorted({(0,) * rank, *read}))
        triples = [as_triple(offset, 0) for offset in offsets]

        def named(end: str) -> str:
            return self.namer.take(f"{own.rstrip('_')}_{end}")

        return view.Grid(
            own,
            self.symbols.type(port.type),
            is_read=port.reads,
            target=named("next") if port.reads and port.writes else own * port.writes,
            outside=named("outside") if port in kernel.outside else "",
            offsets=offsets,
            box=tuple((min(axis), max(axis)) for axis in zip(*triples, strict=True)),
            is_shared=any(any(each[rank > 1 :]) for each in offsets),
            near=named("near"),
            tile=named("tile"),
            value=named("value"),
            spare=named("spare"),
        )

    def scalars(self) -> Iterator[view.Variable]:
        yield from (self.symbols.scalar(each, INT64) for each in self.extents)
        yield from (self.symbols.scalar(self.names[each.name], each.type) for each in self.use.scalars)
        yield from (
            self.symbols.scalar(self.fields[port].outside, port.type) for port in self.use.kernel.outside
        )

    def pointers(self) -> Iterator[view.Variable]:
        """An inout field has two."""
        for port in self.use.kernel.ports:
            of, source = self.symbols.type(port.type), self.names[port.name]
            if port.reads:
                yield view.Variable(source, of, f"const {of.c} *{source}", is_array=True, on_device=True)
            if port.writes:
                target = self.fields[port].target
                yield view.Variable(target, of, f"{of.c} *{target}", is_array=True, on_device=True)

    def buffers(self) -> Iterator[view.Variable]:
        """What the launcher takes. On a device it exchanges an inout field's memory with a second grid's."""
        for port in self.use.kernel.ports:
            given = self.symbols.pointer(self.names[port.name], port, ir.DEVICE)
            if port.reads and port.writes and not self.symbols.platform.runs_on_host:
                yield replace(given, declaration=f"mdd::DeviceBuffer<{port.type.c}> &{given.name}")
            elif port not in dict(self.use.constants):
                yield given

    def operands(self) -> tuple[view.CellOperand, ...]:
        kernel = self.use.kernel
        found = {own: view.CellOperand("value", ours) for own, ours in self.names.items()}
        for own, letter in zip(kernel.indices, self.letters, strict=True):
            found[own] = view.CellOperand("index", letter)
        for port, field in self.fields.items():
            found[port.name] = view.CellOperand("field", field.name, field)
            if port.writes:
                found[next_name(port.name) if port.reads else port.name] = view.CellOperand(
                    "result", field.name, field
                )
        return tuple(found[each.name] for each in taken_parameters(self.symbols.program, kernel.update))

    def axes(self) -> Iterator[view.GridAxis]:
        tiling, traits = self.use.tiling, self.traits
        sizes = list(zip(tiling.useful, tiling.halo, tiling.threads, tiling.cells, strict=True))
        reaches = zip(
            self.letters, self.extents, self.use.kernel.edges, traits.below, traits.above, strict=True
        )
        for reach, size in zip(reaches, [*sizes[: traits.rank - 1], sizes[-1]], strict=True):
            yield view.GridAxis(*reach, *size)

    def build(self) -> view.Stencil:
        symbols, use, kernel, tiling = self.symbols, self.use, self.use.kernel, self.use.tiling
        constants = tuple(
            view.ConstantPort(self.names[port.name], symbols.constants[buffer], True)
            for port, buffer in use.constants
        )
        members = (*self.pointers(), *self.scalars())
        parameters = tuple(
            self.translator.variable(each, writes=not each.declaration.startswith("const "))
            if self.translator
            else each
            for each in members
            if each.name not in {port.name for port in constants}
        )
        taken = (*self.buffers(), *self.scalars(), *[symbols.scalar("steps", INT64)] * use.is_repeated)
        arguments = tuple(each.name for each in parameters)
        return view.Stencil(
            key=kernel.key,
            label=kernel.name,
            name=self.name,
            description=self.description,
            doc=kernel.doc,
            strategy=tiling.title.capitalize(),
            reason=tiling.reason,
            engine=tiling.engine,
            depth=tiling.depth,
            is_repeated=use.is_repeated,
            is_star=self.traits.is_star,
            is_harmless=self.traits.is_harmless,
            spare_plane=tiling.spare_plane,
            block_threads=math.prod(tiling.threads),
            wanted_tiles=_WANTED_THREADS // math.prod(tiling.threads) * (tiling.engine == "registers"),
            lanes=64 // min(self.traits.read_sizes),
            axes=tuple(self.axes()),
            fields=tuple(self.fields.values()),
            members=members,
            parameters=parameters,
            constants=constants,
            function=self.function,
            operands=self.operands(),
            launcher=view.Launcher(symbols.private(f"launch_{self.stem}"), taken, arguments, "", "", ""),
        )
