// What the CUDA engines for stencils share: which tile a block has, and how the cells of a tile are numbered.
// They see every grid as having three axes. z is the slowest, so it stands for y of a 2D grid.
//
// An engine's `Stencil` is the struct that stands before the kernel. Beside the axes and edges of stencil.h, it has:
//   Cell, Result           a member for each field that is read; the same, and one for each field that is only written
//   reads(f), writes(f)    call f(field, grid) for each such field. `cell.*field` is its value in a Cell or a Result.
//   shares(f)              calls f(field) for each field that a thread reads in other threads' cells
//   update(read, next, at) runs the model's body, which gets each neighbour from read(field, grid, offset)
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

// A box of cells, numbered along x first.
template <int size_z, int size_y, int size_x>
struct CellBox {
    static constexpr int count = size_z * size_y * size_x;

    __device__ static Offset offset(int cell) {
        return {cell / size_x / size_y, cell / size_x % size_y, cell % size_x};
    }
    __device__ static int index(Offset at) { return (at.z * size_y + at.y) * size_x + at.x; }

    // Whether a cell is at least `margin` away from the faces.
    __device__ static bool is_within(Offset at, Offset margin) {
        return is_inside(at.z - margin.z, size_z - 2 * margin.z) && is_inside(at.y - margin.y, size_y - 2 * margin.y) &&
               is_inside(at.x - margin.x, size_x - 2 * margin.x);
    }
};

MDD_END_NAMESPACE
