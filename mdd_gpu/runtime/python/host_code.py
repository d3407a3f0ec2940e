"""Compiles and calls tasks, initialisers, and the starts of your own kernels."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .arguments import Array
from .buffers import DeviceBuffer
from .context import Context
from .libraries import file_of, folders_of_pip

_IS_WINDOWS = sys.platform == "win32"
# Python does not look along PATH for what a DLL needs, so the C++ runtime goes inside.
_COMPILE_FLAG, _LINK_FLAGS = ("-D_USE_MATH_DEFINES", ["-static"]) if _IS_WINDOWS else ("-fPIC", [])
_CUDA_FLAGS = ("-std=c++17", "-O3", "-arch=native", "--extended-lambda", "--expt-relaxed-constexpr")


class HostCode:
    """Source files, compiled on first use: C and C++ with $CXX or else c++, and CUDA with nvcc.

    $MDD_CUDA_HOST_CODE can name a library that has those with any CUDA among them built already.
    """

    def __init__(self, folder: Path, *sources: str, links: Sequence[str] = ()) -> None:
        self._folder = folder
        self._sources = sources
        self._links = links
        self._has_cuda = any(source.endswith(".cu") for source in sources)
        self._library: ctypes.CDLL | None = None
        self._loading = threading.Lock()

    def _compile(self, *arguments: str, with_nvcc: bool = False) -> None:
        compiler = "nvcc" if with_nvcc else os.environ.get("CXX") or "c++"
        command = [*shlex.split(compiler.replace(os.sep, "/")), *arguments]
        try:
            done = subprocess.run(command, cwd=self._folder, capture_output=True, check=False)
        except FileNotFoundError:
            need = "nvcc on PATH" if with_nvcc else f"g++ or clang, and there is no '{compiler}'; set CXX"
            raise RuntimeError(f"the host code needs {need}") from None
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace")
            raise RuntimeError(f"compiling the host code failed:\n{said}")

    def _build(self, scratch: str) -> str:
        # What pip installs has libraries that nvcc does not find, and only under names with a number.
        nvcc = shutil.which("nvcc") if self._has_cuda else None
        toolkits = [Path(nvcc).resolve().parents[1], *folders_of_pip()] if nvcc else []
        headers, links = ["-Ihost_sources"], [f"-L{toolkits[0]}/lib"] if nvcc else [*_LINK_FLAGS]
        for name in self._links:
            if file := file_of(name, toolkits):
                headers.append(f"-I{file.parents[1]}/include")
                links += (f"-L{file.parent}", f"-l:{file.name}", f"-Xlinker=-rpath,{file.parent}")
            else:
                links.append(f"-l{name}")
        objects = [f"{scratch}/{number}.o" for number in range(len(self._sources))]
        for source, output in zip(self._sources, objects, strict=True):
            files = *headers, "-c", source, "-o", output
            if source.endswith(".cu"):
                self._compile(*_CUDA_FLAGS, f"-Xcompiler={_COMPILE_FLAG}", *files, with_nvcc=True)
            else:
                self._compile("-xc" if source.endswith(".c") else "-std=c++17", "-O2", _COMPILE_FLAG, *files)
        self._compile("-shared", *objects, *links, "-o", f"{scratch}/host.so", with_nvcc=self._has_cuda)
        return f"{scratch}/host.so"

    def load(self) -> ctypes.CDLL:
        if self._library is None:
            # Windows does not remove a library that is loaded.
            with self._loading, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                if self._library is None:  # else another thread was first
                    built = os.environ.get("MDD_CUDA_HOST_CODE") if self._has_cuda else None
                    self._library = ctypes.CDLL(built or self._build(scratch))
        return self._library

    def start(self, context: Context, name: str, *arguments: DeviceBuffer | np.generic) -> None:
        """Calls an external kernel or a device task. CUDA's runtime joins the context that is current."""
        values = (np.uint64(each.pointer) if isinstance(each, DeviceBuffer) else each for each in arguments)
        self.call(name, np.uint64(context.stream.handle if context.stream else 0), *values)
        context.statistics.launches += 1

    def call(self, name: str, *arguments: Array | np.generic) -> bool:
        """The result means something only for a source."""
        function, take_failure = self.load()[name], self.load()["mdd_take_failure"]
        function.restype, take_failure.restype = ctypes.c_bool, ctypes.c_char_p
        result = function(*map(_for_c, arguments))
        if failure := take_failure():
            raise RuntimeError(failure.decode(errors="replace"))
        return bool(result)


def _for_c(value: Array | np.generic) -> object:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    dtype: Any = value.dtype
    if dtype.kind not in "biuf" or dtype == np.float16:  # which C lacks, and the function takes by reference
        return np.array(value).ctypes
    return np.ctypeslib.as_ctypes_type(dtype)(value.item())
