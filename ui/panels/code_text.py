"""A text widget for code, with line numbers and highlighting."""

from __future__ import annotations

import keyword
from collections.abc import Iterator

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QColor,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextBlock,
    QTextDocument,
)
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from mdd_gpu.cfront.reserved import CPP_KEYWORDS, CUDA_BUILTINS
from mdd_gpu.support import lexer
from mdd_gpu.ui.theme import code_font, theme

_IN_COMMENT = 1
_ALWAYS_COLOURED = 1500  # lines. Beyond them, a line is coloured when it comes into view.


def utf16_length(text: str) -> int:
    """Qt counts positions in UTF-16 units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self.language = "c++"
        self.late: set[int] = set()

    def highlightBlock(self, text: str) -> None:
        number = self.currentBlock().blockNumber()
        if not self.language or (number >= _ALWAYS_COLOURED and number not in self.late):
            return
        colours, is_python = theme(), self.language == "python"
        prefix = "/*" if self.previousBlockState() == _IN_COMMENT else ""
        line = prefix + text[:2000]
        self.setCurrentBlockState(-1)
        for token in lexer.tokens(line):
            end, colour = token.end, ""
            if is_python and token.kind == "directive":
                end, colour = len(line), colours.faint
            elif token.kind in ("comment", "open_comment") and not is_python:
                colour = colours.faint
                self.setCurrentBlockState(_IN_COMMENT if token.kind == "open_comment" else -1)
            elif token.kind in ("string", "number"):
                colour = colours.literal
            elif token.kind == "directive" or (
                keyword.iskeyword(token.text) if is_python else token.text in CPP_KEYWORDS
            ):
                colour = colours.keyword
            elif token.text in CUDA_BUILTINS or token.text.startswith("__"):
                colour = colours.device
            if colour:
                start = utf16_length(line[len(prefix) : max(token.start, len(prefix))])
                self.setFormat(start, utf16_length(line[len(prefix) : end]) - start, QColor(colour))
            if end == len(line):
                break


class _Gutter(QWidget):
    def __init__(self, text: CodeText) -> None:
        super().__init__(text)
        self.text = text

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            painter.setPen(QColor(theme().faint))
            for block, top in self.text.visible_blocks():
                box = QRect(0, top, self.width() - 6, self.text.fontMetrics().height())
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))


class CodeText(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__()
        font = code_font()
        font.setPointSizeF(self.font().pointSizeF())
        self.setFont(font)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(4 * self.fontMetrics().horizontalAdvance(" "))
        self.setUndoRedoEnabled(False)  # the model's undo covers the text too
        self.highlighter = Highlighter(self.document())
        self.gutter = _Gutter(self)
        self.blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(lambda *_: self.gutter.update())
        self.verticalScrollBar().valueChanged.connect(self._colour_visible)

    def show_text(self, text: str) -> None:
        self.highlighter.late.clear()
        self.setPlainText(text)
        self._place_gutter()

    def visible_blocks(self) -> Iterator[tuple[QTextBlock, int]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            top = round(self.blockBoundingGeometry(block).translated(self.contentOffset()).top())
            if top > self.viewport().height():
                return
            yield block, top
            block = block.next()

    def _colour_visible(self) -> None:
        for block, _ in list(self.visible_blocks()):
            if block.blockNumber() >= _ALWAYS_COLOURED and block.blockNumber() not in self.highlighter.late:
                self.highlighter.late.add(block.blockNumber())
                self.highlighter.rehighlightBlock(block)

    def _place_gutter(self) -> None:
        width = self.fontMetrics().horizontalAdvance("9") * max(len(str(self.blockCount())), 2) + 12
        self.setViewportMargins(width, 0, 0, 0)
        inside = self.contentsRect()
        self.gutter.setGeometry(inside.left(), inside.top(), width, inside.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()
