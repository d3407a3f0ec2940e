"""Finds the inputs of a loop that may be the very array that it writes, as in `scale(x, x, n)`.

If each element is read only by the iteration that writes it, and before it does, the loop sees nothing but
the old values. The kernel can then read a snapshot. Any other overlap sends the loop back to the host.
"""

from __future__ import annotations

from collections.abc import Sequence

from mdd_gpu.importer.analysis.dependence import flat_index, has_row_pointers
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, Variable


def inputs_in_place(nest: Nest) -> dict[Variable, Variable]:
    """Each such input with its output. The iterations of the nest's heads must be independent."""
    pointers = [
        array for array in nest.arrays if array.type.kind == "pointer" and array in nest.names.mentions
    ]
    outputs = [array for array in pointers if nest.is_written(array) and not nest.atomics]
    inputs = (array for array in pointers if not nest.is_written(array))
    return {given: output for given in inputs for output in outputs if _reads_old_values(nest, given, output)}


def _reads_old_values(nest: Nest, given: Variable, output: Variable) -> bool:
    layouts = [[(layer.kind, layer.length) for layer in array.type.layers] for array in (given, output)]
    if layouts[0] != layouts[1] or given.type.leaf.name != output.type.leaf.name:
        return False
    reads, writes = nest.arrays[given], [access for access in nest.arrays[output] if access.writes]
    places = {(_element(nest, access), access.counters, access.is_in_callee) for access in (*reads, *writes)}
    if len(places) > 1 or writes[0].is_in_callee or not _is_visited_once(nest, writes[0]):
        return False
    return all(_comes_first(read.node, write.node, nest.loop) for read in reads for write in writes)


def _element(nest: Nest, access: Access) -> Sequence[Term]:
    return access.subscripts if has_row_pointers(access.array) else (flat_index(nest.names, access),)


def _is_visited_once(nest: Nest, write: Access) -> bool:
    """Each inner loop has to have an axis to itself."""
    leaves = {leaf for subscript in write.subscripts for leaf in subscript.leaves}
    if not all(leaf in write.counters or Term.of(leaf).is_invariant for leaf in leaves):
        return False
    inner = set(write.counters) - {head.counter for head in nest.heads}
    for counter in inner:
        rests = (
            subscript - Term.of(counter) * factor
            for subscript in write.subscripts
            if (factor := subscript.factor_of(counter).constant)
        )
        if all(rest.leaves & inner for rest in rests):
            return False
    loops = [node for node in write.node.ancestors() if node.kind in ("for", "while", "do")]
    return sum(loop.is_within(nest.loop) for loop in loops) == len(write.counters)


def _comes_first(read: Node, write: Node, loop: Node) -> bool:
    """Or else only one of the two happens. Both must be directly in the same loops."""
    around = [write, *write.ancestors()]
    chain = [read, *read.ancestors()]
    both = next(node for node in chain if node in around)
    own = [*chain[: chain.index(both)], *around[: around.index(both)]]
    if not both.is_within(loop) or any(node.kind in ("for", "while", "do") for node in own):
        return False
    sides = [both.children.index(nodes[nodes.index(both) - 1]) for nodes in (chain, around)]
    if both.is_change:
        return both.children[0] is write
    return (both.kind == "block" and sides[0] < sides[1]) or (both.kind == "if" and sides[1] > 0)
