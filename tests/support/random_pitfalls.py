"""Seeded C programs of the loops that are easy to mistranslate, each beside harmless ones that look alike.

A kind is a function from a random source to the body of a C function, which prints all that it works out.
"""

import random

_START = """#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define SIZE 4500
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define ASKED last
#ifndef __has_feature
#define __has_feature(x) 0
#endif
#define HAS(x) __has_builtin(x)
typedef unsigned word;
static word cells[SIZE], other[SIZE];
static double reals[64], more[64];
static double smaller(double a, double b) { return a < b ? a : b; }
static void start(word seed) {
    int k = 0;
    while (k < SIZE) cells[k] = (seed + k) * 2654435761u >> 20, other[k] = k, k++;
}
static word digest(const word *all) {
    word hash = 0;
    for (int k = 0; k < SIZE; k++) hash = hash * 31 + all[k];
    return hash;
}
typedef struct { word parts[4]; } Quad;
static Quad quad(word first) { return (Quad){{first, 1, 2, 3}}; }
static void add_to(word *to, const word *more) { for (int k = 0; k < 4; k++) to[k] += more[k]; }
static void add_copy(Quad copy) { add_to(cells, copy.parts); }
static void show(word **held) { printf("%u ", (*held)[3]); }
static int level = 3;
static int level_now(void) { return level; }
"""
# The compiler cannot tell the importer these values.
_PARAMETERS = "int one, int n, unsigned minus_one, size_t wide_minus_one, unsigned large"
_ARGUMENTS = "1, 60, -1, -1, 1u << 31"


def pointer_moves(chance):
    moves = ["held = p; p = q; q = r; r = held;", "r = q; q = p;", "held = p; p = q; q = held;", "held = p;"]
    moves += ["older = old; old = now;", "old = next;", ""]
    swap = "spare = now; now = next; next = spare;"
    copy = "memcpy({}, next, sizeof(word) * 64);"
    ending = " ".join(chance.sample([swap, chance.choice(moves)], 2))
    ending = chance.choice([ending] * 4 + [copy.format("third") + copy.format("now")])
    return f"""word *now = cells, *next = other, *third = cells + 100, *spare, *old = third, *older = third;
    const char *p = "p", *q = "q", *r = "r", *held = "held";
    other[0] = cells[0], other[63] = cells[63];
    for (int step = 0; step < {chance.choice([5, 8, 9, 10])}; step++) {{
        for (int i = 1; i < 63; i++) next[i] = now[i - 1] + 3 * now[i + 1] + third[i];
        {ending}
    }}
    printf("%s %s %s %s %u %u", p, q, r, held, old[9], older[9]);"""


def unseen_reads(chance):
    show = 'printf("%d", (int){});'.format
    team = '\n#pragma omp master\nprintf("%d", omp_get_num_threads());'
    readers = [
        f"int kept[last]; {show('sizeof kept')}",
        f"typedef int row[last]; {show('sizeof(row)')}",
        f"int (*rows)[last] = 0; {show('sizeof *rows')}",
        show("((char *)((int (*)[last])cells + 1) - (char *)cells)"),
        f"#pragma omp parallel num_threads({chance.choice(['last', 'ASKED'])})\n{{{team}\n}}",
        f"#pragma omp parallel num_threads(2) if(last > 1)\n{{{team}\n}}",
        f"#pragma omp parallel num_threads(2) private(last)\nlast = 9;\n{show('last')}",
        f"char kept[cells[7] % 50 + 1];\nfor (int i = 0; i < 60; i++) cells[i]++;\n{show('sizeof kept')}",
    ]
    return f"""int last = 1;
    for (int i = 0; i < 60; i++) {{ if (cells[i] % 3 == 0) last = i % 3 + 2; cells[i] *= 2; }}
    {chance.choice(readers)}"""


def compiler_macros(chance):
    tests = ["__GNUC__ >= 5", "defined __clang__", "defined __llvm__", "defined __GCC_IEC_559"]
    tests += ["HAS(__builtin_assume)", "__has_attribute(noclone)", "__has_feature(c_atomic)"]
    value = chance.choice(["__GNUC__", "__GNUC_MINOR__", "DBL_EPSILON * 1e17"])
    return f"""#undef LANES
    #if {chance.choice(tests)}
    #define LANES 8
    #else
    #define LANES 5
    #endif
    for (int i = 0; i < 60; i++) cells[i] = i % LANES + {value};"""


def leaving_rows(chance):
    columns = ["c - 1", "c + 1", "c + width", "c - one", "c + one - 1", "c", "(int)other[c] - 1", "2 * c"]
    rows = chance.choice(["width", "width", "8"])
    written, read = chance.sample([chance.choice(columns), "c"], 2)
    return f"""int width = 7 + one;
    word (*grid)[{rows}] = (void *)cells;
    for (int r = 1; r < 30; r++)
        for (int c = 0; c < width; c++) grid[r][{written}] = grid[r][{read}] * 3 + c;"""


def wrapping(chance):
    indices = [
        "(i << 20) >> 20",
        "i * 1048576 / 1048576",
        "i + 4294967295u",
        "i + minus_one",
        "i - minus_one",
    ]
    indices += ["(i + minus_one * 99) % 4400", "(i + wide_minus_one * 99) % 4400", "i + wide_minus_one"]
    indices += ["(word)(i * 1048576L) / 1048576", "(i + large + large)", "(int)(i + minus_one)", "i + 1"]
    indices += ["(word)(i - 9 * one) < 99 ? i : 0", "(size_t)(i << 20) >> 20", "i + 2 * (word)one"]
    head = chance.choice(
        ["word i = 1; i < 4400", "word i = 1; i < 4340 + n", "word i = 1; i + minus_one < 4400"]
    )
    index = chance.choice(indices)
    bodies = [f"cells[{index}] += i;", f"cells[i] = cells[{index}] + 1;", f"other[i] = cells[{index}];"]
    bodies.append(f"{{ const word *p = cells + 4450; other[i] = *(p - ({index})); }}")
    return f"for ({head}; i++) {chance.choice(bodies)}"


def one_thread(chance):
    clause = chance.choice(["num_threads(1)", "num_threads(one)", "num_threads(2 - one)", "if(!one)", ""])
    pragmas = [
        f"{{\n#pragma omp parallel for {clause}",
        f"#pragma omp parallel {clause}\n{{\n#pragma omp for",
    ]
    more, body = chance.choice(
        [
            ("", "other[cells[i] % 4]++;"),
            ("private(run)", "{ if (i == 0) run = 0; run += cells[i]; other[i] = run; }"),
            ("reduction(+:sum)", "{ sum += cells[i]; other[i] = sum; }"),
            ("", "other[i] = cells[i];"),
        ]
    )
    threads = "" if clause else "omp_set_num_threads(one);"
    return f"""word run, sum = 0; {threads}
    {chance.choice(pragmas)} {more}
    for (int i = 0; i < n; i++) {body}
    }}
    printf("%u", sum);"""


def extremes(chance):
    values = ["NAN", "0.0", "-0.0", "-1", "-2", chance.choice(["1", "-3", "INFINITY", "-INFINITY"])]
    data = " ".join(f"reals[{k}] = {chance.choice(values)};" for k in range(12))
    sign = chance.choice(["<", ">", "<=", ">="])
    forms = [
        f"best = best {sign} x ? best : x;",
        f"best = x {sign} best ? x : best;",
        "best = LARGER(best, x);",
    ]
    forms += [f"if (x {sign} best) best = x;", "best = smaller(best, x);", "best = fmax(best, x + 1);"]
    update = chance.choice(["", "", "if (x != -1) ", "if (i > 99) "]) + chance.choice(forms)
    loops = [
        "for (int i = 0; i < 12; i++) {{ double x = reals[i]; {} }}",
        "for (int i = 11; i >= 0; i--) {{ double x = reals[i]; {} }}",
        "for (int i = 0; i < 4; i++) for (int j = 0; j <= i; j++) {{ double x = reals[3 * i + j]; {} }}",
        "for (int i = 1; i < 11; i++) {{ double x = reals[i]; more[i] = reals[i - 1] + reals[i + 1]; {} }}",
    ]
    return f"""double best = {chance.choice(["NAN", "0.0", "-1.5"])}; {data}
    {chance.choice(loops).format(update)}
    printf("%g", best);"""


def logical_updates(chance):
    guard = chance.choice(["if (cells[i] > 9999) ", "if (i == 17) ", "for (int j = 1; j < one; j++) ", ""])
    update = f"status = status {chance.choice(['&&', '||'])} cells[i] < {chance.choice([0, 2000, 9999])};"
    return f"""{chance.choice(["int", "int", "double", "_Bool"])} status = {chance.choice([7, 7, -2, 0])};
    for (int i = 0; i < n; i++) {{ other[i] = 3; {guard}{update} }}
    printf("%g", (double)status);"""


def ordered_sums(chance):
    updates = ["total += reals[i];", "total = reals[i] + total - 1;", "total *= 1 + reals[i] * 1e-17;"]
    updates.append("\n#pragma omp atomic\nmore[cells[i] % 2] += reals[i];")
    return f"""{chance.choice(["float", "double"])} total = 0.1; more[0] = more[1] = 0.1;
    for (int i = 0; i < n; i++) reals[i] = (i % 2 ? 1e16 : -1e16) * (i % 3 == 0) + cells[i] / 7.0;
    for (int i = 0; i < n; i++) {{ {chance.choice(updates)} }}
    printf("%a %a %a", total, more[0], more[1]);"""


def other_types(chance):
    views = [
        "((unsigned long long *)reals)[3]",
        "*(unsigned long long *)(void *)(reals + 3)",
        "both.bits[3]",
        "(&both)->bits[3]",
    ]
    view = chance.choice(views)
    return f"""static union {{ double values[64]; unsigned long long bits[64]; }} both;
    double *p = {"both.values" if "both" in view else "reals"};
    unsigned long long seen = 0;
    for (int step = 0; step < 3; step++) {{
        for (int i = 0; i < 64; i++) p[i] = step + i / 7.0;
        seen = seen * 3 + {view};
    }}
    printf("%llu", seen);"""


def short_lived_arrays(chance):
    steps = [
        "add_to(cells, (word[]){step, 1, 0, 0});",
        "add_to(cells, (Quad){{step}}.parts);",
        "add_to(cells, quad(step).parts);",
        "add_copy(quad(step));",
        "Quad own = quad(step); add_to(cells, own.parts);",
        "word *held __attribute__((cleanup(show))) = cells; for (int i = 0; i < 16; i++) cells[i] += i;",
    ]
    return "\n".join(f"for (int step = 0; step < 3; step++) {{ {step} }}" for step in chance.sample(steps, 3))


def fine_print(chance):
    counted = "for (i = 0; i < n; i++) other[i] = 2;"
    loops = [
        "reals[2] = -INFINITY; for (int k = 0; k < 8; k++) i += isinf(reals[k]); reals[2] = 0;",
        "cells[0] = 5, cells[1] = 0; for (int k = 0; k < 2; k++) i = i && 12 % cells[k] == 0;",
        *(f"\n#pragma omp {words}\n{counted}" for words in ("parallel for simd", "simd", "parallel for")),
        "\n#pragma omp parallel for private(level)\n"
        "for (int k = 0; k < 8; k++) level = k, other[k] = level + level_now();",
    ]
    chosen = (f'i = -5; {loop} printf("%d ", i);' for loop in chance.sample(loops, 3))
    return "int i; for (int k = 0; k < 8; k++) other[k] += k;\n" + "\n".join(chosen)


KINDS = {
    kind.__name__: kind
    for kind in (
        *(pointer_moves, unseen_reads, compiler_macros, leaving_rows, wrapping, one_thread, extremes),
        *(logical_updates, ordered_sums, other_types, short_lived_arrays, fine_print),
    )
}


def pitfall_program(seeds, kinds=tuple(KINDS)):
    functions, calls = [], []
    for kind in kinds:
        for seed in seeds:
            name, body = f"{kind}_case{seed}", KINDS[kind](random.Random(f"{kind}{seed}"))
            functions.append(f"static void {name}({_PARAMETERS}) {{\n    {body}\n}}")
            calls.append(f'start({seed}); printf("{name}: "); {name}({_ARGUMENTS});')
            calls.append('printf(" %u %u\\n", digest(cells), digest(other));')
    return "\n".join([_START, *functions, "int main(void) {", *calls, "}\n"])
