"""The ways to run a stencil on each platform, and a model of what they cost."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import round_up
from mdd_gpu.ops.stencil.overwriting import safe_in_place
from mdd_gpu.ops.stencil.patches import REGISTER_FILE, USUAL_REGISTERS, patches
from mdd_gpu.ops.stencil.time_step import TimeStep
from mdd_gpu.ops.stencil.traits import Traits, Triple, traits_of
from mdd_gpu.platforms import Platform

STRATEGIES = ("direct", "tile", "streaming", "temporal")
_SHARED_ACCESS = 4  # in instructions: shared memory serves a quarter of the lanes that arithmetic does
_FEW_WARPS = 1.3  # how much longer instructions take with half as many threads, which hide less waiting
_CACHE_BYTES = 450 << 10  # about half of a core's second level, as data streams through the rest
_DEEPEST_VARYING = 8  # a kernel takes a number that varies once for each step
_WORTH_IT = 0.88  # a more involved way has to take at most this share of the time


@dataclass(frozen=True)
class Tiling:
    strategy: str
    engine: str  # the code that does it: direct, shared, registers or rings
    depth: int  # the steps in one pass
    useful: Triple  # the cells that a block finishes. An engine that walks along z takes at least so many.
    halo: Triple
    threads: Triple
    cells: Triple = (1, 1, 1)  # that a thread has at once
    # These three are for CUDA's streaming engine, as in patches.py.
    registers: int = USUAL_REGISTERS
    ahead: int = 0
    shared_bytes: int = 0
    bytes_moved: float = 0  # for each cell and step
    time: float = 0  # of that, as the bytes that could be moved in it
    reason: str = ""

    @property
    def title(self) -> str:
        return f"{self.depth} steps a pass" if self.strategy == "temporal" else self.strategy

    @property
    def block_threads(self) -> int:
        return math.prod(self.threads)

    @property
    def least_blocks(self) -> int:
        """That a multiprocessor is to hold, which leaves each thread its registers."""
        return REGISTER_FILE // self.registers // self.block_threads

    @staticmethod
    def along_axes(figures: Triple, rank: int) -> list[int]:
        """Those for the axes that a grid has."""
        return [*figures[: rank - 1], figures[-1]]


def _priced(traits: Traits, platform: Platform, tiling: Tiling, instructions: float, span: int = 0) -> Tiling:
    """`instructions` are for one update, and `span` is a usual number of planes to walk."""
    useful = (max(span, tiling.useful[0]), *tiling.useful[1:])
    overlap = math.prod(1 + 2 * halo / cells for halo, cells in zip(tiling.halo, useful, strict=True))
    moved = (sum(traits.read_sizes) * overlap + sum(traits.written_sizes)) / tiling.depth
    # Threads with registers work on their whole tile at every step; the others on less and less of it.
    repeated = overlap if tiling.engine == "registers" else 1 + (overlap - 1) * (1 - 1 / tiling.depth) / 2
    computing = instructions * repeated / platform.costs.balance
    return replace(tiling, bytes_moved=moved, time=max(moved, computing) + min(moved, computing) / 4)


def _halo(traits: Traits, depth: int) -> Triple:
    z, y, x = (depth * each for each in traits.reach)
    return z, y, x


def _direct(traits: Traits, platform: Platform) -> Tiling:
    """A cache holds the neighbours, but each read is an instruction, with arithmetic for its address."""
    block: Triple = ((1, 1, 256), (4, 1, 64), (2, 4, 32))[traits.rank - 1]
    costs, stages = platform.costs, traits.stages
    instructions = (traits.operations + costs.neighbour_read * traits.reads) / stages**2 + costs.cell_start
    once = _priced(traits, platform, Tiling("direct", "direct", 1, block, (0, 0, 0), block), instructions)
    return replace(once, bytes_moved=once.bytes_moved * stages, time=once.time * stages)  # for each colour


def _shared(traits: Traits, platform: Platform, depth: int) -> Iterator[Tiling]:
    sizes: list[Triple] = [
        [(1, 1, 4096), (1, 1, 1024), (1, 1, 256)],
        [(64, 1, 64), (32, 1, 64), (32, 1, 32), (16, 1, 32)],
        [(16, 16, 32), (12, 16, 16), (8, 16, 32), (16, 16, 16), (8, 8, 32), (8, 8, 16)],
    ][traits.rank - 1]
    halo, threads = _halo(traits, depth), (1, 1, 256)
    accesses = traits.reads + traits.cell_words * (2 * traits.stages - 1)
    instructions = traits.operations + _SHARED_ACCESS * accesses + 12 * traits.stages + 30 / depth
    copies = min(depth * traits.stages, 2)
    for size in sizes:
        z, y, x = (cells - 2 * each for cells, each in zip(size, halo, strict=True))
        if min(z, y, x) > 0 and math.prod(size) * traits.cell_bytes * copies <= platform.costs.shared_bytes:
            tiling = Tiling("tile" if depth == 1 else "temporal", "shared", depth, (z, y, x), halo, threads)
            yield _priced(traits, platform, tiling, instructions)


def _warps(traits: Traits, platform: Platform, depth: int) -> Iterator[Tiling]:
    """CUDA's threads walk along z with a few cells each. Neighbours along x are other lanes of the warp."""
    if traits.rank == 1 or not traits.has_harmless_edges:
        return
    strategy, (halo_z, halo_y, along_x) = "streaming" if depth == 1 else "temporal", _halo(traits, depth)
    # A walk repeats its halo, so it should be long. But a small 3D grid has few tiles across.
    least_span, usual_span = (6 * halo_z, 96) if traits.rank == 3 else (8 * halo_z, 256)
    for patch in patches(traits, depth):
        (_, threads_y, threads_x), (_, rows, width) = patch.threads, patch.cells
        halo = (halo_z, halo_y, round_up(along_x, width))
        useful = (max(least_span, 16), threads_y * rows - 2 * halo[1], threads_x * width - 2 * halo[2])
        if min(useful) > 0:
            room = patch.registers, patch.ahead, patch.shared_bytes
            tiling = Tiling(strategy, "registers", depth, useful, halo, patch.threads, patch.cells, *room)
            slowing = _FEW_WARPS if patch.registers > USUAL_REGISTERS else 1
            yield _priced(
                traits, platform, tiling, slowing * (traits.operations + patch.overhead), usual_span
            )


def _columns(traits: Traits, platform: Platform, depth: int) -> Iterator[Tiling]:
    """OpenCL 1.2 has no shuffles, so an item keeps only what it has read itself."""
    if traits.rank == 1 or depth * traits.stages > 1:
        return
    if traits.has_walls or traits.is_staggered or not traits.has_harmless_edges:
        return
    threads: Triple = (1, 4, 32) if traits.rank == 3 else (1, 1, 128)
    tiling = Tiling("streaming", "registers", 1, (32, *threads[1:]), (traits.reach[0], 0, 0), threads)
    fresh = traits.reads - 2 * traits.reach[0] if traits.is_star else traits.reads / (2 * traits.reach[0] + 1)
    yield _priced(traits, platform, tiling, traits.operations + _SHARED_ACCESS * max(fresh, 1) + 16)


def _rings(traits: Traits, platform: Platform, depth: int) -> Iterator[Tiling]:
    """A core walks along z, and keeps the last few planes of each step in its cache."""
    halo, width = _halo(traits, depth), (8192, 1024, 256)[traits.rank - 1]
    width = round_up(max(width, 4 * halo[2]), 64)
    row_bytes = (2 * halo[0] + depth * traits.stages * (not traits.is_star) + 1) * width * traits.cell_bytes
    rows = max(_CACHE_BYTES // row_bytes - 2 * halo[1], 2 * halo[1], 1)
    instructions = (
        traits.operations + traits.reads + 2 * traits.cell_reads + 2 * len(traits.read_sizes) / depth
    )
    if (rows + 2 * halo[1]) * row_bytes <= 64 * _CACHE_BYTES:
        for strategy in ("tile", "streaming") if depth == 1 else ("temporal",):
            tiling = Tiling(strategy, "rings", depth, (max(16 * halo[0], 16), rows, width), halo, (1, 1, 1))
            yield _priced(traits, platform, tiling, instructions, 256)


_ENGINES = {"shared": _shared, "warps": _warps, "columns": _columns, "rings": _rings}


def tilings(traits: Traits, platform: Platform, depth: int) -> list[Tiling]:
    """The best of each strategy that can do so many steps in a pass."""
    found = [_direct(traits, platform)] if depth == 1 else []
    for engine in platform.costs.engines:
        found += _ENGINES[engine](traits, platform, depth)
    best = {each.strategy: each for each in sorted(found, key=lambda each: -each.time)}
    return [best[name] for name in STRATEGIES if name in best]


def candidates(traits: Traits, platform: Platform, *, can_block: bool) -> list[Tiling]:
    """The simplest first."""
    depths = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32) if can_block and not traits.has_effects else (1,)
    allowed = (depth for depth in depths if depth <= _DEEPEST_VARYING or not traits.varies)
    return [each for depth in allowed for each in tilings(traits, platform, depth)]


def _cheapest(options: list[Tiling]) -> Tiling:
    """The quickest of the simplest strategy that is about as good as any."""
    least = min(each.time for each in options)
    strategy = next(each.strategy for each in options if each.time * _WORTH_IT <= least)
    return min((each for each in options if each.strategy == strategy), key=lambda each: each.time)


def schedule_of(time_step: TimeStep, platform: Platform) -> ir.Schedule | None:
    """That of the first stencil which has one."""
    found = (kernel.schedules.get(name) for name in (platform.name, "all") for kernel in time_step.stencils)
    return next(filter(None, found), None)


def choose(program: ir.Program, time_step: TimeStep, platform: Platform, obstacle: str | None) -> Tiling:
    """`obstacle` says why a pass is only one step, if it is. It is None without optimisation.

    Several launches have no direct kernel. If that is chosen for them, they have to stay apart.
    """
    traits = traits_of(program, time_step)
    direct = _direct(traits, platform)
    if obstacle is None:
        return replace(direct, reason="Optimisation is off.")
    obstacle = obstacle or "its body has effects that must not be repeated" * traits.has_effects
    options, words = candidates(traits, platform, can_block=not obstacle), []
    copied = _copied_back(time_step) if obstacle and platform.runs_on_host else 0
    options = [replace(way, time=way.time + copied) if way.engine == "direct" else way for way in options]
    if schedule := schedule_of(time_step, platform):
        is_deep = schedule.strategy == "temporal" and schedule.depth and not obstacle
        asked = tilings(traits, platform, schedule.depth or 1) if is_deep else options
        asked = [
            each for each in asked if each.strategy == schedule.strategy or (is_deep and schedule.depth == 1)
        ]
        words.append("Set in the model." if asked else _why_not(schedule, traits, obstacle))
        options = asked or options
    if len(time_step.kernels) > 1 and not (schedule and schedule.strategy == "direct"):
        options = [each for each in options if each.engine != "direct"] or options
        *first, last = (f"'{kernel.name}'" for kernel in time_step.kernels)
        words.append(f"One kernel runs {', '.join(first)} and {last}.")
    chosen = _cheapest(options)
    if chosen.depth > 1:
        moved, plainly = chosen.bytes_moved, sum(traits.read_sizes + traits.written_sizes)
        words.append(f"About {moved:.2g} bytes an update, where one step a pass moves {plainly:g}.")
    elif obstacle:
        words.append(f"One step a pass, because {obstacle}.")
    elif not schedule:
        words.append("More steps a pass would repeat more work than they save.")
    if chosen.depth == 1 and not schedule:
        words.append(_IN_PLACE if copied and chosen.engine == "rings" else _MERITS[chosen.strategy])
    return replace(chosen, reason=" ".join(words))


def _copied_back(time_step: TimeStep) -> int:
    """The bytes that the host moves after one direct step, to bring a cell from the spares to its arrays."""
    in_place = safe_in_place(time_step)
    spared = (grid for grid in time_step.grids if grid.is_exchanged and grid not in in_place)
    return 2 * sum(grid.type.size for grid in spared) if len(time_step.stages) == 1 else 0


_IN_PLACE = "Tiles work in place, which saves copying the result back."
_MERITS = {
    "direct": "The cache serves the neighbours well enough.",
    "tile": "Each cell is read many times, so a tile is copied first.",
    "streaming": "Keeping the last planes at hand saves most reads.",
}


def _why_not(schedule: ir.Schedule, traits: Traits, obstacle: str) -> str:
    if schedule.strategy == "temporal" and obstacle:
        return "The model's schedule cannot be followed."
    cause = (
        "needs two axes" if schedule.strategy == "streaming" and traits.rank == 1 else "does not fit the chip"
    )
    return f"The model's schedule, {schedule.strategy}, {cause}."
