"""Arithmetic as C does it."""

import math
from typing import Any

import numpy as np

from .number_types import is_real, nearest


def _nonzero(divisor: int) -> int:
    if divisor == 0:
        raise ValueError("division by zero in an expression")
    return divisor


def divide(a: int, b: int) -> int:
    if (a, b) == (-(2**63), -1):
        raise ValueError(f"{a} / -1 does not fit int64")
    quotient = abs(a) // abs(_nonzero(b))
    return quotient if (a < 0) == (b < 0) else -quotient


def remainder(a: int, b: int) -> int:
    return 0 if b == -1 else a - b * divide(a, b)


def ceil_div(a: int, b: int) -> int:
    return divide(a, b) + (remainder(a, b) != 0 and (a < 0) == (b < 0))


def ratio(a: float, b: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(a) / np.float64(b))


def sqrt(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


def shift_right(value: int, bits: int) -> int:
    if not 0 <= bits < 64:
        raise ValueError(f"a shift is by 0 to 63 bits, not {bits}")
    return value >> bits


def shift_left(value: int, bits: int) -> int:
    if not shift_right(-(2**63), bits) <= value <= shift_right(2**63 - 1, bits):
        raise ValueError(f"{value} << {bits} does not fit int64")
    return value << bits


def finite(name: str, *operands: float) -> float:
    """The function of math.h with this name. Python has a hypot of its own, and NumPy has C's."""
    function = getattr(math if name != "hypot" and hasattr(math, name) else np, name)
    try:
        with np.errstate(all="ignore"):
            result = float(function(*map(float, operands)))
    except (ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(
            f"{name}({', '.join(f'{operand:g}' for operand in operands)}) is not a finite number"
        )
    return result


def rounded(name: str, value: float) -> float:
    """By floor, ceil, trunc or round. The last takes halves away from zero."""
    if name != "round":
        return float(getattr(np, name)(value))
    fraction, whole = math.modf(value)
    return whole + math.copysign(1.0, value) if abs(fraction) >= 0.5 else whole


def cast(value: float, to: Any) -> Any:
    """The Python number that a NumPy type makes of a value."""
    if is_real(np.dtype(to)):
        return float(nearest(float(value), to))
    if math.isfinite(value) and np.iinfo(to).min <= int(value) <= np.iinfo(to).max:
        return int(value)
    digits = f"{value:g}" if isinstance(value, float) else value
    raise ValueError(f"{digits} does not fit {np.dtype(to)}")
