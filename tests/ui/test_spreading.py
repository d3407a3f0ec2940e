"""A shape or a type is entered once."""

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all
from mdd_gpu.ui.editing.spreading.shapes import reshape
from mdd_gpu.ui.editing.spreading.types import retype
from mdd_gpu.ui.editing.transaction import Transaction
from support.texts import diagnostics, named, parsed, results

KERNELS = """
map twice<T>(in x: T, out y: T) { y = 2 * x; }
map plus(in x: float32, in w: float32, out y: float32) { y = x + w; }
kernel edges(in a: float32[k], out b: float32[k + 1]) { b[i] = i < k ? a[i] : 0; }
kernel flat(in a: float32[k], out b: float32[k]) { b[i] = a[i] + 1; }
kernel back(in a: float32[k], out b: float32[k]) { b[i] = a[k - 1 - i]; }
map four(in a: float32[4], out b: float32[4]) { b = a; }
kernel fixed(in a: float32[4], out b: float32[4]) { b[i] = a[(i + 1) % 4]; }
reduce rows<T>(in values: T, out result: T) axis(1);
select some(in x: float32, out kept: float32) { return x > 0; }
routine part(in a: float32[k], out b: float32[k]) { temp t: float32[k]; twice(a, t); twice(t, b); }
"""


def model(x, y, steps):
    return parsed(
        f"""routine r(in x: float32[{x}] = i, out y: float32[{y}], n: int64 = 3, m: int64 = 2) {{ {steps} }}
        {KERNELS}"""
    )


def change(how, application, value, cls=mm.Buffer, name="x"):
    how(Transaction(application, {}), named(application, cls, name), value)
    return application


@pytest.mark.parametrize(
    ("x", "y", "steps", "new", "expected"),
    [
        ("n", "n + 1", "temp t: float32[n]; twice(x, t); edges(t, y);", "2 * m", "2 * m + 1"),
        ("n", "n", "temp t: float32[n]; twice(x, t); swap t, y;", "m, n", "m, n"),
        ("n, m", "n", "rows(x, y);", "7, m", "7"),
        ("n", "n", "some(x, y);", "n, m", "n * m"),
        ("4", "4", "four(x, y);", "8", "8"),
        ("n", "n", "part(x, y);", "m, n", "m, n"),
        ("n", "n", "task t(in x: float32[n], out y: float32[n]) { y[0] = x[0]; }", "m", "m"),
        ("n, 2", "n, 2", "temp t: float32[2]; pipeline { take t from x; put t into y; }", "m, 5", "m, 5"),
        ("n, m", "n, m", "temp w: float32[n, m] = 1; plus(w, x, y);", "m", "n, m"),  # which is broadcast
    ],
)
def test_a_shape_reaches_what_has_to_agree(x, y, steps, new, expected):
    application = change(reshape, model(x, y, steps), new)
    assert named(application, mm.Buffer, "y").shape == expected
    assert diagnostics(application) == ()


def test_a_flat_kernel_still_goes_through_all_of_a_table():
    application = change(reshape, model("n", "n", "flat(x, y);"), "m, n")
    assert results(application) == {"y": [[1, 1, 1], [2, 2, 2]]}


@pytest.mark.parametrize(
    ("shape", "kernel", "new", "code"),
    [("n", "back", "m, n", "rank-mismatch"), ("4", "fixed", "8", "shape-mismatch")],
)
def test_it_stops_at_code_that_depends_on_the_old_shape(shape, kernel, new, code):
    application = change(reshape, model(shape, shape, f"{kernel}(x, y);"), new)
    assert named(application, mm.Buffer, "y").shape == shape
    assert [problem.code for problem in diagnostics(application)] == [code]


def test_a_ports_shape_reaches_its_buffer_and_not_the_other_ports():
    application = model("n", "n", "flat(x, y);")
    source, result = named(application, mm.Kernel, "flat").ports
    for shape, expected in (("k + 2", "n + 2"), ("", "")):
        reshape(Transaction(application, {}), result, shape)
        assert (source.shape, named(application, mm.Buffer, "y").shape) == ("k", expected)


def test_a_buffers_precision_is_that_of_all_that_is_computed_with_it():
    application = change(retype, Model.example("custom_saxpy").application, "float64")
    assert {typed.type for typed in find_all(application, mm.Typed)} == {"float64", "int64"}
    x = np.array([1 + 2.0**-40])
    assert results(application, x=x, y=x, a=2.0) == {"z": list(3 * x)}


def test_a_ports_type_and_an_integer_type_take_only_what_would_not_fit():
    steps = "temp t: float32[n]; temp u: float32[n]; twice(x, t); flat(t, u); back(u, y);"
    application = change(retype, model("n", "n", steps), "int32")
    retype(Transaction(application, {}), named(application, mm.Kernel, "back").ports[1], "float64")
    types = {buffer.name: buffer.type for buffer in application.routines[0].buffers}
    assert types == {"x": "int32", "t": "int32", "u": "float32", "y": "float64"}
    assert diagnostics(application) == ()
