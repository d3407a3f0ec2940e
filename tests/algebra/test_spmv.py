"""Sparse products against SciPy, with the library and with the plain kernels."""

import numpy as np
import pytest
from scipy import sparse

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Replay, launches_in
from mdd_gpu.passes import make_plan
from mdd_gpu.support.diagnostics import MddError
from support.random_models import with_explicit_transfers
from support.running import Runner, parsed

MODEL = """
spmv product(in starts, in columns, in values, in x, out y);
spmv adding(in starts, in columns, in values, in x, inout y);

routine plain(in a_starts: int32[m + 1], in a_columns: int32[e], in a_values: float64[e],
              in x: float64[n], out y: float64[m]) {
    product(a_starts, a_columns, a_values, x, y);
}
routine wide(in a_starts: int64[m + 1], in a_columns: int64[e], in a_values: complex64[e],
             in x: complex64[n], inout y: complex64[m]) {
    adding(a_starts, a_columns, a_values, x, y);
}
"""


def parts(matrix, index):
    return {
        "a_starts": matrix.indptr.astype(index),
        "a_columns": matrix.indices.astype(index),
        "a_values": matrix.data,
    }


def test_products_match_scipy_and_malformed_matrices_are_errors(way):
    run, random = Runner(parsed(MODEL), way, sanitize=way.endswith("cuda")), np.random.default_rng(0)

    def whole(*shape):
        return random.integers(-9, 10, shape).astype("f8")

    sizes = [(301, 97, 0.02), (37, 101, 0.06), (41, 53, 0.4), (7, 211, 0.7), (3, 2, 0), (0, 2, 0), (2, 0, 0)]
    for m, n, share in sizes + [(9001, 401, 0.02)] * (way == "cpu"):
        a, x = sparse.csr_array(whole(m, n) * (random.random((m, n)) < share)), whole(n)
        np.testing.assert_array_equal(run("plain", x=x, **parts(a, "i4"))["y"], a @ x)
    a = sparse.csr_array((whole(5, 7) + 1j * whole(5, 7)) * (random.random((5, 7)) < 0.5), dtype="c8")
    x, y = (whole(7) * (1 + 2j)).astype("c8"), whole(5).astype("c8")
    np.testing.assert_array_equal(run("wide", x=x, y=y, **parts(a, "i8"))["y"], y + a @ x)

    for starts, columns, words in [
        ([0, 1, 3], [0, 3, 1], "element 1 of 'columns' is out of range.* 3"),
        ([0, 1, 3], [0, 1, -1], "element 2 of 'columns' is out of range"),
        ([1, 1, 3], [0, 1, 2], "element 0 of 'starts' is wrong"),
        ([0, 1 << 30, 3], [0, 1, 2], "element 2 of 'starts' is wrong"),
        ([0, 1, 4], [0, 1, 2], "element 2 of 'starts' is wrong.* 3"),
    ]:
        with pytest.raises(MddError, match=f"'product': {words}"):
            run(
                "plain", a_starts=np.int32(starts), a_columns=np.int32(columns), a_values=whole(3), x=whole(3)
            )


def planned(steps, options=""):
    text = f"""
    spmv product(in starts, in columns, in values, in x, out y) {options};
    map shift(inout columns: int32) {{ columns = (columns + 1) % 5; }}
    routine r(in s: int32[n + 1], inout c: int32[e], in v: float32[e],
              inout x: float32[n], temp y: float32[n]) {{ {steps} }}
    """
    checked = check(parsed(text))

    def outline(steps):
        for step in steps:
            yield from (launch.kernel.name for launch in launches_in(step))
            if isinstance(step, ir.Loop):
                yield ["graph"] * isinstance(step, Replay) + list(outline(step.steps))

    procedure = make_plan(checked.require_ok()).procedures[0]
    return list(outline(procedure.steps)), " ".join(found.message for found in checked.diagnostics)


def test_a_matrix_is_checked_once_for_as_long_as_it_stays():
    there, back = "product(s, c, v, x, y);", "product(s, c, v, y, x);"
    steps, _ = planned(f"{there} {back} repeat 3 {{ repeat 50 graph {{ {there} swap x, y; }} }}")
    assert steps == ["product_check", "product", "product", [["graph", "product"]]]
    steps, _ = planned(f"repeat 3 {{ shift(c); repeat 4 {{ {there} {back} }} }}")
    assert steps == [["shift", "product_check", ["product", "product"]]]
    steps, said = planned(f"repeat 50 graph {{ {there} shift(c); swap x, y; }}")
    assert steps == [["product_check", "product", "shift"]]
    assert "it changes what 'product' checks" in said
    steps, _ = planned(f"repeat 50 graph {{ {there} shift(c); swap x, y; }}", "checked(false)")
    assert steps == [["graph", "product", "shift"]]


def test_the_editor_shows_the_matrix_going_to_the_device_before_the_loop():
    application = Model.example("conjugate_gradient").application
    solver = with_explicit_transfers(application, application.routines[-1:]).routines[-1]
    sent = {step.buffer.name for step in solver.steps if isinstance(step, mm.Transfer)}
    assert sent >= {"a_starts", "a_columns", "a_values"}
    assert Model(application).check() == []
