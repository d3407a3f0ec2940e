"""The view of the diagram: zooming, panning, and turning input into gestures."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QGraphicsView, QToolTip

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import format_bytes
from mdd_gpu.model.tree import describe, enclosing, lineage
from mdd_gpu.ui.diagram import gestures, painting
from mdd_gpu.ui.diagram.minimap import Minimap
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import plain_tip, theme

ENTRY_MIME_TYPE = "application/x-mdd-gpu-palette"
_SMALLEST, _SMALLEST_DETAILED, _SMALLEST_READABLE, _LARGEST = 0.004, 0.2, 0.45, 4.0
_HINT = "Drag a Kernel here from the palette, or press Space."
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
        self._keeps_fitting = True  # until the user zooms or pans
        self._awaits_first_answer = False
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
        self._after_typing = QTimer(self, singleShot=True, interval=150)
        self._after_typing.timeout.connect(self.refresh)
        session.changed.connect(self._model_changed)
        session.routine_shown.connect(self._show_routine)
        session.selected.connect(self._show_selection)
        session.analysed.connect(self._show_answer)

    # Following the session

    def _model_changed(self, only_text: bool) -> None:
        if only_text:
            self._after_typing.start()
        else:
            self.refresh()

    def refresh(self) -> None:
        self._end_gesture(cancel=True)
        self.setBackgroundBrush(QColor(theme().canvas))
        self.diagram.show_routine(self.session.routine, self.session.places)
        self._take_bounds()

    def _take_bounds(self) -> None:
        bounds = self.diagram.bounds()
        room = max(3000.0, bounds.height())
        self.setSceneRect(self.sceneRect() | bounds.adjusted(-room, -room, room, room))
        self.minimap.redraw(bounds)
        self.viewport().update()

    def _show_routine(self) -> None:
        self.refresh()
        self._keeps_fitting = self._awaits_first_answer = True
        self.fit(_SMALLEST_READABLE)

    def _show_answer(self) -> None:
        self.diagram.show_answer(self.session.answer, self.session.answered_for.elements)
        self._take_bounds()
        if self._awaits_first_answer and self._keeps_fitting:  # which can make nodes larger
            self.fit(_SMALLEST_READABLE)
        self._awaits_first_answer = False

    def _show_selection(self) -> None:
        self.diagram.show_selection(self.session.selection)
        self.viewport().update()

    def reveal(self, element: mm.Element) -> None:
        """Scrolls to an element, or for a kernel to its first launch."""
        nodes, kernel = self.diagram.geometry.nodes, enclosing(element, mm.Kernel)
        shown = [each for each in nodes if queries.definition(each) is kernel] if kernel else lineage(element)
        if node := next((nodes[each] for each in shown if each in nodes), None):
            self.ensureVisible(QRectF(node.x, node.y, node.look.width, min(node.look.height, 200)), 24, 24)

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

    def fit(self, smallest: float = _SMALLEST) -> None:
        """If all of it does not fit at the `smallest` scale, shows the top."""
        bounds, port = self.diagram.bounds().adjusted(-12, -8, 12, 64), self.viewport().size()
        scale = max(min(port.width() / bounds.width(), port.height() / bounds.height(), 1.0), smallest)
        self.setTransform(QTransform.fromScale(scale, scale))
        self.centerOn(bounds.center().x(), min(bounds.center().y(), bounds.top() + port.height() / scale / 2))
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
            self.fit(_SMALLEST_READABLE)
        self.minimap.follow()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.minimap.follow()

    # The mouse

    def _connection_source(self, point: QPointF) -> queries.Socket | gestures.NewPort | mm.Buffer | None:
        """A port's row, a step's footer, or a buffer's line or lower edge."""
        node = self.diagram.node_at(point) or self.diagram.node_at(point - QPointF(0, 8))
        if node and isinstance(node.element, mm.Buffer):
            return node.element if point.y() > node.bottom - 8 else None
        if node and point.y() <= node.bottom:
            return gestures.socket_at(node, point) or gestures.new_port_at(node, point)
        line = None if self.diagram.tap_at(point) else self.diagram.line_at(point)
        return line.element if line and isinstance(line.element, mm.Buffer) else None

    def _plugging_source(self, point: QPointF) -> mm.Plug | tuple[mm.Launch, mm.FunctionPort] | None:
        node = self.diagram.node_at(point)
        if node is None:
            return None
        return node.element if isinstance(node.element, mm.Plug) else gestures.function_port_at(node, point)

    def element_at(self, point: QPointF) -> mm.Element | None:
        if node := self.diagram.node_at(point):
            return node.element
        if tap := self.diagram.tap_at(point):
            return (tap.socket and tap.socket.binding) or tap.step.element
        return line.element if (line := self.diagram.line_at(point)) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        session, point = self.session, self.mapToScene(event.position().toPoint())
        element = self.element_at(point)
        adds = bool(
            event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
        )
        self._end_gesture(cancel=True)
        if (
            event.button() == Qt.MouseButton.MiddleButton
            or event.modifiers() & Qt.KeyboardModifier.AltModifier
        ):
            self._panning_from = event.position().toPoint()
        elif event.button() != Qt.MouseButton.LeftButton:
            if element not in session.selection:
                session.select([element] if element else [])
        elif adds and element:
            others = [each for each in session.selection if each is not element]
            session.select(others if element in session.selection else [*others, element])
        elif pluggable := self._plugging_source(point):
            self._gesture = gestures.Plugging(session, self.diagram, point, pluggable)
        elif source := self._connection_source(point):
            self._gesture = gestures.Connecting(session, self.diagram, point, source)
        elif element is None:
            self._gesture = gestures.Selecting(
                session, self.diagram, point, session.selection if adds else []
            )
        else:
            if element not in session.selection:
                session.select([element])
            if node := self.diagram.node_at(point):
                self._gesture = gestures.Moving(session, self.diagram, point, node, self.snap)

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
            connects = bool(self._connection_source(point) or self._plugging_source(point))
            self.viewport().setCursor(Qt.CursorShape.CrossCursor if connects else Qt.CursorShape.ArrowCursor)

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
        if event.button() != Qt.MouseButton.LeftButton or isinstance(
            self._connection_source(point), gestures.NewPort
        ):
            self.mousePressEvent(event)
        elif element := self.element_at(point):
            self.activated.emit(element)
        else:
            self.add_requested.emit(event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), plain_tip(self.tip_at(self.mapToScene(event.pos()))), self)
        return True

    def tip_at(self, point: QPointF) -> str:
        if self.diagram.ghost_at(point):
            return "A copy that the planner adds. Model › Make Transfers Explicit turns it into a step."
        if (element := self.element_at(point)) is None:
            return ""
        size = f", {format_bytes(self.diagram.sizes[element])}" if element in self.diagram.sizes else ""
        lines = [describe(element) + size, element.doc or getattr(queries.definition(element), "doc", "")]
        return "\n".join(
            filter(None, lines + [each.message for each in self.diagram.problems.get(element, ())])
        )

    # The keyboard

    def keyPressEvent(self, event: QKeyEvent) -> None:
        order = list(self.diagram.geometry.nodes)
        step = {_Key.Key_Down: 1, _Key.Key_Right: 1, _Key.Key_Up: -1, _Key.Key_Left: -1}.get(
            _Key(event.key())
        )
        selection = self.session.selection
        if event.key() == _Key.Key_Escape and self._gesture:
            self._end_gesture(cancel=True)
        elif event.key() == _Key.Key_Escape:
            self.session.select([])
        elif event.key() in (_Key.Key_Return, _Key.Key_Enter) and selection:
            self.activated.emit(selection[0])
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

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.transform().m11() >= _SMALLEST_DETAILED:
            super().paintEvent(event)
            return
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(self.renderHints())
            painter.fillRect(event.rect(), self.backgroundBrush())
            painter.setTransform(self.viewportTransform())
            self.diagram.paint_overview(painter)
            self.drawForeground(painter, event.rect())

    def drawForeground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        if self._gesture and self._dragging:
            self._gesture.paint(painter)
        if self._drop_point is not None and self.session.routine:
            gestures.paint_slot(
                painter,
                self.diagram,
                self.diagram.geometry.slot_at(self._drop_point.x(), self._drop_point.y()),
            )
        painter.save()
        painter.resetTransform()
        port = QRectF(self.viewport().rect())
        if self.diagram.lines:
            painter.fillRect(QRectF(0, port.height() - 26, port.width(), 26), QColor(theme().window))
            painting.paint_legend(painter, 12, port.height() - 13)
        elif not self.diagram.nodes:
            painting.write(painter, port, _HINT, "title", theme().faint, Qt.AlignmentFlag.AlignHCenter)
        painter.restore()
