"""Integer values as polynomials over atoms, and conditions on them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from mdd_gpu.importer.analysis.budget import spend
from mdd_gpu.importer.source.syntax import Variable

_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Atom:
    """A parameter does not change during a loop. Of an unknown value nothing is assumed.

    The operations are C's / and %, "choice" for ?:, and "unsigned" for a value that wraps if it is negative.
    """

    kind: str  # parameter, counter, unknown, or an operation
    variable: Variable | None = None
    operands: tuple[Term, ...] = ()  # of a counter: its first value, the last that it may have, and its step
    condition: Condition | None = None
    direction: int = 1  # of a counter
    number: int = field(default_factory=_numbers.__next__)

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        if self.kind in ("parameter", "counter", "unknown"):
            return frozenset({self})
        return frozenset().union(*(each.leaves for each in (*self.operands, *terms_in(self.condition))))

    @property
    def is_invariant(self) -> bool:
        return all(each.kind == "parameter" for each in self.leaves)


Monomial = tuple[Atom, ...]


def _rank(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [each.number for each in reversed(monomial)]


@dataclass(frozen=True)
class Term:
    parts: tuple[tuple[Monomial, int], ...] = ()  # the highest first

    @staticmethod
    def of(value: Term | Atom | int) -> Term:
        if isinstance(value, Term):
            return value
        return Term((((value,), 1),)) if isinstance(value, Atom) else Term((((), value),) if value else ())

    @staticmethod
    def summed(parts: Iterable[tuple[Monomial, int]]) -> Term:
        total: dict[Monomial, int] = {}
        for monomial, factor in parts:
            spend(1 + len(monomial) // 4)
            total[monomial] = total.get(monomial, 0) + factor
        return Term(
            tuple(
                sorted(
                    (each for each in total.items() if each[1]), key=lambda each: _rank(each[0]), reverse=True
                )
            )
        )

    def __add__(self, other: Term | int) -> Term:
        other = Term.of(other)
        if other.constant is None:
            return Term.summed(self.parts + other.parts) if self.parts else other
        varying = self.parts[:-1] if self.offset else self.parts
        return Term(varying + Term.of(self.offset + other.offset).parts)

    def __sub__(self, other: Term | int) -> Term:
        return self + Term.of(other) * -1

    def __mul__(self, other: Term | int) -> Term:
        if (factor := other if isinstance(other, int) else other.constant) is not None:
            return Term(tuple([(monomial, own * factor) for monomial, own in self.parts if factor]))
        pairs = itertools.product(self.parts, Term.of(other).parts)
        return Term.summed(
            (tuple(sorted(a + b, key=lambda each: each.number)), x * y) for (a, x), (b, y) in pairs
        )

    @property
    def constant(self) -> int | None:
        return None if self.parts and self.parts[0][0] else self.offset

    @property
    def offset(self) -> int:
        return self.parts[-1][1] if self.parts and not self.parts[-1][0] else 0

    @property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(atom for monomial, _ in self.parts for atom in monomial))

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        return frozenset().union(*(each.leaves for each in self.atoms))

    @property
    def is_invariant(self) -> bool:
        return all(each.kind == "parameter" for each in self.leaves)

    @property
    def is_known(self) -> bool:
        return all(each.kind != "unknown" for each in self.leaves)

    @property
    def sign(self) -> int:
        """For large parameters, as far as the leading part tells."""
        return 0 if not self.parts else 1 if self.parts[0][1] > 0 else -1

    def factor_of(self, atom: Atom) -> Term:
        return Term.summed(
            ((*m[: m.index(atom)], *m[m.index(atom) + 1 :]), c) for m, c in self.parts if atom in m
        )

    def mapped(self, change: Callable[[Atom], Term]) -> Term:
        total = Term()
        for monomial, factor in self.parts:
            product = Term.of(factor)
            for atom in monomial:
                product *= change(atom)
            total += product
        return total

    def substituted(self, values: Mapping[Atom, Term]) -> Term:
        def change(atom: Atom) -> Term:
            if atom in values or not atom.leaves & values.keys():
                return values.get(atom, Term.of(atom))
            condition = atom.condition and _substituted(atom.condition, values)
            return operation(
                atom.kind, *(each.substituted(values) for each in atom.operands), condition=condition
            )

        return self.mapped(change)

    def divided(self, by: Term) -> tuple[Term, Term]:
        """The quotient and the remainder. By a constant, each factor is rounded to the nearest."""
        if size := by.constant:
            quotient = Term.summed((m, (2 * c + size - 1) // (2 * size)) for m, c in self.parts)
            return quotient, self - quotient * size
        (lead, factor), quotient, rest = by.parts[0], Term(), self
        while part := next(
            (
                p
                for p in rest.parts
                if p[1] % factor == 0 and all(p[0].count(a) >= lead.count(a) for a in lead)
            ),
            None,
        ):
            atoms = list(part[0])
            for atom in lead:
                atoms.remove(atom)
            step = Term(((tuple(atoms), part[1] // factor),))
            quotient, rest = quotient + step, rest - step * by
        return quotient, rest


# ("ge", term) holds if the term is not negative. The others are "not", "and" and "or".
Condition = tuple[str, "Term | Condition"] | tuple[str, "Condition", "Condition"]


def terms_in(condition: Condition | Term | None) -> Iterator[Term]:
    if isinstance(condition, Term):
        yield condition
    elif condition:
        yield from (term for part in condition[1:] for term in terms_in(part))


def _substituted(condition: Condition, values: Mapping[Atom, Term]) -> Condition:
    parts = (
        each.substituted(values) if isinstance(each, Term) else _substituted(each, values)
        for each in condition[1:]
    )
    return (condition[0], *parts)  # type: ignore[return-value]


def _truth(condition: Condition | Term) -> bool | None:
    if isinstance(condition, Term):
        return None if condition.constant is None else condition.offset >= 0
    parts = [_truth(each) for each in condition[1:]]
    return (
        None
        if None in parts
        else not parts[0]
        if condition[0] == "not"
        else any(parts)
        if condition[0] == "or"
        else all(parts)
    )


def equal(a: Term, b: Term) -> Condition:
    return "and", ("ge", a - b), ("ge", b - a)


def within(value: Term, extent: Term) -> Condition:
    return "and", ("ge", value), ("ge", extent - value - 1)


def unknown() -> Term:
    return Term.of(Atom("unknown"))


@lru_cache(maxsize=50_000)
def parameter(variable: Variable) -> Term:
    return Term.of(Atom("parameter", variable))


@lru_cache(maxsize=50_000)
def operation(kind: str, *operands: Term, condition: Condition | None = None) -> Term:
    """Equal operations are the same atom."""
    a, b = operands[0].constant, operands[-1].constant
    if condition and (holds := _truth(condition)) is not None:
        return operands[0 if holds else 1]
    if kind in "/%" and a is not None and b:
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return Term.of(quotient if kind == "/" else a - b * quotient)
    if (kind == "choice" and operands[0] == operands[1]) or (kind == "/" and b == 1):
        return operands[0]
    if kind == "unsigned" and a is not None and a >= 0:
        return operands[0]
    return Term.of(Atom(kind, operands=operands, condition=condition))


def split(index: Term, strides: Sequence[Term]) -> list[Term]:
    """A flat index as one along each axis. The last stride, which is 1, is left out."""
    found = []
    for stride in strides:
        quotient, index = index.divided(stride)
        found.append(quotient)
    return [*found, index]


def spelled(term: Term, name: Callable[[Variable], str] = lambda each: each.spelled) -> str:
    """In C, for a term with no unknown atom."""

    def atom_text(atom: Atom) -> str:
        spend(1)
        if atom.variable:
            return f"({name(atom.variable)})" if " " in name(atom.variable) else name(atom.variable)
        operands = [spelled(each, name) for each in atom.operands]
        if atom.condition:
            return f"({spelled_condition(atom.condition, name)} ? {operands[0]} : {operands[1]})"
        if atom.kind in "/%" and atom.operands[1].constant:
            return f"({f'({operands[0]})' if ' ' in operands[0] else operands[0]} {atom.kind} {operands[1]})"
        function = {"/": "mdd_divide", "%": "mdd_remainder", "unsigned": "mdd_unsigned"}.get(
            atom.kind, "unknown"
        )
        return f"{function}({', '.join(operands)})"

    text = ""
    for monomial, factor in sorted(term.parts, key=lambda each: (not each[0], each[1] < 0)):
        words = " * ".join(
            [str(abs(factor))] * (abs(factor) != 1 or not monomial) + list(map(atom_text, monomial))
        )
        text += (" - " if factor < 0 else " + ") + words if text else "-" * (factor < 0) + words
    return text or "0"


def spelled_condition(condition: Condition | Term, name: Callable[[Variable], str]) -> str:
    if isinstance(condition, Term):
        return f"{spelled(condition - condition.offset, name)} >= {-condition.offset}"
    parts = [spelled_condition(each, name) for each in condition[1:]]
    joined = {"and": " && ", "or": " || "}.get(condition[0], "").join(parts)
    return joined if condition[0] == "ge" else f"{'!' * (condition[0] == 'not')}({joined})"
