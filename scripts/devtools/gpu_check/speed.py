"""Times the kernels of benchmarks/gpu beside their rivals. A missed aim is shown; a wrong result fails."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from devtools.gpu_check.machine import CheckError, Machine

_STENCIL_STEPS = 48  # as in speed.cu
# Our figure, the rival's, what that is, and how many times as fast ours should be.
_AIMS = [
    ("map", "copy_for_map", "a device copy of as many bytes", 0.9),
    ("reduce", "cub_reduce", "CUB", 0.95),
    ("scan", "cub_scan", "CUB", 0.95),
    ("chain", "cupy_chain", "CuPy, unfused", 2),
    ("heat2d", "bound2d", "the one-step bound", 5),
    ("heat2d", "cupy_heat2d", "a CuPy kernel", 1),
    ("heat3d", "bound3d", "the one-step bound", 2.5),
    ("heat3d", "cupy_heat3d", "a CuPy kernel", 1),
    ("fdtd2d", "bound_fdtd", "the one-step bound", 2.5),
    ("pipeline", "slowest", "its slowest stage alone", 0.9),
    ("pipeline", "one_stream", "one item at a time", 1),
    ("graph", "no_graph", "the same launches one by one", 1),
    ("call", "bare_launch", "the bare launch of its kernel", 0.9),
]
_ALGEBRA_AIMS = [
    ("gemm", "cublas", "the bare call of cuBLAS", 0.95),
    ("fft", "cufft", "the bare call of cuFFT", 0.95),
    ("spmv", "cusparse", "the bare call of cuSPARSE", 0.95),
    ("sort", "cub", "the bare call of CUB", 0.95),
]


def build(machine: Machine) -> Path:
    project = machine.generate(machine.bundle / "speed/speed.mdd", "cuda")
    for name in ("speed.cu", "measuring.h"):
        shutil.copy(machine.bundle / "speed" / name, project)
    names = ("speed.cu", "kernels.cu", "routines.cu", "mdd/pipeline.cu")
    return machine.compile([project / name for name in names])


def build_algebra(machine: Machine) -> Path:
    project = machine.generate(machine.bundle / "speed/algebra.mdd", "cuda")
    for name in ("algebra.cu", "measuring.h"):
        shutil.copy(machine.bundle / "speed" / name, project)
    return machine.compile([project / name for name in ("algebra.cu", "kernels.cu", "routines.cu")])


def measure_algebra(machine: Machine, program: Path) -> str:
    """Library steps beside the bare calls."""
    lines = machine.execute(program, machine.sides[0]).stdout.splitlines()
    if problems := [line for line in lines if line.startswith("wrong ")]:
        raise CheckError("\n".join(problems))
    seconds = {name: float(value) for name, value in map(str.split, lines)}
    return "\n".join(["each result is that of the bare call", *_rows(seconds, _ALGEBRA_AIMS)])


def measure(machine: Machine, program: Path) -> str:
    """Nothing else may run meanwhile."""
    output, problems, remarks = machine.execute(program, *machine.sides).stdout, [], []
    if "cub_reduce" not in output:
        remarks.append("not measured: CUB, whose headers nvcc did not find")
    if importlib.util.find_spec("cupy") is None:
        remarks.append("not measured: CuPy, which is not installed")
    else:
        try:
            output += machine.execute(
                sys.executable, machine.bundle / "speed/rivals.py", *machine.sides
            ).stdout
        except CheckError as error:
            problems.append(f"CuPy is installed, but rivals.py failed: {error}")
    lines = output.splitlines()
    problems += (line for line in lines if line.startswith("wrong "))
    figures = (line.split() for line in lines if not line.startswith("wrong "))
    table = _table({name: float(value) for name, value in figures}, machine.sides)
    if problems:
        raise CheckError("\n".join([*problems, *table, *remarks]))
    return "\n".join(["every timed result is right", *table, *remarks])


def _table(seconds: dict[str, float], sides: tuple[int, int]) -> list[str]:
    seconds = seconds | {"copy_for_map": 1.5 * seconds["copy"], "bound2d": _STENCIL_STEPS * seconds["copy"]}
    seconds["bound3d"] = seconds["bound2d"] * sides[1] ** 3 / sides[0] ** 2
    seconds["bound_fdtd"] = 3 * seconds["bound2d"]  # each of three fields is read and written
    seconds["slowest"] = max(seconds[stage] for stage in ("upload", "compute", "download"))
    return _rows(seconds, _AIMS)


def _rows(seconds: dict[str, float], aims: Sequence[tuple[str, str, str, float]]) -> list[str]:
    lines = [f"{'kernel':<9}{'ms':>9}  {'beside':<32}{'times as fast':>13}{'aim':>6}"]
    for ours, theirs, words, aim in aims:
        row = f"{ours:<9}{seconds[ours] * 1000:9.3f}  {words:<32}"
        if theirs in seconds:
            ratio = seconds[theirs] / seconds[ours]
            lines.append(f"{row}{ratio:13.2f}{aim:6}{'  missed' if ratio < aim else ''}")
        else:
            lines.append(f"{row}{'not measured':>13}{aim:6}")
    return lines
