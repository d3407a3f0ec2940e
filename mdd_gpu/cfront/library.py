"""The parts of C and CUDA that bodies can use, declared here so that checking needs no toolkit.

A test compiles a call to each of these functions with nvcc and with the emulator.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from mdd_gpu.cfront import numbers
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS, random_declarations
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.program import Side

_REALS = ("float", "double")
_INTEGERS = ("int", "unsigned", "long", "unsigned long", "long long", "unsigned long long")
_WORDS = ("int", "unsigned", "unsigned long long")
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


def _forms(pattern: str, names: str, types: Iterable[str] = ("",)) -> list[str]:
    """Declarations in which `@` stands for each name and `T` for each type."""
    return [re.sub(r"\bT\b", t, pattern).replace("@", name) for name in names.split() for t in types]


def _math(pattern: str, names: str, *, overloaded: bool = True) -> list[str]:
    """A function as C has it, for double and with an f for float; `overloaded` adds C++'s float form."""
    plain = _forms(pattern, names, _REALS if overloaded else ("double",))
    return plain + _forms(pattern.replace("@", "@f"), names, ("float",))


_UNARY_MATH = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma
    log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc"""
_BINARY_MATH = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"
_CLASSIFIERS = "isnan isinf isfinite signbit"

_C_BOTH = [
    *_math("T @(T)", _UNARY_MATH),
    *_math("T @(T, T)", _BINARY_MATH),
    *_math("T @(T, T, T)", "fma"),
    *_math("T @(T, int)", "ldexp scalbn"),
    *_math("T @(T, int *)", "frexp"),
    *_math("T @(T, T *)", "modf"),
    *_math("long @(T)", "lrint lround"),
    *_math("long long @(T)", "llrint llround"),
    *_math("int @(T)", "ilogb"),
    *_forms("bool @(T)", _CLASSIFIERS, _REALS),
    *_forms("T @(T)", "abs", ("int", "long", "long long", *_REALS)),
    "long labs(long)",
    "long long llabs(long long)",
    "int printf(const char *, ...)",
    "void *memcpy(void *, const void *, size_t)",
    "void *memset(void *, int, size_t)",
]
_MIN_MAX = [
    *_forms("T @(T, T)", "min max", (*_INTEGERS, *_REALS)),
    *_forms("double @(float, double)", "min max"),
    *_forms("double @(double, float)", "min max"),
    *_forms("unsigned T @(T, unsigned T)", "min max", ("int", "long", "long long")),
    *_forms("unsigned T @(unsigned T, T)", "min max", ("int", "long", "long long")),
]
_SYNCHRONIZING = [
    "void __syncthreads()",
    *_forms("int @(int)", "__syncthreads_count __syncthreads_and __syncthreads_or"),
    "void __syncwarp(unsigned = 0xffffffff)",
    *_forms("T @(unsigned, T, int, int = 32)", "__shfl_sync __shfl_xor_sync", (*_INTEGERS, *_REALS)),
    *_forms("T @(unsigned, T, unsigned, int = 32)", "__shfl_up_sync __shfl_down_sync", (*_INTEGERS, *_REALS)),
    "unsigned __ballot_sync(unsigned, int)",
    *_forms("int @(unsigned, int)", "__all_sync __any_sync"),
    *_forms("unsigned @(unsigned, T)", "__match_any_sync", (*_INTEGERS, *_REALS)),
]
_DEVICE = [
    *_SYNCHRONIZING,
    "unsigned __activemask()",
    *_forms("void @()", "__threadfence __threadfence_block __threadfence_system __trap"),
    *_forms("T @(T *, T)", "atomicAdd", (*_WORDS, *_REALS)),
    *_forms("T @(T *, T)", "atomicSub", ("int", "unsigned")),
    *_forms("T @(T *, T)", "atomicExch", (*_WORDS, "float")),
    *_forms("T @(T *, T)", "atomicMin atomicMax", (*_WORDS, "long long")),
    *_forms("T @(T *, T)", "atomicAnd atomicOr atomicXor", _WORDS),
    *_forms("T @(T *, T)", "atomicInc atomicDec", ("unsigned",)),
    *_forms("T @(T *, T, T)", "atomicCAS", _WORDS),
    *_math("T @(T)", "rsqrt rcbrt sinpi cospi exp10 normcdf", overloaded=False),
    *_math("void @(T, T *, T *)", "sincos sincospi", overloaded=False),
    *_forms("float @(float)", "__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __saturatef"),
    *_forms("float @(float)", "__frcp_rn __fsqrt_rn __frsqrt_rn"),
    *_forms("float @(float, float)", "__powf __fdividef __fadd_rn __fsub_rn __fmul_rn __fdiv_rn"),
    *_forms("double @(double, double)", "__dadd_rn __dsub_rn __dmul_rn __ddiv_rn"),
    "float __fmaf_rn(float, float, float)",
    "double __fma_rn(double, double, double)",
    "void __sincosf(float, float *, float *)",
    "int __popc(unsigned)",
    "int __popcll(unsigned long long)",
    *_forms("int @(int)", "__clz __ffs"),
    *_forms("int @(long long)", "__clzll __ffsll"),
    "unsigned __brev(unsigned)",
    *_forms("int @(int, int)", "__mul24 __mulhi"),
    *_forms("unsigned @(unsigned, unsigned)", "__umul24 __umulhi"),
    "unsigned long long __umul64hi(unsigned long long, unsigned long long)",
    *_forms("int @(float)", "__float_as_int __float2int_rn __float2int_rz __float2int_rd __float2int_ru"),
    *_forms("unsigned @(float)", "__float_as_uint __float2uint_rn __float2uint_rz"),
    "unsigned __byte_perm(unsigned, unsigned, unsigned)",
    "float norm3df(float, float, float)",
    *_forms("T @(T *, T)", "atomicAdd_block", (*_WORDS, *_REALS)),
    *_forms("float @(int)", "__int_as_float __int2float_rn"),
    *_forms("float @(unsigned)", "__uint_as_float __uint2float_rn"),
    "long long __double_as_longlong(double)",
    "double __longlong_as_double(long long)",
]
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
_LOADABLE = (
    *("char", "signed char", "unsigned char", "short", "unsigned short", *_INTEGERS, *_REALS),
    *(name for name, (_, lanes) in VECTOR_TYPES.items() if lanes in (2, 4)),
)
DEVICE_DECLARATIONS = (*_C_BOTH, *_MIN_MAX, *_DEVICE, *_MAKERS)
HOST_DECLARATIONS = (*_C_BOTH, *_MIN_MAX, *_HOST)
HOST_HEADERS = ("assert.h", "float.h", "limits.h", "math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h")


def declared_name(declaration: str) -> str:
    return re.split(r"[ *]", declaration.partition("(")[0])[-1]


ARCHITECTURE = 900
# The functions that take any mix of number types here, by how many arguments they have. CUDA's do not on the
# device, so generated code adds the overloads that a model needs.
MIXING = dict.fromkeys(_UNARY_MATH.split(), 1) | dict.fromkeys([*_BINARY_MATH.split(), "min", "max"], 2)
GRID_VARIABLES = frozenset({"blockIdx", "gridDim"})
THREAD_VARIABLES = GRID_VARIABLES | {"threadIdx", "blockDim"}
SYNCHRONIZING = frozenset(map(declared_name, _SYNCHRONIZING))
ABOUT_THREADS = SYNCHRONIZING | THREAD_VARIABLES | {"__activemask", "__shared__"}
ON_BOTH_SIDES = frozenset([*map(declared_name, (*_C_BOTH, *_MIN_MAX)), "__assert"])
ONLY_ON_DEVICE = frozenset(
    [
        *map(declared_name, _DEVICE),
        *THREAD_VARIABLES,
        *("warpSize", "dim3", "__ldg", "__shared__", "__CUDA_ARCH__"),
    ]
)


# Those of the compiler's own functions that nvcc has on the device too.
_OTHER_BUILTINS = """alloca assume assume_aligned bit_cast clz clzll expect ffs ffsll huge_val huge_valf
    inf inff isinf_sign nan nanf offsetof popcount popcountll unreachable"""
_DEVICE_BUILTINS = frozenset(
    f"__builtin_{name}" for name in (*map(declared_name, _C_BOTH), *_OTHER_BUILTINS.split())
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
        *(f"{declaration};" for declaration in (*_C_BOTH, *_HOST)),
        # C++ also takes integers and mixed types.
        *_forms("template <class A> double @(A);", _UNARY_MATH),
        *_forms("template <class A, class B> double @(A, B);", _BINARY_MATH),
    ]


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
            *_forms("T @(const T *);", "__ldg", _LOADABLE),
            *(f"{declaration};" for declaration in _DEVICE),
        ]
    return "\n".join([*lines, random_declarations(taken)])


def library_names() -> set[str]:
    """For completion in an editor."""
    macros = {name.partition("(")[0] for name in MACROS}
    others = {*RANDOM_FUNCTIONS, *VECTOR_TYPES, *map(declared_name, (*_HOST, *_MAKERS))}
    return {*ON_BOTH_SIDES, *ONLY_ON_DEVICE, *others, *macros} - {"__assert"}


def sides_of(program: ir.Program, function: ir.Function) -> list[ir.Side]:
    """Where a function can run."""
    if function.role:
        return [ir.DEVICE]
    needed = set(map(side_of, program.library_of(function)))
    return [side for side in ir.SIDES if ir.other(side) not in needed]
