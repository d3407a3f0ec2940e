"""What the templates are told about a stencil's kernel, whatever its language."""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.embedding import alignment_for
from mdd_gpu.generate.launchers import LauncherSpeller, constant_ports
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.stencils.description import Describer, Description
from mdd_gpu.generate.stencils.opencl import StencilWriter
from mdd_gpu.generate.stencils.scope import Scope
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import host
from mdd_gpu.ops.stencil.lowering import StencilCode
from mdd_gpu.ops.stencil.time_step import Grid


class StencilBuilder:
    def __init__(
        self, symbols: Symbols, launcher: host.Launcher, code: StencilCode, translator: Translator | None
    ) -> None:
        self.symbols, self.code, self.translator, self.time_step = (
            symbols,
            code,
            translator,
            code.use.time_step,
        )
        self.stem = "_".join(map(symbols.stem_of, self.time_step.kernels)) + symbols.version_of(launcher)
        self.name, self.struct = (
            symbols.cpp.take(identifier(f"{self.stem}_{end}", "my")) for end in ("kernel", "stencil")
        )
        self.scope = Scope(
            symbols, launcher, code, (translator or symbols).function, [self.name, self.struct]
        )
        self.speller = LauncherSpeller(symbols, launcher, self.scope.names, {"": self.name})

    def field(self, grid: Grid) -> view.Grid:
        inputs = [read for stage in self.time_step.stages for read in stage.inputs if read.grid == grid]
        offsets = {(0,) * self.time_step.rank}.union(*(read.reading.offsets for read in inputs))
        return view.Grid(
            self.scope.name(grid),
            self.symbols.type(grid.type),
            is_read=grid.is_loaded,
            target=self.scope.target(grid),
            outside=next((self.scope.values(read.outside)[0] for read in inputs if read.outside), ""),
            offsets=tuple(sorted(offsets)),
        )

    def axis(self, axis: int) -> view.GridAxis:
        kinds = {
            edge.kind
            for stencil in self.time_step.stencils
            for field in stencil.fields
            if field.reads and field is not stencil.mask
            for edge in stencil.edges[field][axis]
        }
        edge = kinds.pop() if len(kinds) == 1 else "mixed"
        return view.GridAxis(
            self.scope.letters[axis], self.scope.extents[axis], edge, *self.time_step.reach[axis]
        )

    def internals(self) -> Description | str:
        if self.translator is None:
            return Describer(self.scope).describe(self.struct, map(self.speller.parameter, self.code.members))
        return StencilWriter(self.scope, self.translator).body()

    def launcher(self) -> view.Launcher:
        launcher = self.speller.build(self.symbols.private(f"launch_{self.stem}"))
        if not self.speller.owners:
            return launcher
        shapes = {
            self.code.labels[grid]: tuple(
                f"{extent} - 1" if short else extent
                for extent, short in zip(self.scope.extents, grid.shortfall, strict=True)
            )
            for grid in self.time_step.grids
        }
        alignment = alignment_for(self.symbols.program, self.time_step.kernels)
        return replace(
            launcher, on_pointers=self.speller.on_pointers(launcher, shapes, alignment, self.scope.namer)
        )

    def build(self) -> view.Stencil:
        use, kernels, launcher = self.code.use, self.time_step.kernels, self.launcher()
        constants = ((self.scope.source(array), buffer) for array, buffer in use.constants)
        return view.Stencil(
            key=use.kernel.key,
            label=" + ".join(kernel.name for kernel in kernels),
            name=self.name,
            doc="\n".join(dict.fromkeys(kernel.doc for kernel in kernels if kernel.doc)),
            strategy=use.tiling.title.capitalize(),
            reason=use.tiling.reason,
            depth=use.tiling.depth,
            is_repeated=use.is_repeated,
            axes=tuple(map(self.axis, range(self.time_step.rank))),
            fields=tuple(map(self.field, self.time_step.grids)),
            parameters=launcher.starts[0].parameters,
            constants=constant_ports(self.symbols, constants),
            function=self.scope.functions[use.kernel.update],
            launcher=launcher,
            internals=self.internals(),
        )
