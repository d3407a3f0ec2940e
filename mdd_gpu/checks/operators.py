"""The ready operators of Reduce and Scan, as C."""

from __future__ import annotations

from mdd_gpu.ir.types import Scalar, Type

_BITWISE = {"bitAnd": "&", "bitOr": "|", "bitXor": "^"}


def _literal(value: int, of: Scalar) -> str:
    if value == of.bounds[0] < 0 and of.size >= 4:  # C has no negative literals, and its size does not fit
        return f"{_literal(value + 1, of)} - 1"
    return f"{value}{'U' * of.name.startswith('uint') * (of.size >= 4)}{'LL' * (of.size == 8)}"


def _extreme(of: Scalar, *, greatest: bool) -> str:
    if of.category == "int":
        return _literal(of.bounds[greatest], of)
    if of.category == "bool":
        return "true" if greatest else "false"
    return "INFINITY" if greatest else "-INFINITY"


def ready_operator(name: str, of: Type) -> tuple[str, str] | None:
    """The body and the identity. None if it does not apply to the type."""
    if not isinstance(of, Scalar):
        return None
    if name in _BITWISE:
        ones = "true" if of.category == "bool" else _literal(-1 if of.bounds[0] else of.bounds[1], of)
        return (
            None
            if of.category == "float"
            else (f"return a {_BITWISE[name]} b;", ones if name == "bitAnd" else "0")
        )
    if name in ("min", "max"):
        test = f"a {'<' if name == 'min' else '>'} b" + " || a != a" * (of.category == "float")
        return f"return {test} ? a : b;", _extreme(of, greatest=name == "min")
    if of.category == "bool":
        return None
    sign, identity = ("+", "0") if name == "sum" else ("*", "1")
    if of.category == "float" or of.name in ("uint32", "uint64"):
        return f"return a {sign} b;", identity
    # Regrouping can overflow where the sum in order does not. Unsigned arithmetic wraps there and back.
    wide = "unsigned long long" if of.size == 8 else "unsigned"
    return f"return ({of.c})(({wide})a {sign} ({wide})b);", identity
