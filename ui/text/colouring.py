"""Which parts of a line get which colour. It knows no widget, so the diagram can use it too."""

from __future__ import annotations

from typing import NamedTuple

from mdd_gpu.cfront.reserved import CPP_KEYWORDS, CUDA_BUILTINS
from mdd_gpu.support import lexer


class Span(NamedTuple):
    start: int
    end: int
    role: str  # the name of a colour of the theme


def c_spans(line: str) -> list[Span]:
    """Of a line of C that does not start inside a comment. What they leave out has the colour of text."""
    roles = ((token, _role_in_c(token)) for token in lexer.tokens(line))
    return [Span(token.start, token.end, role) for token, role in roles if role]


def _role_in_c(token: lexer.Token) -> str:
    if token.kind in ("comment", "open_comment"):
        return "faint"
    if token.kind in ("string", "number"):
        return "literal"
    if token.kind == "directive" or token.text in CPP_KEYWORDS:
        return "keyword"
    return "device" if token.text in CUDA_BUILTINS or token.text.startswith("__") else ""
