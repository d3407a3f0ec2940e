"""Colours a document, line by line."""

from __future__ import annotations

from collections.abc import Iterable

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextBlock, QTextDocument

from mdd_gpu.ui.text.colouring import Language
from mdd_gpu.ui.text.lines import utf16_length
from mdd_gpu.ui.theme import theme

_IN_COMMENT = 1
_ALWAYS_COLOURED = 300  # lines. Beyond them, a line is coloured when it comes into view.
_LONGEST_LINE = 2000


class Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self.language = language
        self.seen: set[int] = set()

    def colour(self, blocks: Iterable[QTextBlock]) -> None:
        for block in blocks:
            if block.blockNumber() >= _ALWAYS_COLOURED and block.blockNumber() not in self.seen:
                self.seen.add(block.blockNumber())
                self.rehighlightBlock(block)

    def highlightBlock(self, text: str) -> None:
        number = self.currentBlock().blockNumber()
        if number >= _ALWAYS_COLOURED and number not in self.seen:
            return
        opening, closing = self.language.long_comment
        prefix = opening if self.previousBlockState() == _IN_COMMENT else ""
        line = prefix + text[:_LONGEST_LINE]
        spans = self.language.spans(line)
        for start, end, role in spans:
            first, last = (utf16_length(line[len(prefix) : at]) for at in (start, end))
            self.setFormat(first, last - first, QColor(getattr(theme(), role)))
        ending = line[spans[-1].start :] if spans and opening else ""
        is_open = ending and ending.startswith(opening) and closing not in ending[len(opening) :]
        self.setCurrentBlockState(_IN_COMMENT if is_open else -1)
