// The engine for stencils that keeps tiles in shared memory.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// Tiles in shared memory. A block finishes useful_z x useful_y x useful_x cells. It loads them with a halo
// that is wide enough for `depth` steps, and each step works on a tile that is one reach smaller.
template <int depth, int useful_z, int useful_y, int useful_x, typename Stencil>
__device__ void run_in_shared_memory(const Stencil &stencil, long long steps) {
    constexpr int rz = Stencil::Z::reach, ry = Stencil::Y::reach, rx = Stencil::X::reach;
    constexpr int nz = useful_z + 2 * depth * rz, ny = useful_y + 2 * depth * ry, nx = useful_x + 2 * depth * rx;
    __shared__ Cells<typename Stencil::Cell, nz * ny * nx> tiles[depth > 1 ? 2 : 1];
    const Place corner =
        first_cell<useful_y, useful_x>(stencil.size, useful_z) + Offset{-depth * rz, -depth * ry, -depth * rx};
    const bool at_edge = !stencil.contains(corner) || !stencil.contains(corner + Offset{nz - 1, ny - 1, nx - 1});

    for (int cell = threadIdx.x; cell < nz * ny * nx; cell += blockDim.x) {
        const Place at = corner + Offset{cell / nx / ny, cell / nx % ny, cell % nx};
        if (!stencil.exists(at)) continue;
        stencil.reads([&](auto member, auto *grid) { tiles[0][member][cell] = grid[stencil.index(stencil.own(at))]; });
    }

    int now = 0;
    for (int level = steps < depth ? depth - int(steps) + 1 : 1; level <= depth; ++level, now ^= depth > 1) {
        __syncthreads();
        for (int cell = threadIdx.x; cell < nz * ny * nx; cell += blockDim.x) {
            const Offset in{cell / nx / ny, cell / nx % ny, cell % nx};
            if (!is_inside(in.z - level * rz, nz - 2 * level * rz) || !is_inside(in.y - level * ry, ny - 2 * level * ry) ||
                !is_inside(in.x - level * rx, nx - 2 * level * rx)) continue;
            const Place at = corner + in;
            if (at_edge && !(level == depth ? stencil.contains(at) : stencil.exists(at))) continue;

            typename Stencil::Result next = {};
            stencil.reads([&](auto member, auto *) { next.*member = tiles[now][member][cell]; });
            if (!at_edge) {
                const auto read = [&](auto member, auto *, Offset by) {
                    return tiles[now][member][cell + (by.z * ny + by.y) * nx + by.x];
                };
                stencil.update(read, next, at);
            } else if (stencil.changes(at)) {
                const auto read = [&](auto member, auto *, Offset by) {
                    if (stencil.is_outside(at + by)) return stencil.outside().*member;
                    const Place held = stencil.held(at + by);
                    return tiles[now][member]
                                [(int(held.z - corner.z) * ny + int(held.y - corner.y)) * nx + int(held.x - corner.x)];
                };
                stencil.update(read, next, stencil.own(at));
            }
            if (level == depth) {
                stencil.writes([&](auto member, auto *grid) { grid[stencil.index(at)] = next.*member; });
            } else {
                stencil.reads([&](auto member, auto *) { tiles[now ^ (depth > 1)][member][cell] = next.*member; });
            }
        }
    }
}

MDD_END_NAMESPACE
