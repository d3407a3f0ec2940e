"""Proves that a step writes all of a port, and looks at none of what the port held before."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mdd_gpu.checks.accesses import solving, terms
from mdd_gpu.checks.accesses.scenes import Scene
from mdd_gpu.checks.accesses.subscripts import as_strided, subscripts_of
from mdd_gpu.checks.accesses.terms import ONE, ZERO, Atom, Condition, Term, Test, both, either
from mdd_gpu.checks.accesses.values import Access, Array
from mdd_gpu.ir.types import Record, Type

# The scalars of a type: the members that lead to each, and how many there are of it.
Leaves = tuple[tuple[tuple[str, ...], int], ...]
_MOST_CASES = 200


def leaves_of(of: Type) -> Leaves:
    """A member that is an array of structs is one leaf."""
    if not isinstance(of, Record):
        return (((), 1),)
    found: list[tuple[tuple[str, ...], int]] = []
    for member in of.members:
        inner = (((), math.prod(member.shape)),) if member.shape else leaves_of(member.type)
        found += (((member.name, *path), count) for path, count in inner)
    return tuple(found)


def is_overwritten(
    scene: Scene, accesses: Sequence[Access], fails: Condition, array: Array, leaves: Leaves
) -> bool:
    """Where the body `fails`, nothing needs to be written."""
    writes = list(_fresh_writes(accesses, array))
    try:
        return all(_is_covered(scene, fails, array, writes, *leaf) for leaf in leaves)
    except terms.NotAffineError:
        return False


def _fresh_writes(accesses: Sequence[Access], array: Array) -> Iterator[Access]:
    """Those that come before anything that may see an old value, and share no loop with it."""
    own = [access for access in accesses if access.place.array == array]
    end = next((number for number, access in enumerate(own) if access.sees_old), len(own))
    loops = set(own[end].counters) if end < len(own) else set()
    for access in own[:end]:
        if access.kind == "writes" and access.place.offset is not None and loops.isdisjoint(access.counters):
            yield access


def _whatever_the_data(condition: Condition) -> Condition:
    """Where it holds however the tests that are not understood come out."""
    cases = 0

    def decided(open_: Condition) -> Condition:
        nonlocal cases
        cases += 1
        name = next((test.subject for test in terms.tests_in(open_) if isinstance(test.subject, str)), None)
        if name is None or cases > _MOST_CASES:
            return terms.surely(open_)
        first = decided(_given(open_, Test(name, True)))
        return first and both(first, decided(_given(open_, Test(name, False))))

    return decided(condition)


def _given(condition: Condition, fact: Test) -> Condition:
    return terms.with_tests(condition, lambda test: test == fact if test.subject == fact.subject else test)


def _is_covered(
    scene: Scene,
    fails: Condition,
    array: Array,
    writes: Sequence[Access],
    members: tuple[str, ...],
    count: int,
) -> bool:
    if array.shape is None:
        return False
    # Writes to the same element are taken together, so that an `if` and its `else` complete each other.
    groups: dict[tuple[Term, Term | None], list[Condition]] = defaultdict(list)
    for write in (as_strided(scene, access) for access in writes):
        place = write.place
        if place.offset is not None and place.members == members[: len(place.members)]:
            is_whole = place.members != members or (count == 1 and place.inner == ZERO)
            groups[place.offset, None if is_whole else place.inner].append(write.when)
    whens = {key: _whatever_the_data(either(*found, fails)) for key, found in groups.items()}
    # Each element of a map has a variable of its own, which has to be written whatever the indices are.
    is_element = array.space == "element"
    indices = tuple(axis.position for axis in scene.axes if is_element)
    wanted, threads = (scene.threads, True) if is_element else (True, scene.threads)
    is_flat = all(offset.is_affine for offset, _ in whens)
    shapes = [array.shape] if not is_flat else dict.fromkeys([(terms.product(array.shape),), array.shape])
    for shape in shapes:
        extents = (*(shape or [ONE]), Term.of(count))
        target = tuple(terms.variable(f"@{axis}", is_natural=True) for axis in range(len(extents)))
        inside = both(
            wanted, *(terms.less(a.term, extent) for a, extent in zip(target, extents, strict=True))
        )
        hits = []
        for (offset, inner), when in whens.items():
            if when is not False and (parts := subscripts_of(offset, shape)):
                hits.append((both(threads, when), (*parts, inner or target[-1].term)))
        if _always_hit(inside, target, hits, indices):
            return True
    return False


def _always_hit(
    inside: Condition,
    target: tuple[Atom, ...],
    hits: Sequence[tuple[Condition, tuple[Term, ...]]],
    indices: tuple[Atom, ...],
) -> bool:
    """Whether each `target` that is `inside` equals the subscripts of some write, where that happens."""
    exact, guessed = [], []
    for when, parts in hits:
        hit = both(when, *(terms.equal(part, atom.term) for part, atom in zip(parts, target, strict=True)))
        if hit != terms.surely(hit):
            continue
        guess = _writer(hit, parts, target, (*indices, *target))
        in_range = (terms.at_least(value, 0) for atom, value in guess.items() if atom.is_natural)
        exact.append(hit)
        guessed.append(both(terms.specialized(hit, guess), *in_range))
    if solving.is_refuted(both(inside, terms.negated(either(*guessed)))):
        return True
    return bool(exact) and solving.implies(inside, either(*exact), (*indices, *target))


def _writer(
    hit: Condition, parts: Sequence[Term], target: Sequence[Atom], given: Sequence[Atom]
) -> dict[Atom, Term]:
    """A guess at the thread and the counters that write the target. It spares isl the usual cases."""
    guess = {atom: ZERO for atom in terms.atoms_in(hit) if atom.kind == "variable" and atom not in given}
    for part, wanted in zip(parts, target, strict=True):
        if len(moving := [(m[0], c) for m, c in part.parts if m and m[0].varies]) != 1:
            continue
        atom, coefficient = moving[0]
        value = (wanted.term - part + atom.term * coefficient) * coefficient
        if atom.kind == "floor":
            atom, value = atom.operands[0].parts[-1][0][0], value * atom.operands[1]
        if atom in guess:
            guess[atom] = value
    return guess
