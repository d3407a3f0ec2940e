"""Which part of an array a nest can touch, as values that the host works out before it starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.terms import Atom, Condition, Term, equal, operation
from mdd_gpu.importer.analysis.values import Access

_DEEPEST_CHOICE = 3


@dataclass
class Extent:
    """The least of `lows` and the greatest of `highs` enclose every index."""

    lows: list[Term] = field(default_factory=list)
    highs: list[Term] = field(default_factory=list)
    is_bounded: bool = True
    # Unless it is None, the ends are really touched if none of these is negative.
    certainty: list[Term] | None = field(default_factory=list)
    needs: list[Term] = field(default_factory=list)


def last_value(counter: Atom) -> Term:
    first, limit, step = counter.operands
    if abs(step.constant or 0) == 1 or not (first - limit).is_invariant:
        return limit
    return first + step * operation("/", (limit - first) * counter.direction, step * counter.direction)


def count_of(counter: Atom) -> Term:
    """It is not positive for a loop that does not run."""
    first, limit, step = counter.operands
    return operation("/", (limit - first + step) * counter.direction, step * counter.direction)


def extent_of(indices: Iterable[tuple[Access, Term]], parallel: Sequence[Atom]) -> Extent:
    found, certain = Extent(), dict[Term, bool]()
    distinct = {
        (index, access.counters, access.conditions, access.is_certain): (access, index)
        for access, index in indices
    }
    for access, index in distinct.values():
        bounder = _Bounder(found.needs, access.conditions)
        low, high = bounder.bound(index, -1), bounder.bound(index, 1)
        if low is None or high is None:
            return Extent(is_bounded=False, certainty=None)
        inner = [each for each in access.counters if each not in parallel]
        is_certain = (
            bounder.is_exact
            and access.is_unconditional
            and all(part.is_invariant for each in inner for part in each.operands)
        )
        if is_certain and not certain.get(index) and found.certainty is not None:
            found.certainty += (count_of(each) - 1 for each in inner)
        certain[index] = is_certain or certain.get(index, False)
        found.lows.append(low)
        found.highs.append(high)
    found.certainty = found.certainty if all(certain.values()) else None
    found.lows, found.highs = _extremes(found.lows, -1), _extremes(found.highs, 1)
    return found


def _extremes(terms: Iterable[Term], side: int) -> list[Term]:
    best: dict[Term, Term] = {}
    for term in terms:
        rival = best.setdefault(term - term.offset, term)
        best[term - term.offset] = max(term, rival, key=lambda each: each.offset * side)
    return list(best.values())


def _further(a: Term, b: Term, side: int) -> Term:
    return operation("choice", a, b, condition=("ge", (a - b) * side))


def _not_negative(condition: Condition | Term, *, holds: bool = True) -> Iterator[Term]:
    """Terms of which a condition says so."""
    if isinstance(condition, Term):
        yield condition if holds else condition * -1 - 1
    elif condition[0] == "not":
        yield from _not_negative(condition[1], holds=not holds)
    elif condition[0] in ("ge", "and" if holds else "or"):
        yield from (term for part in condition[1:] for term in _not_negative(part, holds=holds))


class _Bounder:
    """The conditions keep an index such as that of `if (i > 0) a[i - 1]` out of a neighbouring array."""

    def __init__(self, needs: list[Term], conditions: Sequence[Condition], depth: int = 0) -> None:
        self.needs, self.conditions, self.depth, self.is_exact = needs, conditions, depth, True

    def bound(self, term: Term, side: int) -> Term | None:
        found = self._bound(term, side)
        return found and self._tightened(term, side, found)

    def _tightened(self, term: Term, side: int, end: Term) -> Term:
        for condition in self.conditions:
            if condition == ("not", equal(term, end)) or condition == ("not", equal(end, term)):
                end -= side
            for limit in (term + slack * side for slack in _not_negative(condition)):
                # A constant end stays one, as a scratch array takes its size from it.
                is_plain = end.constant is None or limit.constant is not None
                if limit.is_invariant and end.is_invariant and is_plain:
                    end = _further(limit, end, -side)
        return end

    def _either(self, choice: Atom, side: int) -> Term | None:
        assert choice.condition
        needs, ends = list[Term](), list[Term]()
        for arm, holds in zip(choice.operands, (choice.condition, ("not", choice.condition)), strict=True):
            end = _Bounder(needs, [*self.conditions, holds], self.depth + 1).bound(arm, side)
            if end is None or needs:  # which the other arm may be there to spare
                return None
            ends.append(end)
        self.is_exact = False
        return _further(ends[0], ends[1], side)

    def _bound(self, term: Term, side: int) -> Term | None:
        """An atom is younger than those that it is made of, so taking the youngest first ends."""
        while varying := [each for each in term.atoms if not each.is_invariant]:
            atom = max(varying, key=lambda each: each.number)
            factor = term.factor_of(atom)
            end = self.end(atom, side * factor.sign) if factor.is_invariant else None
            if end is None:
                return None
            self.needs += [factor * factor.sign] * (factor.constant is None)
            term += factor * (end - Term.of(atom))
        return term

    def end(self, atom: Atom, side: int) -> Term | None:
        if atom.kind == "counter":
            outermost = last_value(atom) if side == atom.direction else atom.operands[0]
            return self._tightened(Term.of(atom), side, outermost)
        if atom.kind == "choice" and self.depth < _DEEPEST_CHOICE:
            return self._either(atom, side)
        if atom.kind not in ("unsigned", "/", "%"):
            return None
        self.is_exact = False
        first, second = atom.operands[0], atom.operands[-1]
        if atom.kind == "/":
            end = self.bound(first, side) if (second.constant or 0) > 0 else None
            return end and operation("/", end, second)
        # These two are only bounded for an operand that is not negative, which a guard may be what ensures.
        low = self.bound(first, -1)
        if (
            low is None
            or (low.constant is not None and low.offset < 0)
            or (not second.is_invariant and atom.kind == "%")
        ):
            return None
        self.needs.append(low)
        return self.bound(first, side) if atom.kind == "unsigned" else Term() if side < 0 else second - 1
