"""How small and how large a term can be, and so whether C's arithmetic gives its value.

A term is exact mathematics, and C's unsigned arithmetic is only congruent to it. Sums and products keep the
congruence. Whatever looks at the value itself (a division, a comparison, a conversion, a subscript) first
needs the term to lie in the range of its type. That is known from the types, or tested before the loop
starts, or else nothing is assumed of the value.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

from mdd_gpu.importer.analysis.terms import Atom, Term, operation, unknown
from mdd_gpu.importer.source.syntax import CType

_Interval = tuple[float, float]
_MOST_ENDS = 32
_NEAR = 1 << 20  # to the modulus, for a constant to be taken as a negative one


def range_of(of: CType) -> tuple[int, int]:
    count = 1 << 8 * of.size
    return (0, count - 1) if of.is_unsigned else (-count // 2, count // 2 - 1)


def interval(term: Term) -> _Interval:
    """What the types and the heads of loops guarantee."""
    low: float = 0
    high: float = 0
    for monomial, factor in term.parts:
        product: _Interval = factor, factor
        for atom in monomial:
            corners = [a * b if a and b else 0 for a, b in itertools.product(product, _atom_interval(atom))]
            product = min(corners), max(corners)
        low, high = low + product[0], high + product[1]
    return low, high


def _atom_interval(atom: Atom) -> _Interval:
    if atom.kind == "unknown":
        return -math.inf, math.inf
    operands = [interval(each) for each in atom.operands]
    if atom.variable:
        least, most = range_of(atom.variable.type)
        if atom.kind == "parameter":
            return least, most
        first, last = operands[:2] if atom.direction > 0 else operands[1::-1]
        return max(least, first[0]), min(most, last[1])
    if atom.kind == "choice":
        return min(each[0] for each in operands), max(each[1] for each in operands)
    if atom.kind == "unsigned":
        return 0, math.inf
    low, high = operands[0]
    if atom.kind == "%":
        largest = max(map(abs, operands[1])) - 1
        return 0 if low >= 0 else -largest, largest
    least_divisor = operands[1][0]
    if least_divisor < 0:
        return -max(-low, high), max(-low, high)
    return min(low, 0), high if high == math.inf else max(high, 0) // max(least_divisor, 1)


def _ends(term: Term, side: int, needs: list[Term]) -> list[Term] | None:
    """Invariant terms of which one is at least as far to that side, if none of `needs` is negative."""
    found, pending = [], [term]
    while pending:
        term = pending.pop()
        varying = [each for each in term.atoms if not each.is_invariant]
        if not varying:
            found.append(term)
            continue
        atom = max(varying, key=lambda each: each.number)  # younger than those that it is made of
        factor = term.factor_of(atom)
        values = _atom_ends(atom, side * factor.sign, needs) if factor.is_invariant else None
        if values is None or len(found) + len(pending) > _MOST_ENDS:
            return None
        needs.append(factor * factor.sign)
        pending += (term + factor * (value - Term.of(atom)) for value in values)
    return found


def _atom_ends(atom: Atom, side: int, needs: list[Term]) -> list[Term] | None:
    if atom.kind == "counter":
        return [atom.operands[side == atom.direction]]
    if atom.kind == "choice":
        return list(atom.operands)
    end = _atom_interval(atom)[side > 0]
    if atom.kind == "%" and atom.operands[1].is_invariant and end:
        needs.append(atom.operands[1])
        return [(atom.operands[1] - 1) * side]
    if atom.kind == "/" and (atom.operands[1].constant or 0) > 0:
        inner = _ends(atom.operands[0], side, needs)
        return inner and [operation("/", each, atom.operands[1]) for each in inner]
    return [Term.of(int(end))] if math.isfinite(end) else None


class Ranges:
    def __init__(self) -> None:
        self.needs: list[Term] = []  # invariant terms that a run has to find not negative

    def ensure(self, terms: Iterable[Term]) -> bool:
        """Whether none is ever negative, at the price of more `needs`."""
        needs = list[Term]()
        for term in (each for each in terms if interval(each)[0] < 0):
            if (lows := _ends(term, -1, needs)) is None:
                return False
            needs += lows
        if any(interval(each)[1] < 0 for each in needs):
            return False
        self.needs += (each for each in needs if interval(each)[0] < 0)
        return True

    def value(self, term: Term, of: CType) -> Term:
        """What an integer of this type holds that is congruent to the term."""
        low, high = range_of(of)
        if term.constant is not None:
            return Term.of((term.constant - low) % (high - low + 1) + low)
        term = _nearest(term, of)
        if not self._fits_above(term, of):
            return unknown()
        if not of.is_unsigned:
            return term if of.size == 8 or self._ensure_known(term - low) else unknown()
        # A difference is often guarded, as in `i > 0 ? i - 1 : 0`, and so must be allowed to wrap.
        is_sum = all(factor > 0 for _, factor in term.parts)
        if interval(term)[0] >= 0 or ((is_sum or term.is_invariant) and self._ensure_known(term)):
            return term
        is_once = of.size == 8 or self._ensure_known(term + (high + 1) // 2)
        return operation("unsigned", term) if is_once else unknown()

    def subscript(self, term: Term, of: CType) -> Term:
        """It may be negative where a guard keeps it from being used. Addresses wrap as 64 bits do."""
        if not of.is_unsigned:
            return term
        term = _nearest(term, of)
        if of.size == 8 or (self._fits_above(term, of) and self._ensure_known(term + (1 << 31))):
            return term
        return unknown()

    def _fits_above(self, term: Term, of: CType) -> bool:
        high = range_of(of)[1]
        if of.size < 8:
            return self._ensure_known(Term.of(high) - term)
        if not (of.is_unsigned and term.is_known) or interval(term)[1] <= high:
            return True
        # A run has 64 bits as a long long, in which what is about to wrap is negative.
        parameters = [each for each in term.leaves if each.kind == "parameter"]
        large = sorted(
            (each for each in parameters if _atom_interval(each)[1] == high), key=lambda a: a.number
        )
        self.needs += map(Term.of, large)
        return bool(parameters)

    def _ensure_known(self, term: Term) -> bool:
        """Nothing follows from an unknown term anyway."""
        return not term.is_known or self.ensure([term])


def _nearest(term: Term, of: CType) -> Term:
    """`i + 4294967295u` is `i - 1`."""
    modulus = 1 << 8 * of.size
    rest = (term.offset + _NEAR) % modulus - _NEAR
    return term + (rest - term.offset)
