"""Works out which values an integer expression of a body can have.

The answer is a set that holds every value, or None. With `d` known to be one of {-1, 0, 1}, `2 * d` gives
{-2, 0, 2}, and `d - d` gives -2 to 2, because operands are taken to be independent.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any

from mdd_gpu.cfront.syntax import CASTS, Syntax
from mdd_gpu.cfront.types import CType

Values = frozenset[int] | None  # None if they are not known
_MOST_VALUES = 1024


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "plus": operator.pos, "minus": operator.neg,
    "/": _divide, "%": lambda a, b: a - b * _divide(a, b),
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "~": operator.invert,
    "<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64,
    "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
    "&&": lambda a, b: a and b, "||": lambda a, b: a or b, "!": operator.not_,
    "min": min, "max": max, "abs": abs,
}  # fmt: skip


def is_whole(of: CType) -> bool:
    """Whether the values of a type are followed."""
    return of.category in ("bool", "signed", "unsigned") and of.size <= 8


def fitted(value: int, of: CType) -> int:
    """As C converts it."""
    if of.category == "bool":
        return int(bool(value))
    count = 1 << 8 * of.size
    least = -count // 2 if of.category == "signed" else 0
    return (value - least) % count + least


def constant(node: Syntax) -> int | None:
    value = node.constant if is_whole(node.type) else None
    return value if isinstance(value, int) else None


def library_function(node: Syntax) -> str:
    """The name of what a call calls, if that is the library's."""
    callee = node.callee
    return callee.name if callee and callee.origin == "library" else ""


class Integers:
    def __init__(self) -> None:
        self.known: dict[int, Values] = {}  # by variable
        self.tables: dict[int, Syntax] = {}  # the list of values of each constant array

    def single(self, node: Syntax) -> int | None:
        values = self.values(node)
        return next(iter(values)) if values and len(values) == 1 else None

    def values(self, node: Syntax) -> Values:
        if not is_whole(node.type):
            return None
        if isinstance(node.constant, int):
            return frozenset({node.constant})
        found = self._unfitted(node)
        if not found or len(found) > _MOST_VALUES:
            return None
        return frozenset(fitted(value, node.type) for value in found)

    def _unfitted(self, node: Syntax) -> Values:
        if node.bare is not node or node.kind in CASTS:
            return self.values(node.children[-1]) if node.children else None
        if node.kind == "DECL_REF_EXPR":
            return self.known.get(node.variable)
        if node.kind == "CONDITIONAL_OPERATOR":
            test, (_, *branches) = self.single(node.children[0]), node.children
            return self._union(branches if test is None else [branches[not test]])
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            return self._union(self._entries(node) or [node.children[0]])
        operation = _OPERATIONS.get(node.sign or library_function(node))
        if not operation:
            return None
        operands = [self.values(child) or () for child in (node.children if node.sign else node.children[1:])]
        if node.sign in ("/", "%") and 0 in operands[1]:
            return None
        return frozenset(int(operation(*chosen)) for chosen in itertools.product(*operands))

    def _union(self, nodes: list[Syntax]) -> Values:
        parts = [self.values(node) for node in nodes]
        return frozenset().union(*filter(None, parts)) if all(parts) else None

    def _entries(self, node: Syntax) -> list[Syntax]:
        """The parts of a constant array's list that an expression can stand for. Empty if not known."""
        if node.kind != "ARRAY_SUBSCRIPT_EXPR":
            return [self.tables[node.variable]] if node.variable in self.tables else []
        rows, indices = self._entries(node.children[0].bare), self.values(node.children[1])
        if not all(row.kind == "INIT_LIST_EXPR" and len(row.children) == row.type.length for row in rows):
            return []
        entries = (numbered for row in rows for numbered in enumerate(row.children))
        return [entry for index, entry in entries if indices is None or index in indices]
