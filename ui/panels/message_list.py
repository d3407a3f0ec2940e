"""A list whose rows have an icon, wrapped text, fainter details below it, and perhaps a button."""

from __future__ import annotations

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from mdd_gpu.ui.theme import icon, theme

DETAILS, _OFFER = Qt.ItemDataRole.AccessibleDescriptionRole, Qt.ItemDataRole.UserRole
_Index = QModelIndex | QPersistentModelIndex
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextExpandTabs
_MARGIN, _INDENT = 5, 30


class _Rows(QStyledItemDelegate):
    def __init__(self, view: MessageList) -> None:
        super().__init__(view)
        self.view = view

    def parts(self, index: _Index, top: int) -> tuple[QRect, QRect, QRect]:
        """Where the text, the details and the button are."""
        metrics, width = self.view.fontMetrics(), self.view.viewport().width()
        words = index.data(_OFFER)
        room = max(width - _INDENT - _MARGIN, 40)
        offer = (
            QRect(0, 0, min(metrics.horizontalAdvance(words) + 20, room), metrics.height() + 8)
            if words
            else QRect()
        )
        is_beside = offer.width() < room * 2 // 5
        if is_beside:
            room -= offer.width() + _MARGIN

        def box(text: str, y: int) -> QRect:
            height = metrics.boundingRect(QRect(0, 0, room, 0), _WRAPPED, text).height() if text else 0
            return QRect(_INDENT, y, room, height)

        text = box(index.data(), top + _MARGIN)
        details = box(index.data(DETAILS), text.bottom() + 2)
        if is_beside:
            offer.moveTo(text.right() + _MARGIN, text.top())
        else:
            offer.moveTo(_INDENT, details.bottom() + 4)
        return text, details, offer

    def sizeHint(self, _option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(0, max(part.bottom() for part in self.parts(index, 0)) + _MARGIN + 1)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        colours, row = theme(), option.rect
        text, details, offer = self.parts(index, row.top())
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(row, QColor(colours.chosen))
        painter.setPen(QColor(colours.hover))
        painter.drawLine(row.bottomLeft(), row.bottomRight())
        self.view.item(index.row()).icon().paint(painter, QRect(6, text.top() - 1, 18, 18))
        painter.setPen(QColor(colours.text))
        painter.drawText(text, _WRAPPED, index.data())
        painter.setPen(QColor(colours.faint))
        painter.drawText(details, _WRAPPED, index.data(DETAILS))
        if offer.isValid():
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.accent))
            painter.setBrush(QColor(colours.surface))
            painter.drawRoundedRect(offer.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            elide = Qt.TextElideMode.ElideRight
            words = option.fontMetrics.elidedText(index.data(_OFFER), elide, offer.width() - 12)
            painter.drawText(offer, Qt.AlignmentFlag.AlignCenter, words)
        painter.restore()


class MessageList(QListWidget):
    offer_taken = Signal(int)  # the row whose button was clicked

    def __init__(self, name: str, *, empty: str = "") -> None:
        super().__init__()
        self.empty = empty
        self._rows = _Rows(self)
        self.setItemDelegate(self._rows)
        self.setAccessibleName(name)
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setLayoutMode(QListWidget.LayoutMode.Batched)  # measuring hundreds of rows would hold up a key

    def add(self, look: str, text: str, details: str = "", offer: str = "") -> QListWidgetItem:
        item = QListWidgetItem(icon(look), text)
        item.setData(DETAILS, details)
        item.setData(_OFFER, offer)
        self.addItem(item)
        return item

    def offer_box(self, row: int) -> QRect:
        index = self.model().index(row, 0)
        return self._rows.parts(index, self.visualRect(index).top())[2]

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        row = self.indexAt(point).row()
        is_on_offer = row >= 0 and row == self.currentRow() and self.offer_box(row).contains(point)
        if is_on_offer and event.button() == Qt.MouseButton.LeftButton:
            self.setState(QListWidget.State.NoState)
            self.offer_taken.emit(row)
        else:
            super().mouseReleaseEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.count():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().faint))
                room = self.viewport().rect().adjusted(12, 0, -12, 0)
                painter.drawText(room, Qt.AlignmentFlag.AlignCenter | _WRAPPED, self.empty)
