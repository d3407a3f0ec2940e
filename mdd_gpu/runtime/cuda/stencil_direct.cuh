// The simplest engine for stencils.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// Direct: a thread for each cell.
template <int nz, int ny, int nx, typename Stencil>
__device__ void run_direct(const Stencil &stencil) {
    const int thread = threadIdx.x;
    const Place at = first_cell<ny, nx>(stencil.size, nz) + Offset{thread / nx / ny, thread / nx % ny, thread % nx};
    if (stencil.contains(at)) update_in_place<true>(stencil, at);
}

MDD_END_NAMESPACE
