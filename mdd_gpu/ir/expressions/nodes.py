"""The nodes of an expression."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeGuard

from mdd_gpu.ir.expressions.functions import MAKERS
from mdd_gpu.ir.types import UNKNOWN, Lanes, Scalar, Value


class ExpressionError(ValueError):
    pass


@dataclass(frozen=True)
class Literal:
    value: Value


@dataclass(frozen=True)
class Name:
    name: str
    type: Scalar = UNKNOWN
    is_buffer: bool = False  # a single-value buffer, which is read on the host
    is_on_device: bool = False  # or else, as a whole argument of a launch, by the kernel


@dataclass(frozen=True)
class Operation:
    """One of C's operators with one, two or (for `?`) three operands."""

    operator: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Apply:
    function: str
    operands: tuple[Expr, ...]
    stays_real: bool = False  # of a rounding that is only used as a real number, and so need not fit int64


@dataclass(frozen=True)
class Convert:
    """The value for the parameter `target`, whose type differs. One that does not fit is an error.

    If it is not checked, an integer that does not fit wraps, and a real number becomes infinite.
    """

    type: Scalar
    target: str
    operands: tuple[Expr]
    is_checked: bool = True


Expr = Literal | Name | Operation | Apply | Convert

# Stands in for an expression that was reported as wrong.
INVALID = Name("?")

SHIFTS = ("<<", ">>")
PRECEDENCE = {
    "?": 1,
    "||": 2,
    "&&": 3,
    **dict.fromkeys(("==", "!="), 4),
    **dict.fromkeys(("<", "<=", ">", ">="), 5),
    **dict.fromkeys(SHIFTS, 6),
    **dict.fromkeys(("+", "-"), 7),
    **dict.fromkeys(("*", "/", "%"), 8),
}
UNARY_PRECEDENCE = 9
COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))


def names_in(*expressions: Expr | None) -> list[Name]:
    """The names that are used, each once, from left to right."""
    found: dict[Name, None] = {}
    for expression in expressions:
        if isinstance(expression, Name):
            found[expression] = None
        elif isinstance(expression, Operation | Apply | Convert):
            found.update(dict.fromkeys(names_in(*expression.operands)))
    return list(found)


def parts_of(expression: Expr) -> Iterator[Expr]:
    """Itself, and its operands at any depth."""
    yield expression
    if not isinstance(expression, Literal | Name):
        for operand in expression.operands:
            yield from parts_of(operand)


def lanes_of(made: Expr) -> Lanes:
    """Of a complex number or a vector that is made of literals. Else there are none."""
    operands = made.operands if isinstance(made, Apply) and made.function in MAKERS else ()
    lanes = Lanes(operand.value for operand in operands if isinstance(operand, Literal))
    return lanes if len(lanes) == len(operands) else Lanes()


def is_loaded(argument: Expr) -> TypeGuard[Name]:
    """Whether the kernel reads it from the device's memory."""
    return isinstance(argument, Name) and argument.is_on_device


def is_valid(*expressions: Expr) -> bool:
    return all(name.type is not UNKNOWN for name in names_in(*expressions))


def substitute(expression: Expr, values: Mapping[str, Expr]) -> Expr:
    if isinstance(expression, Literal):
        return expression
    if isinstance(expression, Name):
        return values.get(expression.name, expression)
    if isinstance(expression, Convert):
        return replace(expression, operands=(substitute(expression.operands[0], values),))
    return replace(expression, operands=tuple(substitute(each, values) for each in expression.operands))


def product(factors: Iterable[Expr]) -> Expr:
    result: Expr | None = None
    for factor in factors:
        result = factor if result is None else Operation("*", (result, factor))
    return result or Literal(1)
