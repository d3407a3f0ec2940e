"""How the cells of a buffer lie on the ranks. runtime/common/parts.h works out each rank's part."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64

RANKS = ex.Name("<ranks>", INT64)  # the first operand of what only the runtime can work out
RANK, SIZE = ex.Name("<rank>", INT64), ex.Name("<size>", INT64)
Manner = Literal["slabs", "blocks"]  # that the user asks for
Member = Literal["first", "count", "before", "held", "origin"]
_ONE = ex.Literal(1)


class Cut(enum.Flag):
    """Of one axis."""

    PLAIN = 0
    PADDED = enum.auto()  # a part holds one more cell at each end
    STAGGERED = enum.auto()  # it is cut as a padded axis of one more cell, and lacks the last
    EVEN = enum.auto()  # a part starts at an even index
    PRECEDED = enum.auto()  # a part holds one more cell at its start


class Halo(NamedTuple):
    depth: int
    is_periodic: bool


class Side(NamedTuple):
    axis: int
    end: Literal["low", "high"]


@dataclass(frozen=True)
class Layout:
    """Buffers with the same extents and layout have the same parts."""

    kind: Literal["copies", "on_first_rank"] | Manner  # the runtime's function that makes such a split
    cuts: tuple[Cut, ...] = (Cut.PLAIN,)  # for the first axes
    halos: tuple[Halo, ...] = ()  # for each of those, of a rim or an interior
    side: Side | None = None  # of a rim

    def __str__(self) -> str:
        words = {"copies": "copied to every rank", "on_first_rank": "on the first rank"}
        return words.get(self.kind, f"in {'padded ' if any(self.cuts) else ''}{self.kind}")

    @property
    def plain(self) -> Layout:
        return Layout(self.kind, (Cut.PLAIN,) * len(self.cuts))

    @property
    def bare(self) -> Layout:
        """That of the part which this is a rim of."""
        return Layout(self.kind, self.cuts)

    def rims(self, halos: tuple[Halo, ...]) -> list[Layout]:
        axes = (axis for axis, halo in enumerate(halos) if halo.depth)
        sides = (side for axis in axes for side in (Side(axis, "low"), Side(axis, "high")))
        return [replace(self, halos=halos, side=side) for side in sides]


COPIES, FIRST_RANK, SLABS = Layout("copies"), Layout("on_first_rank"), Layout("slabs")


def manner_of(*, on_ranks: bool, in_blocks: bool) -> Manner | None:
    return "blocks" if in_blocks else "slabs" if on_ranks else None


def cut_along(axes: int) -> Layout:
    return Layout("blocks" if axes > 1 else "slabs", (Cut.PLAIN,) * axes)


@dataclass(frozen=True)
class Split:
    layout: Layout
    extents: tuple[ex.Expr, ...]  # of the whole buffer, for each cut; 1 for a single value

    @property
    def grid(self) -> Split:
        """That of the fields which are not staggered, beside this one."""
        cuts, extents = list(self.layout.cuts), list(self.extents)
        for axis in (axis for axis, cut in enumerate(self.layout.cuts) if Cut.STAGGERED in cut):
            cuts[axis] ^= Cut.STAGGERED | Cut.PADDED
            extents[axis] = _one_more(extents[axis])
        return Split(replace(self.layout, cuts=tuple(cuts)), tuple(extents))

    def part(self, member: Member, axis: int = 0) -> ex.Expr:
        return Measure(member, (RANKS, *self.extents), layout=self.layout, axis=axis)

    @property
    def held(self) -> tuple[ex.Expr, ...]:
        """Spelled so that the passes can see which fields differ by a cell."""
        if self.layout == COPIES:
            return self.extents
        lengths = (self.grid.part("held", axis) for axis in range(len(self.extents)))
        return tuple(
            ex.Operation("-", (length, _ONE)) if Cut.STAGGERED in cut else length
            for length, cut in zip(lengths, self.layout.cuts, strict=True)
        )

    def held_of(self, rows: ex.Expr) -> ex.Expr:
        """How many a rank holds of so many first rows."""
        if self.layout == COPIES:
            return rows
        beyond_origin = ex.Apply("max", (ex.Operation("-", (rows, self.part("origin"))), ex.Literal(0)))
        return ex.Apply("min", (beyond_origin, self.held[0]))


@dataclass(frozen=True)
class Measure(ex.Apply):
    """A member of the part of the rank at hand, along one axis."""

    layout: Layout = field(kw_only=True)
    axis: int = field(kw_only=True)

    @property
    def split(self) -> Split:
        return Split(self.layout, self.operands[1:])


def _one_more(extent: ex.Expr) -> ex.Expr:
    match extent:
        case ex.Operation("-", (longer, ex.Literal(1))):
            return longer
    return ex.simplify(ex.Operation("+", (extent, _ONE)))
