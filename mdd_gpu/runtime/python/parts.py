"""Which cells of an array each rank has. Slabs are cut along the first axis, and blocks along two or three.

A stencil runs on a rank's part while the messages are under way, which gives wrong cells near a neighbour.
It then runs on a rim for each side, a small array that has the neighbour's cells too, and mends those.
"""

import enum
import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

from .arguments import Shape


class Cut(enum.Flag):
    """Of one axis."""

    plain = 0
    padded = 1  # a part holds one more cell at each end
    staggered = 2  # it is cut as a padded axis of one more cell, and lacks the last
    even = 4  # a part starts at an even index, so that cells keep their colours
    preceded = 8  # a part holds one more cell at its start


class Halo(NamedTuple):
    depth: int
    is_periodic: bool  # whether it goes on at the other end, and does not stop at the array's


def halo(depth: int) -> Halo:
    return Halo(depth, is_periodic=False)


def periodic_halo(depth: int) -> Halo:
    return Halo(depth, is_periodic=True)


@dataclass(frozen=True)
class Split:
    kind: str  # cut, copies or first rank
    extents: Shape  # of the whole array, along the axes that are cut
    cuts: tuple[Cut, ...] = (Cut.plain,)  # for each of those
    halos: tuple[Halo, ...] = ()  # for each, of a rim or an interior
    side: int = 0  # twice a rim's axis, and 1 more at its high end. An interior's is past them all
    starts: Shape = ()  # of each rank's slab, and the end, if they are not of one size

    def low_rim(self, axis: int, halos: tuple[Halo, ...]) -> "Split":
        return replace(self, halos=halos, side=2 * axis)

    def high_rim(self, axis: int, halos: tuple[Halo, ...]) -> "Split":
        return replace(self, halos=halos, side=2 * axis + 1)

    def interior(self, halos: tuple[Halo, ...]) -> "Split":
        return self.low_rim(len(halos), halos)

    @property
    def grid(self) -> Shape:
        return tuple(n + (Cut.staggered in cut) for n, cut in zip(self.extents, self.cuts, strict=True))


def copies(rows: int) -> Split:
    return Split("copies", (rows,))


def on_first_rank(rows: int) -> Split:
    return Split("first rank", (rows,))


def slabs(rows: int, cut: Cut = Cut.plain) -> Split:
    return Split("cut", (rows,), (cut,))


def blocks(extents: Shape, cuts: tuple[Cut, ...] = ()) -> Split:
    return Split("cut", extents, cuts or (Cut.plain,) * len(extents))


class Portion(NamedTuple):
    """Along one axis, a rank's array has `held` cells. After `before` of them come its own."""

    first: int = 0  # in the whole array
    count: int = 0  # type: ignore[assignment]
    before: int = 0
    held: int = 0
    origin: int = 0  # the index in the whole array that the rank's array starts with


@dataclass(frozen=True)
class Part:
    split: Split
    portions: tuple[Portion, ...]  # for each axis that is cut

    def __getitem__(self, axis: int) -> Portion:
        return self.portions[axis]


@functools.lru_cache
def _least_area(grid: Shape, ranks: int) -> tuple[float, Shape]:
    """The area of all cuts as a share of the volume, and the count of ranks along each axis."""
    if len(grid) == 1:
        return (ranks - 1) / max(grid[0], 1), (ranks,)
    ways = []
    for count in (count for count in range(ranks, 0, -1) if ranks % count == 0):
        later, counts = _least_area(grid[1:], ranks // count)
        ways.append(((count - 1) / max(grid[0], 1) + later, (count, *counts)))
    return min(ways, key=lambda way: way[0])


def grid_of(split: Split, size: int) -> Shape:
    """How many ranks lie along each axis that is cut: so that the cuts have the least area."""
    return _least_area(split.grid, size)[1]


def _narrowed(split: Split, axis: int, begin: int, end: int, wraps: bool) -> tuple[int, int]:
    """What a rim or an interior owns of a rank's cells."""
    depth = split.halos[axis].depth
    inner_begin = min(begin + (depth if wraps or begin > 0 else 0), end)
    inner_end = max(end - (depth if wraps or end < split.grid[axis] else 0), inner_begin)
    if split.side // 2 == axis:
        return (inner_end, end) if split.side % 2 else (begin, inner_begin)
    return (inner_begin, inner_end) if split.side > 2 * axis else (begin, end)


def _portion(split: Split, axis: int, place: int, places: int) -> Portion:
    extent, grid, cut = split.extents[axis], split.grid[axis], split.cuts[axis]
    if extent < 0:
        return Portion(held=extent)  # which no buffer accepts
    shares = (number * (grid // places) + min(number, grid % places) for number in (place, place + 1))
    begin, end = split.starts[place : place + 2] or shares
    is_padded = bool(cut & (Cut.padded | Cut.staggered))
    low, high = begin - (is_padded or Cut.preceded in cut), end + is_padded
    wraps = bool(split.halos) and split.halos[axis].is_periodic and end - begin < grid
    if split.halos:
        begin, end = _narrowed(split, axis, begin, end, wraps)
    if split.side < 2 * len(split.halos):
        depth = split.halos[axis].depth if begin < end else is_padded
        low, high = begin - depth, end + depth
    if not wraps:
        low, high = max(low, 0), min(high, grid)
    if Cut.even in cut:
        low -= low % 2
    first = min(begin, extent)
    held = high - low - (grid - extent)
    return Portion(first, min(end, extent) - first, first - low, held, low % grid if wraps else low)


def part_of(split: Split, rank: int, size: int) -> Part:
    """Ranks follow each other along the last axis that is cut."""
    if split.kind != "cut":
        has_all = split.kind == "copies" or rank == 0 or split.extents[0] < 0
        return Part(split, (_portion(split, 0, 0, 1) if has_all else Portion(),))
    portions = []
    for axis, places in reversed(list(enumerate(grid_of(split, size)))):
        rank, place = divmod(rank, places)
        portions.append(_portion(split, axis, place, places))
    return Part(split, tuple(reversed(portions)))
