"""What the examples' CUDA stencils ask of a GPU. cuda_counts.py says which tools that needs.

Bytes are counted on the emulator, over 24 steps. Instructions are counted in the code for sm_90, and summed
over all turns of all blocks of one pass over a large grid, with halos, edges and each block's start.
"""

from __future__ import annotations

import itertools
import math
import re
from typing import NamedTuple

from cuda_counts import Kernel, machine_code, profile

from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.ops.stencil.lowering import WANTED_FILLS
from mdd_gpu.ops.stencil.strategies import Tiling
from mdd_gpu.passes import for_platform, make_plan
from mdd_gpu.passes.stencils import stencil_uses
from mdd_gpu.platforms.cuda import CUDA

STEPS = 24
SQUARE = {"ny": 2048, "nx": 2048}
SIZES = {"heat2d": SQUARE, "heat3d": {"nz": 192, "ny": 192, "nx": 192}, "fdtd2d": SQUARE, "wave": SQUARE}
# These reach one cell, and have aligned rows.
LARGE = {"heat2d": [(16384, 1, 16384)], "heat3d": [(side, side, side) for side in (192, 384, 512, 516, 1024)]}
UNROLLED_TURNS = 3


class Lengths(NamedTuple):
    """In instructions. The two loops each do the unrolled turns."""

    plain: int
    at_edge: int
    others: int


def lengths_of(kernel: Kernel) -> Lengths:
    """Without the basic blocks that move single elements, which aligned rows never reach."""
    code = kernel.instructions
    jumps = {at: int(to[1], 16) for at, text in code.items() if (to := re.search(r"BRA.*0x(\w+)", text))}
    starts = sorted({0, *jumps.values(), *(at + 16 for at in jumps), max(code) + 16})
    reached = []
    for start, end in itertools.pairwise(starts):
        block = [at for at in range(start, end, 16) if at in code]
        moves = [code[at] for at in block if re.search(r"LDGSTS|STG", code[at])]
        if not moves or any(".128" in text for text in moves):
            reached += block
    loops = ([at for at in reached if start <= at <= end] for end, start in jumps.items())
    inner, outer = sorted(len(loop) for loop in loops if any("FFMA" in code[at] for at in loop))
    return Lengths(inner, outer - inner, len(reached) - outer)


def instructions_for_an_update(lengths: Lengths, tiling: Tiling, size: tuple[int, int, int]) -> float:
    """It follows the launcher, and Streamer::walk in stencil_registers.cuh."""
    planes, depth = size[0], tiling.depth
    axes = list(zip(size, tiling.halo, tiling.useful, strict=True))[1:]
    counts = [-(-(extent - 2 * halo) // useful) for extent, halo, useful in axes]
    tiles, inner_tiles = math.prod(counts), math.prod(count - 2 for count in counts if count > 1)
    span = max(-(-planes // (WANTED_FILLS * tiling.least_blocks // tiles)), tiling.useful[0])
    total = 0
    for first in range(0, planes, span):
        total += tiles * lengths.others
        for start in range(first - depth, min(first + span, planes) + depth, UNROLLED_TURNS):
            plain = inner_tiles if depth < start < planes - (UNROLLED_TURNS - 1 + tiling.ahead) else 0
            total += plain * lengths.plain + (tiles - plain) * lengths.at_edge
    return total * tiling.block_threads / (math.prod(size) * depth)


def report(example: str, sizes: dict[str, int]) -> None:
    model = example_path(example)
    ((_, use),) = stencil_uses(for_platform(make_plan(check(load(model)).require_ok()), CUDA), CUDA)
    tiling, (kernel,) = use.tiling, machine_code(model).values()
    figures = profile(model, *(f"--set={name}={value}" for name, value in {**sizes, "steps": STEPS}.items()))
    moved = (figures["global_bytes_read"] + figures["global_bytes_written"]) / math.prod(sizes.values())
    print(
        f"{example}: {tiling.title}, {moved / STEPS:.2f} bytes a cell and step,",
        f"{kernel.registers} registers, {kernel.spilled_bytes} bytes spilled,",
        f"{tiling.shared_bytes / 1024:g} KiB of shared memory",
    )
    if example in LARGE:
        lengths, updates = lengths_of(kernel), UNROLLED_TURNS * tiling.depth * math.prod(tiling.cells)
        print(
            f"    {lengths.plain / updates:.1f} instructions an update in a plain turn,",
            f"and {lengths.at_edge / updates:.1f} at an edge",
        )
        for size in LARGE[example]:
            print(
                f"    {instructions_for_an_update(lengths, tiling, size):.1f} for each useful one of {size}"
            )


if __name__ == "__main__":
    for name, extents in SIZES.items():
        report(name, extents)
