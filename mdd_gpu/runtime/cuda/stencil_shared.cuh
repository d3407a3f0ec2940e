// The engine for stencils that keeps tiles in shared memory.
//
// A block finishes useful_z x useful_y x useful_x cells. It loads them with a halo that is wide enough for `depth`
// steps. Each stage works out one reach less on every side, and the last writes to the grid. For two, with reach 1:
//
//   loaded   h h u u u u h h      u: useful
//   first      h u u u u h        h: halo, which the neighbouring block works out too
//   second       u u u u
#pragma once

#include "stencil_fold.cuh"
#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// Does `steps` steps, but at most `depth`.
template <int depth, int useful_z, int useful_y, int useful_x, typename Stencil>
__device__ void run_in_shared_memory(const Stencil &stencil, long long steps) {
    using Stages = typename Stencil::Stages;
    using Reach = typename Stages::Reach;
    constexpr int halo_z = depth * Reach::Z::reach, halo_y = depth * Reach::Y::reach, halo_x = depth * Reach::X::reach;
    using Tile = CellBox<useful_z + 2 * halo_z, useful_y + 2 * halo_y, useful_x + 2 * halo_x>;
    constexpr int copies = depth * Stages::count > 1 ? 2 : 1;  // a stage reads one and writes the other
    __shared__ Cells<typename Stencil::Cell, Tile::count> tiles[copies];

    const Place corner = first_cell<useful_y, useful_x>(stencil.size, useful_z) + Offset{-halo_z, -halo_y, -halo_x};
    const bool at_edge = !stencil.contains(corner, corner + Tile::offset(Tile::count - 1));

    for (int cell = threadIdx.x; cell < Tile::count; cell += blockDim.x) {
        if (!stencil.exists(corner + Tile::offset(cell))) continue;
        const Place at = stencil.own(corner + Tile::offset(cell));
        typename Stencil::Cell loaded = {};
        Stencil::Loaded::each([&](auto field) {
            if (field.has_cell(stencil.size, at)) field.of(loaded) = stencil.source_of(field)[field.index(stencil.size, at)];
        });
        Stencil::Fields::each([&](auto field) { tiles[0][field][cell] = field.of(loaded); });
    }

    const int count = steps < depth ? int(steps) : depth;
    Rim unneeded = Rim::inside_halo<Reach>({halo_z, halo_y, halo_x}, count);
    int source = 0;
    Folder<Stencil> folder;
    for (int step = 0; step < count; ++step) {
        Stages::each([&](auto stage) {
            using Stage = decltype(stage);
            const bool is_last = step == count - 1 && Stage::number == Stages::count - 1;
            const int target = copies == 2 ? source ^ 1 : source;
            unneeded.widen<Stage>();
            __syncthreads();
            for (int cell = threadIdx.x; cell < Tile::count; cell += blockDim.x) {
                if (!Tile::is_within(Tile::offset(cell), unneeded)) continue;
                const Place at = corner + Tile::offset(cell);
                // Cells over a periodic edge feed later stages, but only their own block stores them.
                if (at_edge && !(is_last ? stencil.contains(at) : stencil.exists(at))) continue;

                const auto fetch = [&](auto field, Offset by) { return tiles[source][field][cell + Tile::index(by)]; };
                typename Stencil::Result result = {};
                Stencil::Fields::each([&](auto field) { field.of(result) = fetch(field, Offset{0, 0, 0}); });
                if (at_edge) {
                    update_fetching<Stage, true, true, /* speculates */ false>(stencil, step, at, result, fetch);
                } else {
                    update_fetching<Stage, false, false, /* speculates */ false>(stencil, step, at, result, fetch);
                }
                if (is_last) {
                    stencil.writes([&](auto field, auto *array) {
                        if (field.has_cell(stencil.size, at)) array[field.index(stencil.size, at)] = field.of(result);
                    });
                    folder.add(stencil, at, result);
                } else {
                    Stencil::Fields::each([&](auto field) { tiles[target][field][cell] = field.of(result); });
                }
            }
            source = target;
        });
    }
    folder.finish(stencil);
}

MDD_END_NAMESPACE
