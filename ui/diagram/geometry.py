"""Where everything of a routine is drawn.

Steps are rows, one below the other in their order, with their left edge at x = 0. Each buffer has a lane to
the left of them, which the steps tap. So no connection passes a node, and a lane can show where its data is.
Only the model and the user's choices decide all this: what the checks find goes into room that is kept.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from PySide6.QtCore import QRectF

from mdd_gpu import metamodel as mm
from mdd_gpu.model.layout import Place
from mdd_gpu.model.tree import lineage
from mdd_gpu.ui.diagram import looks
from mdd_gpu.ui.diagram.lanes import Columns
from mdd_gpu.ui.diagram.lettering import text_width
from mdd_gpu.ui.diagram.looks import Look
from mdd_gpu.ui.diagram.readings import Readings, StepReading
from mdd_gpu.ui.editing.queries import Slot, Socket

GAP = 18  # above each step and at the end of each list: room for inferred copies
PITCH = 24  # from lane to lane
SHARED_WIDTH = 76  # of the mark on a step whose kernel others launch too
_INDENT, _INSET, _EMPTY_LIST, _ELSE, _NARROWEST, _WIDTH_STEP, _NOTE_GAP = 18, 8, 20, 22, 480, 40, 20
_NO_PLACE = Place()


@dataclass(eq=False, slots=True)
class Node:
    element: mm.Element
    look: Look
    x: float = 0
    y: float = 0
    right: float = 0
    bottom: float = 0
    taps: list[Tap] = field(default_factory=list)  # a buffer's, or a step's

    @property
    def middle(self) -> float:
        return (self.x + self.right) / 2

    @property
    def box(self) -> QRectF:
        return QRectF(self.x, self.y, self.right - self.x, self.bottom - self.y)


@dataclass(eq=False, slots=True)
class Card(Node):
    """A step."""

    element: mm.Step
    _: KW_ONLY
    reading: StepReading
    number: int
    depth: int
    is_off: bool  # it is disabled, or inside a step that is
    previous: Card | None  # in its list
    outer: Card | None
    uses: int = 0  # of its kernel, in the whole model

    @property
    def holds_cards(self) -> bool:
        return self.look.style == "container" and self.look.is_open


@dataclass(eq=False, slots=True)
class Lane(Node):
    """A buffer. The node's box is that of its label."""

    element: mm.Buffer
    _: KW_ONLY
    is_single_value: bool
    is_result: bool
    is_local: bool = False
    axis: float = 0
    start: float = 0
    end: float = 0


class Tap(NamedTuple):
    """A connection. One with no socket is an expression's, or stands for those inside a folded step."""

    step: Card
    lane: Lane
    y: float
    reads: bool
    writes: bool
    socket: Socket | None


class Arm(NamedTuple):
    """The vertical extent of a list of steps."""

    top: float
    bottom: float


@dataclass
class Choices:
    """What lasts from one geometry of a routine to the next, and is not saved."""

    opened: dict[mm.Step, bool] = field(default_factory=dict)  # whether a step shows its ports
    opens_all: bool = False
    columns: Columns = field(default_factory=Columns)


class Geometry:
    def __init__(
        self,
        routine: mm.Routine | None,
        places: Mapping[mm.Element, Place],
        readings: Readings,
        choices: Choices,
    ) -> None:
        self.routine = routine
        self.cards: list[Card] = []  # in program order
        self.lanes: dict[mm.Element, Lane] = {}
        self.nodes: dict[mm.Element, Node] = {}
        self.extras: list[Node] = []  # plugged functions and notes
        self.card_of: dict[mm.Element, Card] = {}  # for each step: its own, or the folded one around it
        self.arms: dict[tuple[mm.Element, str], Arm] = {}
        self.right = float(_NARROWEST)
        self.area = QRectF(0, 0, _NARROWEST, 240)  # of the steps and lanes
        self._places, self._readings, self._choices = places, readings, choices
        self._launches: Counter[mm.Kernel | None] = Counter()
        if routine is None:
            return
        self._single_values: dict[str, Lane] = {}
        for buffer in routine.buffers:
            read = readings.buffer(buffer)
            lane = Lane(buffer, read.look, is_single_value=read.is_single_value, is_result=read.is_result)
            self.lanes[buffer] = lane
            if read.is_single_value:
                self._single_values[read.name] = lane
        self.arms[routine, "steps"] = Arm(0, self._stack(routine.steps, 0, 0, None))
        self._widen(routine)
        self._place_lanes(self.arms[routine, "steps"].bottom)
        self._place_notes(routine)

    # Steps

    def _stack(self, steps: Iterable[mm.Step], x: float, y: float, outer: Card | None) -> float:
        """Returns where the list ends."""
        previous = None
        for step in steps:
            place = self._places.get(step, _NO_PLACE)
            reading = self._reading(step, place)
            card = Card(
                step,
                reading.look,
                x + max(place.x, 0),
                y + GAP + max(place.y, 0),
                reading=reading,
                number=len(self.card_of) + 1,
                depth=outer.depth + 1 if outer else 0,
                is_off=reading.is_disabled or bool(outer and outer.is_off),
                previous=previous,
                outer=outer,
            )
            self.cards.append(card)
            self.nodes[step] = card
            self._connect(card, step, reading)
            y = card.y + card.look.height
            for feature, inner in reading.lists.items() if card.holds_cards else ():
                top = y + _ELSE if feature == "elseSteps" else y
                y = self._stack(inner, card.x + _INDENT, top, card)
                self.arms[step, feature] = Arm(top, y)
            card.bottom, previous = y, card
        return y + GAP + (0 if previous else _EMPTY_LIST)

    def _reading(self, step: mm.Step, place: Place) -> StepReading:
        choices = self._choices
        if isinstance(step, mm.Loop | mm.Branch | mm.Pipeline):
            return self._readings.step(step, is_open=not place.folded)
        reading = self._readings.step(step, is_open=choices.opened.get(step, choices.opens_all))
        if reading.is_unfinished and step not in choices.opened and self._readings.editable:
            choices.opened[step] = True  # and it stays so, so that the last connection moves nothing
            return self._readings.step(step, is_open=True)
        return reading

    def _connect(self, card: Card, step: mm.Step, reading: StepReading) -> None:
        """`step` is the card's own, or one that is folded into it."""
        self.card_of[step] = card
        self._launches[reading.kernel] += 1
        is_own, head = step is card.element, card.y + looks.HEAD / 2
        for row, buffer in enumerate(reading.buffers):
            if buffer and (lane := self.lanes.get(buffer)):
                socket = reading.sockets[row]
                y = card.y + card.look.row_centre(row) if card.look.rows else head
                _add_tap(Tap(card, lane, y, socket.reads, socket.writes, socket if is_own else None))
        for word in reading.words:
            if (lane := self._single_values.get(word)) and lane.element not in reading.buffers:
                _add_tap(Tap(card, lane, head, True, False, None))
        if not card.holds_cards:
            for inner in (inner for steps in reading.lists.values() for inner in steps):
                self._connect(card, inner, self._readings.step(inner, is_open=False))

    def _widen(self, routine: mm.Routine) -> None:
        """All rows end at one edge, which moves in large steps and so seldom."""
        self._launches.update(self._readings.launches_beside(routine))
        needed = self.right
        for card in self.cards:
            card.uses = self._launches[card.reading.kernel] if card.reading.kernel else 0
            mark = SHARED_WIDTH if card.uses > 1 else 0
            needed = max(needed, card.x + card.look.width + mark + _INSET * card.depth)
        self.right = math.ceil(needed / _WIDTH_STEP) * _WIDTH_STEP
        for card in self.cards:
            card.right = self.right - _INSET * card.depth
            for row, plug in card.reading.plugs.items() if card.look.is_open else ():
                look = looks.function_look(plug)
                detail = text_width(card.look.rows[row].detail, "small")
                x = card.x + looks.TEXT_X + card.look.name_column + detail + 12
                self._add_extra(plug, look, x, card.y + card.look.row_centre(row) - look.height / 2)

    def _add_extra(self, element: mm.Element, look: Look, x: float, y: float) -> Node:
        node = self.nodes[element] = Node(element, look, x, y, x + look.width, y + look.height)
        self.extras.append(node)
        return node

    # Lanes and notes

    def _span(self, lane: Lane) -> tuple[int, int] | None:
        taps = lane.taps
        if not taps or taps[0].reads or not self._readings.buffer(lane.element).starts_empty:
            return None
        return taps[0].step.number, taps[-1].step.number

    def _place_lanes(self, bottom: float) -> None:
        lanes = self.lanes.values()
        spans = {lane.element: self._span(lane) for lane in lanes}
        ranks = {buffer: self._places[buffer].x for buffer in spans if buffer in self._places}
        columns = self._choices.columns.assign(spans, ranks)
        lowest = min((column.number for column in columns.values() if not column.is_local), default=0)
        left, top, right = 0.0, 0.0, self.right
        for lane in lanes:
            number, lane.is_local = columns[lane.element]
            lane.axis = -PITCH * (number + 1)
            if lane.is_local:  # its name stands along it, below the first tap
                lane.start, lane.end = lane.taps[0].y, lane.taps[-1].step.bottom + GAP / 2
                lane.x, lane.right, lane.y = lane.axis + 4, lane.axis + 17, lane.start + 5
                room = max(lane.end - lane.y, 0)
                lane.bottom = lane.y + min(text_width(lane.look.title, "small") + 4, room)
            else:
                lane.x, lane.y = lane.axis - 8, -looks.BUFFER_HEIGHT * (number - lowest + 1)
                lane.right, lane.bottom = lane.x + lane.look.width, lane.y + looks.BUFFER_HEIGHT
                lane.start, lane.end = lane.y + looks.BUFFER_HEIGHT / 2, bottom + 6
            left, top, right = min(left, lane.axis - 8), min(top, lane.y), max(right, lane.right)
        self.nodes.update(self.lanes)
        self.area = QRectF(left, top, right - left, bottom + 12 - top)

    def _place_notes(self, routine: mm.Routine) -> None:
        """A note that would hide steps or lanes goes beside them."""
        beside, y = self.area.right() + _NOTE_GAP, float(GAP)
        for note in routine.notes:
            look = looks.note_look(note)
            if place := self._places.get(note):
                hides = self.area.intersects(QRectF(place.x, place.y, look.width, look.height))
                self._add_extra(note, look, beside if hides else place.x, place.y)
            else:
                y = self._add_extra(note, look, beside, y).bottom + _INSET

    def node_for(self, element: mm.Element | None) -> Node | None:
        """Its own, or that of the nearest element around it."""
        return next((self.nodes[outer] for outer in lineage(element) if outer in self.nodes), None)

    # Positions in the order

    def slot_y(self, slot: Slot) -> float:
        """The middle of the gap that a slot is."""
        if slot.before is None:
            return self.arms[slot.owner, slot.feature].bottom - GAP / 2
        return self.nodes[slot.before].y - GAP / 2

    def slot_at(self, y: float, ignoring: Iterable[mm.Element] = ()) -> Slot:
        """Where a step that is dropped at a height goes."""
        assert self.routine is not None
        skipped = set(ignoring)
        owner: mm.Element = self.routine
        feature = "steps"
        while True:
            cards = [self.card_of[step] for step in getattr(owner, feature) if step not in skipped]
            around = next((c for c in cards if c.holds_cards and c.y + looks.HEAD / 2 <= y <= c.bottom), None)
            if around is None:
                return Slot(
                    owner, feature, next((c.element for c in cards if y < (c.y + c.bottom) / 2), None)
                )
            owner = around.element
            feature = next(arm for arm in around.reading.lists if y <= self.arms[owner, arm].bottom)

    def step_above(self, y: float) -> mm.Step | None:
        """The step that has last ended at a height. The other list of a branch does not count."""
        ended, end = None, 0.0
        for card in self.cards:
            its_end = (
                card.bottom if card.holds_cards else max([card.y + looks.HEAD / 2, *(t.y for t in card.taps)])
            )
            if end < its_end <= y and not card.is_off and self._leads_to(card, y):
                ended, end = card.element, its_end
        return ended

    def _leads_to(self, card: Card, y: float) -> bool:
        """Whether the card's list reaches down to that height."""
        if card.outer is None:
            return True
        arms = (self.arms[card.outer.element, feature] for feature in card.outer.reading.lists)
        return any(arm.top < card.y and y <= arm.bottom and card.y < arm.bottom for arm in arms)


def _add_tap(tap: Tap) -> None:
    """Two ports of a closed step that take the same buffer share a tap."""
    taps = tap.lane.taps
    if taps and taps[-1].y == tap.y:
        earlier = taps.pop()
        tap.step.taps.remove(earlier)
        tap = earlier._replace(reads=earlier.reads or tap.reads, writes=earlier.writes or tap.writes)
    taps.append(tap)
    tap.step.taps.append(tap)
