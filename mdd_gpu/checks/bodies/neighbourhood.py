"""Reads a stencil's neighbourhood off its body, by going through the loops whose bounds are constant.

Every offset at which the body can read a field is found, or else the body is refused. An offset that it never
reaches may be among them. This gives `u` the offsets (-1, 0) and (1, 0):

    for (int d = -1; d <= 1; ++d)
        if (d != 0) sum += u(d, 0);
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.checks.bodies.integers import Integers, constant, fitted, is_whole, library_function
from mdd_gpu.ir.program import Neighbourhood, Offset

MAX_CELLS = 32768  # in the box around a neighbourhood
_MOST_VISITS, _MOST_ROUNDS = 400_000, 1024
_OPEN_LOOPS = ("WHILE_STMT", "DO_STMT", "FOR_STMT", "CXX_FOR_RANGE_STMT")
_JUMPS = ("GOTO_STMT", "SWITCH_STMT")
_DIVISIONS = ("/", "%", "/=", "%=")
_CHEAP_FUNCTIONS = ("abs", "fabs", "min", "max", "fmin", "fmax", "fma")
_DIVISION_COST, _CALL_COST, _OPEN_LOOP_ROUNDS = 8, 20, 8


class _RefusedError(Exception):
    pass


def read_neighbourhood(
    findings: Findings, function: Syntax, fields: Sequence[str], source: bytes, start: int
) -> None:
    """`start` is the line before the body's first."""
    declared = {taken.variable: taken.name for taken in function.parameters if taken.name in fields}
    try:
        reader = _Reader(function.children[-1], declared, source)
        reader.visit(function.children[-1], 1)
    except _RefusedError as refusal:
        node, message = refusal.args
        findings.problems.append(Problem(max(node.location.line - start, 1), node.location.column, message))
    except RecursionError:
        findings.problems.append(Problem(1, 1, "an expression is too long; split it into statements"))
    else:
        offsets = {name: frozenset(found) for name, found in reader.offsets.items()}
        calls = {name: len(found) for name, found in reader.calls.items()}
        findings.neighbourhood = Neighbourhood(offsets, reader.operations, reader.is_harmless, calls)


class _Reader:
    def __init__(self, root: Syntax, fields: dict[int, str], source: bytes) -> None:
        self.fields, self.source = fields, source
        self.integers = Integers()
        self.parents = {child: node for node in root.walk() for child in node.children}
        self.changes: dict[int, list[Syntax]] = defaultdict(list)
        for node in root.walk():
            if node.kind == "DECL_REF_EXPR" and not self.is_only_read(node):
                self.changes[node.variable].append(node)
        self.has_jumps = any(node.kind in _JUMPS for node in root.walk())
        self.offsets: dict[str, set[Offset]] = defaultdict(set)
        self.calls: dict[str, set[int]] = defaultdict(set)
        self.reach: Offset = ()
        self.operations = self.visits = 0
        self.is_harmless = not any(node.kind == "GOTO_STMT" for node in root.walk())

    def visit(self, node: Syntax, times: int) -> None:
        """`times` is a guess at how often the loops around it that are not gone through repeat."""
        self.visits += 1
        if self.visits > _MOST_VISITS:
            raise _RefusedError(node, "the loops are too long to read the neighbourhood from; use a map")
        inner = node.children
        if node.kind == "CALL_EXPR" and inner and inner[0].bare.variable in self.fields:
            self.read(node, self.fields[inner[0].bare.variable], inner[1:])
            self.operations += times
            inner = inner[1:]
        elif node.kind == "DECL_REF_EXPR" and node.variable in self.fields:
            raise _RefusedError(node, f"'{node.name}' can only be called, with its offsets")
        elif node.kind == "FOR_STMT" and (rounds := self.rounds(node)) is not None:
            counter, values = rounds
            for value in values:
                self.integers.known[counter] = frozenset({value})
                self.visit(inner[-1], times)
            self.integers.known.pop(counter, None)
            return
        elif node.kind in _OPEN_LOOPS:
            self.is_harmless, times = False, times * _OPEN_LOOP_ROUNDS
        elif node.kind == "VAR_DECL":
            self.declare(node)
        elif node.kind in ("IF_STMT", "CONDITIONAL_OPERATOR"):
            inner = self.taken(node)
        elif self.integers.single(node) is None:
            self.operations += times * self.cost(node)
        for child in inner:
            self.visit(child, times)

    def is_only_read(self, name: Syntax) -> bool:
        user = self.parents[name]
        while user.kind == "PAREN_EXPR":
            user = self.parents[user]
        return user.kind == "UNEXPOSED_EXPR"

    def read(self, call: Syntax, field: str, arguments: Sequence[Syntax]) -> None:
        if any(argument.bare.type.category == "real" for argument in arguments):
            raise _RefusedError(call, f"the offsets of '{field}' must be integers")
        values = [self.integers.values(argument) or frozenset() for argument in arguments]
        if not all(values):
            allowed = "constants, constant arrays and the counters of for loops with constant bounds"
            raise _RefusedError(call, f"the offsets of '{field}' must be made of {allowed}")
        farthest = (max(map(abs, along_axis)) for along_axis in values)
        self.reach = tuple(map(max, zip(farthest, self.reach or itertools.repeat(0), strict=False)))
        if math.prod(2 * reach + 1 for reach in self.reach) > MAX_CELLS:
            raise _RefusedError(call, f"the neighbourhood spans more than {MAX_CELLS} cells; use a map")
        self.offsets[field].update(itertools.product(*values))
        self.calls[field].add(call.identity)

    def declare(self, node: Syntax) -> None:
        start = _initializer(node)
        if start and start.kind == "INIT_LIST_EXPR" and node.type.spelling.startswith("const "):
            if not any(part.kind == "DECL_REF_EXPR" and constant(part) is None for part in start.walk()):
                self.integers.tables[node.variable] = start
        elif start and is_whole(node.type) and not self.changes[node.variable]:
            self.integers.known[node.variable] = self.integers.values(start)

    def taken(self, node: Syntax) -> list[Syntax]:
        """The condition, and the branches that can follow it."""
        test, *branches = node.children
        gap = self.source[test.end.offset : branches[0].start.offset]
        is_plain = not (self.has_jumps or b";" in gap or test.kind == "VAR_DECL")
        outcome = self.integers.single(test) if is_plain else None
        return node.children if outcome is None else [test, *(branches[:1] if outcome else branches[1:])]

    def cost(self, node: Syntax) -> int:
        """In simple operations. It also notes what could fail if it were worked out beyond the grid."""
        if node.sign in _DIVISIONS:
            self.is_harmless &= not is_whole(node.type) or (self.integers.single(node.children[1]) or 0) > 0
            return _DIVISION_COST
        if node.kind == "ARRAY_SUBSCRIPT_EXPR" or node.sign == "dereference":
            array, *indices = node.children
            is_plain = array.bare.kind in ("DECL_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR")
            self.is_harmless &= is_plain and all(map(self.integers.values, indices))
            return 1
        if node.kind == "CALL_EXPR":
            return 1 if library_function(node).removesuffix("f") in _CHEAP_FUNCTIONS else _CALL_COST
        if node.kind == "BINARY_OPERATOR" and node.type.category == "pointer":
            self.is_harmless = False
        return int(node.sign not in ("", "="))

    def rounds(self, loop: Syntax) -> tuple[int, list[int]] | None:
        """The counter and its values. None if they are not known."""
        if len(loop.children) != 4 or loop.children[2].sign not in ("++", "--", "+=", "-="):
            return None
        first, test, step, _ = loop.children
        counter, declared = step.children[0].bare, first.children[0] if first.children else first
        start = None
        if first.sign == "=":
            start = first.children[1]
        elif len(first.children) == 1:
            start = _initializer(declared)
        value = self.integers.single(start) if start else None
        stride = self.integers.single(step.children[1]) if step.children[1:] else 1
        if value is None or not stride or not is_whole(counter.type):
            return None
        if not counter.variable or declared.bare.variable != counter.variable:
            return None
        if not all(self.is_in_a_head(name, loop) for name in self.changes[counter.variable]):
            return None
        values: list[int] = []
        goes_on = None
        while len(values) <= _MOST_ROUNDS:
            self.integers.known[counter.variable] = frozenset({value})
            if not (goes_on := self.integers.single(test)):
                break
            values.append(value)
            value = fitted(value + (stride if "+" in step.sign else -stride), counter.type)
        del self.integers.known[counter.variable]
        return (counter.variable, values) if goes_on == 0 else None

    def is_in_a_head(self, name: Syntax, loop: Syntax) -> bool:
        """Whether the start or the step of a for loop changes the variable: of this one, or of one apart."""
        change = self.parents[name]
        owner = self.parents.get(change)
        if not owner or owner.kind != "FOR_STMT" or change is owner.children[-1]:
            return False
        return owner is loop or not any(node is owner or node.kind == "LAMBDA_EXPR" for node in loop.walk())


def _initializer(node: Syntax) -> Syntax | None:
    return node.children[-1] if node.has_initializer else None
