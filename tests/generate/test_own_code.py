import shutil
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu.checks import check
from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import MddError
from support import random_runs
from support.running import Runner, generate, run_model
from support.tools import cuda_build_environment, need, shell, slow

EVERYTHING = """model own format 2;
const tile = 64;
struct Particle { x: float32; v: float32; id: int32; }
external saxpy(in x: float32[n], inout y: float32[n], a: float32) source(kernels.cu) range(n) block(128);
external total<T>(in x: T[n], inout sum: T) source(kernels.cu) function(total<T, tile>) range(n) block(tile)
    shared_bytes(60000) arguments(x, sum, n);
external move(inout p: Particle[n], in weights: float32[4], inout counter: int32, dt: float32)
    source(kernels.cu) range(n) block(32) arguments(p, n, dt);
external scale(inout e: float32[h, w], mode: int32) source(kernels.cu) grid(h, 1) block(w);
external twist(inout z: complex64[2], out h: float16[2], by: complex64) source(kernels.cu) grid(1) block(2)
    arguments(z, by, h, nullptr);
external fill(out x: float64[3]) source(kernels.cu) grid(1) block(3);
routine own(in x: float32[n], inout y: float32[n], out sum: float32 = 0, out p: Particle[4] = {0, 1, 2},
            out moved: int32 = 5, out e: float32[2, 3] = i + j, out copy: float32[n], out twos: float64[3],
            out z: complex64[2] = i + 1, out h: float16[2], out last: float32, by: complex64) {
    temp w: float32[4] = i;
    saxpy(x, y, a = 2);
    total(y, sum);
    move(p, w, moved, dt = 0.5);
    scale(e, 1);
    twist(z, h, by);
    fill(twos);
    device task duplicate(in y, out copy) {
        cudaMemcpyAsync(copy, y, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
    }
    device task again(inout p) includes("kernels.cu") { move<<<1, 4>>>(p, 4, 1); }
    task pick(in p, out last) includes("algorithm") { *last = std::max(p[3].x, 0.0f); }
}"""
WITH_HEADERS = """model headed format 2 device_sources("parts/tools.cuh");
function both(x: float32, i: int32) -> float32 { return cubed(x) + weighted(x, i); }
map mix(in x: float32, out y: float32) { y = both(x, i) + KINDS; }
kernel warps(in x: float32[64], out y: float32[64]) block(64) { y[i] = warp_sum(x[i]); }
routine headed(in x: float32[64], out y: float32[64], out sums: float32[64]) { mix(x, y); warps(x, sums); }"""


@pytest.fixture
def opened(tmp_path):
    shutil.copytree(Path(__file__).with_name("own_code"), tmp_path, dirs_exist_ok=True)

    def model(text):
        (tmp_path / "own.mdd").write_text(text)
        return load(tmp_path / "own.mdd")

    return model


@pytest.mark.parametrize("target", ["cuda", *slow(["pycuda"])])
def test_external_kernels_and_tasks_give_what_their_code_says(opened, target):
    run = Runner(opened(EVERYTHING), target, sanitize=True)
    for n in (300, 0):
        x, y = np.arange(n, dtype=np.float32), np.ones(n, np.float32)
        got = run(x=x, y=y, by="0,1")
        assert np.array_equal(got["y"], 2 * x + 1) and np.array_equal(got["copy"], 2 * x + 1)
        assert (got["sum"], got["moved"], got["last"]) == ((2 * x + 1).sum(), 9, 4.5)
    assert got["p"]["x"].tolist() == [0, 1.5, 3, 4.5]
    assert got["e"].tolist() == [[0, 2, 4], [2, 4, 6]]
    assert (got["z"].tolist(), got["twos"].tolist()) == ([1j, 2j], [2, 2, 2])


@pytest.mark.parametrize("target", ["cuda", "cpu", *slow(["pycuda"])])
def test_bodies_use_device_headers(opened, target):
    x = np.arange(64, dtype=np.float32) % 9
    got = run_model(opened(WITH_HEADERS), target, x=x)
    assert np.allclose(got["y"], x**3 + np.sqrt(x) * np.resize([1, 2, 4], 64) + 3)
    assert np.array_equal(got["sums"], x.reshape(2, 32).sum(1).repeat(32))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "target"),
    [(EVERYTHING, "cuda"), (WITH_HEADERS, "cuda"), (WITH_HEADERS, "cpu")],
    ids=["own", "headers", "cpu"],
)
def test_cmake_builds_the_project(opened, tmp_path, text, target):
    need("cmake", "nvcc")
    generate(opened(text.replace("format 2", 'format 2 links("m")')), target, tmp_path / "code")
    shell("cmake", "-B", "build", cwd=tmp_path / "code", env=cuda_build_environment())
    shell("cmake", "--build", "build", cwd=tmp_path / "code", env=cuda_build_environment())
    assert list((tmp_path / "code/build").glob("run_*"))


@pytest.mark.parametrize(
    ("text", "target"), [(EVERYTHING, "cpu"), (WITH_HEADERS, "opencl")], ids=["cpu", "opencl"]
)
def test_other_platforms_say_that_they_cannot(opened, text, target):
    with pytest.raises(MddError, match=f"not-portable.*the platform {target} cannot build"):
        generate(opened(text), target)


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("external saxpy(in x", "external saxpy(out x", "signature", "'x' is to be written"),
        ("inout y: float32[n], a:", "in y: float32[n], a:", "write-to-input", "kernels.cu:14 writes to 'y'"),
        ("a: float32)", "b: float32 = 1)", "signature", "takes 'float a', but there is no parameter 'a'"),
        ("block(128)", "block(128) function(saxby)", "signature", "did you mean 'saxpy'?"),
        ("total<T, tile>", "total<T>", "signature", "needs a value for 'B'"),
        ("    shared_bytes(60000)", "", "signature", "extern __shared__ array 'raw'"),
        ("arguments(x, sum, n)", "arguments(x, sum)", "signature", "takes 3 arguments, not 2"),
        ("id: int32", "id: float32", "signature", "other fields"),
        ("in weights: float32[4]", "in weights: float32[17]", "signature", "'weights' has 64 bytes"),
        ("out x: float64[3]", "out x: int8[3]", "signature", "the port 'x' is int8"),
        ("grid(1) block(3)", "block(3)", "launch-shape", "either a range of threads or a grid"),
        ("grid(1) block(3)", "grid(1) block(4)", "out-of-bounds", "kernels.cu:35"),
        (
            "source(kernels.cu) grid(h",
            "source(../kernels.cu) grid(h",
            "own-code",
            "inside the model's folder",
        ),
        ('includes("algorithm")', 'includes("<algorithm>")', "own-code", "without brackets"),
        ("own format 2", 'own format 2 links("-lm")', "own-code", "no library's name"),
        ("temp w: float32[4] =", "temp w: float32[4] memory(constant) =", "constant-memory", "cannot reach"),
    ],
)
def test_a_kernel_that_does_not_fit_its_function_is_reported(opened, old, new, code, words):
    assert old in EVERYTHING
    found = check(opened(EVERYTHING.replace(old, new))).diagnostics
    assert any(problem.code == code and words in problem.message for problem in found), found


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("cubed(x)", "on_the_host(x)", "'on_the_host' is the host's"),
        ("weighted(x", "weigthed(x", "identifier 'weigthed'"),
        ("both(x, i)", "warp_sum(x)", "a pattern has no threads"),
        ("out y: float32[64], out sums", "out y: float32[64] = both(1, 1), out sums", "runs on the host"),
    ],
)
def test_the_checks_see_into_device_headers(opened, old, new, words):
    assert any(
        words in problem.message for problem in check(opened(WITH_HEADERS.replace(old, new))).diagnostics
    )


def test_an_out_port_that_is_written_whole_needs_no_upload(opened):
    text = """external fill(out x: float64[SIZE]) source(kernels.cu) grid(1) block(3);
        routine go(inout x: float64[SIZE]) transfers(explicit) { fill(x); copy x to host; }"""
    assert [check(opened(text.replace("SIZE", size))).ok for size in "34"] == [True, False]


def test_a_device_header_can_use_curand(opened, tmp_path):
    (tmp_path / "draw.cuh").write_text("#include <curand_kernel.h>")
    body = "curandState state; curand_init(1, i, 0, &state); x = curand_uniform(&state);"
    assert check(
        opened(f'model m format 2 device_sources("draw.cuh"); map f(out x: float32) {{ {body} }}')
    ).ok


def test_a_changed_file_is_read_again(opened, tmp_path):
    assert check(opened(EVERYTHING)).diagnostics == ()
    (tmp_path / "kernels.cu").write_text(
        (tmp_path / "kernels.cu").read_text().replace("float a,", "float *a,")
    )
    assert "'a' is a number" in check(opened(EVERYTHING)).diagnostics[0].message


@pytest.mark.parametrize("seed", [0, *slow([1], [2], [3], [4])])
def test_random_routines_with_own_code_mean_what_their_steps_do(seed):
    assert list(random_runs.faults_of(seed, 5, "cuda", has_own_code=True)) == []
