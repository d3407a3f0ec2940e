"""Builds the targets whose host code is plain C++: `cpu` and `opencl`."""

from __future__ import annotations

import ctypes.util
import sys
from functools import cache
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build.c_programs import openmp_flags, program_jobs
from mdd_gpu.build.compiling import LINE_TABLES, CompileError, Job, build, execute, joined, with_includes
from mdd_gpu.build.emulated import runtime_jobs
from mdd_gpu.generate import Project
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import failure

HOW_TO_GET_OPENCL = (
    "install OpenCL's headers and a driver (Debian: apt install ocl-icd-opencl-dev pocl-opencl-icd)"
)
# Several libraries in one process must not share the variables of their inline functions.
LIBRARY_FLAGS = ("-fPIC", "-fvisibility=hidden")


@cache
def _accepts(cxx: tuple[str, ...], flags: tuple[str, ...], header: str = "stddef.h") -> bool:
    try:
        execute([*cxx, *flags, "-xc++", "-fsyntax-only", "-"], Path(), f"#include <{header}>\n")
    except CompileError:
        return False
    return True


def has_opencl() -> bool:
    cxx = tools.find_cxx()
    header = "OpenCL/cl.h" if sys.platform == "darwin" else "CL/cl.h"
    return bool(cxx and ctypes.util.find_library("OpenCL") and _accepts(cxx, ("-w",), header))


def has_opencl_platform() -> bool:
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
    kernel_flags, link_flags, machine = ["-O2"], ["-ldl", "-pthread"], []
    if project.target == "opencl":
        if not has_opencl():
            raise failure("missing-tool", f"the target opencl needs OpenCL; {HOW_TO_GET_OPENCL}")
        files["kernels_cl.h"] = "".join(f"'\\x{byte:02x}'," for byte in files["kernels.cl"]).encode()
        (folder / "kernels_cl.h").write_bytes(files["kernels_cl.h"])
        link_flags += ["-framework", "OpenCL"] if sys.platform == "darwin" else ["-lOpenCL"]
    else:
        threads = ["-fopenmp"] * _accepts(cxx, ("-fopenmp",), "omp.h")
        native = [flag for flag in ("-march=native", "-mprefer-vector-width=512") if _accepts(cxx, (flag,))]
        arithmetic = "-funsafe-math-optimizations" if model.fast_math else "-ffp-contract=off"
        kernel_flags = [
            "-O3",
            "-fno-strict-aliasing",
            "-fno-math-errno",
            arithmetic,
            *threads,
            *native,
        ]
        link_flags += threads
        machine = [_processor(cxx)] * ("-march=native" in native)
    names, files = joined(files, folder, ".cpp")
    jobs = []
    for name in [*names, *model.cpp_sources, *model.c_sources]:
        own = kernel_flags if name in ("kernels.cpp", "mdd_threads.cpp") else ["-O2", "-ffp-contract=off"]
        language = "-xc" if name in model.c_sources else "-std=c++17"
        jobs.append(
            Job(cxx, (language, *own, *common), Path(name), (*with_includes(name, files), *machine), folder)
        )
    if as_library:
        return build(jobs, cxx, ["-shared", *link_flags], ".so")
    jobs += program_jobs(project, folder)
    return build(
        [*jobs, *runtime_jobs(cxx, emulator.CRASH_SOURCES)], cxx, [*link_flags, *openmp_flags(project)]
    )
