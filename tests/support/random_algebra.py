"""Seeded random routines of matrix products, transforms and sparse products, with their meaning in NumPy.

Every step is linear and keeps a vector's length nearly as it is, so rounding errors stay small.
"""

import random

import numpy as np
from scipy import sparse

KERNELS = """
matmul dense<T>(in a: T, in x: T, out y: T);
matmul dense_more<T>(in a: T, in x: T, inout y: T) left(adjoint);
fft forward<T>(in x: T, out y: T) norm(ortho);
fft backward<T>(inout y: T) inverse norm(ortho);
fft halve(in x: float64, out y: complex128);
fft restore(in x: complex128, out y: float64) inverse;
spmv thin<T>(in starts: int32, in columns: int32, in values: T, in x: T, out y: T);
map real_part(in x: complex128, out y: float64) { y = x.real(); }
map widen(in x: float64, out y: complex128) { y = x; }
map mean(in x: complex128, inout y: complex128) { y = 0.6 * y + 0.8 * x; }
map shrink(inout y: complex128) { y *= 0.5; }
map rotate(inout column: int32, n: int64) { column = (column + 1) % n; }
"""
MEMBERS = """
in q: complex128[n, n], in s_starts: int32[n + 1], inout s_columns: int32[e], in s_values: complex128[e],
inout a: complex128[n], inout b: complex128[n], inout c: complex128[n], in rows: complex128[3, n], p: int64,
temp item: complex128[n], temp real: float64[n], temp half: complex128[n / 2 + 1]
"""


def inputs(seed, n):
    draw = np.random.default_rng(seed).standard_normal
    q, *others = (draw((*shape, 2)).view(complex)[..., 0] for shape in [(n, n), (n,), (n,), (n,), (3, n)])
    s = sparse.csr_array(np.linalg.qr(q)[0] * (abs(q) > 1))
    given = {"q": np.linalg.qr(q)[0], "s_starts": s.indptr, "s_columns": s.indices, "s_values": s.data}
    return given | dict(zip(("a", "b", "c", "rows"), others, strict=True))


def _sparse_product(state, x):
    matrix = state["s_values"], state["s_columns"], state["s_starts"]
    return sparse.csr_array(matrix, (len(x), len(x))) @ x


# The text of each step, and what it makes of y. A graph can hold all but the last.
STEPS = {
    "dense(q, {x}, {y});": lambda state, x, y: state["q"] @ x,
    "dense_more(q, {x}, {y}); shrink({y});": lambda state, x, y: (y + state["q"].conj().T @ x) / 2,
    "forward({x}, {y});": lambda state, x, y: np.fft.fft(x, norm="ortho"),
    "backward({y});": lambda state, x, y: np.fft.ifft(y, norm="ortho"),
    "real_part({x}, real); halve(real, half); restore(half, real); widen(real, {y});": lambda state, x, y: (
        x.real + 0j
    ),
    "thin(s_starts, s_columns, s_values, {x}, {y});": lambda state, x, y: _sparse_product(state, x),
    "mean({x}, {y}); shrink({y});": lambda state, x, y: 0.3 * y + 0.4 * x,
    "task (inout y = {y}) {{ y[0] = conj(y[0]); }}": lambda state, x, y: np.r_[y[:1].conj(), y[1:]],
}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def routine(self, name):
        """Its text, and a function that does the same to a dictionary of its arguments."""
        text, meaning = self.block(0, 5)
        return f"routine {name}({MEMBERS}) {{ {text} }}", meaning

    def block(self, depth, count, kinds=None):
        inner = [self.loop, self.branch] * (depth < 2) + [self.graph, self.pipeline] * (depth == 0)
        kinds = kinds or [self.operation] * 5 + [self.swap, self.rotation, *inner]
        made = [self.random.choice(kinds)(depth + 1) for _ in range(count)]
        return " ".join(text for text, _ in made), lambda state: [meaning(state) for _, meaning in made]

    def operation(self, _depth, source="", choices=tuple(STEPS)):
        text, (x, y) = self.random.choice(choices), self.random.sample("abc", 2)
        x, label = source or x, f"task t{self.random.getrandbits(32)} "
        spelled = text.format(x=x, y=y).replace("task ", label)
        return spelled, lambda state: state.update({y: STEPS[text](state, state[x], state[y])})

    def swap(self, _depth):
        x, y = self.random.sample("abc", 2)
        return f"swap {x}, {y};", lambda state: state.update({x: state[y], y: state[x]})

    def rotation(self, _depth):
        return "rotate(s_columns, n);", lambda state: state.update(
            s_columns=(state["s_columns"] + 1) % len(state["a"])
        )

    def loop(self, depth):
        text, meaning = self.block(depth, 3)
        return f"repeat p {{ {text} }}", lambda state: [meaning(state) for _ in range(state["p"])]

    def branch(self, depth):
        text, meaning = self.block(depth, 2)
        return f"if p > 1 {{ {text} }}", lambda state: state["p"] > 1 and meaning(state)

    def graph(self, depth):
        text, meaning = self.block(
            depth, 3, [lambda _: self.operation(depth, "", tuple(STEPS)[:-1]), self.swap]
        )
        return f"repeat 41 graph {{ {text} }}", lambda state: [meaning(state) for _ in range(41)]

    def pipeline(self, depth):
        first, then = (
            self.operation(depth, "item", [text for text in STEPS if "{x}" in text]),
            self.block(depth, 2),
        )

        def apply(state):
            for row in state["rows"]:
                state["item"] = row
                first[1](state)
                then[1](state)

        return f"pipeline {{ take item from rows; {first[0]} {then[0]} }}", apply
