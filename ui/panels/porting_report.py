"""The porting report of an imported program, beside its source."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextCursor, QTextFormat
from PySide6.QtWidgets import QSplitter, QTextEdit, QWidget

from mdd_gpu.importer import report
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.message_list import MessageList
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import theme
from mdd_gpu.ui.widgets import column, text_label

_LOOKS = {"kernel": "device", "stencil": "Stencil", "device task": "device", "routine": "Routine"}
_LOOKS |= dict.fromkeys(("needless copy", "not drawn"), "warning")


class PortingReport(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.report = report.Report((), {})
        self.has_report = False
        self._file: str | None = None
        self.summary, self.list, self.source = text_label(wrap=True), MessageList("Loops"), CodeText()
        self.source.setReadOnly(True)
        self.source.setAccessibleName("Imported source")
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(self.source)
        halves.addWidget(self.list)
        halves.setSizes([500, 500])
        layout = column(self.summary, halves, margin=4)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.list.currentRowChanged.connect(self._show_loop)
        self.source.cursorPositionChanged.connect(self._follow_cursor)
        session.opened.connect(self.load)

    def load(self) -> None:
        self.report, self._file = report.Report((), {}), None
        self.list.clear()
        self.source.show_text("")
        path = self.session.path and report.path_beside(self.session.path)
        self.has_report = bool(path and path.exists())
        try:
            self.report = report.load(path) if path and self.has_report else self.report
            hint = "File → Import C or CUDA makes a model from a program, and a report of what it found"
            self.summary.setText(f"{self.report.summary if self.has_report else hint}.")
        except MddError as error:
            self.summary.setText(str(error))
        for loop in self.report.loops:
            lines = [*report.describe(loop), *(f"warning: {warning}" for warning in loop.warnings)]
            look = _LOOKS.get(loop.verdict, "host") if not loop.worth or loop.worth.can_pay else "host"
            look = "warning" if loop.warnings else look
            self.list.add(look, f"{loop.file}:{loop.line}: {loop.verdict}: {loop.reason}", "\n".join(lines))
        self.list.setCurrentRow(0)

    def _show_loop(self, row: int) -> None:
        if not 0 <= row < len(self.report.loops):
            return
        loop, document = self.report.loops[row], self.source.document()
        if loop.file != self._file:
            self._file = None
            self.source.show_text(self.report.sources.get(loop.file, ""))
            self._file = loop.file
        cursor = QTextCursor(document.findBlockByNumber(min(max(loop.line, 1), document.blockCount()) - 1))
        mark, colour = QTextEdit.ExtraSelection(), QColor(theme().device)
        colour.setAlpha(60)
        mark.cursor = cursor
        mark.format.setBackground(colour)
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.source.setExtraSelections([mark])
        if self.source.textCursor().block() != cursor.block():
            self.source.setTextCursor(cursor)
            self.source.centerCursor()
        routines = self.session.application.routines
        if self.isVisible() and (routine := next((r for r in routines if r.name == loop.routine), None)):
            self.session.show_routine(routine)

    def _follow_cursor(self) -> None:
        here = (self._file, self.source.textCursor().blockNumber() + 1)
        rows = [row for row, loop in enumerate(self.report.loops) if (loop.file, loop.line) == here]
        if rows and self.list.currentRow() not in rows:
            self.list.setCurrentRow(rows[0])
