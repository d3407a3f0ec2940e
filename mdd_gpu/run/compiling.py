"""Compiles and links, a cached object for each source, so that an edit rebuilds only what it touched."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.checks.bodies.library import ARCHITECTURE
from mdd_gpu.emulator.rewrite import rewrite
from mdd_gpu.run.cache import cached
from mdd_gpu.run.tools import version_of

# With DWARF 5, addr2line 2.40 names the wrong file for inlined code.
LINE_TABLES = ("-gdwarf-4", "-g1")
_QUOTED_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


class CompileError(Exception):
    """Its text is what the compiler printed."""


@dataclass(frozen=True)
class Job:
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    source: Path
    contents: tuple[bytes, ...]  # of the source and all that it includes
    folder: Path


def _execute(command: Sequence[str | Path], folder: Path) -> None:
    environment = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise CompileError(done.stdout + done.stderr or f"{command[0]} ended with status {done.returncode}")


def _compile(job: Job) -> Path:
    command = [*job.compiler, *job.flags, "-c", str(job.source)]
    ingredients: list[str | bytes] = [version_of(*job.compiler), *command, *job.contents]
    return cached(".o", ingredients, lambda output: _execute([*command, "-o", output], job.folder))


def build(jobs: Iterable[Job], linker: Sequence[str], flags: Sequence[str] = (), suffix: str = "") -> Path:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(_compile, jobs))
    command = [*linker, *map(str, objects), *flags]
    return cached(suffix, [*command], lambda output: _execute([*command, "-o", output], output.parent))


def with_includes(name: str, files: Mapping[str, bytes]) -> tuple[bytes, ...]:
    """A file and those that it includes. Every one of the user's own counts, however it is included."""
    found = {name: files[name]} | {other: content for other, content in files.items() if "/" in other}
    pending = [name]
    while pending:
        for match in _QUOTED_INCLUDE.finditer(files[pending.pop()]):
            included = match[1].decode(errors="replace")
            if included in files and included not in found:
                found[included] = files[included]
                pending.append(included)
    return tuple(found.values())


@cache
def _emulator_contents() -> tuple[bytes, ...]:
    paths = [*emulator.INCLUDE.rglob("*.h"), *emulator.RUNTIME.iterdir()]
    return tuple(path.read_bytes() for path in sorted(paths) if path.is_file())


def runtime_jobs(cxx: tuple[str, ...], sources: Iterable[Path], flags: Sequence[str] = ()) -> list[Job]:
    options = (*emulator.FLAGS, "-O2", *flags)
    return [Job(cxx, options, source, _emulator_contents(), source.parent) for source in sources]


def emulated_job(
    cxx: tuple[str, ...], folder: Path, name: str, files: Mapping[str, bytes], flags: Sequence[str] = ()
) -> Job:
    """Compiles the CUDA file `name` for the emulator. `folder` already holds the files that it includes."""
    source = Path(f"{name}.cpp")
    text = f'#line 1 "{name}"\n' + rewrite(files[name].decode(errors="surrogateescape"))
    content = text.encode(errors="surrogateescape")
    (folder / source).write_bytes(content)
    if name == "kernels.cu":  # the one file whose code is for the device
        flags = [*flags, f"-D__CUDA_ARCH__={ARCHITECTURE}"]
    options = (*emulator.FLAGS, "-O2", *LINE_TABLES, "-w", "-include", "cuda_runtime.h", *flags)
    return Job(cxx, options, source, (content, *with_includes(name, files), *_emulator_contents()), folder)
