"""What the CUDA kernels of patterns.mdd ask of a GPU. cuda_counts.py says which tools that needs."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

import numpy as np
from cuda_counts import machine_code, profile

MODEL = Path(__file__).with_name("patterns.mdd")
CASES = [
    ("plain_map", 1024, 1023),
    ("indexed_map", 1024, 1023),
    ("dot", 2048, 2048),
    *(("rows", 2**20 // length, length) for length in (3, 16, 100, 1001, 2**18)),
    *(("columns", 2**20 // width, width) for width in (3, 1024)),
    ("scan_all", 1024, 1024),
    ("map_and_scan", 1024, 1024),
    ("scan_rows", 2**18, 4),
]
# A 64-bit division is a subroutine, and a 32-bit one has a reciprocal.
OPCODES = {"fences": r"MEMBAR", "divisions": r"CALL\.REL|MUFU\.RCP", "wide loads": r"LDG\.E\.128"}


def print_traffic(folder: Path) -> None:
    """Bytes are for an element, and requests for 128."""
    print(f"{'':<28}{'launches':>9}{'bytes':>8}{'by sectors':>12}{'requests':>10}")
    for routine, rows, length in CASES:
        np.save(folder / "x.npy", np.random.default_rng(0).standard_normal((rows, length), np.float32))
        inputs = [f"--in={name}={folder / 'x.npy'}" for name in ("xy" if routine == "dot" else "x")]
        figures = profile(MODEL, f"--routine={routine}", *inputs)
        moved = figures["global_bytes_read"] + figures["global_bytes_written"]
        launches, sectors, requests = (
            sum(kernel[name] for kernel in figures["kernels"] for name in names)
            for names in (
                ["launches"],
                ["read_sectors", "write_sectors"],
                ["read_requests", "write_requests"],
            )
        )
        count, label = rows * length, f"{routine} {rows} x {length}"
        amounts = f"{moved / count:8.2f}{32 * sectors / count:12.2f}{128 * requests / count:10.1f}"
        print(f"{label:<28}{launches:9}{amounts}")


def print_machine_code() -> None:
    print(f"\n{'':<36}{'instructions':>13}{'registers':>11}", *(f"{name:>11}" for name in OPCODES))
    for name, kernel in machine_code(MODEL).items():
        listing = "\n".join(kernel.instructions.values())
        counts = (f"{len(re.findall(opcode, listing)):11}" for opcode in OPCODES.values())
        print(f"{name:<36}{len(kernel.instructions):13}{kernel.registers:11}", *counts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_traffic(Path(scratch))
    print_machine_code()
