// The engine for stencils that streams a grid through registers, and does `depth` time steps in one pass over memory.
//
// A block walks along the slowest axis, the *walk axis*. That is y of a 2D grid and z of a 3D one; stencil.h calls it
// z in both. A *plane* is the grid's slice at one place on that axis, so in 2D it is a single row, with y = 0.
// The block covers the same *tile* of each plane, and each thread a *patch* of rows x width cells of that tile.
// A patch with all the neighbours that its update reads is a *window*. They lie at most a *reach* away on each axis.
//
// In each *turn* of the walk one plane enters a pipeline of steps, each step works out one plane for the next, and one
// plane is stored. This is the turn in which plane 7 enters, for depth 2, reach 1 and lag 1:
//
//   plane         4   5   6   7   8
//   time t           [o   o   o]  .      loaded; 8 is on its way from memory
//   time t + 1   [o   o   *]             the first step works out 6 from the three planes above it
//   time t + 2        *                  the second works out 5, which is stored
//
// What always holds:
// - Each step is `lag` planes behind the one before it, and holds the planes that it still needs, [...], in registers.
// - Blocks never exchange cells. Each step spoils one reach more at the rim of the tile and at the ends of the walk,
//   so both have a *halo* of `depth` reaches. It is worked out but not stored: other blocks finish those cells.
// - A row of the tile lies within one warp, so a thread's neighbours along x are other lanes.
// - All threads take all turns, even those beyond the grid, since they meet at shuffles and barriers.
// - Once the loops are unrolled, every index into a local array is a constant. Otherwise it would leave the registers.
#pragma once

#include "stencil_edges.cuh"
#include "stencil_memory.cuh"
#include "stencil_neighbours.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// Remembers which of the planes in the pipeline can change, so that each is tested once and not by every step.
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
    static constexpr int reach_walk = Shape::reach_walk, halo_walk = Shape::halo_walk;

    // A step needs the planes up to reach_walk ahead. Those that go through shared memory it needs a turn early:
    // then all steps can publish theirs together, behind one barrier.
    static constexpr bool waits_a_turn = Exchange::uses_shared_memory && Exchange::shared_reach == reach_walk;
    static constexpr int lag = waits_a_turn ? reach_walk + 1 : reach_walk;
    static constexpr int planes_held = reach_walk + 1 + lag;  // by a step: those behind, its own, and those ahead
    static_assert(depth * lag < 32, "PlaneHistory has a bit for each plane in the pipeline");

    const Stencil &stencil;
    const Patch<Shape> &patch;
    const PatchMemory<Shape> memory{stencil, patch};
    const ChangingPlanes<Shape> changing_planes{stencil.size, patch};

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
        if (Stencil::is_harmless && self.memory.is_aligned && steps >= depth && stencil.contains(first_read) &&
            stencil.contains(last_read)) {
            self.template walk<false>(0);
        } else {
            self.template walk<true>(steps < depth ? depth - int(steps) : 0);
        }
    }

    // In a pass of fewer than `depth` steps, the first `idle_steps` hand their planes on unchanged.
    template <bool at_edge>
    __device__ void walk(int idle_steps) const {
        Plane inputs[depth][planes_held] = {};  // of each step, oldest first. It works out the one at reach_walk.
        // Loads start some turns early, to hide their latency. Only the plain 2D walk has the registers for two.
        constexpr int prefetch = at_edge || threads_y > 1 ? 1 : 2;
        Plane loading[prefetch];
#pragma unroll
        for (int i = 0; i < prefetch; ++i) loading[i] = memory.template load<at_edge>(i - halo_walk);
        Exchange exchange{patch, Exchange::allocate_rings()};
        exchange.clear_rings();
        PlaneHistory history;

        // With planes_held turns unrolled, push() only renames registers. More than five would be too much code.
        constexpr int unrolled_turns = planes_held <= 5 ? planes_held : 1;
        for (int start = -halo_walk; start < patch.span + depth * lag; start += unrolled_turns) {
#pragma unroll
            for (int entering = start; entering < start + unrolled_turns; ++entering) {
                if constexpr (Exchange::uses_shared_memory) exchange.publish(inputs);
                Plane handed_on = loading[0];
                push(loading, memory.template load<at_edge>(entering + prefetch));

                history.push(changing_planes.has(entering));
                // The idle steps come first and so have the newest planes: forgetting those stops them all at once.
                const PlaneHistory active = history.without_newest((idle_steps + 1) * lag);

                Result results[rows][width];
#pragma unroll
                for (int step = 0; step < depth; ++step) {
                    push(inputs[step], handed_on);
                    Window window;
                    exchange.gather(window, inputs[step], step);
                    const int age = (step + 1) * lag;  // of its plane. With no lag, age cannot tell the idle steps.
                    const bool is_active = active.can_change(age) && (lag > 0 || step >= idle_steps);
                    update<at_edge>(window, step, entering - age, is_active, results);
#pragma unroll
                    for (int i = 0; i < rows * width; ++i) {
                        handed_on.cells[i / width][i % width] = results[i / width][i % width];
                    }
                }
                memory.template store<at_edge>(entering - depth * lag, results);
            }
        }
    }

    // Drops the oldest plane of a queue, and adds a new one.
    template <int length>
    __device__ static void push(Plane (&queue)[length], const Plane &newest) {
#pragma unroll
        for (int i = 1; i < length; ++i) queue[i - 1] = queue[i];
        queue[length - 1] = newest;
    }

    // One step for the patch in one plane. A cell that does not change keeps its value, and its out fields are 0.
    template <bool at_edge>
    __device__ void update(Window &window, int step, int plane, bool is_active, Result (&results)[rows][width]) const {
        if constexpr (at_edge) fill_ghosts<Shape>(stencil, window, patch.origin + Offset{plane, 0, 0});
        const CellSet<width> changing = is_active ? patch.changing : CellSet<width>{};
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            const int row = i / width, column = i % width;
            const int window_y = Shape::reach_y + row, window_x = Shape::reach_x + column;
            const Place at = patch.origin + Offset{plane, row, column};
            const auto read = [&](auto field, auto *, Offset by) {
                return window[reach_walk + by.z][window_y + by.y][window_x + by.x].*field;
            };
            Result &result = results[row][column] = {};
            static_cast<typename Stencil::Cell &>(result) = window[reach_walk][window_y][window_x];
            Result next = result;
            const bool changes = !at_edge || changing.has(row, column);
            // An update that cannot fail runs on every cell: to drop its result is cheaper than to branch around it.
            if (Stencil::is_harmless || (changes && patch.is_needed(depth - 1 - step, plane, row, column))) {
                stencil.update(read, next, at_edge ? stencil.own(at) : at);
            }
            if (changes) result = next;
        }
    }
};

MDD_END_NAMESPACE
