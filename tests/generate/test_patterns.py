"""Maps, reductions and scans against NumPy, on every target. One model holds them all, to build once."""

import functools
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.runner import Request, build_model, run_built
from mdd_gpu.support.tools import find_nvcc
from support.models import document, function, kernel, launch, map_, model, reduce, routine, scan, struct
from support.running import generate, run_model
from support.tools import need, nvcc, shell

# x -> a x + b, one after the other. Associative in uint32, and not commutative.
COMPOSE = "return {b.scale * a.scale, b.scale * a.shift + b.shift};"
AFFINE = np.dtype([("scale", "u4"), ("shift", "u4")])
ODD = np.dtype([("flag", "?"), ("value", "f8"), ("small", "i2", (3,))], align=True)
READY = {
    "sum": np.sum,
    "product": np.prod,
    "min": np.min,
    "max": np.max,
    "bitAnd": np.bitwise_and.reduce,
    "bitOr": np.bitwise_or.reduce,
    "bitXor": np.bitwise_xor.reduce,
}


def everything():
    add = reduce("add_up", "T", types="T")
    twice = function("twice", "T", "T x", "return f(f(x));", types="T", takes="T f(T)")
    square = function("square", "T", "T x", "return x * x;", types="T")
    next_odd = function("next_odd", "int32", "int32 x", "return (x + 1) | 1;")
    larger = function("larger", "T", "T a; T b", "return a > b ? a : b;", types="T")
    apply = map_("apply", "in T x; out T y", "y = f(x);", types="T", takes="T f(T)")
    each = kernel(
        "each", "in T x[n]; out T y[n]; T least", "y[i] = larger(f(x[i]), least);", types="T", takes="T f(T)"
    )
    cube = "int64 p; int64 q; int64 r; input float32 x[p, q, r]"
    return model(
        struct("Affine", "uint32 scale; uint32 shift"),
        struct("Odd", "bool flag; float64 value; int16 small[3]"),
        larger,
        routine(
            "ready",
            "int64 n; input int16 x[n]; input int64 w[n]; input bool t[n]; output int64 least; "
            "output bool all; " + "; ".join(f"output int16 r_{name}" for name in READY),
            *(launch(reduce(f"by_{name}", "int16", operator=name), y=f"r_{name}") for name in READY),
            launch(reduce("least_of", "int64", operator="min"), x="w", y="least"),
            launch(reduce("all_of", "bool", operator="bitAnd"), x="t", y="all"),
        ),
        routine(
            "axes",
            f"{cube}; output float32 a[q, r]; output float32 b[p, r]; output float32 c[p, q]; "
            "output float32 d",
            *(
                launch(reduce(f"along_{y}", "float32", axis=axis), y=y)
                for y, axis in zip("abc", ("0", "1", "-1"), strict=True)
            ),
            launch(add, y="d"),
        ),
        routine(
            "ordered",
            "int64 n; int64 m; input Affine x[n, m]; output Affine whole; output Affine down[m]; "
            "output Affine across[n]; output Affine upto[n, m]; output Affine before[n, m]",
            launch(reduce("compose", "Affine", COMPOSE, identity="{1, 0}"), y="whole"),
            launch(reduce("compose_down", "Affine", COMPOSE, identity="{1, 0}", axis="0"), y="down"),
            launch(reduce("compose_across", "Affine", COMPOSE, identity="{1, 0}", axis="1"), y="across"),
            launch(scan("prefixes", "Affine", COMPOSE, identity="{1, 0}"), y="upto"),
            launch(scan("earlier", "Affine", COMPOSE, identity="{1, 0}", exclusive=True), y="before"),
        ),
        routine(
            "modular",
            "int64 n; input uint8 x[n]; output uint8 y; output uint8 z[n]",
            launch(
                reduce("mod_sum", "uint8", "return (a + b) % m;", "int32 m", identity="0", commutative=True),
                m=251,
            ),
            launch(scan("mod_scan", "uint8", "return (a + b) % m;", "int32 m", identity="0"), y="z", m=251),
        ),
        routine(
            "maps",
            f"{cube}; input uint8 b[p, q, r]; input float32 table[4] @constant; input float32 offset; "
            "inout int64 count[p, q, r]; output Odd odd[p, q, r]; "
            "temporary float32 t[p, q, r]; output float32 total",
            launch(
                map_(
                    "look_up",
                    "in float32 x; in uint8 b; in float32 table[4]; in float32 offset; "
                    "out float32 t; inout int64 count",
                    "t = x * table[b % 4] + *offset;\ncount += i * 10000 + j * 100 + k;",
                    whole="table, offset",
                )
            ),
            launch(
                map_(
                    "pack",
                    "in float32 t; in uint8 b; out Odd odd",
                    "odd.flag = b & 6;\nodd.value = t;\nif (b > 99) return;\nodd.small[2] = -b;",
                )
            ),
            launch(add, x="t", y="total"),
        ),
        routine(
            "generic",
            "int64 n; input int32 a[n]; input float64 b[n]; output int32 c[n]; output float64 d[n]; "
            "output int32 e[n]; output float64 f[n]; output int32 g[n]",
            launch(apply, x="a", y="c", f=(twice, {"f": next_odd})),
            launch(apply, x="b", y="d", f=(twice, {"f": square})),
            launch(each, x="a", y="e", f=square, least=50),
            launch(each, x="b", y="f", f=square, least=0.5),
            launch(each, x="a", y="g", f=square, least=7),
        ),
    )


@pytest.fixture(params=["cuda", pytest.param("pycuda", marks=pytest.mark.slow), "opencl", "cpu"])
def any_target(any_target):
    """pycuda has the kernels of cuda, and the examples try its launches of patterns."""
    return any_target


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    opened = document(everything())
    checked = check(opened)
    assert checked.diagnostics == ()

    @functools.cache
    def built(target):
        request = Request(target, "emulator", watch=Watch(sanitize=target == "cuda"))
        return build_model(opened, checked.program, request, tmp_path_factory.mktemp(target))

    return checked.program, built


@pytest.fixture
def run(builds, any_target):
    def run_routine(name, **inputs):
        chosen = next(each for each in builds[0].routines if each.name == name)
        with tempfile.TemporaryDirectory() as scratch:
            files = {key: Path(scratch, f"{key}.npy") for key in inputs}
            for key, path in files.items():
                np.save(path, inputs[key])
            result = run_built(
                builds[1](any_target), chosen, resolve_arguments(chosen, "", {}, files), Path(scratch)
            )
            assert result.findings == ()
            return {buffer.name: np.load(path) for buffer, path in result.files.items()}

    return run_routine


def test_ready_operators(run):
    for n in (1, 1031, 40_009):
        random = np.random.default_rng(n)
        x = (random.integers(-3000, 3000, n) | 0x111).astype(np.int16)
        found = run("ready", x=x, w=x.astype(np.int64) << 40, t=x != x[-1] if n > 1 else x == x)
        assert {name: found[f"r_{name}"] for name in READY} == {
            name: np.int64(f(x)).astype(np.int16) for name, f in READY.items()
        }
        assert (found["least"], found["all"]) == (int(x.min()) << 40, n == 1)
    empty = run("ready", x=np.zeros(0, np.int16), w=np.zeros(0, np.int64), t=np.zeros(0, bool))
    assert [empty[f"r_{name}"] for name in READY] == [0, 1, 32767, -32768, -1, 0, 0]
    assert (empty["least"], empty["all"]) == (2**63 - 1, True)


def test_along_each_axis(run):
    for shape in ((3, 70, 5), (1100, 2, 3), (2, 1, 4611), (2, 0, 3)):
        x = np.random.default_rng(1).integers(0, 9, shape).astype(np.float32)  # so that every sum is exact
        found = run("axes", x=x)
        for name, axis in zip("abcd", (0, 1, 2, None), strict=True):
            assert np.array_equal(found[name], x.sum(axis)), (shape, axis)


def composed(maps):
    scale, shift, steps = 1, 0, [(1, 0)]
    for a, b in maps.tolist():
        scale, shift = a * scale % 2**32, (a * shift + b) % 2**32
        steps.append((scale, shift))
    return steps


def test_an_operator_that_is_not_commutative(run):
    for shape in ((3, 2203), (1300, 3), (1, 1), (0, 2)):
        x = (np.random.default_rng(2).integers(0, 2**32, (*shape, 2), np.uint32) | 1).view(AFFINE)[..., 0]
        found, steps = run("ordered", x=x), composed(x.ravel())
        assert found["whole"].item() == steps[-1]
        assert (found["upto"].ravel().tolist(), found["before"].ravel().tolist()) == (steps[1:], steps[:-1])
        assert found["across"].tolist() == [composed(row)[-1] for row in x]
        assert found["down"].tolist() == [composed(column)[-1] for column in x.T]


def test_an_operator_with_a_parameter(run):
    x = np.random.default_rng(3).integers(0, 251, 50_021, np.uint8)
    found = run("modular", x=x)
    assert found["y"] == x.sum() % 251
    assert np.array_equal(found["z"], x.cumsum() % 251)


def test_a_fused_chain_with_indices_whole_buffers_and_structs(run):
    random, shape = np.random.default_rng(4), (5, 7, 33)
    x, b = random.integers(0, 9, shape).astype(np.float32), random.integers(0, 256, shape, np.uint8)
    table, (i, j, k) = np.float32([1, -2, 3, 5]), np.indices(shape)
    found = run("maps", x=x, b=b, table=table, offset=np.float32(7), count=np.ones(shape, np.int64))
    expected = np.zeros(shape, ODD)
    expected["flag"], expected["value"] = b & 6, x * table[b % 4] + 7
    expected["small"][..., 2] = np.where(b > 99, 0, -b.astype(int))
    assert np.array_equal(found["odd"], expected)
    assert set(found["odd"]["flag"].view(np.uint8).flat) == {0, 1}
    assert np.array_equal(found["count"], 1 + i * 10000 + j * 100 + k)
    assert found["total"] == expected["value"].sum()


def test_generic_and_higher_order_code(run):
    a, b = np.arange(-5, 300, dtype=np.int32), np.linspace(-1, 1, 305)
    found = run("generic", a=a, b=b)
    assert np.array_equal(found["c"], ((a + 1) | 1) + 2)
    assert np.array_equal(found["d"], (b * b) * (b * b))
    assert np.array_equal([found["e"], found["g"]], [np.maximum(a * a, 50), np.maximum(a * a, 7)])
    assert np.array_equal(found["f"], np.maximum(b * b, 0.5))


def test_each_distinct_use_has_one_copy_and_nothing_is_called_through_a_pointer():
    files = generate(everything()).files
    assert re.findall(rb"^(each\w+)\(", files["kernels.cu"], re.MULTILINE) == [
        b"each_square_int32_kernel",
        b"each_square_float64_kernel",
    ]
    assert not re.search(rb"\(\*\w*\)\(", files["kernels.cu"] + files["functions.h"])


def test_a_long_float32_sum_is_accurate_and_the_same_each_time(any_target):
    add = reduce("add_up", "float32")
    fill = map_("fill", "out float32 x[n]; int32 period", "x = 0.1f + (i % period) * 0.37f;")
    members = "int64 n = 67108864; int32 period; temporary float32 x[n]; output float32 y"
    application = model(routine("f", members, launch(fill, period="period"), launch(add)))
    for period in (1, 8):
        first, second = (run_model(application, any_target, period=period)["y"] for _ in range(2))
        exact = (np.float32(0.1) + np.arange(period, dtype=np.float32) * np.float32(0.37)).astype(
            float
        ).mean() * 2**26
        assert first == second
        assert abs(float(first) / exact - 1) < 1e-6


def test_nvcc_gives_wide_accesses_and_no_spills_or_warnings(tmp_path):
    generate(everything(), "cuda", tmp_path)
    nvcc("-ptx", "-o", "all.ptx", "kernels.cu", cwd=tmp_path)
    said = shell(find_nvcc().with_name("ptxas"), "-v", "-arch=sm_90", "all.ptx", cwd=tmp_path).stderr
    assert set(re.findall(r"(\d+) bytes spill", said)) == {"0"}
    kernels = dict(
        re.findall(
            r"\.entry \w*?\d+(\D\w+_kernel)\w*\((.*?)\n}", (tmp_path / "all.ptx").read_text(), re.DOTALL
        )
    )
    wide = r"\.global(\.nc)?\.(v4\.[fbus]32|v2\.[fbus]64)"
    for name in ("add_up_kernel", "prefixes_kernel", "compose_kernel"):
        (code,) = (text for whole, text in kernels.items() if whole.endswith(name) and "look_up" not in whole)
        assert re.search("ld" + wide, code), name


@pytest.mark.parametrize("name", ["cpu", "opencl"])
@pytest.mark.slow
def test_cmake_builds_the_project_without_warnings(name, tmp_path):
    need("cmake", *["opencl"] * (name == "opencl"))
    generate(everything(), name, tmp_path)
    shell("cmake", "-B", "build", "-DCMAKE_CXX_FLAGS=-Werror", "-DCMAKE_BUILD_TYPE=Debug", cwd=tmp_path)
    shell("cmake", "--build", "build", cwd=tmp_path)
    np.save(tmp_path / "x.npy", np.uint8([250, 3]))
    assert shell(
        tmp_path / "build/run_test", "--routine", "modular", "--in", f"x={tmp_path}/x.npy"
    ).stdout.startswith("y = 2\n")


def test_the_opencl_patterns_are_clean_under_oclgrind():
    need("opencl", "oclgrind")
    x = np.ones((2, 4200), AFFINE)
    assert run_model(everything(), "opencl", routine="ordered", sanitize=True, x=x)["whole"].item() == (
        1,
        8400,
    )
    assert (
        run_model(everything(), "opencl", routine="axes", sanitize=True, x=np.ones((40, 3, 40), np.float32))[
            "d"
        ]
        == 4800
    )
