"""Seeded C programs whose parallel regions mix loops with all else that a team can do.

A piece is code that every thread runs, in the region's own text or in a function that it calls. A comment
says of each shared loop where it has to run. Those for the host would print something else if one thread
stood in for all.
"""

import random

_START = """#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#define N 96
typedef unsigned word;
typedef struct { word low, high; } Pair;
static word a[N], b[N], bins[8], by_thread[3], total, best, where, turn, scale, kept, *lent[3];
#pragma omp threadprivate(scale, kept)
static void show(const char *name) {
    word hash = 0;
    int k = 0;
    while (k < N) hash = hash * 31 + a[k] * 7 + b[k] + bins[k % 8] + by_thread[k % 3], k++;
    printf("%s %u %u %u %u\\n", name, hash, total, best, where);
}
static void start(word seed) {
    int k = 0;
    while (k < N) a[k] = (seed + k) * 2654435761u >> 20, b[k] = k, bins[k % 8] = by_thread[k % 3] = 0, k++;
    total = best = where = turn = 0, scale = seed + 2;
}
static int me(void) { return omp_get_thread_num(); }
static void set(word *place, word value) { *place = value; }
"""


def _pragma(words):
    return f"\n#pragma omp {words}\n"


def _loop(body, verdict, clauses=""):
    return f"{_pragma(f'for {clauses}')}for (i = 1; i < N; i++) {body} /* {verdict} */\n"


def plain(chance, _name):
    between = chance.choice(["barrier", "single\ntotal += a[5];", "flush\n#pragma omp barrier"])
    first = _loop("a[i] += 3 * b[i];", "kernel", "nowait" if "single" not in between else "")
    return first + _pragma(between) + _loop("b[i] = a[i - 1] ^ a[i];", "kernel")


def repeated(chance, _name):
    look = chance.choice(["", f"if (t == 2) {{{_pragma('single')}total += a[9];\n}}"])
    steps = _loop("a[i] += b[i - 1] + t;", "kernel") + _loop("b[i] ^= a[i] >> 2;", "kernel")
    return f"for (int t = 0; t < 4; t++) {{{steps}{look}}}"


def redundant(chance, _name):
    value = chance.choice(
        [
            "word k = omp_get_num_threads() + 1;",
            "word k = me(); k = 5;",
            "word k; set(&k, 4);",
            f"word k;{_pragma('single copyprivate(k)')}k = a[3];",
            "word k = scale;",
        ]
    )
    return value + _loop("b[i] += k * scale;", "kernel")


def differing(chance, _name):
    value = chance.choice(
        [
            "word k = me();",
            "word k = 1; if (me() == 1) k = 2;",
            f"word k = 1;{_pragma('master')}k = 2;",
            "word k, *p = &k; k = 0; *p = me();",
            "word k = 0; for (int t = 0; t < me(); t++) k++;",
            "word k = 0; for (int t = 0; t < 3; t++) { k++; if (t == me()) break; }",
            "word k = 0, next = 0; for (int t = 0; t < 2; t++) k = next, next = me();",
            "word k = 0; for (int t = 0; t < 2; t++) { k = me(); if (t) break; k = 0; }",
            "word k = me(); switch (scale % 2) { case 2: k = 0; default: k++; }",
            "word own[2] = {0, me()}, k = own[1];",
            "Pair pair = {0, 0}; pair.low = me(); pair.high = 1; word k = pair.low;",
            "kept = me(); word k = kept;",
            f"word k = 0;{_loop('k = a[i];', 'host')}",
        ]
    )
    if chance.random() < 0.1:
        return "word own[N] = {0}; own[70] = me();" + _loop("b[i] += own[i]++;", "host")
    return value + _loop("b[i] += k;", "host")


def merged(chance, name):
    return chance.choice(
        [
            f"word part = 0;{_loop('part += a[i];', 'kernel', 'nowait')}"
            f"{_pragma('atomic')}total += 2 * part;",
            f"Pair part = {{0, 0}};{_loop('part.low += a[i], part.high ^= i;', 'kernel')}"
            f"{_pragma('critical')}{{ total += part.low; best ^= part.high; }}",
            f"word part = 0;{_loop('if (a[i] > part) part = a[i];', 'kernel')}"
            f"{_pragma('critical')}if (part > best) best = part;",
            f"word own[8] = {{0}};{_loop('own[a[i] % 8]++;', 'kernel')}"
            f"{_pragma('critical')}for (int k = 0; k < 8; k++) bins[k] += own[k];",
            f"word *own = calloc(8, sizeof *own); count_{name}(own);"
            f"for (int k = 0; k < 8; k++) {{{_pragma('atomic')}bins[k] += own[k];\n}} free(own);",
            _loop("total += a[i];", "kernel", "reduction(+:total)"),
        ]
    )


def unmerged(chance, _name):
    summed = "word part = 0;" + _loop("part += a[i];", "host")
    return chance.choice(
        [
            f"{summed}by_thread[me()] = part;",
            f"{summed}{_pragma('critical')}if (part > best) best = part;",
            f"{summed}{_pragma('atomic')}total += part * part;",
            f"{summed}{_pragma('atomic')}total += part / 7;",
            f"{summed}{_pragma('master')}total = part;",
            f"{summed}{_pragma('atomic')}by_thread[me()] += part;",
            f"word k = me(); {summed}{_pragma('critical')}total += k * part;",
            f"{summed}if (me() == 1) {{{_pragma('atomic')}total += part;\n}}",
            "word *mine = by_thread + me();" + _loop("*mine += a[i];", "host"),
            "word own[N] = {0};" + _loop("own[i] = a[i];", "host") + "by_thread[me()] = own[40];",
            "word own[8] = {0}; lent[me()] = own;"
            + _loop("own[a[i] % 8]++;", "host")
            + f"{_pragma('single')}total += lent[1][3];",
            "kept = 0;" + _loop("kept += a[i];", "host") + "by_thread[me()] = kept;",
        ]
    )


def pipeline(chance, _name):
    """Each thread starts when the one before it is done."""
    wait = chance.choice(
        [
            f"word seen; do {{{_pragma('atomic read')}seen = turn;\n}} while (seen != me());",
            f"while (turn != me()) {{{_pragma('flush')}}}",
        ]
    )
    work = _loop("b[i] += 2;", "host", "nowait schedule(static)")
    return f"{wait}{work}{_pragma('flush')}{_pragma('atomic')}turn++;"


def counting(_chance, _name):
    return f"{_pragma('atomic')}where++;" + _loop("b[i] += a[i];", "kernel") + "by_thread[me()] += b[9];"


PIECES = (plain, repeated, redundant, differing, merged, unmerged, counting)


def team_program(seeds):
    functions, calls = [], []
    for seed in seeds:
        chance, parts = random.Random(seed), []
        for number, piece in enumerate([pipeline] if seed % 16 == 7 else chance.sample(PIECES, 2)):
            name = f"{piece.__name__}_{seed}_{number}"
            text = f"{{ int i; {piece(chance, name)}\n}}"
            if f"count_{name}" in text:
                functions.append(
                    f"static void count_{name}(word *to) {{ int i;{_loop('to[a[i] % 8]++;', 'kernel')}}}"
                )
            if chance.random() < 0.5:
                functions.append(f"static void {name}(void) {text}")
                text = f"{name}();"
            parts.append(text + _pragma("barrier"))
        region = _pragma("parallel num_threads(3) copyin(scale)")
        functions.append(f"static void case{seed}(void) {{{region}{{\n{''.join(parts)}}}\n}}")
        calls.append(f'start({seed}); case{seed}(); show("case{seed}");')
    return "\n".join([_START, *functions, "int main(void) {", *calls, "}\n"])
