// The shape of a streamed tile, and the patch of it that a thread has. stencil_registers.cuh explains the terms.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

template <int depth_, int threads_y, int threads_x_, int rows_, int width_, typename Stencil_>
struct TileShape {
    using Stencil = Stencil_;
    using Cell = typename Stencil::Cell;
    using Walk = typename Stencil::Z;
    using Stages = typename Stencil::Stages;
    using Reach = typename Stages::Reach;
    using Widest = typename Stages::Widest;
    static constexpr int depth = depth_, threads_x = threads_x_, rows = rows_, width = width_;
    static constexpr int size_y = threads_y * rows, size_x = threads_x * width;
    static constexpr int reach_walk = Widest::Z::reach, reach_y = Widest::Y::reach, reach_x = Widest::X::reach;
    static constexpr int halo_walk = depth * Reach::Z::reach, halo_y = depth * Reach::Y::reach;
    static constexpr int halo_x = (depth * Reach::X::reach + width - 1) / width * width;  // whole patches, for alignment
    static constexpr int levels = depth * Stages::count;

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
    // These two are for fields with each shortfall along y and x.
    CellSet<Shape::width> existing[2][2];  // in the field, or over a periodic edge
    CellSet<Shape::width> stored[2][2];  // in the field, and not in the halo
    CellSet<Shape::width> changing[Shape::Stencil::Regions::count];  // within each of the outputs' margins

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
            const Offset halo{0, Shape::halo_y, Shape::halo_x};
            const bool is_useful = Shape::Tile::is_within({0, y + row, x + column}, {halo, halo});
#pragma unroll
            for (int kind = 0; kind < 4; ++kind) {
                const long long ny = size.y - kind / 2, nx = size.x - kind % 2;
                existing[kind / 2][kind % 2].add_if(Y::exists(at.y, ny) && X::exists(at.x, nx), row, column);
                stored[kind / 2][kind % 2].add_if(is_useful && at.y < ny && at.x < nx, row, column);
            }
            Shape::Stencil::Regions::each([&](auto margins) {
                using Margins = decltype(margins);
                const bool is_within = Y::template is_within<typename Margins::Y>(at.y, size.y) &&
                                       X::template is_within<typename Margins::X>(at.x, size.x);
                changing[Margins::number].add_if(is_within, row, column);
            });
        }
    }

    // Whether the stages that are left can carry a cell's value out of the halo. If so, its neighbours are not spoilt.
    __device__ bool is_needed(Rim unneeded, int plane, int row, int column) const {
        const Rim across{{0, unneeded.low.y, unneeded.low.x}, {0, unneeded.high.y, unneeded.high.x}};
        return plane >= unneeded.low.z - Shape::halo_walk && plane < span + Shape::halo_walk - unneeded.high.z &&
               Shape::Tile::is_within({0, y + row, x + column}, across);
    }
};

MDD_END_NAMESPACE
