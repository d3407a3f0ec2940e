"""The diagram's fonts, and coloured lines of code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QTextCharFormat, QTextLayout
from PySide6.QtWidgets import QApplication

from mdd_gpu.ui.text.colouring import Span, c_spans
from mdd_gpu.ui.theme import Theme, code_font, theme

LEFT, RIGHT, CENTRE = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignHCenter
_SIZES = {"title": 13, "text": 12, "small": 11, "tag": 9, "code": 11, "statement": 13, "name": 13, "far": 19}
_FIXED_WIDTH, _BOLD = ("code", "statement", "name", "far"), ("title", "tag", "name")
# The words of `statements`, where it puts them: a buffer may have such a name too.
_KEYWORD = re.compile(
    r"^(?:repeat|swap|copy|take|put|for each item)\b(?! =|,)"
    r"|(?<=[\w»)] )(?:times|from|into|to)\b(?= [\w«]|,|$)"
    r"|\b(?:until|at most|as a graph)\b(?= [^=]|$)"
)
_MISSING = re.compile("«[^»]*»")


@cache
def font(style: str) -> QFont:
    """Its size is in pixels, so that a drawing is the same on every screen."""
    result = code_font() if style in _FIXED_WIDTH else QFont(QApplication.font())
    result.setPixelSize(_SIZES[style])
    result.setBold(style in _BOLD)
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return result


@cache
def _metrics(style: str) -> QFontMetricsF:
    return QFontMetricsF(font(style))


@lru_cache(maxsize=100_000)
def text_width(text: str, style: str) -> float:
    return _metrics(style).horizontalAdvance(text)


def elided(text: str, style: str, width: float) -> str:
    return _metrics(style).elidedText(text, Qt.TextElideMode.ElideRight, width)


def broken_in_two(text: str, style: str, width: float) -> list[str]:
    """If it does not fit in one line."""
    words = text.split()
    count = len(words)
    while count > 1 and text_width(" ".join(words[:count]), style) > width:
        count -= 1
    return [" ".join(line) for line in (words[:count], words[count:]) if line]


def write(
    painter: QPainter, box: QRectF, text: str, style: str, colour: str, align: Qt.AlignmentFlag = LEFT
) -> None:
    if text_width(text, style) > box.width() + 1:
        text = elided(text, style, box.width())
    painter.setFont(font(style))
    painter.setPen(QColor(colour))
    painter.drawText(box, int(align | Qt.AlignmentFlag.AlignVCenter) | int(Qt.TextFlag.TextDontClip), text)


def write_code(painter: QPainter, x: float, middle: float, line: str, style: str, callee: str = "") -> None:
    """A line of C in the style "code", or of a statement, in which the name of the `callee` stands out."""
    layout = _laid_out(line, style, callee, theme())
    painter.setPen(QColor(theme().text))
    layout.draw(painter, QPointF(x, middle - _metrics(style).height() / 2))


def _statement_spans(line: str, callee: str) -> Iterator[Span]:
    yield from (Span(*found.span(), "keyword") for found in _KEYWORD.finditer(line))
    yield from (Span(*found.span(), "error") for found in _MISSING.finditer(line))
    if callee and (start := line.find(f"{callee}(")) >= 0:
        yield Span(start, start + len(callee), "bold")


@lru_cache(maxsize=4000)
def _laid_out(line: str, style: str, callee: str, colours: Theme) -> QTextLayout:
    spans = c_spans(line) if style == "code" else [*c_spans(line), *_statement_spans(line, callee)]
    ranges = []
    for span in spans:
        part, manner = QTextLayout.FormatRange(), QTextCharFormat()
        if span.role == "bold":
            manner.setFontWeight(QFont.Weight.Bold)
        manner.setForeground(QColor(colours.text if span.role == "bold" else getattr(colours, span.role)))
        part.start = _utf16_length(line[: span.start])
        part.length = _utf16_length(line[span.start : span.end])
        part.format = manner
        ranges.append(part)
    layout = QTextLayout(line, font(style))
    layout.setCacheEnabled(True)
    layout.setFormats(ranges)
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return layout


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
