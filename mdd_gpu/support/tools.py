"""Finds the compilers and the GPU."""

from __future__ import annotations

import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mdd_gpu.support.diagnostics import failure

HOW_TO_GET_CXX = "install g++ or clang (Debian: apt install g++; macOS: xcode-select --install), or set CXX"
HOW_TO_GET_NVCC = "install the CUDA toolkit, or this package's extra 'nvcc'"
HOW_TO_GET_PYCUDA = "install this package's extra 'pycuda'; with no NVIDIA driver, see docs/running.md"
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str  # such as sm_90
    driver_cuda: tuple[int, int] | None = None  # the newest CUDA that its driver supports, such as (12, 4)


def require_posix() -> None:
    """For all that builds or runs a model, or reads a C program."""
    if sys.platform == "win32":
        message = (
            "on Windows, running and importing need WSL; or generate the project and build it with CMake"
        )
        raise failure("missing-tool", message)


def find_cxx() -> tuple[str, ...] | None:
    chosen = os.environ.get("CXX", "").strip()
    for words in [shlex.split(chosen.replace(os.sep, "/"))] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if program := shutil.which(words[0]):
            return (program, *words[1:])
    return None


def require_cxx() -> tuple[str, ...]:
    require_posix()
    if cxx := find_cxx():
        return cxx
    raise failure("missing-tool", f"no C++ compiler was found; {HOW_TO_GET_CXX}")


def find_in_toolkit(name: str) -> Path | None:
    """A file of NVIDIA's, such as `include/cuda_fp16.h`. pip's come first: we test with those."""
    homes = [Path(folder, "nvidia/cu13") for folder in sys.path]
    homes += map(Path, filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"))))
    if nvcc := find_nvcc():
        homes.append(nvcc.resolve().parent.parent)
    homes.append(Path("/usr/local/cuda"))
    names = (name, name.replace("lib/", "lib64/"))
    return next((home / each for home in homes for each in names if (home / each).exists()), None)


def find_nvcc() -> Path | None:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    homes += [f"{folder}/nvidia/cu13" for folder in sys.path]
    folders = [os.environ.get("PATH", ""), *(f"{home}/bin" for home in homes if home)]
    found = shutil.which("nvcc", path=os.pathsep.join(folders))
    return Path(found) if found else None


def require_nvcc() -> Path:
    require_posix()
    if nvcc := find_nvcc():
        return nvcc
    raise failure("missing-tool", f"nvcc was not found; {HOW_TO_GET_NVCC}")


def find_compute_sanitizer() -> str | None:
    nvcc = find_nvcc()
    folders = [os.environ.get("PATH", ""), *([f"{cuda_home(nvcc)}/bin"] if nvcc else [])]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(folders))


def _output(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError:
        return ""
    return done.stdout + done.stderr


@cache
def version_of(*command: str | Path) -> str:
    return _output(*command, "--version").strip()


@cache
def cuda_home(nvcc: Path) -> Path:
    """The toolkit's folder. nvcc is asked, because the one on the path may be a wrapper."""
    top = re.search(r"^#\$ TOP=(.+)$", _output(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull), re.MULTILINE)
    return Path(top[1]).resolve() if top else nvcc.resolve().parent.parent


@cache
def find_gpu() -> Gpu | None:
    """The first GPU that the NVIDIA driver shows."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    )
    if failed:
        return None
    version = ctypes.c_int()  # such as 12040
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver_cuda = divmod(version.value // 10, 100) if version.value else None
    return Gpu(name.value.decode(errors="replace"), f"sm_{major.value}{minor.value}", driver_cuda)


def nvcc_release(nvcc: Path) -> str:
    """Such as 13.0."""
    return version_of(nvcc).partition("release ")[2].partition(",")[0]


@cache
def _capabilities(nvcc: Path) -> list[int]:
    """Those that it makes code for, such as 75 for sm_75. Empty if it does not say."""
    return sorted(map(int, re.findall(r"^sm_(\d+)$", _output(nvcc, "--list-gpu-code"), re.MULTILINE)))


def mismatch(gpu: Gpu, nvcc: Path) -> str:
    """Why what this nvcc builds cannot run on this card, and the remedy. Empty if it can."""
    release, known = nvcc_release(nvcc), _capabilities(nvcc)
    capability = int(gpu.architecture.removeprefix("sm_"))
    if known and capability not in known:
        card = f"{gpu.name} ({gpu.architecture})"
        if capability < known[0]:
            cause = f"{card} is too old for nvcc {release}, which starts at sm_{known[0]}"
            return f"{cause}; put an older CUDA toolkit first on PATH"
        return f"{card} is too new for nvcc {release}, which has no code for it; install a newer CUDA toolkit"
    # A driver runs programs of any toolkit that has its own major version or a lower one.
    major = release.partition(".")[0]
    if gpu.driver_cuda and major.isdigit() and gpu.driver_cuda[0] < int(major):
        supported = ".".join(map(str, gpu.driver_cuda))
        return (
            f"the driver of {gpu.name} is for CUDA {supported}, too old for nvcc {release}; "
            f"update the driver, or put a CUDA {gpu.driver_cuda[0]} toolkit first on PATH"
        )
    return ""


@cache
def compiler_says(*words: str) -> subprocess.CompletedProcess[str]:
    """Of an empty C file."""
    command = [*require_cxx(), "-xc", *words, os.devnull]
    return subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}, check=False
    )


def has_openmp() -> bool:
    return compiler_says("-fopenmp", "-dM", "-E", "-v").returncode == 0
