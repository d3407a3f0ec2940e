"""A loop that runs on the device, with all that the model and the host code get for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.c_text import HostPrinter
from mdd_gpu.importer.emit.calls import Glue
from mdd_gpu.importer.emit.definitions import Definitions, Scope
from mdd_gpu.importer.emit.expectations import expectations
from mdd_gpu.importer.emit.kernels import KernelMaker
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.emit.weighing import busiest
from mdd_gpu.importer.recognize.grids import Grid
from mdd_gpu.importer.recognize.in_place import inputs_in_place
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, Variable


@dataclass(eq=False)
class Offload:
    loop: Node
    nest: Nest
    grid: Grid | None
    made: list[Interface]
    definitions: list[mm.Struct | mm.Function]
    prototype: str
    definition: str
    arguments: list[str]
    expectations: list[str]  # in C
    may_refuse: bool = True  # for another reason than its cost
    conditions: list[str] = field(default_factory=list)  # that the call site tests first
    pieces: list[Nest] = field(default_factory=list)  # of its kernels, if `nest` is not that of the only one
    pinned: set[Variable] = field(default_factory=set)  # see `Glue`

    @property
    def busiest(self) -> Nest:
        return busiest(self.pieces or [self.nest])

    @property
    def function(self) -> str:
        return f"mdd_{self.made[0].routine.name}"


def pointers_to_test(nest: Nest, scope: Scope) -> list[str]:
    """The call reads members and elements that the loop itself might never reach."""
    in_head = {node.variable for part in nest.loop.children[:2] for node in part.walk()}
    roots = (
        each.root
        for each in scope.used
        if each.root and each.root.type.kind == "pointer" and each.root not in in_head
    )
    return list(dict.fromkeys([*(each.spelled for each in roots if each.may_be_null), *nest.names.guards]))


def make_offload(nest: Nest, grid: Grid | None, definitions: Definitions, name: str) -> Offload:
    definitions.used.clear()
    maker = KernelMaker(nest, definitions, name, grid)
    return offload_for(nest, grid, maker.make(), maker.scope, in_place=inputs_in_place(nest))


def offload_for(
    nest: Nest,
    grid: Grid | None,
    made: Interface,
    scope: Scope,
    pieces: Sequence[Nest] = (),
    in_place: Mapping[Variable, Variable] | None = None,
) -> Offload:
    glue = Glue(nest, scope, grid)
    glue.pieces = pieces or [nest]
    glue.in_place = {
        given: output
        for given, output in (in_place or {}).items()
        if made.shapes.get(given) == made.shapes.get(output)
        and (given in made.origins) == (output in made.origins)
    }
    prototype, definition, arguments = glue.for_loop(made)
    conditions = [
        *(f"({HostPrinter(nest.names).text(each)}, 1)" for each in nest.names.preamble),
        *pointers_to_test(nest, scope),
        *(f"({each})" for each in nest.clauses.conditions if not nest.is_proved),
    ]
    return Offload(
        nest.loop,
        nest,
        grid,
        [made],
        list(scope.definitions.used),
        prototype,
        definition,
        arguments,
        expectations(nest.names, nest.arrays),
        glue.may_refuse or bool(conditions),
        conditions,
        list(pieces),
        glue.pinned,
    )
