// Finds the tile of a block.
#pragma once

#include "stencil.h"

MDD_BEGIN_NAMESPACE

// The first cell that this block finishes.
template <int useful_y, int useful_x>
__device__ Place first_cell(Place size, long long span) {
    const unsigned along_x = (size.x + useful_x - 1) / useful_x, along_y = (size.y + useful_y - 1) / useful_y;
    const long long row = blockIdx.x / along_x, plane = blockIdx.x / along_x / along_y;
    return {plane * span, (row - plane * along_y) * useful_y, (blockIdx.x - row * along_x) * useful_x};
}

MDD_END_NAMESPACE
