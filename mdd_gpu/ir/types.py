"""The types of values: built-in ones, and structs with C's layout.

All that differs between built-in types is a column of `TYPES`. Other code asks a row, and lists no types.
`SCALARS` are the rows that C itself has. The others need a header of the runtime, and some have lanes:

    float32, int8, bool ...      C's own
    float16, bfloat16            half.h
    complex64, complex128        complex_numbers.h      two lanes
    float4, uchar3 ...           vectors.h              one to four lanes
"""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Category = Literal["bool", "int", "float", "complex", "vector"]
Value = bool | int | float


class Lanes(tuple[Value, ...]):
    """The value of a complex number or a vector."""

    def __str__(self) -> str:
        return ",".join(map(str, self))


Given = Value | Lanes  # for a parameter


@dataclass(frozen=True)
class Scalar:
    name: str  # in a model, and but for a vector that of NumPy's dtype
    c: str  # 64-bit integers are `long long`, which is what CUDA's atomics take
    size: int
    category: Category
    opencl: str = ""  # in memory and as an argument
    code: str = ""  # in Python's struct module
    suffix: str = ""  # of a literal in C
    synonyms: tuple[str, ...] = ()  # further spellings in C
    overflow: float = math.inf  # the least magnitude of a finite double that rounds to infinity
    header: str = ""  # of the runtime, which declares it
    digits: int = 0  # the significant bits of a 16-bit real
    lane: Scalar | None = None  # the type of each, if it has lanes

    @property
    def lanes(self) -> int:
        return self.size // self.lane.size if self.lane else 1

    @property
    def alignment(self) -> int:
        """CUDA's."""
        return self.size // 3 if self.lanes == 3 else min(self.size, 16)

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(Member(name, self.lane) for name in "xyzw"[: self.lanes]) if self.lane else ()

    @property
    def clang(self) -> str:
        """As libclang spells it."""
        return f"mdd::numbers::Complex<{self.lane.c}>" if self.lane and self.category == "complex" else self.c

    @property
    def is_half(self) -> bool:
        return bool(self.digits)

    @property
    def is_unsigned(self) -> bool:
        return self.category == "int" and self.code.isupper()

    @property
    def is_narrow_real(self) -> bool:
        """Whether a double is rounded to fit it."""
        return self.category == "float" and self.size < 8

    @property
    def numpy(self) -> str:
        """In a generated module."""
        if self.lane and self.category == "vector":
            return f"mdd.vector({self.lane.numpy}, {self.lanes})"
        return {"bool": "np.bool_", "bfloat16": "mdd.bfloat16()"}.get(self.name, f"np.{self.name}")

    @property
    def npy_descr(self) -> str | list[tuple[object, ...]]:
        """As the header of a `.npy` file describes it."""
        if self.category == "vector":
            return [(member.name, member.type.npy_descr) for member in self.members]
        if self.name == "bfloat16":  # as NumPy saves those of ml_dtypes
            return "<V2"
        letter = "u" if self.is_unsigned else self.category[0]
        return f"{'|' if self.size == 1 else '<'}{letter}{self.size}"

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of an integer type."""
        count = 1 << 8 * self.size
        return (0, count - 1) if self.is_unsigned else (-count // 2, count // 2 - 1)

    def holds(self, value: Value) -> bool:
        if self.category == "int":
            return self.bounds[0] <= value <= self.bounds[1]
        return not self.overflow <= abs(value) < math.inf

    def rounded(self, value: float) -> float:
        """To the nearest value of a real type."""
        if not self.holds(value):
            return math.copysign(math.inf, value)
        if self.digits and math.isfinite(value):
            least_exponent = 3 - math.frexp(self.overflow)[1]  # of a normal number
            step = 2.0 ** (max(math.frexp(value)[1], least_exponent) - self.digits)
            return math.copysign(round(value / step) * step, value)
        return value if self.digits else float(struct.unpack(self.code, struct.pack(self.code, value))[0])

    def shortest(self, value: float) -> float:
        """The number with the fewest digits that a real type rounds to this value, if there is any."""
        candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return next((short for short in candidates if self.rounded(short) == value), value)

    def integer_literal(self, value: int) -> str:
        """C has no negative literals, and the magnitude of the least `int` does not fit one."""
        if value == self.bounds[0] < 0 and self.size >= 4:
            return f"{value + 1}{self.suffix} - 1"
        return f"{value}{self.suffix}"


SCALARS = {
    scalar.name: scalar
    for scalar in (
        Scalar("float32", "float", 4, "float", "float", "f", "f", overflow=2.0**128 - 2.0**103),
        Scalar("float64", "double", 8, "float", "double", "d"),
        Scalar("int8", "signed char", 1, "int", "char", "b"),
        Scalar("int16", "short", 2, "int", "short", "h"),
        Scalar("int32", "int", 4, "int", "int", "i"),
        Scalar("int64", "long long", 8, "int", "long", "q", "LL", ("long",)),
        Scalar("uint8", "unsigned char", 1, "int", "uchar", "B"),
        Scalar("uint16", "unsigned short", 2, "int", "ushort", "H"),
        Scalar("uint32", "unsigned int", 4, "int", "uint", "I", "U", ("unsigned",)),
        Scalar("uint64", "unsigned long long", 8, "int", "ulong", "Q", "ULL", ("unsigned long",)),
        # OpenCL leaves the size of its own bool open.
        Scalar("bool", "bool", 1, "bool", "uchar", "?", "", ("_Bool",)),
    )
}
BY_SPELLING = {words: scalar for scalar in SCALARS.values() for words in (scalar.c, *scalar.synonyms)}
BOOL, INT64, FLOAT32, FLOAT64 = (SCALARS[name] for name in ("bool", "int64", "float32", "float64"))


def _half(name: str, c: str, digits: int) -> Scalar:
    overflow = 2.0 ** (2 ** (15 - digits)) * (1 - 2.0 ** -(digits + 1))
    return Scalar(
        name, c, 2, "float", f"mdd_{name}", "", "f", overflow=overflow, header="half.h", digits=digits
    )


def _complex(lane: Scalar) -> Scalar:
    name, size = f"complex{16 * lane.size}", 2 * lane.size
    return Scalar(name, f"mdd::{name}", size, "complex", f"mdd_{name}", header="complex_numbers.h", lane=lane)


def _vector(lane: Scalar, lanes: int) -> Scalar:
    """In OpenCL it is a struct too: its own vectors differ in size, alignment and how they are made."""
    name, size = f"{lane.opencl.replace('long', 'longlong')}{lanes}", lanes * lane.size
    header = "wide_vectors.h" if size == 32 else "vectors.h"
    return Scalar(name, name, size, "vector", f"mdd_{name}", header=header, lane=lane)


FLOAT16, BFLOAT16 = _half("float16", "__half", 11), _half("bfloat16", "__nv_bfloat16", 8)
COMPLEX64, COMPLEX128 = _complex(FLOAT32), _complex(FLOAT64)
_VECTORS = (_vector(lane, lanes) for lane in SCALARS.values() if lane is not BOOL for lanes in (1, 2, 3, 4))
TYPES = SCALARS | {row.name: row for row in (FLOAT16, BFLOAT16, COMPLEX64, COMPLEX128, *_VECTORS)}
# Stands in for a type that was reported as wrong, so that one mistake gives one message.
UNKNOWN = Scalar("unknown", "int", 4, "int", "int")


def type_variable(name: str) -> Scalar:
    """Stands for a type parameter, in the signature of a generic function."""
    return Scalar(name, name, 4, "int", name)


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
        return round_up(self.offsets[-1] + self.members[-1].size, self.alignment) if self.members else 0

    @cached_property
    def offsets(self) -> list[int]:
        offsets, end = [], 0
        for member in self.members:
            offsets.append(round_up(end, member.type.alignment))
            end = offsets[-1] + member.size
        return offsets

    @property
    def npy_descr(self) -> list[tuple[object, ...]]:
        """As the header of a `.npy` file describes it, padding included."""
        fields: list[tuple[object, ...]] = []
        end = 0
        for member in self.members:
            if gap := -end % member.type.alignment:
                fields.append(("", f"|V{gap}"))
            field = (member.name, member.type.npy_descr)
            fields.append((*field, member.shape) if member.shape else field)
            end += gap + member.size
        return [*fields, ("", f"|V{self.size - end}")] if end < self.size else fields


Type = Scalar | Record


def rows_in(of: Type) -> list[Scalar]:
    """Itself, or the built-in types that a struct is made of."""
    return [of] if isinstance(of, Scalar) else [row for member in of.members for row in rows_in(member.type)]


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.3g} {unit}" if count < 100 else f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"
