"""The Timeline panel: streams, copies and waits, as planned or as a traced run has measured them."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QToolTip, QWidget

from mdd_gpu.ir.timeline import Span, Timeline
from mdd_gpu.ui.diagram.lettering import write
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import faded, plain_tip, theme
from mdd_gpu.ui.widgets import WhenShown, column, text_label

_LANE, _NAMES, _PLANNED_STEP, _WIDEST = 25, 120, 96, 30_000


class Chart(QWidget):
    picked = Signal(str)  # a key

    def __init__(self) -> None:
        super().__init__()
        self.timeline = Timeline()
        self.lanes: dict[str, int] = {}
        self._length = 1.0
        self.setAccessibleName("Timeline")

    def show_timeline(self, timeline: Timeline) -> None:
        if timeline == self.timeline:
            return
        self.timeline = timeline
        self.lanes = {
            lane: row for row, lane in enumerate(dict.fromkeys(each.lane for each in timeline.spans))
        }
        self._length = max((each.end for each in timeline.spans), default=0) or 1
        planned = 0 if timeline.is_measured else _NAMES + int(self._length * _PLANNED_STEP)
        self.setMinimumSize(min(planned, _WIDEST), _LANE * len(self.lanes))
        self.update()

    def box(self, span: Span) -> QRectF:
        scale = (self.width() - _NAMES - 8) / self._length
        scale = scale if self.timeline.is_measured else min(scale, 1.5 * _PLANNED_STEP)
        gap = 0 if self.timeline.is_measured else 6
        width = max((span.end - span.start) * scale - gap, 1)
        return QRectF(_NAMES + span.start * scale, _LANE * self.lanes[span.lane] + 3, width, _LANE - 6)

    def span_at(self, point: QPointF) -> Span | None:
        return next(
            (each for each in self.timeline.spans if self.box(each).adjusted(-1, 0, 1, 0).contains(point)),
            None,
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, visible = theme(), QRectF(event.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for lane, row in self.lanes.items():
                painter.fillRect(
                    QRectF(0, _LANE * row, self.width(), _LANE),
                    QColor(colours.canvas if row % 2 else colours.surface),
                )
                write(painter, QRectF(6, _LANE * row, _NAMES - 10, _LANE), lane, "small", colours.faint)
            for span in self.timeline.spans:
                if (box := self.box(span)).intersects(visible):
                    self._paint_span(painter, span, box)
            painter.setPen(QPen(QColor(colours.text), 1))
            painter.setBrush(QColor(colours.text))
            for awaited, waiting in self.timeline.waits:
                a, b = self.box(awaited), self.box(waiting)
                if min(a.width(), b.width()) > 3 and a.united(b).intersects(visible):
                    painter.drawLine(QLineF(a.right(), a.center().y(), b.left(), b.center().y()))
                    painter.drawEllipse(QPointF(b.left(), b.center().y()), 1.5, 1.5)

    def _paint_span(self, painter: QPainter, span: Span, box: QRectF) -> None:
        colours = theme()
        is_copy = span.label.startswith(("upload ", "download "))
        colour = colours.control if is_copy else colours.device if "stream" in span.lane else colours.host
        painter.setPen(QPen(QColor(colour), 1))
        painter.setBrush(faded(colour, 0.32 if span.item % 2 else 0.14))
        painter.drawRoundedRect(box, 2, 2)
        if box.width() > 24:
            words = span.label if span.item < 0 else f"{span.item} {span.label}"
            write(painter, box.adjusted(4, 0, -2, 0), words, "small", colours.text)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (span := self.span_at(QPointF(event.pos()))):
            parts = [span.label, *[f"item {span.item}"] * (span.item >= 0)]
            parts += [f"{span.end - span.start:,.1f} µs"] * self.timeline.is_measured
            QToolTip.showText(event.globalPos(), plain_tip(", ".join(parts)), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if span := self.span_at(event.position()):
            self.picked.emit(span.key)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.setMinimumWidth(min(int(self.width() * 1.002 ** event.angleDelta().y()), _WIDEST))
        else:
            event.ignore()


class TimelinePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.basis, self.chart = text_label(wrap=True), Chart()
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setWidget(self.chart)
        self.setLayout(column(self.basis, self.scroller, margin=4))
        session.analysed.connect(WhenShown(self, self._show).request)

    def _show(self) -> None:
        answer, routine = self.session.answer, self.session.routine
        planned = (each for key, each in answer.timelines.items() if self.session.element_for(key) is routine)
        timeline = answer.figures.timeline or next(planned, Timeline())
        self.chart.show_timeline(timeline)
        length = max((each.end for each in timeline.spans), default=0) / 1000
        words = f"{timeline.basis}: {length:,.3f} ms" if timeline.is_measured else timeline.basis
        self.basis.setText(
            f"{words}. A line is a wait." if words else "There is no plan while the model has errors."
        )
