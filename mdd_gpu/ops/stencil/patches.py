"""What CUDA's streaming engine needs of a multiprocessor. stencil_registers.cuh explains the terms.

A larger patch makes a larger tile, of which less is halo. But then only half as many threads fit:

    heat3d, 4 steps    patch    tile       useful    registers    shared memory, least and wanted
                       2 x 4    32 x 64    66%       128          40 and 80 KiB
                       4 x 4    64 x 64    77%       255          48 and 96 KiB
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from mdd_gpu.ops.stencil.traits import Traits, Triple

REGISTER_FILE = 65536
USUAL_REGISTERS, MOST_REGISTERS = 128, 255  # of a thread
_LEAST_SHARED_BYTES = 64 << 10  # that a block can ask for on any card
_MOST_SHARED_BYTES = 227 << 10  # on an H100
_MOST_UNROLLED_TURNS = 5
_LEAST_COPY = 4  # bytes. Narrower elements wait in registers, and not in shared memory.


@dataclass(frozen=True)
class Patch:
    threads: Triple
    cells: Triple
    registers: int  # that a thread may have
    ahead: int  # the planes under way from memory
    shared_bytes: int  # that a block can make use of
    overhead: float  # the instructions for an update, beside those of the bodies


def patches(traits: Traits, depth: int) -> Iterator[Patch]:
    """Those that fit."""
    (rz, ry, rx), words, is_3d = traits.widest, traits.cell_words, traits.rank == 3
    threads: Triple = (1, 16, 16) if is_3d else (1, 1, 32)
    block, ahead = threads[1] * threads[2], 2 if is_3d else 3
    lag = rz if not ry else max(rz, 1) if traits.is_star else rz + 1
    step_lag = traits.stages * lag if ry else traits.ahead
    queued = depth * (words * step_lag + traits.words_behind)  # for a cell's column
    staged_bytes = sum(size for size in traits.read_sizes if size >= _LEAST_COPY)
    unstaged = sum(size < _LEAST_COPY for size in traits.read_sizes) * (
        1 if is_3d or traits.stages > 1 else 2
    )
    arrays = len(traits.read_sizes) + len(traits.written_sizes)
    slots = 1 if traits.is_star else 2 * rz + 1

    for rows, width in product((4, 2, 1) if is_3d else (1,), (4, 2)):
        cells = rows * width
        around = (2 * rz + 1) * ((rows + 2 * ry) * (width + 2 * rx) - cells)
        borrowed = traits.neighbour_words * (2 * (ry * width + rx * rows) if traits.is_star else around)
        # Fitted to what nvcc needs: the queues, a level's input and result, its window, and addresses.
        needed = cells * (queued + unstaged + 2 * words) + borrowed + 26 + 2 * arrays
        staged = block * cells * staged_bytes
        published = block * min(rows, 2 * ry) * width * depth * traits.published_bytes
        wanted = ahead * staged + (slots + 1) * published
        if needed > MOST_REGISTERS or staged + slots * published > _LEAST_SHARED_BYTES:
            continue
        usual_blocks = REGISTER_FILE // USUAL_REGISTERS // block
        is_usual = needed <= USUAL_REGISTERS and usual_blocks * wanted <= _MOST_SHARED_BYTES
        moves = queued / depth if rz + 1 + lag > _MOST_UNROLLED_TURNS else 0
        overhead = 2 * borrowed / cells + moves + 24 / cells / depth + 4 * (not traits.is_harmless)
        registers = USUAL_REGISTERS if is_usual else MOST_REGISTERS
        yield Patch(threads, (1, rows, width), registers, ahead, wanted, overhead)
