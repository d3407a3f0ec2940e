"""Asks isl about sets of iterations. What it cannot express is widened, so an empty set is a proof."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mdd_gpu.importer.analysis.budget import ISL_CONTEXT, allow_for, isl, spend
from mdd_gpu.importer.analysis.terms import Atom, Condition, Monomial, Term

_MOST_CASES = 10  # operations with several cases each; isl's work doubles with every one
_LARGE = 16


@lru_cache(maxsize=2000)  # loops ask the same questions
def _parsed(text: str) -> Any:
    return isl.Set(text, ISL_CONTEXT)


def forget_answers() -> None:
    """So that what a loop spends does not depend on the programs that were imported before."""
    _parsed.cache_clear()


@dataclass(frozen=True)
class Check:
    """A condition for a run to test. The text is C, with {0} and so on for the terms."""

    text: str
    terms: tuple[Term, ...]


class Question:
    """A set over parameters and the values in one or two instances of a loop's body, numbered 0 and 1."""

    def __init__(self) -> None:
        self.parameters: dict[Monomial, str] = {}
        self.variables: dict[tuple[Monomial, int], str] = {}
        self.constraints: list[str] = []
        self.is_exact = True
        self._cases = 0

    def nested(self) -> Question:
        """One that knows these variables, and holds only the constraints that are added to it."""
        inner = Question()
        inner.parameters, inner.variables = self.parameters, dict(self.variables)
        return inner

    def term(self, term: Term, instance: int = 0) -> str:
        spend(len(term.parts) + 1)
        return " + ".join(f"{c}*{self._name(m, instance)}" if m else str(c) for m, c in term.parts) or "0"

    def condition(self, condition: Condition | Term, instance: int = 0) -> str:
        if isinstance(condition, Term):
            return f"{self.term(condition, instance)} >= 0"
        parts = [self.condition(each, instance) for each in condition[1:]]
        return f"(not ({parts[0]}))" if condition[0] == "not" else f"({f' {condition[0]} '.join(parts)})"

    def assume(self, conditions: Iterable[Condition], instance: int = 0) -> None:
        for each in conditions:
            text = self.condition(each, instance)
            self.constraints.append(text)

    def count(self, counters: Iterable[Atom], instance: int = 0) -> None:
        for each in counters:
            self._name((each,), instance)

    def _name(self, monomial: Monomial, instance: int) -> str:
        is_invariant = all(each.is_invariant for each in monomial)
        if is_invariant and (len(monomial) > 1 or monomial[0].kind == "parameter"):
            self.is_exact &= len(monomial) == 1
            return self.parameters.setdefault(monomial, f"p{len(self.parameters)}")
        key = monomial, 0 if is_invariant else instance
        if key not in self.variables:
            name = self.variables[key] = f"v{len(self.variables)}"
            definition = self._definition(monomial[0], name, instance) if len(monomial) == 1 else ""
            self.constraints += [definition] * bool(definition)
            self.is_exact &= bool(definition)
        return self.variables[key]

    def _definition(self, atom: Atom, r: str, instance: int) -> str:
        if atom.kind == "unknown" or self._cases >= _MOST_CASES * (atom.kind != "counter") > 0:
            return ""
        x, *more = (f"({self.term(each, instance)})" for each in atom.operands)
        if atom.kind == "counter":
            step = atom.operands[2].constant
            self.is_exact &= step is not None
            bounds = f"{x} <= {r} <= {more[0]}" if atom.direction > 0 else f"{more[0]} <= {r} <= {x}"
            return f"{bounds} and ({r} - {x}) mod {abs(step)} = 0" if step and abs(step) > 1 else bounds
        self._cases += 1
        if atom.condition:
            test = self.condition(atom.condition, instance)
            return f"(({test} and {r} = {x}) or ((not {test}) and {r} = {more[0]}))"
        if atom.kind == "unsigned":
            return f"(({x} >= 0 and {r} = {x}) or ({x} < 0 and {r} >= 2147483648))"
        if (size := atom.operands[1].constant) and size > 0:
            rounded = (f"floor({x}/{size})", f"ceil({x}/{size})")
            down, up = rounded if atom.kind == "/" else (f"{x} - {size}*{each}" for each in rounded)
            return f"(({x} >= 0 and {r} = {down}) or ({x} < 0 and {r} = {up}))"
        self.is_exact, n = False, more[0]
        if atom.kind == "/":
            return f"({x} < 0 or {n} <= 0 or 0 <= {r} <= {x})"
        near = " or ".join(f"({x} >= {k}*{n} and {r} = {x} - {k}*{n} and {r} < {n})" for k in range(3))
        return f"({n} <= 0 or ({x} < 0 and -{n} < {r} <= 0) or {near} or ({x} >= 3*{n} and 0 <= {r} < {n}))"

    def set(self, *more: str) -> Any:
        divisions = len(re.findall("floor|ceil|mod", " ".join(self.constraints)))  # which weigh more
        allow_for(len(self.parameters) + len(self.variables) + 2 * divisions)
        head = f"[{', '.join(self.parameters.values())}] -> {{ [{', '.join(self.variables.values())}]"
        return _parsed(f"{head} : {' and '.join([*self.constraints, *more]) or '0 = 0'} }}")

    def is_empty(self, *more: str) -> bool:
        return bool(self.set(*more).is_empty())

    def when_never(self, bad: str, counter: Atom, long_enough: int) -> list[Check] | None:
        """What the parameters must satisfy for `bad` never to hold. None if only shorter loops do."""
        failing = self.set(bad).params()
        if failing.is_empty():
            return []
        first, _, step = counter.operands
        distance = self.term((Term.of(counter) - first) * counter.direction)
        length = long_enough * abs(step.constant or 1)
        long_loops = self.set(f"{distance} >= {length}").params()
        possible = self.set().params()
        if (possible if long_loops.is_empty() else long_loops).subtract(failing).is_empty():
            return None
        good = possible.subtract(failing).coalesce().gist(possible.coalesce())
        build = isl.AstBuild.from_context(isl.Set.universe(good.get_space()))
        text = re.sub(r"\bp(\d+)\b", r"{\1}", build.expr_from_set(good).to_C_str())
        text = re.sub(r"\b(floord|min|max)\(", r"mdd_\1(", text)
        return [Check(text, tuple(Term(((each, 1),)) for each in self.parameters))]

    def example(self, bad: str, wanted: Iterable[tuple[Atom, int]]) -> list[int]:
        """The values of some atoms in an early point of the set."""
        whole = self.set(bad)
        near = whole.intersect(self.set(*(f"-999 <= {each} <= 9999" for each in self.variables.values())))
        modest = self.set(bad, *(f"{each} = {2 * _LARGE}" for each in self.parameters.values()))
        point = next(
            each
            for each in (modest.lexmin() if self.is_exact else modest, near, whole)
            if not each.is_empty()
        ).sample_point()
        order = list(self.variables)
        return [
            point.get_coordinate_val(isl.dim_type.set, order.index(((atom,), n))).to_python()
            for atom, n in wanted
        ]
