"""Names that C++, CUDA or their headers have taken."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mdd_gpu.support.lexer import is_identifier

MAX_NAME_LENGTH = 100
CPP_KEYWORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires restrict return short signed sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid
    typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
    """.split()  # noqa: SIM905
)
CUDA_BUILTINS = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "dim3", "uint3"})
_LIBRARY = re.compile(r"std|mdd|size_t|u?int(8|16|32|64)_t|(cuda[A-Z]|CUDA|CU_|MDD_)\w*")


@cache
def _macros() -> frozenset[str]:
    lines = Path(__file__).with_name("macros.txt").read_text(encoding="ascii").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


def why_reserved(name: str) -> str | None:
    """Why C++ code cannot declare this name, or None if it can."""
    if name in CPP_KEYWORDS:
        return "a C++ keyword"
    if name in CUDA_BUILTINS:
        return "built into CUDA"
    if "__" in name or (name.startswith("_") and name[1:2].isupper()):
        return "reserved for the compiler"
    if name in _macros():
        return "a macro of the C library"
    return "kept for the libraries that generated code uses" if _LIBRARY.fullmatch(name) else None


def name_problem(name: str, structs: Iterable[str] = (), *, in_bodies: bool = True) -> tuple[str, str] | None:
    """The code and message for a name that cannot be used."""
    if not name:
        return "bad-name", "it needs a name"
    if not is_identifier(name):
        return "bad-name", f"'{name}' is not a C name: use ASCII letters, digits and _, and no digit first"
    if len(name) > MAX_NAME_LENGTH:
        return "bad-name", f"a name has at most {MAX_NAME_LENGTH} characters"
    if (in_bodies or name in ("true", "false")) and (reason := why_reserved(name)):
        return "reserved-name", f"'{name}' is {reason}; choose another name"
    if in_bodies and name in structs:
        return "reserved-name", f"'{name}' is the name of a struct; choose another name"
    return None
