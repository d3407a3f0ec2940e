"""Places in a document, and the edits that work on whole lines. Each edit is one change."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from PySide6.QtGui import QTextCursor, QTextDocument

INDENT = "    "
_KEEP = QTextCursor.MoveMode.KeepAnchor


def utf16_length(text: str) -> int:
    """Qt counts positions in UTF-16 units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def text_of(document: QTextDocument) -> str:
    """Qt's own `toPlainText` would replace no-break spaces."""
    return document.toRawText().replace("\u2029", "\n")


def selection(document: QTextDocument, start: int, end: int) -> QTextCursor:
    cursor, last = QTextCursor(document), document.characterCount() - 1
    cursor.setPosition(min(start, last))
    cursor.setPosition(min(end, last), _KEEP)
    return cursor


def cursor_at(document: QTextDocument, line: int, column: int = 1) -> QTextCursor:
    """Both count from 1, the column in characters. What is beyond the text is its nearest place."""
    block = document.findBlockByNumber(min(max(line, 1), document.blockCount()) - 1)
    cursor = QTextCursor(block)
    cursor.setPosition(block.position() + utf16_length(block.text()[: max(column - 1, 0)]))
    return cursor


def text_before(cursor: QTextCursor) -> str:
    return selection(cursor.document(), 0, cursor.position()).selectedText().replace("\u2029", "\n")


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters the two share at the start, and of the others at the end."""
    shorter = min(len(old), len(new))
    head = bisect_left(range(1, shorter + 1), True, key=lambda size: old[:size] != new[:size])
    return head, bisect_left(range(1, shorter - head + 1), True, key=lambda size: old[-size:] != new[-size:])


def replace_difference(document: QTextDocument, new: str) -> None:
    old = text_of(document)
    head, tail = common_ends(old, new)
    cursor = selection(document, utf16_length(old[:head]), utf16_length(old[: len(old) - tail]))
    if old != new:
        cursor.insertText(new[head : len(new) - tail])


def whole_lines(cursor: QTextCursor) -> QTextCursor:
    """Those that the selection touches. One that ends where a line starts leaves that line out."""
    document, start, end = cursor.document(), cursor.selectionStart(), cursor.selectionEnd()
    first, last = document.findBlock(start), document.findBlock(max(start, end - 1))
    return selection(document, first.position(), last.position() + last.length() - 1)


def _rewrite(cursor: QTextCursor, change: Callable[[list[str]], list[str]]) -> QTextCursor:
    """Returns the new lines selected, or for a plain cursor its place in what is left of its line."""
    lines = whole_lines(cursor)
    start, from_end = lines.selectionStart(), lines.selectionEnd() - cursor.position()
    had_selection, old = cursor.hasSelection(), lines.selectedText().split("\u2029")
    if (new := change(old)) == old:
        return cursor
    lines.insertText("\n".join(new))
    if had_selection:
        return selection(lines.document(), start, lines.position())
    lines.setPosition(max(start, lines.position() - from_end))
    return lines


def indent(cursor: QTextCursor) -> QTextCursor:
    return _rewrite(cursor, lambda lines: [INDENT + line if line else line for line in lines])


def outdent(cursor: QTextCursor) -> QTextCursor:
    return _rewrite(cursor, lambda lines: [line[len(margin_of(line)[: len(INDENT)]) :] for line in lines])


def duplicate(cursor: QTextCursor) -> QTextCursor:
    return _rewrite(cursor, lambda lines: lines * 2)


def toggle_comment(cursor: QTextCursor, opening: str, closing: str) -> QTextCursor:
    """Takes the comments off if every line is one, and otherwise comments every line out."""

    def is_comment(line: str) -> bool:
        return line.lstrip().startswith(opening.strip()) and line.endswith(closing.strip())

    def uncommented(line: str) -> str:
        inner = line.lstrip().removeprefix(opening.strip()).removeprefix(" ")
        return margin_of(line) + (inner.removesuffix(closing.strip()).removesuffix(" ") if closing else inner)

    def toggled(lines: list[str]) -> list[str]:
        filled = [line for line in lines if line.strip()]
        if all(map(is_comment, filled)):
            return [uncommented(line) if line.strip() else line for line in lines]
        depth = min(len(margin_of(line)) for line in filled)
        return [f"{line[:depth]}{opening}{line[depth:]}{closing}" if line.strip() else line for line in lines]

    return _rewrite(cursor, toggled)


def move(cursor: QTextCursor, *, up: bool) -> QTextCursor:
    document, lines = cursor.document(), whole_lines(cursor)
    start, end = lines.selectionStart(), lines.selectionEnd()
    neighbour = document.findBlock(start).previous() if up else document.findBlock(end).next()
    if not neighbour.isValid():
        return cursor
    length, moved, other = neighbour.length(), lines.selectedText(), neighbour.text()
    anchor, position = (
        min(at, end) + (-length if up else length) for at in (cursor.anchor(), cursor.position())
    )
    if up:
        selection(document, start - length, end).insertText(f"{moved}\n{other}")
    else:
        selection(document, start, end + length).insertText(f"{other}\n{moved}")
    return selection(document, anchor, position)
