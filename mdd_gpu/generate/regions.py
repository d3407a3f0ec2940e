"""The marked regions of generated files, and digests that formatting does not change."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from mdd_gpu.model import lexer
from mdd_gpu.model.diagnostics import failure

BEGIN, END = "mdd:begin", "mdd:end"
# A formatter may move a long key to a comment line of its own.
_MARKER = re.compile(rf"^[ \t]*//[ \t]*(?:{BEGIN}\s+(?://[ \t]*)?(\S+)|{END})[ \t]*$", re.MULTILINE)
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
    return "\\\n" not in text and not any(t.kind == "string" and "\n" in t.text for t in lexer.tokens(text))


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


def _words(text: str) -> Iterator[str]:
    for token in lexer.tokens(text):
        if token.kind == "comment":  # which a formatter may wrap again
            yield from re.sub(r"^\s*(//+|/\*|\*(?!/))|\*/$", " ", token.text, flags=re.MULTILINE).split()
        else:
            yield "".join(token.text.split()) if token.kind == "directive" else token.text


def digest(text: str) -> str:
    """Blind to white space, to the wrapping of comments, and to the order of includes."""
    lines = text.split("\n")
    includes = sorted(line.strip() for line in lines if line.startswith("#include"))
    rest = "\n".join(line for line in lines if not line.startswith("#include"))
    words = [*includes, *_words(rest)]
    # The comments are hashed apart as well, so that commenting code out is a change.
    code = [token.text for token in lexer.code_tokens(rest) if token.kind != "directive"]
    return hashlib.sha256("\0".join([*words, "", *code]).encode(errors="replace")).hexdigest()[:32]
