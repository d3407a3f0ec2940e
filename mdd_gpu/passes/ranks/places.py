"""The parts that a rank has of a routine's buffers, and which of them are up to date.

A buffer is always up to date in its home layout. A twin holds it in another layout, or holds a rim of it.
What a step writes to a twin goes home at once; what it only reads stays fresh there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Route
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, SLABS, Layout
from mdd_gpu.ops.launchers import Labels
from mdd_gpu.ops.stencil.geometry import side_name
from mdd_gpu.passes.ranks.moves import broadcasting, moving, part_of, route, split_of
from mdd_gpu.passes.ranks.work import Use

_PURPOSES = {"copies": "copy", "on_first_rank": "gathered", "slabs": "slab", "blocks": "block"}


def _home(wanted: set[Layout]) -> Layout:
    if wanted and wanted <= {COPIES, FIRST_RANK}:
        return COPIES if COPIES in wanted else FIRST_RANK
    (layout, *others) = sorted(wanted - {COPIES, FIRST_RANK} or {SLABS}, key=lambda own: -len(own.cuts))
    return layout.plain if others or COPIES in wanted else layout


def _homes(routine: ir.Routine, uses: Iterable[Use]) -> dict[ir.Buffer, ir.Buffer]:
    """Buffers that are swapped get the same."""
    wanted: dict[ir.Buffer, set[Layout]] = defaultdict(set)
    for access, layout in uses:
        wanted[access.buffer].add(layout)
    for swap in (step for step in ir.walk(routine.steps) if isinstance(step, ir.Swap)):
        first, second = wanted[swap.first], wanted[swap.second]
        first |= second
        wanted |= {buffer: first for buffer, layouts in wanted.items() if layouts is second}
    return {b: part_of(b, _home(wanted[b]) if b.shape else COPIES) for b in routine.buffers}


class Places:
    def __init__(self, routine: ir.Routine, labels: Labels, uses: Iterable[Use]) -> None:
        self._labels, self._counted = labels, routine.counted
        self._twins: dict[tuple[ir.Buffer, Layout], ir.Buffer] = {}
        self.homes = _homes(routine, uses)
        self.added: list[ir.Buffer] = []
        self.fresh: set[tuple[ir.Buffer, Layout]] = set()  # the twins that are up to date

    def new_buffer(self, buffer: ir.Buffer, purpose: str) -> ir.Buffer:
        """With a split, it stands for the buffer that it is like."""
        name = self._labels.label(f"{buffer.name.rstrip('_')}_{purpose}")
        stands_for = buffer.given_name if buffer.split else ""
        self.added.append(
            replace(buffer, name=name, reads=False, writes=False, is_optional=False, stands_for=stands_for)
        )
        return self.added[-1]

    def placed(self, buffer: ir.Buffer, layout: Layout) -> ir.Buffer:
        """The home or a twin. A copy serves the first rank as it is."""
        home = self.homes[buffer]
        if split_of(home).layout in (layout, COPIES if layout == FIRST_RANK else None):
            return home
        if (buffer, layout) not in self._twins:
            purpose, side = _PURPOSES[layout.kind], layout.side
            if side:
                purpose = side_name(len(buffer.shape), side.axis, side.end == "high")
            self._twins[buffer, layout] = self.new_buffer(part_of(buffer, layout), purpose)
        return self._twins[buffer, layout]

    def is_twin(self, use: Use) -> bool:
        return self.placed(use.access.buffer, use.layout) is not self.homes[use.access.buffer]

    def route(self, buffer: ir.Buffer, had: Layout | None, wanted: Layout | None) -> Route:
        """None is its home."""
        ends = (self.placed(buffer, layout) if layout else self.homes[buffer] for layout in (had, wanted))
        return route(*ends, is_counted=buffer in self._counted)

    def stale(self, uses: Iterable[Use]) -> Iterator[Use]:
        """Those that read a twin which is not up to date. The caller sees to that."""
        for use in uses:
            if use.access.reads and self.is_twin(use) and (use.access.buffer, use.layout) not in self.fresh:
                self.fresh.add((use.access.buffer, use.layout))
                yield use

    def fetching(self, uses: Iterable[Use]) -> Iterator[ir.Step]:
        for access, layout in self.stale(uses):
            yield moving([self.route(access.buffer, None, layout)], access.side)

    def storing(self, uses: Iterable[Use]) -> Iterator[ir.Step]:
        written = {(access.buffer, layout): access.side for access, layout in uses if access.writes}
        for (buffer, layout), side in written.items():
            self.outdate([buffer])
            home = self.homes[buffer]
            if self.placed(buffer, layout) is not home:
                yield moving([self.route(buffer, layout, None)], side)
            elif layout != split_of(home).layout:
                yield broadcasting(home, side, is_counted=buffer in self._counted)
            self.fresh.add((buffer, layout))

    def outdate(self, buffers: Iterable[ir.Buffer]) -> None:
        changed = set(buffers)
        self.fresh = {(buffer, layout) for buffer, layout in self.fresh if buffer not in changed}
