"""Compiles and calls host tasks and initialisers."""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from .arguments import Array

_IS_WINDOWS = sys.platform == "win32"
# Python does not look along PATH for what a DLL needs, so the C++ runtime goes inside.
_COMPILE_FLAG, _LINK_FLAGS = ("-D_USE_MATH_DEFINES", ["-static"]) if _IS_WINDOWS else ("-fPIC", [])


class HostCode:
    """C and C++ source files, compiled on first use with $CXX, or else c++."""

    def __init__(self, folder: Path, *sources: str) -> None:
        self._folder = folder
        self._sources = sources
        self._library: ctypes.CDLL | None = None
        self._loading = threading.Lock()

    def _compile(self, *arguments: str) -> None:
        compiler = os.environ.get("CXX") or "c++"
        command = [*shlex.split(compiler.replace(os.sep, "/")), *arguments]
        try:
            done = subprocess.run(command, cwd=self._folder, capture_output=True, check=False)
        except FileNotFoundError:
            raise RuntimeError(
                f"the host code needs g++ or clang, and there is no '{compiler}'; set CXX"
            ) from None
        if done.returncode:
            raise RuntimeError(f"compiling the host code failed:\n{done.stderr.decode(errors='replace')}")

    def load(self) -> ctypes.CDLL:
        if self._library is None:
            # Windows does not remove a library that is loaded.
            with self._loading, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                if self._library:  # another thread was first
                    return self._library
                objects = [f"{scratch}/{number}.o" for number in range(len(self._sources))]
                for source, output in zip(self._sources, objects, strict=True):
                    language = ["-xc"] if source.endswith(".c") else ["-std=c++17"]
                    self._compile(
                        *language, "-O2", _COMPILE_FLAG, "-Ihost_sources", "-c", source, "-o", output
                    )
                self._compile("-shared", *_LINK_FLAGS, *objects, "-o", f"{scratch}/host.so")
                self._library = ctypes.CDLL(f"{scratch}/host.so")
        return self._library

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
