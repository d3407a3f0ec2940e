"""Traces errors and findings in generated code back to the model's elements and body lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mdd_gpu.build.compiling import compiler_errors
from mdd_gpu.generate import Project
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.generate.source_map import span_at
from mdd_gpu.model.loading import Document
from mdd_gpu.model.locating import ElementIndex
from mdd_gpu.support.diagnostics import Diagnostic, Place

_THREAD = re.compile(r"(thread \([\d, ]+\) of )(\w+)(?=: )")
_KERNEL = re.compile(r"^block .*?\) of (\w+): |kernel '(\w+)'")


class Blame:
    def __init__(self, document: Document, project: Project) -> None:
        self.index = ElementIndex(document)
        self.project = project
        self._kernels = {
            start.name: kernel for kernel in project.model.all_kernels for start in kernel.launcher.starts
        }

    def _at(self, file: str, line: int, bare: Diagnostic, *, in_body: bool) -> Diagnostic | None:
        _, inside, user_file = file.partition(f"{HOST_SOURCES_FOLDER}/")
        if inside:
            return replace(bare, file=str(self.index.host_source(user_file)), line=line)
        span = span_at(self.project.spans.get(Path(file).name, ()), line)
        if span is None or (in_body and not span.feature):
            return None
        body_line = line - span.first + 1 if span.feature not in ("", "identity") else 0
        return self.index.locate(span.key, replace(bare, feature=span.feature, body_line=body_line))

    def _anywhere(self, bare: Diagnostic) -> Diagnostic:
        """Blames the kernel that the message names, or else the model."""
        named = _KERNEL.search(bare.message)
        for name, kernel in self._kernels.items():
            if named and (named[1] == name or named[2] in (kernel.label, name)):
                message = bare.message.removeprefix(f"kernel '{kernel.label}': ")  # which locating adds
                return self.index.locate(kernel.key, replace(bare, message=message))
        return replace(bare, file=self.index.document.file)

    def compiler_errors(self, output: str) -> list[Diagnostic]:
        found = (
            self._first(places, Diagnostic("build", message)) for places, message in compiler_errors(output)
        )
        located = list(dict.fromkeys(filter(None, found)))
        return located or [
            self._anywhere(Diagnostic("build", f"the build failed:\n{output.strip()[-4000:]}"))
        ]

    def moved(self, diagnostic: Diagnostic) -> Diagnostic:
        """From a line of a generated file to the model, if it is on one."""
        return self._first([Place(diagnostic.file, diagnostic.line)], diagnostic) or diagnostic

    def failure(self, message: str) -> list[Diagnostic]:
        """For what a program said when it gave up. A pycuda program compiles as it runs."""
        if any(compiler_errors(message)):
            return self.compiler_errors(message)
        return [self._anywhere(Diagnostic("run", message))]

    # As a Locator

    def _first(self, places: Sequence[Place], bare: Diagnostic) -> Diagnostic | None:
        found = (self._at(*place, bare, in_body=in_body) for in_body in (True, False) for place in places)
        return next(filter(None, found), None)

    def locate(self, places: Sequence[Place], bare: Diagnostic) -> Diagnostic:
        found = self._first(places, bare) or self._anywhere(bare)
        labelled = _THREAD.sub(lambda match: match[1] + self.kernel(match[2])[0], found.message, count=1)
        return replace(found, message=labelled)

    def name(self, places: Sequence[Place], seen_from: Sequence[Place] = ()) -> str:
        place, origin = (self._first(each, Diagnostic("", "")) for each in (places, seen_from))
        if place is None:
            return "an unknown line"
        if place.body_line and origin and origin.element == place.element:
            return f"{place.feature} line {place.body_line}"
        return place.message.removesuffix(": ") or f"{place.file}:{place.line}"

    def kernel(self, name: str) -> tuple[str, str]:
        found = self._kernels.get(name)
        return (found.label, found.key) if found else (name, "")
