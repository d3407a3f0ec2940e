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
    static constexpr int shared_reach = Shape::Stages::is_star ? 0 : reach_walk;
    // Each level has a ring of planes. With one to spare, a thread can write the next while others still read,
    // which saves a barrier.
    static constexpr int ring_size = 2 * shared_reach + 1 + (spare_plane ? 1 : 0);

    const Patch<Shape> &patch;
    SharedPlane *rings;
    int newest_slot = 0;  // the same in every ring

    __device__ static SharedPlane *allocate_rings() {
        if constexpr (uses_shared_memory) {
            __shared__ SharedPlane planes[Shape::levels * ring_size];
            return planes;
        } else {
            return nullptr;
        }
    }

    // Without this, the first turns would read slots that no turn has filled.
    __device__ void clear_rings() const {
        if constexpr (uses_shared_memory && shared_reach > 0) {
            for (int slot = 0; slot < Shape::levels * ring_size; ++slot) {
                Stencil::Fields::each([&](auto field) { write(rings[slot], field, Plane{}); });
            }
        }
    }

    // Adds one of each level's inputs to its ring. Call it before a turn moves the inputs down by one place, which
    // brings that plane to `shared_reach` after the one that the level works out.
    template <int planes_held>
    __device__ void publish(const Plane (&inputs)[Shape::levels][planes_held]) {
        newest_slot = newest_slot + 1 == ring_size ? 0 : newest_slot + 1;
        if (!spare_plane) __syncthreads();
#pragma unroll
        for (int step = 0; step < Shape::depth; ++step) {
            Shape::Stages::each([&](auto stage) {
                const int level = step * Shape::Stages::count + decltype(stage)::number;
                decltype(stage)::Inputs::each([&](auto input) {
                    using Input = decltype(input);
                    if constexpr (Input::Held::Y::reach > 0) {
                        const Plane &plane = inputs[level][reach_walk + shared_reach + 1];
                        write(rings[level * ring_size + newest_slot], typename Input::Field{}, plane);
                    }
                });
            });
        }
        __syncthreads();
    }

    // Fills the cells of a level's window that an input needs, around the plane `planes[0]`.
    // What comes from beyond the tile means nothing, and spoils only the halo.
    template <typename Input>
    __device__ void gather(typename Shape::Window &window, const Plane *planes, int level) const {
        using Field = typename Input::Field;
        using Held = typename Input::Held;
#pragma unroll
        for (int ahead = -Held::Z::below; ahead <= Held::Z::above; ++ahead) {
#pragma unroll
            for (int row = -Held::Y::below; row < rows + Held::Y::above; ++row) {
                Cell *const line = window[reach_walk + ahead][reach_y + row] + reach_x;
                const bool is_own_row = row >= 0 && row < rows;
#pragma unroll
                for (int column = 0; column < width; ++column) {
                    if (is_own_row) Field::of(line[column]) = Field::of(planes[ahead].cells[row][column]);
                }
                if (!is_own_row && (!Held::is_star || ahead == 0)) read_row(line, Field{}, level, ahead, row);
                if (!Held::is_star || (ahead == 0 && is_own_row)) shuffle_ends<Field, typename Held::X>(line);
            }
        }
    }

    template <typename Field>
    __device__ void write(SharedPlane &to, Field field, const Plane &plane) const {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            store_wide<width>(to[field] + (patch.y + row) * Shape::size_x + patch.x, field, plane.cells[row]);
        }
    }

    template <typename Field>
    __device__ void read_row(Cell *line, Field field, int level, int ahead, int row) const {
        const int age = shared_reach - ahead;
        SharedPlane &from = rings[level * ring_size + (newest_slot + ring_size - age) % ring_size];
        const int y = min(max(patch.y + row, 0), Shape::size_y - 1);
        load_wide<width>(from[field] + y * Shape::size_x + patch.x, field, line);
    }

    // Extends line[0] to line[width - 1] at each end, from the lanes on either side.
    // The unary plus widens the types that are too narrow for a shuffle.
    template <typename Field, typename Span>
    __device__ static void shuffle_ends(Cell *line) {
        constexpr unsigned whole_warp = 0xffffffff;
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < Span::below; ++i) {
            Field::of(line[-1 - i]) = __shfl_sync(whole_warp, +Field::of(line[width - 1 - i % width]), lane - i / width - 1);
        }
#pragma unroll
        for (int i = 0; i < Span::above; ++i) {
            Field::of(line[width + i]) = __shfl_sync(whole_warp, +Field::of(line[i % width]), lane + i / width + 1);
        }
    }
};

MDD_END_NAMESPACE
