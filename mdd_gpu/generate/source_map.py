"""Which model element each generated line comes from.

Templates leave marker lines, which start with a character that no text in generated code can hold.
"""

from __future__ import annotations

from dataclasses import dataclass

MARK = "\0"


@dataclass(frozen=True)
class Span:
    """Lines `first` to `last`, from 1. With a `feature`, they are that text of the element, line by line."""

    key: str
    feature: str
    first: int
    last: int


def marked(text: str, key: str, feature: str = "") -> str:
    return f"{MARK}{key} {feature}\n{text.removesuffix(chr(10))}\n{MARK}\n"


def extract(rendered: str) -> tuple[str, tuple[Span, ...]]:
    """The text without its marker lines, and the spans. An inner span precedes the one around it."""
    lines: list[str] = []
    spans = []
    opened: list[tuple[str, str, int]] = []
    for line in rendered.split("\n"):
        _, mark, label = line.partition(MARK)
        if not mark:
            lines.append(line)
        elif label:
            key, _, feature = label.partition(" ")
            opened.append((key, feature, len(lines) + 1))
        elif opened:
            spans.append(Span(*opened.pop(), len(lines)))
    return "\n".join(lines), tuple(spans)


def span_at(spans: tuple[Span, ...], line: int) -> Span | None:
    return next((span for span in spans if span.first <= line <= span.last), None)
