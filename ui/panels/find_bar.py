"""Find and replace, above a text."""

from __future__ import annotations

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit, QWidget

from mdd_gpu.ui.text import lines
from mdd_gpu.ui.widgets import column, flat_button, row, text_label

_MOST_MARKED = 500


class FindBar(QFrame):
    """What is sought and what replaces it are plain text."""

    rearranged = Signal()
    found = Signal(list)  # cursors

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor)
        self.editor = editor
        self.setAutoFillBackground(True)
        self.sought, self.replacement = (
            QLineEdit(placeholderText="Find"),
            QLineEdit(placeholderText="Replace"),
        )
        self.sought.setAccessibleName("Find")
        self.replacement.setAccessibleName("Replace with")
        self.match_case, self.whole_words = (
            flat_button("", "Match case", icon="format-letter-case"),
            flat_button("", "Whole words", icon="format-letter-matches"),
        )
        for option in (self.match_case, self.whole_words):
            option.setCheckable(True)
            option.clicked.connect(self._search)
        self.match_case.setChecked(True)
        self.count = text_label(faint=True)
        self.replace_all_button = flat_button("All", "Replace all (Ctrl+Enter)", self.replace_all)
        self._replacing = QWidget()
        replace_one = flat_button("Replace", "Replace, and find the next (Enter)", self.replace_one)
        self._replacing.setLayout(row(self.replacement, replace_one, self.replace_all_button))
        finding = row(
            self.sought,
            self.count,
            self.match_case,
            self.whole_words,
            flat_button("", "Previous (Shift+F3)", lambda: self.step(backwards=True), icon="arrow-up"),
            flat_button("", "Next (F3)", self.step, icon="arrow-down"),
            flat_button("", "Close (Esc)", self.dismiss, icon="close"),
        )
        finding.setSpacing(2)
        self.setLayout(column(finding, self._replacing, margin=3))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or a click on a button would go on to the text
        self.setFocusProxy(self.sought)
        self.sought.textEdited.connect(self._search)
        self.hide()

    def start(self, *, replacing: bool) -> None:
        selected = self.editor.textCursor().selectedText()
        if selected and "\u2029" not in selected:
            self.sought.setText(selected)
        self._replacing.setVisible(replacing and not self.editor.isReadOnly())
        self.show()
        self.rearranged.emit()
        self.sought.setFocus()
        self.sought.selectAll()
        self.refresh()

    def dismiss(self) -> None:
        self.editor.setFocus()
        self.hide()
        self.found.emit([])
        self.rearranged.emit()

    def _pattern(self) -> re.Pattern[str]:
        sought = re.escape(self.sought.text()) or "(?!)"
        if self.whole_words.isChecked():
            sought = rf"(?<!\w){sought}(?!\w)"
        return re.compile(sought, re.NOFLAG if self.match_case.isChecked() else re.IGNORECASE)

    def _matches(self) -> list[tuple[int, int]]:
        """As positions in the document."""
        text, places, offset, position = lines.text_of(self.editor.document()), [], 0, 0
        for match in self._pattern().finditer(text):
            position += lines.utf16_length(text[offset : match.start()])
            places.append((position, position + lines.utf16_length(match[0])))
            offset = match.start()
        return places

    def _selected(self) -> tuple[int, int]:
        cursor = self.editor.textCursor()
        return cursor.selectionStart(), cursor.selectionEnd()

    def refresh(self) -> None:
        if self.isHidden():
            return
        matches, selected = self._matches(), self._selected()
        current = matches.index(selected) + 1 if selected in matches else 0
        words = f"{current:,} of {len(matches):,}" if current else f"{len(matches):,} found"
        self.count.setText(words if self.sought.text() else "")
        near = matches[max(current - _MOST_MARKED // 2, 0) :][:_MOST_MARKED]
        self.found.emit([lines.selection(self.editor.document(), *match) for match in near])

    def _search(self) -> None:
        cursor = self.editor.textCursor()
        cursor.setPosition(cursor.selectionStart(), QTextCursor.MoveMode.MoveAnchor)
        self.editor.setTextCursor(cursor)
        self.step()

    def step(self, *, backwards: bool = False) -> None:
        """To the next match, and from the last to the first."""
        matches, (start, end) = self._matches(), self._selected()
        if backwards:
            ahead = [match for match in matches if match[1] <= start][::-1] or matches[::-1]
        else:
            ahead = [match for match in matches if match[0] >= end] or matches
        if ahead:
            self.editor.setTextCursor(lines.selection(self.editor.document(), *ahead[0]))
        self.refresh()

    def replace_one(self) -> None:
        if self._selected() in self._matches() and not self.editor.isReadOnly():
            self.editor.insertPlainText(self.replacement.text())
        self.step()

    def replace_all(self) -> None:
        if self.editor.isReadOnly():
            return
        document, replacement = self.editor.document(), self.replacement.text()
        text, count = self._pattern().subn(lambda _: replacement, lines.text_of(document))
        line, column_number = (
            self.editor.textCursor().blockNumber(),
            self.editor.textCursor().positionInBlock(),
        )
        lines.replace_difference(document, text)
        self.editor.setTextCursor(lines.cursor_at(document, line + 1, column_number + 1))
        self.refresh()
        self.count.setText(f"{count:,} replaced")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Takes every key that its fields leave, or the text below would get it."""
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif is_enter and self.replacement.hasFocus() and control:
            self.replace_all()
        elif is_enter and self.replacement.hasFocus():
            self.replace_one()
        elif is_enter or event.key() == Qt.Key.Key_F3:
            self.step(backwards=shift)
        elif control and event.key() in (Qt.Key.Key_F, Qt.Key.Key_H):
            self.start(replacing=event.key() == Qt.Key.Key_H)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """A text would keep Tab for itself."""
        fields = [field for field in (self.sought, self.replacement, self.editor) if field.isVisible()]
        current = 1 if self.replacement.hasFocus() else 0
        fields[current + (1 if forwards else -1)].setFocus(Qt.FocusReason.TabFocusReason)
        return True
