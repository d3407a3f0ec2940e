"""The types in a syntax tree, as plain data. Typedefs are resolved, and every type has a category."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

from mdd_gpu.cfront import libclang
from mdd_gpu.cfront.libclang import call
from mdd_gpu.ir.types import BY_SPELLING, SCALARS, Scalar

Category = Literal[
    "void", "bool", "signed", "unsigned", "real", "enum", "pointer", "reference", "array", "function",
    "record", "other",
]  # fmt: skip
# By the numbers of CXTypeKind.
_KINDS: dict[Category, tuple[int, ...]] = {
    "void": (0, 2),
    "bool": (3,),
    "unsigned": tuple(range(4, 13)),
    "signed": tuple(range(13, 21)),
    "real": (21, 22, 23, 30, 31, 32, 39, 40),
    "pointer": (101,),
    "reference": (103, 104),
    "record": (105,),
    "enum": (106,),
    "function": (110, 111),
    "array": (112, 114, 115),
}
_CATEGORIES = {kind: category for category, kinds in _KINDS.items() for kind in kinds}
_OTHERS_WITH_A_SIZE = (100, 113, 176)  # complex numbers and vectors
_LAYOUT = attrgetter("category", "size", "elements", "rank", "element_size")


@dataclass(eq=False)
class CType:
    """`const float (*)[4][8]` is a pointer with 32 `elements`, the `rank` 2 and the `element_size` 4."""

    category: Category = "void"
    spelling: str = "void"
    size: int = 0  # in bytes; 0 if it is not known
    target: CType | None = None  # what it points or refers to, an array's element, or an enum's integer
    length: int | None = None  # of an array, if it is constant
    elements: int = 1
    rank: int = 0
    element_size: int = 0
    is_const: bool = False
    is_volatile: bool = False
    handle: libclang.Type | None = field(default=None, repr=False)

    @property
    def is_integer(self) -> bool:
        return self.category in ("signed", "unsigned")

    @property
    def is_plain_old_data(self) -> bool:
        return bool(self.handle and call.isPODType(self.handle))

    @property
    def unqualified(self) -> str:
        return self.spelling.removeprefix("const ").removeprefix("volatile ")

    @property
    def scalar(self) -> Scalar | None:
        """The type of a model that it is. Integers go by their size, since that of `long` varies."""
        if not self.is_integer:
            return BY_SPELLING.get(self.unqualified)
        wanted = ("int", self.size, self.category == "unsigned")
        return next(
            (row for row in SCALARS.values() if (row.category, row.size, row.is_unsigned) == wanted), None
        )

    def is_like(self, other: CType) -> bool:
        """Whether the two lie in memory in the same way, whatever their qualifiers."""
        return _LAYOUT(self) == _LAYOUT(other)


VOID = CType()


class Types:
    """Those of one translation unit. Each is described once, so equal types are the same object."""

    def __init__(self) -> None:
        self._known: dict[int | None, CType] = {}

    def of(self, written: libclang.Type) -> CType:
        if written.address not in self._known:
            canonical = call.getCanonicalType(written)
            if canonical.address not in self._known:
                self._known[canonical.address] = self._described(canonical)
            self._known[written.address] = self._known[canonical.address]
        return self._known[written.address]

    def _described(self, handle: libclang.Type) -> CType:
        category = _CATEGORIES.get(handle.kind, "other")
        if category == "void":
            return VOID
        spelling = libclang.text(call.getTypeSpelling(handle))
        if spelling.rpartition(" ")[2] == "__bf16":  # libclang 18 gives it no kind
            category = "real"
        # libclang traps when it is asked for the size of a built-in function, whose type has no kind either.
        has_size = category not in ("function", "other") or handle.kind in _OTHERS_WITH_A_SIZE
        target = None
        if category in ("pointer", "reference"):
            target = self.of(call.getPointeeType(handle))
        elif category == "array":
            target = self.of(call.getArrayElementType(handle))
        elif category == "enum":
            target = self.of(call.getEnumDeclIntegerType(call.getTypeDeclaration(handle)))
        made = CType(category, spelling, target=target, handle=handle)
        made.size = max(call.Type_getSizeOf(handle), 0) if has_size else 0
        made.is_const = bool(call.isConstQualifiedType(handle))
        made.is_volatile = bool(call.isVolatileQualifiedType(handle))
        if category == "array" and (length := call.getArraySize(handle)) >= 0:
            made.length = length
        inner = target if category == "pointer" and target else made
        while inner.length is not None and inner.target:
            made.elements, made.rank = made.elements * inner.length, made.rank + 1
            inner = inner.target
        made.element_size = inner.size
        return made
