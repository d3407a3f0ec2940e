"""Makes a loop over one row or column, such as `u[0][j] = ...`, a nest over the grid that it lies in."""

from __future__ import annotations

from itertools import count

from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.turns import duplicate, joined, name_at
from mdd_gpu.importer.source.syntax import INT, VOID, Node, RefusedError, Variable


def _subscripts(element: Node) -> list[Node]:
    return [*_subscripts(element.children[0]), element.children[1]] if element.kind == "index" else []


def with_axis_added(nest: Nest) -> Node:
    """The nest, which must be a copy, gets a loop of one iteration around it."""
    loop, rank = nest.loop, len(nest.heads) + 1
    write = next(access for access in nest.run.accesses if access.writes)
    fixed = [axis for axis, subscript in enumerate(write.subscripts) if subscript.is_invariant]
    indices = _subscripts(write.node)[-rank:]
    if len(fixed) != 1 or not len(write.subscripts) == len(indices) == rank or write.is_in_callee:
        raise RefusedError("a step goes through only a part of the grid's axes", loop)
    axis = fixed[0]
    taken = {variable.name for variable in (*nest.names.mentions, *nest.names.inner)}
    name = next(name for name in ("rim" + "_" * n for n in count()) if name not in taken)
    place, counter = indices[axis], Variable(name, INT)
    used = (variable for node in place.walk() if (variable := nest.names.of(node)))
    if place.type.name != INT.name or not all(map(nest.names.is_invariant, used)) or place.has_effects():
        raise RefusedError("a step goes through only a part of the grid's axes", loop)

    def node(kind: str, operator: str, *children: Node) -> Node:
        of = VOID if kind in ("for", "declarations") else INT
        return joined(Node(kind, of, loop.file, loop.line, loop.start, operator=operator), children)

    counter.declaration = node("declare", "", duplicate(place))
    counter.declaration.variable = counter
    test = node("binary", "<=", name_at(loop, counter), duplicate(place))
    for access in nest.run.accesses:
        own = _subscripts(access.node)[-rank:]
        is_beside = (
            len(access.subscripts) == len(own) == rank and access.subscripts[axis] == write.subscripts[axis]
        )
        if is_beside and not access.is_in_callee and (element := own[axis].parent):
            element.children[1] = joined(name_at(element, counter), [], parent=element)
    block = loop.parent
    assert block
    position = block.children.index(loop)
    outer = node(
        "for",
        "",
        node("declarations", "", counter.declaration),
        test,
        node("step", "x++", name_at(loop, counter)),
        loop,
    )
    outer.parent, block.children[position] = block, outer
    return outer
