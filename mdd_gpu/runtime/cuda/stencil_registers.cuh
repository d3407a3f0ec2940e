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
//   time t           [o   o   o]  .      loaded; 8 is on its way from memory
//   time t + 1   [o   o   *]             the first level works out 6 from the three planes above it
//   time t + 2        *                  the second works out 5, which is stored
//
// What always holds:
// - Each level is `lag` planes behind the one before it, and holds the planes that it still needs, [...], in registers.
// - Blocks never exchange cells. Each level spoils one reach more at the rim of the tile and at the ends of the walk,
//   so both have a *halo* of all their reaches. It is worked out but not stored: other blocks finish those cells.
// - A row of the tile lies within one warp, so a thread's neighbours along x are other lanes.
// - All threads take all turns, even those beyond the grid, since they meet at shuffles and barriers.
// - Once the loops are unrolled, every index into a local array is a constant. Otherwise it would leave the registers.
#pragma once

#include "stencil_edges.cuh"
#include "stencil_fold.cuh"
#include "stencil_memory.cuh"
#include "stencil_neighbours.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// Remembers which of the planes in the pipeline can change, so that each is tested once and not by every level.
struct PlaneHistory {
    unsigned bits = 0;  // bit n is for the plane that entered n turns ago

    __device__ void push(bool can_change) { bits = (bits << 1) | unsigned(can_change); }
    __device__ bool can_change(int age) const { return (bits >> age) & 1; }
    __device__ PlaneHistory without_newest(int count) const { return {bits & (~0u << count)}; }
};

template <int depth, int threads_y, int threads_x, int rows, int width, bool spare_plane, typename Stencil>
struct Streamer {
    using Shape = TileShape<depth, threads_y, threads_x, rows, width, Stencil>;
    using Exchange = NeighbourExchange<Shape, spare_plane>;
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
    static constexpr int least_lag = is_even ? even_lag : Stages::least_ahead;
    // By a level: those behind, its own, and those ahead.
    static constexpr int planes_held = is_even ? reach_walk + 1 + even_lag : Stages::most_planes;
    static_assert(depth * step_lag < 32, "PlaneHistory has a bit for each plane in the pipeline");

    const Stencil &stencil;
    const Patch<Shape> &patch;
    const PatchMemory<Shape> memory{stencil, patch};

    // Does `steps` steps, but at most `depth`. Each block finishes `span` planes of its tile, or as many as are left.
    __device__ static void run(const Stencil &stencil, long long span, long long steps) {
        constexpr int useful_y = Shape::size_y - 2 * Shape::halo_y, useful_x = Shape::size_x - 2 * Shape::halo_x;
        const Place size = stencil.size;
        const Place corner = first_cell<useful_y, useful_x>(size, span) + Offset{0, -Shape::halo_y, -Shape::halo_x};
        const Patch<Shape> patch(size, corner, int(min(span, size.z - corner.z)));
        const Streamer self{stencil, patch};

        // Most tiles are far from every edge, and take a walk without any of the tests.
        const Place first_read = corner + Offset{-halo_walk, 0, 0};
        const Place last_read = corner + Offset{patch.span - 1 + halo_walk, Shape::size_y - 1, Shape::size_x - 1};
        if (Stages::is_harmless && self.memory.suits_plain_walk() && steps >= depth && stencil.contains(first_read, last_read)) {
            self.template walk<false>(0);
        } else {
            self.template walk<true>(steps < depth ? depth - int(steps) : 0);
        }
    }

    // In a pass of fewer than `depth` steps, the first `idle_steps` hand their planes on unchanged.
    template <bool at_edge>
    __device__ void walk(int idle_steps) const {
        Plane inputs[Shape::levels][planes_held] = {};  // of each level, oldest first
        // Loads start some turns early, to hide their latency. Only the plain 2D walk has the registers for two.
        constexpr int prefetch = at_edge || threads_y > 1 || Stages::count > 1 ? 1 : 2;
        Plane loading[prefetch];
#pragma unroll
        for (int i = 0; i < prefetch; ++i) loading[i] = memory.template load<at_edge>(i - halo_walk);
        Exchange exchange{patch, Exchange::allocate_rings()};
        exchange.clear_rings();
        Folder<Stencil> folder;
        ChangingPlanes<Shape> changing_planes[Regions::count];
        PlaneHistory histories[Regions::count];
        Regions::each([&](auto margins) {
            using Margins = decltype(margins);
            changing_planes[Margins::number] = ChangingPlanes<Shape>::template within<Margins>(stencil.size, patch);
        });

        // With planes_held turns unrolled, push() only renames registers. More than five would be too much code.
        constexpr int unrolled_turns = planes_held <= 5 ? planes_held : 1;
        for (int start = -halo_walk; start < patch.span + depth * step_lag; start += unrolled_turns) {
#pragma unroll
            for (int entering = start; entering < start + unrolled_turns; ++entering) {
                if constexpr (Exchange::uses_shared_memory) exchange.publish(inputs);
                Plane handed_on = loading[0];
                push(loading, memory.template load<at_edge>(entering + prefetch));

                // The idle steps come first and so have the newest planes: forgetting those stops them all at once.
                PlaneHistory active[Regions::count];
#pragma unroll
                for (int region = 0; region < Regions::count; ++region) {
                    histories[region].push(changing_planes[region].has(entering));
                    active[region] = histories[region].without_newest(idle_steps * step_lag + least_lag);
                }

                Result results[rows][width];
                Rim unneeded = Rim::inside_halo<typename Stages::Reach>({halo_walk, Shape::halo_y, Shape::halo_x}, depth);
                int age = 0;  // of the level's plane
#pragma unroll
                for (int step = 0; step < depth; ++step) {
                    Stages::each([&](auto stage) {
                        using Stage = decltype(stage);
                        const int level = step * Stages::count + Stage::number;
                        age += lag<Stage>;
                        unneeded.widen<Stage>();
                        push(inputs[level], handed_on);
                        const Plane *const own = &inputs[level][planes_held - 1 - lag<Stage>];
                        Window window = {};
                        Stage::Inputs::each([&](auto input) { exchange.template gather<decltype(input)>(window, own, level); });
                        CellSet<width> changing[Regions::count];
#pragma unroll
                        for (int region = 0; region < Regions::count; ++region) {
                            // With no lag, age cannot tell the idle steps.
                            if (active[region].can_change(age) && (least_lag > 0 || step >= idle_steps)) changing[region] = patch.changing[region];
                        }
                        update<at_edge, Stage>(window, *own, step - idle_steps, entering - age, changing, unneeded, results);
#pragma unroll
                        for (int i = 0; i < rows * width; ++i) handed_on.cells[i / width][i % width] = results[i / width][i % width];
                    });
                }
                memory.template store<at_edge>(entering - depth * step_lag, results);
                if constexpr (has_fold<Stencil>) fold(folder, entering - depth * step_lag, results);
            }
        }
        folder.finish(stencil);
    }

    // For the cells that are stored.
    __device__ void fold(Folder<Stencil> &folder, int plane, const Result (&results)[rows][width]) const {
        using Field = typename Stencil::Folded;
        if (!stencil.partials() || plane < 0 || plane >= patch.span) return;
        if (Field::short_z && patch.origin.z + plane == stencil.size.z - 1) return;
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            if (patch.stored[Field::short_y][Field::short_x].has(i / width, i % width)) folder.add(results[i / width][i % width]);
        }
    }

    // Drops the oldest plane of a queue, and adds a new one.
    template <int length>
    __device__ static void push(Plane (&queue)[length], const Plane &newest) {
#pragma unroll
        for (int i = 1; i < length; ++i) queue[i - 1] = queue[i];
        queue[length - 1] = newest;
    }

    // One level for the patch in one plane. An idle step has a negative number.
    template <bool at_edge, typename Stage>
    __device__ void update(Window &window, const Plane &old, int step, int plane, const CellSet<width> *changing, Rim unneeded,
                           Result (&results)[rows][width]) const {
        const Place first = patch.origin + Offset{plane, 0, 0};
        if constexpr (at_edge) {
            Stage::Inputs::each([&](auto input) { fill_ghosts<Shape, decltype(input)>(stencil, step, window, first); });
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
