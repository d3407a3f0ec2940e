"""Walks the syntax tree of one body and notes what it refers to."""

from __future__ import annotations

from typing import Any, Literal

from clang import cindex
from clang.cindex import CursorKind

from mdd_gpu.cfront.library import MIXING
from mdd_gpu.checks.bodies.findings import Findings, Mention, Problem, Touch
from mdd_gpu.checks.bodies.syntax import Syntax, Transcriber, evaluated, initializer_of, operator_reader

# Kinds are compared as numbers, because the bindings raise on those that they do not know.
_REFERENCES = {CursorKind.DECL_REF_EXPR.value, CursorKind.TYPE_REF.value}
_MEMBERS = {CursorKind.MEMBER_REF_EXPR.value, CursorKind.MEMBER_REF.value}
_LOOPS = {CursorKind.FOR_STMT.value, CursorKind.WHILE_STMT.value, CursorKind.DO_STMT.value}
_IMPLICIT_CAST = CursorKind.UNEXPOSED_EXPR.value
_PARENTHESES = CursorKind.PAREN_EXPR.value
_SUBSCRIPT = CursorKind.ARRAY_SUBSCRIPT_EXPR.value
_UNARY = CursorKind.UNARY_OPERATOR.value
_BINARY = CursorKind.BINARY_OPERATOR.value
_COMPOUND_ASSIGNMENT = CursorKind.COMPOUND_ASSIGNMENT_OPERATOR.value
_CALL = CursorKind.CALL_EXPR.value
_VARIABLE = CursorKind.VAR_DECL.value
_PARAMETER = CursorKind.PARM_DECL.value
_ASSIGN, _ADDRESS_OF, _DEREFERENCE = 22, 5, 6  # CXBinaryOperatorKind and CXUnaryOperatorKind

# A node's kind, the node, and its position among its siblings.
_Link = tuple[int, Any, int]


def _is(link: _Link, kind: int, operator: int) -> bool:
    return link[0] == kind and operator_reader("Unary" if kind == _UNARY else "Binary")(link[1]) == operator


def template_arguments(function: Any) -> tuple[str, ...]:
    count = max(function.get_num_template_arguments(), 0)
    return tuple(function.get_template_argument_type(n).get_canonical().spelling for n in range(count))


class Survey:
    """The file holds the library up to `context_line`, then the model's declarations up to `units_line`."""

    def __init__(self, findings: Findings, file: str, context_line: int, units_line: int, start: int) -> None:
        self.findings = findings
        self.file = file
        self.context_line = context_line
        self.units_line = units_line
        self.start = start
        self.timed_touches: list[tuple[int, str, Touch]] = []

    def visit(self, function: Any, transcriber: Transcriber) -> None:
        *_, statements = function.get_children()
        path: list[_Link] = []
        root = Syntax("")
        pending = [(0, 0, statements, root)]
        while pending:
            depth, position, cursor, parent = pending.pop()
            node = transcriber.node(cursor, self.start)
            parent.children.append(node)
            kind = cursor._kind_id
            path[depth:] = [(kind, cursor, position)]
            if kind in _REFERENCES or kind in _MEMBERS:
                self.reference(cursor, path, node)
            self.findings.has_loop |= kind in _LOOPS
            children = list(cursor.get_children())
            if kind == _VARIABLE and any(child.spelling == "shared" for child in children[:1]):
                self.shared_variable(cursor)
                node.storage = "shared"
            pending += [(depth + 1, index, child, node) for index, child in enumerate(children)][::-1]
        self.findings.syntax = root.children[0]
        for _, name, touch in sorted(self.timed_touches):
            self.findings.touches.setdefault(name, []).append(touch)

    def shared_variable(self, cursor: Any) -> None:
        line = cursor.location.line - self.start
        self.findings.library.setdefault("__shared__", line)
        if cursor.storage_class == cindex.StorageClass.EXTERN:
            message = "for dynamic shared memory, give the kernel a shared array whose shape uses a parameter"
            self.findings.problems.append(Problem(line, cursor.location.column, message))
        elif initializer_of(cursor) is not None:
            message = "shared memory cannot be initialised where it is declared; let one thread assign it"
            self.findings.problems.append(Problem(line, cursor.location.column, message))
        else:
            self.findings.shared_bytes += max(cursor.type.get_size(), 0)

    def reference(self, cursor: Any, path: list[_Link], node: Syntax) -> None:
        target = cursor.referenced
        if target is None:
            return
        declared, name = target.location, target.spelling
        line, column = cursor.location.line - self.start, cursor.location.column
        is_member = path[-1][0] in _MEMBERS
        node.name, node.line, node.column, node.variable = name, line, column, target.hash
        node.origin = "body"
        if target._kind_id == CursorKind.ENUM_CONSTANT_DECL.value:
            node.value = evaluated(cursor)
        if name.startswith("operator") and not name.isidentifier():
            return
        if not declared.file or declared.file.name != self.file or declared.line < self.context_line:
            node.origin = "library"
            is_type = path[-1][0] == CursorKind.TYPE_REF.value
            if not is_member and (not is_type or target._kind_id == CursorKind.STRUCT_DECL.value):
                self.findings.library.setdefault(name, line)
            if name in MIXING and cindex.conf.lib.clang_getSpecializedCursorTemplate(target) is not None:
                self.findings.mixing.add(name)
        elif declared.line < self.units_line:
            node.origin = "model"
            kind: Literal["function", "struct", "field"] = "function"
            if is_member:
                kind, name = "field", f"{target.semantic_parent.spelling}.{name}"
            elif target._kind_id == CursorKind.STRUCT_DECL.value:
                kind = "struct"
            self.findings.mentions.append(Mention(kind, name, line, column))
            if kind == "function" and (types := template_arguments(target)):
                self.findings.generic_calls[self.findings.mentions[-1]] = types
        elif declared.line == self.start and target._kind_id == _PARAMETER:
            node.origin = "scope"
            self.findings.mentions.append(Mention("local", name, line, column))
            is_pointer = target.type.kind == cindex.TypeKind.POINTER
            is_reference = target.type.kind == cindex.TypeKind.LVALUEREFERENCE
            if (is_pointer or is_reference) and not target.type.get_pointee().is_const_qualified():
                use, user = _classify(path, is_pointer=is_pointer)
                touch = Touch(use, line, any(link[0] in _LOOPS for link in path))
                self.timed_touches.append((user.extent.end.offset, name, touch))


def _classify(path: list[_Link], *, is_pointer: bool) -> tuple[Literal["reads", "writes", "escapes"], Any]:
    """What the code around a pointer does with the data, and the node at whose end that has happened."""
    child = path[-1]
    for link in reversed(path[:-1]):
        kind, node, _ = link
        is_array = kind == _IMPLICIT_CAST and child[1].type.kind == cindex.TypeKind.CONSTANTARRAY
        if kind == _SUBSCRIPT or kind in _MEMBERS or _is(link, _UNARY, _DEREFERENCE):
            is_pointer = False
        elif is_array or _is(link, _UNARY, _ADDRESS_OF):
            is_pointer = True
        elif is_pointer and kind == _CALL and node.spelling.startswith("atomic"):
            return ("writes" if node.spelling == "atomicExch" else "reads"), node
        elif not is_pointer and _is(link, _BINARY, _ASSIGN) and child[2] == 0:
            return "writes", node
        elif not is_pointer and kind in (_IMPLICIT_CAST, _COMPOUND_ASSIGNMENT, _UNARY):
            return "reads", child[1]
        elif kind != _PARENTHESES and not (is_pointer and kind in (_IMPLICIT_CAST, _BINARY)):
            break
        child = link
    return "escapes", path[-1][1]
