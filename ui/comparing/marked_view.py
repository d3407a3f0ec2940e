"""One version's diagram, with its changes marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QTransform, QWheelEvent
from PySide6.QtWidgets import QFrame, QGraphicsView

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import enclosing, find_all
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.theme import faded, symbol, theme

# By kind of change, the strongest first: its symbol and the theme's colour.
MARKS = {
    "added": ("plus-circle", "device"),
    "removed": ("minus-circle", "error"),
    "changed": ("pencil-circle", "warning"),
    "moved": ("swap-vertical-circle", "accent"),
}
_BADGE, _MARGIN = 20, 24


class MarkedView(QGraphicsView):
    zoomed = Signal(float)  # by a factor
    clicked = Signal(object)  # the element of a marked node

    def __init__(self, name: str) -> None:
        super().__init__()
        self.diagram = Diagram(self, editable=False)
        self.marks: dict[mm.Element, set[str]] = {}  # the kinds of change, by the element of a node
        self.current: list[mm.Element] = []
        self._users: dict[mm.Element | None, list[mm.Element]] = {}
        self._pressed_at = QPointF()
        self.setScene(self.diagram)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        self.setInteractive(False)

    def show_routine(self, routine: mm.Routine | None, changes: Iterable[tuple[str, mm.Element]]) -> None:
        self.diagram.show_routine(routine, {})
        self._users = defaultdict(list)
        for element in self.diagram.nodes:
            if isinstance(element, mm.Launch):
                self._users[element.kernel].append(element)
            elif isinstance(element, mm.Call):
                self._users[element.routine].append(element)
            for plug in find_all(element, mm.Plug) if isinstance(element, mm.Invocation) else ():
                self._users[plug.function].append(element)
        self.marks, self.current = defaultdict(set), []
        for kind, element in changes:
            if (
                kind == "moved"
                and element not in self.diagram.nodes
                and isinstance(element, mm.Definition | mm.Routine)
            ):
                continue  # the order of definitions means nothing to their users
            for shown in self.nodes_for(element):
                self.marks[shown].add(kind if element is shown else "changed")
        self.fit_scene()

    def fit_scene(self) -> None:
        self.setSceneRect(self.diagram.bounds().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN))
        self.viewport().update()

    def nodes_for(self, element: mm.Element) -> list[mm.Element]:
        """Its own node or the one around it, or else the steps that use the definition that it is in."""
        if node := self.diagram.geometry.node_for(element):
            return [node.element]
        return self._users.get(
            enclosing(element, mm.Definition) or enclosing(element, mm.Routine) or element, []
        )

    def box(self, element: mm.Element) -> QRectF:
        return self.diagram.nodes[element].box.adjusted(-2, -2, 2, 2)

    def point_at(self, elements: Iterable[mm.Element]) -> None:
        self.current = [node for element in elements for node in self.nodes_for(element)]
        if self.current:
            box = self.box(self.current[0])
            box.setHeight(min(box.height(), 120))
            self.ensureVisible(box, 20, self.viewport().height() // 4)
        self.viewport().update()

    def set_zoom(self, zoom: float) -> None:
        self.setTransform(QTransform.fromScale(zoom, zoom))

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        for element, kinds in self.marks.items():
            if element in self.diagram.nodes and (box := self.box(element)).intersects(QRectF(rect)):
                self._paint_mark(painter, box, kinds, is_current=element in self.current)

    def _paint_mark(self, painter: QPainter, box: QRectF, kinds: set[str], *, is_current: bool) -> None:
        shown = [kind for kind in MARKS if kind in kinds]
        shown = shown[:1] if shown[0] in ("added", "removed") else shown
        colour = getattr(theme(), MARKS[shown[0]][1])
        pen = QPen(QColor(colour), 4 if is_current else 2)
        pen.setCosmetic(True)
        painter.setPen(pen)
        painter.setBrush(faded(colour, 0.14))
        painter.drawRoundedRect(box, 6, 6)
        corner = painter.transform().map(box.topRight())
        painter.save()
        painter.resetTransform()  # a badge keeps its size at every zoom
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme().canvas))
        for number, kind in enumerate(shown):
            badge = QRect(0, 0, _BADGE, _BADGE)
            badge.moveCenter((corner - QPointF(number * _BADGE, 0)).toPoint())
            painter.drawEllipse(badge.adjusted(2, 2, -2, -2))
            symbol(*MARKS[kind]).paint(painter, badge)
        painter.restore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoomed.emit(1.0015 ** event.angleDelta().y())
        else:
            super().wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if (event.position() - self._pressed_at).manhattanLength() < 4:
            point = self.mapToScene(event.position().toPoint())
            if hit := [
                node for node in self.marks if node in self.diagram.nodes and self.box(node).contains(point)
            ]:
                self.clicked.emit(min(hit, key=lambda node: self.box(node).height()))
