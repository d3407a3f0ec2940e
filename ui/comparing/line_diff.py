"""Two texts as one listing, with the lines and words that differ coloured."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from PySide6.QtGui import QColor, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from mdd_gpu.ui.theme import code_font, faded, theme

_LONGEST_LINE_BY_WORDS = 400


def _pieces(line: str, other: str | None) -> Iterator[tuple[str, bool]]:
    """The line's words, each with whether its counterpart lacks it."""
    if other is None or max(len(line), len(other)) > _LONGEST_LINE_BY_WORDS:
        yield line, False
        return
    mine, theirs = (re.findall(r"\w+|\W", text) for text in (line, other))
    matcher = SequenceMatcher(None, mine, theirs, autojunk=False)
    is_similar = matcher.ratio() > 0.5
    for tag, start, end, _, _ in matcher.get_opcodes():
        yield "".join(mine[start:end]), is_similar and tag != "equal"


class LineDiff(QTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setAccessibleName("Changed lines")
        self.setFont(code_font())
        self.setLineWrapMode(QTextEdit.LineWrapMode.NoWrap)

    def show_texts(self, old: str, new: str) -> None:
        self.clear()
        before, after = old.splitlines(), new.splitlines()
        cursor, first_change = QTextCursor(self.document()), None
        cursor.beginEditBlock()
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal" and first_change is None:
                first_change = old_start
            numbers = list(zip_longest(range(old_start, old_end), range(new_start, new_end)))
            for was, now in numbers:
                if tag == "equal":
                    self._add(cursor, f"{was + 1:4} {now + 1:4}   ", before[was], None, "")
                elif was is not None:
                    other = None if now is None else after[now]
                    self._add(cursor, f"{was + 1:4}      − ", before[was], other, theme().error)
            for was, now in numbers:
                if tag != "equal" and now is not None:
                    other = None if was is None else before[was]
                    self._add(cursor, f"     {now + 1:4} + ", after[now], other, theme().device)
        cursor.endEditBlock()
        self.document().size()  # lays it out, so that it can be scrolled
        self.verticalScrollBar().setValue(((first_change or 0) - 2) * self.fontMetrics().lineSpacing())

    def _add(self, cursor: QTextCursor, margin: str, line: str, other: str | None, colour: str) -> None:
        block, plain, strong, faint = (
            QTextBlockFormat(),
            QTextCharFormat(),
            QTextCharFormat(),
            QTextCharFormat(),
        )
        if colour:
            block.setBackground(faded(colour, 0.14))
            strong.setBackground(faded(colour, 0.35))
        faint.setForeground(QColor(colour or theme().faint))
        if not cursor.atStart():
            cursor.insertBlock()
        cursor.setBlockFormat(block)
        cursor.insertText(margin, faint)
        for text, differs in _pieces(line, other):
            cursor.insertText(text, strong if differs else plain)
