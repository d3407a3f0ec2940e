"""Extracting a routine and inlining a call: what they write, what that computes, and what they refuse."""

import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import find_all
from mdd_gpu.ui.editing.routines.extracting import extract
from mdd_gpu.ui.editing.routines.inlining import inline
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from support.texts import diagnostics, named, parsed, results
from support.tools import slow

KERNELS = """
map add(inout y: int64, by: int64) { y += by; }
map twice(in x: int64, out y: int64) { y = 2 * x; }
map odd(in x: int64, out y: int64) { if (x % 2) y = x; }
map mix(in x: int64, inout y: int64) { y = 3 * y + x; }
select large(in x: int64, out kept: int64) { return x > 1; }
reduce total(in values: int64, out result: int64);
"""


def extracted(text, first, last, owner=mm.Routine):
    application = parsed(KERNELS + text)
    steps = list(named(application, owner).steps)[first : last + 1]
    return application, extract(Transaction(application, {}), steps, None)


def inline_all(application):
    while calls := find_all(application.routines[0], mm.Call):
        inline(Transaction(application, {}), calls[0], None)
    return application


def roles(routine):
    return {buffer.name: buffer.role.name for buffer in routine.buffers}


def test_roles_follow_from_what_the_steps_do():
    application, call = extracted(
        """routine r(in x: int64[n], out y: int64[n], out z: int64[n] = 7, k: int64 = 2, unused: int64 = 0) {
            const more = k + 1;
            temp t: int64[n];
            twice(x, t);
            add(t, more);
            twice(t, y);
            odd(x, z);
        }""",
        0,
        3,
    )
    assert roles(call.routine) == {"x": "input", "y": "output", "z": "inout", "t": "temporary"}
    assert {parameter.name for parameter in call.routine.parameters} == {"k", "n"}
    assert "t" not in roles(application.routines[0])
    assert diagnostics(application) == ()


def test_what_is_carried_between_repetitions_stays_with_the_caller():
    application, call = extracted(
        """routine r(in x: int64[3] = i, out y: int64[3] = 0) {
            temp u: int64[3] = i;
            temp t: int64[3];
            repeat 2 as turn { add(u, turn); odd(u, t); mix(t, y); add(u, 1); }
        }""",
        0,
        2,
        mm.Loop,
    )
    assert roles(call.routine) == {"y": "inout", "u": "inout", "t": "inout"}
    assert [(argument.parameter.name, argument.value) for argument in call.arguments] == [("turn", "turn")]
    assert results(application) == {"y": [0, 6, 0]}


def test_the_length_of_a_selection_goes_in_and_out_and_back():
    application, call = extracted(
        """routine r(in x: int64[5] = i, out y: int64[5], out sum: int64) {
            temp kept: int64[5];
            large(x, kept);
            twice(kept, y);
            total(y, sum);
        }""",
        1,
        2,
    )
    assert named(call.routine, mm.Buffer, "y").shape == "kept_length"
    assert results(application) == {"y": [4, 6, 8], "sum": 18}
    assert results(inline_all(application)) == {"y": [4, 6, 8], "sum": 18}


def test_explicit_transfers_gain_the_copies_that_the_call_needs():
    application, _ = extracted(
        """routine r(inout x: int64[n]) transfers(explicit) {
            copy x to device; add(x, 1); copy x to host;
        }""",
        0,
        1,
    )
    assert [type(step) for step in application.routines[0].steps] == [mm.Transfer, mm.Call, mm.Transfer]
    assert diagnostics(application) == ()


STREAM = """routine r(in xs: int64[m, 2], out ys: int64[m, 2]) {
    temp x: int64[2];
    pipeline { take x from xs; add(x, 1); put x into ys; }
}"""


@pytest.mark.parametrize(
    ("text", "owner", "reason"),
    [
        (STREAM, mm.Routine, "'xs' is a stream"),
        (STREAM, mm.Pipeline, "has to stay in its pipeline"),
        ("routine r(inout x: int64[2]) { add(x, oops); }", mm.Routine, "fix this first: .*oops"),
        ("routine r(inout x: int64[2]) { add(x, 1) disabled; }", mm.Routine, "enable the steps"),
    ],
)
def test_extraction_is_refused_with_the_reason(text, owner, reason):
    with pytest.raises(RefusedError, match=f"^Not extracted: .*{reason}"):
        extracted(text, 0, 0, owner)


def test_inlining_keeps_apart_what_shares_a_name_and_starts_buffers_anew():
    text = """
    routine r(in x: int64[3] = i, out y: int64[3], out z: int64[3] = 0,
              out count: int64 = 1, m: int64 = 5) {
        temp t: int64[3] = 100;
        repeat 2 as k {
            inner(x, x, y, count, by = count + k, scale = 5.5, n = 3);
            mix(y, z);
        }
        mix(t, z);
        swapped(z, m = 1, k = m);
    }
    routine inner(in a: int64[n], in b: int64[n], out y: int64[n],
                  inout count: int64, by: int64, scale: float32) {
        temp t: int64[n] = 10 * i + n;
        count = count + 10;
        repeat 2 as k { add(t, by + k); }
        odd(a, y);
        mix(b, t);
        mix(t, y);
        task last(inout y: int64[m]) { y[m - 1] *= (int)(2 * scale); }
    }
    routine swapped(inout z: int64[n], m: int64, k: int64) {
        task first(inout z) { z[0] = z[0] * m + k; }
    }"""
    before = results(parsed(KERNELS + text))
    application = inline_all(parsed(KERNELS + text))
    assert diagnostics(application) == ()
    assert results(application) == before


def test_a_librarys_routine_is_inlined_unless_a_name_would_change_its_meaning(tmp_path):
    (tmp_path / "parts.mdd").write_text(
        KERNELS + "const step = 4; routine bump(inout x: int64[n]) { add(x, step); }"
    )
    text = 'use "parts.mdd"; %s routine r(inout x: int64[2] = i) { bump(x); }'
    assert results(inline_all(parsed(text % "", tmp_path / "m.mdd"))) == {"x": [4, 5]}
    with pytest.raises(RefusedError, match="Not inlined"):
        inline_all(parsed(text.replace("= i)", "= i, step: int64 = 1)") % "", tmp_path / "m.mdd"))


@pytest.mark.parametrize(
    ("call", "inner", "reason"),
    [
        ("inner(x, k = turn);", "temp t: int64[k] = 0; add(t, 1);", "the shape of 't'"),
        ("inner(x, k = turn + 1);", "task t(inout x) { x[0] = k; }", "no value until the call"),
        ("inner(x, k = 1);", "task t(inout x) { static int calls; x[0] = ++calls; }", "static variable"),
        ("inner(x, k = 1);", "temp t: int64[n] = rand(); mix(t, x);", "host code"),
        ("if m > 0 { inner(x, k = m); }", "temp t: int64[k - 1] = 0; add(t, 1);", "negative"),
    ],
)
def test_inlining_is_refused_with_the_reason(call, inner, reason):
    application = parsed(
        f"""{KERNELS} routine r(inout x: int64[m]) {{ repeat 2 as turn {{ {call} }} }}
        routine inner(inout x: int64[n], k: int64) {{ {inner} }}"""
    )
    with pytest.raises(RefusedError, match=f"^Not inlined: .*{reason}"):
        inline_all(application)


def test_an_argument_that_can_fail_stays_behind_its_test():
    application = parsed(
        f"""{KERNELS} routine r(inout x: int64[2] = i, m: int64 = 0) {{ if m > 0 {{ inner(x, k = 6 / m); }} }}
        routine inner(inout x: int64[n], k: int64) {{ add(x, k); }}"""
    )
    assert "k = 6 / m;\n" in Model(inline_all(application)).text().partition("if m > 0")[2]


@pytest.mark.parametrize("name", ["conjugate_gradient", *slow(("heat2d",), ("image_filter",))])
def test_an_example_gives_the_same_bits_in_one_routine_and_in_many(name):
    before = results(Model.example(name).application)
    application = inline_all(Model.example(name).application)
    for step in find_all(application.routines[0], mm.Step)[::-2]:
        extract(Transaction(application, {}), [step], None)
    assert [problem for problem in diagnostics(application) if problem.severity == "error"] == []
    assert results(application) == before


def test_each_is_one_step_of_undo_in_the_editor(user):
    user.open("conjugate_gradient")
    before, loop = user.content(), user.find(mm.Loop)
    first, second = list(loop.steps)[:2]
    user.session.select([first, second])
    user.canvas.setFocus()
    user.press("Ctrl+G")
    call = loop.steps[0]
    assert (user.session.selection, list(call.routine.steps)) == ([call], [first, second])
    extracted_only = user.content()
    user.type("project")
    user.press("Return")
    assert (call.routine.name, user.problems()) == ("project", [])
    named_too = user.content()
    user.canvas.setFocus()
    user.press("Ctrl+Shift+G")
    assert user.session.selection == list(loop.steps)[:2]
    assert user.problems() == []
    for content in (named_too, extracted_only, before):
        user.press("Ctrl+Z")
        assert user.content() == content


def test_a_refusal_changes_nothing_and_says_why(user):
    user.open("conjugate_gradient")
    before, steps = dumps(user.session.application), list(user.find(mm.Loop).steps)
    user.session.select([steps[0], steps[2]])
    user.press("Ctrl+G")
    assert "follow each other" in user.window.statusBar().currentMessage()
    assert user.content() == before


def test_disabling_by_key_reports_what_is_then_unset(user):
    user.open("custom_saxpy")
    launch = user.find(mm.Launch)
    user.click(user.title(launch))
    user.press("Ctrl+B")
    assert (launch.disabled, user.problems()) == (True, ["never-written"])
    assert user.window.properties.fields[launch, "disabled"].widget.isChecked()
    user.press("Ctrl+B")
    assert (launch.disabled, user.problems()) == (False, [])
