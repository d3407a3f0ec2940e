"""Seeded C programs that spell the same loops in the many ways of `omp target` and OpenACC.

A comment says of each loop where it has to run. Those that race are for the host, despite any directive.
"""

import random

_START = """#include <stdio.h>
#define N 48
typedef unsigned word;
static word a[N], b[N], grid[N][8], bins[8];
static int at[N];
#pragma omp declare target
#pragma acc routine seq
static word mixed(word value) { return value * 5 + 1; }
#pragma omp end declare target
static void start(word seed) {
    int k = 0;
    while (k < N) a[k] = (seed + k) * 2654435761u >> 20, b[k] = bins[k % 8] = k, at[k] = k * 7 % N, k++;
}
static void show(int seed, word sum, word kept) {
    word hash = 0;
    int k = 0;
    while (k < N) hash = hash * 31 + a[k] * 7 + b[k] + bins[k % 8] + grid[k][k % 8], k++;
    printf("%d: %u %u %u\\n", seed, hash, sum, kept);
}
"""
_MAP = "map(tofrom: a[0:N], b, sum)"
# The directives around a block of loops, and the one on each loop.
_OPENMP = [
    ([f"target {_MAP}", "teams num_teams(4)"], "distribute parallel for"),
    ([f"target teams {_MAP} SUM"], "distribute parallel for simd"),
    ([f"target teams {_MAP} thread_limit(64) SUM"], "distribute NO_SUM"),
    ([f"target teams {_MAP}"], "loop"),
    ([f"target {_MAP} if(target: N > 1)"], "parallel for"),
    ([f"target parallel {_MAP} num_threads(3)"], "for"),
    ([f"target data {_MAP}"], "target teams distribute parallel for"),
    ([f"target data {_MAP}"], "target teams loop nowait depend(inout: a)"),
    (["target enter data map(to: a)"], "target teams distribute"),
]
_OPENACC = [
    (["data copy(a, b[0:N])"], "parallel loop gang vector"),
    (["parallel present(a) async(1)"], "loop gang"),
    (["kernels"], "loop independent"),
    (["enter data copyin(a)", "update device(a)"], "kernels loop independent vector(32)"),
]


def _loops(chance, family):
    """Each with its clauses, and whether only a promise lets it go to the device."""
    return chance.sample(
        [
            ("", "b[i] = mixed(a[i]) + i;", False),
            ("", "b[at[i]] = b[at[i]] * 3 + a[i];", True),
            ("private(t)", "{ t = a[i] / 3; a[i] = t ^ b[i]; }", False),
            ("reduction(+:sum)", "sum += a[i] * b[i];", False),
            ("collapse(2)", "for (int j = 0; j < 8; j++) grid[at[i]][j] = a[i] + j;", True),
            ("", f"{{\n#pragma {family} atomic update\nbins[a[i] % 8] += b[i]; }}", False),
        ],
        2,
    )


def _loop(directive, body, verdict):
    return f"#pragma {directive}\nfor (int i = 0; i < N; i++) /* {verdict} */\n{body}\n"


def with_openmp(chance):
    around, directive = chance.choice(_OPENMP)
    loops = [loop for loop in _loops(chance, "omp") if not ("atomic" in loop[1] and "loop" in directive)]
    if any("teams" in words for words in around):
        del loops[1:]  # teams do not wait for each other, so a second loop would race with the first
    has_sum = any("sum" in clauses for clauses, _, _ in loops)
    text = "".join(f"#pragma omp {words.replace('SUM', 'reduction(+:sum)' * has_sum)}\n" for words in around)
    # A block that changes its copy of a scalar is left to OpenMP, which keeps the original.
    changes_copy = directive == "parallel for" and chance.random() < 0.5
    text += "{\n" + "kept = 9;\n" * changes_copy
    for clauses, body, _ in loops:
        own = directive.removesuffix("NO_SUM") + (
            "" if "NO_SUM" in directive and "sum" in clauses else f" {clauses}"
        )
        text += _loop(f"omp {own}", body, "host" if changes_copy else "kernel")
    return text + "}\n#pragma omp taskwait\n"


def with_openacc(chance):
    around, directive = chance.choice(_OPENACC)
    doubt = chance.choice(["", "", "auto", "seq"])
    directive = directive.replace("independent", "") + f" {doubt}" if doubt else directive
    text = "".join(f"#pragma acc {words}\n" for words in around) + "{\n"
    for clauses, body, needs_promise in _loops(chance, "acc"):
        text += _loop(f"acc {directive} {clauses}", body, "host" if doubt and needs_promise else "kernel")
    racy = ["a[i] = a[(i + 1) % N] + i;", "b[i] = kept = kept * 3 + a[i];", "b[i / 2] = a[i];"]
    return text + _loop(f"acc {directive}", chance.choice(racy), "host") + "}\n#pragma acc wait\n"


def directive_program(seeds):
    functions = []
    for seed in seeds:
        text = (with_openacc if seed % 3 == 0 else with_openmp)(random.Random(seed))
        opening = f"static void case{seed}(void) {{\nword t, sum = 1, kept = 2;\nstart({seed});\n"
        functions.append(f"{opening}{text}show({seed}, sum, kept);\n}}")
    return "\n".join([_START, *functions, "int main(void) {", *(f"case{seed}();" for seed in seeds), "}\n"])
