// The engine for stencils that streams a grid through registers, and does `depth` time steps in one pass over memory.
//
// A block walks along the slowest axis, the *walk axis*. That is y of a 2D grid and z of a 3D one; stencil.h calls it
// z in both. A *plane* is the grid's slice at one place on that axis, so in 2D it is a single row, with y = 0.
// The block covers the same *tile* of each plane, and each thread a *patch* of rows x width cells of that tile.
// A patch with all the neighbours that its update reads is a *window*. They lie at most a *reach* away on each axis.
//
// In each *turn* of the walk one plane enters a pipeline of *levels*, one for each stage of each step. Each works out one
// plane for the next, and one plane is stored. This is the turn in which plane 7 enters, for two, reach 1 and lag 1:
//
//   plane         4   5   6   7   8
//   time t           [o   o   o]  .      loaded; 8 and more are on their way from memory
//   time t + 1   [o   o   *]             the first level works out 6 from the three planes above it
//   time t + 2        *                  the second works out 5, which is stored
//
// What always holds:
// - Each level is `lag` planes behind the one before it, and holds the planes that it still needs, [...], in registers.
// - Blocks never exchange cells. Each level spoils one reach more at the rim of the tile and at the ends of the walk,
//   so both have a *halo* of all their reaches. It is worked out but not stored: other blocks finish those cells.
// - Most turns are far from every edge, and take a *plain* form without any of the tests.
// - A row of the tile lies within one warp, so a thread's neighbours along x are other lanes.
// - All threads take all turns, even those beyond the grid, since they meet at shuffles and barriers.
// - Once the loops are unrolled, every index into a local array is a constant. Otherwise it would leave the registers.
#pragma once

#include "stencil_edges.cuh"
#include "stencil_fold.cuh"
#include "stencil_loader.cuh"
#include "stencil_neighbours.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// Up to `ahead` planes are on their way from memory. The block can make use of `wanted_bytes` of shared memory. With
// less, only one plane is under way, and a turn has two barriers.
template <int depth, int threads_y, int threads_x, int rows, int width, int ahead, int wanted_bytes, typename Stencil>
struct Streamer {
    using Shape = TileShape<depth, threads_y, threads_x, rows, width, Stencil>;
    using Loader = PlaneLoader<Shape, ahead>;
    using Exchange = NeighbourExchange<Shape>;
    using Plane = typename Shape::Plane;
    using Window = typename Shape::Window;
    using Result = typename Stencil::Result;
    using Stages = typename Stencil::Stages;
    using Regions = typename Stencil::Regions;
    static constexpr int reach_walk = Shape::reach_walk, halo_walk = Shape::halo_walk;

    // A level needs the planes as far ahead as it reads. Those that go through shared memory it needs a turn early:
    // then all levels, which have one lag, can publish theirs together behind one barrier.
    static constexpr bool is_even = Exchange::uses_shared_memory;
    static constexpr int even_lag = reach_walk + (Exchange::shared_reach == reach_walk ? 1 : 0);
    template <typename Stage>
    static constexpr int lag = is_even ? even_lag : Stage::Z::above;
    static constexpr int step_lag = is_even ? even_lag * Stages::count : Stages::Reach::Z::above;
    // By a level: those behind, its own, and those ahead.
    static constexpr int planes_held = is_even ? reach_walk + 1 + even_lag : Stages::most_planes;
    // With planes_held turns unrolled, push() only renames registers. More than five would be too much code.
    static constexpr int unrolled_turns = planes_held <= 5 ? planes_held : 1;

    static constexpr int roomy_bytes = ahead * Loader::slot_bytes + (Exchange::least_slots + 1) * Exchange::slot_bytes;
    static_assert(roomy_bytes <= wanted_bytes, "the launcher has to offer all that the block can use");

    const Stencil &stencil;
    const Patch<Shape> &patch;
    const PatchMemory<Shape> &memory;
    Loader loader;
    Exchange exchange;
    int idle_steps;  // in a pass of fewer than `depth` steps, so many at the start hand their planes on unchanged
    Folder<Stencil> folder = {};

    // Does `steps` steps, but at most `depth`. Each block finishes `span` planes of its tile, or as many as are left.
    __device__ static void run(const Stencil &stencil, long long span, long long steps, long long shared_bytes = wanted_bytes) {
        const Place size = stencil.size;
        const Patch<Shape> patch(size, own_tile(Shape::CoverY::count(size.y), Shape::CoverX::count(size.x)), span);
        const PatchMemory<Shape> memory(stencil, patch);
        const bool is_roomy = shared_bytes >= roomy_bytes;
        const int planes_ahead = is_roomy ? ahead : 1;
        unsigned char *const shared = shared_memory();
        typename Loader::Unstaged unstaged = {};
        Streamer self{stencil, patch, memory, {memory, shared, planes_ahead, unstaged},
                      {shared + planes_ahead * Loader::slot_bytes, Exchange::least_slots + is_roomy},
                      steps < depth ? depth - int(steps) : 0};
        self.walk();
    }

    // A kernel can declare 48 KiB. More has to come from its launch.
    __device__ static unsigned char *shared_memory() {
        if constexpr (wanted_bytes > 48 << 10) {
            extern __shared__ uint4 launched_with[];
            return reinterpret_cast<unsigned char *>(launched_with);
        } else if constexpr (roomy_bytes > 0) {
            __shared__ uint4 declared[roomy_bytes / sizeof(uint4)];
            return reinterpret_cast<unsigned char *>(declared);
        } else {
            return nullptr;
        }
    }

    __device__ void walk() {
        Plane inputs[Shape::levels][planes_held] = {};  // of each level, oldest first
        exchange.clear();
        loader.start(-halo_walk);

        // Turns are plain if all the planes that they touch, from the last level's oldest to the one asked for, are in the grid.
        const int end = patch.span + depth * step_lag;
        const bool can_be_plain = idle_steps == 0 && memory.suits_plain_turns() && patch.is_inner(stencil);
        const int plain_first = patch.to_start.z + depth * step_lag + reach_walk;
        const int plain_end = min(patch.to_end.z - Stencil::Z::shortfall - (unrolled_turns - 1 + ahead), end);

        for (int start = -halo_walk; start < end; start += unrolled_turns) {
            if constexpr (Stages::is_harmless) {
                if (can_be_plain && start >= plain_first) {
                    for (; start < plain_end; start += unrolled_turns) take_turns<false>(start, inputs);
                    if (start >= end) break;
                }
            }
            take_turns<true>(start, inputs);
        }
        loader.finish();
        folder.finish(stencil);
    }

    // nvcc would make a long one a call, and so keep the planes in memory.
    template <bool at_edge>
    __device__ __forceinline__ void take_turns(int start, Plane (&inputs)[Shape::levels][planes_held]) {
#pragma unroll
        for (int turn = 0; turn < unrolled_turns; ++turn) {
            const int entering = start + turn;
            if constexpr (Exchange::uses_shared_memory) exchange.publish(inputs);
            Plane handed_on = loader.template take<at_edge>(entering);
            Result results[rows][width];
            Rim unneeded = Rim::inside_halo<typename Stages::Reach>({halo_walk, Shape::halo_y, Shape::halo_x}, depth);
            int plane = entering;  // that the level works out
#pragma unroll
            for (int step = 0; step < depth; ++step) {
                Stages::each([&](auto stage) {
                    using Stage = decltype(stage);
                    const int level = step * Stages::count + Stage::number;
                    plane -= lag<Stage>;
                    unneeded.widen<Stage>();
                    push(inputs[level], handed_on);
                    const Plane *const own = &inputs[level][planes_held - 1 - lag<Stage>];
                    Window window = {};
                    Stage::Inputs::each([&](auto input) { exchange.template gather<Stage, decltype(input)>(window, own, step); });
                    update<at_edge, Stage>(window, *own, at_edge ? step - idle_steps : step, plane, unneeded, results);
#pragma unroll
                    for (int i = 0; i < rows * width; ++i) handed_on.cells[i / width][i % width] = results[i / width][i % width];
                });
            }
            memory.template store<at_edge>(plane, results);
            if constexpr (has_fold<Stencil>) fold(plane, results);
        }
    }

    // For the cells that are stored.
    __device__ void fold(int plane, const Result (&results)[rows][width]) {
        using Field = typename Stencil::Folded;
        if (!stencil.partials() || plane < 0 || plane >= patch.span) return;
        if (Field::short_z && patch.origin.z + plane == stencil.size.z - 1) return;
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            if (patch.stored[Field::short_y][Field::short_x].has(i / width, i % width)) folder.add(results[i / width][i % width]);
        }
    }

    // One level for the patch in one plane. An idle step has a negative number.
    template <bool at_edge, typename Stage>
    __device__ void update(Window &window, const Plane &old, int step, int plane, Rim unneeded, Result (&results)[rows][width]) const {
        const Place first = patch.origin + Offset{plane, 0, 0};
        CellSet<width> changing[Regions::count];
        if constexpr (at_edge) {
            Stage::Inputs::each([&](auto input) { fill_ghosts<decltype(input)>(stencil, patch, step, window, plane); });
            Regions::each([&](auto margins) {
                using Margins = decltype(margins);
                if (step >= 0 && patch.template can_change<Margins>(plane)) changing[Margins::number] = patch.changing[Margins::number];
            });
        }
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            const int row = i / width, column = i % width;
            const Place at = first + Offset{0, row, column};
            const auto read = [&](auto input, Offset by) {
                return decltype(input)::Field::of(window[reach_walk + by.z][Shape::reach_y + row + by.y][Shape::reach_x + column + by.x]);
            };
            const auto changes = [&](auto margins) { return !at_edge || changing[decltype(margins)::number].has(row, column); };
            Result &result = results[row][column] = {};
            static_cast<typename Stencil::Cell &>(result) = old.cells[row][column];
            update_cell<Stage, /* speculates */ Stage::is_harmless>(stencil, step, at_edge ? stencil.own(at) : at, result, read, changes,
                                                                    step >= 0, patch.is_needed(unneeded, plane, row, column));
        }
    }
};

MDD_END_NAMESPACE
