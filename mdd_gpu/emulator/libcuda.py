"""Sources for a stand-in `libcuda`, over which real pycuda runs kernels on the emulator."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

_NOT_SUPPORTED = 801


def stub_source(cxx: Sequence[str], cuda_include: Path) -> str:
    """Weak definitions of the whole driver API, which refuse. pycuda links against all of it."""
    command = [*cxx, "-xc++", "-E", f"-I{cuda_include}", str(cuda_include / "cuda.h")]
    header = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = {*re.findall(r"\bCUresult\s+(cu\w+)\s*\(", header)}
    names |= {"cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"}
    definition = 'extern "C" __attribute__((weak)) int {}() {{ return {}; }}\n'
    return "".join(definition.format(name, _NOT_SUPPORTED) for name in sorted(names))


def build_link_stub(cxx: Sequence[str], cuda_include: Path, library: Path) -> None:
    """A library to link against where there is no NVIDIA driver."""
    command = [*cxx, "-xc++", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-", "-o", str(library)]
    subprocess.run(command, input=stub_source(cxx, cuda_include), text=True, check=True)


def module_source(namespace: str, kernels: Iterable[str], constants: Iterable[str]) -> str:
    """What follows a model's kernels, so that the driver finds them by name."""
    entries = [f'::emu::kernel_symbol<{namespace}::{name}>("{name}")' for name in kernels]
    entries += [f'::emu::constant_symbol("{name}", {namespace}::{name})' for name in constants]
    table = "".join(f"    {entry},\n" for entry in entries)
    return f'#include "emu/module.h"\nconst ::emu::Symbol emu::module_symbols[] = {{\n{table}    {{}}}};\n'
