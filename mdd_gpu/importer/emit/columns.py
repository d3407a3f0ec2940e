"""Makes a kernel of some of a loop's statements, with buffers that hold a value for each iteration."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.emit.definitions import Definitions
from mdd_gpu.importer.emit.kernels import KernelMaker
from mdd_gpu.importer.emit.reductions import Partial
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, Variable, callees
from mdd_gpu.ir.types import SCALARS


class Column(Partial):
    """An iteration starts with some lines, and leaves a variable in the port. Nothing reduces that."""

    def __init__(self, port: str, of: str, variable: str, opening: Sequence[str] = ()) -> None:
        self.port, self.type, self.variable, self.lines = port, of, variable, opening
        self.flags, self.starts = {}, {}

    def opening(self) -> Iterator[str]:
        yield from self.lines

    def closing(self, target: str) -> Iterator[str]:
        yield f"{target} = {self.variable};"


def part_of(
    nest: Nest, statements: Sequence[Node], without: Collection[Variable], unused: Collection[Node]
) -> Nest:
    """The nest with only these statements. Its kernel sees to the variables in `without` itself, and leaves
    out the accesses in `unused`."""
    whole = list(statements) == [nest.body]
    body = (
        nest.body
        if whole
        else replace(nest.body, kind="block", children=list(statements), operator="", parent=None)
    )
    nodes = {*body.walk(), *(node for function in callees(body) for node in function.nodes)} - set(unused)
    arrays = {
        array: own
        for array, accesses in nest.arrays.items()
        if (own := [a for a in accesses if a.node in nodes])
    }
    used = {nest.names.of(node) for node in nodes} - set(without)
    scalars = replace(
        nest.scalars,
        private=[variable for variable in nest.scalars.private if variable in used],
        reductions=[reduction for reduction in nest.scalars.reductions if reduction.variables[0] in used],
    )
    atomics = {node: update for node, update in nest.atomics.items() if update.target in nodes}
    heads = [*nest.heads[:-1], replace(nest.heads[-1], body=body)]
    return Nest(nest.names, nest.clauses, heads, nest.run, scalars, arrays, atomics)


class ColumnMaker(KernelMaker):
    def __init__(self, nest: Nest, definitions: Definitions, name: str, shared: Collection[Variable]) -> None:
        """`shared` are the arrays that other kernels of the routine use too, and that so stay whole."""
        super().__init__(nest, definitions, name)
        self.shared = shared
        self.columns: dict[Column, mm.Buffer] = {}

    def column(self, wanted: str, of: str, start: str) -> Column:
        """With a variable of its own."""
        name = self.scope.fresh(wanted)
        made = Column(self.scope.fresh(f"{wanted}s"), of, name, [f"{spelled_type(of)} {name} = {start};"])
        self.partials.append(made)
        return made

    def elementwise_arrays(self) -> list[Variable]:
        return [array for array in super().elementwise_arrays() if array not in self.shared]

    def needs_origin(self, array: Variable) -> bool:
        return array not in self.shared and super().needs_origin(array)

    def add_parts(self, shape: Sequence[str]) -> None:
        super().add_parts(shape)
        self.columns = {part: self.parts.pop(part) for part in self.partials if isinstance(part, Column)}


def spelled_type(of: str) -> str:
    return SCALARS[of].c if of in SCALARS else of


def port(name: str, of: str, direction: str = "in", shape: str = "") -> mm.Port:
    return mm.Port(name=name, type=of, shape=shape, direction=getattr(mm.Direction, direction.upper()))


def add_step(made: Interface, kernel: mm.Kernel, buffers: Sequence[mm.Buffer]) -> None:
    made.routine.steps.append(made.launch(kernel, buffers))
