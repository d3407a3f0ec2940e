"""OpenCL's counterparts of the C and CUDA that bodies can use. What is not here cannot be ported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mdd_gpu.ir.types import SCALARS

_MATH = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 fabs floor
    lgamma log log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc atan2 copysign fdim fmax
    fmin fmod hypot nextafter pow remainder fma ldexp frexp modf ilogb rsqrt sinpi cospi"""
_FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
_NATIVE = ("exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan")
_ROUNDINGS = {"rn": "rte", "rz": "rtz", "rd": "rtn", "ru": "rtp"}
# These differ only in their names.
_SAME = {
    **{name + suffix: name for name in _MATH.split() for suffix in ("", "f")},
    **{name: name for name in ("isnan", "isinf", "isfinite", "signbit", "printf")},
    **{f"__{name}f": f"native_{name}" for name in _NATIVE},
    **{"nearbyint": "rint", "nearbyintf": "rint", "scalbn": "ldexp", "scalbnf": "ldexp"},
    **{"__powf": "native_powr", "__fdividef": "native_divide", "__fsqrt_rn": "sqrt", "__frsqrt_rn": "rsqrt"},
    **{"__fmaf_rn": "fma", "__fma_rn": "fma", "__mul24": "mul24", "__umul24": "mul24"},
    **{"__mulhi": "mul_hi", "__umulhi": "mul_hi", "__umul64hi": "mul_hi"},
    **{"__float_as_int": "as_int", "__float_as_uint": "as_uint", "__double_as_longlong": "as_long"},
    **{"__int_as_float": "as_float", "__uint_as_float": "as_float", "__longlong_as_double": "as_double"},
    **{"__int2float_rn": "convert_float", "__uint2float_rn": "convert_float"},
    **{f"__float2int_{cuda}": f"convert_int_sat_{mode}" for cuda, mode in _ROUNDINGS.items()},
    **{f"__float2uint_{cuda}": f"convert_uint_sat_{mode}" for cuda, mode in _ROUNDINGS.items()},
    **{"__syncthreads": "barrier", "__threadfence_block": "mem_fence", "__ldg": "*"},
}
# OpenCL's gives another type, so its result is cast.
_CAST = {
    **{"labs": "abs", "llabs": "abs", "__clz": "clz", "__clzll": "clz"},
    **{"__popc": "popcount", "__popcll": "popcount"},
    **{f"{long}{name}{f}": name for long in ("l", "ll") for name in ("rint", "round") for f in ("", "f")},
}
_ATOMICS = {"Add": "add", "Sub": "sub", "Exch": "xchg", "Min": "min", "Max": "max", "And": "and", "Or": "or"}
_ATOMICS |= {"Xor": "xor", "CAS": "cmpxchg", "Add_block": "add"}
_SMALL = {
    "__saturatef": "float mdd_saturate(float x) { return x > 0 ? fmin(x, 1.0f) : 0; }",
    "__ffs": "int mdd_ffs(int x) { return 32 - clz(x & -x); }",
    "norm3df": "float mdd_norm3df(float x, float y, float z) { return hypot(hypot(x, y), z); }",
    "rcbrt": "double mdd_rcbrt(double x) { return 1 / cbrt(x); }",
    "rcbrtf": "float mdd_rcbrtf(float x) { return 1 / cbrt(x); }",
    "normcdf": "double mdd_normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }",
    "normcdff": "float mdd_normcdff(float x) { return erfc(-x * 0.70710678f) / 2; }",
}
_SINE_AND_COSINE = {"sincos": ("double", ""), "sincospi": ("double", "pi")}
_SINE_AND_COSINE |= {"sincosf": ("float", ""), "__sincosf": ("float", ""), "sincospif": ("float", "pi")}
EXTRA_ARGUMENTS = {"__syncthreads": _FENCES, "__threadfence_block": _FENCES}
FUNCTIONS = frozenset({*_SAME.values(), *_CAST.values()})  # that a call may be turned into

THREAD_VARIABLES = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_LIMITS = {8: "CHAR", 16: "SHRT", 32: "INT", 64: "LONG"}
_REALS = {scalar.opencl for scalar in SCALARS.values() if scalar.category == "float"}
WORDS = {
    **{f"{name}_t": scalar.opencl for name, scalar in SCALARS.items() if scalar.category == "int"},
    **{f"INT{bits}_MIN": f"{name}_MIN" for bits, name in _LIMITS.items()},
    **{f"{u}INT{bits}_MAX": f"{u}{name}_MAX" for u in ("", "U") for bits, name in _LIMITS.items()},
    **{f"{u}longlong{lanes}": f"{u}long{lanes}" for u in ("", "u") for lanes in (2, 3)},
    **{"LLONG_MIN": "LONG_MIN", "LLONG_MAX": "LONG_MAX", "ULLONG_MAX": "ULONG_MAX"},
    **{"NULL": "0", "nullptr": "0", "constexpr": "const", "register": ""},
    **{"__restrict__": "restrict", "__restrict": "restrict", "__shared__": "__local"},
    **{"and": "&&", "or": "||", "not": "!", "uint": "uint", "ushort": "ushort"},
}


class Counterpart(NamedTuple):
    name: str
    casts_result: bool = False
    definition: str = ""  # if OpenCL lacks it


def counterpart(name: str, result: str, spaces: Sequence[str]) -> Counterpart | None:
    """`result` is the type of the call, and `spaces` has the address space of each pointer that it takes."""
    is_real = result in _REALS
    if name.startswith("atomic") and (operation := _ATOMICS.get(name.removeprefix("atomic"))):
        if is_real and operation == "add":
            return _real_atomic_add(result, spaces[0])
        return Counterpart(f"atom_{operation}" if result.endswith("long") else f"atomic_{operation}")
    if name in ("abs", "min", "max"):
        return Counterpart(f"f{name}" if is_real else name, casts_result=name == "abs" and not is_real)
    if name in _SINE_AND_COSINE:
        return _sine_and_cosine(*_SINE_AND_COSINE[name], spaces)
    if name in _SMALL:
        return Counterpart(_SMALL[name].split()[1].partition("(")[0], definition=_SMALL[name])
    if name in _CAST:
        return Counterpart(_CAST[name], casts_result=True)
    return Counterpart(_SAME[name]) if name in _SAME else None


def _sine_and_cosine(real: str, unit: str, spaces: Sequence[str]) -> Counterpart:
    places = [space.strip("_") or "private" for space in spaces] if any(spaces) else []
    name = "_".join([f"mdd_sincos{unit}", real, *places])
    sine, cosine = (f"{space} {real}".lstrip() for space in spaces)
    definition = f"""void {name}({real} x, {sine} *sine, {cosine} *cosine) {{
    *sine = sin{unit}(x);
    *cosine = cos{unit}(x);
}}"""
    return Counterpart(name, definition=definition)


def _real_atomic_add(real: str, space: str) -> Counterpart:
    word, exchange = ("uint", "atomic_cmpxchg") if real == "float" else ("ulong", "atom_cmpxchg")
    name = f"atomic_add_{space.strip('_')}_{real}"
    definition = f"""{real} {name}({space} {real} *address, {real} value) {{
    for ({word} expected = 0, found;; expected = found) {{
        const {word} sum = as_{word}(as_{real}(expected) + value);
        found = {exchange}(({space} {word} *)address, expected, sum);
        if (found == expected) return as_{real}(found);
    }}
}}"""
    return Counterpart(name, definition=definition)
