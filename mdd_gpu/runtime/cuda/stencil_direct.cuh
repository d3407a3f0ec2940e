// The simplest engine for stencils: a thread for each cell, which reads its neighbours from the grid.
#pragma once

#include "stencil_fold.cuh"
#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// One step, or one colour of it.
template <int threads_z, int threads_y, int threads_x, typename Stencil>
__device__ void run_direct(const Stencil &stencil, int colour = 0) {
    const Offset in_block = CellBox<threads_z, threads_y, threads_x>::offset(threadIdx.x);
    const Place at = first_cell<threads_y, threads_x>(stencil.size, threads_z) + in_block;
    Folder<Stencil> folder;
    Stencil::Stages::each([&](auto stage) {
        using Stage = decltype(stage);
        if (Stage::number != colour || !stencil.contains(at)) return;
        update_directly<Stage, /* at_edge */ true>(stencil, at, [&](const auto &cell) { folder.add(cell); });
    });
    folder.finish(stencil, colour, Stencil::Stages::count);
}

MDD_END_NAMESPACE
