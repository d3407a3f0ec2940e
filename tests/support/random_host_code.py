"""Seeded C programs in which kernels alternate with host code that uses the same arrays in many ways."""

import random

_START = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define N 96
typedef unsigned word;
typedef struct { word *cells, total; } Holder;
static word fixed[N], table[4][N / 4], single, *shared;
static void mix(word *to, const word *from, int n) {
    for (int i = 0; i < n; i++) to[i] = 3 * to[i] + from[i];
}
static void tail(word *to, int first) { for (int i = first; i < N; i++) to[i] += i; }
static int back = -1;
static void shifted(word *to, int first) {
    for (int i = first; i < first + N; i++) if (i % 3) to[i] += i;
    for (int i = first + 1; i < first + 4; i++) to[i] += 2 * to[i - 1];
    for (int i = first; i < first + N; i++) to[i] ^= 5;
}
static void turn(word *to, const word *from) {
    for (int i = 1; i < N - 1; i++) to[i] = from[i - 1] + from[i + 1];
}
static word total(const word *all) { word sum = 0; for (int i = 0; i < N; i++) sum += all[i]; return sum; }
static void in_rows(word **rows) {
    for (int y = 0; y < 2; y++) for (int x = 0; x < N; x++) rows[y][x] ^= x + y;
}
static void named(void) { for (int i = 0; i < N; i++) fixed[i] += table[i % 4][i / 4] + 1; }
static word digest(const word *all) {
    word hash = 0; int k = N; while (k--) hash = hash * 31 + *all++; return hash;
}
static void chain(word *all) { for (int i = 1; i < N; i++) all[i] += all[i - 1]; }
static void poke(word *all, int k) { word *at = all + k; *at += 5; }
static void poke_shared(int k) { poke(shared, k); }
static void poke_held(Holder *holder, int k) { holder->cells[k] ^= 9; }
static void redirect(word **pointer, word *to) { *pointer = to; (*pointer)[1]++; }
static void with_local(word *to, word seed) {
    word own[N];
    int k = N;
    while (k--) own[k] = seed + k;
    mix(own, to, N);
    mix(to, own, N);
}
static void with_block(word *to) {
    word *own = calloc(N, sizeof(word));
    own[7] = to[9];
    mix(own, to, N);
    mix(to, own, N);
    free(own);
}
static word early(word *to, int k) {
    tail(to, k);
    if (to[k] % 2) return to[N - 1];
    tail(to, 0);
    return total(to);
}
"""
_OPENING = """word *a = malloc(N * sizeof(word)), *b = malloc(N * sizeof(word));
    word *pool = malloc(2 * N * sizeof(word));
    word *c = pool, *d = pool + N, *p = a, *q = b, *spare, local[N], seen = 0, *rows[2] = {a, d};
    Holder holder = {b, 0};
    int k = N;
    while (k--) a[k] = k, b[k] = k * k, c[k] = 7 * k, d[k] = k ^ 21, local[k] = fixed[k] = k % 9;
    shared = c;"""
_ARRAYS = ("a", "b", "c", "d", "fixed", "local")
_LAUNCHES = """mix({x}, {y}, N);
mix({x} + 8, {y} + 40, {k} % 50);
mix(p, q, N);
tail({x}, {k});
shifted({x} + back * {k}, {k});
turn({x}, {y});
seen += total({x});
{x}[{k}] = total({y});
{x}[{k}] = total({x});
single = total({x}), mix({y}, &single, 1);
in_rows(rows);
named();
with_local({x}, {y}[{k}]);
with_block({x});
seen += early({x}, {k});
tail(holder.cells, {y}[{k}] % N);""".splitlines()
_ON_HOST = """seen = seen * 7 + {x}[{k}];
{x}[{k}] += {y}[N - 1 - {k}];
{x}[{y}[{k}] % N]++;
k = {k}, {x}[k] = seen;
*{x} ^= p[{k}];
seen += digest({x});
chain({x});
poke({x}, {k});
poke(seen % 2 ? {x} : {y}, {k});
poke_shared({k});
poke_held(&holder, {k});
shared = {x};
holder.cells = {x};
spare = p; p = q; q = spare;
redirect(&shared, {x});
memcpy({x}, {y}, {k} * sizeof(word));
memset({x} + {k}, 1, sizeof(word));
rows[{k} % 2][{k}]--;
table[1][{k} % 24] = {x}[3];
single++, mix({x}, &single, 1);
for (k = 0; k < N; k += 3) seen = 3 * seen + {x}[k]++;
{{ word *end = {x} + N; end[-1]++; }}
(void)clock();
printf("%u ", {x}[{k}]);""".splitlines()
_AROUND = """for (int step = 0; step < 3; step++) {{ {inner} }}
for (int step = 0; step < 1 + {x}[{k}] % 3; step++) {{ {inner} }}
{{ int left = 3; while (left-- > {x}[{k}] % 2) {{ {inner} }} }}
if ({x}[{k}] % 2) {{ {inner} }} else {single}
if (total({x}) % 2) {single} else {{ {inner} }}
switch ({x}[{k}] % 4) {{ case 0: {single} case 1: case 2: {inner} break; default: {single} }}""".splitlines()


def _statement(chance, depth):
    x, y = chance.sample(_ARRAYS, 2)
    words = {"x": x, "y": y, "k": chance.randrange(96)}
    kind = chance.choice([_LAUNCHES, _LAUNCHES, _ON_HOST, _ON_HOST, _ON_HOST, *[_AROUND] * (depth > 0)])
    if kind is _AROUND:
        words["inner"] = "\n        ".join(_statement(chance, depth - 1) for _ in range(chance.randint(2, 6)))
        words["single"] = chance.choice(
            [form for form in _LAUNCHES + _ON_HOST if form.count(";") == 1]
        ).format(**words)
    return chance.choice(kind).format(**words)


def host_code_program(seeds):
    cases = []
    for seed in seeds:
        chance = random.Random(seed)
        statements = [_OPENING, *(_statement(chance, 2) for _ in range(24))]
        statements += (f'printf("%u ", digest({name}));' for name in _ARRAYS)
        statements.append('printf("%u\\n", seen), free(a), free(b), free(pool);')
        cases.append(f"static void case{seed}(void) {{\n    " + "\n    ".join(statements) + "\n}\n")
    calls = "".join(f"    case{seed}();\n" for seed in seeds)
    return f"{_START}{''.join(cases)}int main(void) {{\n{calls}}}\n"
