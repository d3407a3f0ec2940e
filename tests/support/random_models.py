"""Seeded random routines, with what they mean worked out step by step and with one memory."""

import math
import random
from functools import partial

import numpy as np

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.model.copying import clone, redirect
from mdd_gpu.model.loading import Document
from mdd_gpu.model.tree import find_all, keys, siblings
from mdd_gpu.ui.editing.fixes import make_explicit
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.workers.traffic import traffic_of
from support.models import (
    assign,
    branch,
    call,
    kernel,
    launch,
    loop,
    map_,
    pipeline,
    reduce,
    routine,
    scan,
    select,
    sink,
    source,
    source_task,
    stencil,
    swap,
    task,
    transfer,
)
from support.random_indexed import INDEXED, indexed_kernels, store

SIZE = 3
MEMBERS = (
    "int64 p = 0; int64 q = 6; input uint32 a[{0}]; inout uint32 b[{0}]; output uint32 c[{0}]; "
    "temporary uint32 d[{0}]; temporary uint32 e[{0}]; temporary uint32 flag; "
    "temporary uint32 f[{0}]; temporary uint32 g[{0}]; temporary uint32 h[{0}]; temporary uint32 rows[5, {0}]"
    "; temporary uint32 s[{0}]; temporary uint32 t[{0}]"  # whose lengths depend on the data
    "; temporary uint32 table[2, {0}]; temporary uint32 sums[2, {0}]"
    "; temporary uint32 between[{0} - 1]"
    "; temporary int64 tally; temporary int64 held; temporary int64 copied"
)
WRITABLE = ["b", "c", "d", "e"]
# Each operation: its ports, its C for element i, and its NumPy.
OPERATIONS = {
    "assign": ("in uint32 x[n]; out uint32 y[n]", "y[i] = 3 * x[i] + 1;", lambda x, y: 3 * x + 1),
    "mix": ("in uint32 x[n]; inout uint32 y[n]", "y[i] = 5 * y[i] + x[i];", lambda x, y: 5 * y + x),
    "turn": ("in uint32 x[n]; out uint32 y[n]", "y[i] = x[n - 1 - i] ^ 9;", lambda x, y: x[::-1] ^ 9),
    # These write a part, and the rest keeps its values.
    "sift": (
        "in uint32 x[n]; out uint32 y[n]",
        "if (x[i] % 3 == 1) y[i] = x[i] + 4;",
        lambda x, y: np.where(x % 3 == 1, x + 4, y + 0),
    ),
    "skip": (
        "in uint32 x[n]; out uint32 y[n]",
        "if (i % 2) y[i] = x[i - 1] + 2;",
        lambda x, y: np.where(np.arange(len(x)) % 2, np.roll(x, 1) + 2, y + 0),
    ),
    "peek": ("in uint32 x[n]; out uint32 y", "if (i == 0) *y = x[0] / 2;", lambda x, y: x[:1] // 2),
    "total": (
        "in uint32 x[n]; out uint32 y",
        "if (i == 0) { *y = 0; for (int k = 0; k < n; ++k) *y += x[k]; }",
        lambda x, y: x.sum(dtype=np.uint32, keepdims=True),
    ),
    "prefix": (
        "in uint32 x[n]; out uint32 y[n]",
        "{ y[i] = 0; for (int k = 0; k <= i; ++k) y[i] += x[k]; }",
        lambda x, y: x.cumsum(dtype=np.uint32),
    ),
}
# Those that a pattern can do.
PATTERNS = {
    "assign": lambda name: map_(name, "in uint32 x; out uint32 y", "y = 3 * x + 1;"),
    "mix": lambda name: map_(name, "in T x; inout T y", "y = 5 * y + x;", types="T"),
    "turn": lambda name: map_(name, "in uint32 x[n]; out uint32 y[n]", "y = x[n - 1 - i] ^ 9;", whole="x"),
    "sift": lambda name: map_(name, "in uint32 x; out uint32 y", "if (x % 3 == 1) y = x + 4;"),
    "total": lambda name: reduce(name, "uint32"),
    "prefix": lambda name: scan(name, "uint32"),
}


# The kernels that only one kind of step launches, in NumPy. Each gives its last port's new value.
OTHERS = {
    "smear": lambda x, y: np.roll(y, 1) + 3 * np.roll(y, -1) + np.roll(x, -1),
    "ripple": lambda y: np.roll(y, 1) + 3 * np.roll(y, -1),
    "pick": lambda x, y: x[x % 3 != 1],
    "stretch": lambda x, y: 5 * y + x,  # which broadcasts
    "downwards": lambda x, y: x.cumsum(0, dtype=np.uint32),
    "across": lambda x, y: x.cumsum(1, dtype=np.uint32),
    "columns": lambda x, y: x.sum(0, dtype=np.uint32),
    "spread": lambda x, y: 7 * y + len(x) + np.resize(x, len(y)),
    **INDEXED,
}


def _walled(y, by):
    for colour in (0, 1):
        wide = np.concatenate([y[:1] + np.uint32(by % 2**32), y, y[-1:] + 3])
        y = np.where(np.arange(len(y)) % 2 == colour, wide[:-2] + 2 * wide[2:], y)
    return y


# Those that take a number, in NumPy.
SHIFTS = {
    "walled": _walled,
    "shift": lambda y, by: 3 * y + np.uint32(by % 2**32),
    "shift_ring": lambda y, by: np.roll(y, 1) + np.uint32(by % 2**32),
}
# Expressions, for values that are not negative. Only the host can work out the last two.
VALUES = {
    "4": lambda **_: 4,
    "q": lambda q, **_: q,
    "tally": lambda tally, **_: tally,
    "tally + 1": lambda tally, **_: tally + 1,
    "flag % 7 + q": lambda flag, q, **_: flag % 7 + q,
    "min(flag, held + 9) + p": lambda flag, held, p, **_: min(flag, held + 9) + p,
    "flag / 3.0 > held ? tally : 2": lambda flag, held, tally, **_: tally if flag / 3.0 > held else 2,
    "int64(flag > held) + (flag >> 3) % stride": lambda flag, held, **_: (flag > held) + (flag >> 3) % 5,
    "twice + ceil(log2(flag + 1.5))": lambda flag, p, **_: 2 * p + math.ceil(math.log2(flag + 1.5)),
    "flag % (tally + 2)": lambda flag, tally, **_: flag % (tally + 2),
}
# Initialisers. Only the host can run the last.
STARTS = {
    "0": lambda i, p: 0 * i,
    "7": lambda i, p: 0 * i + 7,
    "p + 2": lambda i, p: 0 * i + p + 2,
    "twice + stride": lambda i, p: 0 * i + 2 * p + 5,
    "3 * i + p": lambda i, p: 3 * i + p,
    'atoi("5")': lambda i, p: 0 * i + 5,
}


def start_of(initializer, name, size, p):
    """A buffer's first contents."""
    dtype = np.int64 if name in ("tally", "held", "copied") else np.uint32
    shapes = {"flag": (1,), "rows": (5, size), "table": (2, size), "sums": (2, size), "between": (size - 1,)}
    shape = (1,) if dtype is np.int64 else shapes.get(name, (size,))
    return STARTS[initializer or "0"](np.indices(shape)[0], p).astype(dtype)


def value_of(text, state):
    values = {name: int(state[name][0]) for name in ("flag", "tally", "held")}
    return VALUES[text](p=state["p"], q=state["q"], **values)


def _shift_state(function, y, by, pace, state, turn):
    state[y] = function(state[y], value_of(by, state) + pace * turn)


def _operate_on_state(function, x, y, state, _turn):
    state[y] = function(state[x], state[y])


class Generator:
    """`make` returns a routine, and a function that does the same to a dictionary of arrays."""

    def __init__(self, seed, size=SIZE):
        self.size = size
        self.random = random.Random(seed)
        self.decoys = random.Random(seed)
        self.kernels = {
            name: kernel(name, ports, body, range="n") for name, (ports, body, _) in OPERATIONS.items()
        }
        self.patterns = {name: make(f"{name}_pattern") for name, make in PATTERNS.items()}
        self.smear = stencil(
            "smear", "in uint32 x; inout uint32 y", "y_next = y(-1) + 3 * y(1) + x(1);", edges="periodic"
        )
        self.walled = stencil(
            "walled", "inout uint32 y; int64 by", "y_next = y(-1) + 2 * y(1);", "temporal", 2, redBlack=True
        )
        self.walled.edgeRules.extend(
            [
                mm.Edge(kind=mm.EdgeKind.VALUE, value="inner + by", sides="x_low"),
                mm.Edge(kind=mm.EdgeKind.FLUX, value="3", sides="x_high"),
            ]
        )
        self.pick = select("pick", "in uint32 x; out uint32 y", "return x % 3 != 1;")
        self.ripple = stencil("ripple", "inout uint32 y", "y_next = y(-1) + 3 * y(1);", edges="periodic")
        self.spread = map_(
            "spread", "in uint32 x[m]; inout uint32 y", "y = 7 * y + m + (m ? x[i % m] : 0);", whole="x"
        )
        self.stretch = map_("stretch", "in uint32 x; inout uint32 y", "y = 5 * y + x;")
        self.scans = [scan("downwards", "uint32", axis="0"), scan("across", "uint32", axis="1")]
        self.columns = reduce("columns", "uint32", axis="0")
        members = "inout uint32 y[n]; int64 by"
        self.shifts = [
            kernel("shift", members, "y[i] = 3 * y[i] + by;"),
            map_("shift_pattern", members, "y = 3 * y + by;"),
            stencil("shift_ring", members, "y_next = y(-1) + by;", edges="periodic"),
        ]
        members = "int64 by; input int64 x; inout int64 y; output int64 z"
        self.adder = routine("adder", members, assign("z", "y % 5"), assign("y", "(y + x + by) % 1000"))
        self.indexed = indexed_kernels()
        self.callees = []
        self.in_pipeline = False

    def make(self, name):
        steps, meanings = zip(*(self.step(0) for _ in range(self.random.randint(1, 7))), strict=True)
        if any(
            find_all(step, mm.Sink) for step in steps
        ):  # so that what the sinks have got is part of the result
            step, mix = self.operate("mix", "f", "b")
            steps += (pipeline(source("rows", "f"), step),)
            meanings += (lambda state: [(state.update(f=row), mix(state)) for row in state["rows"]],)
        made = routine(name, MEMBERS.format(self.size), *steps)
        made.constants.extend(
            [mm.Constant(name="stride", value="5"), mm.Constant(name="twice", value="2 * p")]
        )
        for buffer in made.buffers:
            if self.random.random() < 0.15:
                buffer.memory = mm.Memory.PINNED
            if buffer.name not in "ab":
                buffer.initializer = self.random.choice(
                    ["0"] * 5 + [text for text in STARTS if buffer.shape or "i + p" not in text]
                )
        self.add_disabled(made)
        start = {buffer.name: buffer.initializer for buffer in made.buffers if buffer.initializer}

        def meaning(a, b, p, q=6):
            state = {name: start_of(text, name, self.size, p) for name, text in start.items()}
            state |= {"a": a, "b": b, "p": p, "q": q}
            for each in meanings:
                each(state)
            return state["b"], state["c"]

        self.callees = [*self.callees[-1:], (made, meaning)] if self.random.random() < 0.6 else []
        return made, meaning

    def add_disabled(self, made):
        """Copies of some steps, at any place, even one where they would be a mistake."""
        steps = find_all(made, mm.Step)
        for _ in range(self.decoys.choice([0, 0, 1, 2])):
            twins = {}
            decoy, neighbour = clone(self.decoys.choice(steps), twins), self.decoys.choice(steps)
            redirect(decoy, twins)
            decoy.disabled = True
            siblings(neighbour).insert(siblings(neighbour).index(neighbour), decoy)

    def block(self, depth):
        made = [self.step(depth + 1) for _ in range(self.random.randint(0, 3))]
        return [step for step, _ in made], lambda state: [meaning(state) for _, meaning in made]

    def step(self, depth):
        kinds = [self.operation] * 9 + [self.swap, self.swap, self.transfer, self.stencil, self.broadcast]
        kinds += (
            [self.time_steps] + [self.selection] * 2 + [self.assignment, self.shift, self.after_a_sum] * 2
        )
        kinds += [self.sorting, self.by_index]
        kinds += [self.loop, self.loop, self.branch, self.branch] * (depth < 3) + [self.call] * bool(
            self.callees
        )
        kinds += [self.pipeline] * 2 * (depth < 2 and not self.in_pipeline) + [self.graph] * (depth == 0)
        return self.random.choice(kinds)(depth)

    def graph(self, depth):
        kinds = [self.operation, self.operation, self.swap, self.stencil, self.assignment, self.shift]
        kinds.append(self.sorting)
        made = [self.random.choice(kinds)(depth) for _ in range(self.random.randint(1, 3))]
        return loop(*(step for step, _ in made), count="41", graph=True), lambda state: [
            meaning(state) for _ in range(41) for _, meaning in made
        ]

    def pipeline(self, depth):
        """Items pass through f, g and h, and into `rows` or a buffer that outlasts them."""
        choose, self.in_pipeline = self.random.choice, True
        start, count = choose(["rows", "rows", "task", "count"]), choose(["", "p + 2", "4"])
        count = count or ("" if start != "count" else "5")
        names = ["assign", "assign", "assign", "turn", "prefix"]
        made = [self.operate(choose(names), choose("abcde"), "f")] * (start == "count")
        made += [self.operate(choose(names), x, y) for x, y in ("fg", choose(["fh", "gh"]))]
        if self.random.random() < 0.25:
            made.append(self.operate(choose(["sift", "skip"]), "f", choose(["g", "h", *WRITABLE])))
        for _ in range(choose([0, 0, 1, 2])):
            other = choose(
                [
                    self.step(depth + 1),
                    self.operate("mix", "f", choose(WRITABLE)),
                    self.operate("mix", choose("abcde"), "f"),
                ]
            )
            made.insert(self.random.randint(start == "count", len(made)), other)
        has_sink = self.random.random() < 0.6
        made += [] if has_sink and choose([0, 1]) else [self.operate("mix", "h", choose(WRITABLE))]
        body = "for (int i = 0; i < n; ++i) y[i] = i + k;\nreturn k < 3;"
        first = {
            "rows": [source("rows", "f")],
            "task": [source_task("make", "out uint32 y[n]", body, y="f")],
            "count": [],
        }
        sizes = {"inFlight": choose(["", "", "1", "2"]), "batch": choose(["", "1", "2", "3"])}
        last = [sink(item := choose("gh"), "rows")] if has_sink else []
        self.in_pipeline = False

        def apply(state):
            most = {"": 5, "p + 2": state["p"] + 2}.get(count) or int(count)
            rows = state["rows"].copy() if start == "rows" or not has_sink else np.zeros_like(state["rows"])
            for k in range(min(most, 3 if start == "task" else 5)):
                state["f"] = (
                    rows[k].copy() if start == "rows" else np.arange(k, k + self.size, dtype=np.uint32)
                )
                for _, meaning in made:
                    meaning(state)
                if has_sink:
                    rows[k] = state[item]
            state["rows"] = rows

        return pipeline(
            *first[start], *(step for step, _ in made), *last, count=count, counter="k", **sizes
        ), apply

    def operation(self, _depth):
        name = self.random.choice([*OPERATIONS, "assign", "mix", "mix"])
        y = "flag" if name in ("peek", "total") else self.random.choice(WRITABLE)
        return self.operate(name, self.random.choice([other for other in "abcde" if other != y]), y)

    def operate(self, name, x, y):
        ports, body, function = OPERATIONS[name]
        if name in PATTERNS and self.random.random() < 0.6:
            step = launch(self.patterns[name], x=x, y=y)
        elif name not in ("total", "prefix") and self.random.random() < 0.5:
            step = launch(self.kernels[name], x=x, y=y)
        else:
            step = task(name, ports, f"for (int i = 0; i < n; ++i) {body}", x=x, y=y)
        return step, lambda state: state.update({y: function(state[x], state[y])})

    def stencil(self, depth):
        """Often alone in a loop, which it then takes over."""
        y = self.random.choice(WRITABLE)
        x = self.random.choice([other for other in "abcde" if other != y])

        def apply(state):
            state[y] = OTHERS["smear"](state[x], state[y])

        step = launch(self.smear, x=x, y=y)
        return self.loop(depth, ([step], apply)) if self.random.random() < 0.6 else (step, apply)

    def time_steps(self, _depth):
        """A loop of stencils and maps, whose arguments may use its counter."""
        choose, steps, meanings = self.random.choice, [], []
        for kind in self.random.sample(["walled", choose(["walled", "shift", "assign", "mix", "sift"])], 2):
            y = choose(WRITABLE)
            if kind in SHIFTS:
                by, pace = choose([*VALUES]), choose([0, 0, 2])
                chosen = self.walled if kind == "walled" else self.shifts[1]
                steps.append(launch(chosen, y=y, by=f"({by}) + 2 * turn" if pace else by))
                meanings.append(partial(_shift_state, SHIFTS[kind], y, by, pace))
            else:
                x = choose([other for other in "abcde" if other != y])
                steps.append(launch(self.patterns[kind], x=x, y=y))
                meanings.append(partial(_operate_on_state, OPERATIONS[kind][2], x, y))
        count, times = choose([("p", lambda state: state["p"]), ("5", lambda state: 5)])
        return loop(*steps, count=count, counter="turn"), lambda state: [
            meaning(state, turn) for turn in range(times(state)) for meaning in meanings
        ]

    def broadcast(self, _depth):
        """Of a single value to a buffer, or of either to a table, which is then scanned and summed up."""
        x, y = self.random.choice(["flag", *"abcde"]), self.random.choice(WRITABLE)
        launches = [(self.stretch, "flag", y)]
        if self.random.random() < 0.5:
            scanning = self.random.choice(self.scans), "table", "sums"
            launches = [(self.stretch, x, "table"), scanning, (self.columns, "sums", y)]

        def apply(state):
            for chosen, x, y in launches:
                state[y] = OTHERS[chosen.name](state[x], state[y])

        return loop(*(launch(chosen, x=x, y=y) for chosen, x, y in launches), count="1"), apply

    def launching(self, *calls):
        """Each is a kernel and its buffers, in the order of its ports."""

        def apply(state):
            for chosen, *names in calls:
                store(state, names, OTHERS[chosen.name](*(state[name] for name in names)))

        return [
            launch(chosen, **{port.name: name for port, name in zip(chosen.ports, names, strict=True)})
            for chosen, *names in calls
        ], apply

    def sorting(self, _depth):
        """One launch, for which the host does not wait."""
        x, at, y = self.random.sample(WRITABLE, 3)
        name, *names = self.random.choice([("sort", x, y), ("arrange", x, y), ("take_some", at, x, y)])
        (step,), apply = self.launching((self.indexed[name], *names))
        return step, apply

    def by_index(self, depth):
        """Random indices, and a step that uses them."""
        (at, x, y, offsets), kernels = self.random.sample(WRITABLE, 4), self.indexed
        calls = self.random.choice(
            [
                *([(kernels[name], at, x, y)] for name in ("take", "put", "add_at")),
                [(kernels["count"], at, y)],
                [(kernels["add_by"], at, x, "s", "t"), (self.spread, self.random.choice("st"), y)],
                [
                    (kernels["sort"], at, offsets),
                    (kernels["add_between"], offsets, x, "between"),
                    (self.spread, "between", y),
                ],
            ]
        )
        return self.loop(depth, self.launching((kernels["places"], self.random.choice(["a", x]), at), *calls))

    def assignment(self, _depth):
        name, value = (
            self.random.choice(["tally", "tally", "held", "copied", "flag"]),
            self.random.choice([*VALUES]),
        )
        if self.random.random() < 0.15:
            return swap("tally", "held"), lambda state: state.update(tally=state["held"], held=state["tally"])
        return assign(name, value), lambda state: state.update(
            {name: np.array([value_of(value, state)]).astype(state[name].dtype)}
        )

    def shift(self, _depth):
        """A launch whose argument may use single values."""
        chosen, y, by = map(self.random.choice, (self.shifts, WRITABLE, [*VALUES]))
        function = SHIFTS[chosen.name.removesuffix("_pattern")]
        return launch(chosen, y=y, by=by), lambda state: state.update(
            {y: function(state[y], value_of(by, state))}
        )

    def addition(self, _depth):
        """A call of a routine that only assigns."""
        by = self.random.choice([*VALUES])

        def apply(state):
            total = state["tally"] + state["copied"] + value_of(by, state)
            state.update(held=state["tally"] % 5, tally=total % 1000)

        return call(self.adder, x="copied", y="tally", z="held", by=by), apply

    def after_a_sum(self, depth):
        """Steps that find a single value on the device."""
        kinds = [self.assignment, self.shift, self.shift, self.addition, *[self.call] * bool(self.callees)]
        made = [self.operate("total", "a", "flag"), *(self.random.choice(kinds)(depth) for _ in range(3))]
        steps = [step for step, _ in made]
        return self.loop(depth, (steps, lambda state: [meaning(state) for _, meaning in made]))

    def selection(self, depth):
        """Works on s and t, and then lets one of them show in a buffer of fixed length."""
        made = [self.counted_step(depth) for _ in range(self.random.randint(1, 4))]
        x, y = self.random.choice("st"), self.random.choice(WRITABLE)

        def apply(state):
            for _, meaning in made:
                meaning(state)
            state[y] = OTHERS["spread"](state[x], state[y])

        steps = [*(step for step, _ in made), launch(self.spread, x=x, y=y)]
        return self.loop(depth, (steps, apply))

    def counted_step(self, depth):
        x, y = self.random.sample("st", 2)
        kind = self.random.choice(
            ["pick", "pick", "pick", "swap", "ripple", "assign", "turn", "prefix", "sort"]
        )
        if kind == "swap":
            return swap(x, y), lambda state: state.update({x: state[y], y: state[x]})
        if kind == "ripple":
            step = launch(self.ripple, y=y)
            return self.loop(depth, ([step], lambda state: state.update({y: OTHERS["ripple"](state[y])})))
        x = self.random.choice([x, x, *"abc"])
        if kind == "sort":
            (step,), apply = self.launching((self.indexed[kind], x, y))
            return step, apply
        if kind == "pick":
            return launch(self.pick, x=x, y=y), lambda state: state.update(
                {y: OTHERS["pick"](state[x], None)}
            )
        return self.operate(kind, x, y)

    def swap(self, _depth):
        x, y = self.random.sample(WRITABLE, 2)
        return swap(x, y), lambda state: state.update({x: state[y], y: state[x]})

    def transfer(self, _depth):
        return transfer(
            self.random.choice("abcde"), self.random.choice(["host", "device"])
        ), lambda state: None

    def call(self, _depth):
        callee, meaning = self.random.choice(self.callees)
        b, c = self.random.sample(WRITABLE, 2)
        a = self.random.choice([other for other in "abcde" if other not in (b, c)])
        q = self.random.choice([*VALUES])

        def apply(state):
            state[b], state[c] = meaning(state[a], state[b], state["p"], value_of(q, state))

        return call(callee, a=a, b=b, c=c, p="p", q=q), apply

    def condition(self):
        return self.random.choice(
            [
                ("p > 0", lambda state: state["p"] > 0),
                ("flag % 3 != 1", lambda state: state["flag"][0] % 3 != 1),
                ("tally % 2 == 0", lambda state: state["tally"][0] % 2 == 0),
            ]
        )

    def loop(self, depth, block=None):
        steps, body = block or self.block(depth)
        count, times = self.random.choice(
            [("p", lambda s: s["p"]), ("2", lambda s: 2), ("flag % 3", lambda s: int(s["flag"][0]) % 3)]
        )
        condition, holds = self.condition() if self.random.random() < 0.3 else ("", lambda state: True)
        until, ends = self.condition() if self.random.random() < 0.25 else ("", lambda state: False)

        def apply(state):
            for _ in range(times(state)):
                if not holds(state):
                    break
                body(state)
                if ends(state):
                    break

        return loop(*steps, count=count, condition=condition, until=until), apply

    def branch(self, depth):
        (then, first), (otherwise, second), (condition, holds) = (
            self.block(depth),
            self.block(depth),
            self.condition(),
        )
        return branch(condition, then, otherwise), lambda state: (first if holds(state) else second)(state)


def with_explicit_transfers(application, routines=None):
    """Callees first, because making one explicit changes where its callers hand data over."""
    everything = sorted(application.routines, key=lambda made: made.name != "adder")
    for chosen in everything if routines is None else routines:
        ids = keys(application)
        resolved = next(
            each for each in check(Document(application)).program.routines if each.key == ids[chosen]
        )
        make_explicit(
            Transaction(application, {}), chosen, traffic_of(resolved, {}), {k: e for e, k in ids.items()}
        )
    return application
