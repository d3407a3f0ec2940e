"""Chooses between a library and the plain kernels, for what `run` and `compile` build.

A project's `mdd/libraries.cmake` does the same for CMake, and `mdd/libraries.py` for pycuda.
"""

from __future__ import annotations

import ctypes.util
import importlib.util
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build import mpi
from mdd_gpu.generate import Project
from mdd_gpu.platforms.libraries import BLAS, LIBRARIES, NVIDIAS, POCKETFFT, Library
from mdd_gpu.runtime.python.libraries import file_of, folders_of_pip, installed_file, is_wanted
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import failure


@dataclass(frozen=True)
class Flags:
    compiling: tuple[str, ...] = ()
    linking: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    library: Library
    flags: Flags | None  # None for the plain kernels
    words: str


def _linking(file: Path) -> tuple[str, ...]:
    """As both nvcc and g++ take them."""
    named = f"-l:{file.name}" if ".so" in file.suffixes else str(file)
    return f"-L{file.parent}", named, "-Xlinker", "-rpath", "-Xlinker", str(file.parent)


def find_nvidia(name: str, header: str, nvcc: Path, *, is_header_only: bool = False) -> Flags | None:
    """In nvcc's own toolkit, or among what pip has installed for its version."""
    home = tools.cuda_home(nvcc)
    for toolkit in (home, *folders_of_pip(tools.nvcc_release(nvcc).partition(".")[0])):
        if any((toolkit / folder / header).is_file() for folder in ("include", "include/cccl")):
            including = () if toolkit == home else ("-isystem", str(toolkit / "include"))
            if is_header_only:
                return Flags(including)
            if file := file_of(name, [toolkit]):
                return Flags(including, _linking(file))
    return None


def _find_blas(*, on_demand: bool) -> Flags | None:
    """An imported program loads it only for a product that pays."""
    package = importlib.util.find_spec("scipy_openblas32")
    folders = (package and package.submodule_search_locations) or ()
    file = next(
        (file for folder in folders for file in Path(folder, "lib").glob("libscipy_openblas.*")), None
    )
    name = str(file) if file else ctypes.util.find_library("openblas")
    if not name:
        return None
    compiling = ("-DMDD_BLAS_IS_SCIPYS",) if file else ()
    if on_demand:
        return Flags((*compiling, f"-DMDD_BLAS_FILE={json.dumps(name, ensure_ascii=False)}"))
    return Flags(compiling, _linking(file) if file else (name if "/" in name else f"-l:{name}",))


def _find(library: Library, project: Project, gpu: tools.Gpu | None) -> Flags | None:
    if library is BLAS:
        return _find_blas(on_demand=bool(project.model.program_sources))
    if library is POCKETFFT:
        return (
            Flags()
            if tools.compiler_says("-xc++", "-E", "-include", library.header).returncode == 0
            else None
        )
    if gpu is None:
        return Flags() if (emulator.INCLUDE / library.header).is_file() else None
    if project.is_python:
        return Flags() if installed_file(library.name) else None
    return find_nvidia(
        library.name, library.header, tools.require_nvcc(), is_header_only=library.is_header_only
    )


def choose_libraries(project: Project, gpu: tools.Gpu | None) -> list[Choice]:
    choices = []
    for library in (LIBRARIES[used.name] for used in project.model.libraries):
        is_emulated = project.platform.needs_nvcc and gpu is None
        remedy = "the emulator has no stand-in for it" if is_emulated else library.how_to_get
        try:
            wanted = is_wanted(library.name)
        except ValueError as error:
            raise failure("bad-input", str(error)) from None
        if wanted is False:
            choices.append(Choice(library, None, f"plain kernels in place of {library.title}, as asked"))
        elif found := _find(library, project, gpu):
            flags = Flags((f"-D{library.switch}", *found.compiling), found.linking)
            whose = "the emulator's " if is_emulated else ""
            choices.append(Choice(library, flags, whose + library.title))
        elif wanted:
            raise failure(
                "missing-tool", f"{library.switch} asks for {library.title}, which is not there; {remedy}"
            )
        else:
            choices.append(Choice(library, None, f"plain kernels in place of {library.title} ({remedy})"))
    return choices


def links_of(project: Project, gpu: tools.Gpu | None) -> Flags:
    """For MPI, and the libraries that the model names. Of NVIDIA's, the emulator has stand-ins or nothing."""
    compiling, linking = list[str](), list[str]()
    if project.model.is_ranked and not project.is_python:
        installed = mpi.require()
        compiling += installed.compiling
        linking += installed.linking
    for name in project.model.links:
        header = NVIDIAS.get(name)
        if not header:
            linking.append(f"-l{name}")
        elif gpu and project.platform.needs_nvcc:
            if not (found := find_nvidia(name, header, tools.require_nvcc())):
                raise failure(
                    "missing-tool", f"the model links {name}, which is not there; install the CUDA toolkit"
                )
            compiling += found.compiling
            linking += found.linking
    return Flags(tuple(compiling), tuple(linking))


def flags_for(choices: Iterable[Choice]) -> Flags:
    taken = [choice.flags for choice in choices if choice.flags]
    return Flags(
        tuple(flag for flags in taken for flag in flags.compiling),
        tuple(flag for flags in taken for flag in flags.linking),
    )


def names_taken(choices: Iterable[Choice]) -> list[str]:
    return [choice.library.name for choice in choices if choice.flags]
