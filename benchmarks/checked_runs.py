"""What the emulator's default checks cost in a long run, beside the same run with --no-sanitize.

Each figure is of the built program alone: its CPU time, and its peak of resident memory.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.run.coverage import Coverage
from mdd_gpu.run.reports import read_report
from mdd_gpu.run.runner import Request, build_model

SETTINGS = {
    "heat2d": "ny=1024 nx=1024 steps=160",
    "heat3d": "nz=128 ny=128 nx=128 steps=20",
    "custom_heat2d": "ny=512 nx=512 steps=4000",
    "saxpy": "n=50000000",
    "dot": "n=100000000",
    "prefix_sum": "n=10000000",
    "matmul": "m=768 k=768 n=768",
    "nbody": "n=8192 steps=8",
    "julia": "height=3000 width=4000 steps=300",
    "sobel": "count=100",
}


def cost(example: str, watch: Watch) -> tuple[float, float, Coverage | None]:
    """Seconds, MiB, and what was watched."""
    document = load(example_path(example))
    with tempfile.TemporaryDirectory() as scratch:
        request, report = Request(device="emulator", watch=watch), Path(scratch, "report")
        command = build_model(document, check(document).require_ok(), request, Path(scratch)).command
        settings = [word for setting in SETTINGS[example].split() for word in ("--set", setting)]
        environment = {
            **os.environ,
            **command.environment,
            "MDD_REPORT": str(report),
            "MDD_EMULATOR_CORES": "1",
        }
        # GNU time starts it, or else its peak would begin at the size of this process.
        words = ["/usr/bin/time", "-f", "%U %S %M", *command.words, *settings]
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=True)
        user, system, kibibytes = map(float, done.stderr.split()[-3:])
        records = read_report(report)
    assert not any(record["kind"] == "finding" for record in records), records
    return user + system, kibibytes / 1024, Coverage.of(records)


if __name__ == "__main__":
    print(f"{'':<15}{'seconds':>16}{'MiB':>14}  watched")
    for name in sys.argv[1:] or SETTINGS:
        seconds, memory, _ = cost(name, Watch())
        checked_seconds, checked_memory, coverage = cost(name, Watch(sample=True))
        print(f"{name:<15}{seconds:8.1f}{checked_seconds:8.1f}{memory:7.0f}{checked_memory:7.0f}  {coverage}")
