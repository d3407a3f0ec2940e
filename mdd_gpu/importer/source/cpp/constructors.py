"""A constructor that only fills in a plain struct becomes a function that returns one."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.source.cpp.classes import Classes
from mdd_gpu.importer.source.cpp.nodes import made, mention
from mdd_gpu.importer.source.syntax import VOID, Node, Variable

if TYPE_CHECKING:
    from mdd_gpu.importer.source.cpp.reading import CppReader

# A loop's call, or a method, would need the object itself.
_TOO_MUCH = ("FOR_STMT", "CXX_FOR_RANGE_STMT", "RETURN_STMT", "CXX_TRY_STMT", "LAMBDA_EXPR", "UNARY_OPERATOR")


def _initialisers(constructor: Syntax) -> dict[str, Syntax]:
    pairs = pairwise(constructor.children)
    return {member.name: value for member, value in pairs if member.kind == "MEMBER_REF" and value.is_code}


def only_fills(classes: Classes, constructor: Syntax | None) -> bool:
    owner = constructor.owner if constructor else None
    if not (constructor and owner and constructor.kind == "CONSTRUCTOR" and classes.is_plain(owner.type)):
        return False
    given, parts = _initialisers(constructor), [part for part in constructor.children if part.is_code]
    if owner.kind == "UNION_DECL" or len(parts) != len(given) + 1 or parts[-1].kind != "COMPOUND_STMT":
        return False
    with_defaults = {
        member.name
        for member in classes.members(owner.type)
        if member.kind == "FIELD_DECL" and any(part.is_code for part in member.children)
    }
    for member in constructor.fields_of(owner.type):
        is_left_alone = member.type.is_plain_old_data and member.name not in with_defaults
        if member.type.category == "array" or not (member.name in given or is_left_alone):
            return False
    for node in (node for part in parts for node in part.walk()):
        is_member = node.kind == "MEMBER_REF_EXPR" and node.target and node.target.kind == "FIELD_DECL"
        takes_object = (
            any(child.kind == "CXX_THIS_EXPR" for child in node.children) or node.kind == "MEMBER_REF_EXPR"
        )
        if (node.kind in _TOO_MUCH and node.sign in ("", "address")) or (takes_object and not is_member):
            return False
    return True


def filling(reader: CppReader, constructor: Syntax, own: Variable, body: Node) -> Node:
    """`own` stands for the object. Its members get their values in their own order."""
    given, declared = _initialisers(constructor), made("declare", own.type, body)
    declared.variable, own.declaration = own, declared
    assignments = [
        made("assign", of, body, made("member", of, body, mention(own, body), name=name), value, operator="=")
        for name, of, _ in own.type.members
        if name in given and (value := reader.node(given[name]))
    ]
    parts = [made("declarations", VOID, body, declared), *assignments, *body.children]
    return made(
        "block", VOID, body, *parts, made("return", VOID, body, mention(own, body)), operator="implied"
    )
