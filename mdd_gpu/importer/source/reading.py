"""Reduces the syntax tree of one source file to the importer's own, which has fewer forms to analyse.

Parentheses go, a conversion becomes a node's `converted`, `*p` becomes `p[0]`, and a name gets its variable,
which all files share if it is global. What is not understood has the kind "other".
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mdd_gpu.cfront import types
from mdd_gpu.cfront.syntax import VARIABLES, Syntax
from mdd_gpu.cfront.translation import Translation, many_nodes
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.syntax import INT, VOID, CType, Function, Node, Variable

_KINDS = {
    **dict.fromkeys(("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL"), "number"),
    **{"STRING_LITERAL": "string", "COMPOUND_LITERAL_EXPR": "literal", "INIT_LIST_EXPR": "list"},
    **{"DECL_REF_EXPR": "name", "MEMBER_REF_EXPR": "member", "ARRAY_SUBSCRIPT_EXPR": "index"},
    **{"UNARY_OPERATOR": "unary", "BINARY_OPERATOR": "binary", "COMPOUND_ASSIGNMENT_OPERATOR": "assign"},
    **{"CALL_EXPR": "call", "CONDITIONAL_OPERATOR": "choice", "CSTYLE_CAST_EXPR": "cast"},
    **{"COMPOUND_STMT": "block", "NULL_STMT": "empty", "INDIRECT_GOTO_STMT": "goto"},
    **{"DECL_STMT": "declarations", "VAR_DECL": "declare", "TYPEDEF_DECL": "typedef"},
    **{f"{word.upper()}_STMT": word for word in ("if", "switch", "case", "default", "while", "do", "for")},
    **{f"{word.upper()}_STMT": word for word in ("label", "goto", "continue", "break", "return")},
}
_UNARY_SIGNS = {"address": "&", "dereference": "*", "plus": "+", "minus": "-", "": "?"}
_COMPLEX = {"_Complex float": "complex64", "_Complex double": "complex128"}
_NAME = re.compile(r"[A-Za-z_]\w*")
_WHOLE_VALUE = re.compile(r"-?[\w.']+(?:[-+]\d+\w*)?|\(.*\)")


@dataclass
class Symbols:
    """What the source files of a program share. A key has the source file too, if it is private to that."""

    variables: dict[tuple[File | None, str], Variable] = field(default_factory=dict)
    functions: dict[tuple[File | None, str], Function] = field(default_factory=dict)
    references: list[tuple[Node, tuple[File | None, str]]] = field(default_factory=list)  # to functions
    initializers: list[Node] = field(default_factory=list)  # of globals
    # The rest is for C++.
    instances: list[File] = field(default_factory=list)  # see `files.Instance`
    namesakes: dict[str, list[Variable]] = field(default_factory=dict)  # that need `::`, by their last name
    member_names: set[str] = field(default_factory=set)
    lent_members: set[str] = field(default_factory=set)  # whose address is taken unseen by the tree
    named_in_templates: set[str] = field(default_factory=set)  # whose overload the arguments decide
    implied_calls: set[str] = field(default_factory=set)  # of the C library, by that of C++
    makers: list[Function] = field(default_factory=list)  # constructors and destructors
    obstacles: dict[Node, str] = field(default_factory=dict)  # why the loops in a statement stay on the host
    unread_moves: list[Node] = field(default_factory=list)  # pointers that a lambda moves, and may pass on
    puns: list[tuple[CType, CType]] = field(default_factory=list)  # conversions that the tree does not show
    overloads_address: bool = False  # whether it has a unary operator&
    catches: bool = False  # whether the program can go on after an exception


class Reader:
    def __init__(
        self, translation: Translation, source: File, own: Mapping[str, File], symbols: Symbols
    ) -> None:
        """`own` has the source file and the user's headers, by the names that libclang gives them."""
        self.translation, self.source, self.own, self.symbols = translation, source, own, symbols
        self.macros = {name: text for file in own.values() for name, text in file.macros.items()}
        self.types: dict[types.CType, CType] = {}
        self.variables: dict[int, Variable] = {}
        self.file = source  # of the declaration at hand

    @many_nodes()
    def read(self) -> None:
        for declared in self.translation.root.children_of_kind("FUNCTION_DECL", "VAR_DECL"):
            if declared.is_in_system_header or (start := declared.start).file not in self.own:
                continue
            self.file = self.own[start.file]
            if declared.kind == "VAR_DECL":
                node = self.node(declared)
                assert node.variable
                node.variable.declared_at.setdefault(
                    self.source, start.offset if self.file is self.source else 0
                )
                self.symbols.initializers.append(node)
            elif (parts := parts_of(declared)) and parts[-1].kind == "COMPOUND_STMT":
                self.symbols.functions[self.key(declared)] = Function(
                    declared.name,
                    self.type(declared.result_type),
                    [self.variable(parameter) for parameter in declared.parameters],
                    self.node(parts[-1]),
                    self.source,
                    start.offset,
                    declared.is_variadic,
                )

    def key(self, declaration: Syntax) -> tuple[File | None, str]:
        return (self.source if declaration.linkage == "internal" else None), declaration.name

    def type(self, of: types.CType) -> CType:
        if of not in self.types:
            self.types[of] = self.new_type(of)
        return self.types[of]

    def new_type(self, of: types.CType) -> CType:
        if of.category == "void":
            return VOID
        words = re.sub(r"\b(const|volatile|struct|union) ", "", of.spelling)
        made = CType("other", words, of.size, words)
        if of.category == "enum" and of.target:
            made = replace(self.type(of.target))
        elif scalar := of.scalar:
            made.kind, made.name = scalar.category, scalar.name
        elif words in _COMPLEX:
            made.kind, made.name = "float", _COMPLEX[words]
        elif of.category == "pointer" and of.target:
            made.kind, made.target = "pointer", self.type(of.target)
        elif of.category == "array" and of.target:
            made.kind, made.length = "array", of.length
            made.length_text = of.spelling.partition("[")[2].partition("]")[0]
            made.target = as_const(self.type(of.target)) if of.is_const else self.type(of.target)
        elif of.category == "function":
            made.kind = "function"
        elif (
            of.category == "record"
            and (struct := self.translation.root.declaration_of(of)).kind == "STRUCT_DECL"
        ):
            made.kind, made.read_members = "struct", partial(self.members, struct)
        made.is_const, made.is_volatile = of.is_const, of.is_volatile
        return made

    def members(self, struct: Syntax) -> list[tuple[str, CType, int]]:
        return [
            (member.name, self.type(member.type), -1 if member.is_bit_field else member.bit_offset)
            for member in struct.children
            if member.kind == "FIELD_DECL"
        ]

    def variable(self, declaration: Syntax) -> Variable:
        if declaration.identity in self.variables:
            return self.variables[declaration.identity]
        of = self.type(declaration.type)
        if declaration.kind == "PARM_DECL" and of.kind == "array":
            of = CType("pointer", of.name, 8, target=of.target)
        made = Variable(declaration.name, of, "parameter" if declaration.kind == "PARM_DECL" else "local")
        if declaration.storage_class in ("static", "register"):
            made.storage = declaration.storage_class
        if declaration.linkage:
            made = self.symbols.variables.setdefault(self.key(declaration), replace(made, storage="global"))
            made.type = of if of.size else made.type
            made.is_ever_unsized |= not of.size
        if declaration.is_thread_local:
            made.storage = "thread"
        self.variables[declaration.identity] = made
        return made

    def node(self, syntax: Syntax) -> Node:
        parts, of = parts_of(syntax), self.type(syntax.type)
        if len(parts) == 1 and syntax.kind == "PAREN_EXPR":
            return self.parenthesized(self.node(parts[0]), syntax)
        if len(parts) == 1 and syntax.kind == "UNEXPOSED_EXPR" and of is not VOID:
            node = self.node(parts[0])
            node.converted = of
            return node
        place = syntax.location if syntax.kind == "VAR_DECL" else syntax.start
        file = self.own.get(place.file, self.file)
        node = Node(_KINDS.get(syntax.kind, "other"), of, file, place.line, place.offset)
        if syntax.kind == "CXX_UNARY_EXPR" and syntax.constant is not None:  # sizeof
            node.kind, node.value = "number", syntax.constant
            return node
        node.children = [self.node(part) for part in parts]
        if syntax.kind == "IMAGINARY_LITERAL" and of.is_complex and node.children[0].kind == "number":
            node.kind, node.name = "call", "__builtin_complex"  # which is what CMPLX becomes
            node.children = [
                replace(node.children[0], value=value, name="") for value in (0.0, node.children[0].value)
            ]
        elif finish := getattr(self, f"finish_{node.kind}", None):
            node = finish(node, syntax) or node
        if any(length.has_effects() for length in node.lengths):
            node.kind, node.children, node.lengths = "other", [*node.lengths, *node.children], ()
        for child in node.children:
            child.parent = node
        return with_span(node, syntax)

    def parenthesized(self, inner: Node, syntax: Syntax) -> Node:
        """A macro such as `#define N (4 * 8)` becomes one number with its name."""
        name = self.macro_at(syntax) if inner.type.is_number else ""
        if not name or syntax.constant is None or any(node.kind == "name" for node in inner.walk()):
            return inner
        return Node(
            "number", inner.type, self.file, inner.line, inner.start, name=name, value=syntax.constant
        )

    def macro_at(self, syntax: Syntax) -> str:
        """The name of the user's macro that stands for just this value."""
        place = syntax.written_at
        name = _NAME.match(self.own[place.file].text, place.offset) if place.file in self.own else None
        takes_arguments, text = self.macros.get(name[0], (True, "")) if name else (True, "")
        seen = set()
        while _NAME.fullmatch(text) and text not in seen and not takes_arguments:  # another macro
            seen.add(text)
            takes_arguments, text = self.macros.get(text, (True, ""))
        if not name or takes_arguments or not _WHOLE_VALUE.fullmatch(text) or text[0] == "-":
            return ""
        return name[0] if text.startswith("(") == (syntax.kind == "PAREN_EXPR") else ""

    def finish_number(self, node: Node, syntax: Syntax) -> None:
        node.value, node.name = syntax.constant, self.macro_at(syntax)
        node.kind = "other" if node.value is None else node.kind

    def finish_name(self, node: Node, syntax: Syntax) -> None:
        target = syntax.target
        if target is None:
            node.kind = "other"
        elif target.kind in VARIABLES:
            node.variable = self.variable(target)
            node.type = node.variable.type
        elif target.kind == "ENUM_CONSTANT_DECL":
            node.kind, node.name, node.value = "number", target.name, syntax.constant
        else:
            node.kind, node.name = "function", target.name
            self.symbols.references.append((node, self.key(target)))

    def finish_call(self, node: Node, _syntax: Syntax) -> None:
        """The callee is kept as a child only if it is a pointer."""
        if node.children[0].kind == "function":
            callee = node.children.pop(0)
            node.name, callee.parent = callee.name, node

    def finish_member(self, node: Node, syntax: Syntax) -> None:
        node.name = syntax.name
        if node.children[0].type.target:
            node.children = [self.dereferenced(node.children[0])]
        if syntax.target and syntax.target.is_bit_field:
            node.operator = "bits"

    def dereferenced(self, pointer: Node) -> Node:
        if pointer.kind == "address":  # as macros make it
            return pointer.children[0]
        place = pointer.file, pointer.line, pointer.start
        zero = Node("number", INT, *place, value=0)
        node = Node("index", pointer.type.target or VOID, *place, [pointer, zero], "*")
        pointer.parent = zero.parent = node
        return node

    def finish_index(self, node: Node, _syntax: Syntax) -> None:
        node.children.sort(key=lambda child: not child.type.is_address)

    def finish_unary(self, node: Node, syntax: Syntax) -> Node | None:
        if syntax.is_extension:
            return node.children[0]
        if syntax.sign == "dereference":
            return replace(self.dereferenced(node.children[0]), start=node.start, converted=None)
        node.operator = f"x{syntax.sign}" if syntax.is_postfix else _UNARY_SIGNS.get(syntax.sign, syntax.sign)
        node.kind = {"++": "step", "--": "step", "address": "address", "": "other"}.get(
            syntax.sign, node.kind
        )
        return None

    def finish_binary(self, node: Node, syntax: Syntax) -> None:
        node.operator = syntax.sign
        node.kind = "assign" if node.operator == "=" else node.kind

    finish_assign = finish_binary

    def finish_cast(self, node: Node, syntax: Syntax) -> None:
        node.lengths, node.children = _variable_ones(node.children[:-1]), node.children[-1:]
        # gcc spells DBL_MAX and its like as a long double with a cast.
        is_wider = any(child.kind == "number" and child.type.kind == "other" for child in node.children)
        if is_wider and node.type.kind == "float" and syntax.constant is not None:
            node.kind, node.value, node.children = "number", syntax.constant, []

    finish_literal = finish_cast

    def finish_declarations(self, node: Node, _syntax: Syntax) -> None:
        typedefs = [child for child in node.children if child.kind == "typedef"]
        node.lengths = _variable_ones([length for typedef in typedefs for length in typedef.children])
        node.children = [child for child in node.children if child not in typedefs]

    def finish_declare(self, node: Node, syntax: Syntax) -> None:
        """Its child is the initialiser."""
        node.variable, first = self.variable(syntax), syntax.initializer
        pairs = list(zip(parts_of(syntax), node.children, strict=True))
        node.children = [child for part, child in pairs if part is first]
        node.lengths = _variable_ones([child for part, child in pairs if part is not first])
        node.variable.is_read_aside |= syntax.has_attributes  # such as cleanup
        if node.children or not node.variable.declaration:
            node.variable.declaration = node
        of = node.variable.type
        if of.kind == "int" and of.is_const and not of.is_volatile and node.children:
            node.variable.constant = syntax.constant

    def finish_for(self, node: Node, _syntax: Syntax) -> None:
        *parts, body = node.children
        if len(parts) == 3:
            return
        marks = node.file.semicolons(node.start)
        by_place = {sum(part.start > mark for mark in marks): part for part in parts}
        if len(marks) != 2 or len(by_place) != len(parts):  # any of them may then be the test
            by_place = {1: Node("other", VOID, node.file, node.line, node.start, parts)}
            for part in parts:
                part.parent = by_place[1]
        node.children = [
            *(by_place.get(n) or Node("empty", VOID, node.file, node.line, node.start) for n in range(3)),
            body,
        ]


def with_span(node: Node, syntax: Syntax) -> Node:
    if node.type.is_address and node.kind != "declare":
        node.span = syntax.start.offset, syntax.end.offset
    return node


def _variable_ones(lengths: list[Node]) -> list[Node]:
    found = [length for length in lengths if any(node.kind in ("name", "call") for node in length.walk())]
    for length in found:
        length.parent = None
        for variable in (node.variable for node in length.walk() if node.variable):
            variable.is_read_aside = True
    return found


def parts_of(syntax: Syntax) -> list[Syntax]:
    """The children that can be run."""
    return [child for child in syntax.children if child.is_code or child.kind in (*VARIABLES, "TYPEDEF_DECL")]


def as_const(of: CType) -> CType:
    return replace(
        of, is_const=True, target=as_const(of.target) if of.kind == "array" and of.target else of.target
    )
