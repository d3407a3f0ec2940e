"""Seeded random loops of stencils and maps, with what they compute worked out by NumPy on padded arrays.

They have edges for each side and field, staggered grids, masks, colours, temporaries, calls, the loop's
counter, and a residual.
"""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdd_gpu.model.loading import loads

PLAIN = ["fixed", "constant", "clamped", "mirrored", "symmetric", "antisymmetric"]
VALUED = ["value", "flux", "antisymmetric"]
OUTSIDE, PAD = 3, 4
# The smallest; smaller than a neighbourhood; unaligned; and with tiles far from any edge.
SIZES = {
    1: [(1,), (2,), (37,), (12_500,)],
    2: [(1, 1), (2, 3), (7, 131), (21, 9), (66, 372)],
    3: [(1, 1, 1), (3, 2, 5), (9, 35, 6), (19, 5, 69)],
}


@dataclass(frozen=True)
class Rule:
    kind: str
    terms: tuple = ()  # of its value: numbers, indices, t and inner

    def spelled(self):
        return f"{self.kind}({' + '.join(map(str, self.terms))})" if self.terms else self.kind

    def value(self, inner, places, distance, time):
        """`inner` is the cell that it shows."""
        known = {"t": time, "inner": inner, **dict(zip("ijl", places, strict=False))}
        wide = inner.dtype if inner.dtype.kind == "f" else np.int64
        given = np.zeros(inner.shape, wide)
        for term in self.terms:
            given = given + np.asarray(known.get(term, term)).astype(wide)
        given = given.astype(inner.dtype)
        if self.kind in ("fixed", "constant"):
            return np.full_like(inner, OUTSIDE * (self.kind == "constant"))
        results = {"value": given, "flux": inner + given * distance, "antisymmetric": given * 2 - inner}
        return results.get(self.kind, inner)

    def shown(self, place, n):
        if self.kind == "mirrored" and n > 1:
            place %= 2 * n - 2
            return min(place, 2 * n - 2 - place)
        if self.kind in ("symmetric", "antisymmetric", "value") and n:
            place %= 2 * n
            return min(place, 2 * n - 1 - place)
        return min(max(place, 0), n - 1)


@dataclass
class Stage:
    name: str
    flows: dict  # in, inout or out, by grid
    terms: dict  # by the grid written: each (grid, offset, weight)
    extras: tuple  # more terms of each sum: indices, t, and a look-up that must not run on meaningless cells
    is_map: bool = False
    is_red_black: bool = False
    has_mask: bool = False
    plain: tuple = ()  # an edge for each axis
    rules: dict = None  # by grid, axis and end
    walls: dict = None

    def rule(self, grid, axis, end):
        plain = self.plain[axis]
        if grid == "solid" and plain in ("fixed", "constant", "antisymmetric"):
            return Rule("value")
        return self.rules.get((grid, axis, end), Rule(plain))


class RandomTimeStep:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.rank = rank = (2, 3, 1, 2, 2)[seed % 5]
        self.periodic = [dice.random() < 0.2 for _ in range(rank)]
        kinds = dice.choice([["float32"], ["float32", "float64"], ["uint32", "uint8"], ["uint16"]])
        self.types = {name: dice.choice(kinds) for name in ("u", "v", "k", "w", "passed")} | {
            "solid": "uint8"
        }
        staggered = [not wraps and dice.random() < 0.5 for wraps in self.periodic]
        self.short = {
            name: tuple(int(is_so and dice.random() < 0.5) for is_so in staggered) for name in self.types
        }
        self.is_called = dice.random() < 0.3
        self.stages = []
        count = dice.choice([1, 1, 2, 2, 3])
        for number in range(count):
            self.stages.append(
                self.stage(number, is_map=count > 1 and number == seed % 4 and dice.random() < 0.6)
            )
        self.grids = [name for name in self.types if any(name in stage.flows for stage in self.stages)]
        self.has_residual = "passed" in self.grids and not self.is_called and dice.random() < 0.7

    def stage(self, number, *, is_map):
        dice, rank = self.dice, self.rank
        is_passed = any(stage.flows.get("passed") for stage in self.stages)
        flows = {"u" if number % 2 == 0 else "v": "inout"}
        optional = {"u": ["in", "inout"], "v": ["in", "inout"], "k": ["in"], "w": ["out"]}
        for name, choices in (optional | {"passed": ["in" if is_passed else "out"]}).items():
            fits = not is_map or self.short[name] == self.short[next(iter(flows))]
            if (
                name not in flows
                and fits
                and dice.random() < (0.9 if is_passed and name == "passed" else 0.4)
            ):
                flows[name] = dice.choice(choices)
        reach = [0 if is_map else dice.choice([1, 1, 1, 0, 2]) for _ in range(rank)]
        cells = list(itertools.product(*(range(-far, far + 1) for far in reach)))
        cells = [cell for cell in cells if np.count_nonzero(cell) <= 1] if dice.random() < 0.6 else cells
        read = [name for name, flow in flows.items() if flow != "out"]
        terms = {
            name: [
                (dice.choice(read), dice.choice(cells), dice.randint(1, 5)) for _ in range(dice.randint(2, 4))
            ]
            for name, flow in flows.items()
            if flow != "in"
        }
        extras = tuple(term for term in (*"ijl"[:rank], "t", "table[i]") if dice.random() < 0.25)
        stage = Stage(f"stage{number}", flows, terms, extras, is_map, rules={}, walls={})
        stage.plain = tuple("periodic" if wraps else dice.choice(PLAIN) for wraps in self.periodic)
        if not is_map:
            stage.is_red_black, stage.has_mask = dice.random() < 0.25, dice.random() < 0.3
            self.add_rules(stage, read)
        return stage

    def rule(self, kinds):
        kind = self.dice.choice(kinds)
        terms = [term for term in (*"ijl"[: self.rank], "t", "inner") if self.dice.random() < 0.3]
        terms = [term for term in terms if term != "inner" or kind != "flux"]
        has_value = kind in ("value", "flux") or (kind == "antisymmetric" and self.dice.random() < 0.5)
        # A sum of small whole numbers is exact, so only the last addition can round.
        return Rule(kind, (self.dice.randint(1, 9), *terms) if has_value else ())

    def add_rules(self, stage, read):
        for axis, end in itertools.product(range(self.rank), (0, 1)):
            if self.periodic[axis] or self.dice.random() < 0.4:
                continue
            for name, flow in stage.flows.items():
                rule = self.rule(PLAIN[flow == "in" :] + VALUED * (flow != "out"))
                stage.rules[name, axis, end] = Rule(rule.kind) if flow == "out" else rule
        if stage.has_mask:
            stage.flows["solid"] = "in"
            walled = (name for name in read if self.dice.random() < 0.6)
            stage.walls = {name: self.rule(["clamped", "constant", *VALUED]) for name in walled}

    # The model

    def shape(self, name):
        return ", ".join(f"n{axis}{' - 1' * short}" for axis, short in enumerate(self.short[name]))

    def kernel(self, stage, name, schedule):
        is_real = self.types["u"].startswith("float")
        wide, lines = "double" if is_real else "unsigned", []
        for written, terms in stage.terms.items():
            reads = (grid if stage.is_map else f"{grid}({', '.join(map(str, at))})" for grid, at, _ in terms)
            parts = [f"({wide}){read} * {term[2]}" for read, term in zip(reads, terms, strict=True)]
            total = " + ".join([*parts, *(f"({wide}){extra}" for extra in stage.extras)])
            lines.append(f"const {wide} new_{written} = {f'(float)({total}) / 16' if is_real else total};")
        for written in stage.terms:
            is_next = stage.flows[written] == "inout" and not stage.is_map
            lines.append(f"{written}{'_next' * is_next} = new_{written};")
        ports = [
            f"{flow} {grid}: {self.types[grid]}[{self.shape(grid)}]" for grid, flow in stage.flows.items()
        ]
        ports += ["in table: uint8[n0]", *(f"n{axis}: int64" for axis in range(self.rank)), "t: int32"]
        head = f"{name}({', '.join(ports)}) whole(table) indices({', '.join('ijl'[: self.rank])})"
        if stage.is_map:
            return f"map {head} {{ {' '.join(lines)} }}"
        head += f" edges({', '.join(stage.plain)})"
        head += f"{' red_black' * stage.is_red_black}{' mask(solid)' * stage.has_mask}"
        sides = itertools.product(stage.flows, range(self.rank), (0, 1))
        met = [stage.rule(*side) for side in sides if stage.flows[side[0]] != "out"]
        head += f" outside({OUTSIDE})" * (Rule("constant") in [*met, *stage.walls.values()])
        for (grid, axis, end), rule in stage.rules.items():
            side = f"{'zyx'[-self.rank :][axis]}_{('low', 'high')[end]}"
            head += f"\n edge {rule.spelled()} sides({side}) fields({grid})"
        head += "".join(
            f"\n edge {rule.spelled()} sides(mask) fields({grid})" for grid, rule in stage.walls.items()
        )
        return f"stencil {head}\n {schedule} {{ {' '.join(lines)} }}"

    def text(self, name, strategy, depth):
        schedule = f"schedule {strategy}" + (f" depth({depth})" if depth else "")
        kernels = "\n".join(self.kernel(stage, f"{name}_{stage.name}", schedule) for stage in self.stages)
        sizes = ", ".join(f"n{axis} = n{axis}" for axis in range(self.rank))
        temporary = f"temp passed: {self.types['passed']}[{self.shape('passed')}];" * ("passed" in self.grids)
        roles = {"u": "inout", "v": "inout", "k": "in", "w": "inout", "solid": "in"}
        grids = [grid for grid in self.grids if grid in roles]
        members = "".join(f"{roles[grid]} {grid}: {self.types[grid]}[{self.shape(grid)}], " for grid in grids)
        numbers = ", ".join(f"n{axis}: int64" for axis in range(self.rank))
        steps = " ".join(
            f"{name}_{stage.name}({', '.join(stage.flows)}, table, {sizes}, t = 2 * turn + 1);"
            for stage in self.stages
        )
        if self.is_called:
            kernels += f"\nroutine {name}_step({members}in table: uint8[n0], {numbers}, turn: int64)"
            kernels += f" {{ {temporary} {steps} }}"
            temporary, steps = "", f"{name}_step({', '.join(grids)}, table, {sizes}, turn = turn);"
        steps = f"repeat steps as turn {{ {steps} }}"
        if self.has_residual:
            of = self.types["passed"]
            operator = "max" if of.startswith("float") else "sum"
            kernels += f"\nreduce {name}_fold(in x: {of}, out y: {of}) operator({operator});"
            members, steps = f"{members}out residual: {of}, ", f"{steps} {name}_fold(passed, residual);"
        return (
            f"{kernels}\nroutine {name}({members}in table: uint8[n0] = i % 7, {numbers}, steps: int64) "
            f"{{ {temporary} {steps} }}\n"
        )

    def document(self, schedules):
        text = "".join(self.text(f"{way}{depth}", way, depth) for way, depth in schedules)
        return loads(f"model test format 2;\n{text}".encode(), Path("test.mdd"))

    def inputs(self, shape, dice):
        return {
            name: dice.integers(0, 250, np.subtract(shape, self.short[name])).astype(self.types[name])
            // (200 if name == "solid" else 1)
            for name in self.grids
            if name != "passed"
        }

    # What it means

    def nearest(self, places, shape):
        return [
            place % n if wraps else np.clip(place, 0, max(n - 1, 0))
            for place, n, wraps in zip(places, shape, self.periodic, strict=True)
        ]

    def padded(self, stage, name, grid, time):
        shape = grid.shape
        for axis in reversed(range(self.rank)):
            layers, n = [], shape[axis]
            for place in (*range(-PAD, 0), *range(n, n + PAD)):
                rule = stage.rule(name, axis, int(place >= 0))
                source = place % n if self.periodic[axis] else rule.shown(place, n)
                thin = (*grid.shape[:axis], 1, *grid.shape[axis + 1 :])
                inner = grid.take([source], axis) if n else np.zeros(thin, grid.dtype)
                places = self.nearest(
                    [along - PAD * (at > axis) for at, along in enumerate(np.indices(thin))], shape
                )
                places[axis] = place
                is_upright = rule.kind == "antisymmetric" and n and place % (2 * n) < n
                distance = -place if place < 0 else place - n + 1
                layers.append(inner if is_upright else rule.value(inner, places, distance, time))
            grid = np.concatenate([*layers[:PAD], grid, *layers[PAD:]], axis)
        return grid

    def kept(self, stage, written, grids, places):
        """The cells that would read a fixed field beyond a side at which the written one is fixed too."""
        kept = np.zeros(places[0].shape, bool)
        for (name, offset, _), axis in itertools.product(
            itertools.chain(*stage.terms.values()), range(self.rank)
        ):
            place = places[axis] + offset[axis]
            for end, is_beyond in enumerate((place < 0, place >= grids[name].shape[axis])):
                if stage.rule(name, axis, end).kind == stage.rule(written, axis, end).kind == "fixed":
                    kept |= is_beyond
        return kept

    def sweep(self, stage, grids, time, colour):
        padded = {
            name: self.padded(stage, name, grids[name], time)
            for name, flow in stage.flows.items()
            if flow != "out"
        }
        wide, new = np.float64 if self.types["u"].startswith("float") else np.uint32, dict(grids)
        for written, terms in stage.terms.items():
            shape = grids[written].shape
            places = np.indices(shape)

            def cells(name, offset, shape=shape):
                return padded[name][
                    tuple(slice(PAD + by, PAD + by + n) for by, n in zip(offset, shape, strict=True))
                ]

            total = np.zeros(shape, wide)
            for name, offset, weight in terms:
                seen = cells(name, offset)
                if name in stage.walls and any(offset):
                    wall = self.nearest(
                        [place + by for place, by in zip(places, offset, strict=True)], grids[name].shape
                    )
                    shown = stage.walls[name].value(cells(name, [0] * self.rank), wall, 1, time)
                    seen = np.where(cells("solid", offset), shown, seen)
                total = total + seen.astype(wide) * wide(weight)
            known = {"t": np.array(time), "table[i]": places[0] % 7, **dict(zip("ijl", places, strict=False))}
            for extra in stage.extras:
                total = total + known[extra].astype(wide)
            total = total.astype(np.float32) / 16 if wide is np.float64 else total
            kept = self.kept(stage, written, grids, places)
            kept |= cells("solid", [0] * self.rank) != 0 if stage.has_mask else False
            value = np.where(
                kept,
                0 if stage.flows[written] == "out" else grids[written],
                total.astype(self.types[written]),
            )
            has_turn = True if colour is None else places.sum(0) % 2 == colour
            new[written] = np.where(has_turn, value, grids[written]).astype(self.types[written])
        return new

    def advance(self, grids, shape, steps):
        grids = grids | {"passed": np.zeros(np.subtract(shape, self.short["passed"]), self.types["passed"])}
        for turn, stage in itertools.product(range(steps), self.stages):
            for colour in (0, 1) if stage.is_red_black else (None,):
                grids = self.sweep(stage, grids, 2 * turn + 1, colour)
        passed = grids["passed"]
        residual = passed.max(initial=-np.inf) if passed.dtype.kind == "f" else passed.sum(dtype=passed.dtype)
        return grids | {"residual": residual}
