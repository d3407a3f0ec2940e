// What the CUDA engines for stencils share: which tile a block has, and how the cells of a tile are numbered.
// They see every grid as having three axes. z is the slowest, so it stands for y of a 2D grid.
// stencil_grid.h says what an engine's `Stencil` has.
#pragma once

#include "stencil.h"

MDD_BEGIN_NAMESPACE

// The first cell that this block finishes, if each finishes useful_z x useful_y x useful_x. Blocks count along x first.
template <int useful_y, int useful_x>
__device__ Place first_cell(Place size, long long useful_z) {
    const unsigned tiles_x = (size.x + useful_x - 1) / useful_x, tiles_y = (size.y + useful_y - 1) / useful_y;
    const long long tile_row = blockIdx.x / tiles_x, tile_z = blockIdx.x / tiles_x / tiles_y;
    const long long tile_y = tile_row - tile_z * tiles_y, tile_x = blockIdx.x - tile_row * tiles_x;
    return {tile_z * useful_z, tile_y * useful_y, tile_x * useful_x};
}

// The cells at each side of a tile that no later stage needs.
struct Rim {
    Offset low, high;

    // Before so many steps, after which the rim is the halo.
    template <typename Reach>
    __device__ static Rim inside_halo(Offset halo, int steps) {
        const Offset below = Reach::below(), above = Reach::above();
        return {{halo.z - steps * below.z, halo.y - steps * below.y, halo.x - steps * below.x},
                {halo.z - steps * above.z, halo.y - steps * above.y, halo.x - steps * above.x}};
    }

    template <typename Stage>
    __device__ void widen() {
        low = low + Stage::below();
        high = high + Stage::above();
    }
};

// A box of cells, numbered along x first.
template <int size_z, int size_y, int size_x>
struct CellBox {
    static constexpr int count = size_z * size_y * size_x;

    __device__ static Offset offset(int cell) {
        return {cell / size_x / size_y, cell / size_x % size_y, cell % size_x};
    }
    __device__ static int index(Offset at) { return (at.z * size_y + at.y) * size_x + at.x; }

    __device__ static bool is_within(Offset at, Rim rim) {
        return at.z >= rim.low.z && at.z < size_z - rim.high.z && at.y >= rim.low.y && at.y < size_y - rim.high.y &&
               at.x >= rim.low.x && at.x < size_x - rim.high.x;
    }
};

MDD_END_NAMESPACE
