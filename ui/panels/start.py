"""The page that the editor starts on: ways to begin, recent files, and a gallery of the examples."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPixmap, QRegion, QResizeEvent
from PySide6.QtWidgets import (
    QLabel,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from mdd_gpu import __version__
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.ui.manual import FOLDER
from mdd_gpu.ui.panels.message_list import MessageList
from mdd_gpu.ui.theme import icon, plain_tip, theme
from mdd_gpu.ui.widgets import button, column, row, text_label

_Index = QModelIndex | QPersistentModelIndex
_LEAST_CARD_WIDTH, _PICTURE_HEIGHT, _GAP = 230, 124, 7


@cache
def _about(example: str) -> tuple[str, QPixmap]:
    """Read when its card is first painted, which keeps the start short."""
    summary = " ".join(load(example_path(example)).application.doc.split())
    picture = QPixmap(FOLDER / "pictures" / f"result-{example}.png")
    drawn = QRegion(picture.createMaskFromColor(QColor("white"))).boundingRect()
    return summary, picture.copy(drawn)


class _Cards(QStyledItemDelegate):
    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self.view = view

    def sizeHint(self, _option: QStyleOptionViewItem, _index: _Index) -> QSize:
        return self.view.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        colours, card = theme(), option.rect.adjusted(1, 1, -2 * _GAP, -2 * _GAP)
        summary, picture = _about(index.data())
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillPath(outline, QColor(colours.surface))
        frame = QRect(card.left(), card.top(), card.width(), _PICTURE_HEIGHT)
        painter.save()
        painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
        self._paint_picture(painter, frame, picture)
        painter.restore()
        words, line = card.adjusted(10, _PICTURE_HEIGHT + 8, -10, -6), option.fontMetrics.lineSpacing()
        painter.setPen(QColor(colours.faint))
        short = option.fontMetrics.elidedText(summary, Qt.TextElideMode.ElideRight, words.width() * 5 // 2)
        painter.drawText(words.adjusted(0, line + 3, 0, 0), Qt.TextFlag.TextWordWrap, short)
        bold = QFont(option.font)
        bold.setBold(True)
        painter.setFont(bold)
        painter.setPen(QColor(colours.text))
        painter.drawText(words, 0, index.data())
        is_lit = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        painter.strokePath(outline, QPen(QColor(colours.accent), 2) if is_lit else QPen(QColor(colours.line)))
        painter.restore()

    def _paint_picture(self, painter: QPainter, frame: QRect, picture: QPixmap) -> None:
        if picture.isNull():
            painter.fillRect(frame, QColor(theme().hover))
            icon("device").paint(painter, frame.adjusted(0, 36, 0, -36))
            return
        painter.fillRect(frame, QColor("white"))
        if picture.toImage().pixelColor(0, picture.height() - 1) == QColor("white"):  # a plot or a number
            size = picture.size().boundedTo(
                picture.size().scaled(frame.size() * 0.92, Qt.AspectRatioMode.KeepAspectRatio)
            )
        else:
            size = picture.size().scaled(frame.size() * 1.02, Qt.AspectRatioMode.KeepAspectRatioByExpanding)
        box = QRect(frame.topLeft(), size)
        box.moveCenter(frame.center())
        painter.setClipRect(frame, Qt.ClipOperation.IntersectClip)
        painter.drawPixmap(box, picture)


class _Gallery(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Examples")
        self.setProperty("flat", True)
        self.setItemDelegate(_Cards(self))
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        paths = example_paths()
        self.addItems(sorted(paths, key=lambda name: paths[name].stat().st_size))  # simplest first

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.viewport().width() - 2
        height = _PICTURE_HEIGHT + 4 * self.fontMetrics().lineSpacing() + 20 + 2 * _GAP
        self.setGridSize(QSize(width // max(width // _LEAST_CARD_WIDTH, 1), height))
        self.verticalScrollBar().setSingleStep(24)
        super().resizeEvent(event)


def _heading(text: str, scale: float) -> QLabel:
    label = text_label(text, bold=True)
    font = label.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    label.setFont(font)
    return label


class StartPage(QWidget):
    new_requested = Signal()
    open_requested = Signal()
    import_requested = Signal()
    tutorial_requested = Signal()
    example_chosen = Signal(str)
    file_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._recent_paths: list[Path] = []
        self.new_button = button("New Model", self.new_requested.emit, icon="plus", primary=True)
        self.tutorial_button = button("Tutorial", self.tutorial_requested.emit, icon="school-outline")
        buttons = column(
            self.new_button,
            button("Open…", self.open_requested.emit, icon="folder-open-outline"),
            button("Import C or CUDA…", self.import_requested.emit, icon="language-c"),
            self.tutorial_button,
        )
        self.examples = _Gallery()
        self.recent = MessageList("Recent files", empty="Models that you open or save appear here.")
        self.recent.setProperty("flat", True)
        for view in (self.examples, self.recent):
            view.itemClicked.connect(self._choose)
            view.itemActivated.connect(self._choose)
        motto = "Draw kernels and their data. Get CUDA, and run it with or without a GPU."
        side = QWidget()
        side.setFixedWidth(260)
        side.setLayout(
            left := column(
                _heading("mdd-gpu", 2.6),
                text_label(motto, faint=True, wrap=True),
                buttons,
                _heading("Recent files", 1.15),
                self.recent,
                text_label(f"Version {__version__}", faint=True),
            )
        )
        left.setSpacing(14)
        left.insertSpacing(3, 10)
        right = column(_heading("Start from an example", 1.4), self.examples)
        right.setSpacing(14)
        right.setContentsMargins(0, 12, 0, 0)
        self.setLayout(page := row(side, right))
        page.setContentsMargins(32, 24, 12, 8)
        page.setSpacing(36)

    def fill(self, recent: Iterable[Path]) -> None:
        self.recent.clear()
        self._recent_paths = list(recent)
        for path in self._recent_paths:
            folder = self.fontMetrics().elidedText(str(path.parent), Qt.TextElideMode.ElideLeft, 205)
            self.recent.add("Application", path.name, folder).setToolTip(plain_tip(str(path)))

    def _choose(self, item: QListWidgetItem) -> None:
        if self.isVisible() and item.listWidget() is self.examples:
            self.example_chosen.emit(item.text())
        elif self.isVisible():
            self.file_chosen.emit(self._recent_paths[self.recent.row(item)])
