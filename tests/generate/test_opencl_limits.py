"""OpenCL devices with small work-groups and little local memory. PoCL and Oclgrind can be set to be such."""

import numpy as np
import pytest

from mdd_gpu import MddError
from support.models import kernel, launch, loop, map_, model, reduce, routine, scan, stencil
from support.running import Runner
from support.tools import need, slow

SUM = "u_next = (u(-1, 0) + u(0, 1) + u(0, 0)) % 1000;"
STRATEGIES = {"direct": "", "streaming": "", "tile": "", "temporal": 3}


def own_kernels():
    grid = "int64 m; int64 n; input int32 x[m, n]"
    stencils = [
        routine(
            strategy,
            "int64 m; int64 n; inout int32 u[m, n]",
            loop(launch(stencil(f"by_{strategy}", "inout int32 u[m, n]", SUM, strategy, depth)), count="4"),
        )
        for strategy, depth in STRATEGIES.items()
    ]
    patterns = routine(
        "patterns",
        f"{grid}; output int32 twice[m, n]; output int32 total; output int32 columns[n]; "
        "int64 count; input int32 line[count]; output int32 sums[count]",
        launch(map_("double_it", "in int32 x; out int32 y", "y = 2 * x;"), y="twice"),
        launch(reduce("add_all", "int32"), x="line", y="total"),
        launch(reduce("add_down", "int32", axis="0"), y="columns"),
        launch(scan("add_up", "int32"), x="line", y="sums"),
    )
    return model(patterns, *stencils)


@pytest.mark.parametrize(("most", "sanitize"), [(24, True), *slow((48, False), (4, True), (1, False))])
def test_patterns_and_stencils_take_smaller_groups(monkeypatch, most, sanitize):
    need("opencl", "oclgrind")
    monkeypatch.setenv("OCLGRIND_MAX_WGSIZE" if sanitize else "POCL_MAX_WORK_GROUP_SIZE", str(most))
    run = Runner(own_kernels(), "opencl", sanitize=sanitize)
    random = np.random.default_rng(0)
    x, line = random.integers(0, 1000, (35, 70), np.int32), random.integers(0, 1000, 21_001, np.int32)
    found = run("patterns", x=x, line=line)
    expected = {"twice": 2 * x, "total": line.sum(), "columns": x.sum(0), "sums": line.cumsum()}
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, name)
    u = x.copy()
    for _ in range(4):
        u[1:, :-1] = (u[:-1, :-1] + u[1:, 1:] + u[1:, :-1]) % 1000
    for strategy in STRATEGIES:
        np.testing.assert_array_equal(run(strategy, u=x)["u"], u, strategy)


def test_a_custom_kernel_past_a_limit_is_refused_with_the_figures(monkeypatch):
    need("opencl", "oclgrind")
    ports = "out int32 y[n]; int64 room; shared int32 fixed[1024]; shared int32 sized[room]"
    body = "fixed[i] = i;\nsized[i] = i;\n__syncthreads();\ny[i] = fixed[63 - i] + sized[63 - i];"
    mirror = kernel("mirror", ports, body, block="64", guard=False)
    members = "int64 room = 1024; output int32 y[64]"
    run = Runner(model(routine("f", members, launch(mirror, room="room"))), "opencl", sanitize=True)
    monkeypatch.setenv("OCLGRIND_LOCAL_MEM_SIZE", "8192")
    monkeypatch.setenv("OCLGRIND_MAX_WGSIZE", "64")
    assert run()["y"].tolist() == list(range(126, -1, -2))
    with pytest.raises(MddError, match=r"'mirror' failed: it needs 8196 bytes of shared .* has 8192"):
        run(room=1025)
    monkeypatch.setenv("OCLGRIND_MAX_WGSIZE", "32")
    with pytest.raises(MddError, match=r"'mirror' failed: its blocks have 64 threads, and .* at most 32"):
        run()
