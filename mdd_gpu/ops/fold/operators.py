"""The ready operators of Reduce and Scan, as C."""

from __future__ import annotations

import re

from mdd_gpu.ir.types import Scalar, Type

_BITWISE = {"bitAnd": "&", "bitOr": "|", "bitXor": "^"}


def _extreme(of: Scalar, *, greatest: bool) -> str:
    if of.category == "int":
        return of.integer_literal(of.bounds[greatest])
    if of.category == "bool":
        return "true" if greatest else "false"
    return "INFINITY" if greatest else "-INFINITY"


def _all_ones(of: Scalar) -> str:
    if of.category == "bool":
        return "true"
    return of.integer_literal(of.bounds[1] if of.is_unsigned else -1)


def _by_lanes(name: str, of: Scalar, lane: Scalar) -> tuple[str, str] | None:
    if (ready := ready_operator(name, lane)) is None:
        return None
    value = ready[0].removeprefix("return ").removesuffix(";")
    lanes = (re.sub(r"\b[ab]\b", rf"\g<0>.{member.name}", value) for member in of.members)
    return f"return make_{of.c}({', '.join(lanes)});", f"make_{of.c}({', '.join([ready[1]] * of.lanes)})"


def ready_operator(name: str, of: Type) -> tuple[str, str] | None:
    """The body and the identity. None if it does not apply to the type."""
    if not isinstance(of, Scalar) or (name in _BITWISE and of.category in ("float", "complex")):
        return None
    if of.category == "complex":
        return {"sum": ("return a + b;", "0"), "product": ("return a * b;", "1")}.get(name)
    if of.lane:
        return _by_lanes(name, of, of.lane)
    if name in _BITWISE:
        return f"return a {_BITWISE[name]} b;", _all_ones(of) if name == "bitAnd" else "0"
    if name in ("min", "max"):
        test = "a < b" if name == "min" else "a > b"
        if of.category == "float":
            test += " || a != a"
        return f"return {test} ? a : b;", _extreme(of, greatest=name == "min")
    if of.category == "bool":
        return None
    sign, identity = ("+", "0") if name == "sum" else ("*", "1")
    if of.category == "float" or (of.is_unsigned and of.size >= 4):  # C promotes smaller ones to int
        return f"return a {sign} b;", identity
    # Regrouping can overflow where the sum in order does not. Unsigned arithmetic wraps there and back.
    wide = "unsigned long long" if of.size == 8 else "unsigned"
    return f"return ({of.c})(({wide})a {sign} ({wide})b);", identity
