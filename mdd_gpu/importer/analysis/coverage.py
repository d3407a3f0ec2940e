"""Whether an iteration writes each element of an array before it reads it.

isl is asked for a read that no earlier write covers. Reads may be widened, but a write counts only if isl
knows exactly when and where it happens. In the same iteration of the loops that both are in, the two share
all values, even unknown ones: so the write in `if (x[i] > 0) { t[k] = 1; y = t[k]; }` covers its read.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mdd_gpu.importer.analysis.extents import last_value
from mdd_gpu.importer.analysis.sets import Check, Question
from mdd_gpu.importer.analysis.terms import Atom, Term, split, within
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.source.syntax import CType

_LONG = 16  # iterations
# A write, the instance that it is in, and comparisons of terms of the read with terms of the write.
_Cover = tuple[Access, int, Sequence[tuple[Term, str, Term]]]


def when_written_first(accesses: Sequence[Access], rank: int) -> list[Check] | None:
    """What it takes, if it can be so. `accesses` are in their order, and have `rank` parallel counters."""
    accesses = _with_both_arms_as_one(_with_rows(accesses))
    checks: list[Check] = []
    seen = set()
    for position, read in enumerate(accesses):
        key = read.subscripts, read.members, read.counters, read.guards
        if not read.reads or key in seen:
            continue
        seen.add(key)
        for members in _member_paths(read.members, read.node.type):
            covers = list(_covers(replace(read, members=members), accesses, position, rank))
            question, uncovered = _ask(read, covers)
            if question.is_empty(uncovered):
                continue
            needed = [question.when_never(uncovered, counter, _LONG) for counter in read.counters]
            if not covers or None in needed:
                return None
            checks += needed[0] or ()
    return list(dict.fromkeys(checks))


def is_rewritten_last(accesses: Sequence[Access], rank: int) -> bool:
    """Whether the last iteration writes every element that any iteration writes."""
    writes = [access for access in _with_both_arms_as_one(_with_rows(accesses)) if access.writes]
    at_end = [(last_value(counter), "=", Term.of(counter)) for counter in writes[0].counters[:rank]]
    distinct = {(write.subscripts, write.members, write.counters, write.guards): write for write in writes}
    for write in distinct.values():
        covers = [(other, 1, at_end) for other in distinct.values() if _may_cover(other, write)]
        question, uncovered = _ask(write, covers)
        if not question.is_empty(uncovered):
            return False
    return True


def _with_rows(accesses: Sequence[Access]) -> list[Access]:
    """`t[a * m + b]` becomes `t[a][b]`, which isl can take. Equal subscripts still mean one element."""
    indices = [access.subscripts[-1] for access in accesses]
    factors = {index.factor_of(atom) for index in indices for atom in index.atoms if not atom.is_invariant}
    strides = [factor for factor in factors if factor.is_invariant and factor.constant is None]
    if len(strides) != 1:
        return list(accesses)
    return [
        replace(access, subscripts=(*access.subscripts[:-1], *split(index, strides)))
        for access, index in zip(accesses, indices, strict=True)
    ]


def _with_both_arms_as_one(accesses: Sequence[Access]) -> list[Access]:
    """After `if (c) t[k] = 1; else t[k] = 2;` comes a write that does not depend on `c`."""
    found: list[Access] = []
    first_arms = set()
    for access in accesses:
        found.append(access)
        while access.writes and access.guards:
            *outer, last = access.guards
            place = access.subscripts, access.members, access.counters, tuple(outer)
            first_arms.add((place, ("not", last)))
            if (place, last) not in first_arms:
                break
            access = replace(access, reads=False, guards=tuple(outer))  # noqa: PLW2901
            found.append(access)
    return found


def _member_paths(members: tuple[str, ...], of: CType) -> list[tuple[str, ...]]:
    paths = [path for name, member, _ in of.members for path in _member_paths((*members, name), member)]
    return paths or [members]


def _may_cover(write: Access, read: Access) -> bool:
    pairs = [(a.constant, b.constant) for a, b in zip(write.subscripts, read.subscripts, strict=False)]
    return (
        write.writes
        and "" not in write.members
        and read.members[: len(write.members)] == write.members
        and len(write.subscripts) == len(read.subscripts)
        and all(a == b or a is None or b is None for a, b in pairs)
    )


def _covers(read: Access, accesses: Sequence[Access], position: int, rank: int) -> Iterator[_Cover]:
    """The writes before it in the same iteration of the inner loops, and those in earlier ones."""
    for number, write in enumerate(accesses):
        if not _may_cover(write, read):
            continue
        if number < position:
            yield write, 0, ()
        pairs = itertools.takewhile(lambda pair: pair[0] is pair[1], zip(read.counters, write.counters))  # noqa: B905
        shared = [counter for counter, _ in pairs]
        for level in range(rank, len(shared)):
            if any(shared[level] in subscript.leaves for subscript in write.subscripts) or number > position:
                same = [(Term.of(counter), "=", Term.of(counter)) for counter in shared[:level]]
                progress = Term.of(shared[level]) * shared[level].direction
                yield write, 1, [*same, (progress, ">", progress)]


def _ask(read: Access, covers: Iterable[_Cover]) -> tuple[Question, str]:
    """The instances of a read, and the condition that none of the writes covers it."""
    question = Question()
    question.count(read.counters)
    question.assume(read.guards)
    subscripts = [question.term(subscript) for subscript in read.subscripts]
    length = read.array.type.length
    if length and len(read.subscripts) == 1 and len(read.array.type.layers) == 2:
        question.assume([within(read.subscripts[0], Term.of(length))])
    parts = ["0 = 0"]
    for write, instance, order in covers:
        mine = [question.term(term) for term, _, _ in order]
        inner = question.nested()
        inner.count(write.counters, instance)
        tests = [inner.condition(guard, instance) for guard in write.guards]
        tests += (
            f"{a} = {inner.term(b, instance)}" for a, b in zip(subscripts, write.subscripts, strict=True)
        )
        tests += (
            f"{a} {sign} {inner.term(b, instance)}" for a, (_, sign, b) in zip(mine, order, strict=True)
        )
        added = {key: name for key, name in inner.variables.items() if key not in question.variables}
        if len(added) == len(inner.constraints) and all(_is_exact(monomial[0]) for monomial, _ in added):
            text = " and ".join([*inner.constraints, *tests])
            parts.append(
                f"(not (exists ({', '.join(added.values())} : {text})))" if added else f"(not ({text}))"
            )
    return question, " and ".join(parts)


def _is_exact(atom: Atom) -> bool:
    """Whether a question's definition of it allows no other value."""
    if atom.kind == "counter":
        return atom.operands[2].constant is not None
    return atom.kind == "choice" or (atom.kind in ("/", "%") and (atom.operands[1].constant or 0) > 0)
