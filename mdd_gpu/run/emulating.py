"""Builds and runs hand-written CUDA on the emulator."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build.compiling import CompileError, compiler_errors
from mdd_gpu.build.emulated import Compiler, Unit, build_emulated, device_ingredients
from mdd_gpu.build.watch import Watch
from mdd_gpu.cfront import nvidia
from mdd_gpu.emulator import sides, subset
from mdd_gpu.run import profiles
from mdd_gpu.run.coverage import Coverage
from mdd_gpu.run.reports import findings_in, read_report
from mdd_gpu.support import cache, tools
from mdd_gpu.support.cache import cached
from mdd_gpu.support.diagnostics import Diagnostic, MddError, Place, failure, os_failure

_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")
_LIBRARIES = (str(emulator.FOLDER), "/usr/include/", "/usr/lib/", "/Library/", "/Applications/", "??")
# The host cannot reach device memory, and a kernel's fault comes back as an error.
AS_ON_A_GPU = {"MDD_EMULATOR_APART": "1", "MDD_EMULATOR_GO_ON": "1"}
_OPENMP = re.compile(rb"#\s*pragma\s+omp\b|<omp\.h>")
_UNDEFINED = re.compile(r"undefined reference to [`'](.+)'")


@dataclass(frozen=True)
class Outcome:
    status: int
    diagnostics: tuple[Diagnostic, ...]
    statistics: dict[str, float]  # empty if the program crashed
    profile: profiles.Profile | None
    read_event_times: bool
    coverage: Coverage | None = None


class _Lines:
    """The Locator for source files."""

    def __init__(self, main_file: Path) -> None:
        self.main_file = str(main_file)

    def _first(self, places: Sequence[Place]) -> Place | None:
        for file, line in places:
            path = Path(os.path.normpath(file))
            if (
                not str(path).startswith((*_LIBRARIES, *nvidia.folders()))
                and "/include/c++/" not in str(path)
                and path.name != "<launch>"
            ):
                return Place(
                    str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path), line
                )
        return None

    def locate(self, places: Sequence[Place], bare: Diagnostic) -> Diagnostic:
        file, line = self._first(places) or (self.main_file, 0)
        return replace(bare, file=file, line=line)

    def name(self, places: Sequence[Place], seen_from: Sequence[Place] = ()) -> str:
        place, origin = self._first(places), self._first(seen_from)
        if place is None:
            return "an unknown line"
        return f"line {place.line}" if origin and origin.file == place.file else f"{place.file}:{place.line}"

    def kernel(self, name: str) -> tuple[str, str]:
        return name, ""


def build_program(files: Sequence[Path], flags: Sequence[str], watch: Watch) -> Path:
    openmp = []
    for file in files:
        try:
            if _OPENMP.search(file.read_bytes()) and tools.has_openmp():
                openmp = ["-fopenmp"]
        except OSError as error:
            raise os_failure("read", file, error) from None
        if file.suffix not in _SUFFIXES:
            raise failure("bad-input", f"a source file must end in one of {', '.join(_SUFFIXES)}", file)
    flags = [*flags, *openmp]
    units = [
        Unit(Path.cwd(), file, (*flags, *(nvidia.NVCC_MACROS if file.suffix == ".cu" else ())))
        for file in files
    ]
    heap = [emulator.HEAP_SOURCE] if watch.sanitize or watch.sample else []
    cache.prune()
    cxx, lines = tools.require_cxx(), _Lines(files[0])
    with ThreadPoolExecutor(1) as pool:
        cuda_units = [unit for unit in units if unit.source.suffix == ".cu"]
        refused = pool.map(partial(_refusals, cxx), cuda_units)
        try:
            program = build_emulated(cxx, units, watch=watch, more_sources=heap, link_flags=openmp)
        except CompileError as error:
            failures = _build_errors(str(error), lines)
        else:
            failures = []
        found = [lines.locate([Place(each.file, each.line)], each) for of_unit in refused for each in of_unit]
    is_outside_subset = any(each.code == "unsupported" for each in failures)
    if found or failures:
        raise MddError(*(failures if is_outside_subset else found or failures))
    return program


def _refusals(cxx: Compiler, unit: Unit) -> list[Diagnostic]:
    """What nvcc would refuse. A unit that has passed is not parsed again."""

    def require_none(path: Path) -> None:
        if found := sides.refusals(unit.source, [flag for flag in unit.flags if flag != "-fopenmp"]):
            raise MddError(*found)
        path.touch()

    try:
        cached(".passed", [*device_ingredients(cxx, unit), *unit.flags], require_none)
    except MddError as error:
        return list(error.diagnostics)
    except CompileError:  # which the build reports
        pass
    return []


def _build_errors(output: str, lines: _Lines) -> list[Diagnostic]:
    """A name that is refused causes further errors, which are left out."""
    refused: dict[str, Diagnostic] = {}
    others = []
    for places, message in compiler_errors(output):
        if refusal := subset.refusal_in(message):
            refused.setdefault(refusal, lines.locate(places, Diagnostic("unsupported", refusal)))
        else:
            is_launch = "emu::Launch" in message
            words = (
                "<<<>>> takes a grid, a block, and perhaps shared bytes and a stream"
                if is_launch
                else message
            )
            others.append(lines.locate(places, Diagnostic("build", words)))
    for name in _UNDEFINED.findall(output):
        message = "there is no function main" if name == "main" else f"'{name}' is in none of the files given"
        others.append(lines.locate((), Diagnostic("build", message)))
    fallback = lines.locate((), Diagnostic("build", f"the build failed:\n{output.strip()[-4000:]}"))
    return list(refused.values()) or list(dict.fromkeys(others))[:20] or [fallback]


def run_program(
    program: Path, main_file: Path, arguments: Sequence[str], watch: Watch, folder: Path
) -> Outcome:
    """The program has this process's standard streams and working folder. `folder` is for its report."""
    report = folder / "report"
    sys.stdout.flush()
    environment = {**os.environ, **watch.environment, **AS_ON_A_GPU, "MDD_REPORT": str(report)}
    status = subprocess.run([program, *arguments], env=environment, check=False).returncode
    records, lines = read_report(report), _Lines(main_file)
    diagnostics = findings_in(records, lines)
    totals = next((each for each in records if each["kind"] == "totals"), {})
    if status and (totals or not diagnostics) and status != -signal.SIGPIPE:
        cause = f"status {status}" if status > 0 else f"a signal: {signal.strsignal(-status)}"
        diagnostics.append(Diagnostic("run", f"the program ended with {cause}", file=str(main_file)))
    if not totals:
        return Outcome(status, tuple(diagnostics), {}, None, False)
    counted = ("launches", "bytes_to_device", "bytes_to_host", "device_allocations", "device_bytes_peak")
    statistics = {name: totals[name] for name in counted}
    statistics["seconds"] = totals["nanoseconds"] / 1e9
    profile = profiles.counted(records, lines) if watch.profile else None
    return Outcome(
        status, tuple(diagnostics), statistics, profile, totals["timings"] > 0, Coverage.of(records)
    )
