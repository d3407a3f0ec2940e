"""Seeded C programs whose loops mix histograms, running totals and packed arrays, in any order.

Most orders are none of these: a total that feeds itself, a bin that is read, a count that moves too soon.
"""

import random

_START = """#include <stdio.h>
#define N 70
#define ROOM (3 * N)
#define MAX(x, y) ((x) > (y) ? (x) : (y))
typedef unsigned word;
static word a[ROOM], b[ROOM], c[ROOM], bins[16], total, best, last;
static unsigned char bytes[ROOM];
static int count;
static word peek(int at) { return b[at]; }
static void start(word seed) {
    int k = 0;
    while (k < ROOM) a[k] = (seed + k) * 2654435761u >> 20, b[k] = k * k, c[k] = bytes[k] = k ^ seed, k++;
    total = seed, best = 900, last = 0, count = seed % 3;
}
static void show(const char *name) {
    word hash = 0;
    int k = 0;
    while (k < ROOM) hash = hash * 31 + a[k] * 7 + b[k] * 3 + c[k] + bins[k % 16] + bytes[k], k++;
    printf("%s %u %u %u %u %d\\n", name, hash, total, best, last, count);
}
"""
_HEADS = ("i = 2; i < N; i++", "i = 3; i <= N; ++i", "i = N; i > 1; i--", "i = 2; i < N; i += 2")
_VALUES = ("a[i]", "a[i] % 7", "own", "b[i]", "i", "a[i + 1] ^ own", "peek(i)")
_ODD_VALUES = ("total", "bins[3]", "count", "b[i - 1]", "c[i]", "a[i - 1]")
_TESTS = ("a[i] % 3", "own & 1", "b[i] > 99", "i != 5")
_FAMILIES = {
    "histogram": (
        ["bins[{v} % 16]++;", "if ({t}) bins[({v}) & 15] += 1;", "bins[({v}) % 16] ^= {v};"],
        ["c[i] = {v};", "bins[own % 16]++;", ";"],
        ["bins[({v}) % 16] += {v};", "c[i] = bins[a[i] % 16];", "bins[bins[own % 16] % 16]++;"],
    ),
    "total": (
        ["total += {v};", "if ({t}) total -= {v};", "total = total + own;"],
        ["c[i] = total;", "b[i] = total + own;", "own = total;", "last = total;", "bins[total % 16]++;"],
        ["best = MAX(best, total);", "if (own > best) best = own;", "c[i] += best;", "total ^= 5;"],
    ),
    "recurrence": (
        ["c[i] = c[i - 1] + ({v});", "c[i + 1] += c[i];", "c[i] = MAX(c[i + 1], own);", "c[i] -= c[i - 1];"],
        ["bytes[i] = bytes[i - 1] * 3;", "b[i] = c[i];", "own = c[i];", ";"],
        ["bytes[i] ^= bytes[i - 2] ^ own;", "c[i] = ({v}) + 1;"],
    ),
    "packing": (
        [
            "if ({t}) c[count++] = {v};",
            "if ({t}) {{ b[count] = {v}; bytes[count] = own; ++count; }}",
            "if ({t}) a[count++] = a[i] + 1;",
            "if ({t}) {{ count++; c[count] = {v}; }}",
            "c[count] = {v}; if ({t}) count++;",
            "if ({t}) continue; c[count] = {v}; count += 1;",
        ],
    ),
}
_OTHERS = ("own += {v};", "b[i] = {v};", "last = {v};", "if ({t}) continue;")


def _filled(chance, form):
    values = _ODD_VALUES if chance.random() < 0.15 else _VALUES
    return form.format(v=f"({chance.choice(values)})", t=chance.choice(_TESTS))


def step_program(seeds):
    functions, calls = [], []
    for seed in seeds:
        chance = random.Random(seed)
        groups = [*chance.choice(list(_FAMILIES.values()))]
        groups[2:] = groups[2:] if chance.random() < 0.4 else []
        if chance.random() < 0.25:
            groups.append(chance.choice(list(_FAMILIES.values()))[0])
        groups += [_OTHERS] * chance.randrange(2)
        statements = [_filled(chance, chance.choice(group)) for group in groups]
        chance.shuffle(statements)
        opening, first = chance.choice([("", "word own = a[i] >> 3;"), ("word own;", "own = a[i] / 5;")])
        body = "\n".join([first, *statements])
        functions.append(
            f"static void case{seed}(void) {{ {opening}\nfor (int {chance.choice(_HEADS)}) {{\n{body}\n}}\n}}"
        )
        calls.append(f'start({seed}); case{seed}(); show("case{seed}");')
    return "\n".join([_START, *functions, "int main(void) {", *calls, "}\n"])
