"""The whole diagram in small, in a corner of the canvas, while some of it is out of view."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QGraphicsView, QWidget

from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.theme import faded, theme

WIDTH = 64
_TALLEST, _MARGINS = 180, 12
_NARROWEST_VIEW = 6 * WIDTH  # in less, it would cover too much


class Minimap(QWidget):
    def __init__(self, view: QGraphicsView, diagram: Diagram) -> None:
        super().__init__(view)
        self.view = view
        self.diagram = diagram
        self.wanted = True
        self._bounds = QRectF(0, 0, 1, 1)
        self._picture: QPixmap | None = None
        self.setFixedSize(WIDTH, _TALLEST)
        self.setAccessibleName("Minimap")

    def redraw(self, bounds: QRectF) -> None:
        self._bounds, self._picture = bounds, None
        height = (WIDTH - _MARGINS) * bounds.height() / max(bounds.width(), 1) + _MARGINS
        self.setFixedHeight(min(max(round(height), WIDTH // 2), _TALLEST))
        self.follow()

    def follow(self) -> None:
        port = self.view.viewport().geometry()
        self.move(port.right() - self.width() - 8, port.bottom() - self.height() - 8)
        is_all_in_view = self._in_view().contains(self._bounds.adjusted(12, 12, -12, -12))
        self.setVisible(self.wanted and not is_all_in_view and port.width() >= _NARROWEST_VIEW)
        self.update()

    def _in_view(self) -> QRectF:
        return self.view.mapToScene(self.view.viewport().rect()).boundingRect()

    def _transform(self) -> QTransform:
        """A tall diagram is squeezed, or it would be a hairline."""
        across, down = (
            (self.width() - _MARGINS) / self._bounds.width(),
            (self.height() - _MARGINS) / self._bounds.height(),
        )
        transform = QTransform().translate(self.width() / 2, self.height() / 2)
        transform.scale(across, min(across, down))
        return transform.translate(-self._bounds.center().x(), -self._bounds.center().y())

    def paintEvent(self, _event: QPaintEvent) -> None:
        transform = self._transform()
        if self._picture is None:
            self._picture = QPixmap(self.size() * self.devicePixelRatioF())
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(QColor(theme().surface))
            with QPainter(self._picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setTransform(transform)
                self.diagram.paint_overview(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(QColor(theme().line))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setPen(QColor(theme().accent))
            painter.setBrush(faded(theme().accent, 0.1))
            painter.drawRect(transform.mapRect(self._in_view()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.view.centerOn(self._transform().inverted()[0].map(QPointF(event.position())))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
