"""What OpenCL C calls things, and the names that it keeps for itself."""

from __future__ import annotations

import re

from mdd_gpu.ir.types import BOOL, BY_SPELLING, Record, Type
from mdd_gpu.platforms.opencl.library import FUNCTIONS

_KEYWORDS = re.compile(
    r"global|local|constant|private|generic|kernel|read_only|write_only|read_write|uniform|pipe|quad|complex|imaginary"
    r"|half|uchar|ushort|uint|ulong|(?:u?(?:char|short|int|long)|bool|half|float|double)(?:2|3|4|8|16)"
    r"|(?:image\w+|sampler|event|queue)_t|(?:CL|CLK|cl)_\w+|MAXFLOAT|vec_step"
)
_FUNCTIONS = re.compile(
    r"(?:get|convert|as|atomic|atom|native|half|fast|vload|vstore|async|read_image|write_image|sub_group|work_group)_\w+"
    r"|v(?:load|store)\d+|abs_diff|(?:add|sub|mad)_sat|r?hadd|clamp|clz|ctz|mad(?:_hi|24)?|mul(?:_hi|24)|rotate|upsample"
    r"|popcount|degrees|radians|mix|step|smoothstep|sign|cross|dot|distance|length|normalize|any|all|select|bitselect"
    r"|shuffle2?|barrier|prefetch|(?:read_|write_)?mem_fence|fract|nan|m(?:ax|in)mag|pow[nr]|rootn|a?(?:sin|cos|tan)pi"
    r"|is(?:not)?equal|is(?:greater|less|un|ordered|normal)\w*|rsqrt|exp10|sincos|min|max|abs|main"
)
_BROUGHT_IN = re.compile(r"(?:get|convert|as|atomic|atom|native|mdd)_\w+")


def is_keyword(name: str) -> bool:
    return bool(_KEYWORDS.fullmatch(name))


def reserved_in_opencl(name: str) -> bool:
    """As the name of a function, or any that we choose."""
    return own_name(name) != name or bool(_FUNCTIONS.fullmatch(name))


def own_name(name: str) -> str:
    """For a variable of the user's. It may hide a function, but not one that the translation brings in.

    No two names give the same: as `half` becomes `half_`, `half_` becomes `half__`.
    """
    words = (name, name.rstrip("_"))
    is_taken = any(is_keyword(word) or word in FUNCTIONS or _BROUGHT_IN.fullmatch(word) for word in words)
    return f"{name}_" if is_taken else name


def type_words(c: str) -> str:
    """For the type of a value, as C spells it. Only in memory is a bool a byte."""
    scalar = BY_SPELLING.get(c)
    return scalar.opencl if scalar and scalar is not BOOL else c


def opencl_type(of: Type) -> str:
    """In memory and in arguments."""
    return own_name(of.name) if isinstance(of, Record) else of.opencl
