"""Finds an MPI: its launcher, and the flags that build against it."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mdd_gpu.support.diagnostics import failure

HOW_TO_GET = "install this package's extra 'mpi', or put an MPI's mpicxx and mpiexec on PATH"


@dataclass(frozen=True)
class Mpi:
    launcher: Path
    compiling: tuple[str, ...]  # both as nvcc and g++ take them
    linking: tuple[str, ...]

    @property
    def description(self) -> str:
        return f"{'Open MPI' if self.is_open_mpi else 'MPICH or its kin'} at {self.launcher}"

    @property
    def is_open_mpi(self) -> bool:
        return self.launcher.with_name("ompi_info").exists()


@cache
def _beside(wrapper: Path) -> Mpi | None:
    """A program starts only under the launcher of the MPI that it was built with."""
    launcher = wrapper.with_name("mpiexec")
    try:
        shown = subprocess.run([wrapper, "-show"], capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    words = shlex.split(shown)
    compiling = ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]
    linking = []
    for word in words:
        if word.startswith("-I"):
            compiling.append(word)
        elif word.startswith("-L"):
            linking += [word, "-Xlinker", "-rpath", "-Xlinker", word.removeprefix("-L")]
        elif word.startswith("-l"):
            linking.append(word)
    return Mpi(launcher, tuple(compiling), tuple(linking)) if launcher.exists() else None


def find() -> Mpi | None:
    """The one that pip has installed for this Python comes first."""
    for folder in (sysconfig.get_path("scripts"), *os.get_exec_path()):
        if (wrapper := shutil.which("mpicxx", path=folder)) and (found := _beside(Path(wrapper))):
            return found
    return None


def require() -> Mpi:
    if found := find():
        return found
    raise failure("missing-tool", f"ranks need MPI, and none was found; {HOW_TO_GET}")
