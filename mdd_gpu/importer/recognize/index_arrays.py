"""Finds the array of integers that holds another's indices, as `places` does in `x[places[i]]`.

Such indices may go anywhere in their allocation. If other arrays are cut from that too, the program looks
through the integers to see how far they really go.
"""

from __future__ import annotations

from dataclasses import dataclass

from mdd_gpu.importer.analysis.dependence import has_row_pointers
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, Variable


@dataclass(frozen=True)
class IndexArray:
    array: Variable
    holds_ends: bool = False  # so that the greatest is no index, as in `k < starts[row + 1]`


def index_array_of(nest: Nest, array: Variable) -> IndexArray | None:
    """The indices of all accesses lie between its least and its greatest element."""
    found = {
        _source(nest, access.node.children[1])
        if access.node.kind == "index" and nest.names.of(access.node.children[0]) is array
        else None
        for access in nest.arrays[array]
    }
    return found.pop() if len(found) == 1 and len(array.type.layers) == 2 else None


def _source(nest: Nest, value: Node) -> IndexArray | None:
    if value.kind == "index":
        load = next((access for access in nest.run.accesses if access.node is value), None)
        is_plain = load and not (load.members or has_row_pointers(load.array) or nest.is_written(load.array))
        return (
            IndexArray(load.array)
            if load and is_plain and value.type.kind == "int" and value.type.size >= 4
            else None
        )
    variable = value.variable if value.kind == "name" else None
    if not variable or variable in nest.names.addressed:
        return None
    found = _between(nest, variable, value)
    declaration = variable.declaration
    if (
        not found
        and variable in nest.names.inner
        and variable not in nest.names.changes
        and declaration
        and declaration.kind == "declare"
    ):
        found = _source(nest, declaration.children[0]) if declaration.children else None
    return found if found and found.array.type.leaf.size <= variable.type.size else None


def _between(nest: Nest, variable: Variable, use: Node) -> IndexArray | None:
    """For the counter of `for (k = starts[row]; k < starts[row + 1]; k++)`."""
    for loop in use.ancestors():
        counter = nest.run.counters.get(loop)
        if counter and counter.variable is variable and use.is_within(loop.children[3]):
            first, test = loop.children[:2]
            start = first.children[0] if first.kind == "declarations" and len(first.children) == 1 else first
            if (
                start.kind not in ("declare", "assign")
                or test.operator != "<"
                or test.children[0].variable is not variable
            ):
                return None
            low, high = _source(nest, start.children[-1]), _source(nest, test.children[1])
            return (
                IndexArray(low.array, holds_ends=True) if low and high and low.array is high.array else None
            )
    return None
