"""The view of the diagram: zooming, panning, and turning input into gestures."""

from __future__ import annotations

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QGraphicsView, QToolTip

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.outline import outline_beside
from mdd_gpu.model.layout import Place
from mdd_gpu.model.tree import enclosing
from mdd_gpu.ui.diagram import connecting, gestures, lane_painting, looks
from mdd_gpu.ui.diagram.geometry import GAP, Card, Lane, Node
from mdd_gpu.ui.diagram.lane_painting import LEGEND_HEIGHT
from mdd_gpu.ui.diagram.lanes import Columns
from mdd_gpu.ui.diagram.legend import Legend
from mdd_gpu.ui.diagram.lettering import CENTRE, write
from mdd_gpu.ui.diagram.minimap import WIDTH as MINIMAP_WIDTH
from mdd_gpu.ui.diagram.minimap import Minimap
from mdd_gpu.ui.diagram.painting import FAR, NEAR
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.diagram.tips import tip_at
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import plain_tip, theme

ENTRY_MIME_TYPE = "application/x-mdd-gpu-palette"
_SMALLEST, _READABLE, _LARGEST_FIT, _LARGEST = 0.004, 0.75, 1.25, 4.0
_HINT = "Press Space to add a step, or drag one here from the palette."
_ROOM_TO_GROW = QRectF(-170, -130, 860, 500)  # for a routine with no steps
_Key = Qt.Key


class Canvas(QGraphicsView):
    activated = Signal(object)  # an element was double-clicked
    add_requested = Signal(QPoint)
    entry_dropped = Signal(str, QPointF)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.diagram = Diagram(self)
        self.snap = True
        self._gesture: gestures.Gesture | None = None
        self._dragging = False
        self._panning_from: QPoint | None = None
        self._drop_point: QPointF | None = None
        self._keeps_fitting = True  # until the user clicks, edits, zooms or pans
        self.setScene(self.diagram)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self.setAccessibleName("Diagram")
        self.minimap = Minimap(self, self.diagram)
        self.legend = Legend(self)
        self.setViewportMargins(0, 0, 0, LEGEND_HEIGHT)
        session.opened.connect(self._start)
        session.changed.connect(self._model_changed)
        session.routine_shown.connect(self._show_routine)
        session.selected.connect(self._show_selection)
        session.analysed.connect(self._show_answer)
        session.probed.connect(self._show_probe)

    # Following the session

    def _start(self) -> None:
        self.diagram.choices.opened.clear()
        self.diagram.outline = outline_beside(self.session.path, self.session.application)
        self.diagram.probe = None

    def _model_changed(self) -> None:
        self._keeps_fitting = False
        was_in_view = self._is_selection_in_view()
        self.refresh(self.session.touched)
        if was_in_view:
            self._keep_selection_in_view()

    def refresh(self, touched: Iterable[mm.Element] | None = None) -> None:
        self._end_gesture(cancel=True)
        self.diagram.show_routine(self.session.routine, self.session.places, touched)
        self._take_bounds()

    def _take_bounds(self) -> None:
        bounds = self.diagram.bounds()
        room = max(3000.0, bounds.height())
        self.setSceneRect(self.sceneRect() | bounds.adjusted(-room, -room, room, room))
        self.minimap.redraw(bounds)

    def _show_routine(self) -> None:
        self.diagram.choices.columns = Columns()
        self.refresh()
        self._keeps_fitting = True
        self.fit(readable=True)

    def _show_answer(self) -> None:
        had_figures = bool(self.diagram.findings.facts.figures)
        self.diagram.show_answer(self.session.answer, self.session.answered_for.elements)
        self._take_bounds()
        sticks_out = self.mapFromScene(self.diagram.bounds().topRight()).x() > self.viewport().width()
        if self.diagram.findings.facts.figures and not had_figures and sticks_out:
            self.fit(readable=True)

    def _show_probe(self) -> None:
        self.diagram.probe = self.session.probe
        self.viewport().update()

    def _show_selection(self) -> None:
        self.diagram.show_selection(self.session.selection)
        if not QApplication.mouseButtons() or not self.viewport().underMouse():
            self._keep_selection_in_view()

    def _in_view(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def _is_selection_in_view(self) -> bool:
        view = self._in_view()
        return any(
            view.top() <= node.y <= view.bottom() - looks.HEAD and view.intersects(node.box)
            for node in self.diagram.selected
        ) or any(
            isinstance(node, Lane) and node.start < view.top() < node.end for node in self.diagram.selected
        )

    def _keep_selection_in_view(self) -> None:
        if self.diagram.selected and not self._is_selection_in_view():
            self._scroll_to(min(self.diagram.selected, key=lambda node: node.y))

    def reveal(self, element: mm.Element) -> None:
        """Scrolls to an element, or for a kernel to its first launch."""
        geometry = self.diagram.geometry
        if kernel := enclosing(element, mm.Kernel):
            node: Node | None = next((card for card in geometry.cards if card.reading.kernel is kernel), None)
        else:
            node = geometry.node_for(element)
        if node:
            self._scroll_to(node)

    def _scroll_to(self, node: Node) -> None:
        """With the lanes that it taps. If not all of that fits, its start."""
        view = self._in_view()
        left = min([node.x, *(tap.lane.axis for tap in node.taps)])
        box = QRectF(
            QPointF(max(left, node.x - view.width() / 2), node.y - GAP), QPointF(node.right, node.bottom)
        )
        box.setSize(box.size().boundedTo(view.size() * 0.85))
        above = (
            lane_painting.band_height(lane for _, lane in self._unnamed_lanes()) if node.y > 2 * GAP else 0
        )
        self.ensureVisible(box.adjusted(0, -above / self.transform().m11(), 0, 0), 16, 12)

    # How much is shown

    def unfold(self, steps: Iterable[mm.Element], wanted: bool) -> None:
        """Shows or hides the ports of steps, or the steps in containers, which the layout then saves."""
        chosen = [step for step in steps if isinstance(step, mm.Step)]
        containers = [step for step in chosen if isinstance(step, mm.Loop | mm.Branch | mm.Pipeline)]

        def fold(edit: Transaction) -> None:
            for step in containers:
                place = edit.places.get(step, Place())._replace(folded=not wanted)
                edit.place(step, None if place == Place() else place)

        self.diagram.choices.opened.update((step, wanted) for step in chosen if step not in containers)
        self.session.edit("Unfold" if wanted else "Fold", fold)
        self.refresh(())

    def fold_all(self) -> None:
        self.unfold(list(self.diagram.geometry.card_of), False)

    def unfold_all(self) -> None:
        """Containers or, if none is folded, the ports of all steps."""
        geometry = self.diagram.geometry
        folded = [step for step in geometry.card_of if self.session.places.get(step, Place()).folded]
        self.unfold(folded or list(geometry.card_of), True)

    def show_bodies(self, wanted: bool) -> None:
        if wanted != self.diagram.readings.shows_bodies:
            self.diagram.readings.shows_bodies = wanted
            self.refresh()

    def lay_out(self) -> None:
        """Forgets where things were put, but not what is folded."""

        def forget_places(edit: Transaction) -> None:
            for element in (*self.diagram.nodes, *self.diagram.geometry.card_of):
                edit.place(element, edit.places.get(element, Place()).unmoved)

        self.diagram.choices.columns = Columns()
        self.session.edit("Automatic layout", forget_places)
        self.refresh(())

    # Zooming and panning

    def zoom(self, factor: float, around: QPoint | None = None) -> None:
        around = around or self.viewport().rect().center()
        fixed = self.mapToScene(around)
        scale = min(max(self.transform().m11() * factor, _SMALLEST), _LARGEST)
        self.setTransform(QTransform.fromScale(scale, scale))
        self.pan(around - self.mapFromScene(fixed))

    def pan(self, by: QPoint) -> None:
        self._keeps_fitting = False
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - by.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() - by.y())
        self.minimap.follow()

    def fit(self, *, readable: bool = False) -> None:
        """With `readable`, a routine that is too long for that is shown from its top."""
        bounds = (
            self.diagram.bounds() if self.diagram.geometry.cards else self.diagram.bounds() | _ROOM_TO_GROW
        )
        bounds.adjust(-14, -10, 18, 8)
        across, down = self.viewport().width() / bounds.width(), self.viewport().height() / bounds.height()
        scale = max(min(across, down, _LARGEST_FIT), _SMALLEST)
        if readable and scale < _READABLE:
            bounds.adjust(0, 0, MINIMAP_WIDTH + 8, 0)
            scale = max(min(self.viewport().width() / bounds.width(), 1 if down < NEAR else _READABLE), NEAR)
        self.setTransform(QTransform.fromScale(scale, scale))
        size = self.viewport().size().toSizeF() / scale
        above = min(max(size.height() - bounds.height(), 0) / 2, 48)
        # Of a routine that is too wide, the lanes furthest out are left out first.
        left = bounds.center().x() - size.width() / 2
        if bounds.width() > size.width():
            left = max(bounds.left(), -size.width() / 3)
        self.centerOn(left + size.width() / 2, bounds.top() - above + size.height() / 2)
        self.minimap.follow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.0015 ** event.angleDelta().y(), event.position().toPoint())
        else:
            by = event.angleDelta() if event.pixelDelta().isNull() else event.pixelDelta()
            self.pan(by.transposed() if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else by)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._keeps_fitting:
            self.fit(readable=True)
        else:
            self._use_the_width()
            self._keep_selection_in_view()
        self.legend.setGeometry(0, self.height() - LEGEND_HEIGHT, self.width(), LEGEND_HEIGHT)
        self.minimap.follow()

    def _use_the_width(self) -> None:
        """Gives up empty space on the left for what is cut off on the right."""
        view, bounds = self._in_view(), self.diagram.bounds().adjusted(-14, 0, 18, 0)
        if (by := min(bounds.left() - view.left(), bounds.right() - view.right())) > 0:
            self.pan(QPoint(-round(by * self.transform().m11()), 0))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.minimap.follow()

    # The mouse

    def element_at(self, point: QPointF) -> mm.Element | None:
        if tap := self.diagram.tap_at(point):
            return (tap.socket and tap.socket.binding) or tap.step.element
        node = self.diagram.node_at(point) or self.diagram.lane_at(point)
        return node.element if node else None

    def _chevron_at(self, point: QPointF) -> Card | None:
        node = self.diagram.node_at(point)
        if isinstance(node, Card) and point.x() < node.x + looks.CHEVRON and point.y() < node.y + looks.HEAD:
            return node if self.transform().m11() >= NEAR else None
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self._keeps_fitting = False
        session, diagram, point = self.session, self.diagram, self.mapToScene(event.position().toPoint())
        element, modifiers = self.element_at(point), event.modifiers()
        adds = bool(modifiers & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier))
        self._end_gesture(cancel=True)
        if event.button() == Qt.MouseButton.MiddleButton or modifiers & Qt.KeyboardModifier.AltModifier:
            self._panning_from = event.position().toPoint()
        elif event.button() != Qt.MouseButton.LeftButton:
            if element not in session.selection:
                session.select([element] if element else [])
        elif named := self._name_at(event.position()):
            session.select([named.element])
        elif adds and element:
            others = [other for other in session.selection if other is not element]
            session.select(others if element in session.selection else [*others, element])
        elif card := self._chevron_at(point):
            self.unfold([card.element], not card.look.is_open)
        elif gesture := connecting.gesture_at(session, diagram, point):
            self._gesture = gesture
        elif node := diagram.node_at(point):
            if node.element not in session.selection:
                session.select([node.element])
            if isinstance(node, Lane):
                self._gesture = gestures.MovingLane(session, diagram, point, node)
            else:
                self._gesture = gestures.Moving(session, diagram, point, node, self.snap)
        else:
            self._gesture = gestures.Selecting(session, diagram, point, session.selection if adds else [])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position().toPoint()
        point = self.mapToScene(position)
        if self._panning_from is not None:
            self.pan(position - self._panning_from)
            self._panning_from = position
        elif gesture := self._gesture:
            moved = (position - self.mapFromScene(gesture.start)).manhattanLength()
            if not self._dragging and moved >= QApplication.startDragDistance() / 2:
                self._dragging = True
                gesture.begin()
            if self._dragging:
                if not self.viewport().rect().contains(position):
                    self.ensureVisible(QRectF(point, point), 0, 0)
                gesture.move(point)
                self.viewport().update()
        else:
            self._hover(point)

    def _hover(self, point: QPointF) -> None:
        lane, cursor = self.diagram.lane_at(point), Qt.CursorShape.ArrowCursor
        if self._chevron_at(point) or (lane and not self.diagram.tap_at(point)):
            cursor = Qt.CursorShape.PointingHandCursor
        elif connecting.gesture_at(self.session, self.diagram, point):
            cursor = Qt.CursorShape.CrossCursor
        self.viewport().setCursor(cursor)
        if self.diagram.hovered is not (hovered := lane.element if lane else None):
            self.diagram.hovered = hovered
            self.viewport().update()

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._panning_from = None
        self._end_gesture(cancel=False)

    def _end_gesture(self, *, cancel: bool) -> None:
        gesture, dragged, self._gesture, self._dragging = self._gesture, self._dragging, None, False
        if gesture:
            (gesture.cancel if cancel else gesture.finish if dragged else gesture.click)()
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        node = self.diagram.node_at(point)
        is_on_button = self._chevron_at(point) or (node and connecting.new_port_at(node, point))
        if event.button() != Qt.MouseButton.LeftButton or is_on_button:
            self.mousePressEvent(event)
        elif element := self.element_at(point):
            self.activated.emit(element)
        elif row := self.diagram.host_row_at(point):
            for routine in self.session.application.routines:
                if routine.name == row.routine:
                    self.session.show_routine(routine)
        else:
            self.add_requested.emit(event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(
            event.globalPos(), plain_tip(tip_at(self.diagram, self.mapToScene(event.pos()))), self
        )
        return True

    # The keyboard

    def keyPressEvent(self, event: QKeyEvent) -> None:
        geometry = self.diagram.geometry
        lanes = sorted(geometry.lanes.values(), key=lambda lane: (lane.is_local, lane.y))
        order = [node.element for node in (*geometry.cards, *geometry.extras, *lanes)]
        step = {_Key.Key_Down: 1, _Key.Key_Up: -1}.get(_Key(event.key()))
        selection = self.session.selection
        if event.key() == _Key.Key_Escape and self._gesture:
            self._end_gesture(cancel=True)
        elif event.key() == _Key.Key_Escape:
            self.session.select([])
        elif event.key() in (_Key.Key_Return, _Key.Key_Enter) and selection:
            self.activated.emit(selection[0])
        elif event.key() in (_Key.Key_Left, _Key.Key_Right):
            self.unfold(selection, event.key() == _Key.Key_Right)
        elif step and order:
            index = order.index(selection[-1]) + step if selection and selection[-1] in order else 0
            kept = selection if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else []
            self.session.select([*kept, order[index % len(order)]])
            self.reveal(order[index % len(order)])
        else:
            super().keyPressEvent(event)

    # Drops from the palette. Files are left to the window.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(ENTRY_MIME_TYPE))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._drop_point = self.mapToScene(event.position().toPoint())
        event.acceptProposedAction()
        self.viewport().update()

    def dragLeaveEvent(self, _event: QDragLeaveEvent) -> None:
        self._drop_point = None
        self.viewport().update()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drop_point = None
        title = bytes(event.mimeData().data(ENTRY_MIME_TYPE).data()).decode()
        self.entry_dropped.emit(title, self.mapToScene(event.position().toPoint()))
        event.acceptProposedAction()

    # What lies over the diagram

    def _unnamed_lanes(self) -> list[tuple[float, Lane]]:
        """Those that cross the top of the view below their names, each with its x in the view."""
        if self.transform().m11() < FAR:
            return []
        view = self._in_view()
        return [
            (self.mapFromScene(lane.axis, 0).x(), lane)
            for lane in self.diagram.geometry.lanes.values()
            if lane.start < view.top() < lane.end - GAP and view.left() < lane.axis < view.right()
        ]

    def _name_at(self, position: QPointF) -> Lane | None:
        """In the band at the top of the view, where names slant to the right."""
        names = self._unnamed_lanes()
        rise = lane_painting.band_height(lane for _, lane in names) - position.y()
        near = (lane for x, lane in names if abs(x + (rise - 7) * 0.84 - position.x()) < 10)
        return next(near, None) if rise > 0 else None

    def drawForeground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        if self._gesture and self._dragging:
            self._gesture.paint(painter)
        if self._drop_point is not None and self.session.routine:
            slot = self.diagram.geometry.slot_at(self._drop_point.y())
            gestures.paint_slot(painter, self.diagram, slot)
        painter.save()
        painter.resetTransform()
        if names := self._unnamed_lanes():
            lane_painting.paint_names_band(
                painter, names, lane_painting.band_height(lane for _, lane in names)
            )
        if not self.diagram.geometry.cards:
            write(painter, QRectF(self.viewport().rect()), _HINT, "title", theme().faint, CENTRE)
        painter.restore()
