"""Select, and buffers whose length depends on the data, against NumPy on every target."""

import functools

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.support.diagnostics import MddError
from support.models import (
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
    select,
    sink,
    source,
    stencil,
    struct,
    swap,
    task,
)
from support.running import Runner

POINT = np.dtype([("weight", "f8"), ("tag", "u1")], align=True)
HIDDEN = ("Item", "item", "tiles")


def positive():
    return select("positive", "in T x; out T y", "return x > 0;", types="T")


def everything():
    keep, add = positive(), reduce("add", "int32")
    thinning = select("thinning", "in int32 x; out int32 y; out int64 m", "return x > 0;", count="m")
    lower = map_("lower", "inout int32 x", "x -= 10;")
    inner = routine("inner", "int64 n; input int32 x[n]; output int32 y[n]", launch(keep))
    in_place = routine(
        "in_place", "int64 n; inout int32 x[n]; temporary int32 y[n]", launch(keep), swap("x", "y")
    )
    given = "int64 n; input int32 x[n]"
    return model(
        struct("Point", "float64 weight; uint8 tag"),
        routine("narrow", f"{given}; int64 room; output int32 y[room]", launch(keep)),
        routine(
            "places",
            "int64 h; int64 w; input Point p[h, w]; temporary int64 at[h, w]; output int64 where[h * w]; "
            "output Point heavy[h * w]; output int64 m",
            launch(map_("number", "out int64 at[h, w]", "at = i * w + j;")),
            launch(
                select(
                    "heaviest",
                    "in int64 at; in Point p; out int64 m; out int64 where; out Point heavy",
                    "return p.weight > 0.5;",
                    count="m",
                )
            ),
        ),
        routine(
            "afterwards",
            f"{given}; temporary int32 y[n]; output int32 total; output int32 steps[n]; "
            "output int32 back[n]; output int32 smooth[n]",
            launch(keep),
            launch(add, x="y", y="total"),
            launch(
                kernel("gaps", "in int32 y[m]; out int32 steps[max(m - 1, 0)]", "steps[i] = y[i + 1] - y[i];")
            ),
            task(
                "reverse",
                "in int32 y[m]; out int32 back[m]",
                "for (int i = 0; i < m; ++i) back[i] = y[m - 1 - i];",
            ),
            launch(map_("copy", "in int32 back; out int32 smooth", "smooth = back;")),
            loop(
                launch(
                    stencil(
                        "blur",
                        "inout int32 smooth",
                        "smooth_next = smooth(-1) + smooth(1);",
                        edges="periodic",
                    )
                ),
                count="3",
            ),
        ),
        routine(
            "worklist",
            "int64 n; inout int32 x[n]; temporary int32 y[n]; temporary int64 m = 1; int64 most",
            loop(launch(lower), launch(thinning), swap("x", "y"), condition="m > 0", count="most"),
        ),
        routine(
            "calling",
            f"{given}; output int32 y[n]; output int32 z[n]",
            call(inner),
            launch(lower, x="y"),
            call(inner, x="y", y="z"),
            launch(lower, x="z"),
            call(in_place, x="z"),
        ),
        routine(
            "by_count",
            f"{given}; temporary int32 y[n]; temporary int64 m; output int32 z[n]",
            launch(thinning),
            launch(kernel("twice", "int64 m; in int32 y[m]; out int32 z[m]", "z[i] = 2 * y[i];"), m="m"),
        ),
        # Generated kernels declare these names too.
        *(struct(name, "int32 value") for name in HIDDEN),
        *(
            routine(
                f"of_{name}",
                f"{given}; temporary {name} boxes[n]; output {name} y[n]",
                launch(map_(f"to_{name}", f"in int32 x; out {name} boxes", "boxes = {x};")),
                launch(
                    select(f"some_{name}", f"in {name} boxes; out {name} y[m]", "return boxes.value > 0;")
                ),
            )
            for name in HIDDEN
        ),
        routine(
            "frames",
            "int64 count; input int32 xs[count, 70]; output int32 sums[count]; temporary int32 x[70]; "
            "temporary int32 y[70] = 0; temporary int32 total; output int32 last[70]",
            pipeline(source("xs", "x"), launch(keep), launch(add, x="y", y="total"), sink("total", "sums")),
            launch(keep, x="y", y="last"),
        ),
    )


@functools.cache
def runner(target):
    return Runner(everything(), target, sanitize=None)


@pytest.fixture
def run(any_target):
    return runner(any_target)


def numbers(*shape):
    return np.random.default_rng(1).integers(-50, 50, shape, np.int32)


def test_the_result_needs_room_only_for_what_is_kept(run):
    x = numbers(9000)
    kept = x[x > 0]
    np.testing.assert_array_equal(run("narrow", x=x, room=len(kept))["y"], kept, strict=True)
    with pytest.raises(
        MddError, match=f"'y' of 'positive' needs a length of {len(kept)}, but .* allows 0 to 10"
    ):
        run("narrow", x=x, room=10)


def test_several_ports_of_any_type_and_rank_go_together(run):
    p = np.zeros((61, 83), POINT)
    p["weight"], p["tag"] = np.random.default_rng(2).random(p.shape), numbers(*p.shape)
    result = run("places", p=p)
    np.testing.assert_array_equal(result["where"], np.flatnonzero(p["weight"] > 0.5), strict=True)
    assert result["heavy"].tolist() == p[p["weight"] > 0.5].tolist()
    assert result["m"] == len(result["where"])


@pytest.mark.parametrize("x", [numbers(5000), np.int32([-1, 4]), np.int32([-1]), np.int32([])], ids=len)
def test_later_steps_see_the_length(run, x):
    result, kept = run("afterwards", x=x), x[x > 0]
    smooth = kept[::-1]
    for _ in range(3):
        smooth = np.roll(smooth, 1) + np.roll(smooth, -1)
    assert result["total"] == kept.sum()
    for name, expected in {"steps": np.diff(kept), "back": kept[::-1], "smooth": smooth}.items():
        np.testing.assert_array_equal(result[name], expected, strict=True)


def test_a_loop_works_its_list_off(run):
    x = numbers(1500)
    results = {most: run("worklist", x=x, most=most) for most in (0, 3, 1000)}
    np.testing.assert_array_equal(results[0]["x"], x)
    np.testing.assert_array_equal(results[3]["x"], x[x > 30] - 30)
    assert results[1000]["x"].shape == (0,)


def test_lengths_pass_through_calls(run):
    x = numbers(3000)
    result = run("calling", x=x)
    np.testing.assert_array_equal(result["y"], x[x > 0] - 10)
    np.testing.assert_array_equal(result["z"], x[x > 20] - 20)


def test_the_count_can_stand_for_the_length(run):
    x = numbers(300)
    np.testing.assert_array_equal(run("by_count", x=x)["z"], 2 * x[x > 0])


def test_structs_can_have_the_names_of_a_kernels_variables(run):
    x = numbers(300)
    for name in HIDDEN:
        np.testing.assert_array_equal(run(f"of_{name}", x=x)["y"]["value"], x[x > 0])


def test_the_model_has_no_warning():
    assert check(document(everything())).diagnostics == ()


def test_each_item_of_a_pipeline_has_its_own_length(run):
    xs = numbers(9, 70)
    result = run("frames", xs=xs)
    np.testing.assert_array_equal(result["sums"], (xs * (xs > 0)).sum(axis=1))
    np.testing.assert_array_equal(result["last"], xs[-1][xs[-1] > 0])


def test_only_what_is_kept_is_copied():
    x = numbers(9000)
    statistics = runner("cuda")("narrow", x=x, room=9000).statistics
    assert statistics["bytes_to_host"] == x[x > 0].nbytes + 8  # and its length


def test_python_gets_the_length():
    x, chosen = numbers(500).astype(np.float32), Model.load(example_path("select"))
    for result in (
        chosen.run({"x": x, "threshold": 7}, target="cpu"),
        chosen.compile(target="cpu")({"x": x, "threshold": 7}),
    ):
        np.testing.assert_array_equal(result["kept"], x[x > 7], strict=True)


@pytest.mark.parametrize(
    ("members", "features", "words"),
    [
        ("inout int32 x", {}, "no inout ports"),
        ("in int32 x; out int32 y; out int32 z", {}, "an in port for each"),
        ("in int32 x; out int64 y", {}, "gets elements of 'x'"),
        ("in int32 x; out int32 y[2, 2]", {}, "has one axis"),
        ("in int32 x; out int32 y", {"count": "z"}, "no out port"),
        ("in int32 x; out int32 y; out int32 z", {"count": "z"}, "a single int64"),
    ],
)
def test_ports_that_make_no_select(members, features, words):
    (problem,) = problems(select("choose", members, "return x > 0;", **features))
    assert (problem.code, words in problem.message) == ("pattern", True), problem.message


def test_what_cannot_follow_a_length_is_refused():
    def after(members, *steps):
        return codes(
            routine(
                "r", f"int64 n; input int32 x[n]; temporary int32 y[n]; {members}", launch(positive()), *steps
            )
        )

    pairs = kernel("pairs", "in int32 y[m]; out int32 z[m, m]", "z[i * m + j] = y[i] * y[j];")
    assert after("output int32 z[n, n]", launch(pairs)) == ["data-length"]
    rows = pipeline(source("y", "one"), sink("one", "z"))
    assert after("temporary int32 one; output int32 z[n]", rows) == ["data-length"]
    assert after("", task("show", "in int32 y[n]", 'printf("%d", y[0]);')) == ["data-length"]
    assert after("inout int32 z[n]", launch(map_("add", "in int32 y; inout int32 z", "z += y;"))) == [
        "data-length"
    ]
    some = "in int32 y; out int32 z", "if (y % 2) z = y;"
    assert after("output int32 z[n] = 7", launch(map_("odd", *some))) == []
    assert after("output int32 z[n] = 7", loop(launch(map_("odd", *some)), count="2")) == ["data-length"]
