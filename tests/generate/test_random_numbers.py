"""Random numbers against Philox's published answers and NumPy, with the same bits on every target."""

import functools

import numpy as np
import pytest

from devtools import philox
from mdd_gpu import Model
from mdd_gpu.checks import check
from support.running import Runner, generate, parsed
from support.tools import slow

MODEL = """model draws;
function twice(seed: uint64, n: int64) -> float32 { return 2 * random_uniformf(seed, n, 5); }
map draw(in at: uint64, in more: uint64, out bits: uint64, out u: float64, out uf: float32, out z: float64,
         out zf: float32, out whole: int64, seed: uint64, low: int64, high: int64) {
    bits = random_bits(seed, at, more);
    u = random_uniform(seed, at, more);
    uf = random_uniformf(seed, at, more);
    z = 1 + random_normal(seed, at, more);
    zf = 1 + random_normalf(seed, at, more);
    whole = random_integer(low, high, seed, at, more);
}
kernel by_thread(out x: float32[n], seed: uint64) block(96) { x[i] = random_normalf(seed, i); }
map by_element(out x: float32, seed: uint64) { x = random_normalf(seed, i); }
stencil shake(inout u: int32[ny, nx], seed: uint64, t: int64) edges(periodic) {
    u_next = u(0, 1) + u(1, 0) + random_integer(-3, 4, seed, i * nx + j, t);
}
routine each(in at: uint64[n], in more: uint64[n], out bits: uint64[n], out u: float64[n], out uf: float32[n],
             out z: float64[n], out zf: float32[n], out whole: int64[n],
             seed: uint64, low: int64 = 0, high: int64 = 6) {
    draw(at, more, bits, u, uf, z, zf, whole, seed, low, high);
}
routine places(n: int64, seed: uint64, out threads: float32[n], out mapped: float32[n], out host: float32[n],
               out start: float32[n] = random_normalf(seed, i), inout trial: float32[n] = twice(seed, i),
               out grid: int32[9, 12] = 0) {
    by_thread(threads, seed);
    by_element(mapped, seed);
    task fill(out host) { for (int k = 0; k < n; ++k) host[k] = random_normalf(seed, k); }
    repeat 5 as t { shake(grid, seed, t); }
}
"""
# Of the key, the two halves of the counter, and the result, from the paper's own tests.
ONES = 2**64 - 1
ANSWERS = [
    (0, 0, 0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    (ONES, ONES, ONES, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        0x299F31D0A4093822,
        0x85A308D3243F6A88,
        0x0370734413198A2E,
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]
TARGETS = pytest.mark.parametrize("any_target", ["cuda", "opencl", "cpu", *slow(["pycuda"])], indirect=True)


@functools.cache
def runner(target):
    return Runner(parsed(MODEL), target, sanitize=None)


def counters(n):
    at, more = np.random.default_rng(0).integers(0, 2**64, (2, n), np.uint64)
    return {"at": at, "more": more}


@pytest.mark.parametrize(("key", "low", "high", "words"), ANSWERS)
def test_the_published_answers(key, low, high, words):
    at, more = np.array([low], np.uint64), np.array([high], np.uint64)
    assert [int(word[0]) for word in philox.words(key, at, more)] == words
    assert runner("cpu")("each", at=at, more=more, seed=key)["bits"].tolist() == [words[0] << 32 | words[1]]


@TARGETS
def test_every_target_draws_the_same_bits(any_target):
    given, seed = counters(1009), 2**64 - 59
    for low, high in ((-(2**63), 2**63 - 1), (-2, 5), (4, 4))[: 1 if any_target == "pycuda" else None]:
        found, on_cpu = (
            runner(t)("each", **given, seed=seed, low=low, high=high) for t in (any_target, "cpu")
        )
        for name, values in found.arrays.items():
            assert values.tobytes() == on_cpu[name].tobytes(), name
        assert np.array_equal(found["whole"], philox.integer(low, high, seed, *given.values()))
    for name, reference in (("bits", philox.bits), ("u", philox.uniform), ("uf", philox.uniformf)):
        assert np.array_equal(found[name], reference(seed, *given.values())), name


@TARGETS
def test_the_place_of_a_call_does_not_matter(any_target):
    found, at = runner(any_target)("places", n=331, seed=9), np.arange(331)
    assert np.allclose(found["mapped"], philox.normal(9, at), 0, 1e-5)
    for name in ("threads", "host", "start"):
        assert found[name].tobytes() == found["mapped"].tobytes(), name
    assert np.array_equal(found["trial"], 2 * philox.uniformf(9, at, 5))
    grid = np.zeros((9, 12), np.int64)
    for turn in range(5):
        kicks = philox.integer(-3, 4, 9, np.arange(grid.size), turn).reshape(grid.shape)
        grid = np.roll(grid, -1, 0) + np.roll(grid, -1, 1) + kicks
    assert np.array_equal(found["grid"], grid)


def test_the_samples_are_exact_and_independent():
    n = 400_000
    at, more = np.arange(n, dtype=np.uint64), np.zeros(n, np.uint64)
    found, exact = runner("cpu")("each", at=at, more=more, seed=0), philox.normal(0, at)
    away = abs(exact) > 0.5  # from a radius of 0, where the rounding of u is all that there is
    assert abs(found["z"] - 1 - exact)[away].max() < 4e-15
    assert abs(found["zf"] - 1 - exact)[away].max() < 2e-6
    assert abs(found["zf"] - 1 - exact).max() < 1e-4
    z = found["z"] - 1
    moments = np.array([z.mean(), (z**2).mean() - 1, (z**4).mean() - 3]) / np.sqrt([1, 2, 96])
    assert abs(moments).max() < 4 / np.sqrt(n)
    assert abs(np.bincount(found["whole"]) / n - 1 / 6).max() < 4 * 0.373 / np.sqrt(n)
    related = np.corrcoef([found["u"], z, abs(z), found["whole"], np.roll(z, 1)]) - np.eye(5)
    assert abs(related).max() < 4 / np.sqrt(n)


def test_a_range_is_not_taken_for_a_seed():
    text = "map m(out x: float32) { x = random_uniform(-1.0, 1.0); } routine r(out x: float32[3]) { m(x); }"
    (problem,) = check(parsed(text)).diagnostics
    assert "it takes integers, as random_uniform(seed, counter)" in problem.message


def test_float32_numbers_need_no_float64_in_opencl():
    files = generate(Model.example("noise").application, "opencl").files
    assert b"mdd_random_normalf" in files["kernels.cl"]
    assert b"double" not in files["kernels.cl"]


def test_the_users_own_functions_keep_their_names(tmp_path):
    (tmp_path / "own.h").write_text(
        "#pragma once\ninline double random_uniform(double a, double b) { return a + b; }\n"
    )
    (tmp_path / "own.mdd").write_text(
        """model own host_sources("own.h");
        function random_normal(a: float64, b: float64) -> float64 { return a * b; }
        routine r(out x: float64[3]) {
            task t(out x) {
                x[0] = random_uniform(2, 3); x[1] = random_normal(2, 3.5); x[2] = random_uniformf(0, 0);
            }
        }"""
    )
    found = Model.load(tmp_path / "own.mdd").run(target="cpu")["x"]
    assert found.tolist() == [5, 7, philox.uniformf(0, [0])[0]]
