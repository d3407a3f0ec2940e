"""Every example against NumPy, on every target."""

import numpy as np
import pytest

from devtools.references import CASES, difference
from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import MddError
from support.models import merged
from support.running import Runner, run_model
from support.tools import slow


def example(name):
    return load(example_path(name))


WITH_SHUFFLES = ("custom_dot", "conjugate_gradient")


@pytest.mark.parametrize("name", example_paths())
def test_example_has_no_problem(name):
    assert check(example(name)).diagnostics == ()


# A scan has `volatile`, which would slow the emulator down for all that is built with it.
SCANS = ["prefix_sum", "select", "molecular_dynamics"]
OTHERS = [name for name in example_paths() if name not in SCANS]
SOME = ["saxpy", "dot", "heat2d", "sobel", "matmul", "histogram", "julia"]


@pytest.mark.parametrize(
    ("any_target", "names"),
    [
        ("cuda", OTHERS),
        ("cuda", SCANS),
        ("cpu", list(example_paths())),
        ("opencl", [name for name in example_paths() if name not in WITH_SHUFFLES]),
        ("pycuda", SOME),
        *slow(("pycuda", [name for name in OTHERS if name not in SOME]), ("pycuda", SCANS)),
    ],
    indirect=["any_target"],
)
def test_examples_match_their_references(any_target, names):
    """With the emulator's default checks, which must find nothing."""
    run = Runner(merged({name: example(name).application for name in names}), any_target, sanitize=None)
    for name in names:
        for case in list(CASES[name]())[: 2 if any_target == "pycuda" else None]:  # which is slow to start
            outcome = run(f"{name}_first", **case.settings, **case.inputs)
            for output, expected in case.expected.items():
                assert difference(outcome[output], expected, case.tolerance) == "", (name, case.name)
        if any_target == "cpu":
            arrays = run(f"{name}_first").arrays
            assert arrays
            assert all(np.isfinite(array).all() and array.any() for array in arrays.values()), name


@pytest.mark.parametrize("name", WITH_SHUFFLES)
def test_opencl_refuses_shuffles(name):
    with pytest.raises(MddError, match=r"body line 3: OpenCL .* has no counterpart of '__shfl_down_sync'"):
        run_model(example(name), "opencl")


@pytest.mark.parametrize("steps", [0, 1, 17])
def test_heat2d_copies_once_in_and_once_out(steps, target):
    statistics = run_model(example("heat2d"), target, ny=10, nx=20, steps=steps).statistics
    assert statistics.pop("seconds") > 0
    assert statistics == {
        "launches": -(-steps // 8),
        "bytes_to_device": 800,
        "bytes_to_host": 800,
        "device_allocations": 2,
        "device_bytes_peak": 1600,
    }


def test_no_optimize_copies_more_and_computes_the_same():
    fast, plain = (
        run_model(example("heat2d"), ny=10, nx=20, steps=7, optimize=flag) for flag in (True, False)
    )
    assert plain.statistics["bytes_to_device"] == 7 * fast.statistics["bytes_to_device"]
    assert np.array_equal(fast["u"], plain["u"])


def test_solver_brings_back_one_number_an_iteration(target):
    outcome = run_model(example("conjugate_gradient"), target, n=300, shift=1)
    iterations = int(outcome["iterations"])
    assert 5 < iterations < 100
    assert outcome.statistics["bytes_to_device"] == 300 * 8
    assert outcome.statistics["bytes_to_host"] == 300 * 8 + 8 * (iterations + 1)
    assert outcome.statistics["device_bytes_peak"] == 8 * (4 * 300 + 3 + 2)  # two vectors share memory
