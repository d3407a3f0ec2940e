"""Integer polynomials, and conditions over them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

_LONGEST_NAME = 1000  # choices between choices can double it with every statement


@dataclass(frozen=True, order=True)
class Atom:
    """A symbol is the same for all threads. A variable is an index or a counter.

    The other kinds are worked out from their operands, and the name spells how. A `ratio` is C's division
    where that is not affine.
    """

    name: str
    kind: Literal["symbol", "variable", "floor", "choice", "ratio"] = field(compare=False)
    is_natural: bool = False  # whether it is known not to be negative
    operands: tuple[Term, ...] = field(default=(), compare=False)
    condition: Condition = field(default=True, compare=False)
    varies: bool = field(default=False, compare=False)

    @cached_property
    def term(self) -> Term:
        return Term((((self,), 1),))


Monomial = tuple[Atom, ...]


@dataclass(frozen=True)
class Term:
    parts: tuple[tuple[Monomial, int], ...] = ()  # sorted, so the constant is first

    @staticmethod
    def of(value: Term | int) -> Term:
        if isinstance(value, Term):
            return value
        return Term((((), value),) if value else ())

    @staticmethod
    def summing(parts: Iterable[tuple[Monomial, int]]) -> Term:
        sums: dict[Monomial, int] = defaultdict(int)
        for monomial, coefficient in parts:
            sums[monomial] += coefficient
        return Term(tuple(sorted(part for part in sums.items() if part[1])))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.parts)

    def __add__(self, other: Term | int) -> Term:
        return Term.summing(self.parts + Term.of(other).parts)

    def __neg__(self) -> Term:
        return Term(tuple((monomial, -coefficient) for monomial, coefficient in self.parts))

    def __sub__(self, other: Term | int) -> Term:
        return self + -other

    def __mul__(self, other: Term | int) -> Term:
        right = Term.of(other).parts
        return Term.summing((tuple(sorted(a + b)), x * y) for a, x in self.parts for b, y in right)

    def __str__(self) -> str:
        return "+".join("*".join([str(c), *(atom.name for atom in m)]) for m, c in self.parts) or "0"

    @property
    def constant(self) -> int | None:
        return None if self.parts and self.parts[-1][0] else self.coefficient(())

    @property
    def varies(self) -> bool:
        return any(atom.varies for monomial, _ in self.parts for atom in monomial)

    @property
    def is_affine(self) -> bool:
        """In its variables. A product of symbols counts as one more symbol."""
        return all(
            not atom.varies or (len(monomial) == 1 and atom.kind != "ratio")
            for monomial, _ in self.parts
            for atom in monomial
        )

    def coefficient(self, monomial: Monomial) -> int:
        return dict(self.parts).get(monomial, 0)

    def split(self, divisor: Term) -> tuple[Term, Term]:
        """A quotient and a rest, such that `self == quotient * divisor + rest`."""
        leading, size = max(divisor.parts, key=lambda part: len(part[0]))
        found = []
        for monomial, coefficient in self.parts:
            if coefficient % size == 0 and all(monomial.count(a) >= leading.count(a) for a in leading):
                factors = list(monomial)
                for atom in leading:
                    factors.remove(atom)
                found.append((tuple(factors), coefficient // size))
        quotient = Term.summing(found)
        return quotient, self - quotient * divisor


ZERO, ONE = Term(), Term.of(1)


def symbol(name: str, *, is_natural: bool = False) -> Atom:
    return Atom(name, "symbol", is_natural)


def variable(name: str, *, is_natural: bool = False) -> Atom:
    return Atom(name, "variable", is_natural, varies=True)


def product(factors: Iterable[Term]) -> Term:
    result = ONE
    for factor in factors:
        result *= factor
    return result


def is_natural(term: Term) -> bool:
    """Whether its form shows that it is not negative."""
    return all(c > 0 and all(atom.is_natural for atom in monomial) for monomial, c in term.parts)


def floor(term: Term, divisor: int) -> Term:
    """Of an affine term over a positive number."""
    if term.constant is not None:
        return Term.of(term.constant // divisor)
    whole, rest = term.split(Term.of(divisor))
    if rest.constant is not None:
        return whole + rest.constant // divisor
    operands = rest, Term.of(divisor)
    return (
        whole + Atom(f"floor({rest},{divisor})", "floor", is_natural(rest), operands, True, rest.varies).term
    )


def choice(condition: Condition, first: Term, second: Term) -> Term | None:
    """None if that is not affine."""
    if isinstance(condition, bool) or first == second:
        return first if condition else second
    if not (first.is_affine and second.is_affine) or surely(condition) != condition:
        return None
    name = f"({spelled(condition)}?{first}:{second})"
    if len(name) > _LONGEST_NAME:
        return None
    varies = any(atom.varies for atom in atoms_in(condition, first, second))
    natural = is_natural(first) and is_natural(second)
    return Atom(name, "choice", natural, (first, second), condition, varies).term


def quotient(term: Term, divisor: Term) -> Term | None:
    """As in C, which rounds towards zero."""
    size = divisor.constant
    if size == 0:
        return None
    if size is not None and term.is_affine:
        down, up = floor(term, abs(size)), -floor(-term, abs(size))
        result = down if is_natural(term) else choice(at_least(term, 0), down, up)
        return result and result * (1 if size > 0 else -1)
    name = f"({term})/({divisor})"
    natural, varies = is_natural(term) and is_natural(divisor), term.varies or divisor.varies
    return (
        Atom(name, "ratio", natural, (term, divisor), True, varies).term
        if len(name) < _LONGEST_NAME
        else None
    )


def arithmetic(sign: str, a: Term, b: Term) -> Term | None:
    """One of C's operators, `min` or `max`, on integers that do not overflow."""
    if sign in ("+", "-", "*"):
        return a + b if sign == "+" else a - b if sign == "-" else a * b
    if sign in ("/", "%"):
        whole = quotient(a, b)
        return whole if whole is None or sign == "/" else a - whole * b
    if sign in ("min", "max"):
        return choice(at_least(b, a) if sign == "min" else at_least(a, b), a, b)
    if (bits := b.constant) is None or bits < 0 or not a.is_affine:
        return None
    if sign in ("<<", ">>") and bits < 64:
        return a * 2**bits if sign == "<<" else floor(a, 2**bits)
    if sign == "&" and bits & (bits + 1) == 0:
        return a - floor(a, bits + 1) * (bits + 1)
    return None


class Test(NamedTuple):
    """Whether an affine term is at least 0; or else something that is not understood, by a name."""

    subject: Term | str
    holds: bool = True


class Junction(NamedTuple):
    needs_all: bool
    parts: tuple[Condition, ...]


Condition = bool | Test | Junction


@lru_cache(maxsize=20_000)
def at_least(a: Term, b: Term | int) -> Condition:
    """A test and its opposite get the same subject."""
    gap = a - b
    if gap.constant is not None:
        return gap.constant >= 0
    holds = gap.parts[-1][1] > 0
    subject = gap if holds else -gap - 1
    return Test(subject if subject.is_affine else str(subject), holds)


def less(a: Term, b: Term | int) -> Condition:
    return negated(at_least(a, b))


def equal(a: Term, b: Term | int) -> Condition:
    return both(at_least(a, b), at_least(Term.of(b), a))


def within(a: Term, extent: Term) -> Condition:
    return both(at_least(a, 0), less(a, extent))


def compared(sign: str, a: Term, b: Term) -> Condition:
    if sign in ("==", "!="):
        return equal(a, b) if sign == "==" else negated(equal(a, b))
    test = at_least(a, b) if sign in (">=", "<") else at_least(b, a)
    return test if "=" in sign else negated(test)


def joined(needs_all: bool, conditions: Iterable[Condition]) -> Condition:
    parts: dict[Condition, None] = {}
    for condition in conditions:
        if isinstance(condition, bool):
            if condition != needs_all:
                return condition
        elif isinstance(condition, Junction) and condition.needs_all == needs_all:
            parts.update(dict.fromkeys(condition.parts))
        else:
            parts[condition] = None
    if len(parts) > 1:
        return Junction(needs_all, tuple(parts))
    return next(iter(parts), needs_all)


def both(*conditions: Condition) -> Condition:
    return joined(True, conditions)


def either(*conditions: Condition) -> Condition:
    return joined(False, conditions)


def negated(condition: Condition) -> Condition:
    if isinstance(condition, Junction):
        return Junction(not condition.needs_all, tuple(map(negated, condition.parts)))
    return Test(condition.subject, not condition.holds) if isinstance(condition, Test) else not condition


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Junction) and condition.needs_all else (condition,)


def tests_in(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Junction):
        for part in condition.parts:
            yield from tests_in(part)
    elif isinstance(condition, Test):
        yield condition


def with_tests(condition: Condition, change: Callable[[Test], Condition]) -> Condition:
    if isinstance(condition, Junction):
        return joined(condition.needs_all, (with_tests(part, change) for part in condition.parts))
    return change(condition) if isinstance(condition, Test) else condition


def surely(condition: Condition) -> Condition:
    """An affine condition that implies it."""
    return with_tests(condition, lambda test: isinstance(test.subject, Term) and test)


def possibly(condition: Condition) -> Condition:
    """An affine condition that it implies."""
    return with_tests(condition, lambda test: isinstance(test.subject, str) or test)


def margin(test: Test) -> Term:
    """What is at least 0 where an affine test is true."""
    assert isinstance(test.subject, Term)
    return test.subject if test.holds else -test.subject - 1


def spelled(condition: Condition) -> str:
    if isinstance(condition, Junction):
        return f"({('&' if condition.needs_all else '|').join(map(spelled, condition.parts))})"
    return f"{margin(condition)}>=0" if isinstance(condition, Test) else str(condition)


def atoms_in(*sources: Term | Condition) -> dict[Atom, None]:
    """At any depth, each after those that it is made of."""
    found: dict[Atom, None] = {}

    def visit(source: Term | Condition | str) -> None:
        if isinstance(source, Term):
            for atom in (atom for monomial, _ in source.parts for atom in monomial if atom not in found):
                for inner in (atom.condition, *atom.operands):
                    visit(inner)
                found[atom] = None
        elif not isinstance(source, str):
            for test in tests_in(source):
                visit(test.subject)

    for source in sources:
        visit(source)
    return found


class NotAffineError(Exception):
    """A substitution has led to a division by zero, or to something too long to keep."""


def substituted(term: Term, values: Mapping[Atom, Term]) -> Term:
    parts: list[tuple[Monomial, int]] = []
    for monomial, coefficient in term.parts:
        parts += product([Term.of(coefficient), *(_value_of(atom, values) for atom in monomial)]).parts
    return Term.summing(parts)


def _value_of(atom: Atom, values: Mapping[Atom, Term]) -> Term:
    if not atom.operands:
        return values.get(atom, atom.term)
    a, b = (substituted(operand, values) for operand in atom.operands)
    if atom.kind == "floor":
        return floor(a, b.coefficient(()))
    result = quotient(a, b) if atom.kind == "ratio" else choice(specialized(atom.condition, values), a, b)
    if result is None:
        raise NotAffineError
    return result


def specialized(condition: Condition, values: Mapping[Atom, Term]) -> Condition:
    def change(test: Test) -> Condition:
        return test if isinstance(test.subject, str) else at_least(substituted(margin(test), values), 0)

    return with_tests(condition, change)
