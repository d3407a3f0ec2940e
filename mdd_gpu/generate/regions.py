"""The marked regions of generated files, and digests that formatting does not change."""

from __future__ import annotations

import hashlib
import re
import textwrap
from dataclasses import dataclass

from mdd_gpu.model import lexer
from mdd_gpu.model.diagnostics import failure

BEGIN, END = "mdd:begin", "mdd:end"
# A formatter may move a long key to a comment line of its own.
_MARKER = re.compile(rf"^[ \t]*//[ \t]*(?:{BEGIN}\s+(?://[ \t]*)?(\S+)|{END})[ \t]*$", re.MULTILINE)
_INCLUDE = re.compile(r"^#include.*", re.MULTILINE)
_WORD = re.compile(
    r"""\w+|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\+\+|--|&&|\S""", re.DOTALL
)
_COMMENT_SIGNS = re.compile(r"^\s*(//+|/\*|\*(?!/))|\*/$", re.MULTILINE)
_SUFFIXES = (".cu", ".h", ".cpp")


@dataclass(frozen=True)
class Region:
    key: str
    text: str  # as a body: without the indentation that generating adds
    line: int


def is_marked_kind(name: str) -> bool:
    """Whether files of this name can hold regions. The user's own sources, in a folder, never do."""
    return name.endswith(_SUFFIXES) and "/" not in name


def can_reindent(text: str) -> bool:
    """Indenting would change a string that spans lines, or a word that a backslash splits."""
    raw_strings = (token for token in lexer.tokens(text) if token.kind == "string") if 'R"' in text else ()
    return "\\\n" not in text and not any("\n" in token.text for token in raw_strings)


def split(content: bytes, file: str) -> tuple[str, list[Region]]:
    """What lies outside the regions, markers included, and the regions."""
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise failure("bad-file", "this is not UTF-8 text", file, line) from None
    outside, regions, position, line = [], [], 0, 1
    markers = _MARKER.finditer(text)
    for begin in markers:
        line += text.count("\n", position, begin.start())
        end = next(markers, None)
        if not begin[1] or end is None or end[1]:
            problem = f"{BEGIN} has no {END}" if begin[1] else f"{END} has no {BEGIN}"
            raise failure("bad-file", f"this {problem}; put the marker back", file, line)
        body = text[begin.end() + 1 : end.start()].rstrip()
        regions.append(Region(begin[1], textwrap.dedent(body) if can_reindent(body) else body, line))
        outside.append(text[position : begin.end()])
        line += text.count("\n", begin.start(), end.start())
        position = end.start()
    return "\n".join([*outside, text[position:]]), regions


def digest(text: str) -> str:
    """Blind to white space, to the wrapping of comments, and to the order of includes."""
    includes = sorted(line.strip() for line in _INCLUDE.findall(text))
    words = _WORD.findall(_INCLUDE.sub("", text))
    # Comments are hashed apart from the code, so that commenting code out is a change.
    comments = "\n".join(word for word in words if word.startswith(("//", "/*")))
    code = [word for word in words if not word.startswith(("//", "/*"))]
    parts = [*includes, "", *code, "", *_COMMENT_SIGNS.sub(" ", comments).split()]
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]
