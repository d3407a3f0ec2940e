"""The part of a build that is a model's own C or C++ program."""

from __future__ import annotations

from pathlib import Path

from mdd_gpu.build.compiling import LINE_TABLES, Job, with_includes
from mdd_gpu.generate import Project
from mdd_gpu.support import tools

CPP_STANDARD = "-std=gnu++17"


def openmp_flags(project: Project) -> list[str]:
    return ["-fopenmp"] if project.model.program_uses_openmp and tools.has_openmp() else []


def startup_flags(project: Project) -> list[str]:
    """For the linker. Loading the C++ library would add half a millisecond to each run of a C program."""
    if not (project.platform.runs_on_host and project.model.program_is_plain_c):
        return []
    has_archive = Path(tools.compiler_says("-print-file-name=libstdc++.a").stdout.strip()).is_absolute()
    return ["-static-libstdc++", "-static-libgcc"] if has_archive else []


def nvcc_flags(project: Project) -> list[str]:
    """Kernels round each product, as the loops that they stand for did."""
    return ["--fmad=false"] if project.model.program_sources and not project.model.fast_math else []


def program_jobs(project: Project, folder: Path) -> list[Job]:
    """They are never watched: the program's own memory is no business of the sanitizer's."""
    includes = (f"-I{each}" for each in (".", *project.model.program_folders))
    # With -O3, gcc reorders loops whose indices leave their rows, as those of real programs do.
    flags = ("-O2", "-w", "-ffp-contract=off", *LINE_TABLES, *openmp_flags(project), *includes)
    return [
        Job(
            tools.require_cxx(),
            ("-xc" if name.endswith(".c") else CPP_STANDARD, *flags),
            Path(name),
            with_includes(name, project.files),
            folder,
        )
        for name in project.model.program_sources
    ]
