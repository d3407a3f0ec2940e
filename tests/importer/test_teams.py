"""Parallel regions whose threads do more than share out loops."""

import pytest

from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from support.importing import Ported, imported, wrong_verdicts
from support.random_teams import team_program
from support.tools import slow

START = """#include <omp.h>
int x[99], at[99], own;
#pragma omp threadprivate(own)
static void fill(void) {
#pragma omp for
    for (int i = 0; i < 99; i++) x[at[i]] = i;
}
"""


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    [("cuda", range(10)), *slow(("cuda", range(10, 120)), ("cpu", range(60)), ("opencl", range(20)))],
    indirect=["any_target"],
)
def test_random_regions_print_what_gcc_makes_of_them_and_never_race(tmp_path, any_target, seeds):
    (path := tmp_path / "teams.c").write_text(team_program(seeds))
    program = Ported([path], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert wrong_verdicts(path, program.imported.loops) == []
    assert not result.findings
    assert result.statistics["launches"] >= path.read_text().count("/* kernel */")
    assert program.run(offload="mixed")[0] == wanted


def test_more_random_regions_get_the_right_verdicts(tmp_path):
    made = imported(tmp_path, team_program(range(200, 290)))
    assert wrong_verdicts(tmp_path / "program.c", made.loops) == []
    assert made.warnings == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("#pragma omp parallel\nfill();", "its pragma says"),
        ("fill();", "an index depends on the data"),
        ("#pragma omp parallel\nif (omp_get_thread_num() < 99) fill();", "may not all reach it (line 10)"),
        ("#pragma omp parallel\n{\n#pragma omp parallel\nfill();\n}", "call its function"),
        ("void (*call)(void) = fill;\n#pragma omp parallel\ncall();", "call its function"),
    ],
)
def test_a_shared_loop_in_a_function_depends_on_its_callers(tmp_path, text, reason):
    [loop] = imported(tmp_path, f"{START}void work(void) {{\n{text}\n}}").loops
    assert (loop.verdict == "kernel") == (reason == "its pragma says")
    assert reason in loop.reason


@pytest.mark.parametrize(
    ("clause", "body", "verdict"),
    [
        ("copyin(own)", "x[i] = own;", "kernel"),
        ("", "x[i] = own;", "host"),
        ("copyin(own)", "own += i;", "host"),
    ],
)
def test_a_threadprivate_variable_must_be_alike_in_all_threads(tmp_path, clause, body, verdict):
    loop = f"#pragma omp parallel for {clause}\nfor (int i = 0; i < 99; i++) {body}"
    assert imported(tmp_path, f"{START}void work(void) {{ own = 3;\n{loop}\n}}").loops[1].verdict == verdict


def test_a_loop_that_falls_back_keeps_its_team_and_one_outside_a_region_keeps_its_order(tmp_path):
    (path := tmp_path / "back.c").write_text("""#include <omp.h>
#include <stdio.h>
int x[99], y[99], at[99];
static void shift(int *to, const int *from, int *sum) {
    int part = 0;
#pragma omp for
    for (int i = 0; i < 40; i++) to[2 * i] = from[2 * i] + i, part += i; /* kernel */
#pragma omp atomic
    *sum += part;
}
static void place(void) {
#pragma omp for
    for (int i = 0; i < 99; i++) y[at[i]] += i; /* kernel */
}
int main(void) {
    int sum = 0, k = 0;
    place();
    while (k < 99) at[k] = 98 - k, x[k] = k, k++;
#pragma omp parallel num_threads(3) default(none) shared(x, y, sum)
    {
        place();
        shift(y + 1, x, &sum);
        shift(x, x + 1, &sum);
    }
    printf("%d %d %d %d %d\\n", sum, x[0], x[78], y[0], y[79]);
}""")
    program = Ported([path], tmp_path, "cuda", sanitize=True)
    found, wanted, result = program.run()
    assert (found, wrong_verdicts(path, program.imported.loops)) == (wanted, [])
    assert {finding.code for finding in result.findings} == {"on-host"}


@pytest.mark.parametrize(
    ("opening", "verdict"),
    [
        ("\n{ std::vector<int> &sums = all;", "kernel"),
        ("\n{ std::vector<int> sums(9);", "host"),
        ("\n{ std::vector<int> sums; sums.resize(9);", "host"),
        ("\n{ std::vector<int> &sums = omp_get_thread_num() ? all : other;", "host"),
        ("firstprivate(sums)\n{", "host"),
    ],
)
def test_a_thread_has_its_own_elements_of_a_copied_vector(tmp_path, opening, verdict):
    (path := tmp_path / "own.cpp").write_text(f"""#include <omp.h>
#include <vector>
int at[9], seen[4];
void work(std::vector<int> &all) {{
    std::vector<int> sums(9), other(9);
#pragma omp parallel {opening}
#pragma omp for
    for (int i = 0; i < 9; i++) sums[at[i]] = i;
    seen[omp_get_thread_num()] = sums[3];
}}
}}""")
    [loop] = import_program([path], Options()).loops
    assert loop.verdict == verdict, loop.reason


@pytest.mark.parametrize("wait", ["{\n#pragma omp flush\n}", ";"])
def test_iterations_that_wait_for_each_other_stay_with_their_threads(tmp_path, wait):
    body = f"{{ while (i && !x[at[i - 1]]) {wait}\nx[at[i]] = 1; }}"
    loop = f"#pragma omp parallel for\nfor (int i = 0; i < 99; i++) {body}"
    made = imported(tmp_path, f"{START}void work(void) {{\n{loop}\n}}")
    assert (made.loops[1].verdict, made.warnings) == ("host", [])
    assert "wait for each other" in made.loops[1].reason


def test_a_loop_that_asks_for_its_thread_says_so(tmp_path):
    loop = "#pragma omp parallel for\nfor (int i = 0; i < 99; i++) x[i] = omp_get_thread_num();"
    assert (
        "about the host's threads"
        in imported(tmp_path, f"{START}void work(void) {{\n{loop}\n}}").loops[1].reason
    )


def test_threadprivate_names_one_variable_and_not_all_of_that_name(tmp_path):
    loop = "#pragma omp parallel for\nfor (int i = 0; i < 99; i++) x[i] = own + seed;"
    draw = "int draw(void) { static int seed;\n#pragma omp threadprivate(seed)\nreturn seed++; }\n"
    made = imported(tmp_path, f"{START}{draw}void work(int own, int seed) {{ own++, seed++;\n{loop}\n}}")
    assert made.loops[1].verdict == "kernel"
