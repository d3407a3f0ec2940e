"""Estimates a nest's work, as a formula that the host works out before each call.

An operation is about an addition, a load or a store. A loop inside another counts with the outer counter at
its middle value, which is exact for a triangle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.terms import Atom, Term, operation
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import LOOPS, Function, Node

_UNKNOWN_TRIPS = 32  # of a loop that the data ends
_DIVISION, _MATH_CALL, _INDEX_ARITHMETIC = 4.0, 30.0, 0.25
_SIMPLE_CALLS = ("fabs", "abs", "fmin", "fmax", "min", "max", "floor", "ceil", "sqrt")


@dataclass(frozen=True)
class Work:
    """Some operations, and for each count the work that is done so many times."""

    own: float = 0
    repeated: dict[Term, Work] = field(default_factory=dict)

    def __add__(self, other: Work) -> Work:
        repeated = dict(self.repeated)
        for count, work in other.repeated.items():
            repeated[count] = repeated.get(count, Work()) + work
        return Work(self.own + other.own, repeated)

    def __mul__(self, factor: float) -> Work:
        return Work(self.own * factor, {count: work * factor for count, work in self.repeated.items()})

    def times(self, count: Term) -> Work:
        return Work(0, {count: self}) if count.constant is None else self * max(count.offset, 0)

    @property
    def constant(self) -> float | None:
        return None if self.repeated else self.own

    def spelled(self, count: Callable[[Term], str], times: str = "*") -> str:
        parts = [f"{self.own:.3g}" if self.own >= 1e9 else str(round(self.own))] if self.own >= 1 else []
        for repeats, work in self.repeated.items():
            inner = work.spelled(count, times)
            is_sum = (work.own >= 1) + len(work.repeated) > 1
            parts.append(
                count(repeats)
                + ("" if inner == "1" else f" {times} ({inner})" if is_sum else f" {times} {inner}")
            )
        return " + ".join(parts) or "0"


class Estimator:
    def __init__(self, nest: Nest, can_name: Callable[[Term], bool] = lambda _: True) -> None:
        self.nest, self.can_name = nest, can_name
        self._calls: dict[Function, Work] = {}

    def operations(self) -> Work:
        return self._for_all_heads(self._work(self.nest.body) + Work(1))

    def parallel(self) -> Work:
        return self._for_all_heads(Work(1))

    def _for_all_heads(self, work: Work) -> Work:
        for head in reversed(self.nest.heads):
            work = work.times(self._trips(head.counter))
        return work

    def _trips(self, counter: Atom | None) -> Term:
        count = _at_the_middle(count_of(counter)) if counter else None
        return count if count and count.is_invariant and self.can_name(count) else Term.of(_UNKNOWN_TRIPS)

    def _sum(self, nodes: Iterable[Node]) -> Work:
        return sum(map(self._work, nodes), Work())

    def _work(self, node: Node) -> Work:
        if node.kind in LOOPS:
            return (self._sum(node.children[node.kind == "for" :]) + Work(0.5)).times(
                self._trips(self.nest.run.counters.get(node))
            )
        if node.kind in ("if", "choice"):  # either arm is as likely
            return self._work(node.children[0]) + self._sum(node.children[1:]) * 0.5 + Work(1)
        if node.kind == "call" and node.function:
            if node.function not in self._calls:
                self._calls[node.function] = self._work(node.function.body)
            return self._calls[node.function] + self._sum(node.children)
        return self._sum(node.children) + Work(_operations_of(node))


def _at_the_middle(term: Term) -> Term:
    counters = (each for each in term.leaves if each.kind == "counter")
    return term.substituted(
        {
            each: operation("/", _at_the_middle(each.operands[0] + each.operands[1]), Term.of(2))
            for each in counters
        }
    )


def _operations_of(node: Node) -> float:
    if node.kind == "call":
        return _DIVISION if node.name.removesuffix("f") in _SIMPLE_CALLS else _MATH_CALL
    if node.kind == "index":
        return node.type.kind != "array"
    if node.kind not in ("binary", "unary", "assign", "step") or node.operator in ("=", ","):
        return 0
    if node.operator[0] in "/%":
        return _DIVISION
    return 1 if node.type.kind == "float" else _INDEX_ARITHMETIC
