"""The few calls of libclang that reading a tree takes, without the Python bindings' cost for each."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_longlong, c_uint, c_ulonglong, c_void_p
from typing import Any

from clang import cindex


class Cursor(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("more", c_int),
        ("first", c_void_p),
        ("second", c_void_p),
        ("unit", c_void_p),
    )


class Type(ctypes.Structure):
    _fields_ = (("kind", c_int), ("first", c_void_p), ("unit", c_void_p))


class _Location(ctypes.Structure):
    _fields_ = (("pointers", c_void_p * 2), ("number", c_uint))


class _Range(ctypes.Structure):
    _fields_ = (("pointers", c_void_p * 2), ("first", c_uint), ("last", c_uint))


class _Ranges(ctypes.Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(_Range)))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


_Visitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
_PLACE = (None, _Location, POINTER(c_void_p), POINTER(c_uint), c_void_p, POINTER(c_uint))
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "visitChildren": (c_uint, Cursor, _Visitor, c_void_p),
    "getTranslationUnitCursor": (Cursor, c_void_p),
    **dict.fromkeys(
        ("getCursorReferenced", "getCanonicalCursor", "Cursor_getVarDeclInitializer"), (Cursor, Cursor)
    ),
    **dict.fromkeys(("getCursorType", "getEnumDeclIntegerType", "getCursorResultType"), (Type, Cursor)),
    **dict.fromkeys(("getCanonicalType", "getPointeeType", "getArrayElementType"), (Type, Type)),
    **dict.fromkeys(("getArraySize", "Type_getSizeOf"), (c_longlong, Type)),
    **dict.fromkeys(("isConstQualifiedType", "isVolatileQualifiedType"), (c_uint, Type)),
    **dict.fromkeys(
        ("getCursorBinaryOperatorKind", "getCursorUnaryOperatorKind", "getCursorLinkage"), (c_int, Cursor)
    ),
    **dict.fromkeys(
        ("Cursor_getStorageClass", "getCursorTLSKind", "Cursor_isBitField", "Cursor_isVariadic"),
        (c_int, Cursor),
    ),
    "Cursor_hasAttrs": (c_uint, Cursor),
    "Cursor_getOffsetOfField": (c_longlong, Cursor),
    "getTypeDeclaration": (Cursor, Type),
    "getCursorSpelling": (_String, Cursor),
    "getTypeSpelling": (_String, Type),
    "getFileName": (_String, c_void_p),
    "getCString": (c_char_p, _String),
    "disposeString": (None, _String),
    "getCursorLocation": (_Location, Cursor),
    "getCursorExtent": (_Range, Cursor),
    **dict.fromkeys(("getRangeStart", "getRangeEnd"), (_Location, _Range)),
    **dict.fromkeys(("getExpansionLocation", "getFileLocation"), _PLACE),
    "Location_isInSystemHeader": (c_int, _Location),
    "getAllSkippedRanges": (POINTER(_Ranges), c_void_p),
    "Cursor_Evaluate": (c_void_p, Cursor),
    **dict.fromkeys(("EvalResult_getKind", "EvalResult_isUnsignedInt"), (c_int, c_void_p)),
    "EvalResult_getAsLongLong": (c_longlong, c_void_p),
    "EvalResult_getAsUnsigned": (c_ulonglong, c_void_p),
    "EvalResult_getAsDouble": (c_double, c_void_p),
    "EvalResult_dispose": (None, c_void_p),
}


class _Library:
    def __getattr__(self, name: str) -> Any:
        function = ctypes.CFUNCTYPE(*_PROTOTYPES[name])((f"clang_{name}", cindex.conf.lib))
        setattr(self, name, function)
        return function


call = _Library()


def text(string: _String) -> str:
    content: bytes = call.getCString(string) or b""
    call.disposeString(string)
    return content.decode(errors="surrogateescape")


def spelling(cursor: Cursor) -> str:
    return text(call.getCursorSpelling(cursor))


def visit(root: Cursor, visitor: Callable[[Cursor, Cursor], int]) -> None:
    """`visitor` takes a cursor and its parent, and returns 1 to go on or 2 to go into it."""
    call.visitChildren(root, _Visitor(lambda cursor, parent, _: visitor(cursor, parent)), None)


def children(root: Cursor) -> list[Cursor]:
    found: list[Cursor] = []

    def collect(cursor: Cursor, _parent: Cursor) -> int:
        found.append(cursor)
        return 1

    visit(root, collect)
    return found


def place(location: _Location, *, of_argument: bool = False) -> tuple[int, int, int]:
    """A file's handle, a line and a byte. Inside a macro, where that is used, or else its argument stands."""
    file, line, offset = c_void_p(), c_uint(), c_uint()
    (call.getFileLocation if of_argument else call.getExpansionLocation)(location, file, line, None, offset)
    return file.value or 0, line.value, offset.value


def value_of(cursor: Cursor) -> int | float | None:
    if not (result := call.Cursor_Evaluate(cursor)):
        return None
    integer = (
        call.EvalResult_getAsUnsigned
        if call.EvalResult_isUnsignedInt(result)
        else call.EvalResult_getAsLongLong
    )
    reader = {1: integer, 2: call.EvalResult_getAsDouble}.get(call.EvalResult_getKind(result))
    value: int | float | None = reader(result) if reader else None
    call.EvalResult_dispose(result)
    return value


def root_of(unit: Any) -> Cursor:
    root: Cursor = call.getTranslationUnitCursor(ctypes.cast(unit.obj, c_void_p))
    return root


def skipped_ranges(unit: Any) -> list[tuple[int, int, int]]:
    """What the preprocessor has left out: a file's handle, and the first and last byte."""
    found = call.getAllSkippedRanges(ctypes.cast(unit.obj, c_void_p)).contents
    ends = (
        (place(call.getRangeStart(each)), place(call.getRangeEnd(each)))
        for each in found.ranges[: found.count]
    )
    return [(first[0], first[2], last[2]) for first, last in ends]
