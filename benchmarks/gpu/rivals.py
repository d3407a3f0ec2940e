"""As speed.cu, for CuPy: the unfused chain, and heat kernels that do one step a launch."""

from __future__ import annotations

import importlib
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

STEPS = 48  # even, so that the result is in the first grid
HEAT = """
extern "C" __global__ void heat(const float *u, float *next, int n) {
    const int x = blockIdx.x * 64 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1 || (RANK == 3 && (z < 1 || z >= n - 1))) return;
    const long long plane = 1LL * n * n, at = z * plane + 1LL * y * n + x;
    float around = u[at - n] + u[at + n] + u[at - 1] + u[at + 1];
    if (RANK == 3) around += u[at - plane] + u[at + plane];
    next[at] = u[at] + 0.1f * (around - 2 * RANK * u[at]);
}"""


def heat(kernel: Any, u: Any, other: Any) -> None:
    n = len(u)
    for _ in range(STEPS):
        kernel((-(-n // 64), -(-n // 4), n if u.ndim == 3 else 1), (64, 4, 1), (u, other, np.int32(n)))
        u, other = other, u


def measure(name: str, work: Callable[[], object]) -> None:
    timed = importlib.import_module("cupyx.profiler").benchmark(work, name=name, n_repeat=9, n_warmup=1)
    print(name, statistics.median(timed.gpu_times[0]), flush=True)


def check_heat(name: str, kernel: Any, grid: Any) -> None:
    """Compares the kernel with the same steps written with slices."""
    found, expected = grid.copy(), grid.copy()
    heat(kernel, found, grid.copy())
    inner = (slice(1, -1),) * grid.ndim
    for _ in range(STEPS):
        change = -2 * grid.ndim * expected[inner]
        for axis in range(grid.ndim):
            for side in (slice(None, -2), slice(2, None)):
                change += expected[(*inner[:axis], side, *inner[axis + 1 :])]
        expected[inner] += 0.1 * change
    if not (error := float(abs(found - expected).max())) <= 1e-4:
        print(f"wrong {name}: it is off by {error}")


if __name__ == "__main__":
    cupy = importlib.import_module("cupy")
    sides = dict(enumerate(map(int, sys.argv[1:]), 2))
    x, y = cupy.random.random((2, sides[2] ** 2), "float32")
    measure("cupy_chain", lambda: cupy.square(x + y) + 1)
    for rank, side in sides.items():
        grid = cupy.random.random((side,) * rank, "float32")
        kernel = cupy.RawKernel(HEAT, "heat", (f"-DRANK={rank}",))
        check_heat(f"cupy_heat{rank}d", kernel, grid)
        measure(f"cupy_heat{rank}d", partial(heat, kernel, grid, grid.copy()))
