"""The generated code, kept current, and linked both ways to the elements that it comes from."""

from __future__ import annotations

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent, QTextCharFormat, QTextCursor, QTextFormat
from PySide6.QtWidgets import QTextEdit, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import lineage
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.widgets import Choice, column, row, text_label
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import faded, theme

_MOST_MARKED = 400


class _Listing(CodeText):
    line_clicked = Signal(int)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self.line_clicked.emit(self.textCursor().blockNumber() + 1)


class GeneratedCode(QWidget):
    picked = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._content = b""
        self._is_picking = False
        self.target = Choice("Target", *session.targets)
        self.file = Choice("File")
        self.notice = text_label("The code appears when the model has no errors.", faint=True, wrap=True)
        self.text = _Listing()
        self.text.setAccessibleName("Generated code")
        self.text.setReadOnly(True)
        self.text.setTextInteractionFlags(
            self.text.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        top = row(self.target, self.file)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.notice, self.text, margin=4))
        self.target.currentTextChanged.connect(session.choose_target)
        session.target_chosen.connect(self.target.setCurrentText)
        self.file.currentTextChanged.connect(self._show_file)
        self.text.line_clicked.connect(self._pick)
        session.opened.connect(self._list_targets)
        session.analysed.connect(self.refresh)
        session.selected.connect(self._follow)

    def _list_targets(self) -> None:
        with QSignalBlocker(self.target):
            self.target.clear()
            self.target.addItems(self.session.targets)
            self.target.setCurrentText(self.session.target)

    def showEvent(self, _event: QShowEvent) -> None:
        self.refresh()
        self._follow()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        names = list(self.session.answer.files)
        self.notice.setVisible(not names)
        self.text.setEnabled(bool(names))
        if names and names != [self.file.itemText(index) for index in range(self.file.count())]:
            current = self.file.currentText()
            with QSignalBlocker(self.file):
                self.file.clear()
                self.file.addItems(names)
                self.file.setCurrentText(current if current in names else "kernels.cu")
        if names or not self.session.answer.diagnostics:  # during errors, the last good code stays, greyed
            self._show_file()

    def _show_file(self) -> None:
        name = self.file.currentText()
        content = self.session.answer.files.get(name, b"")
        if content != self._content:
            self._content, scrolled = content, self.text.verticalScrollBar().value()
            suffix = name.rpartition(".")[2]
            self.text.highlighter.language = {"py": "python", "txt": "python", "md": ""}.get(suffix, "c++")
            self.text.show_text(content.decode(errors="replace"))
            self.text.verticalScrollBar().setValue(scrolled)
        self._mark()

    def lines_of_selection(self, file: str) -> list[tuple[int, int]]:
        """Of each selected element, or else of the nearest one around it that has lines anywhere."""
        ids, spans = self.session.answered_for.keys, self.session.answer.spans
        known = {key for each in spans.values() for key, _, _ in each}
        wanted = set()
        for element in self.session.selection:
            wanted.add(next((ids[each] for each in lineage(element) if ids.get(each) in known), ""))
            if isinstance(element, mm.Launch) and element.kernel in ids and element.kernel:
                wanted.add(ids[element.kernel])
        return sorted((first, last) for key, first, last in spans.get(file, ()) if key in wanted)

    def _mark(self) -> None:
        style = QTextCharFormat()
        style.setBackground(faded(theme().accent, 0.13))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        lines = {
            n
            for first, last in self.lines_of_selection(self.file.currentText())
            for n in range(first, last + 1)
        }
        marks = []
        for line in sorted(lines)[:_MOST_MARKED]:
            marks.append(mark := QTextEdit.ExtraSelection())
            mark.cursor, mark.format = QTextCursor(self.text.document().findBlockByNumber(line - 1)), style
        self.text.setExtraSelections(marks)

    def _follow(self) -> None:
        if not self.isVisible():
            return
        if not self._is_picking:
            files = [self.file.currentText(), "kernels.cu", "routines.cu", *self.session.answer.spans]
            if name := next((name for name in files if self.lines_of_selection(name)), None):
                self.file.setCurrentText(name)
                self.text.verticalScrollBar().setValue(self.lines_of_selection(name)[0][0] - 4)
        self._mark()

    def _pick(self, line: int) -> None:
        spans = self.session.answer.spans.get(self.file.currentText(), ())
        key = next((key for key, first, last in spans if first <= line <= last), "")
        if element := self.session.element_for(key):
            self._is_picking = True
            self.picked.emit(element)
            self._is_picking = False
