"""Unwatched launches on one core and on several, in turn; medians of five runs. Run it on a quiet machine.

python benchmarks/emulator_cores.py [CORES]
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from pathlib import Path

from mdd_gpu.build.watch import Watch
from mdd_gpu.run.emulating import build_program

KERNELS = {
    "saxpy": "saxpy, a million threads",
    "stencil": "A 2D stencil, a million threads",
    "product": "A tiled matrix product",
    "sum": "Block sums, each with a float atomicAdd",
    "histogram": "An atomicAdd in every thread",
    "small": "Launches of 256 threads",
}


def measure(program: Path, name: str, cores: int) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds, and the results' hash."""
    environment = os.environ | {"MDD_EMULATOR_CORES": str(cores)}
    done = subprocess.run([program, name], env=environment, capture_output=True, text=True, check=True)
    wall, cpu, results = done.stdout.split()
    return float(wall), float(cpu), results


def main(cores: int) -> None:
    program = build_program([Path(__file__).with_suffix(".cu")], [], Watch())
    print(f"{'':<42}{'1 core, s':>10}{f'{cores} cores, s':>12}{'speed-up':>10}{'CPU time':>10}")
    for name, title in KERNELS.items():
        pairs = [(measure(program, name, 1), measure(program, name, cores)) for _ in range(5)]
        if len({run[2] for pair in pairs for run in pair}) > 1:
            sys.exit(f"{name}: the results differ")
        alone, shared = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
        speed_up = statistics.median(one[0] / many[0] for one, many in pairs)
        cpu = statistics.median(many[1] / one[1] for one, many in pairs)
        print(f"{title:<42}{alone:>10.3f}{shared:>12.3f}{speed_up:>9.2f}x{cpu:>9.2f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
