"""What generated programs compute, on both targets."""

import numpy as np
import pytest

from mdd_gpu.ir.types import SCALARS
from mdd_gpu.support.diagnostics import MddError
from support.models import (
    call,
    document,
    kernel,
    launch,
    loop,
    map_,
    model,
    pipeline,
    routine,
    sink,
    source,
    stencil,
    struct,
    swap,
    task,
    transfer,
)
from support.running import Runner, parsed, run_model
from support.showcase import (
    EXPRESSIONS,
    arithmetic,
    awkward_names,
    control,
    every_scalar,
    filters,
    mixed_math,
    particles,
    shared_arrays,
    skeletons,
    tall_grids,
    with_host_sources,
)
from support.tools import slow

PARTICLE = np.dtype([("tag", "u1"), ("at", [("x", "f4"), ("y", "f8")]), ("trail", "i2", (2, 3))], align=True)


def test_structs_and_functions(target):
    packed = np.zeros(5, [("tag", "u1"), ("at", [("x", ">f4"), ("y", ">f8")]), ("trail", "i2", (2, 3))])
    packed["tag"], packed["at"]["x"] = np.arange(5) * 10, np.arange(5) + 1
    moved = run_model(particles(), target, ps=packed)["ps"]
    assert moved.dtype.itemsize == PARTICLE.itemsize
    assert moved["at"]["x"].tolist() == [-1.5, 2.5, 3.5, 4.5, 5.5]
    assert moved["at"]["y"].tolist() == [2.0] * 5
    assert moved["trail"][:, 1, 2].tolist() == [1, 10, 21, 30, 41]


def test_every_scalar_type_arrives_exactly(target):
    values = {
        name: True if name == "bool" else -0.1 if "float" in name else max(scalar.bounds, key=abs)
        for name, scalar in SCALARS.items()
    }
    outcome = run_model(every_scalar(), target, **{f"p_{name}": value for name, value in values.items()})
    for name, value in values.items():
        for output in (outcome[f"o_{name}"], outcome[f"h_{name}"]):
            assert (output.dtype, output) == (np.dtype(name), np.array(value, name))


def test_expressions_mean_the_same_in_every_language(target):
    assert dict(zip(EXPRESSIONS, run_model(arithmetic(), target)["r"], strict=True)) == EXPRESSIONS


def test_constant_memory(target):
    x = np.arange(7, dtype=np.float32)
    assert run_model(filters(), target, x=x)["y"].tolist() == (x * (x % 3 + 1) * (10 + x % 2) ** 2).tolist()


def test_dynamic_shared_arrays_do_not_overlap(target):
    assert run_model(shared_arrays(), target)["y"].tolist() == [2 * i + 1000.5 for i in range(63, -1, -1)]
    with pytest.raises(MddError, match=r"reverse.* needs 260000 bytes of shared memory"):
        run_model(shared_arrays(), target, k=20000)


@pytest.mark.parametrize("shape", [(70_000, 2, 1), (2, 140_000, 2)])
def test_grids_past_the_y_and_z_limits(shape, target):
    at = run_model(tall_grids(), target, **dict(zip(("nz", "ny", "nx"), shape, strict=True)))["at"]
    assert np.array_equal(at, np.arange(np.prod(shape)).reshape(shape))


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    fill = kernel("fill", "out uint8 x[n]", "x[i] = (i >> 31) + 1;")
    count = """long long a = 0, b = 0;
        for (long long i = 0; i < n; ++i) a += x[i] == 1, b += x[i] == 2;
        *ones = a, *twos = b;"""
    tally = task("tally", "in uint8 x[n]; out int64 ones; out int64 twos", count)
    members = "int64 n; temporary uint8 x[n]; output int64 ones; output int64 twos"
    outcome = run_model(model(routine("f", members, launch(fill), tally)), n=2**31 + 777)
    assert (outcome["ones"], outcome["twos"]) == (2**31, 777)


def test_loops_and_branches(target):
    assert run_model(control(), target)["log"].tolist() == [
        4,
        2,
        100,
        101,
        200,
        300,
        300,
        201,
        -1,
        -1,
        -1,
        -1,
    ]


def test_explicit_transfers(target):
    double = kernel("double_it", "in int32 u[n]; out int32 v[n]", "v[i] = 2 * u[i];")
    steps = (transfer("u", "device"), loop(launch(double), swap("u", "v"), count="3"), transfer("u", "host"))
    inner = routine("inner", "int64 n; inout int32 u[n]; temporary int32 v[n]", *steps, explicit=True)
    outer = routine("f", "int64 n; inout int32 u[n]", call(inner), call(inner))
    assert run_model(model(outer), target, u=np.array([1, 2], np.int32))["u"].tolist() == [64, 128]


def test_sizes_that_only_a_run_can_compare(target):
    add = kernel("add", "in float32 x[n]; inout float32 y[n]; int8 k", "y[i] += k * x[i];")
    made = document(
        model(
            routine(
                "f",
                "int64 n = 3; int64 m = 3; input float32 x[n] = 1; inout float32 y[m] = 2",
                launch(add, k="n"),
            )
        )
    )
    assert run_model(made, target)["y"].tolist() == [5, 5, 5]
    with pytest.raises(MddError, match="the length of 'y' for port 'y' of 'add' is 4, but must be 3"):
        run_model(made, target, m=4)
    with pytest.raises(MddError, match="200 does not fit the type of 'k'"):
        run_model(made, target, n=200, m=200)


def test_initialisers_of_every_form(target):
    shapes = "output int32 a[2, 3]; output int32 b[2]; output int32 c[2]; "
    shapes += "output int32 d[1, 1, 2]; output int32 e[1, 1, 1, 2]"
    made = routine("f", f"int64 k = 5; {shapes}")
    for buffer, text in zip(
        made.buffers, ["10 * i + j;", "i + // why\n k", "int c = 1;\nreturn c << i;", "7", "l"], strict=True
    ):
        buffer.initializer = text
    arrays = run_model(model(made), target).arrays
    expected = {"a": [0, 1, 2, 10, 11, 12], "b": [5, 6], "c": [1, 2], "d": [7, 7], "e": [0, 1]}
    assert {name: array.ravel().tolist() for name, array in arrays.items()} == expected


def test_host_tasks_call_the_users_own_c(tmp_path, target):
    assert run_model(with_host_sources(tmp_path), target)["r"] == 42


def test_names_and_notes_cannot_break_the_output(target):
    assert run_model(awkward_names(), target)["d_new"].tolist() == [8, 8]


def test_a_skeleton_runs_and_its_unwritten_output_shows_as_nan(target):
    assert np.isnan(run_model(skeletons(), target)["y"]).all()


def test_math_takes_integers_and_mixed_types_as_in_c(target):
    outcome = run_model(mixed_math(), target)
    assert (outcome["y"].tolist(), outcome["c"]) == ([103, 105, 107, 109], 22)


def test_a_number_that_is_cut_to_an_integer_has_no_negative_zero():
    text = """model cut format 2;
        map whole(inout x: float32) { x = (int)x; }
        routine cut(inout x: float32[n]) { whole(x); }"""
    assert not np.signbit(run_model(parsed(text), "cpu", x=np.full(40, -0.25, np.float32))["x"]).any()


def partial_writes():
    """Each output is what one kind of step has made of sevens, or of nothing."""
    ports, body = "in float32 x[n]; out float32 y[n]", "if (x[i] > 0) y[i] = x[i];"
    custom = kernel("custom", ports, body)
    sift = map_("sift", "in float32 x; out float32 y", "if (x > 0) y = x;")
    sevens = map_("sevens", "out float32 y", "y = 7;")
    twice = map_("twice", "in float32 x; out float32 y", "y = 2 * x;")
    field = map_("field", "in float32 x; out Pair y", "y.a = x;")
    edge = "y_next = 0;\nif (x(0) > 0) w = x(0);"
    cells = stencil("cells", "in float32 x; inout float32 y; out float32 w", edge)
    inner = routine("inner", "int64 n; input float32 x[n]; output float32 y[n]", launch(custom))

    def on_host(y):
        return task("sift", ports, f"for (int i = 0; i < n; ++i) {body}", y=y)

    members = "int64 n; input float32 x[n]; input float32 rows[3, n]; output float32 running[3, n]; "
    members += "output Pair pairs[n] = {7, 7}; "
    members += "".join(f"output float32 {name}[n] = 7; " for name in ("by_kernel", "by_map", "called"))
    members += "".join(f"temporary float32 {name}[n]; " for name in ("t", "used", "reuses", "item", "held"))
    members += "; ".join(
        f"output float32 {name}[n]"
        for name in ("by_task", "fused", "new_kernel", "new_map", "new_task", "reused", "by_stencil")
    )
    steps = (
        *(launch(custom, y="by_kernel"), launch(sift, y="by_map"), launch(field, y="pairs")),
        *(launch(sevens, y="by_task"), on_host("by_task")),
        *(launch(sevens, y="t"), launch(sift, y="t"), launch(twice, x="t", y="fused")),
        *(launch(custom, y="new_kernel"), launch(sift, y="new_map"), on_host("new_task")),
        *(launch(sevens, y="used"), loop(launch(cells, y="used", w="by_stencil"), count="4")),
        *(launch(custom, y="reuses"), launch(twice, x="reuses", y="reused")),
        call(inner, y="called"),
        pipeline(source("rows", "item"), launch(sift, x="item", y="held"), sink("held", "running")),
    )
    return model(struct("Pair", "float32 a; float32 b"), routine("f", members, *steps))


@pytest.mark.parametrize(
    ("any_target", "optimize"),
    [
        *((name, True) for name in ("cuda", "pycuda", "opencl", "cpu")),
        ("cuda", False),
        *slow(("pycuda", False), ("opencl", False), ("cpu", False)),
    ],
    indirect=["any_target"],
)
def test_what_a_step_does_not_write_keeps_its_value(any_target, optimize):
    x = np.array([-1, 2, -3, 4, -5], np.float32)
    rows = np.array([x, -x * (x < -2), x * 3], np.float32)
    got = run_model(partial_writes(), any_target, routine="f", optimize=optimize, x=x, rows=rows).arrays
    kept, fresh = np.where(x > 0, x, 7).tolist(), np.maximum(x, 0).tolist()
    assert {name: values.tolist() for name, values in got.items()} == {
        **dict.fromkeys(("by_kernel", "by_map", "by_task"), kept),
        **dict.fromkeys(("new_kernel", "new_map", "new_task", "by_stencil", "called"), fresh),
        "fused": [2 * value for value in kept],
        "reused": [2 * value for value in fresh],
        "pairs": [(value, 7) for value in x],
        "running": [[0, 2, 0, 4, 0], [0, 2, 3, 4, 5], [0, 6, 3, 12, 5]],
    }


def test_a_real_argument_must_fit_its_parameter(any_target):
    fill = map_("fill", "out float32 y; float32 a", "y = a;")
    run = Runner(model(routine("f", "float64 p; output float32 y[1]", launch(fill, a="2 * p"))), any_target)
    assert run(p=1.7e38)["y"] == np.float32(3.4e38)
    with pytest.raises(MddError, match=r"-4e\+38 does not fit the type of 'a'"):
        run(p=-2e38)
