"""What each built-in function of numbers should give, worked out from its name with exact arithmetic."""

import math
import operator
import re
import struct
from fractions import Fraction

import mpmath as mp
import numpy as np

mp.mp.prec = 120


def _inverse_erfc(y):
    if not 0 < y < 2:
        return {0: mp.inf, 2: -mp.inf}.get(y, mp.nan)
    if y > 1e-9:
        return mp.erfinv(1 - y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), mp.sqrt(-mp.log(y)))


def _length(*parts):
    return mp.sqrt(sum(part**2 for part in parts))


# Right to a few units in the last place.
REAL = {
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "rcbrt": lambda x: mp.sign(x) / mp.cbrt(abs(x)),
    "exp10": lambda x: mp.power(10, x),
    "sinpi": mp.sinpi,
    "cospi": mp.cospi,
    "erfinv": lambda y: mp.erfinv(y) if abs(y) <= 1 else mp.nan,
    "erfcinv": _inverse_erfc,
    "erfcx": lambda x: mp.exp(x * x) * mp.erfc(x) if x < 1e12 else 1 / (x * mp.sqrt(mp.pi)),
    "normcdf": lambda x: mp.ncdf(max(min(x, 99), -99)),
    "normcdfinv": lambda p: -mp.sqrt(2) * _inverse_erfc(2 * p),
    "cyl_bessel_i0": lambda x: mp.besseli(0, max(min(x, 999), -999)),
    "cyl_bessel_i1": lambda x: mp.besseli(1, max(min(x, 999), -999)),
    **{f"j{n}": lambda x, n=n: mp.besselj(n, x) for n in (0, 1)},
    **{f"y{n}": lambda x, n=n: mp.bessely(n, x) if x > 0 else mp.nan for n in (0, 1)},
    "jn": mp.besselj,
    "yn": lambda n, x: mp.bessely(n, x) if x > 0 else mp.nan,
    **dict.fromkeys(("norm3d", "norm4d"), _length),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d"), lambda *parts: 1 / _length(*parts)),
    **dict.fromkeys(("fdivide", "__fdivide"), operator.truediv),
    "__frsqrt_rn": lambda x: 1 / mp.sqrt(x),
    "__saturate": lambda x: min(max(x, 0), 1),
}


def real_reference(name):
    function = REAL.get(name) or REAL.get(name.removesuffix("f"))

    def reference(*arguments):
        value = mp.mpmathify(function(*map(mp.mpf, arguments)))
        return math.nan if mp.im(value) else float(mp.re(value))

    return function and reference


def _signed(word, bits):
    return (word + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _parts(word, bits, is_signed):
    parts = [(word >> shift) % 2**bits for shift in range(0, 32, bits)]
    return [_signed(part, bits) for part in parts] if is_signed else parts


def _packed(parts, bits):
    return sum(int(part) % 2**bits << bits * position for position, part in enumerate(parts))


def _rounded(exact, real, mode):
    """The neighbour of a fraction that the mode asks for."""
    if abs(exact) > Fraction(float(np.finfo(real).max)):
        goes_out = mode in ("rn", "ru" if exact > 0 else "rd")
        return (1 if exact > 0 else -1) * (np.inf if goes_out else np.finfo(real).max)
    guess = real(float(exact))
    near = [np.nextafter(guess, real(-np.inf)), guess, np.nextafter(guess, real(np.inf))]
    below = max(x for x in near if Fraction(float(x)) <= exact)
    above = min(x for x in near if Fraction(float(x)) >= exact)
    if mode == "rn":
        excess = Fraction(float(below)) + Fraction(float(above)) - 2 * exact
        return below if excess > 0 or (excess == 0 and below.tobytes()[0] % 2 == 0) else above
    return above if mode == "ru" or (mode == "rz" and exact < 0) else below


_EXACT = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rcp": lambda a: 1 / a,
    "sqrt": lambda a: Fraction(math.isqrt(int(a * 4**1200)), 2**1200),
    "fma": lambda a, b, c: a * b + c,
    "2": lambda a: a,
}
_WHOLE = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}


def _with_mode(stem, mode, result):
    if np.issubdtype(result, np.integer):
        return lambda x: min(max(_WHOLE[mode](x), np.iinfo(result).min), np.iinfo(result).max)
    operation = next(function for word, function in _EXACT.items() if word in stem)

    def reference(*arguments):
        if "sqrt" in stem and arguments[0] < 0:
            return math.nan
        return _rounded(operation(*map(Fraction, arguments)), result, mode)

    return reference


_OF_PARTS = {
    **{name: getattr(operator, name) for name in ("abs", "neg", "add", "sub")},
    **{f"set{name}": getattr(operator, name) for name in ("eq", "ne", "ge", "gt", "le", "lt")},
    **dict.fromkeys(("absdiff", "sad"), lambda x, y: abs(x - y)),
    "avg": lambda x, y: math.copysign(math.ceil(abs(x + y) / 2), x + y),
    "hadd": lambda x, y: (x + y) // 2,
    "max": max,
    "min": min,
}


def _simd(stem, ending, count):
    bits, operation = 32 // count, _OF_PARTS[stem.replace("cmp", "set")]
    least = 0 if ending == "us" else -(2 ** (bits - 1))

    def reference(*words):
        parts = list(map(operation, *(_parts(word, bits, "u" not in ending) for word in words)))
        if ending in ("ss", "us"):
            parts = [min(max(part, least), least + 2**bits - 1) for part in parts]
        return sum(parts) if stem == "sad" else _packed([-x if "cmp" in stem else x for x in parts], bits)

    return reference


def _three_way(adds, extreme, sign, bits, relu):
    def of_parts(*parts):
        if adds:
            parts = (_parts(parts[0] + parts[1], bits, sign == "s")[0], parts[2])
        value = _OF_PARTS[extreme](parts)
        return max(value, 0) if relu else value

    return lambda *words: _packed(map(of_parts, *(_parts(word, bits, sign == "s") for word in words)), bits)


def _dot(bits, skipped, is_signed):
    return lambda a, b, c: (
        c + sum(map(operator.mul, _parts(a, bits, is_signed), _parts(b, 8, is_signed)[skipped:]))
    )


def _nth_set_bit(mask, base, offset):
    bits = [base] if offset == 0 else range(base, 32) if offset > 0 else range(base, -1, -1)
    found = [bit for bit in bits if mask >> bit & 1][max(abs(offset) - 1, 0) :]
    return found[0] if found else -1


def _pair(low, high):
    return high % 2**32 << 32 | low % 2**32


def _viewed(code, other):
    return lambda x: struct.unpack(other, struct.pack(code, x))[0]


_OF_INTEGERS = {
    "(u|ll|ull)min": min,
    "(u|ll|ull)max": max,
    "__popc(ll)?": int.bit_count,
    "__clz": lambda x: 32 - (x % 2**32).bit_length(),
    "__clzll": lambda x: 64 - (x % 2**64).bit_length(),
    "__ffs(ll)?": lambda x: (x & -x).bit_length(),
    "__fns": _nth_set_bit,
    "__brev": lambda x: int(f"{x:032b}"[::-1], 2),
    "__brevll": lambda x: int(f"{x:064b}"[::-1], 2),
    **{
        f"__nv_bswap{8 * n}": lambda x, n=n: int.from_bytes(x.to_bytes(n, "big"), "little") for n in (2, 4, 8)
    },
    "__byte_perm": lambda a, b, s: _packed([_pair(a, b) >> 8 * (k % 8) for k in _parts(s, 4, False)[:4]], 8),
    "__funnelshift_l": lambda a, b, n: _pair(a, b) << n % 32 >> 32,
    "__funnelshift_lc": lambda a, b, n: _pair(a, b) << min(n, 32) >> 32,
    "__funnelshift_r": lambda a, b, n: _pair(a, b) >> n % 32,
    "__funnelshift_rc": lambda a, b, n: _pair(a, b) >> min(n, 32),
    "__mul24": lambda a, b: _signed(a, 24) * _signed(b, 24),
    "__umul24": lambda a, b: a % 2**24 * (b % 2**24),
    "__u?mulhi": lambda a, b: a * b >> 32,
    "__u?mul64hi": lambda a, b: a * b >> 64,
    "__u?hadd": lambda a, b: (a + b) // 2,
    "__u?rhadd": lambda a, b: (a + b + 1) // 2,
    "__u?sad": lambda a, b, c: abs(a - b) + c,
    "__float_as_u?int": _viewed("f", "i"),
    "__u?int_as_float": lambda x: _viewed("I", "f")(x % 2**32),
    "__double_as_longlong|__double2loint": _viewed("d", "q"),
    "__double2hiint": lambda x: _viewed("d", "q")(x) >> 32,
    "__longlong_as_double": _viewed("q", "d"),
    "__hiloint2double": lambda high, low: _viewed("Q", "d")(_pair(low, high)),
}


def exact_reference(name, result):
    """Integers are right modulo the size of the result, which is a type of NumPy."""
    if name in ("min", "max"):
        converted = (
            float if np.issubdtype(result, np.floating) else lambda x: np.array(x).astype(result).item()
        )
        return lambda a, b: _OF_PARTS[name](converted(a), converted(b))
    if match := re.fullmatch(r"__(\w+)_(r[nzud])", name):
        return _with_mode(*match.groups(), result)
    if match := re.fullmatch(r"__vi(add)?(max|min)3?_([su])(32|16)(?:x2)?(_relu)?", name):
        return _three_way(match[1], match[2], match[3], int(match[4]), match[5])
    if match := re.fullmatch(r"__v(absdiff|abs|\w+?)(ss|us|s|u|)([24])", name):
        return _simd(match[1], match[2], int(match[3]))
    if name.startswith("__dp"):
        return _dot(8 if name == "__dp4a" else 16, 2 * name.endswith("hi"), result is np.int32)
    return next(function for pattern, function in _OF_INTEGERS.items() if re.fullmatch(pattern, name))
