"""Checks the user's own files that a model names."""

from __future__ import annotations

from pathlib import Path

from mdd_gpu.checks.report import Report
from mdd_gpu.ir.program import HostSource
from mdd_gpu.model.document import Document
from mdd_gpu.model.own_files import PROGRAM_SUFFIXES, is_plain_path, is_readable

SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp")


def resolve_host_sources(report: Report) -> tuple[HostSource, ...]:
    """A library's come along with its routines, which alone can have host tasks."""
    needing = [report.document_of(routine) for routine in report.document.application.routines]
    sources: dict[str, HostSource] = {}
    for document in report.documents:
        if document is not report.documents[0] and not any(document is other for other in needing):
            continue
        found = _found(report, document, "hostSources", SUFFIXES)
        has_c = any(name.endswith(".c") for name in found)
        for name, path in found.items():
            first = sources.setdefault(name, HostSource(name, path, has_c and path.suffix in (".c", ".h")))
            if not first.path.samefile(path):
                message = f"host source '{name}' has the same name as {first.path}; rename one of the two"
                report.add(document.application, "host-source", message, feature="hostSources")
    return tuple(sources.values())


def resolve_program_files(report: Report, feature: str) -> tuple[HostSource, ...]:
    found = _found(report, report.document, feature, PROGRAM_SUFFIXES if feature == "programSources" else ())
    return tuple(HostSource(name, path, is_c=True) for name, path in found.items())


def file_problem(folder: Path, name: str, suffixes: tuple[str, ...]) -> str:
    if not is_plain_path(name):
        return "must be a plain path inside the model's folder, with forward slashes"
    if suffixes and not name.endswith(suffixes):
        return f"must end in one of {', '.join(suffixes)}"
    return "" if is_readable(folder / name) else "cannot be read"


def _found(report: Report, document: Document, feature: str, suffixes: tuple[str, ...]) -> dict[str, Path]:
    application, found = document.application, {}
    for name in dict.fromkeys(given.strip() for given in getattr(application, feature)):
        if problem := file_problem(document.folder, name, suffixes):
            remedy = "; name CUDA files among the device sources" if name.endswith((".cu", ".cuh")) else ""
            report.add(application, "host-source", f"host source '{name}' {problem}{remedy}", feature=feature)
        else:
            found[name] = (document.folder / name).absolute()
    return found
