"""Lists the passages of the host files that cannot be edited by themselves; see `checks.imported_text`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.imported_text import COPIED, RESIDENT, record_of
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Function, Node, callees

_Span = tuple[int, int]


class Passages:
    def __init__(self, program: Program, places: Mapping[File, Path], contents: Mapping[Path, bytes]) -> None:
        self.program = program
        by_place = {
            place: File(
                place, place.as_posix(), contents[place].decode("latin-1"), loop_words=file.loop_words
            )
            for file, place in places.items()
        }
        self.written = {file: by_place[place] for file, place in places.items()}

    def records(self, offloads: Sequence[Offload], stretches: Sequence[Sequence[Node]]) -> list[str]:
        found: dict[tuple[File, _Span], str] = {}
        for offload in offloads:
            found |= dict.fromkeys(self._copied(offload), COPIED)
        for function in (each for stretch in stretches for node in stretch for each in callees(node)):
            for passage in self._definition(function):
                found.setdefault(passage, RESIDENT)
        for file in self.written.values():
            found |= {(file, span): RESIDENT for span in _stretches(file)}
        return [
            record_of(kind, file.label, file.line_of(start), file.text[start:end])
            for (file, (start, end)), kind in sorted(
                found.items(), key=lambda pair: (pair[0][0].label, pair[0][1])
            )
        ]

    def _copied(self, offload: Offload) -> Iterator[tuple[File, _Span]]:
        """The loop, the functions that it calls, the macros of both, and its structs."""
        loop, file = offload.loop, self.written[offload.loop.file]
        texts = [loop.file.text[loop.start : loop.file.statement_end(loop.start)]]
        call = file.token_index(re.search(rf"\b{offload.function}\(", file.text).start())  # type: ignore[union-attr]
        start = next(file.tokens[at].start for at in range(call, -1, -1) if file.word(at) in ("if", "for"))
        yield file, (start, file.statement_end(start))
        for function in offload.nest.names.functions:
            for home, (start, end) in self._definition(function):
                texts.append(home.text[start:end])
                yield home, (start, end)
        for struct in offload.definitions:
            if isinstance(struct, mm.Struct):
                yield from self._structs_with({member.name.rstrip("_") for member in struct.fields})
        words = set(re.findall(r"\w+", " ".join(self.program.with_macros(" ".join(texts)))))
        for home in self.written.values():
            for name in words & home.macros.keys():
                for found in re.finditer(
                    rf"^[ \t]*(#[ \t]*define[ \t]+{name}\b(?:\\\r?\n|/\*(?s:.*?)\*/|.)*)", home.text, re.M
                ):
                    yield home, found.span(1)

    def _structs_with(self, members: set[str]) -> Iterator[tuple[File, _Span]]:
        for file in self.written.values():
            for at, token in enumerate(file.tokens):
                opening = at + 1 if file.word(at + 1) == "{" else at + 2
                if token.text in ("struct", "class") and file.word(opening) == "{":
                    inside = file.tokens[opening : file.after_brackets(opening)]
                    if members <= {word.text.rstrip("_") for word in inside}:
                        yield file, (token.start, inside[-1].end)

    def _definition(self, function: Function) -> Iterator[tuple[File, _Span]]:
        """None is found if a macro makes its head."""
        file, at = self.written[function.body.file], 0
        while at < len(file.tokens):
            after = file.after_brackets(at + 1)
            while file.word(after) in ("const", "noexcept", "override", "final"):
                after += 1
            if (file.word(at), file.word(at + 1), file.word(after)) == (function.name, "(", "{"):
                yield file, (file.tokens[at].start, file.tokens[file.after_brackets(after) - 1].end)
            at = at + 1 if self.program.has_cpp else file.after_brackets(at)  # into classes and namespaces


def _stretches(file: File) -> Iterator[_Span]:
    opened = []
    for token in file.tokens:
        if token.text in ("mdd_keep", "mdd_team_keep"):
            opened.append(token.start)
        elif token.text in ("mdd_release", "mdd_team_release") and opened:
            yield opened.pop(), token.end
