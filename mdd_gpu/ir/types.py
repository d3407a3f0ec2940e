"""The types of values: scalars, and structs with C's layout."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Category = Literal["bool", "int", "float"]
Value = bool | int | float
_FLOAT32_MAX = 3.4028235677973366e38  # from here on a double rounds to infinity


@dataclass(frozen=True)
class Scalar:
    name: str
    c: str  # 64-bit integers are `long long`, which is what CUDA's atomics take
    size: int
    category: Category

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of an integer type."""
        bits = 8 * self.size
        return (0, 2**bits - 1) if self.name.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)

    def holds(self, value: Value) -> bool:
        if self.category == "int":
            return self.bounds[0] <= value <= self.bounds[1]
        return self.name != "float32" or not _FLOAT32_MAX <= abs(value) < math.inf


SCALARS = {
    scalar.name: scalar
    for scalar in (
        Scalar("float32", "float", 4, "float"),
        Scalar("float64", "double", 8, "float"),
        Scalar("int8", "signed char", 1, "int"),
        Scalar("int16", "short", 2, "int"),
        Scalar("int32", "int", 4, "int"),
        Scalar("int64", "long long", 8, "int"),
        Scalar("uint8", "unsigned char", 1, "int"),
        Scalar("uint16", "unsigned short", 2, "int"),
        Scalar("uint32", "unsigned int", 4, "int"),
        Scalar("uint64", "unsigned long long", 8, "int"),
        Scalar("bool", "bool", 1, "bool"),
    )
}
BOOL, INT64, FLOAT32, FLOAT64 = (SCALARS[name] for name in ("bool", "int64", "float32", "float64"))
# Stands in for a type that was reported as wrong, so that one mistake gives one message.
UNKNOWN = Scalar("unknown", "int", 4, "int")


def type_variable(name: str) -> Scalar:
    """Stands for a type parameter, in the signature of a generic function."""
    return Scalar(name, name, 4, "int")


@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    shape: tuple[int, ...] = ()
    doc: str = ""

    @property
    def size(self) -> int:
        return self.type.size * math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Record:
    """A struct."""

    key: str
    name: str
    members: tuple[Member, ...]
    doc: str = ""

    @property
    def c(self) -> str:
        return self.name

    @cached_property
    def alignment(self) -> int:
        return max((member.type.alignment for member in self.members), default=1)

    @cached_property
    def size(self) -> int:
        end = 0
        for member in self.members:
            end = round_up(end, member.type.alignment) + member.size
        return round_up(end, self.alignment)


Type = Scalar | Record


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.3g} {unit}" if count < 100 else f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"
