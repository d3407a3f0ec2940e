"""A text in the notation, and which of its parts is which element of the open model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.renaming import rename
from mdd_gpu.model.copying import Twins
from mdd_gpu.model.libraries.paths import followed
from mdd_gpu.model.loading import TEXT_SUFFIX, Document, loads
from mdd_gpu.model.merging.models import merge
from mdd_gpu.model.notation.writing import write
from mdd_gpu.model.relinking import move, shelf_of
from mdd_gpu.model.tree import keys, lineage
from mdd_gpu.support.diagnostics import Diagnostic

_PART_OF_A_STEP = mm.Binding | mm.Argument


@dataclass(eq=False)
class Reading:
    """The document's elements are never the open model's own. Only those of libraries are shared."""

    text: str
    document: Document
    in_model: Twins = field(default_factory=dict)

    @cached_property
    def in_text(self) -> Twins:
        return {live: written for written, live in self.in_model.items()}

    def element_at(self, offset: int) -> mm.Element | None:
        """The innermost. The space around what stands on a line counts as part of it."""
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.text[start:].partition("\n")[0]
        offset = max(min(offset, start + len(line.rstrip())), start + len(line) - len(line.lstrip()))
        spans = self.document.spans
        around = [
            written
            for written, (first, last) in spans.items()
            if first <= offset <= last and not isinstance(written, _PART_OF_A_STEP)
        ]
        innermost = min(around, key=lambda written: spans[written][1] - spans[written][0], default=None)
        return self.in_model.get(innermost) if innermost else None

    def lines_of(self, element: mm.Element) -> tuple[int, int] | None:
        """Its first and last. What the text only implies has those of its owner."""
        spans = self.document.spans
        for written in lineage(self.in_text.get(element)):
            if written in spans:
                first = self.document.lines[written]
                return first, first + self.text.count("\n", *spans[written])
        return None

    def place_of(self, element: mm.Element, problem: Diagnostic) -> tuple[int, int] | None:
        if (written := self.in_text.get(element)) is None:
            return None
        line = self.document.line_of(written, problem.feature, problem.body_line)
        return line, self.document.column_of(written, problem.feature, problem.column)


def read(text: str, application: mm.Application, path: Path | None) -> Reading:
    """As a new version of the application, with the libraries that it has. Raises at a mistake."""
    content = text.encode(errors="replace")
    return Reading(text, loads(content, path and _as_text(path), shelf_of(application)))


def _as_text(path: Path) -> Path:
    return followed(path).with_suffix(TEXT_SUFFIX)


def written_out(application: mm.Application, path: Path | None) -> Reading:
    reading = read(write(application), application, path)
    live = {key: element for element, key in keys(application).items()}
    for written, key in keys(reading.document.application).items():
        if type(live.get(key)) is type(written):
            reading.in_model[written] = live[key]
    return reading


def merged(base: str, typed: str, current: str, application: mm.Application, path: Path | None) -> Reading:
    """The changes of both. Where they conflict, the result says so as a merged file does."""
    base_model, ours, theirs = (
        read(text, application, path).document.application for text in (base, typed, current)
    )
    result = merge(base_model, ours, theirs, rename)
    move(result, path)
    return read(write(result), application, path)
