"""The user's part of preprocessed source, as tokens that know their lines, and edits to them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from mdd_gpu import emulator
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.support.lexer import Token, tokens

_DIRECTIVE = re.compile(r'^[ \t]*#(?: (\d+) "((?:\\.|[^"\\])*)"([ \d]*))?.*\n?', re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# In a library's headers these only mark functions that kernels may call, as every function may here.
_QUALIFIERS = re.compile(r"\b__(?:host|device)__\b")


class Inclusion(NamedTuple):
    header: str
    file: str
    line: int


def _unescaped(name: str) -> str:
    raw = name.encode(errors="surrogateescape").decode("unicode_escape").encode("latin-1")
    return raw.decode(errors="surrogateescape")


class Source:
    """Indices count the tokens of the user's files. Headers of the system and the emulator have none."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.user_files: set[str] = set()
        self.inclusions: list[Inclusion] = []  # of other headers than the user's, by the user's files
        self._markers: list[tuple[int, str, int]] = [(0, "", 1)]  # where a file goes on, and at which line
        self._edits: dict[int, tuple[str, str, str]] = {}
        self._read()
        self.words = [token.text for token in self.tokens]
        self.partner = self._pair_brackets()

    def _read(self) -> None:
        foreign: set[str] = set()
        position, file = 0, ""
        for directive in _DIRECTIVE.finditer(self.text + "\n#"):
            if file not in foreign:
                part = self.text[position : directive.start()]
                self.tokens += (each._replace(start=position + each.start) for each in tokens(part))
            elif self.text.find("__device__", position, directive.start()) >= 0:
                part = _QUALIFIERS.sub(
                    lambda match: " " * len(match[0]), self.text[position : directive.start()]
                )
                self.text = self.text[:position] + part + self.text[directive.start() :]
            position = directive.end()
            if directive[1]:
                flags, previous, file = directive[3].split(), file, directive[2]
                if "1" in flags and ("3" in flags or _unescaped(file).startswith(str(emulator.INCLUDE))):
                    foreign.add(file)
                if "2" in flags and previous in foreign and file not in foreign:
                    line = int(directive[1]) - 1
                    self.inclusions.append(Inclusion(_unescaped(previous), _unescaped(file), line))
                if file not in foreign:
                    self.user_files.add(_unescaped(file))
                    self._markers.append((position, file, int(directive[1])))

    def _pair_brackets(self) -> dict[int, int]:
        """Both ways. What is unbalanced is left for the compiler to report."""
        partner, opened = {}, []
        for index, word in enumerate(self.words):
            if word in _CLOSERS:
                opened.append(index)
            elif opened and word == _CLOSERS[self.words[opened[-1]]]:
                partner[index] = opened.pop()
                partner[partner[index]] = index
        return partner

    def __getitem__(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def is_name(self, index: int) -> bool:
        return bool(self[index]) and self.tokens[index].kind == "name"

    def after(self, index: int) -> int:
        """The index past a token, or past the brackets that it opens."""
        return max(self.partner.get(index, index), index) + 1

    def outermost(self, start: int, end: int | None = None) -> Iterator[int]:
        """The indices outside brackets, and those of the brackets that open."""
        while start < (len(self.words) if end is None else end):
            yield start
            start = self.after(start)

    def spelling(self, start: int, end: int) -> str:
        """On one line, with tokens that touch left together."""
        return "".join(
            " " * (index > start and self.tokens[index - 1].end < self.tokens[index].start) + self[index]
            for index in range(start, end)
        )

    def _place(self, index: int) -> tuple[str, int]:
        offset = self.tokens[index].start
        start, file, line = self._markers[bisect_right(self._markers, offset, key=lambda each: each[0]) - 1]
        return file, line + self.text.count("\n", start, offset)

    def is_in_a_stand_in(self, index: int) -> bool:
        return _unescaped(self._place(index)[0]).startswith(str(emulator.STAND_INS))

    def marker(self, index: int) -> str:
        """Text after which the compiler takes itself to be on this token's line."""
        file, line = self._place(index)
        return f'\n# {line} "{file}"\n'

    def refusal(self, index: int, message: str) -> Diagnostic:
        file, line = self._place(index)
        return Diagnostic("unsupported", message, file=_unescaped(file), line=line)

    def edit(self, index: int, new: str | None = None, *, before: str = "", after: str = "") -> None:
        old_before, old, old_after = self._edits.get(index, ("", self[index], ""))
        self._edits[index] = (old_before + before, old if new is None else new, old_after + after)

    def erase(self, start: int, end: int) -> None:
        for index in range(start, end):
            self.edit(index, "")

    def edited(self) -> str:
        pieces, position = [], 0
        for index, parts in sorted(self._edits.items()):
            pieces += [self.text[position : self.tokens[index].start], *parts]
            position = self.tokens[index].end
        return "".join([*pieces, self.text[position:]])
