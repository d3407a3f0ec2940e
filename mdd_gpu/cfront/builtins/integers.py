"""Minimum and maximum, and the intrinsics on integers and bits."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.cfront.builtins.rows import Builtin, rows

_LONG = "unsigned long long"


def _extremes(name: str, sign: str) -> Iterator[Builtin]:
    for signed in ("int", "long", "long long"):
        unsigned = "unsigned" if signed == "int" else f"unsigned {signed}"
        for first, second in ((signed, signed), (unsigned, unsigned), (signed, unsigned), (unsigned, signed)):
            result = signed if first == second == signed else unsigned
            a, b = ("a", "b") if first == second else (f"({result})a", f"({result})b")
            body = f"{b} {sign} {a} ? {b} : {a}"
            yield Builtin(
                f"{result} {name}({first} a, {second} b)", body, opencl=name, on_host=True, mixes=True
            )
    for first, second in (("float", "float"), ("double", "double"), ("float", "double"), ("double", "float")):
        result = first if first == second else "double"
        declaration, body = f"{result} {name}({first} a, {second} b)", f"f{name}(({result})a, ({result})b)"
        yield Builtin(declaration, body, opencl=f"f{name}", on_host=True, mixes=True)
    for prefix, of in {"u": "unsigned", "ll": "long long", "ull": _LONG}.items():
        yield Builtin(f"{of} {prefix}{name}({of} a, {of} b)", f"{name}(a, b)", opencl=name)


def _bits(declaration: str, body: str, opencl: str) -> Builtin:
    return Builtin(declaration, body, opencl=opencl, opencl_casts=True)


def _reversal(name: str, of: str, bits: int, step: int) -> Builtin:
    body = (
        f"{of} reversed = 0;\n"
        f"for (int bit = 0; bit < {bits}; bit += {step}) "
        f"reversed |= (x >> bit & {2**step - 1}) << ({bits - step} - bit);\n"
        "return reversed;"
    )
    return Builtin(f"{of} {name}({of} x)", body)


def _as_type(name: str, to: str, of: str, opencl: str) -> Builtin:
    return Builtin(f"{to} {name}({of} x)", f"emu::bit_cast<{to}>(x)", opencl=f"as_{opencl}")


_PERMUTE = f"""const {_LONG} bytes = ({_LONG})high << 32 | low;
unsigned result = 0;
for (int k = 0; k < 4; ++k) result |= (unsigned)(bytes >> 8 * (selector >> 4 * k & 7) & 0xff) << 8 * k;
return result;"""
_FIND_SET_BIT = """if (offset == 0) return mask >> base & 1 ? base : ~0u;
const int step = offset > 0 ? 1 : -1;
for (unsigned bit = base; bit < 32; bit += step) {
    if (mask >> bit & 1 && (offset -= step) == 0) return bit;
}
return ~0u;"""
_FUNNEL = "unsigned @(unsigned low, unsigned high, unsigned shift)"
_BOTH_WORDS = f"(({_LONG})high << 32 | low)"

ROWS = [
    *_extremes("min", "<"),
    *_extremes("max", ">"),
    _bits("int __popc(unsigned x)", "__builtin_popcount(x)", "popcount"),
    _bits(f"int __popcll({_LONG} x)", "__builtin_popcountll(x)", "popcount"),
    _bits("int __clz(int x)", "x ? __builtin_clz(x) : 32", "clz"),
    _bits("int __clzll(long long x)", "x ? __builtin_clzll(x) : 64", "clz"),
    Builtin("int __ffs(int x)", "__builtin_ffs(x)", opencl_body="32 - clz(x & -(uint)x)"),
    Builtin("int __ffsll(long long x)", "__builtin_ffsll(x)", opencl_body="64 - clz(x & -(ulong)x)"),
    Builtin("unsigned __fns(unsigned mask, unsigned base, int offset)", _FIND_SET_BIT),
    _reversal("__brev", "unsigned", 32, 1),
    _reversal("__brevll", _LONG, 64, 1),
    _reversal("__nv_bswap16", "unsigned short", 16, 8),
    _reversal("__nv_bswap32", "unsigned", 32, 8),
    _reversal("__nv_bswap64", _LONG, 64, 8),
    Builtin("unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)", _PERMUTE),
    *rows(_FUNNEL, "__funnelshift_l", body=f"(unsigned)({_BOTH_WORDS} << (shift & 31) >> 32)"),
    *rows(_FUNNEL, "__funnelshift_lc", body=f"(unsigned)({_BOTH_WORDS} << min(shift, 32u) >> 32)"),
    *rows(_FUNNEL, "__funnelshift_r", body=f"(unsigned)({_BOTH_WORDS} >> (shift & 31))"),
    *rows(_FUNNEL, "__funnelshift_rc", body=f"(unsigned)({_BOTH_WORDS} >> min(shift, 32u))"),
    Builtin(
        "int __mul24(int a, int b)",
        "(int)((unsigned)((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8))",
    ),
    Builtin("unsigned __umul24(unsigned a, unsigned b)", "(a & 0xffffff) * (b & 0xffffff)"),
    Builtin("int __mulhi(int a, int b)", "(int)((long long)a * b >> 32)", opencl="mul_hi"),
    Builtin(
        "unsigned __umulhi(unsigned a, unsigned b)", f"(unsigned)(({_LONG})a * b >> 32)", opencl="mul_hi"
    ),
    Builtin(
        "long long __mul64hi(long long a, long long b)",
        "(long long)((__int128_t)a * b >> 64)",
        opencl="mul_hi",
    ),
    *rows("T @(T a, T b)", "__umul64hi", [_LONG], "(T)((__uint128_t)a * b >> 64)", opencl="mul_hi"),
    *(
        row
        for u, of in {"": "int", "u": "unsigned"}.items()
        for row in (
            *rows("T @(T a, T b)", f"__{u}hadd", [of], "(T)(((long long)a + b) >> 1)"),
            *rows("T @(T a, T b)", f"__{u}rhadd", [of], "(T)(((long long)a + b + 1) >> 1)"),
            *rows(
                "unsigned @(T a, T b, unsigned c)", f"__{u}sad", [of], "(unsigned)max(a, b) - min(a, b) + c"
            ),
        )
    ),
    _as_type("__float_as_int", "int", "float", "int"),
    _as_type("__float_as_uint", "unsigned", "float", "uint"),
    _as_type("__int_as_float", "float", "int", "float"),
    _as_type("__uint_as_float", "float", "unsigned", "float"),
    _as_type("__double_as_longlong", "long long", "double", "long"),
    _as_type("__longlong_as_double", "double", "long long", "double"),
    Builtin("int __double2hiint(double x)", "(int)(__double_as_longlong(x) >> 32)"),
    Builtin("int __double2loint(double x)", "(int)__double_as_longlong(x)"),
    Builtin(
        "double __hiloint2double(int high, int low)",
        f"__longlong_as_double((long long)(({_LONG})high << 32 | (unsigned)low))",
    ),
]
