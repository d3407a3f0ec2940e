"""The strip below the canvas that says what its marks mean."""

from __future__ import annotations

from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mdd_gpu.ui.diagram.lane_painting import paint_legend
from mdd_gpu.ui.theme import theme


class Legend(QWidget):
    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(theme().canvas))
            paint_legend(painter, 12, self.height() / 2)
