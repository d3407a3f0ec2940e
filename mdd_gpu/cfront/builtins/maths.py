"""C's maths, and what CUDA adds. The fast intrinsics have full precision on the CPU."""

from __future__ import annotations

from typing import Any

from mdd_gpu.cfront.builtins.rows import REALS, Builtin, rows


def _math(
    pattern: str, names: str, body: str = "", *, overloaded: bool = True, **traits: Any
) -> list[Builtin]:
    """As C has it, with an f for float and plain for double; `overloaded` adds C++'s float form."""
    for_float = rows(pattern.replace("@", "@f"), names, ["float"], body, **traits)
    return for_float + rows(pattern, names, REALS if overloaded else ["double"], body, **traits)


def _of_c(pattern: str, names: str, opencl: str = "@", **traits: Any) -> list[Builtin]:
    return _math(pattern, names, on_host=True, opencl=opencl, **traits)


def _special(name: str, body: str, **traits: Any) -> list[Builtin]:
    return _math("T @(T x)", name, f"(T)({body})", **traits)


def _length_and_inverse(name: str, letters: str, length: str) -> list[Builtin]:
    pattern = f"T @({', '.join(f'T {letter}' for letter in letters)})"
    return [
        *_math(pattern, name, f"(T){length}", overloaded=False),
        *_math(pattern, f"r{name}", f"(T)(1 / {length})", overloaded=False),
    ]


def _bessel(name: str) -> list[Builtin]:
    """C libraries have these for double."""
    has_order = name.endswith("n")
    pattern = "T @(int n, T x)" if has_order else "T @(T x)"
    body = f"(float)::{name}({'n, ' if has_order else ''}(double)x)"
    return [*rows(pattern, name, ["double"]), *rows(pattern, f"{name}f {name}", ["float"], body)]


_UNARY = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma
    log log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc"""
_C = [
    *_of_c("T @(T)", _UNARY, mixes=True),
    *_of_c("T @(T)", "nearbyint", "rint", mixes=True),
    *_of_c("T @(T, T)", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder", mixes=True),
    *_of_c("T @(T, T, T)", "fma"),
    *_of_c("T @(T, int)", "ldexp scalbn", "ldexp"),
    *_of_c("T @(T x, long n)", "scalbln", "", opencl_body="ldexp(x, convert_int_sat(n))"),
    *_of_c("T @(T, int *)", "frexp"),
    *_of_c("T @(T, T *)", "modf"),
    *_of_c("T @(T, T, int *)", "remquo"),
    *_of_c("long @(T)", "lrint", "rint", opencl_casts=True),
    *_of_c("long @(T)", "lround", "round", opencl_casts=True),
    *_of_c("long long @(T)", "llrint", "rint", opencl_casts=True),
    *_of_c("long long @(T)", "llround", "round", opencl_casts=True),
    *_of_c("int @(T)", "ilogb"),
    *_of_c("T @(const char *)", "nan", "", overloaded=False),
    *rows("bool @(T)", "isnan isinf isfinite signbit", REALS, on_host=True, opencl="@"),
    *rows("T @(T)", "abs", REALS, on_host=True, opencl="fabs"),
    *rows("T @(T)", "abs", ("int", "long", "long long"), on_host=True, opencl="abs", opencl_casts=True),
    Builtin("long labs(long)", on_host=True, opencl="abs", opencl_casts=True),
    Builtin("long long llabs(long long)", on_host=True, opencl="abs", opencl_casts=True),
    Builtin("int printf(const char *, ...)", on_host=True, opencl="printf"),
    Builtin("void *memcpy(void *, const void *, size_t)", on_host=True),
    Builtin("void *memset(void *, int, size_t)", on_host=True),
]

# As the double one in special.h, for devices that lack that type.
_NORMAL_CDF_OF_FLOAT = """const float t = -x * 0.70710677f;
if (!(fabs(x) < 15)) return erfc(t) / 2;
const float lost = fma(-x, 0.70710677f, -t) - x * 1.2101617e-8f;
return erfc(t) / 2 - lost * 0.5641896f * exp(-t * t);"""
_LENGTH = "W length = 0;\nfor (int k = 0; k < n; ++k) length = hypot(length, (W)p[k]);\n"
_SINE_AND_COSINE = "void @(T x, T *sine, T *cosine)"
_CUDA = [
    *_special("rsqrt", "1 / sqrt((W)x)", opencl="@", mixes=True),
    *_special("rcbrt", "1 / cbrt((W)x)", mixes=True),
    *_special("exp10", "pow(10.0, (W)x)", opencl="@", mixes=True),
    *_special("sinpi", "mdd_sin_pi(x)", opencl="@", mixes=True),
    *_special("cospi", "mdd_cos_pi(x)", opencl="@", mixes=True),
    *_special("erfinv", "mdd_inverse_erf(x)", mixes=True),
    *_special("erfcinv", "mdd_inverse_erfc(x)", mixes=True),
    *_special("erfcx", "mdd_scaled_erfc(x)", mixes=True),
    *(
        row._replace(opencl_body=_NORMAL_CDF_OF_FLOAT) if row.returns == "float" else row
        for row in _special("normcdf", "mdd_normal_cdf(x)", mixes=True)
    ),
    *_special("normcdfinv", "0 - 1.4142135623730951 * mdd_inverse_erfc(2.0 * x)", mixes=True),
    *_special("cyl_bessel_i0", "mdd_bessel_i(0, fabs(x))"),
    *_special("cyl_bessel_i1", "copysign(mdd_bessel_i(1, fabs(x)), (double)x)"),
    *(row for name in ("j0", "j1", "jn", "y0", "y1", "yn") for row in _bessel(name)),
    *_math(_SINE_AND_COSINE, "sincos", "*sine = sin(x);\n*cosine = cos(x);"),
    *_math(_SINE_AND_COSINE, "sincospi", "*sine = sinpi(x);\n*cosine = cospi(x);"),
    *_math("T @(T x, T y)", "rhypot", "(T)(1 / hypot((W)x, (W)y))", overloaded=False),
    *_length_and_inverse("norm3d", "xyz", "hypot(hypot((W)x, (W)y), (W)z)"),
    *_length_and_inverse("norm4d", "xyzw", "hypot(hypot((W)x, (W)y), hypot((W)z, (W)w))"),
    *_math("T @(int n, const T *p)", "norm", _LENGTH + "return (T)length;", overloaded=False),
    *_math("T @(int n, const T *p)", "rnorm", _LENGTH + "return (T)(1 / length);", overloaded=False),
    *_math("T @(T x, T y)", "fdivide", "x / y", overloaded=False),
]

_FAST = [
    *(
        Builtin(f"float __{name}f(float)", alias=f"{name}f", opencl=f"native_{name}")
        for name in ("exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan")
    ),
    Builtin("float __tanhf(float)", alias="tanhf", opencl="tanh"),
    Builtin("float __powf(float, float)", alias="powf", opencl="native_powr"),
    Builtin("void __sincosf(float, float *, float *)", alias="sincosf"),
    Builtin("float __fdividef(float x, float y)", "x / y", opencl="native_divide"),
    Builtin("float __saturatef(float x)", "x > 0 ? (x < 1 ? x : 1) : 0"),
]

ROWS = [*_C, *_CUDA, *_FAST]
