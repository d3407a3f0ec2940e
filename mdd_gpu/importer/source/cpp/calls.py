"""Reads the calls of C++, among them those of methods, operators and constructors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu.cfront import types
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.source.cpp.classes import FUNCTIONS, METHODS, qualified_name
from mdd_gpu.importer.source.cpp.constructors import only_fills
from mdd_gpu.importer.source.cpp.library import STARTS_THREADS
from mdd_gpu.importer.source.cpp.nodes import (
    address_of,
    copied,
    copy_of,
    hidden_call,
    is_bound,
    is_simple,
    made,
    number,
    other,
    pointer_to,
)
from mdd_gpu.importer.source.syntax import INT, VOID, Node

if TYPE_CHECKING:
    from mdd_gpu.importer.source.cpp.reading import CppReader

# These keep no reference to what they get.
_COPYING = ("std::vector::", "std::basic_ostream::", "std::basic_istream::", "std::operator", "std::fill")
_NO_ACCESSOR = ("LAMBDA_EXPR", "StmtExpr")  # which must be read only once
_DEEPEST = 3  # of accessors in accessors
_OPERATOR_WORDS = {
    **{"+": "plus", "-": "minus", "*": "times", "/": "over", "%": "modulo", "<": "less", ">": "greater"},
    **{"==": "equal", "!=": "unequal", "+=": "add", "-=": "subtract", "*=": "multiply", "/=": "divide"},
    **{"()": "call", "[]": "element"},
}


def function_name(declaration: Syntax) -> str:
    """One that C can have."""
    name = declaration.name.partition("<")[0] if declaration.kind in METHODS[2:] else declaration.name
    if name.isidentifier():
        return name
    if declaration.kind == "DESTRUCTOR":
        return f"destroy_{name[1:]}"
    return _OPERATOR_WORDS.get(name.removeprefix("operator"), "operation")


class Call:
    def __init__(self, reader: CppReader, syntax: Syntax) -> None:
        self.reader, self.syntax, self.at = reader, syntax, reader.blank(syntax)
        self.arguments = syntax.arguments
        self.held: Syntax | None = None  # a method's object, unless that is `this`

    def read(self) -> Node:
        reader, syntax, target = self.reader, self.syntax, self.syntax.target
        if target is None or target.kind not in FUNCTIONS:
            if target is None and len(syntax.children) == len(self.arguments) == 1:  # a copy that is elided
                return reader.node(self.arguments[0])
            return other("a call through a pointer", self.at, *reader.nodes(syntax))
        if target.kind == "CONSTRUCTOR":
            return self.construction(target)
        first = syntax.children[0].bare if syntax.children else None
        is_method = target.kind in METHODS and not target.is_static_method
        if first and first.kind == "MEMBER_REF_EXPR" and first.target and first.target.kind in METHODS:
            self.held = next((child for child in first.children if child.is_code), None)
        elif is_method and self.arguments:  # an operator
            self.held = self.arguments.pop(0)
        elif first and first.kind not in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and not self.arguments:
            return other("a call through a pointer", self.at, *reader.nodes(syntax))
        objects = [reader.node(self.held)] if self.held else [reader.this(self.at)] if is_method else []
        if objects and not is_method:
            return other("a static method of an object", self.at, *objects, *self.values())
        if (self.held and self.held.type.category == "pointer") or (is_method and not self.held):
            objects = [reader.dereferenced(objects[0])]
        if target.name == "operator=" and target.is_defaulted and objects[0].type.kind == "struct":
            if objects[0].type.cpp != "object":
                return made("assign", self.at.type, self.at, *objects, *self.values(), operator="=")
        elif is_method and target.is_virtual:
            return other(f"a virtual call of {target.name}", self.at, *objects, *self.values())
        if target.is_in_system_header or not target.location.file or target.is_defaulted:
            return self.of_library(target, objects)
        return self.of_program(target, objects)

    def values(self) -> list[Node]:
        """Without the default arguments."""
        return [self.reader.node(given) for given in self.arguments if given.location.file]

    def construction(self, target: Syntax) -> Node:
        at, classes = self.at, self.reader.classes
        if target.is_defaulted and at.type.kind == "struct" and classes.is_plain(self.syntax.type):
            if self.arguments:
                return copied(self.reader.node(self.arguments[0]))
            if self.syntax.type.is_plain_old_data:
                return made("literal", at.type, at, made("list", at.type, at))
        if target.is_in_system_header:
            return self.of_library(target, [])
        if at.type.kind == "struct" and only_fills(classes, target.definition):
            return self.linked(target, self.given(target))
        what = f"an object of {at.type.name}, which a constructor makes"
        place = made("other", pointer_to(at.type), at, name=what)
        return other(what, at, self.linked(target, [place, *self.given(target)]))

    def of_library(self, target: Syntax, objects: list[Node]) -> Node:
        reader, at, name = self.reader, self.at, qualified_name(target)
        if (
            name.startswith("std::numeric_limits::")
            and at.type.is_number
            and self.syntax.constant is not None
        ):
            return number(self.syntax.constant, at.type, at)
        values = [*objects, *self.values()]
        if "#" not in target.signature and target.kind == "FUNCTION_DECL":
            return made("call", at.type, at, *values, name=target.name)
        may_compare = self.syntax.type.category == "enum" and not objects  # by an operator of the program
        if not may_compare and (lowered := reader.library.lowered(name, at, values)):
            return lowered
        if STARTS_THREADS.fullmatch(name) or any("::execution::" in a.type.spelling for a in self.arguments):
            reader.symbols.implied_calls.add("pthread_create")
        given = []
        for value in values:
            is_only_read = name.startswith(_COPYING) and value.type.is_number and value.used_as.is_const
            given.append(address_of(value) if is_bound(value) and not is_only_read else value)
        involved = [self.syntax, *self.arguments, *filter(None, [self.held])]
        if any(reader.classes.has_own_code(part.type) for part in involved if not _is_manipulator(part)):
            given.append(hidden_call(at))
        return made("call", at.type, at, *given, name=name if "::" in name else f"::{name}")

    def of_program(self, target: Syntax, objects: list[Node]) -> Node:
        reader, at = self.reader, self.at
        if objects and objects[0].type.name.startswith("(lambda"):
            return other("a call of a lambda", at, *objects, *self.values())
        given = self.given(target)
        if inlined := self.accessed(target, objects, given):
            return inlined
        node = self.linked(target, [*map(_pointer, objects), *given])
        result: types.CType = target.result_type
        if result.category != "reference":
            return node
        node.type = reader.type(result)
        if at.type.is_address:
            return other(f"a call of {target.name}, which returns a reference", at, node, runs_code=False)
        return reader.dereferenced(node)

    def given(self, target: Syntax) -> list[Node]:
        reader, parameters, found = self.reader, target.arguments, []
        for position, value in enumerate(self.arguments):
            if position >= len(parameters):
                found.append(reader.node(value))
            elif value.location.file:
                found.append(reader.given(reader.node(value), parameters[position].type))
            elif target.name in ("operator++", "operator--"):  # the int that marks it as postfix
                found.append(number(0, INT, self.at))
            else:
                found.append(self.default(parameters[position]))
        return found

    def accessed(self, target: Syntax, objects: list[Node], given: list[Node]) -> Node | None:
        """What an accessor such as `m(i, j)` returns, in place of a call that no kernel could make."""
        reader, definition = self.reader, target.definition
        gives_place = target.result_type.category == "reference"
        if not (definition and (gives_place or (objects and objects[0].type.cpp == "object"))):
            return None
        body, parameters = definition.children[-1:], definition.arguments
        statements = body[0].children if body and body[0].kind == "COMPOUND_STMT" else []
        values = [_as_value(argument) for argument in given]
        if [part.kind for part in statements] != ["RETURN_STMT"] or len(values) != len(parameters):
            return None
        is_plain = all(part.kind not in _NO_ACCESSOR for part in statements[0].walk())
        is_plain &= all(
            p.type.category in ("reference", "pointer") or v.type.is_number
            for p, v in zip(parameters, values, strict=True)
        )
        if not (is_plain and all(map(is_simple, (*objects, *values)))) or reader.depth > _DEEPEST:
            return None
        outer = reader.bound
        reader.bound = {
            parameter.identity: value for parameter, value in zip(parameters, values, strict=True)
        }
        reader.bound |= dict(enumerate(objects))
        reader.depth += 1
        nodes = reader.nodes(statements[0])
        reader.bound, reader.depth = outer, reader.depth - 1
        if not (nodes and is_simple(nodes[0]) and (gives_place or nodes[0].type.is_number)):
            return None
        node = nodes[0] if gives_place else copied(_as_value(nodes[0]))
        node.converted = None
        return self.moved(node) if node.type.name == self.at.type.name else None

    def moved(self, node: Node) -> Node:
        """To the place of the call."""
        for part in node.walk():
            part.file, part.line, part.start = self.at.file, self.at.line, self.at.start
            part.name = "" if part.kind == "number" else part.name
        return node

    def default(self, parameter: Syntax) -> Node:
        if (value := parameter.initializer) is None:
            return other("a default argument", self.at)
        return self.moved(self.reader.given(self.reader.node(value), parameter.type))

    def linked(self, target: Syntax, given: list[Node]) -> Node:
        """A function that no file defines keeps a name that no function of C has."""
        is_c = "#" not in target.signature
        is_defined = is_c or target.definition
        name = function_name(target) if is_c else f"{function_name(target)}()"
        node = made("call", self.at.type, self.at, *given, name=name)
        callee = made("function", VOID, self.at, name=name)
        callee.parent = node
        self.reader.refer(callee, target, is_defined=bool(is_defined))
        return node


def _as_value(argument: Node) -> Node:
    """With its conversion spelled out. For a reference, what that is bound to."""
    if argument.kind == "address" and not argument.operator:
        argument = argument.children[0]
        argument = argument.children[0] if argument.kind == "literal" else argument
    if argument.type.is_number and argument.used_as.name != argument.type.name:
        inner = copy_of(argument)
        inner.converted = None
        return made("cast", argument.used_as, argument, inner)
    return argument


def _pointer(held: Node) -> Node:
    """To a method's object."""
    is_followed = held.kind == "index" and held.operator == "*" and held.used_as.name == held.type.name
    return held.children[0] if is_followed and not held.is_copy else address_of(held)


def _is_manipulator(value: Syntax) -> bool:
    """Such as std::endl."""
    name = value.bare
    return name.kind == "DECL_REF_EXPR" and bool(name.target and name.target.is_in_system_header)
