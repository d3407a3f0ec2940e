"""Matrix products, Fourier transforms and sparse products on the target cpu, beside NumPy and SciPy.

`--cpu-time` counts the process's time in place of the clock's. That is for a busy machine, with
OMP_NUM_THREADS=1.
"""

from __future__ import annotations

import importlib
import os
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from timing import seconds

from mdd_gpu import Model

sparse: Any = importlib.import_module("scipy.sparse")
SPMV = """
spmv product(in starts, in columns, in values, in x, out y) checked(false);
routine spmv(in a_starts: int32[n + 1], in a_columns: int32[e], in a_values: float64[e], in x: float64[n],
             out y: float64[n]) { product(a_starts, a_columns, a_values, x, y); }
"""
CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter


def best_of_a_few(work: Callable[[], object]) -> float:
    time.sleep(0.15)  # until the other BLAS's threads have stopped spinning
    return min(seconds(work, CLOCK) for _ in range(4))


def compare(
    title: str, model: Model, given: Mapping[str, Any], peer: Callable[[], Any], *, plain: bool = False
) -> None:
    """Both allocate their result."""
    ours = model.compile(target="cpu")
    with mock.patch.dict(os.environ, {"MDD_WITH_LIBRARIES": "OFF"} if plain else {}):
        (found,), expected = ours(given).values(), peer()
    error = abs(found - expected).max() / abs(expected).max()
    assert error < 1e-5, error
    rounds = [(best_of_a_few(lambda: ours(given)), best_of_a_few(peer)) for _ in range(5)]
    our_time, peer_time = np.median(rounds, axis=0) * 1000
    by = " and ".join(name for name, is_called in ours.libraries.items() if is_called) or "plain"
    print(f"{title:<34}{by:<11}{our_time:8.2f}{peer_time:8.2f}{peer_time / our_time:8.2f}", flush=True)


def main() -> None:
    random = np.random.default_rng(0)
    print(f"{'':<34}{'by':<11}{'ms':>8}{'peer':>8}{'ratio':>8}")
    a, b = random.standard_normal((2, 1024, 1024), np.float32)
    for plain in (False, True):
        compare("gemm, 1024^3", Model.example("gemm"), {"a": a, "b": b}, lambda: a @ b, plain=plain)
    for rows, n in ((256, 4096), (256, 4099), (1, 1 << 20)):
        x = random.standard_normal((rows, 2 * n), np.float32).view(np.complex64)
        compare(f"spectrum, {rows} x {n}", Model.example("spectrum"), {"x": x}, partial(np.fft.fft, x))
    n = 1 << 20
    matrix = sparse.diags_array(
        [-1.0, -1, 4, -1, -1], offsets=[-1024, -1, 0, 1, 1024], shape=(n, n), format="csr"
    )
    vector = random.standard_normal(n)
    given = {"a_starts": matrix.indptr, "a_columns": matrix.indices, "a_values": matrix.data, "x": vector}
    compare("spmv, 2^20 rows of 5", Model.parse(SPMV), given, lambda: matrix @ vector)


if __name__ == "__main__":
    main()
