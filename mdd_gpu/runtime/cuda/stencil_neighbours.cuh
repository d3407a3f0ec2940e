// Gets the neighbours that other threads have: along x by shuffles within the warp, and along y, which only a 3D grid
// needs, through shared memory. stencil_registers.cuh explains the terms.
#pragma once

#include "stencil_memory.cuh"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

// Of the inputs that read other rows, and come before one in a list; or of them all.
template <typename Last, typename... Input>
__device__ constexpr int published_sizes(List<Input...>) {
    int sum = 0;
    (void)(... && (!IsSame<Input, Last>::value && (sum += Input::Held::Y::reach > 0 ? sizeof(Element<typename Input::Field>) : 0, true)));
    return sum;
}

// The same for all inputs of the stages before one.
template <typename... Stage>
__device__ constexpr int published_sizes_before(int number, List<Stage...>) {
    return (0 + ... + (Stage::number < number ? published_sizes<void>(typename Stage::Inputs{}) : 0));
}

// Shared memory holds a ring of *slots*. Each has one plane of every level: of the inputs that read other rows, and of
// each patch only the rows that other threads read.
template <typename Shape>
struct NeighbourExchange {
    using Stages = typename Shape::Stages;
    using Cell = typename Shape::Cell;
    using Plane = typename Shape::Plane;
    static constexpr int rows = Shape::rows, width = Shape::width;
    static constexpr int reach_walk = Shape::reach_walk, reach_y = Shape::reach_y, reach_x = Shape::reach_x;

    static constexpr bool uses_shared_memory = reach_y > 0;
    // A cell reads other rows in so many planes before and after its own. A star does so only in its own.
    static constexpr int shared_reach = Stages::is_star ? 0 : reach_walk, least_slots = 2 * shared_reach + 1;
    static constexpr int outer_rows = rows < 2 * reach_y ? rows : 2 * reach_y, outer_cells = Shape::threads * outer_rows * width;
    static constexpr int step_sizes = published_sizes_before(Stages::count, Stages{});
    static constexpr int slot_bytes = Shape::depth * step_sizes * outer_cells;

    unsigned char *ring;
    int slots;  // with one to spare, a thread can write the next while others still read, which saves a barrier
    int newest_slot = 0;

    // Without this, the first turns would read slots that no turn has filled.
    __device__ void clear() {
        if constexpr (uses_shared_memory && shared_reach > 0) {
#pragma unroll 1
            for (newest_slot = 0; newest_slot < slots; ++newest_slot) write([](int) { return Plane{}; });
            newest_slot = 0;
        }
    }

    // Adds one of each level's inputs to the ring. Call it before a turn moves the inputs down by one place, which
    // brings that plane to `shared_reach` after the one that the level works out.
    template <int planes_held>
    __device__ void publish(const Plane (&inputs)[Shape::levels][planes_held]) {
        newest_slot = newest_slot + 1 == slots ? 0 : newest_slot + 1;
        if (slots == least_slots) __syncthreads();
        write([&](int level) -> const Plane & { return inputs[level][reach_walk + shared_reach + 1]; });
        __syncthreads();
    }

    // Fills the cells of a level's window that an input needs, around the plane `planes[0]`.
    // What comes from beyond the tile means nothing, and spoils only the halo.
    template <typename Stage, typename Input>
    __device__ void gather(typename Shape::Window &window, const Plane *planes, int step) const {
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
                if (!is_own_row && (!Held::is_star || ahead == 0)) read_row<Stage, Input>(line, step, ahead, row);
                if (!Held::is_star || (ahead == 0 && is_own_row)) shuffle_ends<Field, typename Held::X>(line);
            }
        }
    }

    template <typename PlaneOf>
    __device__ void write(PlaneOf plane_of) const {
#pragma unroll
        for (int step = 0; step < Shape::depth; ++step) {
            Stages::each([&](auto stage) {
                using Stage = decltype(stage);
                const Plane &plane = plane_of(step * Stages::count + Stage::number);
                Stage::Inputs::each([&](auto input) {
                    using Input = decltype(input);
#pragma unroll
                    for (int row = 0; row < rows; ++row) {
                        if (Input::Held::Y::reach == 0 || (row >= reach_y && row < rows - reach_y)) continue;
                        auto *const to = place_of<Stage, Input>(newest_slot, step, threadIdx.x, row);
                        store_wide<width>(to, typename Input::Field{}, plane.cells[row]);
                    }
                });
            });
        }
    }

    // `row` counts from the thread's own first.
    template <typename Stage, typename Input>
    __device__ void read_row(Cell *line, int step, int ahead, int row) const {
        const int age = shared_reach - ahead, slot = age > 0 && newest_slot < age ? newest_slot - age + slots : newest_slot - age;
        const int patches_down = (row + reach_y * rows) / rows - reach_y, other = int(threadIdx.x) + patches_down * Shape::threads_x;
        const int thread = other >= 0 && other < Shape::threads ? other : int(threadIdx.x);
        load_wide<width>(place_of<Stage, Input>(slot, step, thread, row - patches_down * rows), typename Input::Field{}, line);
    }

    template <typename Stage, typename Input>
    __device__ auto *place_of(int slot, int step, int thread, int row) const {
        constexpr int before = published_sizes_before(Stage::number, Stages{}) + published_sizes<Input>(typename Stage::Inputs{});
        unsigned char *const start = ring + slot * slot_bytes + (step * step_sizes + before) * outer_cells;
        const int outer_row = row < reach_y ? row : row - rows + outer_rows;
        return reinterpret_cast<Element<typename Input::Field> *>(start) + (outer_row * Shape::threads + thread) * width;
    }

    // Extends line[0] to line[width - 1] at each end, from the lanes on either side.
    // The unary plus widens the types that are too narrow for a shuffle.
    template <typename Field, typename Span>
    __device__ static void shuffle_ends(Cell *line) {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < Span::below; ++i) {
            Field::of(line[-1 - i]) = from_lane(Field::of(line[width - 1 - i % width]), lane - i / width - 1);
        }
#pragma unroll
        for (int i = 0; i < Span::above; ++i) {
            Field::of(line[width + i]) = from_lane(Field::of(line[i % width]), lane + i / width + 1);
        }
    }
};

MDD_END_NAMESPACE
