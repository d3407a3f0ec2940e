"""What a drag on the canvas does, from the press to the release: selecting and moving."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mdd_gpu import metamodel as mm
from mdd_gpu.model.layout import Place
from mdd_gpu.ui.diagram import card_painting, looks
from mdd_gpu.ui.diagram.geometry import PITCH, Card, Lane, Node
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import faded, theme

_MOST_CARRIED = 40  # that are painted under the pointer


def _shift_nodes(edit: Transaction, shifts: Mapping[Node, tuple[float, float]]) -> None:
    """Stores that steps and notes are to lie this far from where they are."""
    for node, (dx, dy) in shifts.items():
        if isinstance(node, Card):
            old = edit.places.get(node.element, Place())
            # Steps after one that moves follow it, so they need not move down again.
            y = max(old.y, 0) + (0 if node.previous in shifts else round(dy))
            place = old._replace(x=max(max(old.x, 0) + round(dx), 0), y=max(y, 0))
            edit.place(node.element, None if place == Place() else place)
        elif isinstance(node.element, mm.Note):
            edit.place(node.element, Place(round(node.x + dx), round(node.y + dy)))


class Gesture:
    def __init__(self, session: Session, diagram: Diagram, start: QPointF) -> None:
        self.session = session
        self.diagram = diagram
        self.start = self.point = start

    def begin(self) -> None:
        """The pointer has moved far enough for this to be a drag."""

    def move(self, point: QPointF) -> None:
        self.point = point

    def click(self) -> None:
        """The button was released before that."""

    def finish(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def paint(self, painter: QPainter) -> None:
        pass


class Selecting(Gesture):
    def __init__(
        self, session: Session, diagram: Diagram, start: QPointF, kept: Iterable[mm.Element]
    ) -> None:
        super().__init__(session, diagram, start)
        self.kept = list(kept)

    def click(self) -> None:
        self.session.select(self.kept)

    def finish(self) -> None:
        band = QRectF(self.start, self.point).normalized()
        caught = []
        for element, node in self.diagram.nodes.items():
            holds_others = isinstance(node, Card) and node.holds_cards
            if band.contains(node.box) if holds_others else band.intersects(node.box):
                caught.append(element)
        self.session.select([*self.kept, *caught])

    def paint(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor(theme().accent), 0))
        painter.setBrush(faded(theme().accent, 0.1))
        painter.drawRect(QRectF(self.start, self.point).normalized())


class Moving(Gesture):
    """A step that is dragged past another, or into or out of a container, takes that place in the order."""

    def __init__(self, session: Session, diagram: Diagram, start: QPointF, held: Node, snap: bool) -> None:
        super().__init__(session, diagram, start)
        self.held = held
        self.snap = snap
        self.shift = QPointF()
        self.slot: Slot | None = None
        chosen = set(queries.outermost(session.selection))
        self.nodes = [
            node
            for element, node in diagram.nodes.items()
            if element in chosen and isinstance(element, mm.Step | mm.Note)
        ]
        self.steps = [node.element for node in self.nodes if isinstance(node, Card)]

    def click(self) -> None:
        self.session.select([self.held.element])

    def move(self, point: QPointF) -> None:
        self.shift, self.slot = point - self.start, None
        if self.snap:
            base = QPointF() if self.steps else QPointF(self.held.x, self.held.y)
            target = (base + self.shift) / looks.GRID
            self.shift = QPointF(round(target.x()), round(target.y())) * looks.GRID - base
        if isinstance(self.held, Card) and self.held.element in self.steps:
            here = queries.slot_of(self.held.element)
            while here.before in self.steps and here.before:
                here = queries.slot_of(here.before, after=True)
            slot = self.diagram.geometry.slot_at(point.y(), self.steps)
            self.slot = None if slot == here else slot

    def finish(self) -> None:
        def apply(edit: Transaction) -> None:
            shifted = [node for node in self.nodes if not (self.slot and node.element in self.steps)]
            _shift_nodes(edit, dict.fromkeys(shifted, (self.shift.x(), self.shift.y())))
            if self.slot:
                structure.move_steps(edit, self.steps, self.slot)

        self.session.edit("Reorder" if self.slot else "Move", apply)

    def paint(self, painter: QPainter) -> None:
        painter.save()
        painter.translate(self.shift)
        painter.setOpacity(0.75)
        for node in self.nodes[:_MOST_CARRIED]:
            if isinstance(node, Card):
                self.diagram.paint_card(painter, node)
            else:
                card_painting.paint_extra(painter, node)
        painter.restore()
        if self.slot:
            paint_slot(painter, self.diagram, self.slot)


def _paint_marker(painter: QPainter, line: QLineF) -> None:
    painter.setPen(QPen(QColor(theme().accent), 4, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
    painter.drawLine(line)


def paint_slot(painter: QPainter, diagram: Diagram, slot: Slot) -> None:
    y, owner = diagram.geometry.slot_y(slot), diagram.nodes.get(slot.owner)
    left, right = (owner.x + 18, owner.right - 8) if owner else (0, diagram.geometry.right)
    _paint_marker(painter, QLineF(left, y, right, y))


class MovingLane(Gesture):
    """A lane that is dragged by its name takes another place among the lanes, sideways or up the stairs."""

    def __init__(self, session: Session, diagram: Diagram, start: QPointF, held: Lane) -> None:
        super().__init__(session, diagram, start)
        self.held = held

    def click(self) -> None:
        self.session.select([self.held.element])

    def _axis(self) -> float:
        shift = self.point - self.start
        down = shift.y() * PITCH / looks.BUFFER_HEIGHT
        return self.held.axis + (shift.x() if self.held.is_local else max(shift.x(), down, key=abs))

    def finish(self) -> None:
        lanes = [
            lane for lane in self.diagram.geometry.lanes.values() if not lane.is_local or lane is self.held
        ]
        before = sorted(lanes, key=lambda lane: lane.axis)
        after = sorted(lanes, key=lambda lane: self._axis() if lane is self.held else lane.axis)

        def apply(edit: Transaction) -> None:
            for column, lane in enumerate(reversed(after), 1):
                edit.place(lane.element, Place(-PITCH * column))

        if after != before:
            self.session.edit("Move lane", apply)

    def paint(self, painter: QPainter) -> None:
        area = self.diagram.geometry.area
        _paint_marker(painter, QLineF(self._axis(), area.top(), self._axis(), area.bottom()))
