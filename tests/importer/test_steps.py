"""Histograms, running totals and packed arrays: the steps that they become, and what the programs print."""

import re

import pytest

from support.importing import PROGRAMS, Ported, imported
from support.random_steps import step_program
from support.tools import slow

TALLIES = PROGRAMS / "steps/tallies.c"
STEPS = ("Histogram", "ReduceByIndex", "Scan", "Select")


def step_of(loop):
    return next((step for step in STEPS if f"a {step} " in loop.reason), loop.verdict)


@pytest.mark.parametrize("any_target", ["cpu", *slow(["cuda"], ["opencl"])], indirect=True)
def test_loops_become_the_steps_that_their_comments_name(tmp_path, any_target):
    program = Ported([TALLIES], tmp_path, any_target, sanitize=any_target == "cuda", regroup=True)
    lines = enumerate(TALLIES.read_text().splitlines(), 1)
    wanted = {number: found[1] for number, line in lines if (found := re.search(r"/\* (\w+) \*/", line))}
    assert {loop.line: step_of(loop) for loop in program.imported.loops if loop.line in wanted} == wanted
    for offload in (None, "mixed"):
        found, printed, result = program.run(offload=offload)
        assert found == printed
        assert not result.findings


@pytest.mark.parametrize(
    "body", ["sum += x[i]; y[i] = sum;", "y[i + 1] = y[i] * x[i];", "y[keys[i]] += x[i];"]
)
def test_real_numbers_keep_their_order_unless_asked(tmp_path, body):
    function = f"void f(void) {{ for (int i = 0; i < 99; i++) {{ {body} }} }}"
    text = f"float x[99], y[100], sum; int keys[99];\n{function}"
    [loop] = imported(tmp_path, text).loops
    assert loop.verdict == "host"
    assert loop.advice[0].startswith("--regroup")
    assert step_of(imported(tmp_path, text, regroup=True).loops[0]) in STEPS


@pytest.mark.parametrize(
    ("clause", "body"),
    [
        ("", "sum += x[i]; y[i] = sum;"),
        ("reduction(inscan, * : sum)", "sum += x[i];\n#pragma omp scan inclusive(sum)\ny[i] = sum;"),
        ("firstprivate(sum)", "if (x[i]) y[sum++] = i;"),
        ("", "if (x[i]) y[sum++] = i;"),
        ("", "y[i + 1] = y[i] + x[i];"),
    ],
)
def test_a_pragma_that_means_something_else_makes_no_step(tmp_path, clause, body):
    loop = f"#pragma omp parallel for {clause}\nfor (int i = 0; i < 99; i++) {{\n{body}\n}}"
    [found] = imported(tmp_path, f"int x[99], y[100], sum;\nvoid f(void) {{\n{loop}\n}}").loops
    assert found.verdict == "host"


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    slow(("cpu", range(150)), ("cuda", range(60)), ("opencl", range(100, 140))),
    indirect=["any_target"],
)
def test_random_loops_print_what_gcc_makes_of_them_and_never_race(tmp_path, any_target, seeds):
    (tmp_path / "random.c").write_text(step_program(seeds))
    program = Ported([tmp_path / "random.c"], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert {"Histogram", "Scan", "Select", "host"} <= set(map(step_of, program.imported.loops))
