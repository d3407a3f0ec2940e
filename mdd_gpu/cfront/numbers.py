"""Shows libclang the types that C lacks. It reads the very headers that generated code includes."""

from __future__ import annotations

import re
from pathlib import Path

from mdd_gpu.cfront.types import CType
from mdd_gpu.ir.types import TYPES

_PACKAGE = Path(__file__).parents[1]
_RUNTIME, _BORROWED = _PACKAGE / "runtime" / "common", _PACKAGE / "emulator" / "include"
FLAGS = (f"-idirafter{_BORROWED}",)
VECTOR_TYPES = f'#include "{(_BORROWED / "emu/vectors.h").as_posix()}"'
HALF, COMPLEX, VECTORS, WIDE_VECTORS = "half.h", "complex_numbers.h", "vectors.h", "wide_vectors.h"
VECTOR_MATH = "vector_math.h"
HEADERS = (HALF, COMPLEX, VECTORS, WIDE_VECTORS, VECTOR_MATH)  # in the order of their inclusion
_CLASSES = {row.clang for row in TYPES.values() if row.header}
_BY_FILE = {name: name for name in HEADERS} | {"half_formats.h": HALF}

# What each header adds to a model's namespace, by name.
ALIASES = {
    HALF: {
        "float16": "using float16 = __half;",
        "bfloat16": "using bfloat16 = __nv_bfloat16;",
        "bfloat162": "using bfloat162 = __nv_bfloat162;",
    },
    COMPLEX: {
        "complex64": "using mdd::complex64;",
        "complex128": "using mdd::complex128;",
        "polar": "using mdd::numbers::polar;",
    },
}
_ALIAS_HEADERS = {name: header for header, aliases in ALIASES.items() for name in aliases}
_HALF_MATH = "ceil floor rint trunc sqrt rsqrt rcp tanh sin cos exp exp2 exp10 log log2 log10"
_ON_DEVICE = re.compile(
    rf"h2?({'|'.join(_HALF_MATH.split())})|__h(b?(eq|ne|[lg][te])u?|2?div|add|sub|mul|fma|cmadd|neg|abs|m(in|ax)|is(nan|inf))"
    r"2?(_[a-z]+)?|__(u?(int|short|ll)2(half|bfloat16)|(half|bfloat16)2u?(int|short|ll|char))_r[nzdu]"
)
_SIGNS = {
    HALF: re.compile(r"\b(b?float162?|__\w*(half|bfloat16)\w*|nv_(half|bfloat16)2?|make_(half|bfloat16)2)\b"),
    COMPLEX: re.compile(r"\b(complex(64|128)|polar)\b"),
    VECTOR_MATH: re.compile(r"(\b|make_)(u?(char|short|int|longlong)|float|double)[1-4]\b|22float2"),
}
_SHORT_NAMES = re.compile(r"\bhalf2?\b")
_OWN_TYPE = re.compile(r"(?:\bstruct\s|\busing\s|\}|\btypedef\s[\w\s]*\s)\s*(\w+\d)\s*[;={]")
_IN_KERNELS = "".join(
    f"{of} atomicAdd({of} *, {of}); {of} __ldg(const {of} *);"
    + "".join(
        f"{of} __shfl{way}_sync(unsigned, {of}, {lane}, int = 32);"
        for way, lane in (("", "int"), ("_up", "unsigned"), ("_down", "unsigned"), ("_xor", "int"))
    )
    for of in ("__half", "__half2", "__nv_bfloat16", "__nv_bfloat162")
)


def declarations(source: str, users_headers: str = "") -> str:
    """Of what the source may use. The text of the user's headers may give these names other meanings."""
    wanted = [header for header, sign in _SIGNS.items() if sign.search(source)]
    if HALF not in wanted and _SHORT_NAMES.search(source) and not _SHORT_NAMES.search(users_headers):
        wanted.insert(0, HALF)
    for name in _OWN_TYPE.findall(users_headers):
        wanted = [header for header in wanted if not _SIGNS[header].fullmatch(name)]
    lines = [f'#include "{(_RUNTIME / header).as_posix()}"' for header in wanted]
    if HALF in wanted:
        lines.append(_IN_KERNELS)
    if aliases := [alias for header in wanted for alias in ALIASES.get(header, {}).values()]:
        lines.append(f"namespace mdd_names {{ {' '.join(aliases)} }} using namespace mdd_names;")
    return "".join(f"{line}\n" for line in lines)


def header_of(name: str, file: str, *, is_member: bool) -> str:
    """That which generated code includes for a name of the library, which is declared in this file."""
    path = Path(file)
    if not path.is_relative_to(_PACKAGE):
        return _ALIAS_HEADERS.get(name, "") if not path.is_absolute() else ""
    if path.match("emu/vectors.h"):  # threadIdx.x needs none
        row = TYPES.get(name.removeprefix("make_"))
        return row.header if row and not is_member else ""
    return _BY_FILE.get(path.name, "")


def is_class(of: CType) -> bool:
    """Whether it is a half, a complex number or a vector, whose operators are calls."""
    return of.unqualified in _CLASSES


def is_device_function(name: str) -> bool:
    """Of CUDA's functions for halves, host code has only the conversions between real numbers."""
    return bool(_ON_DEVICE.fullmatch(name))
