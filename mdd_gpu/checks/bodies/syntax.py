"""A body's syntax tree as plain data, which outlives the parse and is remembered with the findings."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from clang import cindex
from clang.cindex import CursorKind, TypeKind

# Kinds are looked up as numbers, because the bindings raise on those that they do not know.
KINDS = {each.value: each.name for each in CursorKind.get_all_kinds()}
CASTS = (
    *("CSTYLE_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR"),
    *("CXX_STATIC_CAST_EXPR", "CXX_REINTERPRET_CAST_EXPR", "CXX_CONST_CAST_EXPR"),
)
# In the order of CXBinaryOperatorKind, from 3, and of CXUnaryOperatorKind, from 1.
_BINARY_SIGNS = "* / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY_SIGNS = "++ -- ++ -- address dereference plus minus ~ !"
_BINARY, _UNARY = dict(enumerate(_BINARY_SIGNS.split(), 3)), dict(enumerate(_UNARY_SIGNS.split(), 1))
_CONSTANTS = ("INTEGER_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR", "CXX_UNARY_EXPR")

Category = Literal["bool", "signed", "unsigned", "real", "pointer", "reference", "array", "other"]
_TYPE_KINDS: dict[Category, str] = {
    "bool": "BOOL",
    "signed": "CHAR_S SCHAR SHORT INT LONG LONGLONG",
    "unsigned": "CHAR_U UCHAR USHORT UINT ULONG ULONGLONG",
    "real": "FLOAT DOUBLE LONGDOUBLE",
    "pointer": "POINTER",
    "reference": "LVALUEREFERENCE RVALUEREFERENCE",
    "array": "CONSTANTARRAY",
}
_CATEGORIES = {
    getattr(TypeKind, kind).value: category
    for category, kinds in _TYPE_KINDS.items()
    for kind in kinds.split()
}


@cache
def _clang(name: str, result: Any, argument: Any) -> Callable[[Any], Any]:
    return ctypes.CFUNCTYPE(result, argument)((f"clang_{name}", cindex.conf.lib))


def operator_reader(arity: str) -> Callable[[Any], int]:
    return _clang(f"getCursor{arity}OperatorKind", ctypes.c_int, cindex.Cursor)


def sign_of(cursor: Any, kind: str) -> str:
    if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
        return _BINARY.get(operator_reader("Binary")(cursor), "")
    return _UNARY.get(operator_reader("Unary")(cursor), "") if kind == "UNARY_OPERATOR" else ""


def initializer_of(variable: Any) -> Any:
    """A struct with none still has the call of its constructor, but that takes up no text."""
    value = _clang("Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(variable)
    value._tu = variable._tu
    return value if value.location.file and value.extent.start.offset != variable.location.offset else None


def evaluated(cursor: Any) -> int | float | None:
    """What the compiler knows an expression to be."""
    handle = _clang("Cursor_Evaluate", ctypes.c_void_p, cindex.Cursor)(cursor)
    if not handle:
        return None
    kind = _clang("EvalResult_getKind", ctypes.c_int, ctypes.c_void_p)(handle)
    value = None
    if kind == 1:
        value = _clang("EvalResult_getAsLongLong", ctypes.c_longlong, ctypes.c_void_p)(handle)
    elif kind == 2:
        value = _clang("EvalResult_getAsDouble", ctypes.c_double, ctypes.c_void_p)(handle)
    _clang("EvalResult_dispose", None, ctypes.c_void_p)(handle)
    return value


class CType(NamedTuple):
    category: Category = "other"
    size: int = 0  # in bytes
    # Of an array, or of what a pointer points to: its elements, its axes, and the bytes of one element.
    elements: int = 1
    rank: int = 0
    element_size: int = 0

    @property
    def is_integer(self) -> bool:
        return self.category in ("signed", "unsigned")


_NO_TYPE = CType()


def _described(of: Any) -> CType:
    category = _CATEGORIES.get(of._kind_id, "other")
    inner, count, rank = of.get_pointee() if category == "pointer" else of, 1, 0
    while inner._kind_id == TypeKind.CONSTANTARRAY.value:
        inner, count, rank = inner.get_array_element_type(), count * inner.get_array_size(), rank + 1
    return CType(category, _size(of), count, rank, _size(inner))


def _size(of: Any) -> int:
    has_size = of._kind_id in _CATEGORIES or of._kind_id == TypeKind.RECORD.value
    return max(int(of.get_size()), 0) if has_size else 0


@dataclass(eq=False, slots=True)
class Syntax:
    kind: str  # as libclang names it
    type: CType = _NO_TYPE
    children: list[Syntax] = field(default_factory=list)
    sign: str = ""
    is_postfix: bool = False
    # These are set for declarations and for names. Lines count from 1, within the body.
    name: str = ""
    line: int = 0
    column: int = 0
    variable: int = 0  # the same for a declaration and for all that refers to it
    origin: Literal["", "library", "model", "scope", "body"] = ""  # where it is declared
    storage: Literal["local", "shared", "static", "extern"] = "local"
    has_initializer: bool = False  # which is then the last child
    value: int | float | None = None  # of a literal, a sizeof or an enumerator

    def walk(self) -> Iterator[Syntax]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    @property
    def bare(self) -> Syntax:
        """Without parentheses and implicit conversions."""
        node = self
        while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.children) == 1:
            node = node.children[0]
        return node

    @property
    def callee(self) -> Syntax | None:
        """The name in a plain call of a function."""
        name = self.children[0].bare if self.kind == "CALL_EXPR" and self.children else None
        return name if name and name.kind == "DECL_REF_EXPR" and name.name == self.name else None


class Transcriber:
    """Makes the nodes for the cursors of one parse, without their children and what their names refer to."""

    def __init__(self) -> None:
        self._types: dict[int, CType] = {}

    def node(self, cursor: Any, start: int) -> Syntax:
        """`start` is the line before the body's first."""
        kind = KINDS.get(cursor._kind_id, "")
        node = Syntax(kind, sign=sign_of(cursor, kind))
        if not kind.endswith("_STMT"):
            of = cursor.type
            if (address := of.data[0]) not in self._types:
                self._types[address] = _described(of.get_canonical())
            node.type = self._types[address]
        if kind in _CONSTANTS or kind == "FLOATING_LITERAL":
            node.value = evaluated(cursor)
        elif node.sign in ("++", "--"):
            node.is_postfix = operator_reader("Unary")(cursor) <= 2
        elif kind in ("CALL_EXPR", "FUNCTION_DECL"):
            node.name = cursor.spelling
        elif kind in ("VAR_DECL", "PARM_DECL"):
            node.name, node.variable = cursor.spelling, cursor.hash
            node.has_initializer = kind == "VAR_DECL" and initializer_of(cursor) is not None
            if cursor.storage_class == cindex.StorageClass.STATIC:
                node.storage = "static"
            elif cursor.storage_class == cindex.StorageClass.EXTERN:
                node.storage = "extern"
        if kind in ("VAR_DECL", "IF_STMT", "CONDITIONAL_OPERATOR", "FUNCTION_DECL", "ADDR_LABEL_EXPR") or (
            node.sign == "/"
        ):
            node.line, node.column = cursor.location.line - start, cursor.location.column
        return node
