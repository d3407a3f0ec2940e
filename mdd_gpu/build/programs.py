"""Turns a generated project into a command, for each target and device."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.build import probes
from mdd_gpu.build.c_programs import nvcc_flags, openmp_flags, program_jobs
from mdd_gpu.build.compiling import LINE_TABLES, Job, build, joined, with_includes
from mdd_gpu.build.emulated import Unit, build_emulated, runtime_jobs, stand_ins
from mdd_gpu.build.libraries import choose_libraries, flags_for, links_of, names_taken
from mdd_gpu.build.native import LIBRARY_FLAGS, build_native
from mdd_gpu.build.watch import Watch
from mdd_gpu.cfront import nvidia
from mdd_gpu.emulator import libcuda
from mdd_gpu.generate import Project
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.support import remedies, tools
from mdd_gpu.support.cache import cached
from mdd_gpu.support.diagnostics import failure

_INCLUDE = f"-I{HOST_SOURCES_FOLDER}"


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)


def prepare(project: Project, gpu: tools.Gpu | None, folder: Path, watch: Watch | None = None) -> Command:
    """Builds in `folder`, which has to outlive the command. With no `gpu`, for the emulator."""
    watch = watch or Watch()
    is_cuda_source = project.platform.needs_nvcc and not project.is_python
    if gpu and watch.profile and is_cuda_source:
        timed = {
            name: probes.with_timers(project.files[name]) for name in project.files if name.endswith(".cu")
        }
        project = replace(project, files={**project.files, **timed})
    if _is_profiled_optimized(project, watch):
        watch = replace(watch, sample=False)
    if watch.trace and watch.sees_every_access:
        sanitize, profile, trace = map(remedies.switch, ("sanitize", "profile", "trace"))
        raise failure(
            "bad-input", f"{sanitize} and {profile} change what overlaps, so neither goes with {trace}"
        )
    if watch.trace and not project.is_python:
        project = replace(project, files=probes.with_tracer(project))
    write_sources(project, folder)
    if not project.platform.needs_nvcc:
        return _native_program(project, folder, watch)
    if project.is_python:
        command = _python_program(project, gpu, folder, watch)
    else:
        command = Command((str(build_cuda(project, gpu, folder, watch)),))
    if gpu:  # or else the first launch of each kernel is timed with its loading
        settings = {"CUDA_MODULE_LOADING": "EAGER"} if watch.profile else {}
    elif watch.sees_every_access:
        settings = watch.environment
    else:
        settings = watch.environment | {"MDD_EMULATOR_TIGHT": "1"}
    return Command(command.words, command.environment | settings)


def _is_profiled_optimized(project: Project, watch: Watch) -> bool:
    """A temporally blocked stencil crawls otherwise. The sanitizer cannot watch such a build."""
    model = project.model
    has_only_stencils = bool(model.stencils) and not (model.kernels or model.patterns or model.library_steps)
    return watch.profile and not watch.sanitize and not project.is_python and has_only_stencils


def write_sources(project: Project, folder: Path) -> None:
    for name, content in project.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _native_program(project: Project, folder: Path, watch: Watch) -> Command:
    instead = f"{remedies.choice('target', 'cuda')} runs the same model on the emulator"
    sanitizer = project.platform.sanitizer if watch.sanitize else None
    if watch.profile or (watch.sanitize and not sanitizer):
        option = remedies.switch("profile" if watch.profile else "sanitize")
        raise failure("bad-input", f"{option} does not work with the target {project.target}; {instead}")
    if sanitizer and not shutil.which(sanitizer.command[0]):
        need = f"{remedies.switch('sanitize')} needs {sanitizer.how_to_get}"
        raise failure("missing-tool", f"for {project.platform.title}, {need}; {instead}")
    return Command((*(sanitizer.command if sanitizer else ()), str(build_native(project, folder))))


def _host_source_jobs(project: Project, folder: Path) -> list[Job]:
    model = project.model
    languages = dict.fromkeys(model.c_sources, "-xc") | dict.fromkeys(model.cpp_sources, "-std=c++17")
    return [
        Job(
            tools.require_cxx(),
            (flag, "-O2", *LINE_TABLES, *LIBRARY_FLAGS, _INCLUDE),
            Path(n),
            with_includes(n, project.files),
            folder,
        )
        for n, flag in languages.items()
    ]


def _for_own_headers(project: Project) -> tuple[str, ...]:
    return nvidia.NVCC_MACROS if project.model.own_headers else ()


def _users_units(project: Project, folder: Path, *more: str) -> list[Unit]:
    model = project.model
    names = [*(unit.file for unit in model.units), *model.c_sources, *model.cpp_sources, *more]
    common = (_INCLUDE, *links_of(project, None).compiling)
    flags = {name: (*common, *(nvidia.NVCC_MACROS if name.endswith(".cu") else ())) for name in names}
    return [Unit(folder, Path(name), flags[name], with_includes(name, project.files)) for name in names]


def build_cuda(
    project: Project,
    gpu: tools.Gpu | None,
    folder: Path,
    watch: Watch | None = None,
    *,
    as_library: bool = False,
) -> Path:
    watch = watch or Watch()
    if gpu:
        return _build_for_gpu(project, gpu, folder, watch, as_library=as_library)
    names, files = joined(project.files, folder, ".cu")
    flags = (_INCLUDE, *(emulator.QUICK_PROFILE_FLAGS if _is_profiled_optimized(project, watch) else ()))
    chosen = choose_libraries(project, None)
    flags += (*flags_for(chosen).compiling, *links_of(project, None).compiling, *_for_own_headers(project))
    own = [unit.file for unit in project.model.units]
    units = [
        Unit(folder, Path(name), flags, with_includes(name, files), name == "kernels.cu", is_generated=True)
        for name in names
        if name not in own
    ]
    units += stand_ins(dict.fromkeys([*names_taken(chosen), *project.model.links]))
    links = links_of(project, None).linking
    units += _users_units(project, folder)
    if as_library:
        for_library = (*LIBRARY_FLAGS, "-DEMU_LIBRARY")
        return build_emulated(
            tools.require_cxx(),
            units,
            watch=watch,
            flags=for_library,
            more_sources=[emulator.LIBRARY_DRIVER_SOURCE],
            link_flags=["-shared", "-Wl,-Bsymbolic", *links],
            suffix=".so",
        )
    return build_emulated(
        tools.require_cxx(),
        units,
        watch=watch,
        more_jobs=program_jobs(project, folder),
        link_flags=[*openmp_flags(project), *links],
    )


def _build_for_gpu(project: Project, gpu: tools.Gpu, folder: Path, watch: Watch, *, as_library: bool) -> Path:
    nvcc = tools.require_nvcc()
    architecture = f"-arch={gpu.architecture}"
    libraries, links = flags_for(choose_libraries(project, gpu)), links_of(project, gpu)
    optional = [
        f"-Xcompiler={','.join((*LINE_TABLES, *LIBRARY_FLAGS))}",
        *["--use_fast_math"] * project.model.fast_math,
        *nvcc_flags(project),
        *libraries.compiling,
        *links.compiling,
        *(("--extended-lambda", "--expt-relaxed-constexpr") if project.model.units else ()),
    ]
    probe = [probes.TIMING_HEADER] * watch.profile
    optional += (f"--pre-include={header}" for header in probe)
    flags = ("-std=c++17", "-O3", "-lineinfo", architecture, _INCLUDE, *optional)
    names, files = joined(project.files, folder, ".cu")
    jobs = [
        Job(
            (str(nvcc),),
            flags,
            Path(name),
            (*with_includes(name, files), *map(Path.read_bytes, probe)),
            folder,
        )
        for name in names
    ]
    jobs += _host_source_jobs(project, folder)
    jobs += (
        ()
        if as_library
        else [*runtime_jobs(tools.require_cxx(), emulator.CRASH_SOURCES), *program_jobs(project, folder)]
    )
    # The toolkit from PyPI keeps its libraries in lib, where nvcc does not look.
    link_flags = [f"-L{tools.cuda_home(nvcc)}/lib", "-ldl", "-lpthread", *["-shared"] * as_library]
    link_flags += (*libraries.linking, *links.linking)
    link_flags += (f"-Xcompiler={each}" for each in openmp_flags(project))
    return build(jobs, [str(nvcc), architecture], link_flags, ".so" * as_library)


def _python_program(project: Project, gpu: tools.Gpu | None, folder: Path, watch: Watch) -> Command:
    if importlib.util.find_spec("pycuda") is None:
        raise failure("missing-tool", f"the target pycuda needs pycuda; {tools.HOW_TO_GET_PYCUDA}")
    if project.model.is_ranked and importlib.util.find_spec("mpi4py") is None:
        raise failure(
            "missing-tool", "on ranks the target pycuda needs mpi4py; install this package's extra 'mpi'"
        )
    environment = {"PATH": _prepend(tools.require_nvcc().parent, "PATH"), "PYTHONUTF8": "1"}
    if gpu is None:
        environment["MDD_CUDA_AWARE_MPI"] = "0"  # no MPI knows an emulator's memory
        (folder / "driver").mkdir()
        (driver := folder / "driver/libcuda.so.1").symlink_to(emulated_driver(project, folder, watch=watch))
        environment["MDD_CUDA_HOST_CODE"] = str(driver)
        environment["LD_LIBRARY_PATH"] = _prepend(folder / "driver", "LD_LIBRARY_PATH")
    elif watch.sanitize:
        environment |= {"NVCC_APPEND_FLAGS": "-lineinfo", "PYCUDA_DISABLE_CACHE": "1"}
    scripts = [probes.TIMING_SCRIPT] * watch.profile + [probes.TRACING_SCRIPT] * watch.trace
    probe = [word for script in scripts for word in (str(script), project.model.library)]
    return Command((sys.executable, *probe, str(folder / "main.py")), environment)


def _prepend(folder: Path, variable: str) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def emulated_driver(project: Project, folder: Path, *, watch: Watch | None = None) -> Path:
    """A `libcuda.so.1` that runs the kernels of a pycuda project on the emulator, and any own CUDA code."""
    cxx, nvcc, model = tools.require_cxx(), tools.require_nvcc(), project.model
    generated = (kernel for kernel in model.all_kernels if kernel not in model.own_kernels)
    kernels = [start.name for kernel in generated for start in kernel.launcher.starts]
    table = libcuda.module_source(model.library, kernels, (each.name for each in model.constants))
    stubs = cached(
        ".cpp",
        [tools.version_of(nvcc), Path(libcuda.__file__).read_bytes()],
        lambda path: path.write_text(libcuda.stub_source(cxx, tools.cuda_home(nvcc) / "include")),
    )
    module = f'#include "kernels.cu"\n{table}'.encode()
    (folder / "driver.cu").write_bytes(module)
    return build_emulated(
        cxx,
        [
            *stand_ins(dict.fromkeys([*(library.name for library in model.libraries), *model.links])),
            Unit(
                folder,
                Path("driver.cu"),
                (_INCLUDE, *_for_own_headers(project)),
                (module, *with_includes("kernels.cu", project.files)),
            ),
            *(_users_units(project, folder, "host.cpp") if model.units else ()),
        ],
        watch=watch,
        flags=["-fPIC"],
        more_sources=[emulator.DRIVER_SOURCE, stubs],
        link_flags=[
            "-shared",
            "-Wl,-soname,libcuda.so.1",
            "-Wl,-Bsymbolic",
            *links_of(project, None).linking,
        ],
        suffix=".so",
    )
