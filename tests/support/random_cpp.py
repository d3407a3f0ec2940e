"""Seeded C++ programs, whose loops reach their arrays in all ways and have hidden calls between them.

Many of the loops carry a value through a reference, or get one vector under two names.
"""

import random

_START = """#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>
#include <vector>
namespace {
using word = unsigned;
using Words = std::vector<word>;
constexpr int N = 48;
Words a(N + 4), b(N + 4);
word noted;
struct Holder {
    Words values = Words(N + 4, 3);
    std::array<word, N + 4> fixed{};
    word &operator()(int at) { return values[at]; }
} holder;
struct AtEnd { ~AtEnd() { noted += a[7]++; } };
struct AtStart { word seen = b[5]; };
struct Converted { operator word() const { return a[3]; } };
struct Base { virtual word get() const { return 1; } };
struct Derived : Base { word get() const override { return b[2]++; } };
void add(word &to, word value = 5) { to += value; }
void twice(word &to, const word &value) { to += value, to += value; }
template <typename T> T mixed(const T &x, const T &y) { return x * 3 + y; }
word element(const Words &from, std::size_t at) { return from[at % from.size()]; }
void turn(Words &x, Words &y) { std::swap(x, y); }
void bump(Words &values) { for (word &value : values) value += 7; }
void bumped(Words values) { bump(values); }
void show(const char *name) {
    word hash = noted;
    int k = 0;
    while (k < N + 4) hash = hash * 31 + a[k] * 7 + b[k] + holder.values[k] + holder.fixed[k], k++;
    std::printf("%s %u\\n", name, hash);
}
"""
_HIDDEN = (
    "",
    "{ AtEnd end{}; }",
    "AtEnd end{};",
    "noted += AtStart().seen;",
    "noted += Converted();",
    "noted += static_cast<const Base &>(Derived()).get();",
    "[] { noted += a[1]; }();",
    "std::swap(a, b);",
    "a.swap(holder.values);",
    "std::swap(a[1], b[t]);",
    "if (t == 1) std::reverse(a.begin(), a.end());",
    "if (t == 1) for (word &value : b) value += noted++;",
    "add(a[t]);",
    "for (int k = 0; k < 3; k++) turn(a, b), noted += a[k];",
    "const Words &copy = Words(b); bump(const_cast<Words &>(copy)); noted += 1;",
    "bumped(a); Words fresh(N + 4, 1); noted += fresh[2];",
)


def _read(chance):
    at = f"i + {chance.randrange(3)}"
    return chance.choice(
        [
            f"from[{at}]",
            f"to[{at}]",
            f"element(from, {at})",
            f"from.data()[{at}]",
            "step",
            f"holder.fixed[{at}]",
        ]
    )


def _statement(chance):
    value = chance.choice(["{} + {}", "std::min({}, {})", "std::max({}, {}) + 1", "mixed({}, {})"])
    value, place = value.format(_read(chance), _read(chance)), f"to[i + {chance.choice([0, 0, 1])}]"
    return chance.choice(
        [
            f"{place} = {value};",
            f"add({place}, {value});",
            f"{{ auto &own = {place}; own ^= {value}; add(own); }}",
            f"{{ word own = {value}; std::swap(own, {place}); }}",
            f"add(total, {value});",
            f"twice({place}, {value});",
            f"twice({place}, {_read(chance)});",
            f"holder(i + {chance.randrange(2)}) += {value};",
            f"total += {value};",
            f"{place} += total++;",
            f"{{ const word &old = {place}; {place} = {value}; holder.fixed[i] = old; }}",
        ]
    )


def _function(chance, name):
    head = chance.choice(["int i = 0; i < N; ++i", "std::size_t i = 0; i + 4 < to.size(); i++"])
    loop = f"for ({head}) {_statement(chance)}"
    if chance.random() < 0.25:
        body = chance.choice(["own += step;", "own += to[3];", "total += own;", "own = own * 3 + from[2];"])
        loop = f"for ({chance.choice(['auto &', 'word '])}own : to) {body}"
    opening, of = chance.choice([("", "Words"), ("template <class V> ", "V")])
    return f"{opening}void {name}({of} &to, const {of} &from, const word &step, word &total) {{\n{loop}\n}}"


def _call(chance, name):
    vectors = ", ".join(chance.choices(["a", "b", "holder.values"], k=2))
    vectors = f"a, Words(N + 4, t + {chance.randrange(9)})" if chance.random() < 0.15 else vectors
    step, total = chance.choice(["t + 1", "t + 2", "a[9]", "total"]), chance.choice(["total"] * 3 + ["b[4]"])
    return f"{name}({vectors}, {step}, {total});"


def cpp_program(seeds):
    functions, cases = [], []
    for seed in seeds:
        chance, names = random.Random(seed), [f"case{seed}_{number}" for number in range(2)]
        functions += (_function(chance, name) for name in names)
        first, second = (_call(chance, name) for name in names)
        steps = f"for (word t = 0; t < 3; ++t) {{\n{first}\n{chance.choice(_HIDDEN)}\n{second}\n}}"
        cases.append(f'{{ word total = {seed};\n{steps}\nnoted += total; show("case{seed}"); }}')
    start = "for (int i = 0; i < N + 4; ++i) a[i] = i * 2654435761u >> 20, b[i] = i;"
    return "\n".join([_START, *functions, "}", "int main() {", start, *cases, "}\n"])
