import json

import pytest

from mdd_gpu.importer import report
from mdd_gpu.support.diagnostics import MddError
from support.importing import imported

START = """#include <stdio.h>
#include <stdlib.h>
double a[99][99], b[99][99], x[999], s; int at[999], count;
int next(void) { return ++count; }
void work(int n, double *p) {
"""


def first_loop(folder, text, **options):
    made = imported(folder, f"{START}{text}\n}}", **options)
    return made.loops[0], made.warnings


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "x[i] = x[i - 1];",
            "the iteration i = 1 writes an element of 'x' (line 6) that i = 2 reads (line 6)",
        ),
        ("x[at[i]] = i;", "an index depends on the data"),
        ("x[i] = p[i - n] = p[i];", "an element of 'p'"),
        ("x[i] = s = s / 2 + i;", "'s' carries a value between iterations"),
        ("x[i] = rand();", "it calls rand, whose results depend on the order of the calls (line 6)"),
        ("x[i] = next();", "it calls next, which changes a global variable (line 4)"),
        ('printf("%d", i);', "which does input or output"),
        ("if (x[i] < 0) break; else x[i] = 1;", "a break can end it early (line 6)"),
        ("if (x[i] < 0) return; else x[i] = 1;", "a return can end it early"),
        ("if (x[i] < 0) exit(1); else x[i] = 1;", "which can end the program"),
        ("x[i++] = 0;", "its body changes the counter 'i'"),
        ("{ static int seen; x[i] = seen++; }", "'seen' is static"),
        ("x[i] = (long double)i / 3;", "long double"),
    ],
)
def test_a_loop_that_stays_on_the_host_has_the_reason(tmp_path, body, reason):
    loop, warnings = first_loop(tmp_path, f"for (int i = 1; i < 900; i++) {body}")
    assert (loop.verdict, loop.legal, loop.line, warnings) == ("host", False, 6, [])
    assert reason in loop.reason


@pytest.mark.parametrize(
    ("pragma", "body", "code", "words"),
    [
        (
            "omp parallel for",
            "x[i] = x[i - 1];",
            "race",
            "i = 1 writes an element of 'x' (line 7) that i = 2",
        ),
        ("omp parallel for", "s += x[i];", "race", "update the shared 's' at once"),
        ("mdd stencil", "x[i] = p[2 * i];", "stencil", "an index of 'p' is not 'i' plus a constant offset"),
    ],
)
def test_a_wrong_pragma_gets_a_warning(tmp_path, pragma, body, code, words):
    loop, [warning] = first_loop(tmp_path, f"#pragma {pragma}\nfor (int i = 1; i < n; i++) {body}")
    assert (warning.code, warning.line, loop.warnings) == (code, 7, [warning.message])
    assert words in warning.message
    assert loop.verdict == ("host" if code == "race" else "kernel")


@pytest.mark.parametrize(
    ("head", "is_empty"),
    [("i = 10; i < 5; i++", True), ("i = 4; i >= 5; i--", True), ("i = 4; i < 5; i++", False)],
)
def test_a_loop_that_never_runs_is_said_to_have_no_iterations(tmp_path, head, is_empty):
    loop, _ = first_loop(tmp_path, f"for (int {head}) count += at[i];")
    assert loop.verdict == ("host" if is_empty else "kernel")
    assert ("no iterations" in loop.reason) == is_empty


@pytest.mark.parametrize("update", ["s += x[i];", "s = s * x[i];", "{ *p -= x[i]; at[i] = 1; }"])
def test_a_floating_point_sum_keeps_its_order_unless_it_may_be_regrouped(tmp_path, update):
    text = f"for (int i = 0; i < n; i++) {update}"
    loop, _ = first_loop(tmp_path, text)
    assert (loop.verdict, loop.advice) == ("host", ["--regroup would put it on the device, n in parallel"])
    assert "1 more could with --regroup" in report.summary([loop])
    assert first_loop(tmp_path, text, regroup=True)[0].verdict == "kernel"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("#pragma omp parallel for reduction(+:s)\nfor (int i = 0; i < n; i++) s += x[i];", "kernel"),
        ("for (int i = 0; i < n; i++) s += (long double)x[i] + at[i];", "host"),
        (
            "for (int i = 0; i < 99; i++) { s = 0; for (int j = 0; j < n; j++) s += a[i][j]; x[i] = s; }",
            "kernel",
        ),
    ],
)
def test_regrouping_is_offered_only_where_it_helps(tmp_path, text, verdict):
    loop, _ = first_loop(tmp_path, text)
    assert loop.verdict == verdict
    assert "--regroup" not in report.summary([loop])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("fesetround(FE_UPWARD); for (int i = 0; i < n; i++) x[i] /= 3;", "the program calls fesetround"),
        ("for (int i = 0; i < n; i++) x[i] = log(x[i]); count = errno;", "errno, which log may set"),
        ("#pragma omp parallel for num_threads(next())\nfor (int i = 0; i < n; i++) x[i] = 1;", "a clause"),
    ],
)
def test_a_loop_with_an_effect_that_a_device_lacks_stays_on_the_host(tmp_path, text, reason):
    headers = "".join(f"#include <{name}.h>\n" for name in ("errno", "fenv", "math"))
    [loop] = imported(tmp_path, f"{headers}{START}{text}\n}}").loops
    assert loop.verdict == "host"
    assert reason in loop.reason


def test_a_small_loop_that_walks_across_rows_is_offloaded_with_advice(tmp_path):
    loop, _ = first_loop(tmp_path, "for (int i = 0; i < 99; i++) a[i][0] = 2 * b[i][0];")
    assert (loop.verdict, loop.legal, loop.worth) == (
        "kernel",
        True,
        report.Worth("99", 0.04, False, "400", 42_000, False),
    )
    assert "about 79 ns there, against 5 µs on a GPU (assumed costs)" in loop.advice[0]
    assert loop.advice[1].endswith("along the last axis")
    assert "1 of their kernels would not pay" in report.summary([loop])


def test_threads_follow_the_contiguous_axis_whichever_loop_is_inside(tmp_path):
    made = imported(
        tmp_path, START + "for (int j = 0; j < n; j++) for (int i = 1; i < 9; i++) a[i][j] = i; }"
    )
    assert made.loops[0].worth.is_coalesced
    assert b'indices="i_index, j_index"' in made.files[made.model]


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("x[i][k] * y[k][j]", ""),
        ("x[i][k] * y[j][k]", "values of j are far apart in 'y';"),
        ("x[i][k] * y[(j + 1) % n][k]", "values of j are far apart in 'y';"),
        ("x[i][k] * y[k][at[j]]", "the data decides how close neighbouring threads are in 'y'"),
    ],
)
def test_one_access_that_jumps_is_enough_for_a_kernel_not_to_be_coalesced(tmp_path, value, advice):
    text = f"""double c[99][99], x[99][99], y[99][99]; int at[99];
    void work(int n) {{
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += {value};
    }}"""
    loop = imported(tmp_path, text).loops[0]
    assert loop.worth.is_coalesced == (not advice)
    assert advice in " ".join(loop.advice)


@pytest.mark.parametrize(
    ("pragma", "options", "verdict"),
    [
        ("", {}, "kernel"),
        ("#pragma mdd host", {}, "host"),
        ("", {"kept_on_host": ["program.c:7"]}, "host"),
        ("", {"only_annotated": True}, "host"),
        ("#pragma omp parallel for", {"only_annotated": True}, "kernel"),
    ],
)
def test_the_user_can_opt_out(tmp_path, pragma, options, verdict):
    loop, _ = first_loop(tmp_path, f"{pragma}\nfor (int i = 0; i < n; i++) x[i] = i;", **options)
    assert loop.verdict == verdict


def test_a_saved_report_reads_back_and_a_damaged_one_is_refused(tmp_path):
    made = imported(tmp_path, START + "for (int i = 0; i < n; i++) x[i] = i; }")
    path, content = tmp_path / "report", made.files[report.path_beside(made.model)]
    path.write_bytes(content)
    assert report.load(path).loops == made.loops
    assert list(report.load(path).sources.values()) == [(tmp_path / "program.c").read_text()]
    whole = json.loads(content)
    loops = [
        {**whole["loops"][0], name: value} for name, value in (("line", "6"), ("advice", [1]), ("new", 1))
    ]
    for damaged in [[], {**whole, "format": 3}, *({**whole, "loops": [each]} for each in loops)]:
        path.write_text(json.dumps(damaged))
        with pytest.raises(MddError, match="report"):
            report.load(path)


def test_a_macro_that_names_another_stands_for_the_whole_value(tmp_path):
    macros = "#define BITS 6\n#define ALL (1 << BITS)\n#define KEYS ALL\n"
    made = imported(tmp_path, macros + START + "for (int i = 0; i < KEYS; i++) x[i] = i; }")
    [source] = (text for path, text in made.files.items() if path.name == "program.c")
    assert b"MDD_EXPECT(KEYS == 64 && sizeof" in source
