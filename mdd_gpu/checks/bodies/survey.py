"""Walks the syntax tree of one body, notes what it refers to, and gives its nodes their lines and origins."""

from __future__ import annotations

from typing import Literal

from mdd_gpu.cfront import numbers, operators
from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.cuda_files import is_users
from mdd_gpu.cfront.library import MIXING, ONLY_ON_DEVICE
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS
from mdd_gpu.cfront.syntax import MEMBERS, REFERENCES, Syntax
from mdd_gpu.cfront.units import FILE
from mdd_gpu.checks.bodies import device_headers
from mdd_gpu.checks.bodies.findings import Findings, Mention, Problem, Touch

_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")
_CONVERSION = "UNEXPOSED_EXPR"
# What a diagnostic can point at, beside a division.
_LOCATED = {*REFERENCES, "VAR_DECL", "FUNCTION_DECL", "IF_STMT", "CONDITIONAL_OPERATOR", "ADDR_LABEL_EXPR"}


class Survey:
    """The file holds the library up to `context_line`, then the model's declarations up to `units_line`.

    `start` is the line before this body's first, which declares all that is in its scope.
    """

    def __init__(self, findings: Findings, context_line: int, units_line: int, start: int) -> None:
        self.findings = findings
        self.context_line = context_line
        self.units_line = units_line
        self.start = start
        self.timed_touches: list[tuple[int, str, Touch]] = []

    def visit(self, statements: Syntax) -> None:
        path: list[Syntax] = []  # from the root to the node at hand
        pending = [(0, statements)]
        while pending:
            depth, node = pending.pop()
            path[depth:] = [node]
            if node.kind in _LOCATED or node.sign == "/":
                place = node.location
                node.line, node.column = place.line - self.start, place.column
            if node.kind in REFERENCES and node.target:
                self.reference(node, node.target, path)
            elif node.kind == "VAR_DECL" and node.storage == "shared":
                self.shared_variable(node)
            self.findings.has_loop |= node.kind in _LOOPS
            if node.children and node.type.is_integer and node.children[-1].type.category == "real":
                self.findings.truncates = True
            pending += [(depth + 1, child) for child in reversed(node.children)]
        for _, name, touch in sorted(self.timed_touches):
            self.findings.touches.setdefault(name, []).append(touch)

    def shared_variable(self, node: Syntax) -> None:
        self.findings.library.setdefault("__shared__", node.line)
        if node.storage_class == "extern":
            message = "for dynamic shared memory, give the kernel a shared array whose shape uses a parameter"
            self.findings.problems.append(Problem(node.line, node.column, message))
        elif node.has_initializer:
            message = "shared memory cannot be initialised where it is declared; let one thread assign it"
            self.findings.problems.append(Problem(node.line, node.column, message))
        else:
            self.findings.shared_bytes += node.type.size

    def in_header(self, node: Syntax, target: Syntax) -> bool:
        """Whether it has dealt with a name, in a body that is read with the user's device headers."""
        if target.location.file == FILE or numbers.header_of(
            target.name, target.location.file, is_member=False
        ):
            return False
        if is_users(target):
            device_headers.note_use(self.findings, node, target)
        elif name := device_headers.library_name(target):
            node.origin = "library"
            self.findings.library.setdefault(name, node.line)
            self.findings.mixing |= {name} if name in MIXING and target.template_arguments else set()
        return True

    def reference(self, node: Syntax, target: Syntax, path: list[Syntax]) -> None:
        declared, name = target.location, target.name
        node.origin = "body"
        is_library = declared.file != FILE or declared.line < self.context_line
        if is_library and self.findings.needs_own_headers and self.in_header(node, target):
            return
        if is_library and (header := numbers.header_of(name, declared.file, is_member=node.kind in MEMBERS)):
            node.origin = "library"
            self.findings.headers.add(header)
            if numbers.is_device_function(name):
                self.findings.library.setdefault(name, node.line)
            return
        if operators.is_operator(name):
            if meaning := operators.function_of(target):
                self.findings.operators.append(meaning.name)
            return
        if is_library:
            node.origin = "library"
            if declared.file != FILE and (name in RANDOM_FUNCTIONS or name in ONLY_ON_DEVICE):
                name = f"::{name}"  # of the user's own header, and so not ours
            if groups.PREFIX + name in groups.NAMES and groups.declares(target):
                self.findings.library.setdefault(groups.PREFIX + name, node.line)
            elif node.kind == "DECL_REF_EXPR" or (node.kind == "TYPE_REF" and target.kind == "STRUCT_DECL"):
                self.findings.library.setdefault(name, node.line)
            if name in MIXING and target.template_arguments:
                self.findings.mixing.add(name)
        elif declared.line < self.units_line:
            node.origin = "model"
            kind: Literal["function", "struct", "field", "constant"] = "function"
            if node.kind in MEMBERS and (struct := target.owner):
                kind, name = "field", f"{struct.name}.{name}"
            elif target.kind == "STRUCT_DECL":
                kind = "struct"
            elif target.kind == "VAR_DECL":
                kind, node.value = "constant", node.constant
            self.findings.mentions.append(mention := Mention(kind, name, node.line, node.column))
            if kind == "function" and (types := target.template_arguments):
                self.findings.generic_calls[mention] = types
        elif declared.line == self.start and target.kind == "PARM_DECL":
            node.origin = "scope"
            self.findings.mentions.append(Mention("local", name, node.line, node.column))
            if (data := target.type.target) and not data.is_const:
                use, user = _classify(path, is_pointer=target.type.category == "pointer")
                touch = Touch(use, node.line, any(outer.kind in _LOOPS for outer in path))
                self.timed_touches.append((user.end.offset, name, touch))


def _classify(
    path: list[Syntax], *, is_pointer: bool
) -> tuple[Literal["reads", "writes", "escapes"], Syntax]:
    """What the code around a pointer does with the data, and the node at whose end that has happened.

    It goes outwards from the name, and knows at each step whether it holds an address or the data. In
    `(y + 1)[i] = 0`, the sum is still an address, the subscript is data, and the assignment writes that.
    """
    child = path[-1]
    for node in reversed(path[:-1]):
        kind = node.kind
        if kind == "ARRAY_SUBSCRIPT_EXPR" or kind in MEMBERS or node.sign == "dereference":
            is_pointer = False
        elif node.sign == "address" or (kind == _CONVERSION and child.type.category == "array"):
            is_pointer = True
        elif is_pointer and kind == "CALL_EXPR" and node.name.startswith("atomic"):
            return ("writes" if node.name == "atomicExch" else "reads"), node
        elif not is_pointer and node.sign == "=" and child is node.children[0]:
            return "writes", node
        elif kind == "CALL_EXPR" and operators.is_operator(node.name) and numbers.is_class(child.type):
            is_assigned = node.name == "operator=" and child is node.children[0]
            return ("writes", node) if is_assigned else ("reads", child)
        elif not is_pointer and kind in (_CONVERSION, "COMPOUND_ASSIGNMENT_OPERATOR", "UNARY_OPERATOR"):
            return "reads", child
        elif kind != "PAREN_EXPR" and not (is_pointer and kind in (_CONVERSION, "BINARY_OPERATOR")):
            break
        child = node
    return "escapes", path[-1]
