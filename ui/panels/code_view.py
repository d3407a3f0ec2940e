"""How code is shown: colours, line numbers, marked lines, problems, and figures beside the lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRect, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QFont,
    QHelpEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QTextEdit, QToolTip, QWidget

from mdd_gpu.ui.panels.find_bar import FindBar
from mdd_gpu.ui.text import lines
from mdd_gpu.ui.text.colouring import Language
from mdd_gpu.ui.text.highlighter import Highlighter
from mdd_gpu.ui.theme import code_font, faded, plain_tip, theme

_PAD = 6


class Problem(NamedTuple):
    line: int
    column: int  # 0 for the whole line
    message: str
    severity: str = "error"

    @property
    def colour(self) -> QColor:
        return QColor(theme().error if self.severity == "error" else theme().warning)


class Figure(NamedTuple):
    words: str
    share: float  # the length of its bar, up to 1
    is_wasteful: bool = False


class _Margin(QWidget):
    def __init__(self, view: CodeView, paint_line: Callable[[QPainter, QRect, int], None]) -> None:
        super().__init__(view)
        self.view, self.paint_line = view, paint_line

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            for block, top in self.view.visible_blocks():
                box = QRect(0, top, self.width(), self.view.fontMetrics().height())
                self.paint_line(painter, box, block.blockNumber() + 1)


class CodeView(QPlainTextEdit):
    def __init__(self, language: Language) -> None:
        super().__init__()
        self.problems: list[Problem] = []
        self.figures: Mapping[int, Figure] = {}  # by line
        self.marked_lines: list[range] = []
        self._underlines: list[tuple[QTextCursor, Problem]] = []
        self._matches: list[QTextCursor] = []
        self._theme = theme()
        self.highlighter = Highlighter(self.document(), language)
        self.numbers, self.figure_margin = (
            _Margin(self, self._paint_number),
            _Margin(self, self._paint_figure),
        )
        self.find_bar = FindBar(self)
        font = code_font()
        font.setPointSizeF(self.font().pointSizeF())
        self.setFont(font)
        for widget in (self.find_bar, self.figure_margin):
            widget.setFont(QFont(QApplication.font().family()))
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(len(lines.INDENT) * self.fontMetrics().horizontalAdvance(" "))
        self._colour_soon = QTimer(self, singleShot=True, interval=0)
        self._colour_soon.timeout.connect(self._colour_visible)
        self.blockCountChanged.connect(self._count_lines)
        self.updateRequest.connect(self._update_margins)
        self.verticalScrollBar().valueChanged.connect(self._colour_visible)
        self.find_bar.rearranged.connect(self._place_margins)
        self.find_bar.found.connect(self._show_matches)

    def visible_blocks(self) -> Iterator[tuple[QTextBlock, int]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            top = round(self.blockBoundingGeometry(block).translated(self.contentOffset()).top())
            if top > self.viewport().height():
                return
            yield block, top
            block = block.next()

    # What it is told to show

    def mark_lines(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Each from its first line to its last."""
        self.marked_lines = [range(first, last + 1) for first, last in ranges]
        self.viewport().update()

    def show_problems(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        self._underlines = [(self._word_of(problem), problem) for problem in self.problems]
        self._show_selections()
        self.viewport().update()

    def show_figures(self, figures: Mapping[int, Figure]) -> None:
        self.figures = figures
        self._place_margins()
        self.figure_margin.update()

    def _word_of(self, problem: Problem) -> QTextCursor:
        cursor = lines.cursor_at(self.document(), problem.line, problem.column)
        rest = cursor.block().text()[max(problem.column - 1, 0) :]
        word = re.match(r"\w+|." if problem.column else ".+", rest)
        length = lines.utf16_length(word[0]) if word else -min(cursor.positionInBlock(), 2)
        return lines.selection(self.document(), cursor.position(), cursor.position() + length)

    def _show_matches(self, matches: list[QTextCursor]) -> None:
        self._matches = matches
        self._show_selections()

    def _show_selections(self) -> None:
        styled = []
        for cursor, problem in self._underlines:
            style = QTextCharFormat()
            style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            style.setUnderlineColor(problem.colour)
            styled.append((cursor, style))
        found = QTextCharFormat()
        found.setBackground(faded(theme().warning, 0.3))
        selections = []
        for cursor, style in [*styled, *((match, found) for match in self._matches)]:
            selections.append(selection := QTextEdit.ExtraSelection())
            selection.cursor, selection.format = cursor, style
        self.setExtraSelections(selections)

    def _problems_on(self, line: int) -> list[Problem]:
        """A problem moves with its word while lines are added above it."""
        return [problem for cursor, problem in self._underlines if cursor.blockNumber() + 1 == line]

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not (self.marked_lines or self.problems):
            return
        metrics, width = self.fontMetrics(), self.viewport().width()
        with QPainter(self.viewport()) as painter:
            for block, top in self.visible_blocks():
                line, height = block.blockNumber() + 1, round(self.blockBoundingRect(block).height())
                if any(line in marked for marked in self.marked_lines):
                    painter.fillRect(0, top, width, height, faded(theme().accent, 0.13))
                for problem in self._problems_on(line)[:1]:
                    end = QTextCursor(block)
                    end.movePosition(QTextCursor.MoveOperation.EndOfBlock)
                    left = self.cursorRect(end).right() + 3 * _PAD
                    words = metrics.elidedText(problem.message, Qt.TextElideMode.ElideRight, width - left)
                    painter.setPen(problem.colour)
                    painter.drawText(left, top + metrics.ascent(), words)

    def _paint_number(self, painter: QPainter, box: QRect, line: int) -> None:
        problems = self._problems_on(line)
        painter.setPen(problems[0].colour if problems else QColor(theme().faint))
        if problems:
            painter.fillRect(0, box.top(), 3, box.height(), problems[0].colour)
        painter.drawText(box.adjusted(0, 0, -_PAD, 0), Qt.AlignmentFlag.AlignRight, str(line))

    def _paint_figure(self, painter: QPainter, box: QRect, line: int) -> None:
        if figure := self.figures.get(line):
            colour = theme().warning if figure.is_wasteful else theme().device
            bar = QRect(0, box.top() + 1, max(round(box.width() * figure.share), 2), box.height() - 2)
            painter.fillRect(bar, faded(colour, 0.25))
            inside = box.adjusted(_PAD, 0, 0, 0)
            words = painter.fontMetrics().elidedText(
                figure.words, Qt.TextElideMode.ElideRight, inside.width()
            )
            painter.setPen(QColor(theme().text))
            painter.drawText(inside, Qt.AlignmentFlag.AlignVCenter, words)

    def _update_margins(self) -> None:
        self.numbers.update()
        self.figure_margin.update()

    def _count_lines(self) -> None:
        self.highlighter.seen.clear()
        self._colour_soon.start()
        self._place_margins()

    def _colour_visible(self) -> None:
        self.highlighter.colour([block for block, _ in self.visible_blocks()])

    def _place_margins(self) -> None:
        inside = self.contentsRect()
        left = self.fontMetrics().horizontalAdvance("9") * max(len(str(self.blockCount())), 2) + 2 * _PAD
        widths = (self.figure_margin.fontMetrics().horizontalAdvance(f.words) for f in self.figures.values())
        right = min(max(widths) + 2 * _PAD, inside.width() // 2) if self.figures else 0
        top = 0 if self.find_bar.isHidden() else self.find_bar.sizeHint().height()
        self.setViewportMargins(left, top, right, 0)
        port = self.viewport().geometry()
        self.find_bar.setGeometry(inside.left(), inside.top(), left + port.width() + right, top)
        self.numbers.setGeometry(inside.left(), port.top(), left, port.height())
        self.figure_margin.setGeometry(port.right() + 1, port.top(), right, port.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_margins()
        self._colour_soon.start()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._theme is not theme():
            self._theme = theme()
            self.highlighter.rehighlight()
            if self._underlines or self._matches:
                self._show_selections()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        line = self.cursorForPosition(event.pos()).blockNumber() + 1
        messages = [problem.message for problem in self._problems_on(line)]
        messages += [self.figures[line].words] if line in self.figures else []
        QToolTip.showText(event.globalPos(), plain_tip("\n".join(messages)), self)
        return True
