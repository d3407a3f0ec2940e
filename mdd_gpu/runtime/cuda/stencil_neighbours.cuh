// Gets the neighbours that other threads have: along x by shuffles within the warp, and along y, which only a 3D grid
// needs, through shared memory. stencil_registers.cuh explains the terms.
#pragma once

#include "stencil_memory.cuh"

MDD_BEGIN_NAMESPACE

template <typename Shape, bool spare_plane>
struct NeighbourExchange {
    using Stencil = typename Shape::Stencil;
    using Cell = typename Shape::Cell;
    using Plane = typename Shape::Plane;
    using SharedPlane = Cells<Cell, Shape::Tile::count>;
    static constexpr int rows = Shape::rows, width = Shape::width;
    static constexpr int reach_walk = Shape::reach_walk, reach_y = Shape::reach_y, reach_x = Shape::reach_x;

    static constexpr bool uses_shared_memory = reach_y > 0;
    // A cell reads other rows in so many planes before and after its own. A star does so only in its own.
    static constexpr int shared_reach = Stencil::is_star ? 0 : reach_walk;
    // Each step has a ring of planes. With one to spare, a thread can write the next while others still read,
    // which saves a barrier.
    static constexpr int ring_size = 2 * shared_reach + 1 + (spare_plane ? 1 : 0);

    const Patch<Shape> &patch;
    SharedPlane *rings;
    int newest_slot = 0;  // the same in every ring

    __device__ static SharedPlane *allocate_rings() {
        if constexpr (uses_shared_memory) {
            __shared__ SharedPlane planes[Shape::depth * ring_size];
            return planes;
        } else {
            return nullptr;
        }
    }

    // Without this, the first turns would read slots that no turn has filled.
    __device__ void clear_rings() const {
        if constexpr (uses_shared_memory && shared_reach > 0) {
            for (int slot = 0; slot < Shape::depth * ring_size; ++slot) write(rings[slot], Plane{});
        }
    }

    // Adds one of each step's inputs to its ring. Call it before a turn moves the inputs down by one place, which
    // brings that plane to `shared_reach` after the one that the step works out.
    template <int planes_held>
    __device__ void publish(const Plane (&inputs)[Shape::depth][planes_held]) {
        newest_slot = newest_slot + 1 == ring_size ? 0 : newest_slot + 1;
        if (!spare_plane) __syncthreads();
#pragma unroll
        for (int step = 0; step < Shape::depth; ++step) {
            write(rings[step * ring_size + newest_slot], inputs[step][reach_walk + shared_reach + 1]);
        }
        __syncthreads();
    }

    // Fills a step's window around `planes[reach_walk]`. Cells that a star does not read may be left 0.
    // What comes from beyond the tile means nothing, and spoils only the halo.
    __device__ void gather(typename Shape::Window &window, const Plane *planes, int step) const {
#pragma unroll
        for (int ahead = -reach_walk; ahead <= reach_walk; ++ahead) {
#pragma unroll
            for (int row = -reach_y; row < rows + reach_y; ++row) {
                Cell *const line = window[reach_walk + ahead][reach_y + row] + reach_x;
                const bool is_own_row = row >= 0 && row < rows;
#pragma unroll
                for (int column = -reach_x; column < width + reach_x; ++column) {
                    const bool is_own = is_own_row && column >= 0 && column < width;
                    line[column] = is_own ? planes[reach_walk + ahead].cells[row][column] : Cell{};
                }
                if (!is_own_row && (!Stencil::is_star || ahead == 0)) read_row(line, step, ahead, row);
                if (!Stencil::is_star || (ahead == 0 && is_own_row)) shuffle_ends(line);
            }
        }
    }

    __device__ void write(SharedPlane &to, const Plane &plane) const {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            Stencil::shares([&](auto field) {
                store_wide<width>(to[field] + (patch.y + row) * Shape::size_x + patch.x, field, plane.cells[row]);
            });
        }
    }

    __device__ void read_row(Cell *line, int step, int ahead, int row) const {
        const int age = shared_reach - ahead;
        SharedPlane &from = rings[step * ring_size + (newest_slot + ring_size - age) % ring_size];
        const int y = min(max(patch.y + row, 0), Shape::size_y - 1);
        Stencil::shares([&](auto field) { load_wide<width>(from[field] + y * Shape::size_x + patch.x, field, line); });
    }

    // Extends line[0] to line[width - 1] by reach_x cells at each end, from the lanes on either side.
    __device__ static void shuffle_ends(Cell *line) {
        Stencil::shares([&](auto field) {
#pragma unroll
            for (int i = 0; i < reach_x; ++i) {
                constexpr unsigned whole_warp = 0xffffffff;
                const int lane = threadIdx.x % 32, lanes_away = i / width + 1;
                // The unary plus widens the types that are too narrow for a shuffle.
                const auto for_right = +(line[width - 1 - i % width].*field), for_left = +(line[i % width].*field);
                line[-1 - i].*field = __shfl_sync(whole_warp, for_right, lane - lanes_away);
                line[width + i].*field = __shfl_sync(whole_warp, for_left, lane + lanes_away);
            }
        });
    }
};

MDD_END_NAMESPACE
