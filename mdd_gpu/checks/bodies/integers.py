"""Works out which values an integer expression of a body can have."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from clang.cindex import CursorKind, TypeKind

from mdd_gpu.checks.bodies.syntax import KINDS, evaluated, initializer_of, sign_of

Values = frozenset[int] | None  # None if they are not known
_MOST_VALUES = 1024
_UNSIGNED = (
    TypeKind.CHAR_U,
    TypeKind.UCHAR,
    TypeKind.USHORT,
    TypeKind.UINT,
    TypeKind.ULONG,
    TypeKind.ULONGLONG,
)
_SIGNED = (TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG)
_CASTS = ("CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR")


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "&&": lambda a, b: a and b,
    "||": lambda a, b: a or b,
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    "min": min,
    "max": max,
}
_OPERATIONS |= {
    sign: getattr(operator, name)
    for sign, name in zip(
        "+ - * & | ^ < > <= >= == != plus minus ~ ! abs".split(),  # noqa: SIM905
        "add sub mul and_ or_ xor lt gt le ge eq ne pos neg invert not_ abs".split(),  # noqa: SIM905
        strict=True,
    )
}


class Node:
    """A cursor that remembers its answers, because loops are walked many times."""

    def __init__(self, cursor: Any, parent: Node | None = None) -> None:
        self.cursor, self.parent, self.kind = cursor, parent, KINDS.get(cursor._kind_id, "")
        self.children = [Node(child, self) for child in cursor.get_children()]

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    @cached_property
    def sign(self) -> str:
        return sign_of(self.cursor, self.kind)

    @cached_property
    def bare(self) -> Node:
        """Without parentheses and implicit conversions."""
        is_wrapper = self.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(self.children) == 1
        return self.children[0].bare if is_wrapper else self

    @cached_property
    def variable(self) -> int | None:
        """Tells apart what declarations declare and names refer to."""
        target = self.cursor.referenced if self.kind in ("DECL_REF_EXPR", "VAR_DECL") else None
        return None if target is None else int(target.hash)

    @cached_property
    def bounds(self) -> tuple[int, int] | None:
        """The least value of its type and their number. None if that is no integer type."""
        of = self.cursor.type.get_canonical()
        if of.kind == TypeKind.BOOL:
            return 0, 2
        count = 256 ** of.get_size() if of.kind in (*_SIGNED, *_UNSIGNED) else 0
        return (-count // 2 * (of.kind in _SIGNED), count) if count else None

    @cached_property
    def constant(self) -> int | None:
        """What the compiler knows it to be."""
        value = evaluated(self.cursor) if self.bounds else None
        return self.fitted(value) if isinstance(value, int) else None

    @cached_property
    def start(self) -> Node | None:
        """A variable's initialiser."""
        return (
            self.children[-1] if self.kind == "VAR_DECL" and initializer_of(self.cursor) is not None else None
        )

    @cached_property
    def function(self) -> str:
        """Of a call: the name of the library's function."""
        target = self.cursor.referenced if self.kind == "CALL_EXPR" else None
        if target is None or target.semantic_parent.kind != CursorKind.TRANSLATION_UNIT:
            return ""
        return str(target.spelling)

    def fitted(self, value: int) -> int:
        least, count = self.bounds or (0, 2)
        return int(bool(value)) if count == 2 else (value - least) % count + least


class Integers:
    def __init__(self) -> None:
        self.known: dict[int | None, Values] = {}
        self.tables: dict[int | None, Node] = {}  # constant arrays, by their lists of values

    def single(self, node: Node) -> int | None:
        values = self.values(node)
        return next(iter(values)) if values and len(values) == 1 else None

    def values(self, node: Node) -> Values:
        if node.bounds is None:
            return None
        if node.constant is not None:
            return frozenset({node.constant})
        found = self._unfitted(node)
        return frozenset(map(node.fitted, found)) if found and len(found) <= _MOST_VALUES else None

    def _unfitted(self, node: Node) -> Values:
        if node.bare is not node or node.kind in _CASTS:
            return self.values(node.children[-1]) if node.children else None
        if node.kind == "DECL_REF_EXPR":
            return self.known.get(node.variable)
        if node.kind == "CONDITIONAL_OPERATOR":
            test, (_, *branches) = self.single(node.children[0]), node.children
            return self._union(branches if test is None else [branches[not test]])
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            return self._union(self._entries(node, self.tables) or [node.children[0]])
        operation = _OPERATIONS.get(node.sign or node.function)
        operands = (
            [self.values(each) or () for each in node.children[bool(node.function) :]] if operation else []
        )
        if not operation or (node.sign in ("/", "%") and 0 in operands[1]):
            return None
        return frozenset(int(operation(*each)) for each in itertools.product(*operands))

    def _union(self, nodes: list[Node]) -> Values:
        parts = [self.values(each) for each in nodes]
        return frozenset().union(*filter(None, parts)) if all(parts) else None

    def _entries(self, node: Node, tables: Mapping[int | None, Node]) -> list[Node]:
        """The parts of a constant array's list that an expression can stand for. Empty if not known."""
        if node.kind != "ARRAY_SUBSCRIPT_EXPR":
            return [tables[node.variable]] if node.variable in tables else []
        lists, indices = self._entries(node.children[0].bare, tables), self.values(node.children[1])
        if not all(
            each.kind == "INIT_LIST_EXPR" and len(each.children) == each.cursor.type.get_array_size()
            for each in lists
        ):
            return []
        return [
            entry
            for each in lists
            for n, entry in enumerate(each.children)
            if indices is None or n in indices
        ]
