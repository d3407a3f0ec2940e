"""Builds CUDA for the emulator: preprocesses it, rewrites it, compiles it and links the runtime."""

from __future__ import annotations

import os
import shutil
import sys
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build.compiling import LINE_TABLES, Job, execute, link, objects_of
from mdd_gpu.build.headers import compiled, listing_flags
from mdd_gpu.build.precompiled import precompiled_flags
from mdd_gpu.build.watch import Watch
from mdd_gpu.cfront import nvidia
from mdd_gpu.cfront.library import ARCHITECTURE
from mdd_gpu.emulator import rewrite
from mdd_gpu.emulator.preprocessed import Source
from mdd_gpu.support.cache import cached
from mdd_gpu.support.tools import version_of

Compiler = tuple[str, ...]
_FOR_DEVICE = f"-D__CUDA_ARCH__={ARCHITECTURE}"
_OPTIMIZED = ("-O2", "-fno-optimize-sibling-calls")  # so that a trace has every caller


@dataclass(frozen=True)
class Unit:
    folder: Path
    source: Path
    flags: tuple[str, ...] = ()
    # Of the source and what it includes from its project. With them, an unchanged unit is not preprocessed.
    contents: tuple[bytes, ...] = field(default=(), repr=False)
    has_device_code: bool = True
    is_generated: bool = False  # and so starts with the headers that are precompiled


@cache
def _emulator_contents() -> tuple[bytes, ...]:
    paths = (path for path in emulator.FOLDER.rglob("*") if path.suffix in (".h", ".cuh", ".cpp", ".py", ""))
    paths = (path for path in paths if path.is_file())
    return tuple(path.read_bytes() for path in sorted(paths))


def runtime_jobs(cxx: Compiler, sources: Iterable[Path], flags: Sequence[str] = ()) -> list[Job]:
    options = (*emulator.FLAGS, "-O2", *flags)
    return [Job(cxx, options, source, _emulator_contents(), source.parent) for source in sources]


def stand_ins(libraries: Iterable[str]) -> list[Unit]:
    """For those of NVIDIA's libraries, by name, that the emulator has. Nothing watches a NAME.cpp."""
    units = []
    for source in (source for name in libraries for source in sorted(emulator.STAND_INS.glob(f"{name}.*"))):
        is_cuda = source.suffix == ".cu"
        flags = () if is_cuda else ("-O2", "-fno-sanitize=all")
        units.append(Unit(source.parent, source, flags, (source.read_bytes(),), is_generated=is_cuda))
    return units


def _stand_ins_for(cxx: Compiler, units: Iterable[Unit]) -> list[Unit]:
    """For the libraries whose headers these include. A project names its own."""
    texts = [
        _preprocessed(cxx, unit, ()) for unit in units if not unit.contents and unit.source.suffix != ".c"
    ]
    names = (source.stem for source in sorted(emulator.STAND_INS.glob("*.cu")))
    return stand_ins(name for name in names if any(f"mdd_stands_in_for_{name}" in text for text in texts))


def build_emulated(
    cxx: Compiler,
    units: Sequence[Unit],
    *,
    watch: Watch | None = None,
    flags: Sequence[str] = (),
    more_sources: Iterable[Path] = (),
    more_jobs: Iterable[Job] = (),
    link_flags: Sequence[str] = (),
    suffix: str = "",
) -> Path:
    """`flags` are for the units and the runtime alike. `more_sources` are built as the runtime is.

    For a sampled run the program is optimised, and its device code has a watched twin. Where there can be no
    twin, the whole program is built as watched, and the blocks that are not chosen only skip the checks.
    """
    units = [*units, *_stand_ins_for(cxx, units)]
    watch, is_clang = watch or Watch(), "clang" in version_of(*cxx)
    is_watched = watch.sees_every_access or any(needs_watching(cxx, unit) for unit in units)
    is_watched |= watch.sample and not _objcopy(cxx)
    sources = [emulator.RUNTIME_SOURCE]
    if is_watched or watch.sample:
        sources.append(emulator.WATCH_SOURCE)
    own = emulator.watch_flags(is_clang=is_clang) if is_watched else _OPTIMIZED
    jobs = [partial(_compile, cxx, unit, (*own, *flags)) for unit in units]
    twinned = [unit for unit in units if _is_cuda(unit) and unit.has_device_code]
    if watch.sample and not is_watched and twinned:
        jobs.insert(0, partial(_twins, cxx, twinned, (*emulator.twin_flags(is_clang=is_clang), *flags)))
    runtime = runtime_jobs(cxx, [*sources, *more_sources], flags)
    objects = objects_of([*runtime, *jobs, *more_jobs])
    if any(emulator.EXTRAS_TAG in path.read_bytes() for path in objects[len(runtime) :]):
        objects[1:1] = objects_of(runtime_jobs(cxx, [emulator.EXTRAS_SOURCE], flags))
    return link(objects, cxx, ["-ldl", "-pthread", *link_flags], suffix)


@cache
def _objcopy(cxx: Compiler) -> str | None:
    """The one that belongs to this compiler. Twins need ELF."""
    if sys.platform != "linux":
        return None
    return shutil.which(execute([*cxx, "-print-prog-name=objcopy"], Path()).strip())


def _twins(cxx: Compiler, units: Sequence[Unit], flags: Sequence[str]) -> Path:
    """One object, in which these units see each other. It shows the program no name, and makes no globals."""
    objects = [str(_compile(cxx, unit, flags)) for unit in units]

    def make(path: Path) -> None:
        execute([*cxx, "-r", "-nostdlib", "-Wl,--force-group-allocation", *objects, "-o", path], path.parent)
        sections = [f"--remove-section={name}" for name in (".init_array", ".fini_array*")]
        execute([str(_objcopy(cxx)), "--keep-global-symbol=nothing", *sections, path], path.parent)

    return cached(".o", ["twins", *objects], make)


def _is_cuda(unit: Unit) -> bool:
    return unit.source.suffix == ".cu"


def needs_watching(cxx: Compiler, unit: Unit) -> bool:
    may_need = any(word.encode() in each for word in rewrite.WATCHED_WORDS for each in unit.contents)
    if not _is_cuda(unit) or (unit.contents and not may_need):
        return False
    return rewrite.needs_watching(_preprocess(cxx, unit, ()))


def device_ingredients(cxx: Compiler, unit: Unit) -> list[str | bytes]:
    """All that a unit's device code depends on."""
    return [_preprocessed(cxx, unit, [_FOR_DEVICE]), *_emulator_contents()]


def _preprocessed(cxx: Compiler, unit: Unit, flags: Sequence[str], listings: Path | None = None) -> str:
    """The files that were read are listed in the folder `listings`."""
    if listings:
        flags = [*flags, *listing_flags(listings)]
    first = ("-include", "cuda_runtime.h", "-include", "emu/twin.h") if _is_cuda(unit) else ()
    options = [*emulator.FLAGS, *nvidia.preprocessor_flags(), *flags, *unit.flags, *first]
    return execute([*cxx, "-E", "-w", *options, "-xc++", _as_file(unit)], unit.folder)


def _preprocess(cxx: Compiler, unit: Unit, flags: Sequence[str], listings: Path | None = None) -> Source:
    host = Source(_preprocessed(cxx, unit, flags, listings))
    files = (unit.folder / name for name in host.user_files)
    if _is_cuda(unit) and any(b"__CUDA_ARCH__" in file.read_bytes() for file in files if file.is_file()):
        return rewrite.for_both_sides(Source(_preprocessed(cxx, unit, [*flags, _FOR_DEVICE], listings)), host)
    return host


def _as_file(unit: Unit) -> str:
    name = str(unit.source)
    return f"./{name}" if name.startswith(("-", "@")) else name


def _compile(cxx: Compiler, unit: Unit, flags: Sequence[str]) -> Path:
    """A unit with no `contents` is known by its preprocessed text."""
    options = [*LINE_TABLES, "-w", *flags, *unit.flags, "-c"]
    if unit.source.suffix == ".c":
        if unit.contents:
            return Job(cxx, (*options[:-1], "-xc"), unit.source, unit.contents, unit.folder)()
        command = [*cxx, *options, "-xc", _as_file(unit)]
        known = [version_of(*cxx), *command, execute([*command, "-E"], unit.folder), str(unit.folder)]
        return cached(".o", known, lambda to: execute([*command, "-o", to], unit.folder))

    first = precompiled_flags(cxx, [*emulator.FLAGS, *options[:-1]]) if unit.is_generated else []

    def rewritten(listings: Path | None = None) -> str:
        number = zlib.crc32(os.fsencode(unit.source))
        manner = {"is_watched": "-DEMU_WATCHED" in flags, "is_twin": "-DEMU_TWIN" in flags}
        return rewrite.rewrite(_preprocess(cxx, unit, [*flags, *first], listings), number, **manner)

    command = [*cxx, *emulator.FLAGS, *options, "-xc++-cpp-output", "-"]
    if unit.contents:
        return compiled(
            [version_of(*cxx), *command, *first, str(unit.source), *unit.contents, *_emulator_contents()],
            unit.folder,
            lambda to: execute([*command, "-o", to], unit.folder, rewritten(to.parent)),
        )
    text = rewritten()
    known = [version_of(*cxx), *command, text, str(unit.folder)]
    return cached(".o", known, lambda to: execute([*command, "-o", to], unit.folder, text))
