// The engine for stencils that keeps tiles in shared memory.
//
// A block finishes useful_z x useful_y x useful_x cells. It loads them with a halo that is wide enough for `depth`
// steps. Each step works out one reach less on every side, and the last writes to the grid. For depth 2 and reach 1:
//
//   loaded   h h u u u u h h      u: useful
//   step 1     h u u u u h        h: halo, which the neighbouring block works out too
//   step 2       u u u u
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// Does `steps` steps, but at most `depth`.
template <int depth, int useful_z, int useful_y, int useful_x, typename Stencil>
__device__ void run_in_shared_memory(const Stencil &stencil, long long steps) {
    constexpr int reach_z = Stencil::Z::reach, reach_y = Stencil::Y::reach, reach_x = Stencil::X::reach;
    constexpr int halo_z = depth * reach_z, halo_y = depth * reach_y, halo_x = depth * reach_x;
    using Tile = CellBox<useful_z + 2 * halo_z, useful_y + 2 * halo_y, useful_x + 2 * halo_x>;
    constexpr int copies = depth > 1 ? 2 : 1;  // a step reads one and writes the other
    __shared__ Cells<typename Stencil::Cell, Tile::count> tiles[copies];

    const Place corner = first_cell<useful_y, useful_x>(stencil.size, useful_z) + Offset{-halo_z, -halo_y, -halo_x};
    const bool at_edge = !stencil.contains(corner) || !stencil.contains(corner + Tile::offset(Tile::count - 1));

    for (int cell = threadIdx.x; cell < Tile::count; cell += blockDim.x) {
        const Place at = corner + Tile::offset(cell);
        if (!stencil.exists(at)) continue;
        stencil.reads([&](auto field, auto *grid) { tiles[0][field][cell] = grid[stencil.index(stencil.own(at))]; });
    }

    const int first_step = steps < depth ? depth - int(steps) + 1 : 1;  // a short pass leaves out the first ones
    const auto other = [](int copy) { return copies == 2 ? copy ^ 1 : copy; };
    int source = 0;
    for (int step = first_step; step <= depth; ++step) {
        __syncthreads();
        for (int cell = threadIdx.x; cell < Tile::count; cell += blockDim.x) {
            const Offset in_tile = Tile::offset(cell);
            if (!Tile::is_within(in_tile, {step * reach_z, step * reach_y, step * reach_x})) continue;
            const Place at = corner + in_tile;
            // Cells over a periodic edge feed later steps, but only their own block stores them.
            if (at_edge && !(step == depth ? stencil.contains(at) : stencil.exists(at))) continue;

            typename Stencil::Result next = {};
            stencil.reads([&](auto field, auto *) { next.*field = tiles[source][field][cell]; });
            if (!at_edge) {
                const auto read = [&](auto field, auto *, Offset by) {
                    return tiles[source][field][cell + Tile::index(by)];
                };
                stencil.update(read, next, at);
            } else if (stencil.changes(at)) {
                const auto read = [&](auto field, auto *, Offset by) {
                    if (stencil.is_outside(at + by)) return stencil.outside().*field;
                    const Place held = stencil.held(at + by);
                    const Offset from_corner{int(held.z - corner.z), int(held.y - corner.y), int(held.x - corner.x)};
                    return tiles[source][field][Tile::index(from_corner)];
                };
                stencil.update(read, next, stencil.own(at));
            }
            if (step == depth) {
                stencil.writes([&](auto field, auto *grid) { grid[stencil.index(at)] = next.*field; });
            } else {
                stencil.reads([&](auto field, auto *) { tiles[other(source)][field][cell] = next.*field; });
            }
        }
        source = other(source);
    }
}

MDD_END_NAMESPACE
