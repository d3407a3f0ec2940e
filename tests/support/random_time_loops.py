"""Seeded C programs of time loops, with steps in functions, time levels, swaps and copies in any order.

Many only look as if their steps could be joined. All arithmetic is on unsigned integers.
"""

import random

_START = """#include <stdio.h>
#include <string.h>
#define ROWS 11
#define COLUMNS 14
typedef unsigned word;
typedef word (*grid)[COLUMNS];
static word store[3][ROWS][COLUMNS], level[2][ROWS][COLUMNS], signal[16];
static void swap(grid *a, grid *b) { grid kept = *a; *a = *b; *b = kept; }
static void fill(word *all, int count, int period) {
#pragma mdd host
    for (int k = 0; k < count; k++) all[k] = (k % period + 1) * 2654435761u >> 20;
}
static word digest(const void *all, int count) {
    word hash = 0;
    for (int k = 0; k < count; k++) hash = hash * 31 + ((const word *)all)[k];
    return hash;
}
"""
_CELLS = "ROWS * COLUMNS"


class _Case:
    def __init__(self, name, seed):
        self.name, self.random = name, random.Random(seed)
        self.pick, self.functions = self.random.choice, []

    def chance(self, odds):
        return self.random.random() < odds

    def heads(self, margin):
        heads = [
            f"for (int {name} = {size} - 1 - {margin}; {name} >= {margin}; {name}--)"
            if self.chance(0.15)
            else f"for (int {name} = {margin}; {name} < {size} - {margin}; {name}++)"
            for name, size in (("i", "n"), ("j", "COLUMNS"))
        ]
        return " ".join(heads[:: self.pick([1, 1, -1])])

    def stencil(self):
        """With {0} for what it reads, and {1} for what it writes."""
        near = self.random.sample(
            ["[i - 1][j]", "[i + 1][j]", "[i][j - 1]", "[i][j + 1]", "[i + 1][j - 1]"], 2
        )
        margin = 1
        if self.chance(0.25):
            near, margin = ["[i > 0 ? i - 1 : 0][j]", "[i][j < COLUMNS - 1 ? j + 1 : j]"], 0
        more = self.pick(["", "", "", " + k", " + t", " + signal[t]", " + {1}[i][j]"])
        nest = f"{self.heads(margin)} {{1}}[i][j] = {{0}}{near[0]} * 3 + {{0}}{near[1]}{more};"
        if self.chance(0.5):
            return nest
        name = f"{self.name}_step{len(self.functions)}"
        body = nest.format("from", "to")
        self.functions.append(
            f"static void {name}(int n, int t, word k, grid from, grid to) {{\n    {body}\n}}"
        )
        rows, added = self.pick(["n"] * 5 + ["n - 1"]), self.pick(["k", "k + 1", "t % 2"])
        return f"{name}({rows}, t, {added}, {{0}}, {{1}});"

    def copy(self, source, target):
        if self.chance(0.25):
            return f"memcpy({target}, {source}, {self.pick(['n'] * 3 + ['3'])} * COLUMNS * sizeof(word));"
        element = self.pick(["[i][j]"] * 6 + ["[i][j] + 1", "[i][COLUMNS - 1 - j]"])
        return f"{self.heads(self.pick([0, 1, 1, 2]))} {target}[i][j] = {source}{element};"

    def swap(self, a, b):
        return self.pick([f"swap(&{a}, &{b});", f"{{ grid old = {a}; {a} = {b}; {b} = old; }}"])

    def body(self):
        first, second = self.stencil(), self.stencil()
        old, new = self.pick([("t % 2", "(t + 1) % 2"), ("1 - (t & 1)", "t & 1"), ("now", "!now")])
        lines = self.pick(
            [
                [first.format("a", "b"), self.swap("a", self.pick("bbbc"))],
                [first.format("a", "b"), self.copy("b", self.pick("aaac"))],
                [first.format("a", "b"), self.pick([first, first, second]).format("b", "a")],
                [first.format("a", "b"), second.format("b", "c"), self.copy("c", "a")],
                [first.format("a", "b"), self.swap("a", "b"), self.swap("b", "c")],
                [self.swap("a", "b"), first.format("b", "a")],
                [first.format(f"level[{old}]", f"level[{new}]"), self.pick(["now = 1 - now;", "now ^= 1;"])],
                [f"grid p = t % 2 ? a : b, q = t % 2 ? b : {self.pick('aac')};", first.format("p", "q")],
            ]
        )
        if self.chance(0.3):
            extras = ["for (int j = 0; j < COLUMNS; j++) a[0][j] = t;", "k += 2;", "a[2][2]++;", "now = 0;"]
            lines.insert(self.random.randint(0, len(lines)), self.pick(extras))
        return lines

    def function(self):
        head = self.pick(
            ["t = 0; t < steps; t++"] * 3 + ["t = 1; t <= steps; t++", "t = first; t < steps; t++"]
        )
        lines = [
            f"int now = {self.pick(['0', '1', 'first'])};",
            f"for (int {head}) {{",
            *(f"    {line}" for line in self.body()),
            "}",
            f'printf("{self.name} %d %u %u ", now, k, digest(a, {_CELLS}));',
        ]
        head = f"static void {self.name}(int n, int first, int steps, word k, grid a, grid b, grid c) {{"
        return "\n".join([*self.functions, head, *(f"    {line}" for line in lines), "}"])


def time_loop_program(seeds):
    cases = [_Case(f"steps{seed}", seed) for seed in seeds]
    calls = (
        f"        {case.name}(ROWS - run / 4, run % 2, 5 + run, 7, store[0], store[1], store[2]);"
        for case in cases
    )
    filling = (
        f"        fill(store[0][0], 3 * {_CELLS}, period); fill(level[0][0], 2 * {_CELLS}, period);"
        " fill(signal, 16, 16);"
    )
    printing = f'        printf("%u %u\\n", digest(store, 3 * {_CELLS}), digest(level, 2 * {_CELLS}));'
    return "\n".join(
        [
            _START,
            *(case.function() for case in cases),
            "int main(void) {\n    for (int run = 0; run < 5; run++) {",
            f"        const int period = run == 2 ? 97 : {_CELLS};  /* with which all rims are alike */",
            *(line for call in calls for line in (filling, call, printing)),
            "    }\n    return 0;\n}\n",
        ]
    )
