"""Works out an expression as the generated code would: integer division rounds towards zero."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from mdd_gpu.ir.expressions.nodes import (
    Apply,
    Convert,
    Expr,
    ExpressionError,
    Literal,
    Name,
    names_in,
)
from mdd_gpu.ir.types import INT64, Value


def _divide(a: Value, b: Value) -> Value:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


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
    "min": min,
    "max": max,
    "ceil_div": lambda a, b: -(-a // b),
}


def evaluate(expression: Expr, values: Mapping[str, Value]) -> Value:
    if isinstance(expression, Literal):
        return expression.value
    if isinstance(expression, Name):
        if expression.name not in values:
            raise ExpressionError(f"'{expression.name}' has no value")
        return values[expression.name]
    if isinstance(expression, Convert):
        value = evaluate(expression.operands[0], values)
        return float(value) if expression.type.category == "float" else value
    what = expression.function if isinstance(expression, Apply) else expression.operator
    first = evaluate(expression.operands[0], values)
    if what == "?":
        return evaluate(expression.operands[1 if first else 2], values)
    if what in ("&&", "||"):
        return bool(first if bool(first) == (what == "||") else evaluate(expression.operands[1], values))
    second = [evaluate(operand, values) for operand in expression.operands[1:]]
    try:
        result = _BINARY[what](first, second[0]) if second else _UNARY[what](first)
    except ZeroDivisionError:
        raise ExpressionError("division by zero") from None
    except ValueError:
        raise ExpressionError("square root of a negative number") from None
    if not (math.isfinite(result) if isinstance(result, float) else INT64.holds(result)):
        raise ExpressionError("the result does not fit 64 bits")
    return result


def constant(expression: Expr) -> Value | None:
    """The value of an expression that uses no names."""
    return None if names_in(expression) else evaluate(expression, {})
