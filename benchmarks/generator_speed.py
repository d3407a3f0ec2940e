"""`mdd-gpu generate` as a whole process: a small model, and chains of distinct kernels."""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from models import chain

from mdd_gpu.model.examples import example_path
from mdd_gpu.model.saving import save


def seconds(model: Path) -> float:
    with tempfile.TemporaryDirectory() as output:
        start = time.perf_counter()
        command = [sys.executable, "-m", "mdd_gpu", "generate", str(model), "-o", output]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


if __name__ == "__main__":
    print(f"{'saxpy':<16}{statistics.median(seconds(example_path('saxpy')) for _ in range(9)):6.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for length, repeats in ((1000, 3), (10_000, 1)):
            save(chain(length), path := Path(scratch, "chain.mddgpu"))
            median = statistics.median(seconds(path) for _ in range(repeats))
            print(f"{f'{length:,} kernels':<16}{median:6.2f} s")
