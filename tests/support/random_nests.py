"""Seeded C programs of imperfect nests. Some may be split or turned inside out, and many only seem so.

All arithmetic is on unsigned integers, and no update commutes with another, so any wrong order shows.
"""

import random

_START = """#include <stdio.h>
#define SIDE 24
typedef unsigned word;
static word grids[4][SIDE][SIDE], lines[3][SIDE];
static word mix(word x, word y) { return x * 3 + (y >> 2); }
static void bump(word *x, word by) { *x = *x * 5 + by; }
static void fill(word *all, int count) {
#pragma mdd host
    for (int k = 0; k < count; k++) all[k] = (count + k) * 2654435761u >> 20;
}
static word digest(const word *all, int count) {
    word hash = 0;
    for (int k = 0; k < count; k++) hash = hash * 31 + all[k];
    return hash;
}
"""
# How a case declares a matrix, how it names an element, and what is passed for matrix number {}.
_LAYOUTS = (
    ("word *{}", "{}[({}) * w + {}]", "grids[{}][0]"),
    ("word {}[][SIDE]", "{}[{}][{}]", "grids[{}]"),
    ("word {}[][w]", "{}[{}][{}]", "grids[{}]"),
)
_SIZES = {"i": "n", "j": "m", "k": "n"}


class _Case:
    """Counters stay within 1 to 21."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.names = self.random.choice, 0
        self.layout, self.declared = self.pick(_LAYOUTS), self.pick(["", "int ", "long "])
        self.cell = self.random.sample("ijk", 2)  # most writes go there

    def chance(self, odds):
        return self.random.random() < odds

    def index(self, counter):
        return counter + self.pick([" + 1", " - 1"]) if self.chance(0.06) else counter

    def element(self, matrices, vectors, counters):
        if len(counters) == 1 or self.chance(0.15):
            return f"{self.pick(vectors)}[{self.index(self.pick(counters))}]"
        is_usual = set(self.cell) <= set(counters) and self.chance(0.85 if "r" not in matrices else 0.3)
        row, column = map(self.index, self.cell if is_usual else self.random.sample(counters, 2))
        return self.layout[1].format(self.pick(matrices), row, column)

    def value(self, counters, defined):
        matrices, vectors = ("abr", "xyz") if self.chance(0.3) else ("rs", "z")
        terms = [self.element(matrices, vectors, counters), self.pick([*counters, *defined * 4])]
        return self.pick(["{} + {}", "mix({}, {})"]).format(*terms)

    def statement(self, counters, defined):
        target, value = self.element("aab", "xy", counters), self.value(counters, defined)
        forms = [f"{target} = {target} * 3 + {value};"] * 5 + [
            f"{target} = {value};",
            f"bump(&{target}, {value});",
            f"if (({value}) % 3) {target} = {target} * 7 + 1;",
            f"t = {value}; {target} = {target} * 9 + t;",
            f"t = {target}; for (int q = 0; q < 3; q++) t = t * 3 + {value}; {target} = t;",
        ]
        return self.pick(forms)

    def head(self, name, outer):
        first, last = "1", _SIZES[name]
        if outer and self.chance(0.3):
            bound = self.pick(outer) + self.pick(["", " + 1"])
            first, last = (bound, last) if self.chance(0.5) else (first, bound)
        if self.chance(0.15):
            return f"for ({self.declared}{name} = {last} - 1; {name} >= {first}; {name}--)"
        step = " += 2" if self.chance(0.05) else "++"
        return f"for ({self.declared}{name} = {first}; {name} < {last}; {name}{step})"

    def loop(self, outer, defined):
        name = self.pick([name for name in "ijk" if name not in outer])
        counters, lines = [*outer, name], []
        if self.chance(0.25):
            self.names += 1
            lines.append(f"word v{self.names} = {self.value(counters, defined)};")
            defined = [*defined, f"v{self.names}"]
            if self.chance(0.15):
                lines.append(f"{defined[-1]} += {self.value(counters, defined)};")
        for number in range(self.pick([1, 2, 2, 3] if not outer else [1, 1, 2])):
            is_loop = self.chance((0.7, 0.4, 0)[len(outer)]) or not (outer or number)
            lines += self.loop(counters, defined) if is_loop else [self.statement(counters, defined)]
            if outer and self.chance(0.02):
                lines.append(
                    f"if ({self.value(counters, defined)} > 3000) {self.pick(['break', 'continue'])};"
                )
        return [f"{self.head(name, outer)} {{", *(f"    {line}" for line in lines), "}"]

    def function(self, name):
        matrices = ", ".join(self.layout[0].format(matrix) for matrix in "abrs")
        lines = ["int i, j, k;", "word t = 1;", *self.loop([], [])]
        if self.chance(0.05):
            lines.append("x[0] = t;")
        head = f"static void {name}(int n, int m, int w, {matrices}, word *x, word *y, word *z) {{"
        return "\n".join([head, *(f"    {line}" for line in lines), "}"])

    def call(self, name):
        matrices = ", ".join(self.layout[2].format(number) for number in range(4))
        calls = (
            f"{name}({sizes}, SIDE, {matrices}, lines[0], lines[1], lines[2]);"
            for sizes in ("21, 19", "3, 0")
        )
        digests = "digest(grids[0][0], 4 * SIDE * SIDE), digest(lines[0], 3 * SIDE)"
        return (
            f"    fill(grids[0][0], 4 * SIDE * SIDE); fill(lines[0], 3 * SIDE); {' '.join(calls)}\n"
            f'    printf("{name} %u %u\\n", {digests});'
        )


def nest_program(seeds):
    cases = {f"nest{seed}": _Case(seed) for seed in seeds}
    functions = [case.function(name) for name, case in cases.items()]
    calls = [case.call(name) for name, case in cases.items()]
    return "\n".join([_START, *functions, "int main(void) {", *calls, "    return 0;", "}\n"])
