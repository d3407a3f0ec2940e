"""From text to a tree, by precedence climbing."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from mdd_gpu.ir.expressions.functions import CASTS, FUNCTIONS
from mdd_gpu.ir.expressions.nodes import (
    PRECEDENCE,
    SHIFTS,
    UNARY_PRECEDENCE,
    Apply,
    Expr,
    ExpressionError,
    Literal,
    Name,
    Operation,
)
from mdd_gpu.ir.types import BY_SPELLING
from mdd_gpu.support.diagnostics import suggestion
from mdd_gpu.support.lexer import Token, tokens

MAX_TOKENS = 200
_INTEGER = re.compile(r"0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}")
_REAL = re.compile(r"([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][+-]?[0-9]+)?[fF]?")
_TYPES = {
    **{words: scalar.name for words, scalar in BY_SPELLING.items()},
    **{name + suffix: name for name in CASTS for suffix in ("", "_t")},
    "size_t": "int64",
}
_C_CAST = re.compile(rf"\(\s*({'|'.join(_TYPES)})\s*\)(?=\s*[\w(.])")
_HABITS = {
    "and": "; write &&",
    "or": "; write ||",
    "=": "; to compare, write ==",
    ".": "; a function has no prefix, as in sqrt(x)",
    "[": "; an expression can use single values, but no array's elements",
}
_POWER = "there is no operator for powers; write pow(x, y)"


def end_of_c_cast(text: str, start: int) -> int | None:
    """Where a cast in C's form ends, if one starts here."""
    found = _C_CAST.match(text, start)
    return found.end() if found else None


def parse(text: str) -> Expr:
    expressions = parse_list(text)
    if len(expressions) != 1:
        raise ExpressionError("one value is wanted, not a list" if expressions else "a value is missing")
    return expressions[0]


@lru_cache(maxsize=4096)
def parse_list(text: str) -> tuple[Expr, ...]:
    """Expressions separated by commas; none for blank text."""
    if not text.strip():
        return ()
    parser = _Parser(text)
    expressions = parser.several()
    if parser.pending:
        word = parser.pending[-1].text
        raise ExpressionError(f"unexpected '{word[:20]}'{_HABITS.get(word, '')}")
    return expressions


class _Parser:
    def __init__(self, text: str) -> None:
        self.pending: list[Token] = []
        for token in tokens(text):
            last = self.pending[-1] if self.pending else None
            joined = last.text + token.text if last and last.end == token.start else ""
            if cast := _C_CAST.match(text, token.start):
                raise ExpressionError(f"a cast is written as a call: {_TYPES[cast[1]]}(x), not ({cast[1]}) x")
            if joined == "**" or token.text == "^":
                raise ExpressionError(_POWER)
            if joined in SHIFTS:
                self.pending[-1] = self.pending[-1]._replace(text=joined)
            else:
                self.pending.append(token)
            if len(self.pending) > MAX_TOKENS:
                raise ExpressionError(f"it is longer than the limit of {MAX_TOKENS} tokens")
        self.pending.reverse()

    def accept(self, text: str) -> bool:
        found = bool(self.pending) and self.pending[-1].text == text
        if found:
            self.pending.pop()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise ExpressionError(f"'{text}' is missing")

    def several(self) -> tuple[Expr, ...]:
        expressions = [self.expression(1)]
        while self.accept(","):
            expressions.append(self.expression(1))
        return tuple(expressions)

    def expression(self, weakest: int) -> Expr:
        left = self.operand()
        while self.pending and PRECEDENCE.get(self.pending[-1].text, 0) >= weakest:
            operator = self.pending.pop().text
            if operator == "?":
                chosen = self.expression(1)
                self.expect(":")
                left = Operation("?", (left, chosen, self.expression(1)))
            else:
                left = Operation(operator, (left, self.expression(PRECEDENCE[operator] + 1)))
        return left

    def operand(self) -> Expr:
        if not self.pending:
            raise ExpressionError("it ends where a value is wanted")
        token = self.pending.pop()
        if token.text in ("-", "!"):
            inner = self.expression(UNARY_PRECEDENCE)
            if token.text == "-" and isinstance(inner, Literal) and not isinstance(inner.value, bool):
                return Literal(-inner.value)
            return Operation(token.text, (inner,))
        if token.text == "(":
            inner = self.expression(1)
            self.expect(")")
            return inner
        if token.kind == "number":
            return _number(token.text)
        if token.kind != "name":
            raise ExpressionError(f"unexpected '{token.text[:20]}'")
        if token.text in ("true", "false"):
            return Literal(token.text == "true")
        return self.application(token.text) if self.accept("(") else Name(token.text)

    def application(self, function: str) -> Expr:
        if function not in FUNCTIONS:
            meant = _TYPES.get(function, function)
            raise ExpressionError(f"unknown function '{function}'{suggestion(meant, FUNCTIONS)}")
        operands = self.several()
        self.expect(")")
        if len(operands) != FUNCTIONS[function]:
            count = ("one value", "two values", "three values", "four values")[FUNCTIONS[function] - 1]
            raise ExpressionError(f"{function} takes {count}")
        return Apply(function, operands)


def _number(text: str) -> Literal:
    if _INTEGER.fullmatch(text):
        return Literal(int(text, 0))
    if _REAL.fullmatch(text) and math.isfinite(value := float(text.rstrip("fF"))):
        return Literal(value)
    raise ExpressionError(f"'{text[:30]}' is not a number that fits 64 bits, such as 12, 0x1f or 1.5e-3")
