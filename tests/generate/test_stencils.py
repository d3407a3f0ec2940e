import re

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import example_path
from support.models import function, launch, loop, model, routine, stencil
from support.random_stencils import RandomStencil, faults_of
from support.running import generate, run_model
from support.tools import mdd_gpu, need, shell, slow

SCHEDULES = [("direct", ""), ("tile", ""), ("streaming", ""), ("temporal", 3)]


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        *(("cuda", seed) for seed in (0, 2, 3, 9)),
        ("cpu", 5),
        ("cpu", 6),
        ("cpu", 8),
        ("opencl", 10),
        *slow(("cuda", 1), ("opencl", 11)),
    ],
)
def test_every_strategy_has_the_bits_of_numpy_and_is_clean_under_the_sanitizer(name, seed):
    need(*["opencl"] * (name == "opencl"))
    assert list(faults_of(seed, name, SCHEDULES)) == []


def test_a_generic_stencil_with_a_plugged_function_a_mask_and_a_value_outside(any_target):
    larger = function("larger", "T", "T a; T b", "return a > b ? a : b;", types="T")
    spread = stencil(
        "spread",
        "inout T u; in bool wall; T flood",
        "if (wall(0, 0)) return;\nu_next = pick(u(0, 0), pick(u(0, -1), u(-1, 0))) / (u(0, 0) > 0);",
        "temporal",
        3,
        types="T",
        takes="T pick(T, T)",
        edges="clamped, constant",
        outside="flood + 1, false",
    )
    members = "int64 ny; int64 nx; inout int64 u[ny, nx]; input bool wall[ny, nx]"
    made = model(routine("f", members, loop(launch(spread, pick=larger, flood="8"), count="5")))
    u, wall = np.ones((3, 7), np.int64), np.zeros((3, 7), bool)
    wall[:2, 2] = True
    expected = [[9, 9, 1, 1, 1, 1, 1], [9, 9, 1, 1, 1, 1, 1], [9, 9, 9, 9, 9, 1, 1]]
    assert run_model(made, any_target, u=u, wall=wall)["u"].tolist() == expected


def test_the_cpu_code_compiles_without_warnings(tmp_path):
    drawn = RandomStencil.draw(7)
    generate(model(*(drawn.routine(way, way, depth) for way, depth in SCHEDULES)), "cpu", tmp_path)
    shell(
        "c++",
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fopenmp",
        "-fsyntax-only",
        "kernels.cpp",
        cwd=tmp_path,
    )


def test_tune_stores_the_fastest_for_its_platform_alone(tmp_path):
    smooth = stencil("smooth", "in float32 x; out float32 y", "y = x(-1) + x(1);", "tile")
    Model(model(routine("f", "input float32 x[999] = i; output float32 y[999]", launch(smooth)))).save(
        tmp_path / "m.mddgpu"
    )
    done = mdd_gpu("tune", tmp_path / "m.mddgpu", "--target", "cpu")
    everywhere, tuned = Model.load(tmp_path / "m.mddgpu").application.kernels[0].schedules
    assert (everywhere.platform, tuned.platform, tuned.doc) == (
        mm.Platform.ALL,
        mm.Platform.CPU,
        "Tuned on the CPU.",
    )
    assert re.search(rf"{tuned.strategy.name} +[\d.]+ ms  the fastest", done.stdout)
    assert "very short" in done.stderr
    assert "runs no stencil" in mdd_gpu("tune", example_path("saxpy"), "--target", "cpu", status=1).stderr


def test_on_the_cpu_an_array_can_be_input_and_output(tmp_path):
    shift = stencil("shift", "in int32 x; out int32 y; out int32 z", "y = x(-1); z = x(1);", edges="periodic")
    members = "int64 n; input int32 x[n]; output int32 y[n]; output int32 z[n]"
    generate(model(routine("f", members, launch(shift))), "cpu", tmp_path)
    (tmp_path / "mine.cpp").write_text(
        """#include <cstdio>
        #include <stdexcept>
        #include "test_gpu.h"
        int main() {
            int a[6] = {1, 2, 3};
            test_gpu::f(a, a, a + 3, 3);
            for (int value : a) std::printf("%d ", value);
            try { test_gpu::f(a, a, a + 2, 3); }
            catch (const std::invalid_argument &error) { std::puts(error.what()); }
        }"""
    )
    shell("c++", "-std=c++17", "mine.cpp", "routines.cpp", "kernels.cpp", "-o", "mine", cwd=tmp_path)
    assert shell(tmp_path / "mine").stdout == "3 1 2 2 3 1 the outputs 'y' and 'z' overlap\n"
