"""Offers the names that the word at the cursor can become."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QCompleter, QPlainTextEdit

from mdd_gpu.ui.text.lines import selection

_SHORTEST_WORD = 3  # that is completed without being asked


def line_so_far(editor: QPlainTextEdit) -> str:
    cursor = editor.textCursor()
    return selection(editor.document(), cursor.block().position(), cursor.position()).selectedText()


class Completion(QCompleter):
    """`names` is asked only when a list may be shown. After one of the `triggers`, a list always is."""

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor)
        self.editor = editor
        self.names: Callable[[], Iterable[str]] = tuple
        self.triggers = ""
        self._model = QStringListModel(self)
        self.setModel(self._model)
        self.setWidget(editor)
        self.activated.connect(self._insert)

    @property
    def choices(self) -> QAbstractItemView:
        popup = self.popup()
        assert popup is not None
        return popup

    def _word_so_far(self) -> str:
        return re.split(r"\W", line_so_far(self.editor))[-1]

    def _insert(self, name: str) -> None:
        self.editor.insertPlainText(name[len(self._word_so_far()) :])

    def takes(self, event: QKeyEvent) -> bool:
        """Whether the key was meant for the open list."""
        if not self.choices.isVisible():
            return False
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Tab:
            self.choices.hide()
            self._insert(self.choices.currentIndex().data() or self.currentCompletion())
            return True
        if event.key() == Qt.Key.Key_Escape or (is_enter and self.choices.currentIndex().isValid()):
            event.ignore()  # QCompleter then acts on it
            return True
        return False

    def follow(self, typed: str, comment_sign: str) -> None:
        word, line = self._word_so_far(), line_so_far(self.editor)
        is_wanted = len(word) >= _SHORTEST_WORD or self.choices.isVisible()
        continues_word = word and word.endswith(typed) and is_wanted and comment_sign not in line
        if typed and (continues_word or typed in self.triggers):
            self.offer()
        else:
            self.choices.hide()

    def offer(self) -> None:
        word = self._word_so_far()
        names = [name for name in dict.fromkeys(self.names()) if name.startswith(word)]
        if not names or word in names or self.editor.isReadOnly():
            self.choices.hide()
            return
        self._model.setStringList(names)
        self.setCompletionPrefix(word)
        box = self.editor.cursorRect().translated(self.editor.viewport().pos())
        box.setWidth(240)
        self.complete(box)
