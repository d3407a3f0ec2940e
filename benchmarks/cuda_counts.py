"""Counts what CUDA kernels ask of a GPU: their traffic on the emulator, and their code for sm_90.

The code needs nvcc, and cuobjdump and nvdisasm on PATH. PyPI has them as nvidia-cuda-cuobjdump and
nvidia-cuda-nvdisasm.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from mdd_gpu.support.tools import find_nvcc


class Kernel(NamedTuple):
    registers: int
    spilled_bytes: int
    instructions: dict[int, str]  # by address


def _output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def profile(model: Path, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        counting = ["--device=emulator", "--profile", "--no-sanitize", f"--stats={folder}/stats.json"]
        _output_of(sys.executable, "-m", "mdd_gpu", "run", model, *options, *counting)
        return dict(json.loads(Path(folder, "stats.json").read_text()))


def machine_code(model: Path) -> dict[str, Kernel]:
    """By the name that the generated code has before `_kernel`."""
    with tempfile.TemporaryDirectory() as folder:
        _output_of(sys.executable, "-m", "mdd_gpu", "generate", model, "-o", f"{folder}/project")
        cubin, source = f"{folder}/kernels.cubin", f"{folder}/project/kernels.cu"
        _output_of(find_nvcc(), "-std=c++17", "-arch=sm_90", "-cubin", "-o", cubin, source)
        usage, listings = (_output_of("cuobjdump", part, cubin) for part in ("-res-usage", "-sass"))
    kernels = {}
    for listing in listings.split("Function : ")[1:]:
        symbol = listing.split()[0]
        (name,) = re.findall(r"_gpu\d+(\w+?)_kernel", symbol)
        ((registers, stack),) = re.findall(rf"Function {symbol}:\s+REG:(\d+) STACK:(\d+)", usage)
        lines = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(?!NOP)(\S.*?) ?;", listing)
        kernels[name] = Kernel(int(registers), int(stack), {int(at, 16): text for at, text in lines})
    return kernels
