"""Functions that are operators of the model's structs."""

import numpy as np
import pytest

from mdd_gpu import Model
from support.running import Runner, parsed
from support.texts import diagnostics
from support.tools import need, slow

LIBRARY = """model affine;

/// The function x -> scale * x + shift.
struct Line { scale: int32; shift: int32; }

function add(p: Line, q: Line) -> Line operator(+) { return {p.scale + q.scale, p.shift + q.shift}; }
function negate(p: Line) -> Line operator(-) { return {-p.scale, -p.shift}; }
function subtract(p: Line, q: Line) -> Line operator(-) { return p + -q; }
function after(p: Line, q: Line) -> Line operator(*) {
    return {q.scale * p.scale, q.scale * p.shift + q.shift};
}
function times(k: int32, p: Line) -> Line operator(*) { return k > 0 ? p + (k - 1) * p : Line{0, 0}; }
function same(p: Line, q: Line) -> bool operator(==) { return p.scale == q.scale && p.shift == q.shift; }
function below(p: Line, q: Line) -> bool operator(<) { return p.shift < q.shift; }
"""
USER = """
map mix(in p: Line, out q: Line, out differs: bool) {
    q = 3 * p - Line{1, 2};
    q += p;
    differs = p != -p;
}
kernel double_up(inout q: Line[n]) { q[i] *= Line{2, 0}; }
reduce total(in x: Line, out y: Line);
scan compose(in x: Line, out y: Line) operator(product) identity(Line{1, 0});
reduce highest(in x: Line, out y: Line) operator(max) identity(Line{0, INT_MIN});

routine lines(
    in p: Line[n], out q: Line[n], out differs: bool[n], out sum: Line, out chain: Line[n], out top: Line,
) {
    mix(p, q, differs);
    double_up(q);
    total(p, sum);
    compose(p, chain);
    highest(p, top);
}
"""
LINE = np.dtype([("scale", "i4"), ("shift", "i4")])
# OpenCL has no recursion.
PLAIN = LIBRARY.replace("k > 0 ? p + (k - 1) * p : Line{0, 0}", "{k * p.scale, k * p.shift}")


def lines(count):
    random, p = np.random.default_rng(0), np.zeros(count, LINE)
    p["scale"], p["shift"] = random.choice([-1, 1], count), random.integers(-9, 9, count)
    p[-1] = 0, 0
    return p


def check(found, p):
    assert found["q"].tolist() == [(8 * scale - 2, 8 * shift - 4) for scale, shift in p.tolist()]
    assert found["differs"].tolist() == [line != (0, 0) for line in p.tolist()]
    assert found["sum"].item() == (p["scale"].sum(), p["shift"].sum())
    chain = [(1, 0)]
    for scale, shift in p.tolist():
        chain.append((scale * chain[-1][0], scale * chain[-1][1] + shift))
    assert found["chain"].tolist() == chain[1:]
    assert found["top"] == p[p["shift"].argmax()]


@pytest.mark.parametrize("target", ["opencl", *slow(["cuda"], ["pycuda"])])
def test_in_bodies_and_folds(target):
    need(*{target} - {"cuda"})
    p = lines(5000)
    check(Runner(parsed((PLAIN if target == "opencl" else LIBRARY) + USER), target)(p=p), p)


def test_a_library_brings_the_operators_of_its_structs(tmp_path):
    (tmp_path / "affine.mdd").write_text(LIBRARY)
    (tmp_path / "user.mdd").write_text(f'model user;\nuse "affine.mdd";\n{USER}')
    p = lines(5000)
    check(Model.load(tmp_path / "user.mdd").run({"p": p}, target="cpu"), p)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "function f(p: Line, q: Line) -> Line operator(+=) { return p; }",
            "define +, from which += follows",
        ),
        ("function f(p: Line, q: Line) -> Line operator(@) { return p; }", "'@' is not among + -"),
        ("function f(p: Line) -> Line operator(/) { return p; }", "/ takes 2 operands, and this has 1"),
        ("function f(p: int32) -> Line operator(~) { return {}; }", "needs a struct among its operands"),
        ("function f(p: Line) operator(!) {}", "takes values and returns one"),
        ("function f(p: Line) -> Line operator(-) { return p; }", "'negate' is - for these types already"),
        ("reduce r(in x: Line, out y: Line) operator(product);", "product of Line needs an identity"),
        ("reduce r(in x: Line, out y: Line) operator(bitOr);", "a function that is its |"),
    ],
)
def test_mistakes(text, words):
    (error,) = (
        found for found in diagnostics(parsed(LIBRARY + text).application) if found.severity == "error"
    )
    assert words in error.message
