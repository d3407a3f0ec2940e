"""Reads a million values from CSV, beside numpy.loadtxt. Each reading is a process of its own."""

from __future__ import annotations

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mdd_gpu.checks import check
from mdd_gpu.data import formats
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load

SHAPES = {"saxpy": (1_000_000,), "heat2d": (1000, 1000)}  # by an example whose first buffer has that rank
READERS, ROUNDS = ("mdd-gpu", "loadtxt"), 5


def read(reader: str, example: str, path: Path) -> None:
    """Prints the CPU seconds of the reading, and the peak memory of the process in MB."""
    buffer = check(load(example_path(example))).require_ok().routines[0].buffers[0]
    start = time.process_time()
    if reader == "loadtxt":
        array = np.loadtxt(path, np.float32, delimiter=",")
    else:
        array = formats.read(buffer, path, print)
    seconds = time.process_time() - start
    assert np.array_equal(array, np.load(path.with_suffix(".npy")))
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def measure(reader: str, example: str, path: Path) -> list[float]:
    command = [sys.executable, __file__, reader, example, str(path)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "values.csv")
        for example, shape in SHAPES.items():
            values = np.random.default_rng(0).normal(0, 100, shape).astype(np.float32)
            np.save(path.with_suffix(".npy"), values)
            np.savetxt(path, values, "%.9g", ",")
            rounds = [[measure(reader, example, path) for reader in READERS] for _ in range(ROUNDS)]
            (seconds, memory), (peer_seconds, peer_memory) = np.median(rounds, axis=0)
            ratio = statistics.median(ours[0] / peers[0] for ours, peers in rounds)
            print(
                f"{shape!s:<14}{seconds:.2f} s, {memory:.0f} MB; "
                f"loadtxt {peer_seconds:.2f} s, {peer_memory:.0f} MB; {ratio:.1f} times as long"
            )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    else:
        main()
