"""Parameter values as users type them."""

from __future__ import annotations

from mdd_gpu.ir.types import Given, Lanes, Scalar, Value
from mdd_gpu.runtime.python.number_types import split_lanes

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def parse_value(text: str, of: Scalar) -> Given:
    """Raises ValueError with the cause."""
    if of.lane:
        lanes = split_lanes(text, of.lanes, is_complex=of.category == "complex")
        return Lanes(_parse_number(lane, of.lane) for lane in lanes)
    return _parse_number(text, of)


def _parse_number(text: str, scalar: Scalar) -> Value:
    text = text.strip()
    if scalar.category == "bool":
        if text.lower() not in _TRUTH:
            raise ValueError("it must be true or false")
        return _TRUTH[text.lower()]
    value: Value
    try:
        value = int(text) if scalar.category == "int" and text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise ValueError("it is not a number") from None
    if scalar.category == "int" and isinstance(value, float):
        if not value.is_integer() or abs(value) > 2**53:
            raise ValueError("it is not an integer")
        value = int(value)
    if not scalar.holds(value):
        raise ValueError(f"it does not fit {scalar.name}")
    return value
