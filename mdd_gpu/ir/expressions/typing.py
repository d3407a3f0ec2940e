"""Gives names their types, and checks the operands. Arithmetic is in int64 or float64."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mdd_gpu.ir.expressions.evaluation import constant, shift_count
from mdd_gpu.ir.expressions.functions import CASTS, ELEMENTARY, MAKERS, NUMBERS, ROUNDINGS
from mdd_gpu.ir.expressions.nodes import (
    COMPARISONS,
    SHIFTS,
    Apply,
    Convert,
    Expr,
    ExpressionError,
    Literal,
    Name,
    Operation,
    is_valid,
    names_in,
    substitute,
)
from mdd_gpu.ir.expressions.printing import show
from mdd_gpu.ir.types import BOOL, FLOAT64, INT64, UNKNOWN, Scalar
from mdd_gpu.support.diagnostics import suggestion


class UnknownNameError(ExpressionError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def with_meanings(expression: Expr, scope: Mapping[str, Expr]) -> Expr:
    """With what each name stands for."""
    for name in names_in(expression):
        if name.name not in scope and name.name not in NUMBERS:
            meant = suggestion("pi" if name.name in ("M_PI", "PI") else name.name, [*scope, *NUMBERS])
            raise UnknownNameError(name.name, f"unknown name '{name.name}'{meant}")
    return substitute(expression, {**{name: Literal(value) for name, value in NUMBERS.items()}, **scope})


def resolve(expression: Expr, scope: Mapping[str, Expr]) -> Expr:
    """The expression with typed names, and with the parts that are constant worked out."""
    typed = with_meanings(expression, scope)
    return simplify(typed) if is_valid(typed) else typed


def simplify(expression: Expr) -> Expr:
    """Checks the operands of a resolved expression, and works out the parts that are constant."""
    if isinstance(expression, Literal | Name | Convert):
        return expression
    expression = replace(expression, operands=tuple(map(simplify, expression.operands)))
    what, result = _name_of(expression), type_of(expression)
    if what in MAKERS:
        return _made(result, expression.operands, what)
    if (plainer := _without_conversion(expression)) is not None:
        return simplify(plainer)
    has_real = any(type_of(operand).category == "float" for operand in expression.operands)
    if result.category == "float" or (has_real and what in COMPARISONS):
        expression = replace(expression, operands=tuple(map(_as_real, expression.operands)))
    if what in SHIFTS:
        expression = replace(expression, operands=tuple(map(_as_int64, expression.operands)))
        if isinstance(expression.operands[1], Literal):
            shift_count(expression.operands[1].value)
    if result is FLOAT64 and what in ("?", "min", "max"):
        *test, a, b = expression.operands
        expression = replace(expression, operands=(*test, convert(a, FLOAT64, ""), convert(b, FLOAT64, "")))
    if (value := constant(expression)) is not None:
        return Literal(value)
    for operand in expression.operands:
        if isinstance(operand, Literal) and type_of(operand) is INT64 and not INT64.holds(operand.value):
            raise ExpressionError(f"{operand.value} does not fit int64")
    if what in ("/", "%", "ceil_div") and expression.operands[1] == Literal(0):
        raise ExpressionError("division by zero")
    return expression


def _made(of: Scalar, lanes: Iterable[Expr], target: str) -> Apply:
    assert of.lane
    return Apply(of.name, tuple(convert(value, of.lane, target) for value in lanes))


def _without_conversion(expression: Operation | Apply) -> Expr | None:
    """A cast or a rounding that changes nothing, or that has to do with truth values, in other words."""
    what, operand = _name_of(expression), expression.operands[0]
    found = type_of(operand)
    if (CASTS.get(what) is found and not is_rounding(operand)) or (
        what in ROUNDINGS and found.category == "int"
    ):
        return operand
    if what == BOOL.name:
        return Operation("!=", (operand, Literal(0)))
    if what in CASTS and found is BOOL:
        return Apply(what, (Operation("?", (operand, Literal(1), Literal(0))),))
    return None


def _as_real(operand: Expr) -> Expr:
    return (
        replace(operand, stays_real=True) if isinstance(operand, Apply) and is_rounding(operand) else operand
    )


def _as_int64(operand: Expr) -> Expr:
    """A large uint64 is not to become negative."""
    return operand if INT64.holds(type_of(operand).bounds[1]) else Apply(INT64.name, (operand,))


def with_checked_signs(expression: Expr, *, sign_matters: bool = False) -> Expr:
    """Where a large uint64 would count as a negative number, it is an error instead."""
    if isinstance(expression, Literal | Name | Convert):
        return _as_int64(expression) if sign_matters and type_of(expression).category == "int" else expression
    what, operands = _name_of(expression), expression.operands
    if any(type_of(operand).category == "float" for operand in operands):
        # A name becomes a real number as it is, but what is computed from it has been an int64.
        matters = [not isinstance(operand, Name) for operand in operands]
    else:
        looks = what in ("/", "%", "ceil_div", "<", ">", "<=", ">=", "min", "max", "abs")
        matters = [looks or (sign_matters and what in ("+", "-", "*", "?"))] * len(operands)
    pairs = zip(operands, matters, strict=True)
    return replace(expression, operands=tuple(with_checked_signs(a, sign_matters=b) for a, b in pairs))


def is_rounding(expression: Expr) -> bool:
    return isinstance(expression, Apply) and expression.function in ROUNDINGS


def _name_of(expression: Operation | Apply) -> str:
    return expression.operator if isinstance(expression, Operation) else expression.function


def type_of(expression: Expr) -> Scalar:
    if isinstance(expression, Literal):
        value = expression.value
        return BOOL if isinstance(value, bool) else INT64 if isinstance(value, int) else FLOAT64
    if isinstance(expression, Name | Convert):
        return expression.type
    what = _name_of(expression)
    categories = [type_of(operand).category for operand in expression.operands]
    if "complex" in categories or "vector" in categories:
        message = "computes with a complex number or a vector, which only a body can; here they are passed on"
        raise ExpressionError(f"'{show(expression)}' {message}")
    if what in MAKERS:
        return MAKERS[what]
    if what in ("!", "&&", "||"):
        return BOOL
    if what in CASTS:
        return CASTS[what]
    if what == "?":
        del categories[0]
    if "bool" in categories:
        if what in ("?", "==", "!=") and set(categories) == {"bool"}:
            return BOOL
        raise ExpressionError(f"'{show(expression)}' uses a truth value as a number")
    if what in COMPARISONS:
        return BOOL
    if isinstance(expression, Apply) and what in ROUNDINGS:
        return FLOAT64 if expression.stays_real else INT64
    if what in ("%", "ceil_div", *SHIFTS) and "float" in categories:
        raise ExpressionError(f"'{what}' needs integers")
    return FLOAT64 if "float" in categories or what == "sqrt" or what in ELEMENTARY else INT64


def convert(expression: Expr, wanted: Scalar, target: str) -> Expr:
    """The expression as a value for the parameter `target`. Nothing is rounded to an integer silently."""
    if wanted is UNKNOWN or not is_valid(expression):
        return expression
    found = type_of(expression)
    if wanted.lane and found.category in ("int", "float"):
        rest = [Literal(0)] if wanted.category == "complex" else [expression] * (wanted.lanes - 1)
        return _made(wanted, [expression, *rest], target)
    if wanted.lane and (found.category, found.lanes) == (wanted.category, wanted.lanes):
        if isinstance(expression, Apply):
            return _made(wanted, expression.operands, target)
        if found is wanted:
            return expression
    if wanted.lane:
        raise ExpressionError(f"'{show(expression)}' is {found.name}, but '{target}' is {wanted.name}")
    if found.category != wanted.category and (found.category, wanted.category) != ("int", "float"):
        is_real = (found.category, wanted.category) == ("float", "int")
        remedy = "; round it with floor, ceil or round" if is_real else ""
        raise ExpressionError(
            f"'{show(expression)}' is {found.name}, but '{target}' is {wanted.name}{remedy}"
        )
    if wanted.category == "float":
        expression = _as_real(expression)
        found = type_of(expression)
    if isinstance(expression, Literal):
        if not wanted.holds(expression.value):
            raise ExpressionError(f"{expression.value} does not fit {wanted.name}")
        return Literal(float(expression.value)) if wanted.category == "float" else expression
    # A kernel may have to narrow a real number that comes from a single value, and could not report it.
    is_checked = wanted.category != "float" or not any(name.is_buffer for name in names_in(expression))
    return expression if found is wanted else Convert(wanted, target, (expression,), is_checked)


def may_overflow(conversion: Convert) -> bool:
    source, target = type_of(conversion.operands[0]), conversion.type
    if target.category == "int":
        return source.bounds[0] < target.bounds[0] or source.bounds[1] > target.bounds[1]
    return (target.is_half and source.size >= 2 and source is not target) or (
        target.is_narrow_real and source is FLOAT64
    )


def can_fail(expression: Expr) -> bool:
    """Whether working it out can end in an error, which only the host can raise."""
    if isinstance(expression, Literal | Name):
        return False
    if any(map(can_fail, expression.operands)):
        return True
    if isinstance(expression, Convert):
        return expression.is_checked and may_overflow(expression)
    what, result = _name_of(expression), type_of(expression)
    if what in CASTS or what in ROUNDINGS:
        is_from_real = type_of(expression.operands[0]).category == "float"
        narrows = is_from_real or may_overflow(Convert(result, "", (expression.operands[0],)))
        return result.category == "int" and narrows
    if what in ("/", "%", "ceil_div", ">>") and result is INT64:
        return not isinstance(expression.operands[1], Literal)
    return what == "<<" or what in ELEMENTARY
