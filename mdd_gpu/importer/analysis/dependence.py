"""Whether two iterations of a loop can touch the same element, one of them to write it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

from mdd_gpu.importer.analysis.extents import extent_of
from mdd_gpu.importer.analysis.sets import Check, Question
from mdd_gpu.importer.analysis.terms import Atom, Term, operation, parameter, split, within
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.source.syntax import Variable

_LONG = 16  # iterations


def extent_term(names: Names, array: Variable, layer: int) -> Term:
    extent = names.extent(array, layer)
    return Term.of(extent) if isinstance(extent, int) else parameter(extent)


def has_row_pointers(array: Variable) -> bool:
    return any(each.kind == "pointer" for each in array.type.layers[1:])


@lru_cache(maxsize=10_000)
def flat_index(names: Names, access: Access) -> Term:
    index = access.subscripts[0]
    for layer, subscript in enumerate(access.subscripts[1:], 1):
        index = index * extent_term(names, access.array, layer) + subscript
    return index


def asked_of(*accesses: Access) -> Question:
    """Each in an instance of its own."""
    question = Question()
    for instance, access in enumerate(accesses):
        question.count(access.counters, instance)
        question.assume(access.conditions, instance)
    return question


def when_within(access: Access, subscripts: Sequence[Term], extents: Sequence[Term]) -> list[Check] | None:
    """What makes the subscripts lie within the extents. None if they cannot, in a loop of any length."""
    question = asked_of(access)
    inside = " and ".join(question.condition(within(*pair)) for pair in zip(subscripts, extents, strict=True))
    long_enough = min(_LONG, *((each.constant or 2 * _LONG) // 2 for each in extents))
    return question.when_never(f"not ({inside})", access.counters[0], long_enough)


@dataclass(frozen=True)
class Conflict:
    writer: Access
    other: Access
    iterations: tuple[int, int] | None  # the counter's values, if it is certain

    def describe(self, counter: str) -> str:
        element = f"an element of '{self.writer.array.spelled}' (line {self.writer.node.line})"
        verb = "writes" if self.other.writes and not self.other.reads else "reads"
        use = f"{verb} (line {self.other.node.line})"
        if self.iterations is None:
            is_indirect = not all(each.is_known for each in (*self.writer.subscripts, *self.other.subscripts))
            cause = "; an index depends on the data" * is_indirect
            return f"one iteration may write {element} that another {use}{cause}"
        first, second = self.iterations
        return f"the iteration {counter} = {first} writes {element} that {counter} = {second} {use}"


class Dependences:
    """Of one array. Its subscripts count one by one only if each is known to stay within its row."""

    def __init__(self, names: Names, accesses: Sequence[Access]) -> None:
        self.checks: list[Check] = []  # that the answers rest on
        self._distinct = {_essence(access): access for access in reversed(accesses)}
        self.accesses = list(self._distinct.values())[::-1]
        self.subscripts = {each: each.subscripts for each in self.accesses}
        array = accesses[0].array
        self.extents = [extent_term(names, array, layer) for layer in range(1, len(array.type.layers) - 1)]
        if not has_row_pointers(array):  # whose rows a run finds to be apart
            self.subscripts = {each: (flat_index(names, each),) for each in self.accesses}
            if any(each.constant is None for each in self.extents):
                self._take_as_declared()
        self._is_split = self._is_split_by_constants = False

    def conflict(self, level: int) -> Conflict | None:
        """Between iterations that differ in this counter and in none around it; a certain one, if any."""
        found = self._conflict(level)
        return self._conflict(level) if found and self._split_by_constants() else found

    def may_clash(
        self, first: Sequence[Access], second: Sequence[Access], relation: Callable[[Question], str]
    ) -> bool:
        """Whether one access of each can meet, one of them to write, in iterations that are so related."""
        self._split_by_variables()
        mine, theirs = (dict.fromkeys(self._distinct[_essence(a)] for a in side) for side in (first, second))
        for a, b in itertools.product(mine, theirs):
            if (a.writes or b.writes) and _may_share_a_member(a, b):
                question = self._meeting(a, b)
                if not question.is_empty(f"({relation(question)})"):
                    return not self._split_by_constants() or self.may_clash(first, second, relation)
        return False

    def _split_by_variables(self) -> bool:
        """Whether it has tried that only now."""
        if self._is_split:
            return False
        self._is_split = True
        self._delinearise(self._variable_strides())
        return True

    def _split_by_constants(self) -> bool:
        """Rows of a fixed length may be used only in part. Returns whether the subscripts have changed."""
        if self._is_split_by_constants:
            return False
        self._is_split_by_constants = True
        sizes = sorted({abs(factor.constant or 0) for factor in self._factors()} - {0}, reverse=True)
        return self._take_as_declared() or self._delinearise([Term.of(size) for size in sizes[:-1]])

    def _conflict(self, level: int) -> Conflict | None:
        found = None
        for writer, other in itertools.product(self.accesses, repeat=2):
            if not (writer.writes and _may_share_a_member(writer, other)) or self._is_own(
                writer, other, level
            ):
                continue
            if self._split_by_variables():
                return self._conflict(level)
            if (conflict := self._ask(writer, other, level)) and conflict.iterations:
                return conflict
            found = found or conflict
        return found

    def _is_own(self, a: Access, b: Access, level: int) -> bool:
        """The usual case, which needs no solver: both have the same subscript, made of the counter alone."""
        counter, fixed = a.counters[level], a.counters[:level]
        pairs = zip(self.subscripts[a], self.subscripts[b], strict=False)
        return any(mine == theirs and _follows(mine, counter, fixed) for mine, theirs in pairs)

    def _take_as_declared(self) -> bool:
        """`a[i][j]` keeps its two subscripts, if j stays within the row."""
        checks = list(self.checks)
        for access in self.accesses:
            if len(self.subscripts[access]) >= len(access.subscripts):
                return False
            if (needed := when_within(access, access.subscripts[1:], self.extents)) is None:
                return False
            checks += needed
        self.subscripts = {each: each.subscripts for each in self.accesses}
        self.checks = list(dict.fromkeys(checks))
        return True

    def _factors(self) -> list[Term]:
        """Of the counters, in the last subscripts."""
        last = (each[-1] for each in self.subscripts.values())
        return [term.factor_of(atom) for term in last for atom in term.atoms if not atom.is_invariant]

    def _variable_strides(self) -> list[Term]:
        found = {_primitive(each) for each in self._factors() if each.is_invariant and each.constant is None}
        return sorted(found, key=lambda each: (-len(each.parts[0][0]), -len(each.parts), each.offset))

    def _delinearise(self, factors: Sequence[Term]) -> bool:
        """Not every factor is a stride: along a diagonal it is n + 1. The largest comes first."""
        for start in range(len(factors), 0, -1):
            strides = [factors[start - 1]]
            for factor in reversed(factors[: start - 1]):
                quotient, rest = factor.divided(strides[0])
                strides[:0] = [factor] * (not rest.parts and (quotient.constant or 2) > 1)
            if self._split_by(strides):
                return True
        return False

    def _split_by(self, strides: Sequence[Term]) -> bool:
        """isl cannot multiply a counter by a parameter, so `i * n + j` becomes (i, j), if 0 <= j < n."""
        last = {each: subscripts[-1] for each, subscripts in self.subscripts.items()}
        origin = _common_origin(list(last.values()), strides)
        cells = {access: split(term - origin, strides) for access, term in last.items()}
        pairs = [a.divided(b) for a, b in itertools.pairwise(strides)]
        extents = [*(quotient for quotient, _ in pairs), strides[-1]]
        starts = [Term(), *(_row_start(cells, axis) for axis in range(1, len(strides) + 1))]
        moved = {access: [a - b for a, b in zip(cell, starts, strict=True)] for access, cell in cells.items()}
        return self._take_cells(moved, extents) or (moved != cells and self._take_cells(cells, extents))

    def _take_cells(self, cells: Mapping[Access, Sequence[Term]], extents: Sequence[Term]) -> bool:
        """As the last subscripts, if all but the first of each can be checked to lie within the extents."""
        parts, checks = {}, list[Check]()
        for access, cell in cells.items():
            subscripts = list(cell)
            for axis in reversed(range(1, len(subscripts))):
                extent = extents[axis - 1]
                for shift in (0, 1, -1):  # as in n - 1 - j
                    if (
                        needed := when_within(access, [subscripts[axis] + extent * shift], [extent])
                    ) is not None:
                        subscripts[axis - 1 : axis + 1] = (
                            subscripts[axis - 1] - shift,
                            subscripts[axis] + extent * shift,
                        )
                        checks += needed
                        break
                else:
                    return False
            parts[access] = (*self.subscripts[access][:-1], *subscripts)
        self.subscripts, self.checks = parts, list(dict.fromkeys([*self.checks, *checks]))
        return True

    def _meeting(self, first: Access, second: Access, level: int = 0) -> Question:
        """The iterations in which both touch one element, and agree in the counters above a level."""
        question = asked_of(first, second)
        pairs = [
            *zip(self.subscripts[first], self.subscripts[second], strict=False),
            *((Term.of(each),) * 2 for each in first.counters[:level]),
        ]
        question.constraints += [f"{question.term(a, 0)} = {question.term(b, 1)}" for a, b in pairs]
        return question

    def _ask(self, writer: Access, other: Access, level: int) -> Conflict | None:
        question, counter = self._meeting(writer, other, level), writer.counters[level]
        bad = f"{question.term(Term.of(counter), 0)} != {question.term(Term.of(counter), 1)}"
        if question.is_empty(bad):
            return None
        is_plain = all(each.is_certain and "" not in each.members for each in (writer, other))
        if not (question.is_exact and is_plain and _is_usual(question, bad, writer)):
            return Conflict(writer, other, None)
        first, second = question.example(bad, [(counter, 0), (counter, 1)])
        return Conflict(writer, other, (first, second))


def _essence(access: Access) -> object:
    return access.subscripts, access.members, access.writes, access.counters, access.conditions


def _may_share_a_member(first: Access, second: Access) -> bool:
    return not any(a != b and a and b for a, b in zip(first.members, second.members, strict=False))


@lru_cache(maxsize=10_000)
def _follows(subscript: Term, counter: Atom, fixed: tuple[Atom, ...]) -> bool:
    factor = subscript.factor_of(counter).constant or 0
    rest = subscript - Term.of(counter) * factor
    return bool(factor) and all(each.kind == "parameter" or each in fixed for each in rest.leaves)


def _is_usual(question: Question, bad: str, writer: Access) -> bool:
    """Whether it takes no special values of the parameters, beyond those that make the loops long."""
    long_loops = Question()
    long_loops.parameters = question.parameters
    long_loops.count(writer.counters)
    far = [
        f"{long_loops.term((Term.of(each) - each.operands[0]) * each.direction)} >= 1000"
        for each in writer.counters
        if (each.operands[1] - each.operands[0]).constant is None
    ]
    return bool(long_loops.set(*far).params().is_subset(question.set(bad).params()))


def _common_origin(indices: Sequence[Term], strides: Sequence[Term]) -> Term:
    """The `first` of `a[first + y * width + x]`. What all indices have alike cannot make two of them meet.

    What the loops' heads take off again, as in `x - first`, is no such origin.
    """
    counters = [atom for index in indices for atom in index.leaves if atom.kind == "counter"]
    ends = [*strides, *(end for counter in counters for end in counter.operands)]
    related = {atom for term in ends for atom in term.leaves}
    shared = set.intersection(*(set(index.parts) for index in indices))
    return Term.summed(
        part
        for part in indices[0].parts
        if part in shared and (term := Term((part,))).is_invariant and term.leaves - related
    )


def _row_start(cells: Mapping[Access, Sequence[Term]], axis: int) -> Term:
    """Below 0 for rows with ghost cells, and 1 for those of code that comes from Fortran.

    It is a guess. Any start that all accesses share leaves the same ones meeting.
    """
    rows: dict[tuple[Term, ...], list[tuple[Access, Term]]] = {}
    for access, cell in cells.items():
        rows.setdefault(tuple(cell[:axis]), []).append((access, cell[axis]))
    lows = extent_of(itertools.chain(*rows.values()), ()).lows
    # A row that has only negative columns is the end of the one before it, as in `i * n + n - 1 - j`.
    has_ghosts = any(
        any(low.sign < 0 for low in extent.lows) and any(high.sign >= 0 for high in extent.highs)
        for extent in (extent_of(row, ()) for row in rows.values())
    )
    if has_ghosts and (negative := [low for low in lows if low.sign < 0]):
        return reduce(lambda a, b: operation("choice", a, b, condition=("ge", b - a)), negative)
    start = Term.of(1)
    if start not in lows or any(low.sign <= 0 for low in lows):
        return Term()
    for low in lows:
        start = operation("choice", start, Term(), condition=("ge", low - 1))
    return start


def _primitive(stride: Term) -> Term:
    """Without its sign, or a constant factor."""
    size = stride.parts[0][1]
    is_multiple = all(factor % size == 0 for _, factor in stride.parts)
    return Term(tuple((m, c // size) for m, c in stride.parts)) if is_multiple else stride * stride.sign
