"""Library steps in loops, graphs and pipelines, on host arrays and on the caller's device memory."""

import numpy as np
import pytest
from scipy import sparse

from mdd_gpu import Model
from support import random_algebra
from support.on_device import DeviceRunner
from support.running import Runner, parsed
from support.tools import slow


def keep_their_meaning(runner, seed, target, count):
    generator = random_algebra.Generator(seed)
    texts, meanings = zip(*(generator.routine(f"r{number}") for number in range(count)), strict=True)
    opened = parsed(random_algebra.KERNELS + "\n".join(texts))
    run = runner(opened, target, optimize=seed % 3 != 2, sanitize=target.endswith("cuda"))
    for number, meaning in enumerate(meanings):
        for n, p in ((12, 2), (11, 0)):
            state = random_algebra.inputs(seed, n) | {"p": p}
            found = run(f"r{number}", **state).arrays
            meaning(state)
            for name, array in found.items():
                np.testing.assert_allclose(
                    array, state[name], 1e-10, 1e-10, err_msg=f"{name} of {texts[number]}"
                )


def test_random_routines_keep_their_meaning():
    keep_their_meaning(Runner, 0, "cuda", 3)


@pytest.mark.slow
@pytest.mark.parametrize(("runner", "seed"), [(Runner, 1), (Runner, 2), (DeviceRunner, 3)])
def test_more_random_routines_keep_their_meaning(way, runner, seed):
    keep_their_meaning(runner, seed, way, 8)


QUEUED = """
matmul dense(in a, in x, out y);
fft halve(in x, out y);
fft restore(in x, out y) inverse;
spmv thin(in starts, in columns, in values, in x, out y) checked(false);

routine queued(in q: float32[n, n], in s_starts: int32[n + 1], in s_columns: int32[e],
               in s_values: float32[e], in x: float32[n], out same: float32[n], out y: float32[n]) {
    temp half: complex64[n / 2 + 1];
    temp t: float32[n];
    halve(x, half);
    restore(half, same);
    dense(q, x, t);
    thin(s_starts, s_columns, s_values, t, y);
}
"""


@pytest.mark.parametrize("target", ["cuda", *slow(("pycuda",))], indirect=True)
def test_a_second_call_on_device_memory_allocates_nothing_and_can_be_captured(target):
    """The arrays are aligned for their type only, which is less than cuFFT takes."""
    run, random = DeviceRunner(parsed(QUEUED), target, sanitize=True), np.random.default_rng(0)
    q, x = random.random((6, 6), np.float32), random.random(6, np.float32)
    s = sparse.csr_array(q * (q > 0.5))
    attempt = run.as_a_graph if target == "cuda" else run
    found = attempt(q=q, x=x, s_starts=s.indptr, s_columns=s.indices, s_values=s.data)
    np.testing.assert_allclose([found["same"], found["y"]], [x, s @ (q @ x)], 1e-5, 1e-6)
    assert found.statistics["device_allocations"] == 0


def test_conjugate_gradient_solves_a_sparse_system():
    grid = sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(13, 13))
    a, b = sparse.kronsum(grid, grid, "coo"), np.arange(169.0)
    solve = Model.example("conjugate_gradient").compile(routine="solve_sparse", target="cpu")
    for scale in (1, 2):
        np.testing.assert_allclose(
            solve({"a": scale * a, "b": b})["x"], np.linalg.solve(scale * a.toarray(), b)
        )
