"""The marked regions of generated files, and digests that formatting does not change."""

from __future__ import annotations

import hashlib
import re
import textwrap
from dataclasses import dataclass

from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import failure

BEGIN, END = "mdd:begin", "mdd:end"
# A formatter may move a long key to a comment line of its own.
_MARKER = re.compile(rf"^[ \t]*//[ \t]*(?:{BEGIN}\s+(?://[ \t]*)?(\S+)|{END})[ \t]*$", re.MULTILINE)
_INCLUDE = re.compile(r"^#include.*", re.MULTILINE)
_WORD = re.compile(
    r"""
      \w+ | (?://[^\n]*\s*)+ | /\*.*?\*/ | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'
    | \#[ \t]*define[ \t]+\w+\(?  # a space before the parenthesis makes another kind of macro
    | [-+*/%<>=!&|^]= | \+\+ | -- | && | \|\| | << | -> | \S
    """,
    re.DOTALL | re.VERBOSE,
)
_COMMENT_SIGNS = re.compile(r"^\s*(//+|/\*|\*(?!/))|\*/$", re.MULTILINE)
SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".cpp")
HOST_SOURCES_FOLDER = "host_sources"  # the user's own files, which are copied as they are


@dataclass(frozen=True)
class Region:
    key: str
    text: str  # as a body: without the indentation that generating adds
    line: int


def is_tracked(name: str, content: bytes) -> bool:
    """Whether a generated file is compared by its regions and its frame, and not only by its bytes."""
    return not name.startswith(f"{HOST_SOURCES_FOLDER}/") and (
        name.endswith(SUFFIXES) or BEGIN.encode() in content
    )


def can_reindent(text: str) -> bool:
    """Indenting would change a string that spans lines, or a word that a backslash splits."""
    raw_strings = (token for token in lexer.tokens(text) if token.kind == "string") if 'R"' in text else ()
    return "\\\n" not in text and not any("\n" in token.text for token in raw_strings)


def split(content: bytes, file: str) -> tuple[str, list[Region]]:
    """What lies outside the regions, markers included, and the regions."""
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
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
    parts = includes + [
        f"/* {' '.join(_COMMENT_SIGNS.sub(' ', word).split())}" if word.startswith(("//", "/*")) else word
        for word in _WORD.findall(_INCLUDE.sub("", text))
    ]
    joined = "\0".join(parts).replace('"\0"', "")  # a formatter may split a string in two
    return hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:32]
