"""Looks at what this machine has."""

from __future__ import annotations

import ctypes
import importlib.metadata
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from mdd_gpu import __version__
from mdd_gpu.build import mpi, native
from mdd_gpu.build.libraries import find_nvidia
from mdd_gpu.platforms import opencl
from mdd_gpu.platforms.libraries import CUBLAS, CUFFT, CUSPARSE
from mdd_gpu.support import tools
from mdd_gpu.support.folders import cache_folder

# The Debian package for each library that Qt loads to open a window on X11.
_WINDOW_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


@dataclass(frozen=True)
class Finding:
    subject: str
    found: str  # empty if it is missing
    needed_for: str
    remedy: str
    essential: bool = False


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def window_problem() -> str:
    """Why Qt could not open a window, which it would say by aborting; empty if it can."""
    if sys.platform != "linux" or os.environ.get("QT_QPA_PLATFORM", "xcb") not in ("xcb", ""):
        return ""
    wayland = bool(os.environ.get("WAYLAND_DISPLAY"))
    needed = {
        name: package for name, package in _WINDOW_LIBRARIES.items() if not (wayland and "x" in name[:4])
    }
    if missing := [package for name, package in needed.items() if not _loads(name)]:
        return f"Qt needs system libraries; on Debian and Ubuntu: sudo apt install {' '.join(missing)}"
    return "" if wayland or os.environ.get("DISPLAY") else "there is no display: DISPLAY is not set"


def _package(module: str, distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution) if importlib.util.find_spec(module) else ""
    except importlib.metadata.PackageNotFoundError:
        return ""


def examine() -> Iterator[Finding]:
    yield Finding("mdd-gpu", f"{__version__} on Python {platform.python_version()}", "", "")
    cxx = tools.find_cxx()
    found = tools.version_of(*cxx).partition("\n")[0] if cxx else ""
    yield Finding("C++ compiler", found, "running anything", tools.HOW_TO_GET_CXX, essential=True)
    problem = window_problem()
    yield Finding(
        "display", "" if problem else f"Qt {_package('PySide6', 'PySide6-Essentials')}", "the editor", problem
    )
    gpu = tools.find_gpu()
    found = f"{gpu.name} ({gpu.architecture})" if gpu else ""
    yield Finding(
        "NVIDIA GPU",
        found,
        "speed",
        "with a card, install NVIDIA's driver; until then the emulator runs models",
    )
    nvcc = tools.find_nvcc()
    release = tools.nvcc_release(nvcc) if nvcc else ""
    yield Finding("nvcc", f"{release} at {nvcc}" if nvcc else "", "running on a GPU", tools.HOW_TO_GET_NVCC)
    if gpu and nvcc and (cause := tools.mismatch(gpu, nvcc)):
        remedy = f"{cause}; until then the emulator runs models"
        yield Finding("matching CUDA", "", "running on this GPU", remedy)
    for library in (CUBLAS, CUFFT, CUSPARSE):
        found = "found" if nvcc and find_nvidia(library.name, library.header, nvcc) else ""
        yield Finding(library.title, found, "fast library steps on a GPU", library.how_to_get)
    yield Finding(
        "pycuda", _package("pycuda", "pycuda"), "running the pycuda target", tools.HOW_TO_GET_PYCUDA
    )
    yield Finding(
        "compute-sanitizer",
        tools.find_compute_sanitizer() or "",
        "--sanitize on a GPU",
        "install the CUDA toolkit",
    )
    has_opencl = native.has_opencl()
    yield Finding(
        "OpenCL", "headers and a platform" * has_opencl, "running the opencl target", opencl.HOW_TO_GET
    )
    yield Finding("Oclgrind", shutil.which("oclgrind") or "", "--sanitize for OpenCL", "install oclgrind")
    installed = mpi.find()
    yield Finding("MPI", installed.description if installed else "", "--ranks", mpi.HOW_TO_GET)
    nvrtc = _package("nvidia", "nvidia-cuda-nvrtc")
    yield Finding("NVRTC", nvrtc, "register counts in the editor", "install this package's extra 'nvrtc'")
    yield Finding(
        "CMake", shutil.which("cmake") or "", "building exported projects", "install cmake, or call nvcc"
    )
    symbols = shutil.which("addr2line") or shutil.which("llvm-addr2line") or shutil.which("atos") or ""
    yield Finding("addr2line", symbols, "the line of a crash or finding", "install binutils")
    yield Finding("build cache", str(cache_folder()), "", "")
