// What a streamed tile does at the edges of the grid. stencil_registers.cuh explains the terms.
//
// Beyond a constant, clamped or mirrored edge lie ghost cells, which get their values before each step. A fixed edge
// has none, as the cells near it do not change. Nor has a periodic one: the tile loads the cells from the other side.
#pragma once

#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// `length` cells in a line, from `first` on an axis of `size` cells. Some may be ghosts.
template <typename Axis, int length>
struct GhostLine {
    int sources[length];  // the cell that has each one's value, or -1 for the constant

    __device__ GhostLine(long long first, long long size) {
#pragma unroll
        for (int i = 0; i < length; ++i) {
            sources[i] = Axis::is_outside(first + i, size) ? -1 : int(Axis::held(first + i, size) - first);
        }
    }

    // Registers cannot be indexed at run time, so it tries each cell that is near enough to be the source.
    template <typename T, typename ValueAt>
    __device__ void fill(T outside, ValueAt value_at) const {
        constexpr int farthest = Axis::edge == Edge::mirrored ? 2 * Axis::reach : Axis::reach;
#pragma unroll
        for (int i = 0; i < length; ++i) {
            T value = Axis::is_constant && sources[i] < 0 ? T(outside) : T(value_at(i));
#pragma unroll
            for (int other = 0; other < length; ++other) {
                const T candidate = value_at(other);
                const bool is_near = other != i && other >= i - farthest && other <= i + farthest;
                if (Axis::folds_back && is_near && sources[i] == other) value = candidate;
            }
            value_at(i) = value;
        }
    }
};

// Fills the ghosts in `lines` parallel lines, whose cells are cell_at(line, i).
template <typename Axis, int length, int lines, typename Stencil, typename CellAt>
__device__ void fill_ghosts_along(const Stencil &stencil, long long first, long long size, CellAt cell_at) {
    if constexpr (Axis::reach > 0 && (Axis::is_constant || Axis::folds_back)) {
        if (first < 0 || first + length > size) {
            const GhostLine<Axis, length> ghosts(first, size);
            const typename Stencil::Cell outside = stencil.outside();
            stencil.reads([&](auto field, auto *) {
#pragma unroll
                for (int line = 0; line < lines; ++line) {
                    ghosts.fill(outside.*field, [&](int i) -> auto & { return cell_at(line, i).*field; });
                }
            });
        }
    }
}

// For the window of the patch that starts at `at`. One axis after another, which gets the corners right too.
template <typename Shape, typename Stencil>
__device__ void fill_ghosts(const Stencil &stencil, typename Shape::Window &window, Place at) {
    constexpr int planes = Shape::window_planes, rows = Shape::window_rows, width = Shape::window_width;
    fill_ghosts_along<typename Stencil::X, width, planes * rows>(
        stencil, at.x - Shape::reach_x, stencil.size.x,
        [&](int line, int i) -> auto & { return window[line / rows][line % rows][i]; });
    fill_ghosts_along<typename Stencil::Y, rows, planes * width>(
        stencil, at.y - Shape::reach_y, stencil.size.y,
        [&](int line, int i) -> auto & { return window[line / width][i][line % width]; });
    fill_ghosts_along<typename Shape::Walk, planes, rows * width>(
        stencil, at.z - Shape::reach_walk, stencil.size.z,
        [&](int line, int i) -> auto & { return window[i][line / width][line % width]; });
}

// The planes of a block's walk that are in the grid, and not kept as they are by a fixed edge.
template <typename Shape>
struct ChangingPlanes {
    using Walk = typename Shape::Walk;
    int first;
    unsigned count;

    __device__ ChangingPlanes(Place size, const Patch<Shape> &patch) {
        constexpr bool is_fixed = Walk::edge == Edge::fixed;
        const long long begin = is_fixed ? Walk::below : 0, end = size.z - (is_fixed ? Walk::above : 0);
        // Cut down to the walk, so that 32 bits are enough.
        const long long halo = Shape::halo_walk;
        first = int(max(begin - patch.origin.z, -halo));
        count = max(int(min(end - patch.origin.z, patch.span + halo)) - first, 0);
    }

    // One comparison tests both ends: a plane before the first wraps around to a large number.
    __device__ bool has(int plane) const { return Walk::is_periodic || unsigned(plane - first) < count; }
};

MDD_END_NAMESPACE
