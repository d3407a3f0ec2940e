"""What `run` and `emulate` write and say after a run."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from mdd_gpu.cli.common import say
from mdd_gpu.run.coverage import Coverage, verdict
from mdd_gpu.run.profiles import Profile
from mdd_gpu.support.diagnostics import failure
from mdd_gpu.support.files import is_stream, write_atomically


def say_verdict(coverage: Coverage | None, *, is_clean: bool) -> None:
    if words := verdict(coverage, is_clean=is_clean):
        say(f"{words} (--sanitize watches all)" if coverage and not coverage.is_whole else words)


def save_statistics(
    path: Path, statistics: Mapping[str, float], device: str, profile: Profile | None
) -> None:
    whole = {**statistics, "device": device, **(profile.statistics() if profile else {})}
    write_atomically(path, (json.dumps(whole, indent=2) + "\n").encode())


def check_destinations(paths: Iterable[Path], sources: Mapping[Path, str]) -> None:
    """So that a long run is not lost to a typo."""
    taken = {os.path.realpath(path): role for path, role in sources.items()}
    for path in paths:
        if path.is_dir():
            raise failure("file", "cannot write: it is a folder", path)
        if not path.parent.is_dir():
            raise failure("file", f"cannot write: there is no folder {path.parent}", path)
        if is_stream(path):
            continue
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise failure("file", "cannot write: permission denied", path)
        if holder := taken.get(os.path.realpath(path)):
            raise failure("file", f"cannot write: it is also {holder}", path)
        taken[os.path.realpath(path)] = "the file for another result"
