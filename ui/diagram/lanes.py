"""Which column each buffer's lane gets. Column 0 is next to the steps.

A lane has a head above the steps, and runs past all of them. The heads form stairs, so that no label crosses
a lane. In a routine with many buffers, a temporary's lane is local instead: it runs from the step that first
writes it to the last that uses it, and shares its column.

    ■ x  float32[n]
    │ ■ y  float32[n]
    ○─┼─●──  t = f(x)
    │ │ │t
    │ ●─○──  y = g(t)

A lane keeps its column for as long as the routine is shown, so that edits move no other lane.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from mdd_gpu import metamodel as mm

_MOST_HEADS = 12  # in a routine with more buffers, lanes are local where they can be
_ALL_STEPS = -1


class Column(NamedTuple):
    number: int
    is_local: bool


class Columns:
    def __init__(self) -> None:
        self._known: dict[mm.Buffer, Column] = {}
        self._ranks: Mapping[mm.Buffer, int] = {}

    def assign(
        self, spans: Mapping[mm.Buffer, tuple[int, int] | None], ranks: Mapping[mm.Buffer, int]
    ) -> dict[mm.Buffer, Column]:
        """`spans` has, for a lane that can be local, the numbers of its first and last step.

        `ranks` is the order that the user has chosen, from the left. The other lanes have rank 0.
        """
        if any(ranks.get(buffer) != self._ranks.get(buffer) for buffer in spans if buffer in self._known):
            self._known = {}
        self._ranks = {**{b: rank for b, rank in self._ranks.items() if b not in spans}, **ranks}
        is_crowded = len(spans) > _MOST_HEADS
        taken: defaultdict[int, int] = defaultdict(int)  # for each column, a bit for each step
        columns, waiting = {}, {}
        for buffer, span in spans.items():
            known = self._known.get(buffer)
            is_local = known.is_local if known else is_crowded and buffer not in ranks
            steps = (2 << span[1]) - (1 << span[0]) if span and is_local else _ALL_STEPS
            if known and not taken[known.number] & steps:
                columns[buffer] = Column(known.number, steps != _ALL_STEPS)
                taken[known.number] |= steps
            else:
                waiting[buffer] = steps
        local = sorted((b for b in waiting if waiting[b] != _ALL_STEPS), key=lambda b: spans[b] or ())
        headed = sorted((b for b in waiting if waiting[b] == _ALL_STEPS), key=lambda b: ranks.get(b, 0))
        for buffer in (*local, *reversed(headed)):
            steps = waiting[buffer]
            number = next(number for number in count() if not taken[number] & steps)
            columns[buffer] = Column(number, steps != _ALL_STEPS)
            taken[number] |= steps
        self._known.update(columns)
        return columns
