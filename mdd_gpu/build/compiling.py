"""Compiles and links, a cached object for each source, so that an edit rebuilds only what it touched."""

from __future__ import annotations

import os
import posixpath
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from mdd_gpu.build.headers import compiled, listing_flags
from mdd_gpu.generate import runtime_files
from mdd_gpu.support.cache import cached
from mdd_gpu.support.diagnostics import Place
from mdd_gpu.support.tools import version_of

# With DWARF 5, addr2line 2.40 names the wrong file for inlined code.
LINE_TABLES = ("-gdwarf-4", "-g1")
_QUOTED_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
# As gcc and clang print it, and as nvcc does.
_COMPILER_LINE = re.compile(
    r"^(?P<file>[^\s:][^:\n]*?)(?::(?P<line>\d+)(?::\d+)?|\((?P<nvcc_line>\d+)\)): "
    r"(?: +required from here|(?:fatal |catastrophic )?[Ee]rror[^:\n]*: (?P<message>.*))$",
    re.MULTILINE,
)
_JOINED = {
    "mdd/on_ranks": ("mdd/ranked_program", "mdd/job", "mdd/part_files", "mdd/checkpoints"),
    "mdd_host": ("routines", "main"),
}


class CompileError(Exception):
    """Its text is what the compiler printed."""


@dataclass(frozen=True)
class Job:
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    source: Path
    contents: tuple[bytes, ...]  # of the source and what it includes from its project
    folder: Path

    def __call__(self) -> Path:
        command = [*self.compiler, *self.flags, "-c", str(self.source)]
        return compiled(
            [version_of(*self.compiler), *command, *self.contents],
            self.folder,
            lambda output: execute([*command, *listing_flags(output.parent), "-o", output], self.folder),
        )


def execute(command: Sequence[str | Path], folder: Path, given: str = "") -> str:
    environment = {**os.environ, "LC_ALL": "C"}
    encoded = given.encode(errors="surrogateescape")
    done = subprocess.run(
        command, cwd=folder, env=environment, input=encoded, capture_output=True, check=False
    )
    if done.returncode:
        said = done.stderr if "-E" in command else done.stdout + done.stderr
        raise CompileError(
            said.decode(errors="replace") or f"{command[0]} ended with status {done.returncode}"
        )
    return done.stdout.decode(errors="surrogateescape")


def build(
    jobs: Iterable[Callable[[], Path]], linker: Sequence[str], flags: Sequence[str] = (), suffix: str = ""
) -> Path:
    """Each job makes an object. They are linked in their order."""
    return link(objects_of(jobs), linker, flags, suffix)


def objects_of(jobs: Iterable[Callable[[], Path]]) -> list[Path]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda job: job(), jobs))


def link(objects: Sequence[Path], linker: Sequence[str], flags: Sequence[str] = (), suffix: str = "") -> Path:
    command = [*linker, *map(str, objects), *flags]
    return cached(suffix, [*command], lambda output: execute([*command, "-o", output], output.parent))


def with_includes(name: str, files: Mapping[str, bytes]) -> tuple[bytes, ...]:
    """A file and those of its project that it includes, which tell its object from other models'.

    Every one of the user's own counts, because a new one may hide a header that was read.
    """
    found = {name: files[name]}
    pending = [name]
    while pending:
        user = pending.pop()
        for match in _QUOTED_INCLUDE.finditer(files[user]):
            header = match[1].decode(errors="replace")
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), header))
            included = beside if beside in files else header
            if included in files and included not in found:
                found[included] = files[included]
                pending.append(included)
    if not name.startswith(runtime_files.PREFIX):  # which is compiled once, whatever the model
        found |= {other: files[other] for other in files if _is_users(other)}
    return tuple(found.values())


def _is_users(name: str) -> bool:
    return "/" in name and not name.startswith(runtime_files.PREFIX)


def joined(files: Mapping[str, bytes], folder: Path, suffix: str) -> tuple[list[str], dict[str, bytes]]:
    """The generated sources to compile, and the files with those that join several.

    One includes the routines and the main program, which take longer to read their headers than for
    anything else. The kernels stay apart, so that an edit of one side does not rebuild the other.
    """
    names = [name for name in files if name.endswith(suffix) and not _is_users(name)]
    added: dict[str, bytes] = {}
    for whole, stems in _JOINED.items():
        if parts := [stem + suffix for stem in stems if stem + suffix in files]:
            content = "".join(f'#include "{posixpath.basename(name)}"\n' for name in parts).encode()
            (folder / (whole + suffix)).write_bytes(added.setdefault(whole + suffix, content))
            names = [*(name for name in names if name not in parts), whole + suffix]
    return names, {**files, **added}


def compiler_errors(output: str) -> Iterator[tuple[list[Place], str]]:
    """Each error's line, then those that led to it if it is inside a template; and its message."""
    callers: list[Place] = []
    for match in _COMPILER_LINE.finditer(output):
        place = Place(match["file"], int(match["line"] or match["nvcc_line"]))
        if match["message"] is None:
            callers.append(place)
        else:
            yield [place, *callers], match["message"]
            callers = []
