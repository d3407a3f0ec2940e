"""Reads a stencil's neighbourhood off its body, by going through the loops whose bounds are constant."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from clang.cindex import CursorKind, TypeKind

from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.checks.bodies.integers import Integers, Node
from mdd_gpu.ir.program import Neighbourhood, Offset

MAX_CELLS = 32768  # in the box around a neighbourhood
_MOST_VISITS, _MOST_ROUNDS = 400_000, 1024
_OPEN_LOOPS = ("WHILE_STMT", "DO_STMT", "FOR_STMT", "CXX_FOR_RANGE_STMT")
_REALS = (TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.LONGDOUBLE)
_JUMPS = ("GOTO_STMT", "SWITCH_STMT")
_DIVISIONS = ("/", "%", "/=", "%=")
_CHEAP_FUNCTIONS = ("abs", "fabs", "min", "max", "fmin", "fmax", "fma")
_DIVISION_COST, _CALL_COST, _OPEN_LOOP_ROUNDS = 8, 20, 8


class _RefusedError(Exception):
    pass


def read_neighbourhood(
    findings: Findings, function: Any, fields: Sequence[str], source: bytes, start: int
) -> None:
    """`start` is the line before the body's first."""
    *declared, statements = function.get_children()
    by_hash = {each.hash: each.spelling for each in declared if each.kind == CursorKind.PARM_DECL}
    try:
        reader = _Reader(
            Node(statements), {key: name for key, name in by_hash.items() if name in fields}, source
        )
        reader.visit(reader.root, 1)
    except _RefusedError as refusal:
        node, message = refusal.args
        place = node.cursor.location
        findings.problems.append(Problem(max(place.line - start, 1), place.column, message))
    except RecursionError:
        findings.problems.append(Problem(1, 1, "an expression is too long; split it into statements"))
    else:
        offsets = {name: frozenset(each) for name, each in reader.offsets.items()}
        calls = {name: len(each) for name, each in reader.calls.items()}
        findings.neighbourhood = Neighbourhood(offsets, reader.operations, reader.is_harmless, calls)


def _changes(node: Node) -> Iterator[Node]:
    """The names of variables that stand where more than their value is used."""
    for each in node.walk():
        user = each.parent
        while user and user.kind == "PAREN_EXPR":
            user = user.parent
        if each.kind == "DECL_REF_EXPR" and user and user.kind != "UNEXPOSED_EXPR":
            yield each


class _Reader:
    def __init__(self, root: Node, fields: dict[int | None, str], source: bytes) -> None:
        self.root, self.fields, self.source = root, fields, source
        self.integers = Integers()
        self.changes: dict[int | None, list[Node]] = defaultdict(list)
        for each in _changes(root):
            self.changes[each.variable].append(each)
        self.has_jumps = any(each.kind in _JUMPS for each in root.walk())
        self.offsets: dict[str, set[Offset]] = defaultdict(set)
        self.calls: dict[str, set[int]] = defaultdict(set)
        self.reach: Offset = ()
        self.operations = self.visits = 0
        self.is_harmless = not any(each.kind == "GOTO_STMT" for each in root.walk())

    def visit(self, node: Node, times: int) -> None:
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
            raise _RefusedError(node, f"'{node.cursor.spelling}' can only be called, with its offsets")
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

    def read(self, call: Node, field: str, arguments: Sequence[Node]) -> None:
        if any(each.bare.cursor.type.get_canonical().kind in _REALS for each in arguments):
            raise _RefusedError(call, f"the offsets of '{field}' must be integers")
        values = [self.integers.values(each) or frozenset() for each in arguments]
        if not all(values):
            allowed = "constants, constant arrays and the counters of for loops with constant bounds"
            raise _RefusedError(call, f"the offsets of '{field}' must be made of {allowed}")
        farthest = (max(map(abs, each)) for each in values)
        self.reach = tuple(map(max, zip(farthest, self.reach or itertools.repeat(0), strict=False)))
        if math.prod(2 * each + 1 for each in self.reach) > MAX_CELLS:
            raise _RefusedError(call, f"the neighbourhood spans more than {MAX_CELLS} cells; use a map")
        self.offsets[field].update(itertools.product(*values))
        self.calls[field].add(call.cursor.hash)

    def declare(self, node: Node) -> None:
        of = node.cursor.type.get_canonical()
        if node.start and node.start.kind == "INIT_LIST_EXPR" and of.spelling.startswith("const "):
            if not any(each.kind == "DECL_REF_EXPR" and each.constant is None for each in node.start.walk()):
                self.integers.tables[node.variable] = node.start
        elif node.start and node.bounds and not self.changes[node.variable]:
            self.integers.known[node.variable] = self.integers.values(node.start)

    def taken(self, node: Node) -> list[Node]:
        """The condition, and the branches that can follow it."""
        test, *branches = node.children
        gap = self.source[test.cursor.extent.end.offset : branches[0].cursor.extent.start.offset]
        outcome = (
            None if self.has_jumps or b";" in gap or test.kind == "VAR_DECL" else self.integers.single(test)
        )
        return node.children if outcome is None else [test, *(branches[:1] if outcome else branches[1:])]

    def cost(self, node: Node) -> int:
        if node.sign in _DIVISIONS:
            self.is_harmless &= node.bounds is None or (self.integers.single(node.children[1]) or 0) > 0
            return _DIVISION_COST
        if node.kind == "ARRAY_SUBSCRIPT_EXPR" or node.sign == "dereference":
            self.is_harmless &= node.children[0].bare.kind in (
                "DECL_REF_EXPR",
                "ARRAY_SUBSCRIPT_EXPR",
            ) and all(self.integers.values(each) for each in node.children[1:])
            return 1
        if node.kind == "CALL_EXPR":
            return 1 if node.function.removesuffix("f") in _CHEAP_FUNCTIONS else _CALL_COST
        self.is_harmless &= (
            node.kind not in ("VAR_DECL", "BINARY_OPERATOR") or "*" not in node.cursor.type.spelling
        )
        return int(node.sign not in ("", "="))

    def rounds(self, loop: Node) -> tuple[int | None, list[int]] | None:
        """The counter and its values. None if they are not known."""
        if len(loop.children) != 4 or loop.children[2].sign not in ("++", "--", "+=", "-="):
            return None
        first, test, step, _ = loop.children
        counter, declared = step.children[0].bare, first.children[0] if first.children else first
        start = (
            first.children[1] if first.sign == "=" else declared.start if len(first.children) == 1 else None
        )
        value = self.integers.single(start) if start else None
        stride = self.integers.single(step.children[1]) if step.children[1:] else 1
        if (
            value is None
            or not stride
            or counter.variable is None
            or declared.bare.variable != counter.variable
        ):
            return None
        if not all(self.is_in_a_head(each, loop) for each in self.changes[counter.variable]):
            return None
        values: list[int] = []
        goes_on = None
        while len(values) <= _MOST_ROUNDS:
            self.integers.known[counter.variable] = frozenset({value})
            if not (goes_on := self.integers.single(test)):
                break
            values.append(value)
            value = counter.fitted(value + (stride if "+" in step.sign else -stride))
        del self.integers.known[counter.variable]
        return (counter.variable, values) if goes_on == 0 else None

    def is_in_a_head(self, name: Node, loop: Node) -> bool:
        """Whether the start or the step of a for loop changes the variable: of this one, or of one apart."""
        owner = name.parent and name.parent.parent
        if not owner or owner.kind != "FOR_STMT" or name.parent is owner.children[-1]:
            return False
        return owner is loop or not any(each is owner or each.kind == "LAMBDA_EXPR" for each in loop.walk())
