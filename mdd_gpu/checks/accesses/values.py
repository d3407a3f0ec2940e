"""What the expressions of a body stand for, and what going through the body finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mdd_gpu.cfront.types import CType
from mdd_gpu.checks.accesses import solving, terms
from mdd_gpu.checks.accesses.terms import ZERO, Atom, Condition, Term

_MOST_SOURCES, _MOST_PARTS = 8, 24

# An `element` is a port of a map or an out field of a stencil, which the body gets as one value.
Space = Literal["port", "constant", "element", "shared", "local", "static"]


class Array(NamedTuple):
    name: str
    space: Space
    shape: tuple[Term, ...] | None  # None if it is not known
    is_flat: bool = True  # whether C gives it one subscript
    variable: int = 0  # tells apart the body's own


@dataclass(frozen=True)
class Place:
    """An element of an array or, with `members`, a part of one. `inner` counts within that part."""

    array: Array
    offset: Term | None = ZERO  # None if the place is not known
    members: tuple[str, ...] = ()
    inner: Term = ZERO
    line: int = field(default=0, compare=False)
    column: int = field(default=0, compare=False)

    def anywhere(self) -> Place:
        return Place(self.array, None, line=self.line, column=self.column)


@dataclass(frozen=True)
class Pointer:
    place: Place


@dataclass(frozen=True)
class Data:
    """A value that is not followed. `sources` are some of the integers that it was made from."""

    sources: tuple[Term, ...] = ()


@dataclass(frozen=True)
class ItemsRead:
    """What `fread` returns, which is `wanted` if it `is_complete`, and else less."""

    wanted: Term
    is_complete: Condition


Value = Term | Condition | Place | Pointer | Data | ItemsRead
UNKNOWN = Data()


def made_from(*values: Value) -> Data:
    sources: list[Term] = []
    for value in values:
        if isinstance(value, Term):
            sources.append(value)
        elif isinstance(value, Data):
            sources += value.sources
    return Data(tuple(sources[:_MOST_SOURCES]))


def fitted(term: Term, of: CType) -> Term | Data:
    """As a value of an integer type. Sizes are taken to fit 32 bits, but what is negative wraps around."""
    count = 256**of.size
    least = -count // 2 if of.category == "signed" else 0
    if term.constant is not None:
        return Term.of((term.constant - least) % count + least)
    plain = Term.summing((monomial, (c + count // 2) % count - count // 2) for monomial, c in term.parts)
    may_overflow = any(c * c > count for monomial, c in plain.parts if monomial)
    may_overflow |= abs(plain.coefficient(())) > count // 4
    if of.size < 4 or may_overflow or len(plain.parts) > _MOST_PARTS:
        return made_from(term)
    if least or terms.is_natural(plain):
        return plain
    if not plain.is_affine:
        return made_from(term)
    return plain if solving.is_refuted(terms.less(plain, 0)) else plain - terms.floor(plain, count) * count


Kind = Literal["reads", "writes", "updates", "atomic", "escapes"]  # with what escapes, anything may be done


class Access(NamedTuple):
    """It is sure to happen for each thread, and each value of the counters, that satisfies `when`."""

    kind: Kind
    place: Place
    when: Condition
    counters: tuple[tuple[str, Term], ...]  # of the loops around it
    # The counters of loops that step by the number of threads, and so go through all values together.
    strided: tuple[Atom, ...]
    phase: int  # two accesses with the same one have no barrier between them,
    lockstep: Condition  # where this holds for both
    sees_old: bool  # whether it may read what this thread has not written
    sources: tuple[Term, ...]  # of the value that is written


class Arm(NamedTuple):
    """Of an `if` or a `?:`."""

    condition: Condition
    line: int
    column: int


@dataclass
class Trace:
    accesses: list[Access] = field(default_factory=list)  # in the order of the text
    arms: list[Arm] = field(default_factory=list)
    # The atomic functions and `__ldg`, each with what it is given.
    intrinsics: list[tuple[str, Place]] = field(default_factory=list)
    fails: Condition = False  # where the body ends the routine, or as a source its stream
