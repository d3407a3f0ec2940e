"""How a pattern's kernels find an element's indices without dividing for each element.

A kernel sees its elements as lines × length × columns around one axis, which is the last unless it reduces
along another. It has three coordinates, which it counts, or gets from the flat index `at`:

    shape [p, q, r], around r:    line = at / r,  along = at - line * r
                                  i = line / q,   j = line - i * q,   k = along

What is left of division is a multiplication by a `Divisor`, which the host works out for a launch.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ops.launchers import Labels


class Coordinate(NamedTuple):
    """It counts through some axes in row-major order."""

    name: str
    axes: range


@dataclass(frozen=True)
class Indexing:
    used: frozenset[int] = frozenset()  # the axes whose index a body or a broadcast needs
    coordinates: tuple[Coordinate, ...] = ()  # that those follow from
    divisors: Mapping[int, host.Argument] = field(default_factory=dict)  # by axis, to take coordinates apart
    line_divisor: host.Argument | None = None  # for a kernel that has only `at`

    @property
    def by_lines(self) -> bool:
        return any(coordinate.name != "at" for coordinate in self.coordinates)

    def arguments(self, *, counts_lines: bool = False) -> list[host.Argument]:
        """What a kernel takes for it."""
        return [*self.divisors.values(), *filter(None, [None if counts_lines else self.line_divisor])]

    def peeled(self, coordinate: Coordinate) -> Iterator[int]:
        """The axes to divide off it, fastest first, until the slowest that is used has been reached."""
        return _peeled(coordinate, self.used)


def _peeled(coordinate: Coordinate, used: frozenset[int]) -> Iterator[int]:
    slowest = min(used.intersection(coordinate.axes))
    return (axis for axis in reversed(coordinate.axes[1:]) if axis >= slowest)


def plan_indexing(
    extents: tuple[ex.Name, ...], used: frozenset[int], labels: Labels, axis: int | None = None
) -> Indexing:
    rank = len(extents)
    if not used or rank == 1:
        return Indexing(used, (Coordinate("at", range(1)),) if used else ())

    def divisor(extent: ex.Name) -> host.Argument:
        return host.Argument(host.Record(labels.label(f"by_{extent.name}"), "Divisor", "divisor"), (extent,))

    axis = rank - 1 if axis is None else axis
    every = (
        Coordinate("line", range(axis)),
        Coordinate("along", range(axis, axis + 1)),
        Coordinate("across", range(axis + 1, rank)),
    )
    needed = tuple(coordinate for coordinate in every if not used.isdisjoint(coordinate.axes))
    peeled = sorted(own for coordinate in needed for own in _peeled(coordinate, used))
    divisors = {own: divisor(extents[own]) for own in peeled}
    return Indexing(used, needed, divisors, divisor(extents[-1]) if axis == rank - 1 else None)
