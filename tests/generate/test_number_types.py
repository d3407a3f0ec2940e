"""Halves, complex numbers and vectors in whole models, against NumPy."""

import numpy as np
import pytest

from mdd_gpu.data.arrays import dtype_of
from mdd_gpu.ir.types import TYPES
from support.random_arithmetic import Arithmetic
from support.running import Runner, generate, parsed
from support.tools import need, nvcc, slow

EVERYTHING = """model everything;

const turn: complex64 = complex64(0, 1);
const third: HALF = 0.3333;

struct Body { id: int8; place: float4; phase: complex64; mass: HALF; }

function twice<T>(value: T) -> T { return value + value; }

map halves(
    in a: HALF[n], in b: HALF[n], out chain: HALF[n], out mixed: float32[n], out cut: HALF[n], s: HALF,
) {
    chain = twice(a * b + a) / s - b;
    mixed = 2 * a + sqrt(fabs(b)) * third + (a > b) + max(a, b);
    HALF sum = mixed * 3.0;
    sum += 1;
    cut = a < 0 ? -sum : sum;
}

map waves(in z: complex64[n], in a: HALF[n], out w: complex128[n], out size: float32[n], c: complex64) {
    complex64 u = z * c + 2 - turn / z;
    u *= a;
    w = exp(u / 8) + sqrt(conj(z)) * 0.5 + pow(z, 2) + log(z) + complex128(z.y, real(z)) + sin(z) * cos(z);
    w -= tan(z) + tanh(z) + pow(z, c) + polar(2, a) + sinh(z) - cosh(z);
    size = abs(z) + arg(z) + norm(z) + z.imag() + (z == c);
}

map move(in p: float3[n], inout k: uchar4[n], out body: Body[n], up: float3) {
    float3 q = cross(p, up) + 2 * normalize(p) - p / 4;
    q += clamp(p, -0.5f, 0.5f);
    body.id = k.x;
    body.place = make_float4(q.x, q.y, q.z, dot(p, up) + length(p));
    body.phase = -p.y;
    body.mass = p.x;
    k = max(k >> 1, make_uchar4(9, 0, 0, 0)) + 1;
}

routine everything(
    in a: HALF[n], in b: HALF[n], in z: complex64[n], in p: float3[n], inout k: uchar4[n],
    out chain: HALF[n], out mixed: float32[n], out cut: HALF[n], out w: complex128[n], out size: float32[n],
    out body: Body[n], out seen: float64[4],
    flag: int8 = 1, s: HALF = 0.7, c: complex64 = complex64(1, -1), up: float3 = float3(0, 0, 1),
) {
    halves(a, b, chain, mixed, cut, s);
    waves(z, a, w, size, c);
    move(p, k, body, up);
    task look(in a, out seen) {
        seen[0] = a[0] * s; seen[1] = imag(c * turn); seen[2] = length(up); seen[3] = flag;
    }
}
"""


def half_type(name):
    need(*["ml_dtypes"] * (name == "bfloat16"))
    return dtype_of(TYPES[name]).type


def lanes(vectors):
    return np.stack([vectors[name] for name in vectors.dtype.names], -1)


def check_everything(target, name, **options):
    half, random, f32 = half_type(name), np.random.default_rng(1), np.float32
    a, b = random.normal(size=(2, 301)).astype(half)
    z = (random.normal(size=301) + 1j * random.normal(size=301)).astype(np.complex64)
    p, k = random.normal(size=(301, 3)).astype(f32), random.integers(0, 256, (301, 4), np.uint8)
    runner = Runner(parsed(EVERYTHING.replace("HALF", name)), target, **options)
    found = runner(a=a, b=b, z=z, p=p, k=k, c="0.5-2j", up="1,2,2")

    step = a * b + a
    assert found["chain"].dtype == half and (found["chain"] == (step + step) / half(0.7) - b).all()
    mixed = 2 * f32(a) + np.sqrt(abs(f32(b))) * f32(half(0.3333)) + (a > b) + f32(np.maximum(a, b))
    np.testing.assert_allclose(found["mixed"], mixed, atol=1e-6)
    total = (found["mixed"] * f32(3)).astype(half) + half(1)
    assert (found["cut"] == np.where(f32(a) < 0, -total, total)).all()

    z, c = z.astype(complex), 0.5 - 2j
    w = np.exp((z * c + 2 - 1j / z) * f32(a) / 8) + np.sqrt(z.conj()) / 2 + z * z + np.log(z) + 1j * z.conj()
    w += np.sin(z) * np.cos(z) - np.tan(z) - np.tanh(z) - z**c - 2 * np.exp(1j * f32(a)) + np.exp(-z)
    np.testing.assert_allclose(found["w"], w, rtol=1e-4)
    np.testing.assert_allclose(found["size"], abs(z) + np.angle(z) + abs(z) ** 2 + z.imag, atol=1e-5)

    up, size = np.array([1, 2, 2]), np.linalg.norm(p, axis=1, keepdims=True)
    place = np.hstack([np.cross(p, up) + 2 * p / size - p / 4 + p.clip(-0.5, 0.5), (p @ up)[:, None] + size])
    body = found["body"]
    np.testing.assert_allclose(lanes(body["place"]), place, atol=1e-5)
    assert (body["id"] == k[:, 0].view(np.int8)).all() and (body["phase"] == -p[:, 1]).all()
    assert (body["mass"] == p[:, 0].astype(half)).all()
    assert (lanes(found["k"]) == np.maximum(k >> 1, [9, 0, 0, 0]) + 1).all()
    assert found["seen"].tolist() == [float(a[0] * half(0.7)), 0.5, 3, 1]


@pytest.mark.parametrize(
    ("target", "half"),
    [
        *(("cuda", "float16"), ("cpu", "bfloat16"), ("opencl", "float16")),
        *slow(["pycuda", "bfloat16"], ["pycuda", "float16"], ["opencl", "bfloat16"]),
    ],
)
def test_bodies_parameters_and_structs(target, half):
    need(*{target} - {"cuda", "cpu"})
    check_everything(target, half)


FOLDS = """model folds;

map scale(in x: float16[rows, n], out y: float16[rows, n]) { y = 2 * x; }
reduce total(in x: float16[rows, n], out y: float32) {}
reduce by_row(in x: float16[rows, n], out y: float16) axis(1) {}
reduce by_column(in x: float16[rows, n], out y: float16) axis(0) {}
reduce largest(in x: float16[rows, n], out y: float16) operator(max) {}
scan running(in x: float16[rows, n], out y: float16) {}
scan along(in x: float16[rows, n], out y: float16) axis(1) {}
reduce charge(in x: complex64[m], out y: complex64) {}
scan corner(in x: float3[m], out y: float3) operator(min) {}
select bright(in z: complex64[m], out kept: complex64[m]) { return abs(z) > 1; }

routine folds(
    in x: float16[rows, n], in z: complex64[m], in p: float3[m],
    out all: float32, out sums: float16[rows], out columns: float16[n], out most: float16,
    out so_far: float16[rows, n], out lines: float16[rows, n],
    out q: complex64, out low: float3[m], out kept: complex64[m],
) {
    temp y: float16[rows, n];
    total(x, all);
    by_row(x, sums);
    by_column(x, columns);
    largest(x, most);
    running(x, so_far);
    scale(x, y);
    along(y, lines);
    charge(z, q);
    corner(p, low);
    bright(z, kept);
}
"""


@pytest.mark.parametrize("target", ["cpu", *slow(["cuda"], ["pycuda"], ["opencl"])])
def test_halves_are_summed_in_float32_and_lanes_one_by_one(target):
    need(*{target} - {"cuda", "cpu"})
    runner, random = Runner(parsed(FOLDS), target), np.random.default_rng(2)
    for shape in (3, 9001), (3001, 5):
        x = random.integers(0, 3, shape).astype(np.float16)  # whose sums are exact in float32
        z = (random.integers(-2, 3, (700, 2)) @ [1, 1j]).astype(np.complex64)
        p = random.normal(size=(700, 3)).astype(np.float32)
        found, wide = runner(x=x, z=z, p=p), x.astype(float)
        expected = {"sums": wide.sum(1), "columns": wide.sum(0), "most": wide.max()}
        expected |= {"so_far": wide.cumsum().reshape(shape), "lines": 2 * wide.cumsum(1)}
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values.astype(np.float16), name, strict=True)
        assert (found["all"], found["q"]) == (wide.sum(), z.sum())
        assert (lanes(found["low"]) == np.minimum.accumulate(p)).all()
        assert (found["kept"] == z[abs(z) > 1]).all()


STENCILS = """model stencils;

stencil wave(inout psi: complex64[ny, nx], pace: complex64) edges(periodic) SCHEDULE {
    const complex64 around = psi(-1, 0) + psi(1, 0) + psi(0, -1) + psi(0, 1);
    psi_next = psi(0, 0) + pace * (around - 4 * psi(0, 0));
}

stencil diffuse(inout u: float16[ny, nx], hot: float16)
    edges(clamped) edge value(hot) sides(x_low) edge flux(0.5) sides(x_high) SCHEDULE {
    u_next = 0.25f * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1));
}

stencil blur(in p: float3[ny, nx], out q: float3[ny, nx]) edges(constant) outside(1) {
    q = (p(0, -1) + p(1, 0)) / 2;
}

routine stencils(
    inout psi: complex64[ny, nx], inout u: float16[ny, nx], in p: float3[ny, nx], out q: float3[ny, nx],
    out last: float16, out heat: float16, dt: float64 = 0.1,
) {
    const pace: complex64 = complex64(0, dt);
    repeat 7 { wave(psi, pace); }
    repeat 7 { diffuse(u, 3); }
    blur(p, q);
    add(u, heat);
    last = heat / 7;
}

reduce add(in x: float16[ny, nx], out y: float16) {}
"""


@pytest.mark.parametrize(
    ("target", "strategy"),
    [
        ("cpu", ""),
        *slow(["cuda", ""], ["pycuda", ""], ["cuda", "direct"], ["cuda", "temporal"], ["cpu", "direct"]),
        *slow(["opencl", ""], ["opencl", "direct"], ["opencl", "temporal"]),
    ],
)
def test_stencils(target, strategy):
    need(*{target} - {"cuda", "cpu"})
    random, f32 = np.random.default_rng(3), np.float32
    psi = (random.normal(size=(37, 150, 2)) @ [1, 1j]).astype(np.complex64)
    u, p = random.random((37, 150)).astype(np.float16), random.random((37, 150, 3), f32)
    schedule = f"schedule {strategy} platform({target})" if strategy else ""
    found = Runner(parsed(STENCILS.replace("SCHEDULE", schedule)), target)(psi=psi, u=u, p=p)
    for _ in range(7):
        psi = psi + 0.1j * (sum(np.roll(psi, by, axis) for axis in (0, 1) for by in (1, -1)) - 4 * psi)
        near = np.pad(u, 1, "edge")
        near[:, 0], near[:, -1] = 3, near[:, -1] + np.float16(0.5)
        u = (f32(near[:-2, 1:-1] + near[2:, 1:-1] + near[1:-1, :-2] + near[1:-1, 2:]) / 4).astype(np.float16)
    np.testing.assert_allclose(found["psi"], psi, atol=1e-4)
    assert (found["u"] == u).all()
    assert found["heat"] == np.float16(u.sum(dtype=float))
    assert found["last"] == np.float16(float(found["heat"]) / 7)
    near = np.pad(p, [(1, 1), (1, 1), (0, 0)], constant_values=1)
    assert (lanes(found["q"]) == (near[1:-1, :-2] + near[2:, 1:-1]) / 2).all()


@pytest.mark.slow
@pytest.mark.parametrize("text", [EVERYTHING, FOLDS, STENCILS], ids=["everything", "folds", "stencils"])
def test_nvcc_builds_them_with_its_own_types(text, tmp_path):
    generate(parsed(text.replace("HALF", "bfloat16").replace("SCHEDULE", "")), "cuda", tmp_path)
    nvcc("-c", "kernels.cu", "routines.cu", "main.cu", cwd=tmp_path)


@pytest.mark.parametrize(
    ("target", "half", "seed"),
    [
        ("opencl", "float16", 0),
        *slow(
            *([target, half, 1] for target in ("cuda", "cpu", "opencl") for half in ("float16", "bfloat16"))
        ),
    ],
)
def test_random_arithmetic_has_the_bits_of_numpy(target, half, seed):
    need(*{target} - {"cuda", "cpu"})
    half_type(half)
    made = Arithmetic(seed, half, 40)
    found = Runner(parsed(made.text), target)(**made.inputs)
    for name, values in made.expected.items():
        # The vectoriser of g++ 12.2 drops the rounding of complex128 to complex64 and back.
        is_near = found[name].dtype.kind == "c" and target != "opencl"
        error = abs(found[name][:, None].view(values.dtype).astype(float) - values.astype(float))
        lines = [line for line in made.text.splitlines() if f" {name} = " in line]
        assert (error <= is_near * 1e-5 * abs(values).max())[np.isfinite(values).all(1)].all(), lines


ROUNDING = """
map narrow(in x: float64, out direct: HALF, out twice: HALF, in h: HALF, out wide: float32) {
    direct = x;
    twice = float(x);
    wide = h;
}
routine r(in x: float64[n], out direct: HALF[n], out twice: HALF[n], in h: HALF[n], out wide: float32[n]) {
    narrow(x, direct, twice, h, wide);
}
"""


@pytest.mark.parametrize("name", ["float16", *slow(["bfloat16"])])
@pytest.mark.parametrize("target", ["cpu", *slow(["opencl"], ["cuda"])])
def test_every_half_and_every_tie_converts_rightly(target, name):
    need(*{target} - {"cuda", "cpu"})
    half, row = half_type(name), TYPES[name]
    every = np.arange(1 << 16, dtype=np.uint16).view(half)
    with np.errstate(all="ignore"):
        ties = (every.astype(float) + np.roll(every, -1).astype(float)) / 2
        ties[np.isinf(ties)] = np.copysign(row.overflow, ties[np.isinf(ties)])
        x, h = np.concatenate([ties, ties * (1 + 1e-12), ties * (1 - 1e-12)]), np.tile(every, 3)
        found = Runner(parsed(ROUNDING.replace("HALF", name)), target)(x=x, h=h)
        # ml_dtypes rounds a float64 twice. Beside a tie, the nearest is the neighbour on that side.
        direct = np.concatenate([ties.astype(half), np.roll(every, -1), every]).astype(float)
        direct[np.isnan(x)] = np.nan
        np.testing.assert_array_equal(found["direct"].astype(float), direct)
        np.testing.assert_array_equal(found["twice"].astype(float), x.astype("f4").astype(half).astype(float))
        np.testing.assert_array_equal(found["wide"], h.astype(np.float32))
    np.testing.assert_array_equal([row.rounded(value) for value in x[::7].tolist()], direct[::7])


@pytest.mark.parametrize("target", slow(["cpu"], ["cuda"], ["pycuda"], ["opencl"]))
def test_pipelines_initialisers_and_shared_arrays(target):
    need(*{target} - {"cuda", "cpu"})
    text = """
    kernel reverse(in x: float16[8], in w: complex64[8], out y: complex64[8], shared held: float16[8])
        block(8) guard(false) {
        held[i] = x[i];
        __syncthreads();
        y[i] = w[i] * held[7 - i];
    }
    routine r(in xs: float16[items, 8], out ys: complex64[items, 8], out p: int2[3] = make_int2(i, 1) * 3) {
        temp w: complex64[8] = complex64(1, i);
        temp x: float16[8];
        temp y: complex64[8];
        pipeline { take x from xs; reverse(x, w, y); put y into ys; }
    }"""
    xs = np.arange(40, dtype=np.float16).reshape(5, 8)
    found = Runner(parsed(text), target, sanitize=target == "cuda")(xs=xs)
    assert (found["ys"] == xs[:, ::-1] * (1 + 1j * np.arange(8))).all()
    assert found["p"].tolist() == [(0, 3), (3, 3), (6, 3)]
