"""Matrix products against NumPy, with the libraries and with the plain kernels."""

import numpy as np

from support.running import Runner, parsed

MODEL = """
matmul product<T>(in a: T, in b: T, out c: T);
matmul adding(in a, in b, inout c) left(transposed) right(adjoint);

routine plain(in a: float32[m, k], in b: float32[k, n], out c: float32[m, n]) { product(a, b, c); }
routine vector(in a: float32[s, t, m, k], in b: float32[k], out c: float32[s, t, m]) { product(a, b, c); }
routine turned(in a: float64[k, m], in b: float64[s, n, k], inout c: float64[s, m, n]) { adding(a, b, c); }
"""


def test_products_match_numpy(way):
    run, random = Runner(parsed(MODEL), way, sanitize=way.endswith("cuda")), np.random.default_rng(0)

    def draw(of, *shape):
        return random.integers(-9, 10, shape).astype(of)

    for m, k, n in [(67, 19, 71), (1, 1, 1), (3, 0, 2), (0, 2, 3)]:
        a, b = draw("f4", m, k), draw("f4", k, n)
        np.testing.assert_array_equal(run("plain", a=a, b=b)["c"], a @ b)
    a, b = draw("f4", 2, 3, 5, 7), draw("f4", 7)
    np.testing.assert_array_equal(run("vector", a=a, b=b)["c"], a @ b)
    a, b, c = draw("f8", 17, 5), draw("f8", 3, 7, 17), draw("f8", 3, 5, 7)
    np.testing.assert_array_equal(run("turned", a=a, b=b, c=c)["c"], c + a.T @ b.mT)
