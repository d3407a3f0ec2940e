"""What the checks say of pipelines, and how the planner splits them and assigns streams."""

import pytest

from mdd_gpu.analysis.overlap import planned_timeline
from mdd_gpu.checks import check
from mdd_gpu.ir.plan import Staged, StreamStep
from mdd_gpu.passes import make_plan
from mdd_gpu.passes.pipelines import span_label, stage_label
from support.models import (
    document,
    kernel,
    launch,
    loop,
    map_,
    model,
    pipeline,
    problems,
    routine,
    sink,
    source,
    source_task,
    task,
)

MEMBERS = (
    "int64 count; input int32 xs[count, 4]; temporary int32 x[4]; temporary int32 y[4]; "
    "temporary int32 z[4] = 0; output int32 ys[count, 4]"
)


def work(name="work", ports="in int32 x; out int32 y", **buffers):
    return launch(map_(name, ports, "y = x;"), **buffers)


def planned(*steps, members=MEMBERS):
    return make_plan(check(document(model(routine("f", members, *steps)))).require_ok()).procedures[0]


def staged(*steps):
    procedure = planned(pipeline(source("xs", "x"), *steps, sink("y", "ys")))
    return next(step for step in procedure.steps if isinstance(step, Staged))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (
            lambda: [source("xs", "x"), pipeline(work(), sink("y", "ys"), count="1")],
            "must stand directly in a pipeline",
        ),
        (
            lambda: [pipeline(work(x="z"), source("xs", "x"), sink("y", "ys"))],
            "must come before the other steps",
        ),
        (
            lambda: [pipeline(source("xs", "x"), source_task("t", "out int32 y[4]"), sink("y", "ys"))],
            "must be the first step",
        ),
        (lambda: [pipeline(work(x="z"), sink("y", "ys"))], "needs a source or a count"),
        (lambda: [pipeline(source("xs", "ys"))], "but an item of 'xs' has rank 1"),
        (
            lambda: [pipeline(source("xs", "x"), sink("x", "ys"), sink("x", "ys"))],
            "another step of the pipeline uses",
        ),
        (
            lambda: [pipeline(source("xs", "z"), sink("z", "ys")), work(x="z")],
            "holds no item once the stream has ended",
        ),
        (lambda: [pipeline(source("xs", "x"), sink("x", "ys"), inFlight="0")], "must be at least 1"),
    ],
)
def test_mistakes(steps, message):
    (error,) = (each for each in problems(routine("f", MEMBERS, *steps())) if each.severity == "error")
    assert message in error.message


def test_a_loop_that_cannot_be_a_graph_says_why():
    step = launch(map_("set", "out int32 y; int64 v", "y = v;"), v="k")
    (warning,) = problems(routine("f", "output int32 y[4]", loop(step, count="9", counter="k", graph=True)))
    assert "not replayed: an argument uses 'k'" in warning.message


def test_data_stays_on_the_device_between_kernels():
    made = staged(launch(kernel("first", "in int32 x[4]; inout int32 z[4]")), work(x="z"))
    assert list(map(stage_label, made.stages)) == [
        "read xs",
        "upload x",
        "first, work",
        "download y",
        "write ys",
    ]
    assert [stage.wait for stage in made.stages] == ["", "", "stream", "stream", "host"]
    assert made.unbatched == "'first' is neither a map nor a reduce"


def test_feedback_from_the_host_joins_the_stages_that_it_spans():
    made = staged(
        work(ports="in int32 x; in int32 z; out int32 y"), task("tune", "in int32 y[4]; out int32 z[4]")
    )
    assert [buffer.name for buffer in made.ties] == ["z"]
    assert list(map(stage_label, made.stages))[-2:] == ["work, tune", "write ys"]


def test_the_planned_timeline_overlaps_items():
    timeline = planned_timeline(planned(pipeline(source("xs", "x"), work(), sink("y", "ys"))))
    starts = {(each.label, each.item): each.start for each in timeline.spans}
    assert starts["upload x", 2] == starts["work", 1] == starts["download y", 0]
    assert not timeline.is_measured


def spelled(*steps):
    members = (
        "input int32 x[4]; input int32 w[4]; temporary int32 a[4]; temporary int32 b[4]; output int32 y[4]"
    )
    steps = planned(*steps, members=members).steps
    return [f"{s.action} {s.number}" if isinstance(s, StreamStep) else span_label(s) for s in steps]


def step(name, reads, writes):
    return launch(kernel(name, "".join(f"in int32 {each}[4]; " for each in reads) + f"out int32 {writes}[4]"))


def test_a_chain_needs_no_stream():
    assert spelled(step("p", "x", "a"), step("q", "a", "y")) == ["upload x", "p", "q", "download y"]


def test_an_upload_overlaps_a_kernel_with_no_event():
    assert spelled(step("p", "x", "a"), step("q", "aw", "y")) == [
        "upload x",
        "p",
        "use 1",
        "upload w",
        "use 0",
        "q",
        "download y",
    ]


def test_a_diamond_needs_one_event():
    assert spelled(step("p", "x", "a"), step("q", "x", "b"), step("r", "ab", "y")) == [
        *("upload x", "p", "record 0", "use 1", "q", "wait 0", "r", "download y", "use 0")
    ]
