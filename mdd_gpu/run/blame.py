"""Traces compiler errors and crashes in generated code back to the model's elements and body lines."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from mdd_gpu.checks.report import Report
from mdd_gpu.generate import Project
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.generate.source_map import span_at
from mdd_gpu.model.diagnostics import Diagnostic
from mdd_gpu.model.loading import Document

# As gcc and clang print it, and as nvcc does.
_COMPILER_ERROR = re.compile(
    r"^(?P<file>[^\s:(][^:(\n]*)(?::(?P<line>\d+)(?::\d+)?|\((?P<nvcc_line>\d+)\)): "
    r"(?:fatal |catastrophic )?[Ee]rror[^:\n]*: (?P<message>.*)$",
    re.MULTILINE,
)
_SOURCE_LINE = re.compile(r"([^\s(]+):(\d+)")
_KERNEL = re.compile(r" of (\w+)$|kernel '(\w+)'")


class Blame:
    def __init__(self, document: Document, project: Project) -> None:
        self.report = Report(document)
        self.project = project

    def _at(self, file: str, line: int, code: str, message: str, *, in_body: bool) -> Diagnostic | None:
        _, inside, user_file = file.partition(f"{HOST_SOURCES_FOLDER}/")
        if inside:
            return Diagnostic(code, message, file=str(self.report.document.folder / user_file), line=line)
        span = span_at(self.project.spans.get(Path(file).name, ()), line)
        if span is None or (in_body and not span.feature):
            return None
        body_line = line - span.first + 1 if span.feature else 0
        return self.report.locate(
            span.key, Diagnostic(code, message, feature=span.feature, body_line=body_line)
        )

    def _anywhere(self, code: str, message: str) -> Diagnostic:
        """Blames the kernel that the message names, or else the model."""
        named = _KERNEL.search(message)
        for kernel in self.project.model.kernels:
            if named and (named[1] == kernel.name or named[2] == kernel.label):
                return self.report.locate(kernel.key, Diagnostic(code, message))
        return Diagnostic(code, message, file=self.report.document.file)

    def compiler_errors(self, output: str) -> list[Diagnostic]:
        found = (
            self._at(
                error["file"],
                int(error["line"] or error["nvcc_line"]),
                "build",
                error["message"],
                in_body=False,
            )
            for error in _COMPILER_ERROR.finditer(output)
        )
        located = list(dict.fromkeys(filter(None, found)))
        return located or [self._anywhere("build", f"the build failed:\n{output.strip()[-4000:]}")]

    def failure(self, message: str) -> list[Diagnostic]:
        """For what a program said when it gave up. A pycuda program compiles as it runs."""
        return (
            self.compiler_errors(message)
            if _COMPILER_ERROR.search(message)
            else [self._anywhere("run", message)]
        )

    def crash(self, report: str) -> Diagnostic:
        cause, *frames = report.splitlines() or ["a crash"]
        places = list(_source_lines(frames))
        for in_body in (True, False):
            for file, line in places:
                if diagnostic := self._at(file, line, "crash", cause, in_body=in_body):
                    return diagnostic
        return self._anywhere("crash", cause)


def _source_lines(frames: list[str]) -> Iterator[tuple[str, int]]:
    """Innermost first, inlined calls included. Nothing if there is no tool for it."""
    for frame in frames:
        if len(words := frame.split(" ", 3)) < 4:
            continue
        _, offset, base, binary = words
        if sys.platform == "darwin":
            command = ["atos", "-i", "-o", binary, "-l", f"0x{base}", hex(int(base, 16) + int(offset, 16))]
        else:
            command = ["addr2line" if shutil.which("addr2line") else "llvm-addr2line", "-ie", binary, offset]
        if shutil.which(command[0]) and "/built/" in str(Path(binary).resolve()):
            output = subprocess.run(
                command, capture_output=True, text=True, errors="replace", check=False
            ).stdout
            yield from ((file, int(line)) for file, line in _SOURCE_LINE.findall(output))
