"""libclang's C functions, as `call.NAME` for `clang_NAME`.

The cursors and types of the Python bindings are slow, lack some calls, and raise on kinds that they do not
know, such as `_Float16`. These are plain structs, whose kinds are numbers. They are valid only while their
translation unit lives, which `syntax.py` sees to.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_longlong, c_uint, c_ulonglong, c_void_p, py_object
from typing import Any

from clang import cindex

_CONTINUE = 1  # of CXChildVisitResult
_INTEGER, _REAL = 1, 2  # of CXEvalResultKind


class Cursor(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("more", c_int),
        ("declaration", c_void_p),
        ("statement", c_void_p),
        ("unit", c_void_p),
    )


class Type(ctypes.Structure):
    _fields_ = (("kind", c_int), ("address", c_void_p), ("unit", c_void_p))


class _Ranges(ctypes.Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


_Location, _Range = cindex.SourceLocation, cindex.SourceRange
_Visitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, py_object)
_FieldVisitor = ctypes.CFUNCTYPE(c_int, Cursor, py_object)
# The result and the parameters, and the functions that have them.
_SIGNATURES: dict[tuple[Any, ...], str] = {
    (Cursor, c_void_p): "getTranslationUnitCursor",
    (Cursor, Cursor): """getCursorReferenced getCursorSemanticParent Cursor_getVarDeclInitializer
        getCursorDefinition getSpecializedCursorTemplate getCanonicalCursor""",
    (Cursor, Cursor, c_uint): "Cursor_getArgument",
    (c_int, Cursor, c_uint): "Cursor_getTemplateArgumentKind",
    (c_longlong, Cursor, c_uint): "Cursor_getTemplateArgumentValue",
    (c_uint, Type, _FieldVisitor, py_object): "Type_visitFields",
    (c_uint, Cursor, _Visitor, py_object): "visitChildren",
    (c_int, Cursor): """getCursorBinaryOperatorKind getCursorUnaryOperatorKind getCursorLinkage
        Cursor_getStorageClass getCursorTLSKind Cursor_isBitField Cursor_isVariadic Cursor_hasAttrs
        Cursor_getNumTemplateArguments Cursor_getNumArguments CXXMethod_isConst CXXMethod_isStatic
        CXXMethod_isVirtual CXXMethod_isDefaulted CXXConstructor_isCopyConstructor
        CXXConstructor_isMoveConstructor getCXXAccessSpecifier EnumDecl_isScoped isCursorDefinition""",
    (c_longlong, Cursor): "Cursor_getOffsetOfField",
    (Type, Cursor): "getCursorType getEnumDeclIntegerType getCursorResultType",
    (Type, Cursor, c_uint): "Cursor_getTemplateArgumentType",
    (Type, Type): "getCanonicalType getPointeeType getArrayElementType",
    (Type, Type, c_uint): "Type_getTemplateArgumentAsType",
    (Cursor, Type): "getTypeDeclaration",
    (c_longlong, Type): "getArraySize Type_getSizeOf",
    (c_uint, Type): "isConstQualifiedType isVolatileQualifiedType isPODType",
    (c_int, Type): "Type_getNumTemplateArguments",
    (_String, Cursor): "getCursorSpelling getCursorUSR",
    (_String, Type): "getTypeSpelling",
    (_String, c_void_p): "getFileName",
    (c_char_p, _String): "getCString",
    (None, _String): "disposeString",
    (_Location, Cursor): "getCursorLocation",
    (_Range, Cursor): "getCursorExtent",
    (_Location, _Range): "getRangeStart getRangeEnd",
    (None, _Location, POINTER(c_void_p), *[POINTER(c_uint)] * 3): "getExpansionLocation getFileLocation",
    (c_int, _Location): "Location_isInSystemHeader",
    (POINTER(_Ranges), c_void_p): "getAllSkippedRanges",
    (c_void_p, Cursor): "Cursor_Evaluate",
    (c_int, c_void_p): "EvalResult_getKind EvalResult_isUnsignedInt",
    (c_longlong, c_void_p): "EvalResult_getAsLongLong",
    (c_ulonglong, c_void_p): "EvalResult_getAsUnsigned",
    (c_double, c_void_p): "EvalResult_getAsDouble",
    (None, c_void_p): "EvalResult_dispose",
}


class _Library:
    """Looks up each function when it is first called, so that importing this loads nothing."""

    def __getattr__(self, name: str) -> Any:
        (signature,) = (signature for signature, names in _SIGNATURES.items() if name in names.split())
        function = ctypes.PYFUNCTYPE(*signature)((f"clang_{name}", cindex.conf.lib))  # keeps the GIL
        setattr(self, name, function)
        return function


call = _Library()


def text(string: _String) -> str:
    content: bytes = call.getCString(string) or b""
    call.disposeString(string)
    return content.decode(errors="surrogateescape")


def _collect(cursor: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    found.append(cursor)
    return _CONTINUE


_COLLECT = _Visitor(_collect)


def children(parent: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    call.visitChildren(parent, _COLLECT, found)
    return found


_COLLECT_FIELD = _FieldVisitor(lambda field, found: _collect(field, field, found))


def fields(record: Type) -> list[Cursor]:
    """Unlike `children`, it also knows those of a template's instance."""
    found: list[Cursor] = []
    call.Type_visitFields(record, _COLLECT_FIELD, found)
    return found


def value_of(cursor: Cursor) -> int | float | None:
    if not (result := call.Cursor_Evaluate(cursor)):
        return None
    kind = call.EvalResult_getKind(result)
    value: int | float | None = None
    if kind == _REAL:
        value = call.EvalResult_getAsDouble(result)
    elif kind == _INTEGER and call.EvalResult_isUnsignedInt(result):
        value = call.EvalResult_getAsUnsigned(result)
    elif kind == _INTEGER:
        value = call.EvalResult_getAsLongLong(result)
    call.EvalResult_dispose(result)
    return value
