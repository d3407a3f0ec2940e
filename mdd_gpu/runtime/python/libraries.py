"""Finds and loads NVIDIA's libraries by name, such as cublas."""

import ctypes
import functools
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .driver import installed_driver

_ANSWERS = {
    "auto": None,
    **dict.fromkeys(("on", "1", "true", "yes"), True),
    **dict.fromkeys(("off", "0", "false", "no"), False),
}


def is_wanted(name: str) -> bool | None:
    """As MDD_WITH_NAME says, or else MDD_WITH_LIBRARIES. None leaves it to whether it is there."""
    for variable in (f"MDD_WITH_{name.upper()}", "MDD_WITH_LIBRARIES"):
        if value := os.environ.get(variable, "").strip():
            if value.lower() not in _ANSWERS:
                raise ValueError(f"{variable} is '{value}'; it must be ON, OFF or AUTO")
            return _ANSWERS[value.lower()]
    return None


def folders_of_pip(major: str = "[0-9]*") -> list[Path]:
    """Those that hold `include` and `lib`, for a version of CUDA."""
    return [
        found
        for folder in sys.path
        for found in sorted(Path(folder, "nvidia").glob(f"cu{major}"), reverse=True)
    ]


def file_of(name: str, toolkits: Iterable[Path]) -> Path | None:
    """pip's have only a name with a number."""
    patterns = [f"lib64/lib{name}.so*", f"lib/lib{name}.so*", f"lib/*-linux-gnu/lib{name}.so*"]
    if sys.platform == "win32":
        patterns = [f"bin/**/{name}64_*.dll"]
    return next(
        (file for toolkit in toolkits for pattern in patterns for file in sorted(toolkit.glob(pattern))), None
    )


def installed_file(name: str) -> Path | None:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    toolkits = [Path(nvcc).resolve().parent.parent] if (nvcc := shutil.which("nvcc")) else []
    toolkits += [*map(Path, filter(None, homes)), Path("/usr/local/cuda"), *folders_of_pip()]
    return file_of(name, toolkits)


@functools.cache
def _loaded(name: str) -> ctypes.CDLL | None:
    driver = installed_driver().library
    if hasattr(driver, f"mdd_stands_in_for_{name}"):  # mdd-gpu's emulator
        return driver
    file = installed_file(name)
    try:
        return ctypes.CDLL(str(file)) if file else None
    except OSError:  # such as for another library that it needs
        return None


@functools.cache
def has_library(name: str) -> bool:
    """Whether steps call it, and not their plain kernels. The first answer stays."""
    wanted = is_wanted(name)
    if wanted and not _loaded(name):
        raise RuntimeError(f"MDD_WITH_{name.upper()} asks for {name}, which was not found or does not load")
    return wanted is not False and _loaded(name) is not None


def call(name: str, function: str, step: str, *arguments: Any) -> None:
    """Of a function that returns a status."""
    if status := getattr(_loaded(name), function)(*arguments):
        raise RuntimeError(f"kernel '{step}' failed: {function} gave the status {status}")
