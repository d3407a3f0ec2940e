"""Refuses the C++ that no kernel can have; see `source.cpp` for what the rest has become."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mdd_gpu.importer.analysis.operand_order import OperandOrder
from mdd_gpu.importer.source.cpp.nodes import places_in
from mdd_gpu.importer.source.cpp.sizes import UNKNOWN_SIZE
from mdd_gpu.importer.source.syntax import CType, Node, PassedOverError, RefusedError

if TYPE_CHECKING:
    from mdd_gpu.importer.analysis.uses import Names

# For a call into the library: why a kernel cannot make it, and what would do in its place.
_CALLS = {
    r"std::vector::(push_back|emplace_back|insert|resize)": (
        "which changes the vector's size",
        "give the vector its size before the loop, and assign to its elements",
    ),
    r"std::(vector|array)::at": ("which can throw", "use [] in its place"),
    r"std::vector::vector|operator (new|delete)": (
        "which allocates",
        "use a std::array, or one vector that is made before the loop",
    ),
    UNKNOWN_SIZE: ("of a vector that is not known before it starts", "keep the size in a variable"),
    r"std::(\w+stream::|operator(<<|>>)).*": (
        "which does input or output",
        "move that into a loop of its own",
    ),
    r".*(::|\(\)).*": ("which a kernel cannot call", ""),
}


def check_objects(names: Names) -> None:
    program, loop = names.program, names.root
    if not program.has_cpp:
        return
    obstacles = (program.symbols.obstacles.get(node) for node in (loop, *loop.ancestors()))
    if obstacle := program.function_of(loop).obstacle or next(filter(None, obstacles), ""):
        raise PassedOverError(obstacle)
    parts = [
        ("", names.own_nodes),
        *((f" in {each.name}", names.called_nodes[each]) for each in names.functions),
    ]
    order = OperandOrder(node for _, nodes in parts for node in nodes)
    for where, nodes in parts:
        for node in nodes:
            _check_node(node, where)
            order.check(node, where)
    for variable in (variable for variable in names.mentions if variable not in names.inner):
        root = variable.root or variable
        if root.storage == "thread" and any(of.cpp == "vector" for of in variable.type.layers):
            raise PassedOverError(f"each thread has its own '{root.name}'")
        if not _can_be_passed(variable.type):
            raise RefusedError(
                f"'{variable.spelled}' leads to vectors, and is no vector of vectors of numbers or structs"
            )
        if holder := variable.container:
            if holder in names.inner or (holder in names.changes and holder.type.kind == "pointer"):
                raise RefusedError(f"{variable.spelled} is not known before it starts")
            names.check_reach([holder])
            names.guards += [variable.condition] if variable.condition else []


def _check_node(node: Node, where: str) -> None:
    if node.kind == "other" and node.name:
        raise RefusedError(f"it has {node.name}{where}", node)
    if node.kind == "call" and not node.function:
        for pattern, (reason, advice) in _CALLS.items():
            if re.fullmatch(pattern, node.name):
                name = node.name.removeprefix("::").removesuffix("()")
                raise RefusedError(f"it calls {name}{where}, {reason}", node, advice)
    if node.kind == "assign" and node.type.cpp in ("vector", "reference"):
        raise RefusedError(f"it changes a vector, or a pointer through a reference{where}", node)
    if node.kind == "step" and node.children[0].type.cpp == "reference":
        raise RefusedError(f"it changes a pointer through a reference{where}", node)
    if node.kind == "declare" and node.variable and node.variable.type.cpp == "reference":
        for place in (place for value in node.children for place in places_in(value)):
            if place.variable and place.variable.is_changed:
                raise RefusedError(f"it has a reference to the pointer '{place.variable.name}'{where}", node)


def _can_be_passed(of: CType) -> bool:
    """A table of vectors is no table of pointers, and the call makes one only for the plainest."""
    inner = [layer.cpp == "vector" for layer in of.layers[1:]]
    return not any(inner) or (of.cpp == "vector" and inner == [True, False])
