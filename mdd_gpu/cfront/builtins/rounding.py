"""Arithmetic and conversions that round to the nearest, towards zero, up or down."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mdd_gpu.cfront.builtins.rows import Builtin


class _Mode(NamedTuple):
    suffix: str
    of_fenv: str
    to_whole: str
    of_opencl: str


_NEAREST = _Mode("rn", "", "rint", "rte")
_MODES = (
    _NEAREST,
    _Mode("rz", "FE_TOWARDZERO", "trunc", "rtz"),
    _Mode("ru", "FE_UPWARD", "ceil", "rtp"),
    _Mode("rd", "FE_DOWNWARD", "floor", "rtn"),
)
# By the word in the intrinsics' names: the type in C and in OpenCL, and its bits.
_INTEGERS = {
    "int": ("int", "int", 32),
    "uint": ("unsigned", "uint", 32),
    "ll": ("long long", "long", 64),
    "ull": ("unsigned long long", "ulong", 64),
}
_OPERATIONS = {
    "add": "a + b",
    "sub": "a - b",
    "mul": "a * b",
    "div": "a / b",
    "rcp": "1 / a",
    "sqrt": "sqrt(a)",
}


def _rounded(mode: _Mode, result: str, name: str, of: str, value: str, opencl: str = "") -> Builtin:
    letters = sorted(set(re.findall(r"\b[abc]\b", value)))
    parameters = ", ".join(f"{of} {letter}" for letter in letters)
    body = value
    if mode is not _NEAREST:
        body = f"emu::rounded({mode.of_fenv}, []({parameters}) {{ return {value}; }}, {', '.join(letters)})"
    return Builtin(f"{result} __{name}_{mode.suffix}({parameters})", body, opencl=opencl)


def _arithmetic(mode: _Mode) -> Iterator[Builtin]:
    for real in ("float", "double"):
        for name, value in _OPERATIONS.items():
            row = _rounded(mode, real, real[0] + name, real, value)
            is_loose_in_opencl = mode is _NEAREST and real == "float" and "/" in value
            yield row._replace(opencl_body=f"(float)((double){value})") if is_loose_in_opencl else row
    for name, real in {"fmaf": "float", "fmaf_ieee": "float", "fma": "double"}.items():
        yield _rounded(mode, real, name, real, "fma(a, b, c)", "fma" if mode is _NEAREST else "")


def _conversions(mode: _Mode) -> Iterator[Builtin]:
    yield _rounded(mode, "float", "double2float", "double", "float(a)", f"convert_float_{mode.of_opencl}")
    for real in ("float", "double"):
        for word, (integer, in_opencl, bits) in _INTEGERS.items():
            if real == "float" or bits == 64 or mode is _NEAREST:  # the others are exact
                value = f"a ? {real}(a) : 0"  # or a compiler's trick for unsigned numbers may give -0
                yield _rounded(
                    mode, real, f"{word}2{real}", integer, value, f"convert_{real}_{mode.of_opencl}"
                )
            # Only from float to 32 bits does a NaN give 0.
            of_nan = "0" if real == "float" and bits == 32 else f"({integer})(1ULL << {bits - 1})"
            yield Builtin(
                f"{integer} __{real}2{word}_{mode.suffix}({real} x)",
                f"x != x ? {of_nan} : emu::saturated<{integer}>({mode.to_whole}(x))",
                opencl_body=f"x != x ? {of_nan} : convert_{in_opencl}_sat_{mode.of_opencl}(x)",
            )


ROWS = [
    *(row for mode in _MODES for row in (*_arithmetic(mode), *_conversions(mode))),
    Builtin("float __frsqrt_rn(float x)", "rsqrtf(x)", opencl="rsqrt"),
]
