// The shape of a streamed tile, and the patch of it that a thread has. stencil_registers.cuh explains the terms.
#pragma once

#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// Where a tile of `size` cells lies along one axis. At the ends of a bounded axis nothing is spoilt, so the first
// and the last tile need no halo there:
//
//   grid      o o o o o o o o o o o o o o
//   tile 0    u u u u u h                     u: useful
//   tile 1            h u u u u h             h: halo
//   tile 2                    h u u u u u
template <typename Axis, int size, int halo>
struct Cover {
    static constexpr int useful = size - 2 * halo, spared = Axis::is_periodic ? 0 : halo;

    long long start;  // in the grid
    int first, end;  // of the useful cells, in the tile

    __device__ static unsigned count(long long n) { return max((n - 2 * spared + useful - 1) / useful, 1LL); }
    __device__ Cover(unsigned tile, long long n)
        : start(static_cast<long long>(tile) * useful - halo + spared),
          first(tile == 0 ? halo - spared : halo),
          end(tile == count(n) - 1 ? size - halo + spared : size - halo) {}

    // Whether a cell of the tile is useful, or within so many cells of one that is.
    __device__ bool has(int at, int below = 0, int above = 0) const { return at >= first - below && at < end + above; }
};

// Which tile this block has, of so many along y and x. Blocks count along x first. But the two ends of all rows of
// tiles come before the rest: they take longest, and would otherwise keep the launch waiting at its end.
__device__ inline Triple<unsigned> own_tile(unsigned count_y, unsigned count_x) {
    const unsigned ends = min(count_x, 2u), all_ends = gridDim.x / count_x * ends;
    const bool is_end = blockIdx.x < all_ends;
    const unsigned number = is_end ? blockIdx.x : blockIdx.x - all_ends, in_row = is_end ? ends : count_x - ends;
    const unsigned row = number / in_row, along = number % in_row;
    return {row / count_y, row % count_y, is_end ? along * (count_x - 1) : along + 1};
}

template <int depth_, int threads_y_, int threads_x_, int rows_, int width_, typename Stencil_>
struct TileShape {
    using Stencil = Stencil_;
    using Cell = typename Stencil::Cell;
    using Walk = typename Stencil::Z;
    using Stages = typename Stencil::Stages;
    using Reach = typename Stages::Reach;
    using Widest = typename Stages::Widest;
    static constexpr int depth = depth_, threads_y = threads_y_, threads_x = threads_x_, rows = rows_, width = width_;
    static constexpr int threads = threads_y * threads_x, size_y = threads_y * rows, size_x = threads_x * width;
    static constexpr int reach_walk = Widest::Z::reach, reach_y = Widest::Y::reach, reach_x = Widest::X::reach;
    static constexpr int halo_walk = depth * Reach::Z::reach, halo_y = depth * Reach::Y::reach;
    static constexpr int halo_x = (depth * Reach::X::reach + width - 1) / width * width;  // whole patches, for alignment
    static constexpr int levels = depth * Stages::count;
    using CoverY = Cover<typename Stencil::Y, size_y, halo_y>;
    using CoverX = Cover<typename Stencil::X, size_x, halo_x>;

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
    using CoverY = typename Shape::CoverY;
    using CoverX = typename Shape::CoverX;

    CoverY cover_y;
    CoverX cover_x;
    int y, x;  // where it starts in the tile
    Place origin;  // where it starts in the grid, in plane 0
    int span;  // the block finishes the planes from 0 to span - 1
    Offset to_start, to_end;  // from the origin to the grid's first cell, and to the one after its last, if they are near
    // From the origin to each row and column. They differ from 0, 1, 2 ... where the patch wraps around a periodic edge.
    long long to_row[Shape::rows], to_column[Shape::width];
    // These three are for fields with each shortfall along y and x.
    long long indices[2][2];  // of the origin
    CellSet<Shape::width> existing[2][2];  // in the field, or over a periodic edge
    CellSet<Shape::width> stored[2][2];  // in the field, and not in the halo
    CellSet<Shape::width> changing[Shape::Stencil::Regions::count];  // within each of the outputs' margins

    // Each block finishes `full_span` planes, or as many as are left.
    __device__ Patch(Place size, Triple<unsigned> tile, long long full_span)
        : cover_y(tile.y, size.y),
          cover_x(tile.x, size.x),
          y(threadIdx.x / Shape::threads_x * Shape::rows),
          x(threadIdx.x % Shape::threads_x * Shape::width),
          origin{tile.z * full_span, cover_y.start + y, cover_x.start + x},
          span(int(min(full_span, size.z - origin.z))),
          to_start{cut_down(-origin.z), cut_down(-origin.y), cut_down(-origin.x)},
          to_end{cut_down(size.z - origin.z), cut_down(size.y - origin.y), cut_down(size.x - origin.x)} {
        using Y = typename Shape::Stencil::Y;
        using X = typename Shape::Stencil::X;
        const Place own{origin.z, Y::own(origin.y, size.y), X::own(origin.x, size.x)};
#pragma unroll
        for (int i = 0; i < Shape::rows * Shape::width; ++i) {
            const int row = i / Shape::width, column = i % Shape::width;
            const Place at = origin + Offset{0, row, column};
            to_row[row] = Y::own(at.y, size.y) - own.y;
            to_column[column] = X::own(at.x, size.x) - own.x;
            const bool is_useful = cover_y.has(y + row) && cover_x.has(x + column);
#pragma unroll
            for (int kind = 0; kind < 4; ++kind) {
                const long long ny = size.y - kind / 2, nx = size.x - kind % 2;
                indices[kind / 2][kind % 2] = (own.z * ny + own.y) * nx + own.x;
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

    // A distance in 32 bits. No walk is so long that a larger one matters.
    __device__ static int cut_down(long long cells) { return int(min(max(cells, -(1LL << 30)), 1LL << 30)); }

    // Whether the tile lies in the grid, with a halo on all sides. The same in all threads of the block.
    __device__ bool is_inner(const typename Shape::Stencil &stencil) const {
        constexpr int gap_y = Shape::halo_y > 0, gap_x = Shape::halo_x > 0;
        const Place corner{0, cover_y.start, cover_x.start};
        return stencil.contains(corner + Offset{0, -gap_y, -gap_x},
                                corner + Offset{0, Shape::size_y - 1 + gap_y, Shape::size_x - 1 + gap_x});
    }

    // Whether a plane is within an output's margins.
    template <typename Margins>
    __device__ bool can_change(int plane) const {
        return Shape::Walk::is_periodic || (plane >= to_start.z + Margins::Z::below && plane < to_end.z - Margins::Z::above);
    }

    // Whether the stages that are left can carry a cell's value out of the halo. If so, its neighbours are not spoilt.
    __device__ bool is_needed(Rim unneeded, int plane, int row, int column) const {
        return plane >= unneeded.low.z - Shape::halo_walk && plane < span + Shape::halo_walk - unneeded.high.z &&
               cover_y.has(y + row, Shape::halo_y - unneeded.low.y, Shape::halo_y - unneeded.high.y) &&
               cover_x.has(x + column, Shape::halo_x - unneeded.low.x, Shape::halo_x - unneeded.high.x);
    }
};

MDD_END_NAMESPACE
