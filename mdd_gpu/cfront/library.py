"""The parts of C and CUDA that bodies can use, declared here so that checking needs no toolkit.

Its device functions are the rows of `builtins`. A test compiles each with nvcc and with the emulator.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from mdd_gpu.cfront import numbers
from mdd_gpu.cfront.builtins import BUILTINS, groups
from mdd_gpu.cfront.builtins.rows import declared_name, rows
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS, random_declarations
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.program import Side

VECTOR_BASES = {
    "char": "signed char",
    "uchar": "unsigned char",
    "short": "short",
    "ushort": "unsigned short",
    "int": "int",
    "uint": "unsigned",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
    "float": "float",
    "double": "double",
}


def _forms(pattern: str, names: str) -> list[str]:
    return [row.declaration for row in rows(pattern, names)]


FAIL = "mdd_fail"
_FAIL = f"[[noreturn]] void {FAIL}(const char *, ...)"
_HOST = [
    "int fprintf(FILE *, const char *, ...)",
    "int snprintf(char *, size_t, const char *, ...)",
    "int scanf(const char *, ...)",
    "int fscanf(FILE *, const char *, ...)",
    "int sscanf(const char *, const char *, ...)",
    "FILE *fopen(const char *, const char *)",
    *_forms("int @(FILE *)", "fclose fflush feof ferror fgetc"),
    "size_t fread(void *, size_t, size_t, FILE *)",
    "size_t fwrite(const void *, size_t, size_t, FILE *)",
    "int fseek(FILE *, long, int)",
    "long ftell(FILE *)",
    "char *fgets(char *, int, FILE *)",
    "int fputs(const char *, FILE *)",
    "int fputc(int, FILE *)",
    "void perror(const char *)",
    *_forms("int @(const char *)", "puts atoi"),
    "int putchar(int)",
    "double atof(const char *)",
    "long strtol(const char *, char **, int)",
    "double strtod(const char *, char **)",
    "char *getenv(const char *)",
    "void *malloc(size_t)",
    "void *calloc(size_t, size_t)",
    "void *realloc(void *, size_t)",
    "void free(void *)",
    "void qsort(void *, size_t, size_t, int (*)(const void *, const void *))",
    "int rand()",
    "void srand(unsigned)",
    "[[noreturn]] void exit(int)",
    "[[noreturn]] void abort()",
    _FAIL,
    "void *memmove(void *, const void *, size_t)",
    "int memcmp(const void *, const void *, size_t)",
    "size_t strlen(const char *)",
    "int strcmp(const char *, const char *)",
    "char *strcpy(char *, const char *)",
]


def _vector_types() -> dict[str, tuple[str, int]]:
    return {
        f"{name}{lanes}": (base, lanes)
        for name, base in VECTOR_BASES.items()
        for lanes in (1, 2, 3, 4)
        if lanes < 4 or ("long" not in base and base != "double")  # CUDA 13 deprecates those
    }


VECTOR_TYPES = _vector_types()
_MAKERS = [f"{name} make_{name}({', '.join([base] * lanes)})" for name, (base, lanes) in VECTOR_TYPES.items()]
_OF_C = [row.declaration for row in BUILTINS if row.on_host and not row.body]
_MIN_MAX = [row.declaration for row in BUILTINS if row.on_host and row.body]
_DEVICE = [row.declaration for row in BUILTINS if not row.on_host]
DEVICE_DECLARATIONS = (*_OF_C, *_MIN_MAX, *_DEVICE, *_MAKERS)
HOST_DECLARATIONS = (*_OF_C, *_MIN_MAX, *_HOST)
HOST_HEADERS = ("assert.h", "float.h", "limits.h", "math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h")
ARCHITECTURE = 900
# The functions that take any mix of number types here, by how many arguments they have. CUDA's do not on the
# device, so generated code adds the overloads that a model needs.
MIXING = {row.name: len(row.parameters) for row in BUILTINS if row.mixes and row.returns == "double"}
# Functions with names that variables often have.
EVERYDAY_NAMES = frozenset({"j0", "j1", "jn", "y0", "y1", "yn", "nan", "norm", "rnorm", "umin", "umax"})
GRID_VARIABLES = frozenset({"blockIdx", "gridDim"})
THREAD_VARIABLES = GRID_VARIABLES | {"threadIdx", "blockDim"}
SYNCHRONIZING = groups.SYNCHRONIZING | {row.name for row in BUILTINS if row.synchronizes}
ABOUT_THREADS = (
    groups.NAMES | THREAD_VARIABLES | {"__shared__", *(row.name for row in BUILTINS if row.knows_threads)}
)
ON_BOTH_SIDES = frozenset([*map(declared_name, (*_OF_C, *_MIN_MAX)), "__assert"])
ONLY_ON_DEVICE = frozenset(
    [
        *map(declared_name, _DEVICE),
        *groups.NAMES,
        *THREAD_VARIABLES,
        *("warpSize", "dim3", "__shared__", "__CUDA_ARCH__"),
    ]
)


# Those of the compiler's own functions that nvcc has on the device too.
_OTHER_BUILTINS = """alloca assume assume_aligned bit_cast clz clzll expect ffs ffsll huge_val huge_valf
    inf inff isinf_sign nan nanf offsetof popcount popcountll unreachable"""
_DEVICE_BUILTINS = frozenset(
    f"__builtin_{name}" for name in (*map(declared_name, _OF_C), *_OTHER_BUILTINS.split())
)


def side_of(name: str) -> Side | None:
    """The only side on which a library name exists, or None if it does on both."""
    if name in ON_BOTH_SIDES or name in RANDOM_FUNCTIONS or name in _DEVICE_BUILTINS:
        return None
    return "device" if name in ONLY_ON_DEVICE or numbers.is_device_function(name) else "host"


MACROS = {
    "NULL": "__null",
    "INFINITY": "__builtin_inff()",
    "NAN": '__builtin_nanf("")',
    "HUGE_VAL": "__builtin_huge_val()",
    "M_PI": "3.141592653589793",
    "M_PI_2": "1.5707963267948966",
    "M_PI_4": "0.7853981633974483",
    "M_1_PI": "0.3183098861837907",
    "M_2_PI": "0.6366197723675814",
    "M_E": "2.718281828459045",
    "M_LN2": "0.6931471805599453",
    "M_LN10": "2.302585092994046",
    "M_SQRT2": "1.4142135623730951",
    "M_SQRT1_2": "0.7071067811865476",
    **{f"{t}_{n}": f"__{t}_{n}__" for t in ("FLT", "DBL") for n in ("MIN", "MAX", "EPSILON")},
    **{f"{u}INT{n}_MAX": f"__{u}INT{n}_MAX__" for u in ("", "U") for n in (8, 16, 32, 64)},
    **{f"INT{n}_MIN": f"(-INT{n}_MAX - 1)" for n in (8, 16, 32, 64)},
    "INT_MAX": "__INT_MAX__",
    "INT_MIN": "(-INT_MAX - 1)",
    "UINT_MAX": "(~0U)",
    "SHRT_MAX": "__SHRT_MAX__",
    "SHRT_MIN": "(-SHRT_MAX - 1)",
    "UCHAR_MAX": "255",
    "USHRT_MAX": "65535",
    "LLONG_MAX": "__LONG_LONG_MAX__",
    "LLONG_MIN": "(-LLONG_MAX - 1)",
    "ULLONG_MAX": "(~0ULL)",
    "SIZE_MAX": "__SIZE_MAX__",
    "RAND_MAX": "__INT_MAX__",
    "EOF": "(-1)",
    "SEEK_SET": "0",
    "SEEK_CUR": "1",
    "SEEK_END": "2",
    "EXIT_SUCCESS": "0",
    "EXIT_FAILURE": "1",
    "assert(condition)": "__assert(static_cast<bool>(condition))",
}


def _c_library() -> list[str]:
    return [
        "typedef __SIZE_TYPE__ size_t; typedef __PTRDIFF_TYPE__ ptrdiff_t;",
        "typedef unsigned uint; typedef unsigned short ushort;",
        "typedef __UINTPTR_TYPE__ uintptr_t; typedef __INTPTR_TYPE__ intptr_t;",
        *(f"typedef __{u.upper()}INT{n}_TYPE__ {u}int{n}_t;" for u in ("", "u") for n in (8, 16, 32, 64)),
        "struct FILE; extern FILE *stdin, *stdout, *stderr; void __assert(bool);",
        *(f"#define {name} {value}" for name, value in MACROS.items()),
        'extern "C" int printf(const char *, ...);',
        *(f"{declaration};" for declaration in (*_OF_C, *_HOST)),
        *(_mixing_form(name) for name in MIXING if name not in ("min", "max")),
        # Overloaded, they are never taken for a value.
        *(f"void {name}(FILE *, FILE *, FILE *);" for name in sorted(EVERYDAY_NAMES)),
    ]


def _mixing_form(name: str) -> str:
    if MIXING[name] == 1:
        return f"template <class A> double {name}(A);"
    return f"template <class A, class B> double {name}(A, B);"


@cache
def prelude(*, system_headers: bool, taken: frozenset[str] = frozenset()) -> str:
    """What precedes the bodies. The real C headers are slow to parse, so only the user's headers get them.

    `taken` has the names of random functions that those headers mention.
    """
    lines = [f"#include <{name}>" for name in HOST_HEADERS] if system_headers else _c_library()
    lines += [f"{declaration};" for declaration in (*_MIN_MAX, _FAIL)]
    lines += _forms("template <class A, class B> auto @(A a, B b) -> decltype(a + b);", "min max")
    if not system_headers:
        lines += [
            '#define __shared__ __attribute__((annotate("shared")))',
            f"#define __CUDA_ARCH__ {ARCHITECTURE}",
            "#define __align__(n) __attribute__((aligned(n)))",
            numbers.VECTOR_TYPES,
            "extern const uint3 threadIdx, blockIdx; extern const dim3 blockDim, gridDim;",
            "extern const int warpSize;",
            *(f"{declaration};" for declaration in _DEVICE),
            groups.DECLARATIONS,
        ]
    return "\n".join([*lines, random_declarations(taken)])


def library_names() -> set[str]:
    """For completion in an editor."""
    macros = {name.partition("(")[0] for name in MACROS}
    others = {*RANDOM_FUNCTIONS, *VECTOR_TYPES, *map(declared_name, (*_HOST, *_MAKERS))}
    names = {*ON_BOTH_SIDES, *ONLY_ON_DEVICE, *others, *macros}
    return names - {"__assert", *groups.NAMES, *EVERYDAY_NAMES}


def headers_for(names: Iterable[str]) -> tuple[str, ...]:
    """Those of CUDA's that code with these library names has to include."""
    used = set(names)
    headers = {row.header for row in BUILTINS if row.header and row.name in used}
    for name in used & groups.NAMES:
        headers |= {f"{groups.NAMESPACE}.h", groups.HEADERS.get(name, f"{groups.NAMESPACE}.h")}
    return tuple(sorted(headers))


def sides_of(program: ir.Program, function: ir.Function) -> list[ir.Side]:
    """Where a function can run."""
    if function.role:
        return [ir.DEVICE]
    needed = set(map(side_of, program.library_of(function)))
    needed |= {ir.DEVICE} if program.needs_own_headers(function) else set()
    return [side for side in ir.SIDES if ir.other(side) not in needed]
