"""Edits, without a window."""

import pytest

from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import Document, load
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import keys
from mdd_gpu.ui.editing import clipboard, fixes
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.renaming import assign
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from support import showcase
from support.models import function, kernel, launch, loop, model, routine, task, transfer


def elements(application):
    return {key: element for element, key in keys(application).items()}


def problems(application):
    return check(Document(application)).diagnostics


def renamed(application, key, new, feature="name"):
    assign(Transaction(application, {}), elements(application)[key], feature, new)
    assert problems(application) == ()
    return application


def test_renaming_a_port_leaves_comments_members_and_inner_variables_alone():
    body = 'z[i] = x[i] + threadIdx.x; // x é\n{ float x = 1; z[i] += x; } printf("é x %f", x[0]); assert(x);'
    made = renamed(model(kernel("k", "in float32 x[n]; out float32 z[n]", body)), "kernel.k.x", "w")
    assert made.kernels[0].body == body.replace("x[", "w[").replace("(x)", "(w)")


def test_renaming_a_routine_parameter_reaches_expressions_initialisers_and_host_tasks():
    scale = kernel("scale", "inout float32 x[n]; int64 k", "x[i] *= n + k;")
    steps = (
        launch(scale, k="n / 2"),
        task("a", "inout float32 x[n]", "x[n - 1] = 0;"),
        task("b", "in float32 n[m]", "(void)n[0];", n="x"),
    )
    made = renamed(
        model(routine("f", "int64 n; inout float32 x[n] = n - i", loop(*steps, count="n"))),
        "routine.f.n",
        "size",
    )
    text = dumps(made).decode()
    assert text.count("size") == 2 + 6  # the parameter's ID and name, and its uses
    assert "x[i] *= n + k;" in text
    assert "(void)n[0];" in text


@pytest.mark.parametrize(
    ("make", "key", "feature", "words"),
    [
        (showcase.particles, "function.shifted", "name", "= fresh(ps"),
        (showcase.particles, "struct.Point", "name", 'returns="fresh"'),
        (showcase.particles, "struct.Point.x", "name", "p-&gt;fresh = -p-&gt;fresh"),
        (showcase.control, "routine.f.left", "name", 'count="fresh / 4"'),
        (showcase.control, "routine.f.loop-2", "counter", "100 + fresh"),
    ],
)
def test_renaming_reaches_every_use(make, key, feature, words):
    assert words in dumps(renamed(make(), key, "fresh", feature)).decode()


def test_a_rename_that_would_change_the_meaning_is_refused():
    made = model(kernel("k", "out float32 z[n]; float32 a", "{ float sum = 1; z[i] = sum + a; }"))
    with pytest.raises(RefusedError, match="already uses 'sum'"):
        renamed(made, "kernel.k.a", "sum")


def test_paste_renames_what_clashes_and_shares_what_is_the_same():
    source = load(example_path("conjugate_gradient")).application
    content = clipboard.copy(source, source.routines[0], [*source.routines[0].steps])
    target = load(example_path("custom_dot")).application
    for _ in range(2):
        clipboard.paste(Transaction(target, {}), content, Slot(target.routines[0], "steps"))
        assert problems(target) == ()
    assert [each.name for each in target.functions][:2] == ["block_sum", "block_sum2"]
    assert [each.name for each in target.kernels].count("advance") == 1
    assert "block_sum2(sum)" in elements(target)["kernel.total2"].body


def copying(**given):
    return launch(
        kernel("k", "in float32 x[n]; out float32 y[n]; float32 a = 1", "y[i] = a * x[i];"), **given
    )


XY = "int64 n = 4; input float32 x[n] = i; output float32 y[n]"


@pytest.mark.parametrize(
    "make",
    [
        lambda: routine("f", XY, copying(x=None, y=None)),
        lambda: routine("f", XY, loop(copying(), count="2"), explicit=True),
        lambda: routine("f", XY, transfer("x", "host"), copying(), explicit=True),
        lambda: routine("f", "input double x[m] = 0; input float32 y[m] = 0", copying()),
        lambda: routine("f", "temporary float32 x[2]; output float32 y[2]", copying()),
        lambda: routine("f", "", launch(kernel("my kernel", "float32 a"))),
        lambda: routine(
            "f", "inout bool go = 1", loop(launch(kernel("k", "out bool go")), condition="go"), explicit=True
        ),
        lambda: kernel("k", "out float32 y[n]", "__syncthreads();\nif (i < n) y[i] += 1;"),
        lambda: kernel("k", "out float32 y[n]", "y[i] = 1;", block="4096"),
        lambda: function("g", "float32", "", "return scale;"),
    ],
)
def test_quick_fixes_lead_to_a_model_with_no_problems(make):
    application = model(make())
    assert problems(application)
    for _ in range(8):
        if fix := next((each.fix for each in problems(application) if each.fix), None):
            fixes.apply_fix(Transaction(application, {}), fix, elements(application))
    assert problems(application) == ()
