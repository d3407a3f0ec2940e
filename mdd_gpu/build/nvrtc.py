"""Compiles the kernels of a pycuda project with NVRTC, which is quick and needs no GPU or toolkit."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mdd_gpu.build.compiling import CompileError
from mdd_gpu.cfront.library import HOST_HEADERS, MACROS
from mdd_gpu.generate import runtime_files
from mdd_gpu.support.cache import cached
from mdd_gpu.support.tools import find_in_toolkit

_RUNTIME_INCLUDE = re.compile(rb'#include "(?:mdd/)?([\w.]+)"')
_WIDTHS = {8: "char", 16: "short", 32: "int", 64: "long"}
# The macros that clang defines for itself, or that MACROS spells with its built-in functions.
_OWN = {
    "NULL": "nullptr",
    "INFINITY": "__int_as_float(0x7f800000)",
    "NAN": "__int_as_float(0x7fffffff)",
    "HUGE_VAL": "((double)INFINITY)",
    "FLT_MAX": "3.402823466e38f",
    "FLT_MIN": "1.175494351e-38f",
    "FLT_EPSILON": "1.192092896e-7f",
    "DBL_MAX": repr(sys.float_info.max),
    "DBL_MIN": repr(sys.float_info.min),
    "DBL_EPSILON": repr(sys.float_info.epsilon),
    **{f"INT{bits}_MAX": str(2 ** (bits - 1) - 1) for bits in _WIDTHS},
    **{f"UINT{bits}_MAX": f"{2**bits - 1}{'U' * (bits >= 32)}" for bits in _WIDTHS},
    "INT_MAX": "INT32_MAX",
    "SHRT_MAX": "INT16_MAX",
    "LLONG_MAX": f"{2**63 - 1}LL",
    "SIZE_MAX": "UINT64_MAX",
    "RAND_MAX": "INT32_MAX",
}
# NVRTC has no C headers.
_TYPES = [
    *(f"typedef signed {c} int{bits}_t; typedef unsigned {c} uint{bits}_t;" for bits, c in _WIDTHS.items()),
    "typedef long intptr_t; typedef unsigned long uintptr_t;",
]
# NVIDIA's headers bring these, which declare the same types in another way.
_TYPES_OF_TOOLKIT = [f"#include <cuda/std/{name}>" for name in ("cfloat", "climits", "cstdint")]
_OTHER_NAMES = [
    "typedef unsigned uint; typedef unsigned short ushort;",
    *(
        f"#ifndef {name}\n#define {name} {value}\n#endif"
        for name, value in (MACROS | _OWN).items()
        if "(" not in name
    ),
]
# Most models need only this one of the toolkit's. Of it they use three functions, with constant sizes.
_PIPELINE = r"""#pragma once
inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes) {
    const unsigned target = __cvta_generic_to_shared(to);
    const size_t source = __cvta_generic_to_global(from);
    if (bytes == 4) asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(source) : "memory");
    if (bytes == 8) asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(target), "l"(source) : "memory");
    if (bytes == 16) asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(source) : "memory");
}
inline void __pipeline_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
inline void __pipeline_wait_prior(size_t groups) {
    if (groups == 0) asm volatile("cp.async.wait_group 0;" ::: "memory");
    if (groups == 1) asm volatile("cp.async.wait_group 1;" ::: "memory");
    if (groups >= 2) asm volatile("cp.async.wait_group 2;" ::: "memory");
}"""
_PIPELINE_HEADER = "cuda_pipeline_primitives.h"


class Compiled(NamedTuple):
    cubin: bytes  # empty after an error
    log: str  # with each kernel's registers and spills


@cache
def _bindings() -> Any:
    try:
        module = importlib.import_module("cuda.bindings.nvrtc")
        module.nvrtcVersion()
    except (ImportError, RuntimeError):
        return None
    return module


def is_installed() -> bool:
    return _bindings() is not None


@cache
def _toolkit_folders() -> list[Path]:
    """Those with NVIDIA's own headers, if they are installed."""
    header, library = find_in_toolkit("include/cooperative_groups.h"), find_in_toolkit("include/cccl")
    return [header.parent, library] if header and library else []


def with_runtime(files: Mapping[str, bytes]) -> bytes:
    """A project's `kernels.cu` with the text of the runtime's headers in it. Its lines keep their numbers."""
    seen = set()

    def expanded(name: str) -> bytes:
        seen.add(name)
        lines = [b'#line 1 "%s"' % name.encode()]
        for number, line in enumerate(files[name].split(b"\n"), 1):
            match = _RUNTIME_INCLUDE.match(line)
            header = runtime_files.PREFIX + match[1].decode() if match else ""
            if header in seen or line.strip() == b"#pragma once":
                lines.append(b"")
            elif header in files:
                lines += [expanded(header), b'#line %d "%s"' % (number + 1, name.encode())]
            else:
                lines.append(line)
        return b"\n".join(lines)

    return expanded("kernels.cu")


def _other_headers(source: bytes) -> set[str]:
    """Those that it includes, and that have no stand-in."""
    included = re.findall(r"^\s*#\s*include\s*(\S+)", source.decode(errors="replace"), re.MULTILINE)
    return {name.removeprefix("<").removesuffix(">") for name in included} - {*HOST_HEADERS, _PIPELINE_HEADER}


def _stand_ins(source: bytes) -> dict[str, str]:
    uses_toolkit = bool(_other_headers(source))
    lines = ["#pragma once", *(_TYPES_OF_TOOLKIT if uses_toolkit else _TYPES), *_OTHER_NAMES]
    headers = dict.fromkeys(HOST_HEADERS, "") | {"stdint.h": "\n".join(lines)}
    return headers if uses_toolkit else headers | {_PIPELINE_HEADER: _PIPELINE}


def is_self_contained(source: bytes) -> bool:
    """NVRTC gets only the stand-ins and NVIDIA's headers, and what it compiles is cached by the source."""
    return all(
        any((folder / name).is_file() for folder in _toolkit_folders()) for name in _other_headers(source)
    )


@lru_cache(maxsize=64)
def compile_kernels(source: bytes, architecture: str, fast_math: bool) -> Compiled:
    nvrtc = _bindings()
    stand_ins = _stand_ins(source)
    names, headers = ([text.encode() for text in part] for part in (stand_ins, stand_ins.values()))
    _, handle = nvrtc.nvrtcCreateProgram(source, b"kernels.cu", len(names), headers, names)
    options = [f"--gpu-architecture={architecture}".encode(), b"--ptxas-options=-v", b"-std=c++17"]
    options += [b"-default-device", *[b"--use_fast_math"] * fast_math]
    options += (b"-I" + bytes(folder) for folder in _toolkit_folders())
    (status,) = nvrtc.nvrtcCompileProgram(handle, len(options), options)
    # The bindings write into these.
    log, cubin = b" " * nvrtc.nvrtcGetProgramLogSize(handle)[1], b""
    nvrtc.nvrtcGetProgramLog(handle, log)
    if status == 0:
        cubin = b" " * nvrtc.nvrtcGetCUBINSize(handle)[1]
        nvrtc.nvrtcGetCUBIN(handle, cubin)
    nvrtc.nvrtcDestroyProgram(handle)
    return Compiled(cubin, log.decode(errors="replace").rstrip("\0"))


def cached_cubin(source: bytes, architecture: str, fast_math: bool) -> bytes:
    def make(path: Path) -> None:
        cubin, log = compile_kernels(source, architecture, fast_math)
        if not cubin:
            raise CompileError(log)
        path.write_bytes(cubin)

    settings = f"{_bindings().nvrtcVersion()} {architecture} {fast_math}"
    return cached(".cubin", [source, settings, *_stand_ins(source).values()], make).read_bytes()
