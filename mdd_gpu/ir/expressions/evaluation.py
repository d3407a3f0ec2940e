"""Works out an expression as the generated code would: integer division rounds towards zero."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from mdd_gpu.ir.expressions.functions import CASTS, ELEMENTARY, MAKERS, ROUNDINGS
from mdd_gpu.ir.expressions.nodes import (
    Apply,
    Convert,
    Expr,
    ExpressionError,
    Literal,
    Name,
    names_in,
)
from mdd_gpu.ir.types import INT64, Given, Lanes, Scalar, Value


def _divide(a: Value, b: Value) -> Value:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def shift_count(bits: Value) -> int:
    if not 0 <= bits < 64:
        raise ExpressionError(f"a shift is by 0 to 63 bits, not {bits}")
    return int(bits)


def _shift_left(value: int, bits: int) -> int:
    if not INT64.holds(result := value << shift_count(bits)):
        raise ExpressionError(f"{value} << {bits} does not fit int64")
    return result


def _cast(value: Value, to: Scalar) -> Value:
    if to.category == "float":
        result = to.rounded(float(value))
        if to.holds(value):
            return result
    elif math.isfinite(value) and to.holds(int(value)):
        return int(value)
    raise ExpressionError(f"{f'{value:g}' if isinstance(value, float) else value} does not fit {to.name}")


def _rounded(function: str, value: float) -> float:
    """C's round takes halves away from zero."""
    fraction, whole = math.modf(value)
    away = {"floor": fraction < 0, "ceil": fraction > 0, "round": abs(fraction) >= 0.5, "trunc": False}
    return whole + math.copysign(1.0, value) if away[function] else whole


def _elementary(function: str, operands: list[Value]) -> float:
    """Python has a hypot of its own, but takes C's for the magnitude of a complex number."""
    reals = list(map(float, operands))
    try:
        result: float = abs(complex(*reals)) if function == "hypot" else getattr(math, function)(*reals)
    except (ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise ExpressionError(
            f"{function}({', '.join(f'{real:g}' for real in reals)}) is not a finite number"
        )
    return result


def _held(value: Value, of: Scalar) -> Value:
    return of.rounded(float(value)) if of.category == "float" else value


_UNARY: dict[str, Callable[[Any], Value]] = {
    "-": operator.neg,
    "!": operator.not_,
    "abs": abs,
    "sqrt": math.sqrt,
}
_BINARY: dict[str, Callable[[Any, Any], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "<<": _shift_left,
    ">>": lambda a, b: a >> shift_count(b),
    "min": min,
    "max": max,
    "ceil_div": lambda a, b: -(-a // b),
}


def evaluate(expression: Expr, values: Mapping[str, Given]) -> Value:
    if isinstance(expression, Literal):
        return expression.value
    if isinstance(expression, Name):
        if expression.name not in values:
            raise ExpressionError(f"'{expression.name}' has no value")
        if isinstance(value := values[expression.name], Lanes):
            raise ExpressionError(f"'{expression.name}' is no single number")
        return _held(value, expression.type)
    if isinstance(expression, Convert):
        return _held(evaluate(expression.operands[0], values), expression.type)
    what = expression.function if isinstance(expression, Apply) else expression.operator
    if what in MAKERS:
        raise ExpressionError(f"{what} is no single number")
    first = evaluate(expression.operands[0], values)
    if what == "?":
        return evaluate(expression.operands[1 if first else 2], values)
    if what in ("&&", "||"):
        return bool(first if bool(first) == (what == "||") else evaluate(expression.operands[1], values))
    second = [evaluate(operand, values) for operand in expression.operands[1:]]
    if what in CASTS:
        return _cast(first, CASTS[what])
    if what in ELEMENTARY:
        return _elementary(what, [first, *second])
    if isinstance(expression, Apply) and what in ROUNDINGS:
        whole = _rounded(what, first)
        return whole if expression.stays_real else _cast(whole, INT64)
    try:
        result = _BINARY[what](first, second[0]) if second else _UNARY[what](first)
    except ExpressionError:
        raise
    except ZeroDivisionError:
        raise ExpressionError("division by zero") from None
    except ValueError:
        raise ExpressionError("square root of a negative number") from None
    if not (math.isfinite(result) if isinstance(result, float) else INT64.holds(result)):
        raise ExpressionError("the result does not fit 64 bits")
    return result


def constant(expression: Expr) -> Value | None:
    """The value of an expression that uses no names."""
    is_made = isinstance(expression, Apply) and expression.function in MAKERS
    return None if is_made or names_in(expression) else evaluate(expression, {})
