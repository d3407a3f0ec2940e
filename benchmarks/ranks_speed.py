"""heat2d on the target cpu, on one rank and on two, each with one thread. It needs two idle cores."""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.runner import Request, build_model, run_built


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    document = load(example_path("heat2d"))
    program = check(document).require_ok()
    (routine,) = program.routines
    settings = {"ny": str(options.side), "nx": str(options.side), "steps": str(options.steps)}
    times: dict[int, list[float]] = {1: [], 2: []}
    with tempfile.TemporaryDirectory() as scratch:
        built = build_model(document, program, Request("cpu", ranks=1), Path(scratch, "source"))
        for ranks in [1, 2] * options.rounds:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                arguments = resolve_arguments(routine, "", settings, {})
                result = run_built(built, routine, arguments, Path(folder), Request(ranks=ranks))
            times[ranks].append(result.statistics["seconds"])
    one, two = (statistics.median(times[ranks]) for ranks in (1, 2))
    print(f"heat2d, {options.side} x {options.side}, {options.steps} steps; medians of {options.rounds}")
    print(f"one rank {one:.3f} s, two ranks {two:.3f} s: {one / two:.2f} times as fast")


if __name__ == "__main__":
    main()
