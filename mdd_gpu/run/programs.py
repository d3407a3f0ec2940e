"""Turns a generated project into a command, for each target and device."""

from __future__ import annotations

import importlib.util
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from mdd_gpu import emulator
from mdd_gpu.emulator import libcuda
from mdd_gpu.generate import Project
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.model.diagnostics import failure
from mdd_gpu.run import tools
from mdd_gpu.run.cache import cached
from mdd_gpu.run.compiling import LINE_TABLES, Job, build, emulated_job, runtime_jobs, with_includes

_INCLUDE = f"-I{HOST_SOURCES_FOLDER}"
_TIGHT = {"MDD_EMULATOR_TIGHT": "1"}


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)


def prepare(project: Project, gpu: tools.Gpu | None, folder: Path) -> Command:
    """Builds in `folder`, which has to outlive the command. With no `gpu`, for the emulator."""
    for name, content in project.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    if project.target == "pycuda":
        return _python_program(project, gpu, folder)
    return _gpu_program(project, gpu, folder) if gpu else _emulated_program(project, folder)


def _host_source_jobs(project: Project, folder: Path) -> list[Job]:
    model = project.model
    languages = dict.fromkeys(model.c_sources, "-xc") | dict.fromkeys(model.cpp_sources, "-std=c++17")
    return [
        Job(
            tools.require_cxx(),
            (flag, "-O2", *LINE_TABLES, _INCLUDE),
            Path(n),
            with_includes(n, project.files),
            folder,
        )
        for n, flag in languages.items()
    ]


def _cuda_files(project: Project) -> list[str]:
    return [name for name in project.files if name.endswith(".cu")]


def _emulated_program(project: Project, folder: Path) -> Command:
    cxx = tools.require_cxx()
    jobs = [emulated_job(cxx, folder, name, project.files, [_INCLUDE]) for name in _cuda_files(project)]
    jobs += _host_source_jobs(project, folder) + runtime_jobs(cxx, emulator.RUNTIME_SOURCES)
    return Command((str(build(jobs, cxx, ["-ldl"])),), _TIGHT)


def _gpu_program(project: Project, gpu: tools.Gpu, folder: Path) -> Command:
    nvcc = tools.require_nvcc()
    architecture = f"-arch={gpu.architecture}"
    optional = [f"-Xcompiler={','.join(LINE_TABLES)}", *["--use_fast_math"] * project.model.fast_math]
    flags = ("-std=c++17", "-O3", "-lineinfo", architecture, _INCLUDE, *optional)
    jobs = [
        Job((str(nvcc),), flags, Path(name), with_includes(name, project.files), folder)
        for name in _cuda_files(project)
    ]
    jobs += _host_source_jobs(project, folder) + runtime_jobs(tools.require_cxx(), [emulator.CRASH_REPORTER])
    # The toolkit from PyPI keeps its libraries in lib, where nvcc does not look.
    return Command((str(build(jobs, [str(nvcc), architecture], [f"-L{tools.cuda_home(nvcc)}/lib", "-ldl"])),))


def _python_program(project: Project, gpu: tools.Gpu | None, folder: Path) -> Command:
    if importlib.util.find_spec("pycuda") is None:
        raise failure("missing-tool", f"the target pycuda needs pycuda; {tools.HOW_TO_GET_PYCUDA}")
    environment = {"PATH": _prepend(tools.require_nvcc().parent, "PATH"), "PYTHONUTF8": "1"}
    if gpu is None:
        (folder / "driver").mkdir()
        (folder / "driver/libcuda.so.1").symlink_to(emulated_driver(project, folder))
        environment |= {"LD_LIBRARY_PATH": _prepend(folder / "driver", "LD_LIBRARY_PATH"), **_TIGHT}
    return Command((sys.executable, str(folder / "main.py")), environment)


def _prepend(folder: Path, variable: str) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def emulated_driver(project: Project, folder: Path) -> Path:
    """A `libcuda.so.1` that runs the kernels of a pycuda project on the emulator."""
    cxx, nvcc, model = tools.require_cxx(), tools.require_nvcc(), project.model
    table = libcuda.module_source(
        model.library, (each.name for each in model.kernels), (each.name for each in model.constants)
    )
    stubs = cached(
        ".cpp",
        [tools.version_of(nvcc), Path(libcuda.__file__).read_bytes()],
        lambda path: path.write_text(libcuda.stub_source(cxx, tools.cuda_home(nvcc) / "include")),
    )
    files = {"kernels.cu": project.files["kernels.cu"] + table.encode()}
    jobs = [emulated_job(cxx, folder, "kernels.cu", files, ["-fPIC"])]
    jobs += runtime_jobs(cxx, [*emulator.RUNTIME_SOURCES, emulator.DRIVER_SOURCE, stubs], ["-fPIC"])
    return build(jobs, cxx, ["-shared", "-Wl,-soname,libcuda.so.1", "-Wl,-Bsymbolic", "-ldl"], ".so")
