"""What the checks, the plan and a run have found, at its places in a geometry.

The model may have been edited since. What has lost its place is left out until the next answer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import format_bytes
from mdd_gpu.model.tree import enclosing
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.diagram.geometry import Card, Geometry, Lane
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.workers.messages import Answer, Edge, Ghost, Insight, Mark

Sides = frozenset[str]  # "host", "device", both, neither, or FUSED
FUSED = "fused"  # the values pass from step to step in registers
_MOST_NAMES = 3


class Segment(NamedTuple):
    top: float
    bottom: float
    sides: Sides


class Copies(NamedTuple):
    """The inferred copies to one side, in one gap or inside one folded step."""

    y: float
    to: str
    lanes: tuple[Lane, ...]
    text: str
    below: Card | None  # the step after the gap
    outer: Card | None  # the step around the gap
    is_hidden: bool  # `outer` is folded


class Facts:
    """An answer, by the model's elements."""

    def __init__(
        self, answer: Answer, elements: Mapping[str, mm.Element], before: Facts | None = None
    ) -> None:
        self.elements, traffic = elements, answer.traffic
        self.ghosts = traffic.ghosts
        self.sizes = {elements[key]: size for key, size in traffic.sizes.items()}
        self.layouts = {elements.get(key): words for key, words in answer.layouts.items()}
        self.counted = {elements[key] for key in traffic.counted}
        self.marks: defaultdict[mm.Element, list[Mark]] = defaultdict(list)
        for mark in traffic.marks:
            self.marks[elements[mark.buffer]].append(mark)
        self.copied = {
            (elements.get(key), to): words for (key, to), words in answer.figures.transfers.items()
        }
        self.figures = {elements.get(key): rows for key, rows in answer.figures.kernels.items()}
        self.problems = [(elements.get(problem.element), problem) for problem in answer.diagnostics]
        # While errors hide the plan, a stencil keeps its foot. What concerns several steps could mislead.
        last = before.insights.items() if before else ()
        self.insights: Mapping[mm.Element, Insight] = {
            step: insight._replace(joins=False) for step, insight in last if insight.cells
        }
        if answer.insights is not None:
            self.insights = {
                elements[key]: found for key, found in answer.insights.items() if key in elements
            }
        # For a buffer and a step of a fused kernel that never stores it: whether that step is the last.
        self.unstored = {
            (elements.get(buffer), elements.get(step)): step == insight.fused[-1]
            for insight in (answer.insights or {}).values()
            for buffer in insight.unstored
            for step in insight.fused
        }


class Findings:
    def __init__(self, facts: Facts, geometry: Geometry) -> None:
        self.facts, self._geometry = facts, geometry
        self.problems: defaultdict[mm.Element, list[Diagnostic]] = defaultdict(list)
        self._segments: dict[Lane, list[Segment]] = {}
        self._place_problems()
        self.copies = list(self._grouped_copies())

    def _place_problems(self) -> None:
        geometry = self._geometry
        if not self.facts.problems:
            return
        users: defaultdict[mm.Element | None, list[mm.Element]] = defaultdict(list)
        for step, card in geometry.card_of.items():
            for source in card.reading.sources if step is card.element else [getattr(step, "kernel", None)]:
                users[source].append(card.element)
        for subject, problem in self.facts.problems:
            if definition := enclosing(subject, mm.Kernel) or enclosing(subject, mm.Function):
                shown_on = list(dict.fromkeys(users[definition]))
            else:
                shown_on = [node.element for node in [geometry.node_for(subject)] if node]
            for element in shown_on:
                self.problems[element].append(problem)

    def _ghost_place(self, ghost: Ghost) -> tuple[float, Card | None, Card | None] | None:
        """Its height, the step below it and the one around it."""
        geometry, elements = self._geometry, self.facts.elements
        owner, before = elements[ghost.owner], elements.get(ghost.before)
        outer = geometry.card_of.get(owner)
        if outer and not outer.holds_cards:
            return (outer.y + outer.bottom) / 2, None, outer
        if (owner, ghost.feature) not in geometry.arms or (before and before not in geometry.nodes):
            return None
        below = geometry.card_of[before] if before else None
        return geometry.slot_y(Slot(owner, ghost.feature, below.element if below else None)), below, outer

    def _grouped_copies(self) -> Iterator[Copies]:
        groups: defaultdict[tuple[float, Card | None, Card | None, str], dict[Lane, Ghost]] = defaultdict(
            dict
        )
        for ghost in self.facts.ghosts:
            lane = self._geometry.lanes.get(self.facts.elements[ghost.buffer])
            if lane and (place := self._ghost_place(ghost)):
                groups[*place, ghost.to][lane] = ghost
        for (y, below, outer, to), ghosts in groups.items():
            names = [lane.look.title for lane in ghosts]
            if len(names) > _MOST_NAMES:
                names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} more"]
            text = (
                f"{', '.join(names)} to {'GPU' if to == 'device' else 'CPU'} {self._amount(ghosts)}".strip()
            )
            yield Copies(y, to, tuple(ghosts), text, below, outer, bool(outer and not outer.holds_cards))

    def _amount(self, ghosts: Mapping[Lane, Ghost]) -> str:
        lane, ghost = next(iter(ghosts.items()))
        # A profile's figure is for all copies of a buffer to one side.
        copied = self.facts.copied.get((lane.element, ghost.to)) if len(ghosts) == 1 else None
        alike = (other for other in self.facts.ghosts if (other.buffer, other.to) == (ghost.buffer, ghost.to))
        if copied and len(list(alike)) == 1:
            return copied
        sizes = [ghost.size for ghost in ghosts.values() if ghost.size is not None]
        return format_bytes(sum(sizes)) if len(sizes) == len(ghosts) else ""

    def segments(self, lane: Lane) -> list[Segment]:
        """Where the buffer is up to date, from the top of its lane to the end."""
        if lane not in self._segments:
            self._segments[lane] = list(self._traced(lane))
        return self._segments[lane]

    def _traced(self, lane: Lane) -> Iterator[Segment]:
        changes = sorted(self._changes(lane), key=lambda change: change[0])
        needed_to = lane.end if lane.is_result else self._last_use(lane, changes)
        top, sides = lane.start, Sides()
        for y, next_sides in [
            *(c for c in changes if c[0] <= needed_to),
            (needed_to, Sides()),
            (lane.end, sides),
        ]:
            if min(y, lane.end) > top:
                yield Segment(top, min(y, lane.end), sides)
            top, sides = max(top, y), next_sides

    def _last_use(self, lane: Lane, changes: list[tuple[float, Sides]]) -> float:
        """What a loop reads is needed until its end, unless the loop has first written it."""
        if not lane.taps:
            return lane.start
        last, card = lane.taps[-1].y, lane.taps[-1].step
        outer = card if card.holds_cards else card.outer
        while outer:
            first = next(tap for tap in lane.taps if tap.y >= outer.y)
            if first.reads and not isinstance(outer.element, mm.Branch):
                last = outer.bottom
            outer = outer.outer
        copied = (copies.y for copies in self.copies if lane in copies.lanes)
        return max([last, *copied]) if changes else last

    def _changes(self, lane: Lane) -> Iterator[tuple[float, Sides]]:
        geometry, facts = self._geometry, self.facts
        tapped = {tap.step: tap.y for tap in lane.taps}
        for mark in facts.marks.get(lane.element, ()):
            if isinstance(mark.at, Ghost):
                if place := self._ghost_place(mark.at):
                    yield place[0], mark.sides
            elif isinstance(mark.at, Edge):
                owner = facts.elements[mark.at.owner]
                if arm := geometry.arms.get((owner, mark.at.feature)):
                    yield arm.bottom if mark.at.is_bottom else arm.top, mark.sides
                elif (card := geometry.card_of.get(owner)) and card in tapped:
                    yield tapped[card], mark.sides
            elif (step := facts.elements.get(mark.at)) is geometry.routine:
                yield lane.start, mark.sides
            elif step and (card := geometry.card_of.get(step)) and card in tapped:
                is_last = facts.unstored.get((lane.element, step))
                yield tapped[card], mark.sides if is_last is None else Sides() if is_last else Sides({FUSED})

    def remark_on(self, lane: Lane) -> str:
        """How much memory the buffer takes, and on ranks where."""
        layout = "" if lane.is_single_value else self.facts.layouts.get(lane.element)
        return " ".join(filter(None, (self._size_of(lane), layout)))

    def _size_of(self, lane: Lane) -> str:
        facts = self.facts
        if lane.element in facts.counted:
            return "its length depends on the data"
        kinds = {segment.sides for segment in self.segments(lane)} - {Sides()}
        if kinds == {Sides({FUSED})}:
            return "never stored"
        size = facts.sizes.get(lane.element)
        return "" if size is None or lane.is_single_value else format_bytes(size)

    def remark_on_transfer(self, transfer: mm.Transfer) -> str:
        size = self.facts.sizes.get(transfer.buffer) if transfer.buffer else None
        return self.facts.copied.get((transfer, transfer.to.name), "" if size is None else format_bytes(size))
