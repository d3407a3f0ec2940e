"""Seeded random stencils, with what they compute worked out by NumPy on padded arrays."""

import itertools
import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.runner import Request, build_model, run_built
from mdd_gpu.support.diagnostics import MddError
from support.models import document, launch, loop, model, routine, stencil

PADDING = {"clamped": "edge", "mirrored": "reflect", "periodic": "wrap", "fixed": "edge"}
OUTSIDE = 3
# Smaller than a neighbourhood; smaller than a tile; unaligned; and with tiles far from any edge.
SIZES = {
    1: [(0,), (1,), (2,), (37,), (12_500,)],
    2: [(0, 3), (1, 1), (2, 3), (7, 131), (21, 8), (50, 372)],
    3: [(3, 0, 2), (1, 1, 1), (3, 2, 5), (9, 35, 6), (19, 5, 68)],
}
# With several of the CPU's larger tiles along each axis.
CPU_SIZES = {1: [(20_000,)], 2: [(70, 2100), (300, 48)], 3: [(7, 410, 16), (5, 130, 270), (200, 6, 7)]}


@dataclass
class RandomStencil:
    """Each field that is written gets a weighted sum of cells of all that are read."""

    rank: int
    edges: list
    types: dict  # of u and perhaps v, which evolve; k, which is only read; and w, which is only written
    terms: dict  # by the field written: each (field, offset, weight)
    has_index: bool
    has_table: bool  # a look-up, which must not be run on cells that mean nothing

    @classmethod
    def draw(cls, seed):
        dice = random.Random(seed)
        rank = (2, 3, 1, 2, 3)[seed % 5]
        edges = [dice.choice([*PADDING, "constant"]) for _ in range(rank)]
        kinds = dice.choice([["float32"], ["float32", "float64"], ["uint32", "uint8"], ["uint8", "uint16"]])
        types = {name: dice.choice(kinds) for name in "uvkw" if name == "u" or dice.random() < 0.35}
        reach = [dice.choice([1, 1, 1, 2, 0] + [5] * (rank < 3)) for _ in range(rank)]
        cells = list(itertools.product(*(range(-each, each + 1) for each in reach)))
        cells = [each for each in cells if np.count_nonzero(each) <= 1] if dice.random() < 0.5 else cells
        read = [name for name in types if name != "w"]
        terms = {
            name: [
                (dice.choice(read), dice.choice(cells), dice.randint(1, 5)) for _ in range(dice.randint(2, 6))
            ]
            for name in types
            if name != "k"
        }
        return cls(rank, edges, types, terms, dice.random() < 0.4, dice.random() < 0.3)

    @property
    def is_real(self):
        return self.types["u"].startswith("float")

    def routine(self, name, strategy, depth):
        shape = ", ".join(f"n{axis}" for axis in range(self.rank))
        sum_type = "double" if self.is_real else "unsigned"
        lines = []
        for written, terms in self.terms.items():
            total = " + ".join(
                f"({sum_type}){field}({', '.join(map(str, at))}) * {weight}" for field, at, weight in terms
            )
            total += "".join(f" + ({sum_type}){index}" for index in "ijl"[: self.rank * self.has_index])
            total += " + table[i]" * self.has_table
            # With small whole weights the products are exact, so that a fused multiply-add changes nothing.
            value = f"(float)({total}) / 16" if self.is_real else total
            lines.append(f"{written}{'_next' * (written != 'w')} = {value};")
        flows = {"u": "inout", "v": "inout", "k": "in", "w": "out"}
        ports = "".join(f"{flows[field]} {of} {field}[{shape}]; " for field, of in self.types.items())
        made = stencil(
            name,
            ports + "in uint8 table[n0]" * self.has_table,
            "\n".join(lines),
            strategy,
            depth,
            edges=", ".join(self.edges),
            outside=str(OUTSIDE) * ("constant" in self.edges),
            whole="table" * self.has_table,
            indices=", ".join("ijl"[: self.rank]),
        )
        roles = {"u": "inout", "v": "inout", "k": "input", "w": "inout"}
        members = "".join(f"int64 n{axis}; " for axis in range(self.rank)) + "int64 steps; "
        members += "".join(f"{roles[field]} {of} {field}[{shape}]; " for field, of in self.types.items())
        return routine(
            name,
            members + "input uint8 table[n0] = i % 7" * self.has_table,
            loop(launch(made), count="steps"),
        )

    def neighbours(self, grid, offset):
        for axis, (edge, by) in enumerate(zip(self.edges, offset, strict=True)):
            widths = [(abs(by),) * 2 if each == axis else (0, 0) for each in range(self.rank)]
            how = {"constant_values": OUTSIDE} if edge == "constant" else {"mode": PADDING[edge]}
            grid = np.pad(grid, widths, **how).take(np.arange(grid.shape[axis]) + abs(by) + by, axis)
        return grid

    def step(self, grids):
        shape, sum_type = grids["u"].shape, np.float64 if self.is_real else np.uint32
        places, changes = np.indices(shape), np.ones(shape, bool)
        for _, offset, _ in itertools.chain(*self.terms.values()):
            for place, by, n, edge in zip(places, offset, shape, self.edges, strict=True):
                changes &= (edge != "fixed") | ((place + by >= 0) & (place + by < n))
        new = dict(grids)
        for written, terms in self.terms.items():
            parts = [
                self.neighbours(grids[field], at).astype(sum_type) * weight for field, at, weight in terms
            ]
            parts += [*places[: self.rank * self.has_index], *[places[0] % 7] * self.has_table]
            total = sum(each.astype(sum_type) for each in parts)
            total = total.astype(np.float32) / 16 if self.is_real else total
            new[written] = np.where(changes, total, 0 if written == "w" else grids[written]).astype(
                self.types[written]
            )
        return new

    def document(self, schedules):
        return document(model(*(self.routine(f"{way}{depth}", way, depth) for way, depth in schedules)))

    def inputs(self, shape, dice):
        return {name: dice.integers(0, 250, shape).astype(of) for name, of in self.types.items()}

    def advance(self, grids, shape, steps):
        for _ in range(steps * all(shape)):
            grids = self.step(grids)
        return grids


def faults_of(
    seed, target, schedules, draw=RandomStencil.draw, sizes=SIZES, templates=(), ranks=(), in_blocks=False
):
    """With `ranks`, the runs take turns with those numbers of them."""
    drawn, dice = draw(seed), np.random.default_rng(seed)
    opened = drawn.document(schedules)
    program = check(opened).require_ok()
    routines = [each for each in program.routines if each.parameters[-1].name == "steps"]
    assert len(routines) == len(schedules)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        request = Request(target, "emulator", templates=templates, watch=Watch(sanitize=target == "cuda"))
        counts = itertools.cycle(ranks or [None])
        built = build_model(
            opened, program, replace(request, ranks=next(counts), in_blocks=in_blocks), folder / "source"
        )
        for number, shape in enumerate(sizes[drawn.rank] + CPU_SIZES[drawn.rank] * (target == "cpu")):
            steps = 0 if number == 1 and seed % 2 else (7, 4, 5)[(seed + number) % 3]
            grids = drawn.inputs(shape, dice)
            files = {name: folder / f"{name}.npy" for name in grids}
            for name, grid in grids.items():
                np.save(files[name], grid)
            grids = drawn.advance(grids, shape, steps)
            settings = {"steps": str(steps)} | {f"n{axis}": str(n) for axis, n in enumerate(shape)}
            for each in routines:
                asked = Request(ranks=next(counts))
                label = f"seed {seed}, {each.name}, {shape}, {steps} steps, {asked.ranks or 'no'} ranks"
                (results := folder / f"{each.name}-{number}").mkdir()
                try:
                    result = run_built(
                        built, each, resolve_arguments(each, "", settings, files), results, asked
                    )
                except MddError as error:
                    yield f"{label}: {error}"
                    continue
                yield from (f"{label}: {finding}" for finding in result.findings)
                for buffer, path in result.files.items():
                    if len(wrong := np.argwhere(np.load(path) != grids[buffer.name])):
                        yield f"{label}: {buffer.name} differs at {wrong[0]}"
