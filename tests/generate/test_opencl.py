"""Custom kernels, written for CUDA, on the targets that translate or imitate it."""

from statistics import NormalDist

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from support.models import function, kernel, launch, map_, model, routine, struct
from support.running import generate, run_model
from support.tools import mdd_gpu, need, shell

REVERSE_AND_COUNT = """__shared__ int tile[64];
tile[threadIdx.x] = i < n ? x[i] : 0;
extra[threadIdx.x] = blockIdx.x;
__syncthreads();
if (i >= n) return;
y[i] = tile[blockDim.x - 1 - threadIdx.x] + extra[0];
atomicAdd(sum, 0.5f);
atomicMax(most, x[i]);"""


@pytest.mark.parametrize("name", ["opencl", "cpu"])
def test_shared_arrays_barriers_and_atomics(name):
    need(*["opencl"] * (name == "opencl"))
    ports = "in int32 x[n]; out int32 y[n]; inout float32 sum; inout int32 most; shared int32 extra[n + 64]"
    members = "int64 n; input int32 x[n]; output int32 y[n]; output float32 sum = 0; output int32 most = 0"
    work = kernel("work", ports, REVERSE_AND_COUNT, block="64", guard=False)
    x = np.random.default_rng(0).integers(0, 1000, 150, np.int32)
    found = run_model(model(routine("f", members, launch(work))), name, x=x)
    tiles = np.append(x, np.zeros(42, np.int32)).reshape(3, 64)[:, ::-1] + np.arange(3)[:, None]
    assert (found["y"].tolist(), found["sum"], found["most"]) == (tiles.ravel()[:150].tolist(), 75, x.max())


def test_structs_lie_alike_on_host_and_device(any_target):
    inner = struct("Inner", "int8 small; float64 wide; bool flag")
    outer = struct("Outer", "int16 first; Inner inner[2]; uint8 last[3]")
    wide = function("wide_of", "float64", "read Inner each", "return each[1].wide;")
    change = map_(
        "change",
        "inout Outer v",
        "Inner own[2] = {v.inner[0], v.inner[1]};\nv.last[2] = wide_of(own) + v.first;",
    )
    dtype = np.dtype([("small", "i1"), ("wide", "f8"), ("flag", "?")], align=True)
    v = np.zeros(5, np.dtype([("first", "i2"), ("inner", dtype, (2,)), ("last", "u1", (3,))], align=True))
    v["first"], v["inner"]["wide"][:, 1] = range(5), 10
    found = run_model(
        model(inner, outer, wide, routine("f", "int64 n; inout Outer v[n]", launch(change))), any_target, v=v
    )
    assert found["v"]["last"].tolist() == [[0, 0, 10 + n] for n in range(5)]


def one_kernel(body, of="float32", **features):
    return model(
        routine("f", f"inout {of} x[64] = 1", launch(kernel("k", f"inout {of} x[64]", body, **features)))
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x[i] = __shfl_down_sync(~0u, x[i], 1);", "__shfl_down_sync"),
        ("x[i] = [&] { return 1; }();", "OpenCL"),
    ],
)
def test_what_cannot_be_ported_is_refused_on_its_line(line, words):
    with pytest.raises(MddError) as raised:
        generate(one_kernel(f"x[i] += 1;\n{line}", block="64"), "opencl")
    problem = raised.value.diagnostics[0]
    assert (problem.code, problem.body_line, words in problem.message) == ("not-portable", 2, True)


def test_the_words_for_logical_operators_work():
    need("opencl")
    text = """map k(in x: int32, out y: int32) { y = (x > 0 and not (x > 1)) or x == 3; }
    routine r(in x: int32[4] = i, out y: int32[4]) { k(x, y); }"""
    assert Model.parse(text).run(target="opencl")["y"].tolist() == [0, 1, 0, 1]


def test_oclgrind_finds_a_race_on_its_line():
    need("opencl", "oclgrind")
    body = "__shared__ float s[64];\ns[threadIdx.x] = x[i];\nx[i] = s[63 - threadIdx.x];"
    with pytest.raises(MddError) as raised:
        Model(one_kernel(body, block="64")).run(target="opencl", sanitize=True)
    assert {(each.code, each.body_line in (2, 3)) for each in raised.value.diagnostics} >= {("race", True)}


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("OCL_ICD_VENDORS", "there is no OpenCL platform; install"),
        ("MDD_OPENCL_DEVICE", "no OpenCL device is"),
    ],
)
def test_a_missing_platform_or_device_is_named(variable, words, monkeypatch, tmp_path):
    need("opencl")
    Model(one_kernel("x[i] += 1;")).save(tmp_path / "m.mddgpu")
    monkeypatch.setenv(variable, str(tmp_path))
    assert words in mdd_gpu("run", tmp_path / "m.mddgpu", "--target", "opencl", status=1).stderr


def test_a_device_without_float64_is_named(monkeypatch, tmp_path):
    need("opencl")
    (tmp_path / "single.c").write_text("""#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
int clGetDeviceInfo(void *device, unsigned which, size_t room, void *value, size_t *size) {
    if (which == 0x1032) return *(long *)value = 0;  // CL_DEVICE_DOUBLE_FP_CONFIG
    return ((__typeof__(clGetDeviceInfo) *)dlsym(RTLD_NEXT, __func__))(device, which, room, value, size);
}""")
    shell("cc", "-shared", "-fPIC", "single.c", "-o", "single.so", cwd=tmp_path)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "single.so"))
    assert run_model(one_kernel("x[i] += 1;"), "opencl")["x"][0] == 2
    with pytest.raises(MddError, match=r"the kernels use float64, which .* lacks"):
        run_model(one_kernel("x[i] += 1;", "float64"), "opencl")


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_math_with_pointers_and_forms_of_c_that_opencl_lacks(real):
    need("opencl")
    f, c = ("f", "float") if real == "float32" else ("", "double")
    body = f"""const {c} two = 2, *all = x, *in = all + i, *own = &two, v = *in * *own / 2;
{c} *out = y + 12 * i, cosine;
int exponent;
sincos{f}(v, &out[0], &cosine);
sincospi{f}(v, &out[2], &out[3]);
out[1] = cosine;
out[4] = modf{f}(v, &out[5]);
out[6] = frexp{f}(v, &exponent);
struct Pair {{ int first; {c} second; }};
enum Sign {{ PLUS = 1 }};
const Sign sign = PLUS;
Pair unset, pair = {{sign * exponent, v ? 1 / v : 7}};
unset = pair;
out[7] = unset.first;
out[8] = pair.second;
out[9] = rcbrt{f}(v + 9);
out[10] = normcdf{f}(v);
out[11] = norm3df(v, 3, 4);"""
    work = kernel("k", f"in {real} x[n]; out {real} y[n, 12]", body, range="n")
    members = f"int64 n; input {real} x[n]; output {real} y[n, 12]"
    x = np.array([0, 0.5, -2.75, 5.125], real)
    found = run_model(model(routine("f", members, launch(work))), "opencl", x=x)["y"]
    v = x.astype(float)
    wanted = [np.sin(v), np.cos(v), np.sin(np.pi * v), np.cos(np.pi * v), *np.modf(v), *np.frexp(v)]
    wanted += [[7, *1 / v[1:]], 1 / np.cbrt(v + 9), list(map(NormalDist().cdf, v)), np.hypot(v, 5)]
    np.testing.assert_allclose(found, np.transpose(wanted), rtol=1e-6, atol=1e-7)


def test_a_function_may_have_the_plain_name_of_what_it_calls():
    need("opencl")
    made = one_kernel("x[i] = normal_cdf(x[i]);", "float64")
    made.functions.append(function("normal_cdf", "float64", "float64 v", "return normcdf(v);"))
    assert run_model(made, "opencl")["x"][0] == pytest.approx(NormalDist().cdf(1))


def test_a_new_name_captures_none_of_the_users():
    need("opencl")
    pair = struct("local", "int32 half; int32 half_")
    length = function("length", "int32", "int32 a", "#define quad 7\nreturn a * quad;")
    other = function("other", "int32", "", "const int quad = 3;\nreturn quad;")
    body = """const int half = 1, length_ = 2, local_ = 4;
    const local p = {5, 6};
    const float sqrt = sqrtf(global * global);
    { const int half_ = 20; y = half + half_ + length(length_) + local_ * p.half - p.half_ +
      sqrt * global_ + other(); }"""
    named = map_("named", "out int32 y; int32 global; int32 global_", body)
    custom = kernel(
        "custom", "out int32 z[n]; int32 uniform", "const int uniform_ = 9;\nz[i] = uniform - uniform_;"
    )
    steps = launch(named, **{"global": "10", "global_": "100"}), launch(custom, uniform="1")
    made = model(pair, length, other, routine("f", "int64 n; output int32 y[n]; output int32 z[n]", *steps))
    found = run_model(made, "opencl", n=1)
    assert (found["y"][0], found["z"][0]) == (1 + 20 + 14 + 20 - 6 + 1000 + 3, -8)
