"""The text of one of the user's files. It is held as Latin-1, so that a position is that of a byte."""

from __future__ import annotations

import bisect
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mdd_gpu.model.own_files import CPP_SUFFIXES

_PIECE = re.compile(
    r"""
      (?P<comment>//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/)
    | (?P<directive>\#(?:\\\r?\n|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(?!//)[^\r\n])*)
    | (?P<token>(?:u8|[uUL])?R"(?P<fence>[^\s()\\"]{0,16})\(.*?\)(?P=fence)"|\d\w*(?:'\w+)+
        |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_DEFINITION = re.compile(r"#\s*define\s+(\w+)(\(?)(.*)", re.DOTALL)


class Piece(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def readable(text: str) -> str:
    content = text.encode("latin-1")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


class Instance(NamedTuple):
    """A template's function has a copy of its file for each set of arguments, and so edits of its own."""

    original: File
    start: int  # of the body
    test: str  # in C++, which holds for just this instance
    arguments: str  # in words


@dataclass(eq=False)
class File:
    path: Path
    label: str  # as the user has named it
    text: str
    is_compiled: bool = False  # by itself; else it is only included
    is_included: bool = False
    loop_words: set[str] = field(default_factory=lambda: {"for"})  # with the macros for a loop's head
    skipped: list[tuple[int, int]] = field(default_factory=list)  # by the preprocessor
    instance: Instance | None = None

    @property
    def is_cpp(self) -> bool:
        return self.path.suffix in CPP_SUFFIXES

    @cached_property
    def _pieces(self) -> dict[str, list[Piece]]:
        found: dict[str, list[Piece]] = {"comment": [], "directive": [], "token": []}
        for match in _PIECE.finditer(self.text):
            if not any(first <= match.start() < last for first, last in self.skipped):
                found[match.lastgroup or "token"].append(Piece(match.start(), match[0]))
        return found

    @property
    def tokens(self) -> list[Piece]:
        return self._pieces["token"]

    @cached_property
    def directives(self) -> list[Piece]:
        """Each on one line, without its comments."""
        return [
            Piece(start, re.sub(r"\\\r?\n|/\*.*?\*/", " ", text, flags=re.DOTALL).strip())
            for start, text in self._pieces["directive"]
        ]

    @cached_property
    def macros(self) -> dict[str, tuple[bool, str]]:
        """For each: whether it takes arguments, and the rest of its definition."""
        found = (_DEFINITION.match(each.text) for each in self.directives)
        return {match[1]: (bool(match[2]), match[3].strip()) for match in found if match}

    def comments(self, start: int, end: int) -> list[Piece]:
        found = self._pieces["comment"]
        return found[bisect.bisect_left(found, (start, "")) : bisect.bisect_left(found, (end, ""))]

    def comments_before(self, position: int) -> list[Piece]:
        """Those on lines of their own between the token before and this place."""
        index = self.token_index(position)
        earlier = self.tokens[index - 1].end if index else 0
        found = self.comments(earlier, position)
        return [each for each in found if not self.text[self.line_start(each.start) : each.start].strip()]

    def token_index(self, position: int) -> int:
        """Of the first token from there on."""
        return bisect.bisect_left(self.tokens, (position, ""))

    def word(self, index: int) -> str:
        return self.tokens[index].text if index < len(self.tokens) else ""

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @cached_property
    def _bracket_ends(self) -> dict[int, int]:
        ends, opened = {}, []
        for index, token in enumerate(self.tokens):
            if token.text in ("(", "[", "{"):
                opened.append(index)
            elif token.text in (")", "]", "}") and opened:
                ends[opened.pop()] = index + 1
        return ends | dict.fromkeys(opened, len(self.tokens))

    def after_brackets(self, index: int) -> int:
        return self._bracket_ends.get(index, min(index + 1, len(self.tokens)))

    def semicolons(self, position: int) -> list[int]:
        """Those in the head of the for loop that starts there. None are found if a macro makes it."""
        index, found = self.token_index(position), list[int]()
        if (self.word(index), self.word(index + 1)) == ("for", "("):
            at, end = index + 2, self.after_brackets(index + 1) - 1
            while at < end:
                found += [self.tokens[at].start] * (self.word(at) == ";")
                at = self.after_brackets(at)
        return found

    def starts_a_loop(self, position: int) -> bool:
        index = self.token_index(position)
        return self.word(index) in self.loop_words and self.word(index + 1) == "("

    @property
    def loop_macros(self) -> set[str]:
        """Those that take arguments, and stand for just the head of a for loop."""
        found = set()
        for name, (takes_arguments, text) in self.macros.items():
            rest = File(self.path, "", text.partition(")")[2])
            if takes_arguments and rest.starts_a_loop(0) and rest.after_brackets(1) == len(rest.tokens):
                found.add(name)
        return found

    def statement_end(self, position: int) -> int:
        """By the text alone, so a macro can mislead it."""
        return self.tokens[self._after_statement(self.token_index(position)) - 1].end

    def _after_statement(self, index: int) -> int:
        word = self.word(index)
        if word == "{":
            return self.after_brackets(index)
        if word in ("while", "switch", "if", *self.loop_words):
            head = index + 1 + (self.word(index + 1) == "constexpr")
            end = self._after_statement(self.after_brackets(head))
            return self._after_statement(end + 1) if word == "if" and self.word(end) == "else" else end
        if (word, self.word(index + 1)) == ("try", "{"):
            index = self.after_brackets(index + 1)
            while self.word(index) == "catch":
                index = self.after_brackets(self.after_brackets(index + 1))
            return index
        index = self._after_statement(index + 1) if word == "do" else index
        while self.word(index) not in (";", "}", ""):
            index = self.after_brackets(index)
        return index + (self.word(index) == ";")
