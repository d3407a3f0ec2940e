"""The files that a model needs beside it, and that so go along when it is saved somewhere else."""

from __future__ import annotations

import filecmp
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.importer import report
from mdd_gpu.model.own_files import companions
from mdd_gpu.support.diagnostics import os_failure


def missing_companions(application: mm.Application, old: Path, new: Path) -> dict[Path, Path]:
    """What has to be written beside the model `new`, for it to be what it was as `old`; and from where."""
    origins = {new.parent / name: old.parent / name for name in companions(application, old.parent)}
    if origins:
        origins[report.path_beside(new)] = report.path_beside(old)
    try:
        return {
            path: origin
            for path, origin in origins.items()
            if origin.is_file() and not (path.is_file() and filecmp.cmp(path, origin, shallow=False))
        }
    except OSError as error:
        raise os_failure("read", error.filename, error) from None
