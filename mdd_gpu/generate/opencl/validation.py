"""Parses translated code as OpenCL C, so that what could not be translated is reported and never shipped."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.cfront.translation import Translation
from mdd_gpu.ir.types import SCALARS

_FLAGS = (
    *("-xcl", "-cl-std=CL1.2", "-cl-no-stdinc", "-target", "spir64", "-ferror-limit=0"),
    *("-Xclang", "-fdeclare-opencl-builtins"),
    "-D__opencl_c_named_address_space_builtins",  # else those that take pointers, such as modf, are missing
)
_STRICT = ("incompatible-pointer-types", "int-conversion", "implicit-int")
_SCALARS = sorted({scalar.opencl for scalar in SCALARS.values()})
_LIMITS = [
    *(f"{name}_{end}" for name in ("CHAR", "SHRT", "INT", "LONG", "FLT", "DBL") for end in ("MIN", "MAX")),
    *(f"U{name}_MAX" for name in ("CHAR", "SHRT", "INT", "LONG")),
    *("FLT_EPSILON", "DBL_EPSILON", "INFINITY", "NAN", "HUGE_VAL"),
    *(f"M_{name}" for name in ("PI", "PI_2", "PI_4", "1_PI", "2_PI", "E", "LN2", "LN10", "SQRT2", "SQRT1_2")),
]
# The libclang package has the built-in functions, but not the header with the types and constants.
_PRELUDE = " ".join(
    [
        *(f"typedef unsigned {name} u{name};" for name in ("char", "short", "int", "long")),
        "typedef ulong size_t; typedef long ptrdiff_t, intptr_t; typedef ulong uintptr_t;",
        "typedef uint cl_mem_fence_flags;",
        *(
            f"typedef {name} {name}{n} __attribute__((ext_vector_type({n})));"
            for name in _SCALARS
            for n in (2, 3, 4, 8, 16)
        ),
        f"enum {{ CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE, {', '.join(_LIMITS)} }};",
        "int printf(__constant const char *, ...);",
    ]
) + "".join(f"\n#define as_{name}(x) __builtin_astype((x), {name})" for name in _SCALARS)


def errors_in(source: str) -> Iterator[tuple[int, str]]:
    """Each with its line."""
    flags = [*_FLAGS, *(f"-Werror={name}" for name in _STRICT)]
    for complaint in Translation("kernels.cl", flags, f"{_PRELUDE}\n{source}").complaints():
        if complaint.is_error:
            yield complaint.location.line - _PRELUDE.count("\n") - 1, complaint.message
