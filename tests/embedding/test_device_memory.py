"""Routines on the caller's device memory, on every target."""

import itertools

import numpy as np
import pytest

from devtools.references import CASES, difference
from mdd_gpu import Model
from mdd_gpu.checks import check
from mdd_gpu.ir.verifier import faults_in
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.passes import lower_launches, make_plan, with_device_routines
from mdd_gpu.platforms import CUDA
from mdd_gpu.run.runner import build_model
from mdd_gpu.support.diagnostics import MddError
from support import random_runs
from support.models import (
    call,
    document,
    kernel,
    launch,
    loop,
    map_,
    merged,
    model,
    pipeline,
    reduce,
    routine,
    sink,
    source,
    stencil,
    swap,
    transfer,
)
from support.on_device import DeviceRunner, building_for_device
from support.running import generate
from support.tools import slow

# These decide on the host, or run host code.
WAITING = {"cavity", "conjugate_gradient", "laplace", "molecular_dynamics", "select"}
SOME = ["saxpy", "dot", "heat2d", "image_filter", "wave", "laplace", "bright_spots"]
SCANS = ["prefix_sum", "select"]
WITH_SHUFFLES = ("custom_dot", "conjugate_gradient")
OTHERS = [name for name in example_paths() if name not in (*SOME, *SCANS, *WITH_SHUFFLES)]


@pytest.mark.parametrize(
    ("any_target", "names"),
    [
        ("cuda", SOME),
        ("cuda", SCANS),
        ("cpu", [*SOME, *SCANS]),
        ("opencl", [*SOME, *SCANS]),
        ("pycuda", ["heat2d", "image_filter", "bright_spots"]),
        *slow(*((target, OTHERS) for target in ("cuda", "cpu", "opencl", "pycuda"))),
        *slow(("cuda", WITH_SHUFFLES), ("pycuda", [*SCANS, *WITH_SHUFFLES])),
    ],
    indirect=["any_target"],
)
def test_examples_match_their_references_and_only_queue_work(any_target, names):
    together = merged({name: load(example_path(name)).application for name in names})
    run = DeviceRunner(together, any_target, sanitize=None)
    for name in names:
        waits = generate(load(example_path(name))).model.routines[0].embedding.waits
        assert waits == (name in WAITING)
        attempt = run.as_a_graph if any_target == "cuda" and name not in WAITING else run
        for case in list(CASES[name]())[: 1 if any_target == "pycuda" else 3]:
            outcome = attempt(f"{name}_first", **case.settings, **case.inputs)
            for output, expected in case.expected.items():
                assert difference(outcome[output], expected, case.tolerance) == "", (name, case.name)
            if any_target == "pycuda" and not case.inputs:
                continue  # with no array on the device, it has run for the host
            assert outcome.statistics["device_allocations"] == 0, name
            copied = outcome.statistics["bytes_to_device"] + outcome.statistics["bytes_to_host"]
            assert name in WAITING or copied == 0, name


def exchanging():
    bump = map_("bump", "inout int32 v", "v += 1;")
    shift = stencil("shift", "inout int32 v[n]", "v_next = v(-1);", edges="periodic")
    rotate = loop(launch(bump, v="a"), swap("a", "b"), swap("b", "c"), launch(shift, v="c"), count="turns")
    three = "int64 n; int64 turns; inout int32 a[n]; inout int32 b[n]; inout int32 c[n]"
    graph = loop(launch(bump, v="a"), swap("a", "b"), count="turns", graph=True)
    return routine("rotate", three, rotate), routine("replayed", three, graph)


def drawn_with_transfers():
    double = map_("double_it", "inout float32 v", "v *= 2;")
    steps = transfer("x", "device"), launch(double, v="x"), transfer("x", "host")
    inner = routine("inner", "int64 n; inout float32 x[n]", *steps, explicit=True)
    return routine("outer", "int64 n; inout float32 x[n]", loop(call(inner), count="3")), inner


def independent():
    add = map_("add", "inout float32 v; float32 step", "v += step;")
    total = reduce("total", "float32")
    members = "int64 n; int64 m; inout float32 x[n]; inout float32 y[m]; output float32 s; output float32 t"
    steps = launch(add, v="x", step="1"), launch(add, v="y", step="2")
    return routine("both", members, *steps, launch(total, x="x", y="s"), launch(total, x="y", y="t"))


def casting():
    body = "((float4 *)x)[i].w += reinterpret_cast<const float4 *>(y)[i].x;"
    wide = kernel("wide", "inout float32 x[n]; in float32 y[n]", body, range="n / 4")
    return routine("casts", "int64 n; inout float32 x[n]; input float32 y[n]", launch(wide))


def streaming():
    negate = map_("negate", "inout int32 v", "v = -v;")
    members = "int64 n; int64 room; input int32 xs[n, 2]; output int32 ys[room, 2]; temporary int32 x[2]"
    return routine("rows", members, pipeline(source("xs", "x"), launch(negate, v="x"), sink("x", "ys")))


def test_results_end_in_the_callers_arrays(any_target):
    parts = *exchanging(), *drawn_with_transfers(), independent(), streaming()
    casts = [] if any_target == "opencl" else [casting()]
    runner = DeviceRunner(model(*parts, *casts), any_target, sanitize=any_target.endswith("cuda"))
    ways = [runner, runner.as_a_graph] if any_target == "cuda" else [runner]

    def outcomes(name, **given):
        for run in ways:
            yield (outcome := run(name, **given))
            figures = [
                outcome.statistics[key] for key in ("device_allocations", "bytes_to_device", "bytes_to_host")
            ]
            assert figures == [0, 0, 0], name

    start = dict(zip("abc", np.arange(15, dtype="i4").reshape(3, 5), strict=True))
    for name, turns in [*itertools.product(["rotate"], range(4)), ("replayed", 41)]:
        a, b, c = start.values()
        for _ in range(turns):
            a, b, c = (b, c, np.roll(a + 1, 1)) if name == "rotate" else (b, a + 1, c)
        for outcome in outcomes(name, turns=turns, **start):
            assert np.array_equal([outcome[each] for each in "abc"], [a, b, c]), (name, turns)

    x, y = np.arange(8, dtype="f4"), np.arange(3000, dtype="f4")
    for outcome in outcomes("outer", x=x):
        assert (outcome["x"] == 8 * x).all()
    for outcome in outcomes("both", x=x, y=y):
        assert (outcome["s"], outcome["t"]) == ((x + 1).sum(), (y + 2).sum())
    for outcome in outcomes("casts", x=x, y=x + 10) if casts else ():
        assert outcome["x"].tolist() == [0, 1, 2, 13, 4, 5, 6, 21]
    rows = np.array([[1, 2], [3, 4]], "i4")
    for outcome in outcomes("rows", xs=rows, room=3):
        assert outcome["ys"].tolist() == [[-1, -2], [-3, -4], [0, 0]]
    with pytest.raises(MddError, match="'ys' has room for only 1 items"):
        runner("rows", xs=rows, room=1)


def test_a_call_leaves_on_the_device_what_no_step_needs_on_the_host(any_target):
    text = """model calls format 2;
        map add(inout y: int32, by: int32) { y += by; }
        reduce total(in x: int32, out y: int32);
        routine inner(inout a: int32[n], inout b: int32[n], inout k: int32, in unused: int32[n],
                      out y: int32[n] = i) {
            add(a, k);
            total(a, k);
            swap a, b;
        }
        routine outer(inout a: int32[n], inout b: int32[n], inout k: int32, in c: int32[n], out y: int32[n]) {
            inner(a, b, k, c, y);
        }"""
    a, k = np.arange(3, dtype="i4"), np.array(2, "i4")
    outcome = DeviceRunner(Model.parse(text).application, any_target)("outer", a=a, b=-a, k=k, c=a)
    assert [outcome[name].tolist() for name in "abky"] == [[0, -1, -2], [2, 3, 4], 9, [0, 1, 2]]
    assert outcome.statistics["bytes_to_device"] == outcome.statistics["bytes_to_host"] == 0


@pytest.mark.parametrize(
    ("any_target", "seed"),
    [("cuda", 1), *slow(*itertools.product(["cuda", "pycuda", "opencl", "cpu"], [2, 3, 4]))],
    indirect=["any_target"],
)
def test_random_routines_mean_the_same(any_target, seed, monkeypatch):
    def build(document, program, *arguments):
        with building_for_device(program):
            return build_model(document, program, *arguments)

    monkeypatch.setattr(random_runs, "build_model", build)
    assert list(random_runs.faults_of(seed, 4 if any_target == "pycuda" else 12, any_target)) == []


def test_the_plans_of_random_routines_are_sound():
    for seed in range(6):
        program = check(document(random_runs.random_model(seed, 16)[0])).require_ok()
        assert faults_in(lower_launches(with_device_routines(make_plan(program), CUDA), CUDA)) == [], seed
