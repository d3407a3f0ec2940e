"""The names in a time step's kernel. The model's code is in functions, so they are all our own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mdd_gpu.generate import context as view
from mdd_gpu.generate.launchers import name_all, shared_scope
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ops.stencil.geometry import INNER, uses_inner
from mdd_gpu.ops.stencil.lowering import StencilCode
from mdd_gpu.ops.stencil.time_step import Grid, Input, Number, Stage, Table


class Fold(NamedTuple):
    """The names for a grid of which only partial results are stored."""

    grid: Grid
    type: view.ElementType
    partials: str
    combine: str
    identity: str


class Scope:
    def __init__(
        self,
        symbols: Symbols,
        launcher: host.Launcher,
        code: StencilCode,
        function_name: Callable[[ir.Function], str],
        taken: Sequence[str],
    ) -> None:
        self.symbols, self.code, self.time_step = symbols, code, code.use.time_step
        self.functions = {
            function: function_name(function)
            for kernel in self.time_step.kernels
            for function in kernel.functions
        }
        if (folded := self.time_step.folded) and folded.reduce:
            self.functions |= {function: function_name(function) for function in folded.reduce.functions}
        self.namer = shared_scope(symbols, launcher, [*self.functions.values(), *taken])
        self.names = name_all(
            launcher, self.namer, [*(member.name for member in code.members), *code.labels.values()]
        )
        self.letters = "zyx"[-self.time_step.rank :]
        self.extents = [self.names[extent.name] for extent in code.extents]

    def name(self, array: Grid | Table) -> str:
        return self.names[self.code.labels[array]]

    def source(self, array: Grid | Table) -> str:
        return self.names[self.code.sources[array].name]

    def target(self, grid: Grid) -> str:
        return self.names[self.code.targets[grid].name] if grid.is_stored else ""

    def fold(self) -> Fold | None:
        if not ((grid := self.time_step.folded) and grid.reduce):
            return None
        combine, identity = (self.functions[function] for function in grid.reduce.functions)
        return Fold(grid, self.symbols.type(grid.type), self.target(grid), combine, identity)

    def values(self, number: Number) -> list[str]:
        """For each step of a pass, if it varies."""
        return [self.names[name.name] for name in self.code.numbers[number]]

    def derived(self, name: str, purpose: str) -> str:
        return self.namer.take(f"{name.rstrip('_')}_{purpose}")

    def operands(
        self,
        stage: Stage,
        function: ir.Function,
        given: Mapping[str, str],
        indices: Sequence[str],
        spell: Callable[[Number], str],
    ) -> list[str]:
        """Of a stage's update or edge. `given` has those for its cells."""
        found = self._spelled(stage, spell)
        for axis, name in enumerate(stage.kernel.indices):
            found[name] = stage.kernel.whole_index(axis, indices[axis], found.__getitem__)
        found |= given
        return [found[taken.name] for taken in self.symbols.program.taken_parameters(function)]

    def guard(self, stage: Stage, indices: Sequence[str], spell: Callable[[Number], str]) -> str:
        """What stands before the call of a body that must not run on the wrong cells of a rank's part."""
        tests = []
        for index, window in zip(indices, stage.kernel.windows, strict=False):
            if window.own:
                begin, end = map(self._spelled(stage, spell).get, window.own)
                tests.append(f"{index} >= {begin} && {index} < {end}")
        return f"if ({' && '.join(tests)}) " if tests else ""

    def _spelled(self, stage: Stage, spell: Callable[[Number], str]) -> dict[str, str]:
        found = {}
        for name, operand in stage.operands:
            if isinstance(operand, Table):
                found[name] = self.source(operand)
            else:
                found[name] = self.extents[operand] if isinstance(operand, int) else spell(operand)
        return found

    def edge_value(
        self,
        stage: Stage,
        read: Input,
        edge: ir.Edge,
        inner: str,
        indices: Sequence[str],
        spell: Callable[[Number], str],
    ) -> str:
        """Empty for 0."""
        if edge.function:
            operands = self.operands(
                stage, edge.function, {INNER: inner} if uses_inner(edge) else {}, indices, spell
            )
            return f"{self.functions[edge.function]}({', '.join(operands)})"
        return spell(read.outside) if edge.kind == "constant" and read.outside else ""


def result_name(stage: Stage, port: ir.Port) -> str:
    """What the model's code calls the new value."""
    return next_name(port.name) if port.reads and isinstance(stage.kernel, ir.Stencil) else port.name
