// The shape of a streamed tile, and the patch of it that a thread has. stencil_registers.cuh explains the terms.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

template <int depth_, int threads_y, int threads_x_, int rows_, int width_, typename Stencil_>
struct TileShape {
    using Stencil = Stencil_;
    using Cell = typename Stencil::Cell;
    using Walk = typename Stencil::Z;
    static constexpr int depth = depth_, threads_x = threads_x_, rows = rows_, width = width_;
    static constexpr int size_y = threads_y * rows, size_x = threads_x * width;
    static constexpr int reach_walk = Walk::reach, reach_y = Stencil::Y::reach, reach_x = Stencil::X::reach;
    static constexpr int halo_walk = depth * reach_walk, halo_y = depth * reach_y;
    static constexpr int halo_x = (depth * reach_x + width - 1) / width * width;  // whole patches, to keep them aligned

    using Tile = CellBox<1, size_y, size_x>;
    struct Plane {  // the cells of a thread's patch in one plane
        Cell cells[rows][width];
    };
    static constexpr int window_planes = 2 * reach_walk + 1;
    static constexpr int window_rows = rows + 2 * reach_y, window_width = width + 2 * reach_x;
    using Window = Cell[window_planes][window_rows][window_width];
};

// A set of the cells of a patch, in one register.
template <int width>
struct CellSet {
    unsigned bits = 0;

    __device__ void add_if(bool wanted, int row, int column) { bits |= unsigned(wanted) << (row * width + column); }
    __device__ bool has(int row, int column) const { return (bits >> (row * width + column)) & 1; }
};

template <typename Shape>
struct Patch {
    int y, x;  // where it starts in the tile
    Place origin;  // where it starts in the grid, in plane 0
    int span;  // the block finishes the planes from 0 to span - 1
    CellSet<Shape::width> existing;  // in the grid, or over a periodic edge
    CellSet<Shape::width> changing;  // existing, and not kept as they are by a fixed edge
    CellSet<Shape::width> stored;  // in the grid, and not in the halo

    // `corner` is where the tile starts in the grid, halo included.
    __device__ Patch(Place size, Place corner, int span)
        : y(threadIdx.x / Shape::threads_x * Shape::rows),
          x(threadIdx.x % Shape::threads_x * Shape::width),
          origin(corner + Offset{0, y, x}),
          span(span) {
        using Y = typename Shape::Stencil::Y;
        using X = typename Shape::Stencil::X;
#pragma unroll
        for (int i = 0; i < Shape::rows * Shape::width; ++i) {
            const int row = i / Shape::width, column = i % Shape::width;
            const Place at = origin + Offset{0, row, column};
            const bool is_useful = Shape::Tile::is_within({0, y + row, x + column}, {0, Shape::halo_y, Shape::halo_x});
            existing.add_if(Y::exists(at.y, size.y) && X::exists(at.x, size.x), row, column);
            changing.add_if(Y::changes(at.y, size.y) && X::changes(at.x, size.x), row, column);
            stored.add_if(is_useful && at.y < size.y && at.x < size.x, row, column);
        }
    }

    // Whether the steps that are left can carry a cell's value out of the halo. If so, its neighbours are not spoilt.
    __device__ bool is_needed(int steps_left, int plane, int row, int column) const {
        const int margin_walk = steps_left * Shape::reach_walk;
        const int unneeded_y = Shape::halo_y - steps_left * Shape::reach_y;
        const int unneeded_x = Shape::halo_x - steps_left * Shape::reach_x;
        return plane >= -margin_walk && plane < span + margin_walk &&
               Shape::Tile::is_within({0, y + row, x + column}, {0, unneeded_y, unneeded_x});
    }
};

MDD_END_NAMESPACE
