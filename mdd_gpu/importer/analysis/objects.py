"""Refuses the C++ that no kernel can have; see `source.cpp` for what the rest has become."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import permutations
from typing import TYPE_CHECKING

from mdd_gpu.importer.source.cpp.nodes import places_in
from mdd_gpu.importer.source.cpp.sizes import UNKNOWN_SIZE
from mdd_gpu.importer.source.syntax import (
    CType,
    Function,
    Node,
    PassedOverError,
    RefusedError,
    Variable,
    callees,
    root_of,
)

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
    for function in (None, *names.functions):
        for node in names.called_nodes[function] if function else names.own_nodes:
            _check_node(node, f" in {function.name}" if function else "")
    for variable in (variable for variable in names.mentions if variable not in names.inner):
        root = variable.root or variable
        if root.storage == "thread" and any(of.cpp == "vector" for of in variable.type.layers):
            raise PassedOverError(f"each thread has its own '{root.name}'")
        if not _can_be_passed(variable.type):
            raise RefusedError(
                f"'{variable.spelled}' holds vectors, and is no std::vector of vectors of numbers or structs"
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
    if node.file.is_cpp and (node.kind in ("call", "assign", "index") or node.operator in ("<<", ">>")):
        _check_order(node, where)


def _check_order(node: Node, where: str) -> None:
    """C++ orders the operands of these, or of a call in braces, and a kernel's language may not.

    A reference that has become a copy would also miss what the other arguments do to its place.
    """
    for first, second in permutations(node.children, 2):
        for changed in filter(None, _changed_by(first)):
            is_target = node.kind == "assign" and second is node.children[0]
            mentioned = [part.variable for part in second.walk() if part.variable]
            if changed in mentioned[is_target:]:
                reason = f"one operand changes '{changed.name}', which another uses{where}"
                raise RefusedError(reason, node, "work them out in statements of their own")


def _changed_by(value: Node) -> Iterator[Variable | None]:
    """Or the pointers through which it changes something."""
    for node in value.walk():
        places = node.children[:1] if node.is_change else []
        if (function := node.function) and function.has_pointers and _writes_through_pointers(function):
            pairs = zip(function.parameters, node.children, strict=False)
            places = [given for to, given in pairs if to.type.target and not to.type.leaf.is_const]
        for place in places:
            yield next((part.variable for part in place.walk() if part.variable), None)


def _writes_through_pointers(function: Function) -> bool:
    return any(
        node.fills_memory or (node.is_change and not root_of(node.children[0]).variable)
        for each in (function, *callees(function.body))
        for node in each.nodes
    )


def _can_be_passed(of: CType) -> bool:
    """A table of vectors is no table of pointers, and the call makes one only for the plainest."""
    inner = [layer.cpp == "vector" for layer in of.layers[1:]]
    return not any(inner) or (of.cpp == "vector" and inner == [True, False])
