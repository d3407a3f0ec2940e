"""Searchable lists: the palette, and the pop-up for quick-add and find."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from mdd_gpu.ui.diagram.canvas import ENTRY_MIME_TYPE
from mdd_gpu.ui.panels.widgets import column
from mdd_gpu.ui.theme import faded, icon, plain_tip, theme

_MOST_SHOWN = 200
_VALUE = Qt.ItemDataRole.UserRole


class Option(NamedTuple):
    title: str
    look: str
    value: object
    group: str = ""
    tip: str = ""
    also: str = ""  # more text that a search looks at


class _DraggableList(QListWidget):
    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(ENTRY_MIME_TYPE, items[0].text().encode(errors="replace"))
        return data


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
        self.list.setSpacing(1)
        self.list.setDragEnabled(parent is None)  # a pop-up has nowhere to drag to
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.search, self.list, margin=4))
        self.search.textChanged.connect(self.refill)
        self.search.installEventFilter(self)
        self.list.itemActivated.connect(self._choose)

    def offer(self, options: Iterable[Option]) -> None:
        self.options = list(options)
        self.refill()

    def refill(self) -> None:
        """Titles that start with the search come first, then titles that hold it, then the rest."""
        text = self.search.text().strip().lower()
        ranked = []
        for index, option in enumerate(self.options):
            title = option.title.lower()
            if all(word in title or word in option.also.lower() for word in text.split()):
                ranked.append((not title.startswith(text), text not in title, index))
        self.list.clear()
        group = ""
        for *_, index in islice(sorted(ranked), _MOST_SHOWN):
            option = self.options[index]
            if option.group != group and not text:
                group = option.group
                heading = QListWidgetItem(group, self.list)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setForeground(faded(theme().faint, 1))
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


class Picker(SearchList):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("", parent)
        self.setWindowFlags(Qt.WindowType.Popup)
        self.setFrameShape(QFrame.Shape.StyledPanel)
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
        self.offer(options)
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
