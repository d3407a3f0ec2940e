"""Arithmetic as C does it."""

import math

import numpy as np


def _nonzero(divisor: int) -> int:
    if divisor == 0:
        raise ValueError("division by zero in a size or argument")
    return divisor


def divide(a: int, b: int) -> int:
    quotient = abs(a) // abs(_nonzero(b))
    return quotient if (a < 0) == (b < 0) else -quotient


def remainder(a: int, b: int) -> int:
    return a - b * divide(a, b)


def ceil_div(a: int, b: int) -> int:
    return -(-a // _nonzero(b))


def ratio(a: float, b: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(a) / np.float64(b))


def sqrt(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan
