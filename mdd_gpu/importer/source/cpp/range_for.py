"""Turns a range-for over a vector or an array into a loop with a counter."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.source.cpp.nodes import (
    PLACES,
    SIZE,
    adopt,
    become,
    copy_of,
    declarations,
    is_same_type,
    is_simple,
    made,
    mention,
    number,
    other,
)
from mdd_gpu.importer.source.syntax import INT, VOID, CType, Node, Variable, root_of

if TYPE_CHECKING:
    from mdd_gpu.importer.source.cpp.reading import CppReader


def range_for(reader: CppReader, syntax: Syntax) -> Node:
    *_, declared, over, last = syntax.children
    at, variable = reader.blank(syntax), reader.variable(declared)
    whole, body = reader.node(over), reader.node(last)
    written = declared.type
    is_reference = written.category == "reference"
    own = reader.type(written.target if is_reference and written.target else written)
    # What the head declares stands at the start of the body, or else at the parenthesis before that.
    closing = at.file.tokens[max(at.file.token_index(body.start) - 1, 0)].start
    place = body if body.is_braced else replace(at, start=max(closing, at.start))
    if declared.kind != "VAR_DECL":
        problem = "a structured binding"
    else:
        problem = _problem(whole, body, own, is_reference=is_reference)
    if problem:
        head = [made("empty", VOID, at), other(problem, at, whole), other(problem, at)]
        value = other(problem, place)
    else:
        counter = Variable(reader.fresh(f"{variable.name}_at"), SIZE)
        whole.converted, length = None, whole.type.length
        count = made("size", SIZE, at, whole) if length is None else number(length, SIZE, at)
        head = [
            declarations(counter, number(0, SIZE, at), at),
            made("binary", INT, at, mention(counter, at), count, operator="<"),
            made("step", SIZE, at, mention(counter, at), operator="x++"),
        ]
        element = made("index", whole.type.layers[1], place, copy_of(whole), mention(counter, place))
        for part in element.walk():
            part.line, part.start = place.line, place.start
        if is_reference and _stands_for(variable, element, body):
            return made("for", VOID, at, *head, body)
        element.converted = own
        value = reader.given(element, written)
    first = declarations(variable, value, place)
    if body.is_braced:
        return made("for", VOID, at, *head, adopt(body, [first, *body.children]))
    return made("for", VOID, at, *head, made("block", VOID, place, first, body, operator="implied"))


def _stands_for(variable: Variable, element: Node, body: Node) -> bool:
    """Puts the element where the reference is used, which lets the loop become a Map.

    Not around an inner loop, whose call would then have to name a counter that the text does not have.
    """
    uses = [node.parent for node in body.walk() if node.variable is variable]
    if not variable.is_reference or any(node.kind in ("for", "while", "do", "size") for node in body.walk()):
        return False
    if not all(use and use.operator == "*" and is_same_type(use.type, element.type) for use in uses):
        return False
    for use in filter(None, uses):
        become(use, copy_of(element))
        for part in use.walk():
            part.line, part.start = use.line, use.start
    return True


def _problem(whole: Node, body: Node, own: CType, *, is_reference: bool) -> str:
    element = whole.type.target
    if not element or (whole.type.length is None and whole.type.cpp != "vector"):
        return f"a range-for over {whole.type.name}"
    if whole.kind not in PLACES or not is_simple(whole):
        return "a range-for over what no variable holds"
    is_data = element.is_number or (element.kind == "struct" and not element.cpp)
    if not (own.name == element.name or (own.is_number and element.is_number)) or not (
        is_reference or is_data
    ):
        return f"a range-for that copies each {element.name}"
    changed = {root_of(node.children[0]).variable for node in body.walk() if node.is_change}
    steering = {node.variable for node in whole.walk() if node.variable and node.type.kind != "array"}
    is_gathered = any(
        part.kind == "index" for node in whole.walk() for index in node.children[1:] for part in index.walk()
    )
    if steering & changed or is_gathered:  # C++ finds the range once
        return "a range-for whose body may change what it goes through"
    return ""
