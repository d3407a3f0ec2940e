// What a streamed tile does at the edges of the grid. stencil_registers.cuh explains the terms.
//
// Beyond an edge that a stage crosses lie ghost cells, which get their values before it runs. A fixed edge has none, as
// the cells near it do not change. Nor has a periodic one: the tile loads the cells from the other side.
#pragma once

#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// Fills an input's ghosts in `lines` parallel lines of `length` cells. The cell at offset_of(line, i) of the window
// is that far from `corner`.
template <typename Along, typename Input, int length, int lines, typename Stencil, typename Window, typename OffsetOf>
__device__ void fill_ghosts_along(const Stencil &stencil, int step, Window &window, Place corner, OffsetOf offset_of) {
    using Edges = Crossing<Along, Input>;
    if constexpr (Edges::is_crossed) {
        const long long first = Along::of(corner), n = Edges::extent(stencil.size);
        if (first >= 0 && first + length <= n) return;
        const auto value_at = [&](Offset by) -> auto & { return Input::Field::of(window[by.z][by.y][by.x]); };
        constexpr int farthest_up = Edges::Low::shows_a_cell ? 2 * Edges::Near::below : 0;
        constexpr int farthest_down = Edges::High::shows_a_cell ? 2 * (Edges::Near::above + Along::template Of<Stencil>::shortfall) : 0;
#pragma unroll
        for (int i = 0; i < length; ++i) {
            const bool has_source = Edges::has_source(first + i, n);
            const int source = int(Edges::source(first + i, n) - first);
#pragma unroll
            for (int line = 0; line < lines; ++line) {
                auto inner = value_at(offset_of(line, i));
                // Registers cannot be indexed at run time, so it tries each cell that is near enough to be the source.
#pragma unroll
                for (int other = 0; other < length; ++other) {
                    const auto candidate = value_at(offset_of(line, other));
                    if (other != i && other >= i - farthest_down && other <= i + farthest_up && source == other) inner = candidate;
                }
                if (!has_source) inner = {};
                value_at(offset_of(line, i)) = Edges::value(stencil, step, inner, corner + offset_of(line, i));
            }
        }
    }
}

// For the window of the patch that starts at `at`. One axis after another, which gets the corners right too.
template <typename Shape, typename Input, typename Stencil>
__device__ void fill_ghosts(const Stencil &stencil, int step, typename Shape::Window &window, Place at) {
    constexpr int planes = Shape::window_planes, rows = Shape::window_rows, width = Shape::window_width;
    const Place corner = at + Offset{-Shape::reach_walk, -Shape::reach_y, -Shape::reach_x};
    fill_ghosts_along<AlongX, Input, width, planes * rows>(
        stencil, step, window, corner, [](int line, int i) { return Offset{line / rows, line % rows, i}; });
    fill_ghosts_along<AlongY, Input, rows, planes * width>(
        stencil, step, window, corner, [](int line, int i) { return Offset{line / width, i, line % width}; });
    fill_ghosts_along<AlongZ, Input, planes, rows * width>(
        stencil, step, window, corner, [](int line, int i) { return Offset{i, line / width, line % width}; });
}

// The planes of a block's walk that are within an output's margins.
template <typename Shape>
struct ChangingPlanes {
    int first;
    unsigned count;

    // Cut down to the walk, so that 32 bits are enough.
    template <typename Margins>
    __device__ static ChangingPlanes within(Place size, const Patch<Shape> &patch) {
        const long long halo = Shape::halo_walk, end = size.z - Margins::Z::above;
        const int first = int(max(Margins::Z::below - patch.origin.z, -halo));
        return {first, unsigned(max(int(min(end - patch.origin.z, patch.span + halo)) - first, 0))};
    }

    // One comparison tests both ends: a plane before the first wraps around to a large number.
    __device__ bool has(int plane) const { return Shape::Walk::is_periodic || unsigned(plane - first) < count; }
};

MDD_END_NAMESPACE
