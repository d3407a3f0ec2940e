"""The compiler has the last word on the calls in C++ files, which may name a private member."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mdd_gpu import runtime
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.places import FOLDER
from mdd_gpu.importer.source.predefined import language_flags
from mdd_gpu.model.own_files import CPP_SUFFIXES
from mdd_gpu.support.diagnostics import failure
from mdd_gpu.support.tools import has_openmp, require_cxx

_OFFLOADING = Path("mdd/offloading.h")  # of the runtime, which the host files include
_LINE_DIRECTIVE = re.compile(rb"^#line .*", re.MULTILINE)


def rejected_calls(files: Mapping[Path, bytes], offloads: Sequence[Offload]) -> dict[Offload, str]:
    """The loops whose calls do not compile, each with the compiler's first message about it."""
    by_function = {offload.function: offload for offload in offloads}
    sources = [place for place in files if place.suffix in CPP_SUFFIXES and _calls(files[place], by_function)]
    rejected: dict[Offload, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        for place, content in files.items() if sources else ():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_bytes(_LINE_DIRECTIVE.sub(b"", content))
        (folder / _OFFLOADING).parent.mkdir(exist_ok=True)
        shutil.copyfile(runtime.FOLDER / "common" / _OFFLOADING.name, folder / _OFFLOADING)
        for place in sources:
            if not (said := _complaints(place, folder)):
                continue
            message = _first_error(said) or said
            lines = files[place].splitlines(keepends=True)
            for found in re.finditer(rf"^{re.escape(str(place))}:(\d+):\d+: +(?:error|required)", said, re.M):
                if offload := _nearest(lines, int(found[1]), by_function):
                    rejected.setdefault(offload, _first_error(said[found.start() :]) or message)
            if not rejected:
                raise failure("c", f"the imported file would not compile: {message}", place.name)
    return rejected


def _first_error(said: str) -> str:
    return said.partition("error: ")[2].partition("\n")[0]


def _complaints(place: Path, folder: str) -> str:
    flags = [*language_flags(is_cpp=True), "-fsyntax-only", "-w", f"-I{FOLDER}", "-I."]
    command = [*require_cxx(), *flags, *(["-fopenmp"] if has_openmp() else []), str(place)]
    in_english = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", env=in_english, check=False
    )
    return done.stderr if done.returncode else ""


def _calls(text: bytes, by_function: Mapping[str, Offload]) -> list[Offload]:
    called = re.findall(r"\b(mdd_\w+)\(", text.decode(errors="replace"))
    return [by_function[name] for name in called if name in by_function]


def _nearest(lines: Sequence[bytes], number: int, by_function: Mapping[str, Offload]) -> Offload | None:
    """What a loop expects stands before its call, and the arguments after it."""
    before, after = (_calls(b"".join(part), by_function) for part in (lines[:number], lines[number - 1 :]))
    is_ahead = b"MDD_EXPECT" in b"".join(lines[number - 1 : number]) or not before
    return next(iter(after if is_ahead else reversed(before)), None)
