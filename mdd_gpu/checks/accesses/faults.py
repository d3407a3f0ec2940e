"""Finds the accesses that leave their array, and those of two threads that collide.

A fault is certain if it happens for all values of the symbols for which the code in question runs at all,
other than sizes of 0 and 1. One that only some sizes bring about is no more than a doubt: `s[k]` of a
`float s[64]` is right as long as n is at most 64.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from mdd_gpu.checks.accesses import solving, terms
from mdd_gpu.checks.accesses.scenes import Scene
from mdd_gpu.checks.accesses.subscripts import as_strided, in_first_round, subscripts_of
from mdd_gpu.checks.accesses.terms import ZERO, Atom, Condition, Term, both, either, negated
from mdd_gpu.checks.accesses.values import Access, Array

_MOST_QUESTIONS, _MOST_HARD_QUESTIONS = 300, 12  # for one body; the hard ones go to isl
_MANY_THREADS = 32
_VERBS = {"reads": "reads", "writes": "writes", "updates": "changes", "atomic": "atomically changes"}


class Fault(NamedTuple):
    code: Literal["out-of-bounds", "race"]
    array: str
    line: int
    column: int
    message: str
    is_certain: bool = True


class Faults(NamedTuple):
    found: tuple[Fault, ...] = ()
    has_doubts: bool = False


def find_faults(scene: Scene, accesses: Sequence[Access]) -> Faults:
    finder = _Finder(scene)
    known = [
        access
        for access in accesses
        if access.place.offset is not None and access.place.array.shape is not None
    ]
    with suppress(terms.NotAffineError):
        for access in known:
            finder.check_bounds(as_strided(scene, access))
        if scene.unit == "thread" and scene.axes and not scene.may_lock:
            sure = [in_first_round(scene, access) for access in known if terms.surely(access.when)]
            for first, second in itertools.islice(_rivals(sure), _MOST_QUESTIONS):
                finder.check_collision(first, second)
    return Faults(tuple(finder.found.values()), finder.has_doubts)


def _rivals(accesses: Sequence[Access]) -> Iterator[tuple[Access, Access]]:
    """Pairs in which the first changes memory that threads share."""
    for position, first in enumerate(accesses):
        array = first.place.array
        if first.kind not in ("writes", "updates") or array.space not in ("port", "shared"):
            continue
        for other, second in enumerate(accesses):
            if second.place.array != array or (array.space == "shared" and first.phase != second.phase):
                continue
            is_repeated = second.kind in ("writes", "updates") and other < position
            is_own = second.kind == "reads" and not second.sees_old  # any rival also collides with that write
            shorter = min(len(first.place.members), len(second.place.members))
            if (
                not (is_repeated or is_own)
                and first.place.members[:shorter] == second.place.members[:shorter]
            ):
                yield first, second


def _beyond(parts: Sequence[Term], shape: Sequence[Term], margin: int = 0) -> Condition:
    """Enough for the flat subscript to be at least the size less a margin."""
    *outer, last = parts
    if not outer:
        return terms.at_least(last, shape[0] - margin)
    return either(
        both(_beyond(outer, shape[:-1]), terms.at_least(last, -margin)),
        both(_beyond(outer, shape[:-1], 1), terms.at_least(last, shape[-1] - margin)),
    )


def _outside(offset: Term, shape: Sequence[Term]) -> Condition | None:
    """None if that is not affine."""
    size = terms.product(shape)
    parts = subscripts_of(offset, shape) if shape else None
    if offset.is_affine and (parts is None or len(parts) == 1 or all(len(m) < 2 for m, _ in size.parts)):
        return negated(terms.within(offset, size))
    if parts is None:
        return None
    if offset.is_affine and all(part == ZERO for part in parts[:-1]):
        fits = terms.within(offset, shape[-1])  # in the first row, whatever the product of the extents is
        return both(negated(fits), negated(terms.within(offset, size)))
    mirrored = [extent - 1 - part for part, extent in zip(parts, shape, strict=True)]
    return either(_beyond(parts, shape), _beyond(mirrored, shape))


class _Finder:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.found: dict[tuple[str, Array], Fault] = {}
        self.has_doubts = False
        self.questions: set[Condition] = set()
        self.hard_questions: set[Condition] = set()
        extents = [axis.extent for axis in scene.axes]
        extents += (extent for array in scene.arrays() for extent in array.shape or ())
        self.sizable = both(*(terms.at_least(extent, 2) for extent in extents if extent.constant is None))
        self.parameters = [(name, v) for name, v in scene.scope if isinstance(v, Term) and not v.varies]

    def witness(self, reached: Condition, fault: Condition, *shown: Term) -> Mapping[Atom, Term] | None:
        """Values that bring a fault about, if it happens whenever the code is reached."""
        fault = both(fault, self.sizable)
        self.questions.add(fault)
        if len(self.questions) > _MOST_QUESTIONS or solving.is_refuted(fault):
            return None
        self.hard_questions.add(fault)
        is_affordable = len(self.hard_questions) <= _MOST_HARD_QUESTIONS
        if is_affordable and solving.implies(both(reached, self.sizable), fault):
            return solving.example(fault, (*(axis.position.term for axis in self.scene.axes), *shown))
        self.has_doubts = True
        return None

    def check_bounds(self, access: Access) -> None:
        place, array = access.place, access.place.array
        assert place.offset is not None and array.shape is not None
        if ("out-of-bounds", array) in self.found:
            return
        # Whatever the data is, only one thread's index can be the subscript of a single value.
        is_indexed = not array.shape and any(place.offset == axis.position.term for axis in self.scene.axes)
        when = terms.surely(access.when) or (is_indexed and terms.possibly(access.when))
        if when is False:
            return
        if (outside := _outside(place.offset, array.shape)) is None:
            self.has_doubts = True
            return
        reached, size = both(self.scene.threads, when), terms.product(array.shape)
        counters = (value for _, value in access.counters)
        if (values := self.witness(reached, both(reached, outside), place.offset, size, *counters)) is None:
            return
        offset, count = (terms.substituted(term, values).coefficient(()) for term in (place.offset, size))
        if 0 <= offset < count:
            return
        if array.shape:
            limit = f"'{array.name}' has {count} {'element' if count == 1 else 'elements'}"
        else:
            advice = "; give it a shape" if array.space == "port" else ""
            limit = f"'{array.name}' is a single value{advice}"
        message = f"{self.sizes(values)}{self.deed(access, values)}, but {limit}"
        self.add("out-of-bounds", access, message, is_certain=terms.surely(access.when) is not False)

    def check_collision(self, first: Access, second: Access) -> None:
        array, scene = first.place.array, self.scene
        assert first.place.offset is not None and second.place.offset is not None and array.shape is not None
        if ("race", array) in self.found or ("out-of-bounds", array) in self.found:
            return
        mine, theirs = (both(scene.threads, terms.surely(a.when), a.lockstep) for a in (first, second))
        shown = (second.place.offset, second.place.inner, *second.sources, *(v for _, v in second.counters))
        twins = {
            atom: terms.variable(f"{atom.name}'", is_natural=atom.is_natural).term
            for atom in terms.atoms_in(theirs, *shown, *(axis.position.term for axis in scene.axes))
            if atom.kind == "variable"
        }

        def same(a: Term, b: Term) -> Condition:
            return terms.equal(a, terms.substituted(b, twins))

        parts = [subscripts_of(offset, ()) for offset in (first.place.offset, second.place.offset)]
        if None in parts:
            parts = [
                subscripts_of(offset, array.shape) for offset in (first.place.offset, second.place.offset)
            ]
        if parts[0] is None or parts[1] is None:
            self.has_doubts = True
            return
        meet = both(*map(same, parts[0], parts[1]))
        if first.place.members == second.place.members:
            meet = both(meet, same(first.place.inner, second.place.inner))
        in_one_block = both(*(same(axis.block_index, axis.block_index) for axis in scene.axes))
        if array.space == "shared":
            meet = both(meet, in_one_block)
        elif first.phase != second.phase:
            meet = both(meet, negated(in_one_block))
        if first.kind == second.kind == "writes" and len(first.sources) == len(second.sources):
            # Threads may all write the same value, such as a flag.
            meet = both(meet, negated(both(*map(same, first.sources, second.sources))))
        apart = [negated(same(axis.position.term, axis.position.term)) for axis in scene.axes]
        pair = both(mine, terms.specialized(theirs, twins), either(*apart))
        # With many threads it counts as reached even by one: a kernel can be meant for one block.
        sizes = (terms.at_least(axis.extent, _MANY_THREADS) for axis in scene.axes)
        reached = either(both(pair, *apart), both(mine, theirs, *sizes))
        others = (terms.substituted(term, twins) for term in (*shown, *(a.position.term for a in scene.axes)))
        own = (first.place.offset, *(value for _, value in first.counters))
        if (values := self.witness(reached, both(terms.surely(meet), pair), *own, *others)) is None:
            return
        twin_values = {**values, **{atom: terms.substituted(twin, values) for atom, twin in twins.items()}}
        line = f" on line {second.place.line}" if second.place.line != first.place.line else ""
        if first.kind == "updates" and first is second:
            advice = "use an atomic function or a reduce"
        elif array.space == "shared":
            advice = "no __syncthreads() lies between"
        else:
            advice = "nothing orders the two"
        deeds = f"{self.deed(first, values)} and {self.deed(second, twin_values)}{line}"
        self.add("race", first, f"{self.sizes(values)}{deeds}; {advice}")

    def add(
        self, code: Literal["out-of-bounds", "race"], access: Access, message: str, *, is_certain: bool = True
    ) -> None:
        place = access.place
        fault = Fault(code, place.array.name, place.line, place.column, message, is_certain)
        self.found[code, place.array] = fault

    def sizes(self, values: Mapping[Atom, Term]) -> str:
        given = _listed(self.parameters, values)
        return f"with {given}, " if given else ""

    def deed(self, access: Access, values: Mapping[Atom, Term]) -> str:
        """Such as "thread i = 3 reads x[4]"."""
        place, array = access.place, access.place.array
        indices = [(axis.position.name.rstrip("#"), axis.position.term) for axis in self.scene.axes]
        who = f"{self.scene.unit} {_listed(indices, values)}" if indices and not access.strided else "it"
        offset = terms.substituted(place.offset or ZERO, values).constant
        if not array.is_flat:
            element = f"element {offset} of '{array.name}'"
        elif not array.shape and not offset:
            element = f"'{array.name}'"
        else:
            element = f"{array.name}[{offset}]"
        counters = f" at {_listed(access.counters, values)}" if access.counters else ""
        return f"{who} {_VERBS[access.kind]} {element}{counters}"


def _listed(named: Sequence[tuple[str, Term]], values: Mapping[Atom, Term]) -> str:
    numbers = ((name, terms.substituted(term, values).constant) for name, term in named)
    return ", ".join(f"{name} = {number}" for name, number in numbers if number is not None)
