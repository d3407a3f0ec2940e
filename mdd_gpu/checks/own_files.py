"""Checks the CUDA files and libraries that a model names, and gathers them for its project."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.host_sources import file_problem
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import program as ir
from mdd_gpu.model.own_files import is_plain_path, is_readable, with_included
from mdd_gpu.model.tree import find_all

SUFFIXES = (".cu", ".cuh", ".h", ".hpp")
_LIBRARY = re.compile(r"\w[\w.+-]*", re.ASCII)


def own_file(report: Report, element: mm.Element, feature: str, name: str) -> Path | None:
    folder = report.document_of(element).folder
    if problem := file_problem(folder, name, SUFFIXES):
        report.add(element, "own-code", f"the file '{name}' {problem}", feature=feature)
        return None
    return (folder / name).absolute()


def resolve_includes(report: Report, task: mm.HostTask) -> tuple[ir.Include, ...]:
    folder, found = report.document_of(task).folder, []
    for name in dict.fromkeys(map(str.strip, task.includes)):
        if not is_plain_path(name):
            message = f"'{name}' is no plain path; write it as in thrust/sort.h, without brackets or quotes"
            report.add(task, "own-code", message, feature="includes")
        elif not name.endswith(".cu") or own_file(report, task, "includes", name):
            found.append(ir.Include(name, is_readable(folder / name)))
    if len(sources := [include.name for include in found if include.is_source]) > 1:
        message = f"it can include one .cu file; declare what it needs of '{sources[1]}' in a header"
        report.add(
            task, "own-code", message + ", and name that file among the device sources", feature="includes"
        )
    return tuple(found)


class _Gathering:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.files: dict[str, ir.HostSource] = {}

    def add(self, element: mm.Element, feature: str, names: Iterable[str]) -> None:
        folder = self.report.document_of(element).folder
        for name in with_included(folder, filter(is_plain_path, map(str.strip, names))):
            file = ir.HostSource(name, (folder / name).absolute(), is_c=False)
            if not is_plain_path(name):
                message = f"it needs '{name}', which must be a plain path inside the model's folder; move it"
                self.report.add(element, "own-code", message, feature=feature)
            elif not (first := self.files.setdefault(name, file)).path.samefile(file.path):
                message = f"'{name}' has the same name as {first.path}; rename one of the two"
                self.report.add(element, "own-code", message, feature=feature)


def resolve_own_files(report: Report) -> ir.OwnFiles:
    """Those of a library come along, as its functions may need them."""
    gathering, listed, links = _Gathering(report), dict[str, None](), dict[str, None]()
    for application in (document.application for document in report.documents):
        names = map(str.strip, application.deviceSources)
        found = [name for name in names if own_file(report, application, "deviceSources", name)]
        gathering.add(application, "deviceSources", found)
        listed |= dict.fromkeys(found)
        for name in map(str.strip, application.links):
            if _LIBRARY.fullmatch(name) and not name.endswith((".so", ".a", ".lib", ".dll")):
                links[name] = None
            else:
                message = f"'{name}' is no library's name; for libcublas.so write cublas"
                report.add(application, "own-code", message, feature="links")
    for kernel in report.document.application.kernels:
        if isinstance(kernel, mm.External):
            gathering.add(kernel, "source", [kernel.source])
    for task in find_all(report.document.application, mm.HostTask):
        gathering.add(task, "includes", task.includes)
    files = [gathering.files[name] for name in listed]
    return ir.OwnFiles(
        tuple(gathering.files.values()),
        headers=tuple(file for file in files if file.path.suffix != ".cu"),
        sources=tuple(file for file in files if file.path.suffix == ".cu"),
        links=tuple(links),
    )
