"""Blocks of omp target, and OpenACC."""

import pytest

from support.importing import Ported, imported, wrong_verdicts
from support.random_directives import directive_program
from support.tools import slow

START = "double x[99], y[99], s; int at[99];\nvoid work(int n) {\n"


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    [("cuda", range(9)), *slow(("cuda", range(9, 100)), ("cpu", range(60)), ("opencl", range(12)))],
    indirect=["any_target"],
)
def test_random_directives_print_what_gcc_makes_of_them_and_never_race(tmp_path, any_target, seeds):
    (path := tmp_path / "directives.c").write_text(directive_program(seeds))
    program = Ported([path], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert wrong_verdicts(path, program.imported.loops) == []
    assert not result.findings
    assert program.run(offload="mixed")[0] == program.run(offload="never")[0] == wanted


def test_more_random_directives_get_the_right_verdicts(tmp_path):
    made = imported(tmp_path, directive_program(range(100, 170)))
    assert wrong_verdicts(tmp_path / "program.c", made.loops) == []


@pytest.mark.parametrize(
    ("directives", "body", "verdict"),
    [
        (["acc parallel loop reduction(+:s)"], "s += x[i];", "kernel"),
        (["acc parallel reduction(+:s)", "acc loop"], "s += x[i];", "kernel"),
        (["acc parallel loop"], "s += x[i];", "host"),
        (["acc kernels"], "y[at[i]] = 1;", "host"),
        (["acc serial loop"], "y[at[i]] = 1;", "host"),
        (["acc parallel loop num_gangs(1)"], "y[at[i]] = 1;", "host"),
        (["acc parallel loop firstprivate(y)"], "y[at[i]] = 1;", "host"),
        (["acc parallel loop private(y)"], "{ y[at[i]] = i; x[i] = y[at[i]]; }", "kernel"),
        (["acc parallel loop"], "{ int k;\n#pragma acc atomic capture\nk = at[0]++; x[k] = i; }", "host"),
        (["omp target"], "x[i] = y[i];", "kernel"),
        (["omp target"], "x[i] = s = y[i];", "host"),
        (["omp target map(from: s)"], "x[i] = s = y[i];", "kernel"),
        (["omp target teams num_teams(2)"], "x[i] += 1;", "host"),
    ],
)
def test_a_directive_promises_only_what_it_says(tmp_path, directives, body, verdict):
    pragmas = "".join(f"#pragma {words}\n" for words in directives)
    [loop] = imported(tmp_path, f"{START}{pragmas}for (int i = 0; i < n; i++) {body}\n}}").loops
    assert loop.verdict == verdict, loop.reason
