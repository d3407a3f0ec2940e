"""Turns libclang's cursors for one source file into the importer's tree."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from mdd_gpu.importer.source import libclang
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.libclang import Cursor, Type, call, spelling
from mdd_gpu.importer.source.syntax import INT, VOID, CType, Function, Node, Variable

_STRUCT, _FIELD, _ENUMERATOR, _FUNCTION, _VARIABLE, _PARAMETER = 2, 6, 7, 8, 9, 10
_TYPEDEF, _UNEXPOSED, _PARENTHESES, _SIZEOF = 20, 100, 111, 136
_KINDS = {
    **{101: "name", 102: "member", 103: "call", 106: "number", 107: "number", 109: "string", 110: "number"},
    **{112: "unary", 113: "index", 114: "binary", 115: "assign", 116: "choice", 117: "cast", 118: "literal"},
    **{119: "list", 201: "label", 202: "block", 203: "case", 204: "default", 205: "if", 206: "switch"},
    **{207: "while", 208: "do", 209: "for", 210: "goto", 211: "goto", 212: "continue", 213: "break"},
    **{214: "return", 230: "empty", 231: "declarations", _VARIABLE: "declare", _TYPEDEF: "typedef"},
}
_BINARY = "? ? ? * / % + - << >> ? < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! ? ? extension"
_UNSIGNED, _SIGNED = range(4, 12), range(13, 20)
_STORAGE = {3: "static", 7: "register"}
_NAME = re.compile(r"[A-Za-z_]\w*")
_WHOLE_VALUE = re.compile(r"-?[\w.']+(?:[-+]\d+\w*)?|\(.*\)")


@dataclass
class Symbols:
    """What the source files of a program share. A key has the source file too, if it is private to that."""

    variables: dict[tuple[File | None, str], Variable] = field(default_factory=dict)
    functions: dict[tuple[File | None, str], Function] = field(default_factory=dict)
    references: list[tuple[Node, tuple[File | None, str]]] = field(default_factory=list)  # to functions
    initializers: list[Node] = field(default_factory=list)  # of globals


class Reader:
    def __init__(
        self,
        source: File,
        file_of: Callable[[int], File | None],
        symbols: Symbols,
        macros: dict[str, tuple[bool, str]],
    ) -> None:
        self.source, self.file_of, self.symbols, self.macros = source, file_of, symbols, macros
        self.types: dict[int, CType] = {}
        self.variables: dict[int, Variable] = {}
        self.inner: dict[tuple[int, int], list[Cursor]] = {}
        self.file, self.binary_signs, self.unary_signs = source, _BINARY.split(), _UNARY.split()

    def read(self, root: Cursor) -> None:
        for cursor in libclang.children(root):
            if cursor.kind not in (_FUNCTION, _VARIABLE) or call.Location_isInSystemHeader(
                call.getCursorLocation(cursor)
            ):
                continue
            handle, _, start = libclang.place(call.getRangeStart(call.getCursorExtent(cursor)))
            if (file := self.file_of(handle)) is None:
                continue
            self.file, self.inner = file, {}
            libclang.visit(cursor, self.collect)
            if cursor.kind == _VARIABLE:
                node = self.node(cursor)
                assert node.variable
                node.variable.declared_at.setdefault(self.source, start if file is self.source else 0)
                self.symbols.initializers.append(node)
            elif (inner := self.children(cursor)) and _KINDS.get(inner[-1].kind) == "block":
                parameters = [self.variable(each) for each in inner if each.kind == _PARAMETER]
                returns, is_variadic = (
                    self.type(call.getCursorResultType(cursor)),
                    bool(call.Cursor_isVariadic(cursor)),
                )
                function = Function(
                    spelling(cursor),
                    returns,
                    parameters,
                    self.node(inner[-1]),
                    self.source,
                    start,
                    is_variadic,
                )
                self.symbols.functions[self.key(cursor)] = function

    def collect(self, cursor: Cursor, parent: Cursor) -> int:
        if cursor.kind not in (_VARIABLE, _PARAMETER, _TYPEDEF) and not 100 <= cursor.kind < 400:
            return 1
        if _identity(cursor) == _identity(parent):  # a constant expression poses as what it wraps
            return 2
        siblings = self.inner.setdefault(_identity(parent), [])
        # The size in a type is visited again wherever that type is written.
        if _identity(cursor) in self.inner:
            siblings.append(cursor)
            return 1
        siblings.append(cursor)
        self.inner[_identity(cursor)] = []
        return 2

    def children(self, cursor: Cursor) -> list[Cursor]:
        return self.inner.get(_identity(cursor), [])

    def key(self, declaration: Cursor) -> tuple[File | None, str]:
        return (self.source if call.getCursorLinkage(declaration) == 2 else None), spelling(declaration)

    def type(self, of: Type) -> CType:
        if of.first not in self.types:
            canonical = call.getCanonicalType(of)
            if canonical.first not in self.types:
                self.types[canonical.first] = self.new_type(canonical)
            self.types[of.first] = self.types[canonical.first]
        return self.types[of.first]

    def new_type(self, of: Type) -> CType:
        if of.kind in (0, 2):
            return VOID
        full = libclang.text(call.getTypeSpelling(of))
        words = re.sub(r"\b(const|volatile|struct|union) ", "", full)
        # libclang traps when it is asked for the size of a built-in function.
        size = call.Type_getSizeOf(of) if of.kind in (*range(3, 24), 101, 105, 112) else 0
        made = CType("other", words, max(size, 0), words)
        if of.kind == 106:
            made = replace(self.type(call.getEnumDeclIntegerType(call.getTypeDeclaration(of))))
        elif of.kind == 3:
            made.kind = made.name = "bool"
        elif of.kind in _UNSIGNED or of.kind in _SIGNED:
            made.kind, made.name = "int", f"{'u' * (of.kind in _UNSIGNED)}int{8 * made.size}"
        elif of.kind in (21, 22):
            made.kind, made.name = "float", f"float{8 * made.size}"
        elif of.kind == 101:
            made.kind, made.target = "pointer", self.type(call.getPointeeType(of))
        elif of.kind in (112, 114, 115):
            made.kind, made.target = "array", self.type(call.getArrayElementType(of))
            made.length = call.getArraySize(of) if of.kind == 112 else None
            made.length_text = full.partition("[")[2].partition("]")[0]
            made.target = _as_const(made.target) if call.isConstQualifiedType(of) else made.target
        elif of.kind in (110, 111):
            made.kind = "function"
        elif of.kind == 105 and (declaration := call.getTypeDeclaration(of)).kind == _STRUCT:
            made.kind, made.read_members = "struct", partial(self.members, declaration)
        made.is_const, made.is_volatile = (
            bool(call.isConstQualifiedType(of)),
            bool(call.isVolatileQualifiedType(of)),
        )
        return made

    def members(self, declaration: Cursor) -> list[tuple[str, CType, int]]:
        return [
            (
                spelling(each),
                self.type(call.getCursorType(each)),
                -1 if call.Cursor_isBitField(each) else call.Cursor_getOffsetOfField(each),
            )
            for each in libclang.children(declaration)
            if each.kind == _FIELD
        ]

    def variable(self, declaration: Cursor) -> Variable:
        if declaration.first in self.variables:
            return self.variables[declaration.first]
        of = self.type(call.getCursorType(declaration))
        if declaration.kind == _PARAMETER and of.kind == "array":
            of = CType("pointer", of.name, 8, target=of.target)
        storage = _STORAGE.get(
            call.Cursor_getStorageClass(declaration),
            "parameter" if declaration.kind == _PARAMETER else "local",
        )
        made = Variable(spelling(declaration), of, storage)
        if call.getCursorLinkage(declaration) > 1:
            made = self.symbols.variables.setdefault(self.key(declaration), replace(made, storage="global"))
            made.type = of if of.size else made.type
            made.is_ever_unsized |= not of.size
        made.storage = (
            "thread" if declaration.kind == _VARIABLE and call.getCursorTLSKind(declaration) else made.storage
        )
        self.variables[declaration.first] = made
        return made

    def node(self, cursor: Cursor) -> Node:
        inner, of = (
            self.children(cursor),
            self.type(call.getCursorType(cursor)) if cursor.kind < 200 else VOID,
        )
        if (
            cursor.kind in (_UNEXPOSED, _PARENTHESES)
            and len(inner) == 1
            and (of is not VOID or cursor.kind == _PARENTHESES)
        ):
            node = self.node(inner[0])
            if cursor.kind == _UNEXPOSED:
                node.converted = of
            elif (
                node.type.is_number
                and (name := self.macro_at(cursor))
                and (value := libclang.value_of(cursor)) is not None
            ):
                is_constant = all(each.kind != "name" for each in node.walk())
                return (
                    Node("number", node.type, self.file, node.line, node.start, name=name, value=value)
                    if is_constant
                    else node
                )
            return node
        location = (
            call.getRangeStart(call.getCursorExtent(cursor))
            if cursor.kind != _VARIABLE
            else call.getCursorLocation(cursor)
        )
        handle, line, start = libclang.place(location)
        node = Node(_KINDS.get(cursor.kind, "other"), of, self.file_of(handle) or self.file, line, start)
        if cursor.kind == _SIZEOF and (value := libclang.value_of(cursor)) is not None:
            node.kind, node.value = "number", value
            return node
        node.children = [self.node(each) for each in inner]
        if finish := getattr(self, f"finish_{node.kind}", None):
            node = finish(node, cursor) or node
        if any(each.has_effects() for each in node.lengths):
            node.kind, node.children, node.lengths = "other", [*node.lengths, *node.children], ()
        for child in node.children:
            child.parent = node
        return node

    def macro_at(self, cursor: Cursor) -> str:
        """The name of the user's macro that stands for just this value."""
        handle, _, start = libclang.place(call.getCursorLocation(cursor), of_argument=True)
        file = self.file_of(handle)
        name = _NAME.match(file.text, start) if file else None
        takes_arguments, text = self.macros.get(name[0], (True, "")) if name else (True, "")
        is_whole = (
            _WHOLE_VALUE.fullmatch(text)
            and text.startswith("(") == (cursor.kind == _PARENTHESES)
            and text[0] != "-"
        )
        return name[0] if name and is_whole and not takes_arguments else ""

    def finish_number(self, node: Node, cursor: Cursor) -> None:
        node.value, node.name = libclang.value_of(cursor), self.macro_at(cursor)
        node.kind = "other" if node.value is None else node.kind

    def finish_name(self, node: Node, cursor: Cursor) -> None:
        target = call.getCursorReferenced(cursor)
        if target.kind in (_VARIABLE, _PARAMETER):
            node.variable = self.variable(target)
            node.type = node.variable.type
        elif target.kind == _ENUMERATOR:
            node.kind, node.name, node.value = "number", spelling(target), libclang.value_of(cursor)
        else:
            node.kind, node.name = "function", spelling(target)
            self.symbols.references.append((node, self.key(target)))

    def finish_call(self, node: Node, _cursor: Cursor) -> None:
        """The callee is kept as a child only if it is a pointer."""
        if node.children[0].kind == "function":
            callee = node.children.pop(0)
            node.name, callee.parent = callee.name, node

    def finish_member(self, node: Node, cursor: Cursor) -> None:
        node.name = spelling(cursor)
        if node.children[0].type.target:
            node.children = [self.dereferenced(node.children[0])]
        if call.Cursor_isBitField(call.getCursorReferenced(cursor)):
            node.operator = "bits"

    def dereferenced(self, pointer: Node) -> Node:
        if pointer.kind == "address":  # as macros make it
            return pointer.children[0]
        zero = Node("number", INT, pointer.file, pointer.line, pointer.start, value=0)
        node = Node(
            "index",
            pointer.type.target or VOID,
            pointer.file,
            pointer.line,
            pointer.start,
            [pointer, zero],
            "*",
        )
        pointer.parent = zero.parent = node
        return node

    def finish_index(self, node: Node, _cursor: Cursor) -> None:
        node.children.sort(key=lambda each: not each.type.is_address)

    def finish_unary(self, node: Node, cursor: Cursor) -> Node | None:
        sign = node.operator = self.unary_signs[call.getCursorUnaryOperatorKind(cursor)]
        if sign == "*":
            return replace(self.dereferenced(node.children[0]), start=node.start, converted=None)
        node.kind = (
            "step"
            if sign[-2:] in ("++", "--")
            else "address"
            if sign == "&"
            else "other"
            if sign == "?"
            else node.kind
        )
        return node.children[0] if sign == "extension" else None

    def finish_binary(self, node: Node, cursor: Cursor) -> None:
        node.operator = self.binary_signs[call.getCursorBinaryOperatorKind(cursor)]
        node.kind = "assign" if node.operator == "=" else node.kind

    finish_assign = finish_binary

    def finish_cast(self, node: Node, cursor: Cursor) -> None:
        node.lengths, node.children = _variable_ones(node.children[:-1]), node.children[-1:]
        # gcc spells DBL_MAX and its like as a long double with a cast.
        is_wider = any(each.kind == "number" and each.type.kind == "other" for each in node.children)
        if is_wider and node.type.kind == "float" and (value := libclang.value_of(cursor)) is not None:
            node.kind, node.value, node.children = "number", value, []

    finish_literal = finish_cast

    def finish_declarations(self, node: Node, _cursor: Cursor) -> None:
        typedefs = [each for each in node.children if each.kind == "typedef"]
        node.lengths = _variable_ones([length for each in typedefs for length in each.children])
        node.children = [each for each in node.children if each not in typedefs]

    def finish_declare(self, node: Node, cursor: Cursor) -> None:
        """Its child is the initialiser."""
        node.variable, first = self.variable(cursor), call.Cursor_getVarDeclInitializer(cursor)
        pairs = list(zip(self.children(cursor), node.children, strict=True))
        node.children = [child for each, child in pairs if each.second == first.second][-1:]
        node.lengths = _variable_ones([child for _, child in pairs if child not in node.children])
        node.variable.is_read_aside |= bool(call.Cursor_hasAttrs(cursor))  # such as cleanup
        if node.children or not node.variable.declaration:
            node.variable.declaration = node
        of = node.variable.type
        if of.kind == "int" and of.is_const and not of.is_volatile and node.children:
            node.variable.constant = libclang.value_of(cursor)

    def finish_for(self, node: Node, _cursor: Cursor) -> None:
        *parts, body = node.children
        if len(parts) == 3:
            return
        marks = node.file.semicolons(node.start)
        by_place = {sum(each.start > mark for mark in marks): each for each in parts}
        if len(marks) != 2 or len(by_place) != len(parts):  # any of them may then be the test
            by_place = {1: Node("other", VOID, node.file, node.line, node.start, parts)}
            for each in parts:
                each.parent = by_place[1]
        node.children = [
            *(by_place.get(n) or Node("empty", VOID, node.file, node.line, node.start) for n in range(3)),
            body,
        ]


def _variable_ones(lengths: list[Node]) -> list[Node]:
    found = [each for each in lengths if any(node.kind in ("name", "call") for node in each.walk())]
    for length in found:
        length.parent = None
        for variable in (node.variable for node in length.walk() if node.variable):
            variable.is_read_aside = True
    return found


def _identity(cursor: Cursor) -> tuple[int, int]:
    return cursor.kind, cursor.first if cursor.kind < 100 else cursor.second


def _as_const(of: CType) -> CType:
    return replace(
        of, is_const=True, target=_as_const(of.target) if of.kind == "array" and of.target else of.target
    )
