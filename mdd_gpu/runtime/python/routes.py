"""The cells that one rank's part has for another's, and the messages that they take."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .arguments import Shape, Triple
from .parts import Part, Portion, part_of


class Box(NamedTuple):
    """Some bytes of an array."""

    offset: int
    shape: Triple  # its planes, its rows, and the bytes of a row
    strides: Triple

    @property
    def bytes(self) -> int:
        return math.prod(self.shape)

    @property
    def has_no_gaps(self) -> bool:
        packed = self.packed_at(0).strides
        return all(
            n == 1 or own == least for n, own, least in zip(self.shape, self.strides, packed, strict=True)
        )

    def packed_at(self, offset: int) -> "Box":
        _, rows, width = self.shape
        return Box(offset, self.shape, (rows * width, width, 1))


def _runs(had: Portion, wanted: Portion, period: int, in_use: int) -> Iterator[Triple]:
    """Where each starts in the two arrays, and its length. A periodic halo can go round several times."""
    for zero in range(-wanted.origin, wanted.held, max(period, 1)):  # where the holder has the index 0
        begin = max(zero + had.first, 0)
        end = min(zero + min(had.first + had.count, in_use), wanted.held)
        if begin < end:
            yield begin - zero - had.first + had.before, begin, end - begin


def _box(starts: Sequence[int], counts: Sequence[int], portions: Sequence[Portion], cell: int) -> Box:
    """Axes that an array lacks come first, and have one cell."""
    rows, columns = (1, *(portion.held for portion in portions))[-2:]
    strides = rows * columns * cell, columns * cell, cell
    offset = sum(start * stride for start, stride in zip(starts[::-1], strides[::-1], strict=False))
    planes, rows, columns = (1, 1, *counts)[-3:]
    return Box(offset, (planes, rows, columns * cell), (*strides[:2], 1))


def overlaps(owner: Part, holder: Part, shape: Shape, element_bytes: int) -> Iterator[tuple[Box, Box]]:
    """What `owner` has of the cells that `holder` holds, in each one's array."""
    axes = max(len(owner.portions), len(holder.portions))
    cell = element_bytes * math.prod(shape[axes:])
    uncut = [Portion(0, extent, 0, extent) for extent in shape[:axes]]
    had, wanted = ((*part.portions, *uncut[len(part.portions) :]) for part in (owner, holder))
    periods = *holder.split.extents, *shape[len(holder.portions) :]
    for runs in itertools.product(*map(_runs, had, wanted, periods, shape)) if cell else ():
        sources, targets, counts = zip(*runs, strict=True)
        yield _box(sources, counts, had, cell), _box(targets, counts, wanted, cell)


class Way(NamedTuple):
    """All of a move but its arrays."""

    had: Part
    wanted: Part
    shape: Shape
    element_bytes: int


class Parcel(NamedTuple):
    """All that goes to one rank, or comes from it, is one message."""

    peer: int
    pieces: list[tuple[int, Box]]  # each with the number of its move
    bytes: int
    packed_at: int | None  # in the mailbox. Else it is one piece with no gaps, which stays in its array
    staged_at: int  # in pinned memory, if it goes through that

    def packing(self) -> Iterator[tuple[int, Box, Box]]:
        """With each piece's place in the mailbox."""
        if (offset := self.packed_at) is not None:
            for number, box in self.pieces:
                yield number, box, box.packed_at(offset)
                offset += box.bytes


class Routes:
    """Each rank works them out by itself. With `packs_all`, no message needs the arrays on its way."""

    def __init__(self, ways: tuple[Way, ...], packs_all: bool, rank: int, size: int) -> None:
        self._packs_all = packs_all
        self.packed_bytes = self.all_bytes = 0
        self.sent: list[Parcel] = []
        self.received: list[Parcel] = []
        shared = [(number, way) for number, way in enumerate(ways) if way.had.split.kind != "copies"]
        for peer in (peer for peer in range(size) if peer != rank):
            outgoing, incoming = [], []
            for number, (had, wanted, shape, element_bytes) in shared:
                holder, owner = part_of(wanted.split, peer, size), part_of(had.split, peer, size)
                outgoing += [(number, box) for box, _ in overlaps(had, holder, shape, element_bytes)]
                incoming += [(number, box) for _, box in overlaps(owner, wanted, shape, element_bytes)]
            self._add(self.sent, peer, outgoing)
            self._add(self.received, peer, incoming)
        self.kept = [(number, *boxes) for number, way in enumerate(ways) for boxes in overlaps(*way)]

    def _add(self, parcels: list[Parcel], peer: int, pieces: list[tuple[int, Box]]) -> None:
        if not pieces:
            return
        size = sum(box.bytes for _, box in pieces)
        is_packed = self._packs_all or len(pieces) > 1 or not pieces[0][1].has_no_gaps
        parcels.append(Parcel(peer, pieces, size, self.packed_bytes if is_packed else None, self.all_bytes))
        self.packed_bytes += size if is_packed else 0
        self.all_bytes += size
