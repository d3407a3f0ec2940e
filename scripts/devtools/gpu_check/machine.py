"""How the checks build and start programs on this machine's GPU."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from mdd_gpu.build.libraries import find_nvidia
from mdd_gpu.platforms import CUDA
from mdd_gpu.support import tools

_FOUND = 99


class CheckError(Exception):
    pass


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], str]  # says what it has shown, or raises


@dataclass(frozen=True)
class Command:
    words: Sequence[object]
    environment: Mapping[str, str] = field(default_factory=dict)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


class Machine:
    sides = (16384, 512)  # of the grids that are timed; smaller ones would sit in the cache
    tool: Sequence[str] = (sys.executable, "-P", "-m", "mdd_gpu")

    def __init__(self, bundle: Path, work: Path, log: TextIO) -> None:
        self.bundle, self.work, self.log = bundle, work, log
        self.started = time.monotonic()
        self.seconds_allowed = 0.0  # since the start
        self._running: set[int] = set()
        self.environment = {
            **os.environ,
            "MDD_GPU_CACHE": str(work / "cache"),
            "PYCUDA_CACHE_DIR": str(work / "cache"),
        }

    def find_gpu(self) -> str:
        """Sets `gpu` and `nvcc`, and describes them."""
        gpu, nvcc = tools.find_gpu(), tools.find_nvcc()
        if gpu is None or nvcc is None:
            raise CheckError(f"this needs an NVIDIA GPU and nvcc, and found no {'nvcc' if gpu else 'GPU'}")
        if cause := tools.mismatch(gpu, nvcc):
            raise CheckError(cause)
        self.gpu, self.nvcc = gpu, nvcc
        self.environment["PATH"] = os.pathsep.join([str(nvcc.parent), os.environ.get("PATH", os.defpath)])
        driver = ".".join(map(str, gpu.driver_cuda or ("unknown",)))
        return f"{gpu.name} ({gpu.architecture}), driver for CUDA {driver}, nvcc {tools.nvcc_release(nvcc)}"

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def say(self, text: str) -> None:
        print(f"{text}\n", end="", flush=True)
        self.note(text)

    def note(self, text: str) -> None:
        """For the log alone."""
        print(f"{text}\n", end="", file=self.log, flush=True)

    def folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.work))

    def execute(
        self, *words: object, environment: Mapping[str, str] | None = None, status: int = 0
    ) -> subprocess.CompletedProcess[str]:
        """Raises unless it ends in time with this status. The log gets all that it printed."""
        command, begun = [str(word) for word in words], self.seconds
        if begun >= self.seconds_allowed:
            raise CheckError(f"out of time before {Path(command[0]).name} could start")
        try:
            process = subprocess.Popen(
                command,
                env={**self.environment, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                process_group=0,  # so that a kernel which hangs in a child ends with it
            )
        except OSError as error:
            raise CheckError(f"cannot start {command[0]}: {error.strerror}") from None
        self._running.add(process.pid)
        with process:
            try:
                output, errors = process.communicate(timeout=self.seconds_allowed - begun)
            except subprocess.TimeoutExpired:
                raise CheckError(f"out of time in {shlex.join(command)}") from None
            finally:
                self._running.remove(process.pid)
                if process.returncode is None:
                    _kill(process.pid)
        said = (output + errors).strip()
        ending = f"status {process.returncode} after {self.seconds - begun:.1f} s"
        self.note(f"$ {shlex.join(command)}\n{said[:20_000]}\n[{ending}]")
        if process.returncode != status:
            raise CheckError(f"status {process.returncode}, not {status}: {said[-1500:]}")
        return subprocess.CompletedProcess(command, status, output, errors)

    def stop(self) -> None:
        """Ends the programs that are running, and lets no other start."""
        self.seconds_allowed = 0
        for group in list(self._running):
            _kill(group)

    def mdd_gpu(self, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        return self.execute(*self.tool, *words, status=status)

    def sanitizer(self, tool: str) -> list[str]:
        program = tools.find_compute_sanitizer() or "compute-sanitizer"
        return [program, "--tool", tool, "--error-exitcode", str(_FOUND)]

    def generate(self, model: Path, target: str) -> Path:
        project = self.folder(f"{model.stem}-{target}")
        self.mdd_gpu("generate", model, "--target", target, "-o", project)
        return project

    def build(self, model: Path, target: str, preamble: bytes = b"") -> Command:
        """The generated project, built with nothing of the tool's. `preamble` goes before its kernels."""
        project = self.generate(model, target)
        (project / "kernels.cu").write_bytes(preamble + (project / "kernels.cu").read_bytes())
        if target == "pycuda":
            return Command([sys.executable, project / "main.py"])
        return Command([self.compile([*sorted(project.glob("*.cu")), *sorted(project.glob("mdd/*.cu"))])])

    def library_flags(self, sources: Sequence[Path]) -> list[str]:
        """For those of NVIDIA's libraries that the sources can call. Each has to be there."""
        text, flags = "".join(source.read_text() for source in sources), []
        for library in CUDA.libraries.values():
            is_called = f"#include <{library.header}>" in text and not library.is_header_only
            if is_called or f"#ifdef {library.switch}\n" in text:
                found = find_nvidia(
                    library.name, library.header, self.nvcc, is_header_only=library.is_header_only
                )
                if found is None:
                    raise CheckError(f"it needs {library.title}; {library.how_to_get}")
                flags += [f"-D{library.switch}", *found.compiling, *found.linking]
        return flags

    def compile(self, sources: Sequence[Path], more_flags: Sequence[str] = ()) -> Path:
        program = self.folder("program") / sources[0].stem
        flags = ["-std=c++17", "-O3", "-lineinfo", f"-arch={self.gpu.architecture}"]
        libraries = f"-L{tools.cuda_home(self.nvcc)}/lib"  # where the toolkit from PyPI has them
        more_flags = [*more_flags, *self.library_flags(sources)]
        self.execute(self.nvcc, *flags, libraries, *sources, *more_flags, "-o", program)
        return program
