"""Parameter values as users type them."""

from __future__ import annotations

from mdd_gpu.ir.types import Scalar, Value

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def parse_value(text: str, scalar: Scalar) -> Value:
    """Raises ValueError with the cause."""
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
