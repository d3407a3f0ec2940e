"""Matrix products against NumPy, with the libraries and with the plain kernels."""

import numpy as np
import pytest

from support.running import Runner, parsed
from support.tools import need

MODEL = """
matmul product<T>(in a: T, in b: T, out c: T);
matmul adding(in a, in b, inout c) left(transposed) right(adjoint);
matmul widening(in a, in b, out c);

routine plain(in a: float32[m, k], in b: float32[k, n], out c: float32[m, n]) { product(a, b, c); }
routine vector(in a: float64[s, t, m, k], in b: float64[k], out c: float64[s, t, m]) { product(a, b, c); }
routine turned(in a: complex64[k, m], in b: complex64[s, n, k], inout c: complex64[s, m, n]) {
    adding(a, b, c);
}
routine half(in a: float16[m, k], in b: float16[k, n], out c: float32[m, n]) { widening(a, b, c); }
"""


def draw(random, of, *shape):
    """Whole numbers, whose sums are exact in any order."""
    real, imaginary = random.integers(-9, 10, (2, *shape))
    return (real + 1j * imaginary if np.dtype(of).kind == "c" else real).astype(of)


def test_products_match_numpy(way):
    run, random = Runner(parsed(MODEL), way, sanitize=way.endswith("cuda")), np.random.default_rng(0)
    for m, k, n in [(67, 19, 71), (1, 1, 1), (3, 0, 2), (0, 2, 3)]:
        a, b = draw(random, "f4", m, k), draw(random, "f4", k, n)
        np.testing.assert_array_equal(run("plain", a=a, b=b)["c"], a @ b)
    a, b = draw(random, "f8", 2, 3, 5, 7), draw(random, "f8", 7)
    np.testing.assert_array_equal(run("vector", a=a, b=b)["c"], a @ b)
    a, b, c = (draw(random, "c8", *shape) for shape in [(17, 5), (3, 7, 17), (3, 5, 7)])
    np.testing.assert_array_equal(run("turned", a=a, b=b, c=c)["c"], c + a.T @ b.mT.conj())
    a, b = abs(draw(random, "f2", 3, 211)), abs(draw(random, "f2", 211, 5))  # float16 cannot hold the sums
    np.testing.assert_array_equal(run("half", a=a, b=b)["c"], a.astype("f4") @ b.astype("f4"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_products_match_numpy(way, seed):
    random, lines, cases = np.random.default_rng(seed), [], []
    pairs = [(of, of) for of in ("float32", "float64", "complex64", "complex128", "float16")]
    for number, (of, result) in enumerate([*pairs, ("float16", "float32")] * 2):
        forms, adds = random.choice(["plain", "transposed", "adjoint"], 2), random.random() < 0.5
        ranks = [(2, 2), (3, 3), (2, 3), (3, 2), (1, 2), (3, 1), (1, 1)][random.integers(7)]
        axes = [
            ["k"] if rank == 1 else ["s"] * (rank - 2) + (names if form == "plain" else names[::-1])
            for rank, form, names in zip(ranks, forms, (["m", "k"], ["k", "n"]), strict=True)
        ]
        axes.append([name for name in "smn" if name in axes[0] + axes[1]])
        a, b, c = (f"[{', '.join(names)}]" if names else "" for names in axes)
        role = "inout" if adds else "out"
        lines += [
            f"matmul product{number}(in a, in b, {role} c) left({forms[0]}) right({forms[1]});",
            f"routine r{number}(in a: {of}{a}, in b: {of}{b}, {role} c: {result}{c})",
            f"{{ product{number}(a, b, c); }}",
        ]
        cases.append((of, result, forms, axes, adds))
    run = Runner(parsed("\n".join(lines)), way, sanitize=way.endswith("cuda"))
    lengths = [0, 1, 2, 7, 16, 33, 67] + [197, 263] * (way == "cpu")
    for number, (of, result, forms, axes, adds) in list(enumerate(cases)) * 2:
        sizes = dict(zip("mkn", random.choice(lengths, 3), strict=True)) | {"s": random.integers(4)}
        a, b, c = (
            draw(random, kind, *(sizes[name] for name in names))
            for kind, names in zip((of, of, result), axes, strict=True)
        )
        operands = (x.conj() if form == "adjoint" else x for x, form in zip((a, b), forms, strict=True))
        product = (
            np.einsum("{},{}->{}".format(*map("".join, axes)), *(x.astype("c16") for x in operands))
            + c * adds
        )
        found = run(f"r{number}", a=a, b=b, **({"c": np.asarray(c)} if adds else {}))["c"]
        np.testing.assert_array_equal(found, (product if "complex" in of else product.real).astype(result))


@pytest.mark.slow
def test_bfloat16_is_summed_in_float32_and_rounded_once(way):
    text = """
    matmul product(in a, in b, inout c);
    map narrow(in x: float32, out y: bfloat16) { y = x; }
    map widen(in x: bfloat16, out y: float32) { y = x; }
    routine r(in a: float32[n, n], out c: float32[n, n], temp s: bfloat16[n, n], temp t: bfloat16[n, n]) {
        narrow(a, s); narrow(a, t); product(s, s, t); widen(t, c);
    }"""
    if way == "pycuda":
        need("ml_dtypes")
    a = abs(draw(np.random.default_rng(0), "f4", 67, 67))
    digits, exponents = np.frexp(a @ a + a)
    np.testing.assert_array_equal(
        Runner(parsed(text), way)(a=a)["c"], np.ldexp(np.rint(digits * 256), exponents - 8)
    )
