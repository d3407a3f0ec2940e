"""The partial results of a reduce that a stencil's last pass works out.

Each part of a pass combines the cells that it finishes, in a fixed order, and stores one value:

    cpu        each row of a tile
    cuda       each warp
    opencl     each item of a work-group that has a tile in local memory

They lie in a buffer with the rank of the grid, so the model's own reduce can finish them.
"""

from __future__ import annotations

from collections.abc import Sequence

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.stencil.strategies import Tiling
from mdd_gpu.ops.stencil.uses import StencilUse
from mdd_gpu.ops.sweeps import WARP
from mdd_gpu.platforms import Platform

_DIRECT_ROW = 8192  # as in runtime/cpu/stencil_direct.h


def can_fold(platform: Platform, tiling: Tiling) -> bool:
    """Without shuffles, an item that has only a few cells would store as much as before."""
    return platform.runs_on_host or platform.has_warps or tiling.engine == "shared"


def partials_shape(platform: Platform, use: StencilUse, extents: Sequence[ex.Expr]) -> tuple[ex.Expr, ...]:
    """A walk that is longer than the least needs fewer, and gives the others the identity."""
    tiling, parts = use.tiling, use.sweeps
    if platform.runs_on_host:
        sizes = [1] * (len(extents) - 1) + [_DIRECT_ROW if tiling.engine == "direct" else tiling.useful[-1]]
    else:
        sizes = tiling.along_axes(tiling.useful, len(extents))
        parts *= tiling.block_threads // WARP if platform.has_warps else tiling.block_threads
    *slower, last = (
        formula("ceil_div(extent, size)", extent=extent, size=size)
        for extent, size in zip(extents, sizes, strict=True)
    )
    return *slower, formula("tiles * parts", tiles=last, parts=parts)
