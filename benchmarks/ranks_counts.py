"""What heat2d's ranks send, beside Devito's; and the peak memory of a rank, beside that of one process.

The argument is a Python that has Devito, mpi4py and an MPI, if this one has not. It needs GNU `time`.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mdd_gpu.build import mpi
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.run.runner import Request, build_model

HERE = Path(__file__).parent
RANKS = (2, 4, 8, 16)
SIDE, STEPS = 1024, 64
LARGE_SIDES = (8192, 16384)


def execute(*words: object, **variables: str) -> str:
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    return subprocess.check_output(list(map(str, words)), env=environment, text=True)


def heat2d(target: str, folder: Path, *, ranked: bool, in_blocks: bool = False) -> tuple[str, ...]:
    document = load(example_path("heat2d"))
    request = Request(target, watch=Watch(), ranks=1 if ranked else None, in_blocks=in_blocks)
    source = folder / f"{target}-{ranked}-{in_blocks}"
    return build_model(document, check(document).require_ok(), request, source).command.words


def our_counts(target: str, manner: str, folder: Path) -> dict[int, tuple[int, int]]:
    program = heat2d(target, folder, ranked=True, in_blocks=manner == "blocks")
    statistics, counts = folder / "stats.json", {}
    sizes = f"--set ny={SIDE} --set nx={SIDE} --set steps={STEPS}".split()
    for ranks in RANKS:
        execute(mpi.require().launcher, "-n", ranks, *program, *sizes, "--stats", statistics)
        found = json.loads(statistics.read_text())
        counts[ranks] = found["messages"], found["bytes_between_ranks"]
    return counts


def devitos_counts(python: Path, folder: Path) -> dict[int, tuple[int, int]]:
    """A library that is loaded before MPI counts its sends."""
    counter, path = folder / "count_sends.so", os.pathsep.join([str(python.parent), os.environ["PATH"]])
    execute("mpicc", "-shared", "-fPIC", HERE / "count_sends.c", "-o", counter, PATH=path)
    rank = ("env", f"LD_PRELOAD={counter}", python, HERE / "ranks_devito.py", SIDE, STEPS, *RANKS)
    lines = execute("mpiexec", "-n", max(RANKS), *rank, PATH=path).splitlines()
    return {ranks: (messages, sent) for ranks, messages, sent in (map(int, line.split()) for line in lines)}


def peak_memory(side: int, folder: Path) -> None:
    """The grid is read from a file and written to one."""
    np.save(folder / "in.npy", np.random.default_rng(1).random((side, side), np.float32))
    peaks: list[float] = []
    for launcher in ((), (mpi.require().launcher, "-n", 4)):
        log, result = folder / f"peaks{side}-{len(peaks)}", folder / f"out{len(peaks)}.npy"
        words = (*heat2d("cpu", folder, ranked=bool(launcher)), "--set", "steps=40")
        files = ("--in", f"u={folder / 'in.npy'}", "--out", f"u={result}")
        execute(*launcher, "/usr/bin/time", "-f", "%M", "-a", "-o", log, *words, *files)
        peaks.append(max(map(int, log.read_text().split())) / 1024)
    assert np.array_equal(np.load(folder / "out0.npy", "r"), np.load(folder / "out1.npy", "r"))
    print(f"peak MiB at {side}²: one process {peaks[0]:.0f}, one of 4 ranks {peaks[1]:.0f}")
    print(f"that is {peaks[1] / peaks[0]:.2f} of it")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for side in LARGE_SIDES:
            peak_memory(side, folder)
        counts = {
            f"{target} {manner}": our_counts(target, manner, folder)
            for manner in ("slabs", "blocks")
            for target in ("cpu", "cuda")
        }
        counts["Devito"] = devitos_counts(Path(sys.argv[1] if sys.argv[1:] else sys.executable), folder)
    print(f"{STEPS} steps at {SIDE}²: messages, and KiB")
    for ranks in RANKS:
        cells = (f"{name} {by[ranks][0]:5} {by[ranks][1] / 1024:7.0f}" for name, by in counts.items())
        print(f"{ranks:2} ranks   " + "   ".join(cells))


if __name__ == "__main__":
    main()
