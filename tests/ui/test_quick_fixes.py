"""A quick fix gives the program that was meant. Where that cannot be known, there is none."""

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import keys
from mdd_gpu.ui.editing.fixes import apply_fix
from mdd_gpu.ui.editing.transaction import Transaction
from support.texts import diagnostics, parsed, results

HALVE = """map halve(inout x: float32) { x /= 2; }
reduce largest(in values: float32, out result: float32) operator(max);"""


def fixed(text):
    """With the titles of the fixes that it took."""
    application, titles = parsed(text), []
    while problems := diagnostics(application):
        assert problems[0].fix and len(titles) < 20, problems[0].message
        titles.append(problems[0].fix.title)
        elements = {key: element for element, key in keys(application).items()}
        apply_fix(Transaction(application, {}), problems[0].fix, elements)
    return application, titles


def test_loops_whose_conditions_were_unset_run_as_often_as_was_meant():
    application, titles = fixed(
        HALVE
        + """routine r(out x: float32[2] = 16, out y: float32[2] = 16, out z: float32[2] = 16, n: int64 = 3) {
            temp error: float32;
            temp rest: float32;
            temp turns: int64;
            while error > 1.5 { halve(x); largest(x, error); }
            repeat as t while t < 2 && rest > 0 { halve(y); largest(y, rest); }
            while turns < n { halve(z); turns = turns + 1; }
        }"""
    )
    assert titles == [*["Test after each repetition, not before"] * 2, "Start turns as zeros"]
    assert results(application) == {"x": [1, 1], "y": [4, 4], "z": [2, 2]}


def test_a_name_in_a_body_gets_the_value_and_the_type_that_it_has_in_the_routine():
    application, _ = fixed(
        """map k(out y: float64) { y = big + third + sum_so_far + turn; }
        routine r(out y: float64[1], big: int64 = 16777217) {
            const third = 1.0 / 3;
            temp sum_so_far: float64 = 0;
            repeat 2 as turn { sum_so_far = sum_so_far + 10; k(y); }
        }"""
    )
    assert [parameter.name for parameter in application.routines[0].parameters] == ["big"]
    assert results(application) == {"y": [16777217 + 1 / 3 + 20 + 1]}


def test_the_other_fixes_keep_what_the_steps_say():
    application, titles = fixed(
        """kernel count(in x: int32[n], out total: int32[1]) range(n) block(2048) { atomicAdd(total, x[i]); }
        map scale(inout x: int32, by: int32 = 1) { x *= by; }
        map share(in x: int32, out y: float32, part: float32) { y = x * part; }
        routine r(in x: float32[n] = i, out total: int32[1], out y: float32[n], n: int64 = 4, by: int32 = 3)
            transfers(explicit) {
            scale(x);
            count(x, total);
            share(x, y, part = 1 / n);
        }"""
    )
    assert {"Use the default block", "Start total as zeros", "Pass the routine's by"} <= set(titles)
    assert results(application) == {"x": [0, 3, 6, 9], "total": [18], "y": [0, 0.75, 1.5, 2.25]}


@pytest.mark.parametrize(
    ("steps", "title"),
    [
        ("largest(t, y);", "Make t an input"),
        ("copy(x, t) disabled; largest(t, y);", "Enable launch 'copy'"),
    ],
)
def test_data_that_nothing_writes_is_not_made_up(steps, title):
    application, titles = fixed(
        f"""{HALVE} map copy(in x: float32, out y: float32) {{ y = x; }}
        routine r(in x: float32[2], out y: float32) {{ temp t: float32[2]; {steps} }}"""
    )
    assert titles == [title]
    assert not any(buffer.initializer for buffer in application.routines[0].buffers)


def test_a_value_that_is_not_known_is_left_for_the_run_to_ask_for():
    application, _ = fixed("map k(inout x: float32) { x /= scale; } routine r(inout x: float32[2]) { k(x); }")
    assert [(made.name, made.default) for made in application.routines[0].parameters] == [("scale", "")]


def in_routine(steps):
    return f"{HALVE} routine r(inout x: float32[2]) {{ temp e: float32; temp k: int64; {steps} }}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (in_routine("while e > 1 { e = e / 2; }"), "read-before-write"),
        (in_routine("repeat k { halve(x); k = 3; }"), "read-before-write"),
        (in_routine("if e > 1 { halve(x); } largest(x, e);"), "read-before-write"),
        (in_routine("repeat 3 { k = k * 2; }"), "read-before-write"),
        (in_routine("repeat 3 { e = 1.0 / k; k = 2; }"), "read-before-write"),
        ("map k(inout x: float32, alpha: float32) { x *= alpah; }", "body"),
        ("kernel k(out y: float32[n]) { y[idx] = 1; }", "body"),
        ("kernel k(out y: float32[m, n]) { y[row * n + column] = 1; }", "body"),
        ("map k(in x: float32, out y: float32) { y == x; }", "read-before-write"),
        ("kernel k(out y: float32[n]) { __syncthreads(); y[i] = 1; }", "barrier-under-guard"),
        ("kernel k(out y: float32[n]) block(2048) { y[i] = 2047 - threadIdx.x; }", "block-size"),
        ("routine r(inout x: int128[2]) {}", "unknown-type"),
        (
            "map k(inout x: int32) { ++x; } routine r(inout x: float32[2] = 0.5f * i) { k(x); }",
            "type-mismatch",
        ),
        (
            """map k(inout x: float32, alpha: float32 = 1) { x *= alpha; }
            routine r(inout x: float32[2]) { k(x, alpah = 3); }""",
            "dangling-reference",
        ),
    ],
)
def test_there_is_no_fix_that_would_only_hide_the_mistake(text, code):
    found = [problem for problem in diagnostics(parsed(text)) if problem.code == code]
    assert found
    assert [problem.fix for problem in found] == [None] * len(found)


def test_the_editor_applies_one_by_its_key(user):
    user.open(parsed(in_routine("while e > 1 { halve(x); largest(x, e); }")))
    user.press("Ctrl+.")
    loop = user.find(mm.Loop)
    assert (user.problems(), loop.condition, loop.until) == ([], "", "!(e > 1)")
