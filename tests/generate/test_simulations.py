"""Edges for each side and field, staggered fields, masks, colours, and loops that become one kernel."""

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from support.random_stencils import faults_of
from support.random_time_steps import SIZES, RandomTimeStep
from support.running import generate, run_model
from support.tools import shell, slow

# U. Ghia, K. N. Ghia and C. T. Shin, J. Comput. Phys. 48 (1982) 387-411, tables I and II, for Re = 100.
# Taken from public transcriptions of the tables, of which several agree; the paper itself was not opened.
GHIA_U = {
    0.0547: -0.03717, 0.0625: -0.04192, 0.0703: -0.04775, 0.1016: -0.06434, 0.1719: -0.10150,
    0.2813: -0.15662, 0.4531: -0.21090, 0.5000: -0.20581, 0.6172: -0.13641, 0.7344: 0.00332,
    0.8516: 0.23151, 0.9531: 0.68717, 0.9609: 0.73722, 0.9688: 0.78871, 0.9766: 0.84123,
}  # fmt: skip
GHIA_V = {
    0.0625: 0.09233, 0.0703: 0.10091, 0.0781: 0.10890, 0.0938: 0.12317, 0.1563: 0.16077,
    0.2266: 0.17507, 0.2344: 0.17527, 0.5000: 0.05454, 0.8047: -0.24533, 0.8594: -0.22445,
    0.9063: -0.16914, 0.9453: -0.10313, 0.9531: -0.08864, 0.9609: -0.07391, 0.9688: -0.05906,
}  # fmt: skip


def test_the_cavity_matches_the_centre_lines_of_ghia_ghia_and_shin():
    outcome = run_model(load(example_path("cavity")), "cpu", n=64, reynolds=100)
    centres = (np.arange(64) + 0.5) / 64
    for line, table in ((outcome["u"][:, 32], GHIA_U), (outcome["v"][32], GHIA_V)):
        assert np.interp(list(table), centres, line) == pytest.approx(list(table.values()), abs=0.01)


def test_the_cavity_takes_at_most_50_lines():
    assert len(Model.example("cavity").text().splitlines()) <= 50


@pytest.mark.parametrize(
    ("any_target", "seed"),
    [
        ("cuda", 28),
        ("cpu", 11),
        *slow(*(("cuda", seed) for seed in (1, 2, 3, 5, 8, 14, 24, 26)), ("pycuda", 28)),
        *slow(*((target, seed) for target in ("cpu", "opencl") for seed in (1, 2, 3, 5, 14, 24, 26, 28, 81))),
    ],
    indirect=["any_target"],
)
def test_every_strategy_has_the_bits_of_numpy_for_coupled_stencils(any_target, seed):
    """On CUDA, under the sanitizer."""
    schedules = [("direct", ""), ("tile", ""), ("streaming", ""), ("temporal", 3)]
    assert list(faults_of(seed, any_target, schedules, RandomTimeStep, SIZES)) == []


def test_the_cpu_code_of_coupled_stencils_compiles_without_warnings(tmp_path):
    generate(RandomTimeStep(24).document([("direct", ""), ("temporal", 3)]), "cpu", tmp_path)
    warnings = ["-Wall", "-Wextra", "-Werror"]
    shell(
        "c++",
        "-std=c++17",
        *warnings,
        "-march=native",
        "-fopenmp",
        "-fsyntax-only",
        "kernels.cpp",
        cwd=tmp_path,
    )
