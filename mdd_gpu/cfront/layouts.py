"""Compares a type of the user's C++ with one of a model by how the two lie in memory."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import islice

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.ir.types import TYPES, Member, Record, Scalar, Type

Leaf = tuple[int, str]  # the offset of a number, and its type
_MOST_LEAVES = 10_000  # that are compared
_COMPLEX = re.compile(r"^[\w:]*\bcomplex<(float|double)>$")
_BY_NAME = {row.name if row.lane else row.c: row for row in TYPES.values() if row.header}


def innermost(of: CType) -> CType:
    """The elements of an array of any rank."""
    while of.category == "array" and of.target:
        of = of.target
    return of


def row_of(of: CType) -> Scalar | None:
    """The built-in type of a model that it is. An enum is its integer."""
    name = _COMPLEX.sub(lambda match: "complex64" if match[1] == "float" else "complex128", of.unqualified)
    return (of.target if of.category == "enum" and of.target else of).scalar or _BY_NAME.get(name)


def _of_c(near: Syntax, of: CType, offset: int) -> Iterator[Leaf]:
    if scalar := row_of(of):
        yield from _of_model(scalar, offset)
    elif of.category == "array" and of.target:
        for index in range(of.length or 0):
            yield from _of_c(near, of.target, offset + index * of.target.size)
    elif of.category == "record":
        for field in near.fields_of(of):
            if field.is_bit_field:
                yield offset, "a bit field"
            else:
                yield from _of_c(near, field.type, offset + field.bit_offset // 8)
    else:
        yield offset, of.spelling


def _of_model(of: Type, offset: int) -> Iterator[Leaf]:
    if isinstance(of, Record):
        for member, start in zip(of.members, of.offsets, strict=True):
            for index in range(math.prod(member.shape)):
                yield from _of_model(member.type, offset + start + index * member.type.size)
    elif of.lane:
        yield from ((offset + index * of.lane.size, of.lane.name) for index in range(of.lanes))
    else:
        yield offset, of.name


def lies_alike(near: Syntax, theirs: CType, ours: Type) -> bool:
    """`near` is any node of the translation unit that the C++ type is from."""
    if theirs.category == "enum":  # whose sign is the compiler's choice
        return not isinstance(ours, Record) and ours.category == "int" and ours.size == theirs.size
    found, wanted = (islice(leaves, _MOST_LEAVES) for leaves in (_of_c(near, theirs, 0), _of_model(ours, 0)))
    return theirs.size == ours.size and list(found) == list(wanted)


def holds_only(near: Syntax, theirs: CType, ours: Type) -> bool:
    """Whether it lies as one of ours does or, as `float4` and `__half2` do, as several in a row."""
    count = theirs.size // ours.size if theirs.category == "record" and isinstance(ours, Scalar) else 1
    return lies_alike(near, theirs, Record("", "", (Member("", ours, (count,)),)) if count > 1 else ours)


def is_plain_data(near: Syntax, of: CType) -> bool:
    """Whether it has only numbers, and so means the same wherever its bytes are copied."""
    if of.category == "array":
        return is_plain_data(near, innermost(of))
    if of.category != "record":
        return of.category in ("bool", "signed", "unsigned", "real", "enum")
    fields = near.fields_of(of)
    starts_at_zero = bool(fields) and fields[0].bit_offset == 0  # and so has no base or table of methods
    return starts_at_zero and all(is_plain_data(near, field.type) for field in fields)
