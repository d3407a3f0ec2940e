"""Assignments and arguments give one result on every target, and fetch only what the host needs."""

import math

import numpy as np
import pytest

from mdd_gpu.checks import check
from mdd_gpu.ir.printer import plan_text
from mdd_gpu.passes import make_plan
from mdd_gpu.support.diagnostics import MddError
from support.models import (
    assign,
    call,
    codes,
    document,
    kernel,
    launch,
    loop,
    map_,
    model,
    pipeline,
    problems,
    reduce,
    routine,
    scan,
    select,
    sink,
    source,
    stencil,
    struct,
    swap,
    task,
    transfer,
)
from support.on_device import DeviceRunner
from support.running import Runner, generate, parsed

X = np.arange(1, 601, dtype=np.float32) % 17
SCALE = np.float32(1.0 / X.sum())
MEMBERS = "int64 n; input float32 x[n]; output float32 y[n]; temporary float32 total"
SCALING = "in float32 x[n]; out float32 y[n]; float32 scale"


def summing():
    return launch(reduce("add_up", "float32"), y="total")


def shrinking(scale="1.0 / total", **given):
    return launch(map_("shrink", SCALING, "y = scale * x;"), scale=scale, **given)


def plan_of(*parts):
    """The lines of the first routine's public procedure."""
    text = plan_text(make_plan(check(document(model(*parts))).require_ok()))
    lines = [line.strip() for line in text.split("\n\n")[0].splitlines()[1:]]
    return [line for line in lines if "stream" not in line and "event" not in line]


def every_kind():
    add_up, shrink = reduce("add_up", "float32"), map_("shrink", SCALING, "y = scale * x;")
    # The name of its local variable is the one that the pointer would have had.
    custom = kernel("custom", SCALING, "const float d_scale = x[i];\ny[i] = scale * d_scale;")
    smear = stencil("smear", "inout float32 y; float32 scale", "y_next = y(1) + scale;", edges="periodic")
    cap = {"body": "return fminf(a + b, most);", "members": "float32 most", "identity": "0"}
    above = select("above", "in float32 x; out float32 y; float32 least", "return x > least;")
    inner = routine(
        "inner", "int64 n; float32 by; input float32 x[n]; output float32 y[n]", launch(shrink, scale="by")
    )
    outer = routine(
        "outer", "int64 n; float32 by; input float32 x[n]; output float32 y[n]", call(inner, by="by")
    )
    given = routine("given", MEMBERS.replace("temporary", "input"), launch(shrink, scale="1.0 / total"))
    steps = {
        "custom": [launch(custom, scale="1.0 / total")],
        "map": [launch(shrink, scale="1.0 / total")],
        "stencil": [launch(shrink, scale="total"), loop(launch(smear, scale="total / 2"), count="5")],
        "scan": [launch(scan("capped_scan", "float32", **cap), most="total / 2")],
        "reduce": [
            launch(reduce("capped", "float32", **cap), y="total", most="total"),
            launch(shrink, scale="total"),
        ],
        "select": [launch(above, least="total / n")],
        "call": [call(outer, by="1.0 / total")],
        "input": [call(given)],
    }
    return model(
        *(routine(f"by_{name}", MEMBERS, launch(add_up, y="total"), *rest) for name, rest in steps.items())
    )


def test_kernels_of_every_kind_read_their_arguments_on_the_device(any_target):
    run, total = Runner(every_kind(), any_target, sanitize=any_target.endswith("cuda")), X.sum()
    expected = dict.fromkeys(["custom", "map", "call", "input"], SCALE * X) | {
        "stencil": np.roll(total * X, -5) + 5 * total / 2,
        "scan": np.minimum(X.cumsum(), total / 2),
        "reduce": total * X,
        "select": X[X.mean() < X],
    }
    for name, y in expected.items():
        outcome = run(f"by_{name}", x=X)
        assert np.array_equal(outcome["y"], y), name
        copied = outcome.statistics["bytes_to_device"], outcome.statistics["bytes_to_host"]
        if any_target != "cpu":  # a select also tells its length
            assert copied == (X.nbytes, y.nbytes + 8 * (name == "select")), name


def test_on_the_callers_memory_nothing_is_copied_or_awaited():
    halve = routine("halve", "inout float32 total", assign("total", "total / 2"))
    steps = assign("turns", "n"), call(halve), loop(shrinking(), assign("turns", "turns + 1"), count="3")
    members = MEMBERS + "; output int32 turns"
    run = DeviceRunner(model(routine("f", members, summing(), *steps)), sanitize=True)
    outcome = run.as_a_graph("f", x=X)
    assert (np.array_equal(outcome["y"], 2 * SCALE * X), outcome["turns"]) == (True, len(X) + 3)
    assert (outcome.statistics["bytes_to_device"], outcome.statistics["bytes_to_host"]) == (0, 0)


NAN = float("nan")
A, B, K, U = 0.1, np.float32(-2.7), -7, 250
VALUES = [
    ("float64", "a * b + a", A * float(B) + A),
    ("float64", "-a - -b * k", -A + float(B) * K),
    ("float64", "sqrt(u) / abs(b)", math.sqrt(U) / abs(float(B))),
    ("float64", "min(a, sqrt(b))", A),
    ("float64", "max(sqrt(b), a)", NAN),
    ("float64", "max(min(k, a) * 2, b - 100)", -14.0),
    ("float64", "b ? 1 / (a - a) : k", math.inf),
    ("float32", "b * 2e38", -math.inf),
    ("float32", "a + n", np.float32(A + 3)),
    ("int64", "k / 2 * 10 + k % 4", -33),
    ("int64", "ceil_div(k, 2) * 100 + ceil_div(k - 1, -3) * 10 + ceil_div(u, 125)", -268),
    ("int64", "(k < 0 ? 2000000000 : 1) * 4 + abs(k)", 8_000_000_007),
    ("uint8", "u + 10", 4),
    ("int8", "u", -6),
    ("uint64", "k", 2**64 - 7),
    ("bool", "!(a > b) || k && u != 3", True),
]


def calculator(name, *first):
    """Its results have names that no body could use."""
    operands = "temporary float64 a = 0.1; temporary float32 b = -2.7f"
    operands += "; temporary int32 k = -7; temporary uint8 u = 250"
    names = ["int", "sqrt", "operand", "Pair", *(f"r{number}" for number in range(4, len(VALUES)))]
    outputs = "; ".join(f"output {of} {result}" for result, (of, _, _) in zip(names, VALUES, strict=True))
    steps = (assign(result, text) for result, (_, text, _) in zip(names, VALUES, strict=True))
    return routine(name, f"int32 n = 3; {operands}; {outputs}", *first, *steps)


def test_an_assignment_gives_the_same_bits_on_either_side(any_target):
    touch = kernel("touch", "inout float64 a; inout float32 b; inout int32 k; inout uint8 u", "*k += 0;")
    whole = model(struct("Pair", "int8 first"), calculator("on_host"), calculator("on_device", launch(touch)))
    run = Runner(whole, any_target, sanitize=any_target == "cuda")
    for name, launches in {"on_host": 0, "on_device": 5 + len(VALUES) * (any_target != "cpu")}.items():
        outcome = run(name)
        for found, (of, text, expected) in zip(outcome.arrays.values(), VALUES, strict=True):
            assert np.array_equal(found, np.array(expected, of), equal_nan=True), (name, text)
        assert outcome.statistics["launches"] == launches


def test_nvcc_cannot_fuse_a_product_into_a_sum():
    made = model(routine("f", MEMBERS, summing(), shrinking("total * total + 1")))
    assert b"__dmul_rn(" in generate(made).files["kernels.cu"]


def test_what_the_host_needs_is_fetched_and_can_fail(any_target):
    count = launch(reduce("count", "int64"), x="sizes", y="m")
    members = "input int64 sizes[2]; temporary int64 m; output int64 y[4] = 0"
    ranged = kernel("ranged", "inout int64 y[4]; int64 m", "y[i] = m;", range="m")
    narrow = map_("narrow", "out int64 y; int8 m", "y = m;")
    wide = map_("wide", "out int64 y; int64 m", "y = m;")
    uses = {
        "ranged": launch(ranged, m="m"),
        "narrow": launch(narrow, m="m"),
        "divided": launch(wide, m="12 / m"),
    }
    whole = model(
        *(routine(name, members, launch(count.kernel, x="sizes", y="m"), step) for name, step in uses.items())
    )
    run = Runner(whole, any_target)
    for name, y in {"ranged": [3, 3, 3, 0], "narrow": [3] * 4, "divided": [4] * 4}.items():
        outcome = run(name, sizes=np.array([1, 2]))
        assert outcome["y"].tolist() == y
        assert outcome.statistics["bytes_to_host"] == 40 * (any_target != "cpu")
    with pytest.raises(MddError, match="300 does not fit"):
        run("narrow", sizes=np.array([100, 200]))
    with pytest.raises(MddError, match="division by zero"):
        run("divided", sizes=np.array([0, 0]))


def test_a_value_that_the_host_has_is_passed_as_it_is():
    members = MEMBERS + " = 1"
    steps = plan_of(routine("f", members, loop(assign("total", "total / 2"), shrinking("total"), count="3")))
    assert "total = total / 2 on the host" in steps
    assert not any("copy total" in line for line in steps)


def test_a_counter_that_both_sides_read_is_kept_on_both():
    reader = kernel("reader", "in int32 k; inout int32 y", "*y += *k;")
    body = loop(assign("k", "k + 1"), launch(reader), condition="k < 5")
    made = routine("f", "temporary int32 k = 0; output int32 y = 0", body)
    outcome = Runner(model(made), sanitize=True)()
    assert (outcome["y"], outcome.statistics["bytes_to_device"], outcome.statistics["bytes_to_host"]) == (
        15,
        4,
        4,
    )


def test_an_argument_that_does_not_change_leaves_its_loop_to_the_stencil():
    smear = stencil("smear", "inout float32 y; float32 scale", "y_next = y(1) * scale;")
    members = MEMBERS.replace("output", "inout")
    steps = plan_of(routine("f", members, summing(), loop(launch(smear, scale="1.0 / total"), count="9")))
    assert steps.index("scale = 1.0 / total on the device") < steps.index("advance smear(y, n, *scale) by 9")


@pytest.mark.parametrize("between", ["k + 1", "total"])
@pytest.mark.parametrize("first", ["k", "2"])
def test_an_assignment_does_not_keep_maps_apart(between, first):
    shrink = map_("shrink", SCALING, "y = scale * x;")
    steps = (
        launch(shrink, y="t", scale=first),
        assign("k", between),
        launch(shrink, x="t", scale="1.0 / total"),
    )
    made = routine("f", MEMBERS + "; temporary float32 t[n]; inout float32 k", summing(), *steps)
    assert "as one kernel, never storing t" in plan_of(made)


def test_a_reduce_can_replace_the_argument_of_a_map_that_it_is_fused_with():
    again = launch((first := summing()).kernel, x="y", y="total")
    made = model(routine("f", MEMBERS.replace("temporary", "output"), first, shrinking("total"), again))
    outcome = Runner(made, sanitize=True)(x=X[:40])
    assert (outcome["total"], outcome.statistics["launches"]) == (X[:40].sum() ** 2, 3)


def test_assignments_keep_a_loop_a_graph():
    add = map_("add", "inout int64 y; int64 amount", "y += amount;")
    body = loop(assign("k", "k + 1"), launch(add, amount="2 * k"), count="50", graph=True)
    made = routine("f", "output int64 k = 0; output int64 y[3] = 0", body)
    assert "repeat 50 times as a graph of period 1" in plan_of(made)
    outcome = Runner(made.eContainer(), sanitize=True)()
    assert (outcome["k"], outcome["y"].tolist(), outcome.statistics["bytes_to_device"]) == (50, [2550] * 3, 0)


@pytest.mark.parametrize(
    ("value", "explicit", "words"),
    [
        ("k + t", False, "uses 't'"),
        ("9 / k", False, "only the host can"),
        ("k + 1", True, "changes on the host"),
    ],
)
def test_a_graph_that_an_assignment_prevents_is_explained(value, explicit, words):
    body = loop(assign("k", value), launch(kernel("idle", "")), count="50", counter="t", graph=True)
    (problem,) = problems(routine("f", "inout int64 k", body, explicit=explicit))
    assert (problem.code, words in problem.message) == ("graph", True)


def test_items_of_a_pipeline_are_scaled_and_counted_without_coming_back(any_target):
    steps = source("rows", "x"), summing(), shrinking(), assign("seen", "seen + t"), sink("y", "results")
    members = "input float32 rows[5, 120]; output float32 results[5, 120]; output int64 seen = 0"
    members += "; temporary float32 x[120]; temporary float32 y[120]; temporary float32 total"
    run = Runner(
        model(routine("f", members, pipeline(*steps, counter="t"))), any_target, sanitize=any_target == "cuda"
    )
    outcome = run(rows=(rows := X.reshape(5, 120)))
    scales = (1.0 / rows.sum(1, keepdims=True).astype(float)).astype(np.float32)
    assert (np.array_equal(outcome["results"], scales * rows), outcome["seen"]) == (True, 10)
    assert outcome.statistics["bytes_to_host"] == rows.nbytes * (any_target != "cpu")


def test_explicit_transfers_decide_the_side():
    def made(*steps):
        members = MEMBERS + "; input float32 gain; temporary float32 k; temporary float32 spare = 0"
        ends = transfer("x", "device"), summing(), *steps, shrinking("k"), transfer("y", "host")
        return routine("f", members, *ends, explicit=True)

    assert codes(made(assign("k", "gain / total"))) == ["stale-copy"]
    for value, side in (("gain", "device"), ("total", "host")):
        assert codes(made(transfer(value, side), assign("k", "gain / total"))) == []
        steps = transfer(value, side), assign("spare", "gain / total"), swap("spare", "k")
        assert f"spare = gain / total on the {side}" in plan_of(made(*steps))
        outcome = Runner(model(made(*steps)), sanitize=True)(x=X, gain=np.ones((), np.float32))
        assert np.array_equal(outcome["y"], SCALE * X)


@pytest.mark.parametrize(
    ("buffer", "value", "code", "words"),
    [
        ("array", "1", "rank-mismatch", "only a single value"),
        ("pair", "1", "type-mismatch", "is a struct"),
        ("given", "1", "write-to-input", "is an input"),
        ("k", "", "incomplete", "needs a value"),
        ("k", "0.5", "expression", "is float64, but 'k' is int8"),
        ("k", "300", "expression", "does not fit int8"),
        ("k", "array", "expression", "unknown name 'array'"),
        ("k", "k + 1", "read-before-write", "reads 'k' before"),
    ],
)
def test_a_wrong_assignment_has_one_message(buffer, value, code, words):
    members = "input int8 given; temporary int8 k; temporary int8 array[2]; temporary Pair pair"
    steps = assign(buffer, value), task("use", "in int8 v", v="given")
    (problem,) = problems(struct("Pair", "int8 first"), routine("f", members, *steps))
    assert (problem.code, words in problem.message) == (code, True)


def test_a_large_uint64_does_not_count_as_a_negative_number():
    run = Runner(
        parsed("""
        map show(out b: int64, v: int64) { b = v; }
        routine rest(out b: int64[1], seed: uint64) { show(b, seed % 10); }
        routine branch(out b: int64, seed: uint64) { b = 0; if seed + 1 > 0 { b = 1; } }
        routine halves(out b: int64[n / 2], n: uint64) { inner(b, m = n / 2); }
        routine inner(out b: int64[m]) { show(b, m); }
        """),
        "cpu",
    )
    assert run("rest", seed=2**63 - 1)["b"].tolist() == [7]
    assert run("halves", n=5)["b"].tolist() == [2, 2]
    for name in ("rest", "branch"):
        with pytest.raises(MddError, match=f"{2**64 - 3} does not fit"):
            run(name, seed=2**64 - 3)
