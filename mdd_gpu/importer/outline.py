"""The control flow of an imported program's host code, as far as it leads to routines.

It is read off the tokens of the sources in the porting report, and so needs no compiler and no headers.
A call of a function that reaches a routine holds that function's parts.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path, PurePath

from mdd_gpu import metamodel as mm
from mdd_gpu.importer import report
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import MddError

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\r?\n|/\*.*?\*/|[^\n])*", re.MULTILINE | re.DOTALL)
_HEADED = ("for", "while", "if", "switch")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@dataclass(frozen=True, eq=False)
class Part:
    """A statement, or the head of one that holds others."""

    text: str
    place: str
    routine: str = ""  # that runs in its stead
    parts: tuple[Part, ...] = ()
    calls: tuple[str, ...] = ()  # the names that stand before a parenthesis in the text

    @cached_property
    def routines(self) -> frozenset[str]:
        return frozenset(filter(None, [self.routine])).union(*(part.routines for part in self.parts))


class Outline:
    def __init__(self, found: report.Report) -> None:
        self._functions: dict[str, Part] = {}
        for file, text in found.sources.items():
            routines = {
                loop.line: loop.routine
                for loop in reversed(found.loops)
                if loop.file == file and loop.routine
            }
            for part in _Reader(PurePath(file).name, text, routines).file():
                if part.parts and part.calls:
                    self._functions.setdefault(_name_of(part), part)
        self._linked: dict[str, Part | None] = {}
        self._roots = [self._function(name) for name in ("main", *self._functions)]

    def path_to(self, routine: str) -> list[Part]:
        """From `main`, or else from another function, to the first loop that the routine stands for."""
        path: list[Part] = []
        among: Iterable[Part | None] = self._roots
        while part := next((part for part in among if part and routine in part.routines), None):
            path.append(part)
            among = () if part.routine == routine else part.parts
        return path

    def _function(self, name: str) -> Part | None:
        if name in self._functions and name not in self._linked:
            self._linked[name] = None  # for its own calls of itself
            function = self._functions[name]
            self._linked[name] = replace(function, parts=self._condensed(function.parts))
        return self._linked.get(name)

    def _link(self, part: Part) -> Part:
        called = [function for name in part.calls if (function := self._function(name)) and function.routines]
        if len(called) == 1 and not part.parts:
            return replace(part, parts=called[0].parts)
        return replace(part, parts=(*called, *self._condensed(part.parts)))

    def _condensed(self, parts: Iterable[Part]) -> tuple[Part, ...]:
        """Neighbours that reach no routine become one."""
        kept: list[Part] = []
        for matters, group in groupby(map(self._link, parts), key=lambda part: bool(part.routines)):
            first, *others = group
            if matters:
                kept += (first, *others)
            else:
                text = first.text + (" …" if first.parts else "")
                kept.append(Part(f"{text}  // and {len(others)} more" if others else text, first.place))
        return tuple(kept)


def _name_of(function: Part) -> str:
    return next((name for name in function.calls if not name.startswith("__")), function.calls[0])


class _Reader:
    def __init__(self, file: str, text: str, routines: Mapping[int, str]) -> None:
        self._file, self._routines = file, dict(routines)
        self._text = _DIRECTIVE.sub(lambda directive: "\n" * directive[0].count("\n"), text)
        self._line_ends = [found.start() for found in re.finditer("\n", self._text)]
        self._tokens = lexer.code_tokens(self._text)
        self._at = 0

    def file(self) -> Iterator[Part]:
        while self._at < len(self._tokens):
            yield from self._block()  # the arms of an #if can leave a brace over

    def _next(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead].text if self._at + ahead < len(self._tokens) else ""

    def _block(self) -> list[Part]:
        parts = []
        while self._next() not in ("}", ""):
            parts += self._statement()
        self._at += 1
        return parts

    def _statement(self) -> list[Part]:
        start, word = self._at, self._next()
        if word in ("{", ";"):
            self._at += 1
            return self._block() if word == "{" else []
        if word == "case" or self._next(1) == ":":
            self._skip_to(":")
            return []
        if word == "do":
            self._at += 1
            head, inside, start = self._part(start), self._statement(), self._at
            self._skip_to(";")
            test = self._part(start)
            return [replace(head, text=f"do … {test.text}", parts=tuple(inside), calls=test.calls)]
        if word in (*_HEADED, "else"):
            if word == "else" and self._next(1) != "if":
                self._at += 1
            else:
                self._skip_to(")")
            head = self._part(start)
            return [replace(head, parts=tuple(self._statement()))]
        self._skip_to(";")
        part = self._part(start)
        if self._next() == "{" and self._tokens[self._at - 1].text == ")":  # a function, or a loop in a macro
            return [replace(part, parts=tuple(self._statement()))]
        return [part]

    def _skip_to(self, last: str) -> None:
        """Past that token outside all brackets, or else up to a block's start or end."""
        depth, assigns, start = 0, False, self._at
        while word := self._next():
            opens_block = (
                word == "{" and not assigns and self._at > start and self._tokens[self._at - 1].text == ")"
            )
            if depth == 0 and (word == "}" or opens_block):
                return
            depth = max(depth + _NESTING.get(word, 0), 0)
            assigns |= depth == 0 and word in ("=", "return")
            self._at += 1
            if depth == 0 and word == last:
                return

    def _part(self, start: int) -> Part:
        tokens = self._tokens[start : self._at]
        if not tokens:
            return Part("", "")
        line = bisect_left(self._line_ends, tokens[0].start) + 1
        pairs = list(pairwise(tokens))
        text = tokens[0].text + "".join((" " if a.end < b.start else "") + b.text for a, b in pairs[:80])
        calls = dict.fromkeys(a.text for a, b in pairs if a.kind == "name" and b.text == "(")
        routine = self._routines.pop(line, "") if tokens[0].text == "for" else ""
        return Part(" ".join(text.split()), f"{self._file}:{line}", routine, calls=tuple(calls))


def outline_beside(model: Path | None, application: mm.Application) -> Outline | None:
    """None unless the model is an imported program with a report that can be read."""
    if model and application.programSources:
        with suppress(MddError, RecursionError):
            return Outline(report.load(report.path_beside(model)))
    return None
