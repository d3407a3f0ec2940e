// What a streamed tile does at the edges of the grid. stencil_registers.cuh explains the terms.
//
// Beyond an edge that a stage crosses lie ghost cells, which get their values before it runs. A fixed edge has none, as
// the cells near it do not change. Nor has a periodic one: the tile loads the cells from the other side.
#pragma once

#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// Fills an input's ghosts in `lines` parallel lines of `length` cells. The cell at offset_of(line, i) of the window
// is that far from the window's corner, which is `to_corner` from the patch's origin.
template <typename Along, typename Input, int length, int lines, typename Shape, typename OffsetOf>
__device__ void fill_ghosts_along(const typename Shape::Stencil &stencil, const Patch<Shape> &patch, int step,
                                  typename Shape::Window &window, Offset to_corner, OffsetOf offset_of) {
    using Edges = Crossing<Along, Input>;
    using Field = typename Input::Field;
    if constexpr (Edges::is_crossed) {
        // The part of each line that is in the field.
        const Offset shortfall{Field::short_z, Field::short_y, Field::short_x};
        const int begin = Along::of(patch.to_start) - Along::of(to_corner);
        const int end = Along::of(patch.to_end) - Along::of(shortfall) - Along::of(to_corner);
        if (begin <= 0 && end >= length) return;
        const Place corner = patch.origin + to_corner;
        const long long first = Along::of(corner), n = Edges::extent(stencil.size);
        const auto value_at = [&](Offset by) -> auto & { return Field::of(window[by.z][by.y][by.x]); };
        constexpr int farthest_up = Edges::Low::shows_a_cell ? 2 * Edges::Near::below : 0;
        constexpr int farthest_down = Edges::High::shows_a_cell ? 2 * (Edges::Near::above + Along::template Of<typename Shape::Stencil>::shortfall) : 0;
#pragma unroll
        for (int i = 0; i < length; ++i) {
            const bool is_low = Edges::Low::is_crossed && i < begin, is_high = Edges::High::is_crossed && i >= end;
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
                if (!has_source) set_to_zero(inner);
                const Offset by = offset_of(line, i);
                if (is_low) value_at(by) = Edges::template beyond<true>(stencil, step, inner, corner + by);
                if (is_high) value_at(by) = Edges::template beyond<false>(stencil, step, inner, corner + by);
            }
        }
    }
}

// For the patch's window around a plane. One axis after another, which gets the corners right too.
template <typename Input, typename Shape>
__device__ void fill_ghosts(const typename Shape::Stencil &stencil, const Patch<Shape> &patch, int step,
                            typename Shape::Window &window, int plane) {
    constexpr int planes = Shape::window_planes, rows = Shape::window_rows, width = Shape::window_width;
    const Offset to_corner{plane - Shape::reach_walk, -Shape::reach_y, -Shape::reach_x};
    fill_ghosts_along<AlongX, Input, width, planes * rows>(
        stencil, patch, step, window, to_corner, [](int line, int i) { return Offset{line / rows, line % rows, i}; });
    fill_ghosts_along<AlongY, Input, rows, planes * width>(
        stencil, patch, step, window, to_corner, [](int line, int i) { return Offset{line / width, i, line % width}; });
    fill_ghosts_along<AlongZ, Input, planes, rows * width>(
        stencil, patch, step, window, to_corner, [](int line, int i) { return Offset{i, line / width, line % width}; });
}

MDD_END_NAMESPACE
