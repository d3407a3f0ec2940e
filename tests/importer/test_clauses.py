"""Clauses that give threads their own copies, on a loop, around it and inside it."""

import pytest

from support.importing import Ported, imported, wrong_verdicts

START = """#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BOTH 2
#define LISTED t
#define CLAUSE private(t)
int x[99], y[99], bins[9];
static void add(int *total, int value) { *total += value; }
static void put(int *total, int value) { *total = value; }
"""


def loops_of(folder, *lines):
    text = "\n".join(f"#pragma {line}" if line.startswith(("omp ", "acc ")) else line for line in lines)
    locals_ = "int s = 0, t = 0, j = 0; double d = 0; size_t u = 0;"
    return imported(
        folder, f"{START}double work(int n) {{ {locals_}\n{text}\nreturn s + t + j + d + u; }}"
    ).loops


GATHERING = [
    ("+:s", "add(&s, x[i]);"),
    ("+:s", "s = x[i] ? s + 1 : s;"),
    ("+:s", "x[i] && s++;"),
    ("+:d", "d = fma(x[i], y[i], d);"),
    ("*:d", "d /= x[i];"),
    ("max:s", "s = MAX(MAX(s, x[i]), y[i]);"),
    ("max:u", "u = MAX(u, x[i]);"),
    ("max:s", "if (y[i] && x[i] * 0.5 > s) s = x[i] * 0.5;"),
    ("max:s", "if (x[i]) s = 1;"),
    ("||:s", "s |= x[i];"),
    ("&&:s", "if (x[i]) s = 0;"),
    ("+:bins[:9]", "add(bins + x[i], 1);"),
]
NOT_GATHERING = [
    ("+:s", "{ s += x[i]; y[i] = s; }"),
    ("+:s", "y[s++] = i;"),
    ("+:s", "if (s < 5) s++;"),
    ("+:s", "s = (s + x[i]) % 7;"),
    ("+:s", "s += x[i] * 0.5;"),
    ("+:s", "if (x[i]) s = 1;"),
    ("+:s", "if (x[i] > s) s = x[i];"),
    ("+:s", "put(&s, x[i]);"),
    ("max:s", "add(&s, x[i]);"),
    ("+:d", "d = d / 2 + x[i];"),
    ("+:d", "d = x[i] - d;"),
    ("max:s", "s += x[i];"),
    ("max:s", "if (x[i] < s) s = x[i];"),
    ("|:s", "if (x[i]) s = 1; else s = 2;"),
    ("+:bins[:9]", "bins[x[i]] = 1;"),
    ("+:bins[:9]", "y[i] = bins[x[i]]++;"),
]


def test_a_reduction_is_taken_only_if_the_loop_does_as_its_clause_says(tmp_path):
    cases = [*GATHERING, *NOT_GATHERING]
    lines = (
        f"omp parallel for reduction({clause})\nfor (int i = 0; i < n; i++) {body}" for clause, body in cases
    )
    loops = dict(zip(cases, loops_of(tmp_path, *lines), strict=True))
    assert [case for case in GATHERING if loops[case].verdict != "kernel"] == []
    assert [
        case for case in NOT_GATHERING if "in another way than its clause" not in loops[case].reason
    ] == []


ALL, INNER = "for (int i = 0; i < n; i++)", "for (int k = 0; k < n; k++)"
SUM = ("{ int part = 0;", "omp for", f"{ALL} part += x[i];")


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["acc parallel loop reduction(+:s)", f"{ALL} if (x[i]) y[s++] = i;"], "in another way"),
        (["omp parallel for default(firstprivate)", f"{ALL} y[i] = t = i;"], "default(firstprivate)"),
        (["omp parallel default(private)", "{", "omp for", f"{ALL} y[i] = t; }}"], "left to OpenMP"),
        (["omp parallel for private(LISTED)", f"{ALL} y[i] = t = i;"], "a macro hides"),
        (["omp parallel CLAUSE", "{", "omp for", f"{ALL} y[i] = t; }}"], "left to OpenMP"),
        (
            [
                "omp parallel for",
                f"{ALL} {{ int v = 5;",
                "omp simd private(v)",
                f"{INNER} v = k; y[i] = v; }}",
            ],
            "an inner loop has its own 'v'",
        ),
        (
            [
                "omp parallel for",
                f"{ALL} {{ int v = 5;",
                "omp simd reduction(+:v)",
                f"{INNER} v = k; y[i] = v; }}",
            ],
            "in another way",
        ),
        (["omp parallel", "{ long seed = (long)&seed;", "omp for", f"{ALL} y[i] = seed; }}"], "can differ"),
        (
            ["omp parallel", *SUM, "omp master", "part = 0;", "omp atomic", "s += part; }"],
            "only some threads",
        ),
        (["omp parallel", *SUM, "omp master", "memset(&part, 0, 4);", "}"], "only some threads"),
        (["omp parallel", *SUM, "omp master", "omp atomic", "s += part; }"], "read by itself"),
        (["omp parallel firstprivate(s)", *SUM, "omp atomic", "s += part; }"], "read by itself"),
        (
            ["omp parallel reduction(+:s)", *SUM, "s += part; y[omp_get_thread_num()] = s; }"],
            "read by itself",
        ),
        (
            ["omp parallel", *SUM, "char room[part]; y[omp_get_thread_num()] = sizeof room; }"],
            "read by itself",
        ),
    ],
)
def test_a_loop_whose_result_depends_on_the_copies_of_threads_stays_on_the_host(tmp_path, lines, reason):
    loop = loops_of(tmp_path, *lines)[0]
    assert (loop.verdict, reason in loop.reason) == ("host", True), loop.reason


KEEPS_ITS_ORIGINALS = """
int main(void) {
    int n = 9, i = -1, j = -2, t = -3, at = -4, best = 0, last = 5, sum = 1, any = 7;
    for (int k = 0; k < 99; k++) x[k] = k * 37 % 101;
#pragma acc parallel loop reduction(max:best)
    for (int k = 0; k < 99; k++) if (x[k] > best) { best = x[k]; at = k; } /* kernel */
#pragma acc parallel loop reduction(+:last)
    for (int k = 0; k < 99; k++) if (x[k] > 50) last = 1; /* kernel */
#pragma acc parallel loop reduction(max:sum)
    for (int k = 0; k < 99; k++) sum += x[k]; /* kernel */
#pragma acc parallel loop reduction(||:any)
    for (int k = 0; k < 99; k++) if (x[k] < 0) any = any || y[k]; /* kernel */
#pragma omp parallel for collapse(BOTH)
    for (i = 0; i < n; i++) for (j = i; j < n; j++) y[i * n + j] += 1; /* kernel */
#pragma omp target teams distribute parallel for
    for (i = 0; i < n; i++) for (j = 0; j < 1; j++) y[i] += 2; /* kernel */
#pragma omp target teams distribute
    for (i = 0; i < n; i++) { /* kernel */
#pragma omp parallel for private(t)
        for (j = 0; j < n; j++) { t = i - j; y[i * n + j] += t; }
    }
    int truth = 5, *total = bins;
#pragma omp parallel for reduction(||:truth)
    for (int k = 0; k < x[0]; k++) truth = truth || y[k]; /* kernel */
#pragma omp parallel for reduction(+:total[:1])
    for (int k = 0; k < 99; k++) *total += x[k]; /* kernel */
    printf("%d %d\\n", truth, *total);
    printf("%d %d %d %d %d %d %d %d %d %d\\n", i, j, t, at, best, last, sum, any, y[1], y[9]);
}
"""


def test_kernels_leave_the_variables_as_the_clauses_do(tmp_path):
    (path := tmp_path / "clauses.c").write_text(START + KEEPS_ITS_ORIGINALS)
    program = Ported([path], tmp_path, "cuda")
    found, wanted, _ = program.run(offload="always")
    assert found == wanted
    assert wrong_verdicts(path, program.imported.loops) == []
