"""Writes `mdd_gpu/cfront/macros.txt`: the macros in force around generated code. Needs nvcc."""

from __future__ import annotations

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

from devtools import ROOT
from mdd_gpu.cfront.library import HOST_HEADERS

CPP_HEADERS = ("algorithm", "cerrno", "chrono", "cmath", "map", "memory", "stdexcept", "string", "vector")
# Defined on macOS or Windows, or by other versions of the GNU C library.
ELSEWHERE = "DOMAIN HUGE MAXFLOAT OVERFLOW PLOSS SING TLOSS UNDERFLOW X_TLOSS TRUE FALSE i386"
HEAD = "# Macros of the C, C++ and CUDA headers. Written by scripts/list_macros.py.\n"


def macros() -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "headers.cu")
        source.write_text("".join(f"#include <{name}>\n" for name in (*HOST_HEADERS, *CPP_HEADERS)))
        command = ["nvcc", "-std=c++17", "-E", "-Xcompiler=-dM", str(source)]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = {*re.findall(r"^#define (\w+)", listing, re.MULTILINE), *ELSEWHERE.split(), "linux", "unix"}
    return {name for name in names if not re.match(r"_[A-Z_]|cuda[A-Z]|CUDA|CU_|.*__", name)}


if __name__ == "__main__":
    (ROOT / "mdd_gpu/cfront/macros.txt").write_text(
        HEAD + textwrap.fill(" ".join(sorted(macros())), 110) + "\n"
    )
