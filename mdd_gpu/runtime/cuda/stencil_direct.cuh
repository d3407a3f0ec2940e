// The simplest engine for stencils: a thread for each cell, which reads its neighbours from the grid.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

template <int threads_z, int threads_y, int threads_x, typename Stencil>
__device__ void run_direct(const Stencil &stencil) {
    const Offset in_block = CellBox<threads_z, threads_y, threads_x>::offset(threadIdx.x);
    const Place at = first_cell<threads_y, threads_x>(stencil.size, threads_z) + in_block;
    if (stencil.contains(at)) update_in_place</* at_edge */ true>(stencil, at);
}

MDD_END_NAMESPACE
