"""Seeded C programs of loops with scratch arrays, fixed elements, byte copies and pointers into arrays.

About half of the loops carry a value between iterations in a way that is easy to miss. All arithmetic is on
unsigned integers, so every order that is right prints exactly the same.
"""

import random

_START = """#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define N 20
typedef unsigned word;
typedef struct { word *cells; int width; } View;
static word in[N][2 * N], out[N][2 * N], lasting[2 * N], ***cube;
static void fill(word *all, int count, word seed) {
    int k = 0;
    while (k < count) all[k] = (seed + k) * 2654435761u >> 20, k++;
}
static word digest(const word *all, int count) {
    word hash = 0;
    while (count--) hash = hash * 31 + all[count];
    return hash;
}
static void put(word *to, int at, word value) { to[at] = value; }
static word get(const View *view, int i, int j) { assert(j >= 0); return view->cells[i * view->width + j]; }
static void set(View view, int i, int j, word value) { view.cells[i * view.width + j] = value; }
static word ***new_cube(void) {
    word ***made = malloc(N * sizeof *made);
    int k = 0;
    while (k < N * 4) {
        if (k % 4 == 0) made[k / 4] = malloc(4 * sizeof **made);
        fill(made[k / 4][k % 4] = malloc(N * sizeof(word)), N, k);
        k++;
    }
    return made;
}
"""


def scratch(chance):
    pick = chance.choice
    declared = pick(
        [
            "word t[2 * N];",
            "word t[n + N];",
            "word *t = malloc(2 * N * sizeof *t);",
            "word *t = lasting;",
            f"word *t = {pick(['lasting + 1', 'out[3]'])};",
        ]
    )
    value, ends = "in[i][j] + j", ["n", "n", "n", "m", "i + 1", "n - i", "in[i][0] % N"]
    write = pick(
        [
            *[f"t[j] = {value};"] * 3,
            f"put(t, j, {value});",
            f"if (in[i][j] % 3) t[j] = {value};",
            f"if (in[i][j] % 3) t[j] = {value}; else t[j] = 1;",
            f"if (j % 2) t[j] = {value};",
            f"{{ if (in[i][j] % 5 == 0) {pick(['continue', 'break'])}; t[j] = {value}; }}",
            f"t[j] = j ? t[j - 1] + {value} : 1;",
            f"t[j] = t[j {pick(['+ 0', '+ 1', '/ 2'])}] + {value};",
            f"switch (in[i][j] % 2) {{ case 0: t[j] = {value}; break; default: out[i][j] = t[j]; }}",
        ]
    )
    end = pick(ends)
    first = f"for (int j = {pick('00001')}; j < {end}; j += {pick('11112')}) {write}"
    if chance.random() < 0.2:
        first = pick([f"memset(t, i, sizeof(word) * ({end}));", f"memcpy(t, in[i], ({end}) * sizeof(word));"])
    index = pick(["j", "j", "j", "j / 2", "j + 1", "N - 1 - j", "0"])
    second = f"for (int j = 0; j < {pick([end, end, *ends])}; j++) out[i][j] += t[{index}];"
    guard = pick(["", "", "", "if (in[i][1] % 2)", "if (i > 2)"])
    skip = pick(["", "", "if (in[i][2] % 2) continue;"])
    parts = pick(
        [f"{guard} {{ {first} {skip} {second} }}"] * 3 + [f"{guard} {first} {second}", f"{second} {first}"]
    )
    later = pick(
        ["", 'printf("%u", digest(t, N));', "for (int i = 0; i < n; i++) t[i] ^= 1, out[i][0] += t[i];"]
    )
    return f"{declared} fill(t, N + 2, 7);\n    for (int i = 0; i < n; i++) {{ {parts} }}\n    {later}"


def elements(chance):
    pick = chance.choice
    bound = pick(
        ["size[0]", "size[one]", "shapes[one].width", "(int)(x[0] % N)", "sizes[1][0]", "(int)(limit[0] % N)"]
    )
    target = pick(["x[n - 1]", "x[m]", "x[0]", "out[one][m]", "lasting[one]", "x[2 * n - 1]"])
    source = pick(["x[i]", "x[i + 1]", "x[N - i]", "out[i][m]", "out[one][i]", "in[i][size[one] - 1]"])
    body = pick(
        [
            f"{target} += {source};",
            f"{target} = {target} ^ {source};",
            f"if ({source} > {target}) {target} = {source};",
            f"{target} = {target} * 3 + {source};",
            f"if (in[i][0] % 2) {target} = {source};",
            f"{target} += 2, out[i][3] = {pick([source, target])};",
            f"x[i] = {source} + 1;",
            f"size[{pick(['i % 2', '1'])}] = 9 - i % 2;",
        ]
    )
    return f"""int size[2] = {{n - 2, m}}, sizes[2][2] = {{{{1, 2}}, {{m, 3}}}};
    View shapes[2] = {{{{0, 1}}, {{0, n - 1}}}};
    word *x = {pick(["lasting", "lasting", "out[1]"])}, *limit = {pick(["x + 3", "&in[0][0]"])};
    *limit = 12;
    for (int i = 0; i < {bound}; i++) {body}
    printf("%d", size[1]);"""


def copies(chance):
    pick = chance.choice
    places = ["out[i]", "&out[i][3]", "out[0] + i * m", "out[i + 1]", "&out[0][2 * i]", "lasting"]
    count = pick(["m", "m + 1", "2", "3", "i", "in[i][0] % 8", "2 * N"])
    to = pick(places)
    source = pick(["in[i]", "in[0] + i", *(["out[N - 1]"] if "i + 1" not in to else ())])
    call = pick(
        [f"memset({to}, i, ({count}) * sizeof(word));", f"memcpy({to}, {source}, sizeof(word) * ({count}));"]
    )
    rest = pick(["", "out[i][1] += i;", "for (int j = 1; j < m; j++) out[i][j] += out[i][j - 1];"])
    return f"for (int i = 0; i < n - 2; i++) {{ {call} {rest} }}"


def pointers(chance):
    pick = chance.choice
    near = ["i", "i", "i - 1", "i - 3", "-i", "i + shift", "(int)(in[i][0] % 7) - 3"]
    plane = ["i", "i", "i", "n - 1 - i", "i / 2", "in[i][0] % N"]
    body = pick(
        [
            f"p[{pick(near)}] += q[{pick(near)}] * 3;",
            f"for (int j = 0; j < m; j++) p[shift + i * {pick(['m', 'm', '(m - 1)'])} + j] += i + j;",
            f"for (int j = 0; j < 4; j++) cube[{pick(plane)}][j][m] += cube[{pick(plane)}][3 - j][one];",
            f"for (int j = 0; j < m; j++) set(a, i, j, get(&{pick('ab')}, i + {pick('001')}, j) * 3);",
        ]
    )
    return f"""word *p = out[2], *q = {pick(["in[3]", "in[3]", "out[9]", "p"])};
    int shift = {pick([-5, 0, 4])} * one;
    View a = {{out[0], {pick(["m", "m + 2", "m - 1"])}}}, b = {{{pick(["in[0]", "in[0]", "out[0]"])}, m}};
    for (int i = 0; i < n - 1; i++) {body}
    printf("%u", digest(cube[3][1], N) + digest(cube[n / 2][2], N));"""


KINDS = {kind.__name__: kind for kind in (scratch, elements, copies, pointers)}


def body_program(seeds, kinds=tuple(KINDS)):
    functions, calls = [], ["cube = new_cube();"]
    for kind in kinds:
        for seed in seeds:
            name, body = f"{kind}_case{seed}", KINDS[kind](random.Random(f"{kind}{seed}"))
            functions.append(f"static void {name}(int one, int n, int m) {{\n    {body}\n}}")
            for sizes in ("19, 11", "6, 9"):
                calls.append(
                    f"fill(in[0], 2 * N * N, {seed}); fill(out[0], 2 * N * N, 5); fill(lasting, 2 * N, 9);"
                )
                calls.append(f'printf("{name}: "); {name}(1, {sizes});')
                calls.append('printf(" %u %u\\n", digest(out[0], 2 * N * N), digest(lasting, 2 * N));')
    return "\n".join([_START, *functions, "int main(void) {", *calls, "}\n"])
