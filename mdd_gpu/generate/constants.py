"""Gives a routine's constants their names back in the steps that the host works out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import Measure


class NamedValues:
    def __init__(self, constants: Iterable[ir.Constant]) -> None:
        self.constants = [found for found in constants if not isinstance(found.value, ex.Literal | ex.Name)]
        self.used: set[ir.Constant] = set()

    def named(self, expression: ex.Expr) -> ex.Expr:
        """With a name for each part that is a constant's value."""
        for constant in self.constants:
            # The trees of `n / 2` and `n / 2.0` are equal, and their texts are not.
            if constant.value == expression and ex.show(constant.value) == ex.show(expression):
                self.used.add(constant)
                return constant.reference
        return self._named_inside(expression)

    def _named_inside(self, expression: ex.Expr) -> ex.Expr:
        if isinstance(expression, ex.Literal | ex.Name | Measure):  # parts are declared before constants
            return expression
        return replace(expression, operands=tuple(map(self.named, expression.operands)))  # type: ignore[arg-type]

    def definitions(self) -> Iterator[tuple[ir.Constant, ex.Expr]]:
        """Of those that have been named, each after the ones that it uses."""
        values: dict[ir.Constant, ex.Expr] = {}
        while pending := self.used - values.keys():
            values |= {constant: self._named_inside(constant.value) for constant in pending}
        order = sorted(self.constants, key=lambda constant: len(list(ex.parts_of(constant.value))))
        return ((constant, values[constant]) for constant in order if constant in values)
