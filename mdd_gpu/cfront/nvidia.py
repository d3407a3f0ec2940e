"""Finds those of NVIDIA's headers that the emulator uses where they are installed.

They are compiled as host code. A header of the same name in the emulator's `include` prepares each for that.
"""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from mdd_gpu.support import tools

NVCC_MACROS = ("-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=13", "-D__CUDACC_VER_MINOR__=0")
HOW_TO_GET = "install this package's extra 'headers': pip install 'mdd-gpu[headers]'"
# The preprocessor gets the path of each as a macro, such as EMU_NVIDIA_CURAND_H. Their folders stay off the
# search path, because they hold many other headers that the emulator cannot use.
FILES = ("include/curand.h", "include/curand_kernel.h", "lib/libcurand.so.10")
_CCCL = "include/cccl"  # Thrust and libcu++
# What a program may include. The rest of libcu++ would take a kernel for the host, and so be wrong.
_USABLE = re.compile(
    r"thrust/.*|cuda/functional|cuda/std/(?:array|bit|cfloat|climits|cmath|complex|cstddef|cstdint"
    r"|functional|iterator|limits|mdspan|numeric|optional|span|tuple|type_traits|utility)"
)


def is_usable(header: str) -> bool:
    return bool(_USABLE.fullmatch(header))


@cache
def _installed() -> dict[str, Path]:
    return {name: path.resolve() for name in (_CCCL, *FILES) if (path := tools.find_in_toolkit(name))}


def has_cccl() -> bool:
    return _CCCL in _installed()


def folders() -> tuple[str, ...]:
    """Code from these is not the user's."""
    return tuple({f"{path.parent}{os.sep}" for path in _installed().values()})


def curand_flags() -> list[str]:
    """For nvcc, to compile and link a program that uses cuRAND. Empty if that is not installed."""
    header, library = (_installed().get(name) for name in ("include/curand.h", "lib/libcurand.so.10"))
    if not (header and library):
        return []
    return ["-isystem", str(header.parent), f"-Xlinker={library}", f"-Xlinker=-rpath,{library.parent}"]


def preprocessor_flags() -> list[str]:
    flags = []
    for name, path in _installed().items():
        if name == _CCCL:
            flags += ["-idirafter", str(path), "-DEMU_NVIDIA_CCCL"]
        else:
            macro = re.sub(r"\W", "_", Path(name).name.upper())
            flags.append(f'-DEMU_NVIDIA_{macro}="{path}"')
    return flags
