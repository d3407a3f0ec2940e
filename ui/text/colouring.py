"""Which parts of a line get which colour. It knows no widget, so the diagram can use it too."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Container
from typing import NamedTuple

from mdd_gpu.cfront.reserved import CPP_KEYWORDS, CUDA_BUILTINS
from mdd_gpu.ir.types import TYPES
from mdd_gpu.model.notation import spelling
from mdd_gpu.support import lexer

NOTATION_WORDS = frozenset(
    {*spelling.RESERVED, *spelling.KINDS, *spelling.PREFIXES}
    | {"model", "format", "use", "const", "struct", "function", "routine", "schedule", "launch", "call"}
    | {"swap", "copy", "to", "pipeline", "take", "from", "put", "into", "task", "device", "source", "note"}
)
_NOTATION_AND_C = NOTATION_WORDS | CPP_KEYWORDS
_JINJA_WORDS = frozenset(
    {"and", "as", "else", "false", "if", "import", "in", "is", "none", "not", "or", "scoped", "super", "true"}
)
_JINJA_PART = re.compile(r"\{#.*?(?:#\}|$)|(\{[{%][-+]?)(.*?)([-+]?[%}]\}|$)")


class Span(NamedTuple):
    start: int
    end: int
    role: str  # the name of a colour of the theme


class Language(NamedTuple):
    spans: Callable[[str], list[Span]]  # of a line that does not start inside a comment
    line_comment: tuple[str, str] = ("", "")  # what stands before and after a line to comment it out
    long_comment: tuple[str, str] = ("", "")  # around one that can have several lines


def c_spans(line: str, keywords: Container[str] = CPP_KEYWORDS) -> list[Span]:
    """What they leave out has the colour of text."""
    roles = ((token, _role_in_c(token, keywords)) for token in lexer.tokens(line))
    return [Span(token.start, token.end, role) for token, role in roles if role]


def _role_in_c(token: lexer.Token, keywords: Container[str]) -> str:
    if token.kind in ("comment", "open_comment"):
        return "faint"
    if token.kind in ("string", "number"):
        return "literal"
    if token.kind == "directive" or token.text in keywords:
        return "keyword"
    return "device" if token.text in CUDA_BUILTINS or token.text.startswith("__") else ""


def _notation_spans(line: str) -> list[Span]:
    types = [Span(token.start, token.end, "device") for token in lexer.tokens(line) if token.text in TYPES]
    return sorted(c_spans(line, _NOTATION_AND_C) + types)


def _python_spans(line: str) -> list[Span]:
    spans: list[Span] = []
    for token in lexer.tokens(line):
        if token.text.startswith("#"):
            return [*spans, Span(token.start, len(line), "faint")]
        if token.kind in ("string", "number"):
            spans.append(Span(token.start, token.end, "literal"))
        elif keyword.iskeyword(token.text):
            spans.append(Span(token.start, token.end, "keyword"))
    return spans


def _jinja_spans(line: str) -> list[Span]:
    """What the template writes as it is stays plain, so that its tags stand out."""
    spans = []
    for part in _JINJA_PART.finditer(line):
        if not part[1]:
            spans.append(Span(*part.span(), "faint"))
            continue
        spans.append(Span(*part.span(1), "host"))
        before = part[1][:2]
        for token in lexer.tokens(line[: part.end(2)], part.start(2)):
            spans.append(Span(token.start, token.end, _role_in_jinja(token, before)))
            before = token.text
        spans.append(Span(*part.span(3), "host"))
    return spans


def _role_in_jinja(token: lexer.Token, before: str) -> str:
    if token.kind in ("string", "number"):
        return "literal"
    if token.kind != "name":
        return "text"
    if before == "{%" or (token.text in _JINJA_WORDS and before != "."):
        return "keyword"
    return "device" if before == "|" else "accent"


C = Language(c_spans, ("// ", ""), ("/*", "*/"))
NOTATION = C._replace(spans=_notation_spans)
PYTHON = Language(_python_spans, ("# ", ""))
JINJA = Language(_jinja_spans, ("{# ", " #}"), ("{#", "#}"))
PROSE = Language(lambda _: [])


def language_of(file: str) -> Language:
    return {"py": PYTHON, "txt": PYTHON, "toml": PYTHON, "md": PROSE}.get(file.rpartition(".")[2], C)
