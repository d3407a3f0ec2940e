"""Searchable lists: the palette, and the pop-up for quick-add and find."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import (
    QEvent,
    QMimeData,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from mdd_gpu.ui.diagram.canvas import ENTRY_MIME_TYPE
from mdd_gpu.ui.editing.catalogue import Entry
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import has_icon, icon, plain_tip, theme
from mdd_gpu.ui.widgets import WhenShown, column

_MOST_SHOWN = 200
_VALUE = Qt.ItemDataRole.UserRole
_READY_LOOKS = {
    "Apply a function": "Map",
    "Running sum": "Scan",
    **dict.fromkeys(("Sum", "Product", "Minimum", "Maximum", "Argmin", "Argmax"), "Reduce"),
}


class Option(NamedTuple):
    title: str
    look: str
    value: object
    group: str = ""
    tip: str = ""
    also: str = ""  # more text that a search looks at


def _appearance(option: Option) -> Option:
    return option._replace(value=None)


def option_for(entry: Entry) -> Option:
    words = entry.title.split()
    looks = (entry.title.title().replace(" ", ""), words[0], _READY_LOOKS.get(entry.title, ""))
    look = next(filter(has_icon, looks), entry.look)
    return Option(entry.title, look, entry, entry.group, entry.help, entry.help)


class _DraggableList(QListWidget):
    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(ENTRY_MIME_TYPE, items[0].text().encode(errors="replace"))
        return data


class _Roomy(QStyledItemDelegate):
    """Gives rows some air, and headings a colour that can be read although they cannot be chosen."""

    def sizeHint(self, option: QStyleOptionViewItem, _index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, option.fontMetrics.height() + 7)

    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().initStyleOption(option, index)
        if index.data(_VALUE) is None:
            option.palette.setColor(QPalette.ColorRole.Text, theme().faint)


class SearchList(QFrame):
    chosen = Signal(object)

    def __init__(self, prompt: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.options: list[Option] = []
        self.search = QLineEdit(placeholderText=prompt, clearButtonEnabled=True)
        self.search.setAccessibleName(prompt)
        self.list = _DraggableList()
        self.list.setAccessibleName(prompt)
        self.list.setIconSize(QSize(18, 18))
        self.list.setProperty("flat", True)
        self.list.setItemDelegate(_Roomy(self.list))
        self.list.setSpacing(1)
        self.list.setDragEnabled(parent is None)  # a pop-up has nowhere to drag to
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.search, self.list, margin=4))
        self.search.textChanged.connect(self.refill)
        self.search.installEventFilter(self)
        self.list.itemActivated.connect(self._choose)

    def offer(self, options: Iterable[Option]) -> None:
        before, self.options = self.options, list(options)
        if list(map(_appearance, before)) != list(map(_appearance, self.options)):
            position = self.list.verticalScrollBar().value()
            self.refill()
            self.list.doItemsLayout()
            self.list.verticalScrollBar().setValue(position)

    def refill(self) -> None:
        """Titles that start with the search come first, then titles that hold it, then the rest."""
        text = self.search.text().strip().lower()
        ranked = []
        for index, option in enumerate(self.options):
            title = option.title.lower()
            if all(word in title or word in option.also.lower() for word in text.split()):
                ranked.append((not title.startswith(text), text not in title, index))
        self.list.clear()
        group, heading_font = "", self.font()
        heading_font.setBold(True)
        for *_, index in islice(sorted(ranked), _MOST_SHOWN):
            option = self.options[index]
            if option.group != group and not text:
                group = option.group
                heading = QListWidgetItem(group, self.list)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setFont(heading_font)
                heading.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
            item = QListWidgetItem(icon(option.look), option.title, self.list)
            item.setData(_VALUE, index)
            item.setToolTip(plain_tip(option.tip))
        if text:
            self.list.setCurrentRow(0)

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item and item.data(_VALUE) is not None:
            self.chosen.emit(self.options[item.data(_VALUE)].value)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
                QApplication.sendEvent(self.list, event)
                return True
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self._choose(self.list.currentItem())
                return True
        return super().eventFilter(watched, event)


class Palette(SearchList):
    def __init__(self, session: Session, options: Callable[[], Iterable[Option]]) -> None:
        super().__init__("Search the palette")
        fill = WhenShown(self, lambda: self.offer(options()))
        later = QTimer(self, singleShot=True, interval=120)
        later.timeout.connect(fill.request)
        session.changed.connect(lambda only_text: only_text or later.start())
        session.routine_shown.connect(fill.request)


class Picker(SearchList):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("", parent)
        self.setWindowFlags(Qt.WindowType.Popup)
        self.setObjectName("picker")
        self.resize(320, 380)
        self._action: Callable[[object], object] = lambda _: None
        self.list.itemClicked.connect(self._choose)
        self.chosen.connect(self._finish)

    def pop_up(
        self, prompt: str, options: Iterable[Option], at: QPoint, action: Callable[[object], object]
    ) -> None:
        self._action = action
        self.search.clear()
        self.search.setPlaceholderText(prompt)
        self.options = list(options)
        self.refill()
        room = self.screen().availableGeometry()
        self.move(
            min(at.x(), room.right() - self.width()),
            max(min(at.y(), room.bottom() - self.height()), room.top()),
        )
        self.show()
        self.search.setFocus()

    def _finish(self, value: object) -> None:
        if self.isVisible():
            self.hide()
            self._action(value)
