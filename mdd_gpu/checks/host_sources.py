"""Checks the user's own files that a model names."""

from __future__ import annotations

import os
import re

from mdd_gpu.checks.program import HostSource
from mdd_gpu.checks.report import Report

SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp")
_SEGMENT = re.compile(r"[\w+-][\w .+-]*")


def resolve_host_sources(report: Report) -> tuple[HostSource, ...]:
    application = report.document.application
    sources = []
    names = dict.fromkeys(each.strip() for each in application.hostSources)
    has_c = any(name.endswith(".c") for name in names)
    for name in names:
        path = (report.document.folder / name).absolute()
        if not all(_SEGMENT.fullmatch(segment) for segment in name.split("/")):
            problem = "must be a plain path inside the model's folder, with forward slashes"
        elif path.suffix not in SUFFIXES:
            problem = f"must end in one of {', '.join(SUFFIXES)}"
        elif not (os.access(path, os.R_OK) and path.is_file()):
            problem = "cannot be read"
        else:
            sources.append(HostSource(name, path, is_c=has_c and path.suffix in (".c", ".h")))
            continue
        report.add(application, "host-source", f"host source '{name}' {problem}", feature="hostSources")
    return tuple(sources)
