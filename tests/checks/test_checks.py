import re
from pathlib import Path

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.checks.codes import CODES
from mdd_gpu.model.loading import loads
from mdd_gpu.model.saving import dumps
from support.models import (
    branch,
    call,
    codes,
    function,
    kernel,
    launch,
    loop,
    model,
    problems,
    routine,
    struct,
    swap,
    task,
    transfer,
)
from support.tools import ROOT

XY = "int64 n; input float32 x[n]; output float32 y[n]"


def copy(ports="in float32 x[n]; out float32 y[n]"):
    return kernel("copy", ports)


def f(members, *steps, **options):
    return routine("f", members, *steps, **options)


def recursive():
    first, second = routine("first", ""), routine("second", "")
    first.steps.append(call(second))
    second.steps.append(call(first))
    return first


def nested(depth):
    return loop(*([nested(depth - 1)] if depth > 1 else []), count="1")


def up():
    return transfer("x", "device")


def down():
    return transfer("y", "host")


# The code, words of the message, and a model with that one mistake.
MISTAKES = [
    ("body", "for a table", lambda: f("input float32 w[2] = 0.25f, 0.5f")),
    ("bad-name", "not a C name", lambda: kernel("my kernel", "")),
    ("bad-name", "not a C name", lambda: f("input float32 größe")),
    ("bad-name", "needs a name", lambda: kernel("", "")),
    ("reserved-name", "C++ keyword", lambda: kernel("k", "in float32 new[n]", "new[0];")),
    ("reserved-name", "built into CUDA", lambda: kernel("k", "in float32 x[warpSize]")),
    ("reserved-name", "macro", lambda: struct("S", "int32 errno")),
    ("reserved-name", "keyword", lambda: f("", loop(count="1", counter="for"))),
    ("duplicate-name", "already has", lambda: f("int64 n; input float32 n")),
    ("duplicate-name", "'x' in indices", lambda: kernel("k", "out float32 x[n]", indices="x")),
    ("duplicate-name", "'i' in indices", lambda: kernel("k", "out float32 x[n]; int32 i", "x[i] = 0;")),
    ("unknown-type", "did you mean 'float64'", lambda: f("input double x")),
    ("expression", "unknown name 'm'", lambda: f("int64 n; input float32 x[m]")),
    ("expression", "not an integer", lambda: f("float32 n; input float32 x[n]")),
    ("expression", "at least 0", lambda: f("input float32 x[1 - 2]")),
    ("expression", "does not fit uint8", lambda: f("uint8 n = 256")),
    ("expression", "is float64, but 'k' is int32", lambda: f("", launch(kernel("k", "int32 k"), k=1.5))),
    ("expression", "not a constant", lambda: kernel("k", "out float32 x[n]", block="n")),
    ("incomplete", "count or a condition", lambda: f("", loop())),
    ("incomplete", "kernel is not chosen", lambda: f("", mm.Launch())),
    ("incomplete", "at least one field", lambda: struct("S", "")),
    ("unbound-port", "port 'x' has no buffer", lambda: f(XY, launch(copy(), x=None))),
    ("missing-argument", "'a' has no value", lambda: f("", launch(kernel("k", "float32 a")))),
    (
        "type-mismatch",
        "is float32, but port 'x' is int32",
        lambda: f(XY, launch(copy("in int32 x[n]; out float32 y[n]"))),
    ),
    ("rank-mismatch", "rank 1", lambda: f(XY, launch(copy("in float32 x[m, n]; out float32 y[n]")))),
    (
        "shape-mismatch",
        "is n, but port 'y' needs n + 1",
        lambda: f(XY, launch(copy("in float32 x[n]; out float32 y[n + 1]"))),
    ),
    (
        "shape-mismatch",
        "is 2, but buffer 'b' needs 3",
        lambda: f("inout int8 a[2]; inout int8 b[3]", swap("a", "b")),
    ),
    ("conflicting-ports", "both 'x' and 'y'", lambda: f("inout float32 x[2]", launch(copy(), y="x"))),
    (
        "write-to-input",
        "'y', which is an input",
        lambda: f("input float32 x[2]; input float32 y[2]", launch(copy())),
    ),
    (
        "read-before-write",
        "reads 'x' before",
        lambda: f("temporary float32 x[2]; output float32 y[2]", launch(copy())),
    ),
    (
        "read-before-write",
        "reads 'go' before",
        lambda: f("temporary bool go", loop(task("t", "out bool go"), condition="go")),
    ),
    ("never-written", "nothing writes", lambda: f(XY)),
    ("stale-copy", "reads 'x' on the device", lambda: f(XY, launch(copy()), down(), explicit=True)),
    ("stale-copy", "not copied back", lambda: f(XY, up(), launch(copy()), explicit=True)),
    (
        "stale-copy",
        "reads 'x' on the device",
        lambda: f(
            "inout float32 x[2]",
            up(),
            loop(launch(copy("in float32 x[n]")), task("t", "out float32 x[n]"), count="2"),
            explicit=True,
        ),
    ),
    ("block-size", "2,048 threads", lambda: kernel("k", "out float32 x[m, n]", block="32, 64")),
    ("block-size", "limit is 64", lambda: kernel("k", "out float32 x[l, m, n]", block="128, 1, 1")),
    ("launch-shape", "have 2 and 1", lambda: kernel("k", "out float32 x[n]", block="16, 16")),
    (
        "shared-memory",
        "49,156 bytes",
        lambda: kernel("k", "shared float32 a[12288]", "__shared__ int b;\nb = a[0];\na[1] = b;"),
    ),
    ("constant-memory", "65,540 bytes", lambda: f("input int32 a[16384] @constant; input int32 b @constant")),
    ("constant-memory", "constant shape", lambda: f("int64 n; input int32 a[n] @constant")),
    (
        "constant-memory",
        "it changes 'y'",
        lambda: f("input float32 x[2]; output float32 y[2] @constant", launch(copy())),
    ),
    ("recursion", "first -> second -> first", recursive),
    ("recursion", "contains itself", lambda: struct("S", "S inner")),
    ("too-deep", "16 deep", lambda: f("", nested(17))),
]
WARNINGS = [
    ("endless-loop", "no count", lambda: f("input bool go", loop(condition="go"))),
    ("missing-argument", "takes its default", lambda: f("int8 a", launch(kernel("k", "int8 a = 1")))),
    (
        "launch-shape",
        "runs over 'x'",
        lambda: kernel("k", "in int8 x[n]; inout int32 h[m]", "atomicAdd(&h[x[i]], 1);"),
    ),
    ("discarded-data", "writes all of it", lambda: f(f"{XY} = 7", launch(copy()))),
    ("discarded-data", "starts with", lambda: f(XY.replace("output", "inout"), launch(copy()))),
    ("needless-copy", "already up to date", lambda: f(XY, up(), up(), launch(copy()), down(), explicit=True)),
    ("needless-copy", "nothing reads", lambda: f("inout float32 x", up(), explicit=True)),
    ("never-written", "on some paths", lambda: f(XY, branch("n > 1", [launch(copy())]))),
    ("block-size", "no multiple of 32", lambda: kernel("k", "out float32 x[n]", block="100")),
    (
        "read-before-write",
        "may read 't'",
        lambda: f(
            "temporary float32 t",
            loop(
                branch("s > 0", [task("a", "in float32 t")]),
                task("b", "out float32 t"),
                count="2",
                counter="s",
            ),
        ),
    ),
]


@pytest.mark.parametrize(
    ("severity", "code", "words", "make"),
    [*(("error", *case) for case in MISTAKES), *(("warning", *case) for case in WARNINGS)],
)
def test_one_mistake_gives_one_message(severity, code, words, make):
    found = problems(make())
    assert [(each.severity, each.code) for each in found] == [(severity, code)]
    assert words in found[0].message
    assert found[0].line > 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: f(XY, up(), launch(copy()), down(), explicit=True),
        lambda: f(XY, loop(launch(copy()), count="2")),
        lambda: f(XY, branch("n > 1", [launch(copy())], [task("t", "out float32 y[n]")])),
        lambda: f("input float32 x[2]", launch(copy("in float32 x[n]; in float32 y[n]"), y="x")),
        lambda: f(
            "int64 n; input int8 x[2 * (n + 1)]; input int8 y[n]",
            launch(copy("in int8 x[n + 2 + n]; in int8 y[n]")),
        ),
        lambda: kernel("k", "out float32 c[l, m, k]"),
        lambda: function("min", "int32", "int32 a", "return a;"),
    ],
)
def test_correct_models_are_left_alone(make):
    assert problems(make()) == ()


def test_all_problems_come_at_once_in_file_order():
    broken = kernel("k", "in float32 x[n]; out float32 y[n]", "y[i] = z;", block="2000")
    made = f("input int32 x[2]; output float32 y[2]; output flaot32 w", launch(broken))
    assert codes(made) == ["block-size", "body", "unknown-type", "never-written", "type-mismatch"]


def test_a_dangling_reference_opens_is_reported_and_is_saved_again():
    text = dumps(model(f(XY, launch(copy())))).replace(b'kernel="kernel.copy"', b'kernel="gone"')
    opened = loads(text)
    (found,) = check(opened).diagnostics
    assert found.code == "dangling-reference"
    assert b'kernel="gone"' in text.splitlines()[found.line - 1]
    assert dumps(opened.application) == text


@pytest.mark.parametrize("name", ["missing.c", "../outside.c", "/etc/x.h", "a.txt", 'a".c'])
def test_host_sources_must_be_plain_files_beside_the_model(name):
    assert codes(hostSources=[name]) == ["host-source"]


def test_the_manual_lists_exactly_the_codes_of_the_checks():
    section = (ROOT / "docs/checks.md").read_text().partition("## Other codes")[0]
    assert set(re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)) == CODES


@pytest.mark.parametrize(
    ("value", "severity", "meant"),
    [
        ("1 / n", "error", "1.0 / n"),
        ("2 / 3", "error", "2.0 / 3"),
        ("0.5 * (1 / (n / 2))", "error", "0.5 * (1.0 / (n / 2.0))"),
        ("n > 1 ? 1 / (n - 1) : 0", "error", "n > 1 ? 1.0 / (n - 1) : 0"),
        ("sqrt(n / (n + 1))", "warning", "sqrt(1.0 * n / (n + 1))"),
        *((value, "", "") for value in ("1.0 / n", "4 / 2", "n / 2 % 3", "n / 2 > 3 ? 1 : 2")),
    ],
)
def test_a_quotient_of_integers_for_a_real_parameter(value, severity, meant):
    def found(text):
        return problems(f("int64 n", launch(kernel("k", "float32 h; int32 m"), h=text, m="1 / n")))

    expected = [("integer-division", severity, meant)] if severity else []
    assert [(each.code, each.severity, each.fix.value) for each in found(value)] == expected
    assert found(meant or value) == ()


def test_values_that_are_kept_must_be_up_to_date():
    def found(*copies):
        sift = kernel("sift", "in float32 x[n]; out float32 y[n]", "if (x[i] > 0) y[i] = 1;")
        return problems(f(f"{XY} = 7", up(), *copies, launch(sift), down(), explicit=True))

    (stale,) = found()
    assert (stale.code, stale.fix.title) == ("stale-copy", "Copy y to the device")
    assert found(transfer("y", "device")) == ()


def test_an_unlaunched_map_is_checked_though_a_port_has_the_name_of_an_index():
    assert not check(loads(b"map f(in k: float32, out y: float32) { y = k + nothing; }", Path("m.mdd"))).ok
