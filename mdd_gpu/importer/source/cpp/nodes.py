"""Makes nodes that the text does not have. Each takes its place from a node that it does have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdd_gpu.importer.source.syntax import VOID, CType, Function, Node, Variable, root_of

SIZE = CType("int", "uint64", 8, "unsigned long long")
PLACES = ("name", "index", "member")
SELECTS = "selects"  # the operator of a call that gives one of its arguments itself, as std::min does


def made(kind: str, of: CType, at: Node, *children: Node, operator: str = "", name: str = "") -> Node:
    return adopt(Node(kind, of, at.file, at.line, at.start, operator=operator, name=name), children)


def adopt(node: Node, children: Sequence[Node]) -> Node:
    node.children = list(children)
    for child in children:
        child.parent = node
    return node


def become(node: Node, other: Node) -> None:
    """In its place in the tree."""
    node.kind, node.type, node.operator, node.name = other.kind, other.type, other.operator, other.name
    node.value, node.variable, node.function = other.value, other.variable, other.function
    adopt(node, other.children)


def number(value: float, of: CType, at: Node) -> Node:
    return Node("number", of, at.file, at.line, at.start, value=value)


def mention(variable: Variable, at: Node) -> Node:
    return Node("name", variable.type, at.file, at.line, at.start, variable=variable)


def declaration(variable: Variable, value: Node, at: Node) -> Node:
    node = variable.declaration = made("declare", variable.type, at, value)
    node.variable = variable
    return node


def declarations(variable: Variable, value: Node, at: Node) -> Node:
    return made("declarations", VOID, at, declaration(variable, value, at))


def copy_of(node: Node) -> Node:
    """Of an expression with no call in it."""
    return adopt(replace(node, parent=None), [copy_of(child) for child in node.children])


def is_simple(node: Node) -> bool:
    """Whether it can be worked out any number of times."""
    return all(part.kind in (*PLACES, "number", "binary", "unary", "cast", "size") for part in node.walk())


def pointer_to(of: CType) -> CType:
    return CType("pointer", f"{of.name} *", 8, target=of)


def address_of(value: Node) -> Node:
    """What a reference is bound to. A value that has no place is put in a temporary."""
    used_as, value.converted = value.used_as, None
    is_converted = used_as.kind != "struct" and not is_same_type(used_as, value.type)
    value.is_copy |= is_converted
    if not is_stored(value):
        value.converted = used_as if is_converted else None
        value = made("literal", used_as, value, value)
    node = made("address", pointer_to(value.type), value, value)
    node.converted = pointer_to(used_as) if used_as.name != value.type.name else None
    return node


def is_same_type(first: CType, second: CType) -> bool:
    """To C++, `long` is not `long long`, and an enum is no `int`."""
    is_alike = not first.is_number or (first.spelling, first.cpp) == (second.spelling, second.cpp)
    return first.name == second.name and is_alike


def copied(value: Node) -> Node:
    value.is_copy = True
    return value


def is_stored(value: Node) -> bool:
    """Whether it is the very place that it spells, and no part of a temporary or of `c ? a : b`."""
    if value.is_copy or value.kind not in PLACES:
        return False
    return root_of(value) is value or is_stored(value.children[0])


def may_be_stored(value: Node) -> bool:
    """Whether a reference to it can refer to a place, so that a copy would not do."""
    if value.is_copy:
        return False
    if value.kind in PLACES:
        return root_of(value) is value or may_be_stored(value.children[0])
    if value.kind == "choice":
        return all(map(may_be_stored, value.children[1:]))
    if value.operator in (",", SELECTS):
        return any(map(may_be_stored, value.children[value.operator == "," :]))
    return value.is_change and not value.operator.startswith("x")


def is_indirect(value: Node) -> bool:
    """Whether it gets its value from places, but a change of it would not be one of the place it spells."""
    return not is_stored(value) and bool(places_in(root_of(value)))


def is_bound(value: Node) -> bool:
    """For what is given to code that is not known: whether that gets the place, and not only its value."""
    is_read = value.converted and not value.converted.is_const and value.converted.kind != "struct"
    return not is_read and bool(places_in(value))


def places_in(value: Node) -> list[Node]:
    """Those that an expression can stand for, as `a` and `b` in `(c ? a : b) = 1`."""
    if value.kind in PLACES:
        root = root_of(value)
        return [value, *(places_in(root) if root.kind not in PLACES else ())]
    inner = {"choice": value.children[1:], "literal": value.children, "cast": value.children}
    found = inner.get(value.kind, [])
    if value.is_change and not value.operator.startswith("x"):
        found = value.children[:1]
    elif value.operator in (",", SELECTS):
        found = value.children
    return [place for part in found for place in places_in(part)]


def hidden_call(at: Node, *given: Node) -> Node:
    return made("call", VOID, at, *given)


def other(what: str, at: Node, *children: Node, runs_code: bool = True) -> Node:
    """Something that no kernel can have. `what` completes "it has"."""
    given = [address_of(child) if is_bound(child) else child for child in children]
    return made("other", at.type, at, *([hidden_call(at, *given)] if runs_code else given), name=what)


def forget_nodes(function: Function) -> None:
    """After its body has changed."""
    for cached in ("nodes", "variables"):
        vars(function).pop(cached, None)
