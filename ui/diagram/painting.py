"""What all parts of the diagram are painted with."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.diagram.lettering import CENTRE, write
from mdd_gpu.ui.theme import theme

# Below these zooms, bodies and small print go, and then all text.
NEAR, FAR = 0.58, 0.24
DIMMED = 0.38  # the opacity of a disabled step


def colour_of(style: str) -> str:
    colours = theme()
    by_style = {
        "device": colours.device,
        "host": colours.host,
        "buffer": colours.faint,
        "note": colours.warning,
    }
    return by_style.get(style, colours.control)


def pen(colour: QColor | str, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap)


def shape(
    painter: QPainter, box: QRectF, radius: float, fill: QColor | str | None, outline: QPen | None
) -> None:
    painter.setPen(outline or Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, radius, radius)


def mixed(colour: str, share: float) -> QColor:
    """An opaque tint: so much of the colour, on the surface."""
    ink, ground = QColor(colour), QColor(theme().surface)
    parts = zip(ink.getRgbF()[:3], ground.getRgbF()[:3], strict=True)  # type: ignore[index]
    return QColor.fromRgbF(*(share * ours + (1 - share) * theirs for ours, theirs in parts))


def paint_badge(painter: QPainter, centre: QPointF, problems: Sequence[Diagnostic]) -> None:
    """Round for errors, and square for warnings."""
    colours = theme()
    errors = sum(problem.severity == "error" for problem in problems)
    if count := errors or len(problems):
        badge = QRectF(centre.x() - 8, centre.y() - 8, 16, 16)
        shape(painter, badge, 8 if errors else 3, colours.error if errors else colours.warning, None)
        write(painter, badge, str(count) if 1 < count < 100 else "!", "tag", colours.on_colour, CENTRE)
