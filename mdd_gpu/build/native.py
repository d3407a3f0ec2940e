"""Builds the targets whose host code is plain C++: `cpu` and `opencl`."""

from __future__ import annotations

import ctypes.util
import sys
from functools import cache
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build.c_programs import openmp_flags, program_jobs, startup_flags
from mdd_gpu.build.compiling import LINE_TABLES, CompileError, Job, build, execute, joined, with_includes
from mdd_gpu.build.emulated import runtime_jobs
from mdd_gpu.build.libraries import choose_libraries, flags_for, links_of
from mdd_gpu.build.precompiled import precompiled_flags
from mdd_gpu.generate import Project
from mdd_gpu.generate.own_code import STAND_INS
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.platforms import OPENCL, Platform
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import failure

# Several libraries in one process must not share the variables of their inline functions.
LIBRARY_FLAGS = ("-fPIC", "-fvisibility=hidden")


@cache
def _accepts(cxx: tuple[str, ...], flags: tuple[str, ...], header: str = "stddef.h") -> bool:
    try:
        execute([*cxx, *flags, "-xc++", "-fsyntax-only", "-"], Path(), f"#include <{header}>\n")
    except CompileError:
        return False
    return True


def missing_library(platform: Platform) -> str:
    """How to get what this machine lacks for building a platform's projects; or nothing."""
    how, cxx = platform.compiling, tools.find_cxx()
    if not (how and how.library):
        return ""
    is_there = cxx and ctypes.util.find_library(how.library) and _accepts(cxx, ("-w",), how.library_header)
    return "" if is_there else how.how_to_get_library


def has_opencl() -> bool:
    """Its headers, and a driver."""
    if missing_library(OPENCL):
        return False
    count = ctypes.c_uint()
    library = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    return library.clGetPlatformIDs(0, None, ctypes.byref(count)) == 0 and count.value > 0


@cache
def _processor(cxx: tuple[str, ...]) -> bytes:
    """What `-march=native` means here, so that a shared cache does not mix machines."""
    return execute([*cxx, "-march=native", "-xc++", "-dM", "-E", "-"], Path()).encode()


def build_native(project: Project, folder: Path, *, as_library: bool = False) -> Path:
    cxx, model, files = tools.require_cxx(), project.model, dict(project.files)
    common = [*LINE_TABLES, "-w", *LIBRARY_FLAGS, f"-I{HOST_SOURCES_FOLDER}"]
    common += [f"-I{STAND_INS}", "-I."] if model.own_headers else []
    links = links_of(project, None)
    common += links.compiling
    how = project.platform.compiling
    assert how
    if remedy := missing_library(project.platform):
        raise failure("missing-tool", f"the target {project.target} needs {how.library}; {remedy}")
    if how.embedded_source:
        header = f"{how.embedded_source.replace('.', '_')}.h"
        files[header] = "".join(f"'\\x{byte:02x}'," for byte in files[how.embedded_source]).encode()
        (folder / header).write_bytes(files[header])
    threads = ["-fopenmp"] if how.uses_openmp and _accepts(cxx, ("-fopenmp",), "omp.h") else []
    native = [flag for flag in how.machine_flags if _accepts(cxx, (flag,))]
    arithmetic = how.fast_flags if model.fast_math else how.exact_flags
    libraries = flags_for(choose_libraries(project, None))
    kernel_flags = [*how.kernel_flags, *arithmetic, *threads, *native]
    if project.platform.runs_on_host and not model.truncates:
        kernel_flags.append("-fno-trapping-math")  # with which gcc 12 makes -0 of (float)(int)-0.25f
    machine = [_processor(cxx)] if "-march=native" in native else []
    link_flags = ["-ldl", "-pthread", *threads, *libraries.linking, *links.linking]
    if how.library:
        link_flags += ["-framework", how.library] if sys.platform == "darwin" else [f"-l{how.library}"]
    names, files = joined(files, folder, ".cpp")
    jobs = []
    for name in [*names, *model.cpp_sources, *model.c_sources]:
        own = (
            kernel_flags
            if name in ("kernels.cpp", "mdd/threads.cpp", "mdd/fibers.cpp")
            else ["-O2", "-ffp-contract=off"]
        )
        language = "-xc" if name in model.c_sources else "-std=c++17"
        flags = [language, *own, *common]
        if name == "kernels.cpp" and not how.embedded_source:  # which each edit to a body changes
            flags += precompiled_flags(cxx, flags, machine)
        if name == "kernels.cpp":
            flags += libraries.compiling
        jobs.append(Job(cxx, tuple(flags), Path(name), (*with_includes(name, files), *machine), folder))
    if as_library:
        return build(jobs, cxx, ["-shared", *link_flags], ".so")
    jobs += program_jobs(project, folder)
    link_flags += (*openmp_flags(project), *startup_flags(project))
    return build([*jobs, *runtime_jobs(cxx, emulator.CRASH_SOURCES)], cxx, link_flags)
