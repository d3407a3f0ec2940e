// What all engines for stencils share: places, edges, and the fields that an update reads.
#pragma once

#include <stdio.h>

#include "config.h"

MDD_BEGIN_NAMESPACE

// The engines see every grid as having three axes, and walk along z. So the rows of a grid of two axes lie
// along their z, and its y has one cell.
template <typename T>
struct Triple {
    T z, y, x;
    MDD_DEVICE T slowest() const { return z; }
};
using Place = Triple<long long>;
using Offset = Triple<int>;

MDD_DEVICE inline Place grid_size(long long nx) { return {1, 1, nx}; }
MDD_DEVICE inline Place grid_size(long long ny, long long nx) { return {ny, 1, nx}; }
MDD_DEVICE inline Place grid_size(long long nz, long long ny, long long nx) { return {nz, ny, nx}; }

MDD_DEVICE inline Place operator+(Place at, Offset by) { return {at.z + by.z, at.y + by.y, at.x + by.x}; }

MDD_DEVICE inline bool is_inside(long long at, long long n) { return at >= 0 && at < n; }

enum class Edge { fixed, constant, clamped, mirrored, periodic };

// An axis of n cells, along which a stencil reads so far below and above.
template <Edge edge_, int below_, int above_>
struct Axis {
    static constexpr Edge edge = edge_;
    static constexpr int below = below_, above = above_, reach = below > above ? below : above;
    static constexpr bool is_constant = edge == Edge::constant, is_periodic = edge == Edge::periodic;
    static constexpr bool folds_back = edge == Edge::clamped || edge == Edge::mirrored;

    // A tile that reaches over a periodic edge works out the cells there as well. This is the real one.
    MDD_DEVICE static long long own(long long at, long long n) {
        while (is_periodic && !is_inside(at, n)) at += at < 0 ? n : -n;
        return at;
    }

    // Where a tile has the value for a place that may be beyond the edge.
    MDD_DEVICE static long long held(long long at, long long n) {
        while (folds_back && !is_inside(at, n)) {
            if (edge == Edge::clamped || n == 1) return at < 0 ? 0 : n - 1;
            at = at < 0 ? -at : 2 * (n - 1) - at;
        }
        return at;
    }

    MDD_DEVICE static bool exists(long long at, long long n) { return is_periodic || is_inside(at, n); }
    MDD_DEVICE static bool is_outside(long long at, long long n) { return is_constant && !is_inside(at, n); }
    MDD_DEVICE static bool changes(long long at, long long n) {
        return edge == Edge::fixed ? at >= below && at < n - above : exists(at, n);
    }
};

// The same, for all axes at once.
template <typename Z_, typename Y_, typename X_>
struct Grid3 {
    using Z = Z_;
    using Y = Y_;
    using X = X_;
    Place size;

    MDD_DEVICE Place own(Place at) const { return {Z::own(at.z, size.z), Y::own(at.y, size.y), X::own(at.x, size.x)}; }
    MDD_DEVICE Place held(Place at) const { return {Z::held(at.z, size.z), Y::held(at.y, size.y), X::held(at.x, size.x)}; }
    MDD_DEVICE bool exists(Place at) const {
        return Z::exists(at.z, size.z) && Y::exists(at.y, size.y) && X::exists(at.x, size.x);
    }
    MDD_DEVICE bool is_outside(Place at) const {
        return Z::is_outside(at.z, size.z) || Y::is_outside(at.y, size.y) || X::is_outside(at.x, size.x);
    }
    MDD_DEVICE bool changes(Place at) const {
        return Z::changes(at.z, size.z) && Y::changes(at.y, size.y) && X::changes(at.x, size.x);
    }
    MDD_DEVICE bool contains(Place at) const {
        return is_inside(at.z, size.z) && is_inside(at.y, size.y) && is_inside(at.x, size.x);
    }
    MDD_DEVICE long long index(Place at) const { return (at.z * size.y + at.y) * size.x + at.x; }
};

using NoAxis = Axis<Edge::fixed, 0, 0>;
template <typename X>
using Grid1 = Grid3<NoAxis, NoAxis, X>;
template <typename Z, typename X>
using Grid2 = Grid3<Z, NoAxis, X>;

#define MDD_OUT_OF_REACH \
    "a stencil reads an offset that its kernel was not generated for; mdd-gpu sync the edit, and generate again"

// The offsets at which a field can be read: a box, or in a star only those along the box's axes.
template <bool is_star, int z0, int z1, int y0, int y1, int x0, int x1>
struct Reach3 {
    MDD_DEVICE_INLINE static constexpr bool has(int z, int y, int x) {
        const bool is_in_box = z >= z0 && z <= z1 && y >= y0 && y <= y1 && x >= x0 && x <= x1;
        return is_in_box && !(is_star && (z != 0) + (y != 0) + (x != 0) > 1);
    }
};

template <bool is_star, int x0, int x1>
using Reach1 = Reach3<is_star, 0, 0, 0, 0, x0, x1>;
template <bool is_star, int y0, int y1, int x0, int x1>
using Reach2 = Reach3<is_star, y0, y1, 0, 0, x0, x1>;

// A field as the update sees it. `read` fetches a neighbour from wherever the strategy keeps it.
template <typename Read, typename Cell, typename T, typename Near_>
struct Field {
    using Near = Near_;
    template <bool is_beyond>
    struct Refuse {
        static_assert(!is_beyond, MDD_OUT_OF_REACH);
    };

    const Read &read;
    using Member = T Cell::*;
    Member member;
    const T *grid;

    MDD_DEVICE Field(const Read &read, T Cell::*member, const T *grid, Near_) : read(read), member(member), grid(grid) {}
    MDD_DEVICE_INLINE T operator()(int x) const { return (*this)(0, 0, x); }
    MDD_DEVICE_INLINE T operator()(int z, int x) const { return (*this)(z, 0, x); }
    MDD_DEVICE_INLINE T operator()(int z, int y, int x) const {
        if (!Near::has(z, y, x)) MDD_ABORT(MDD_OUT_OF_REACH);
        return read(member, grid, Offset{z, y, x});
    }
};

// So many cells, with an array for each field.
template <typename Cell, int count>
struct alignas(64) Cells {
    unsigned char bytes[count * sizeof(Cell)];

    template <typename T>
    MDD_DEVICE T *operator[](T Cell::*member) {
        Cell cell;
        const auto offset = reinterpret_cast<char *>(&(cell.*member)) - reinterpret_cast<char *>(&cell);
        return reinterpret_cast<T *>(bytes + offset * count);
    }
};

// One step for one cell of the grid itself.
template <bool at_edge, typename Stencil>
MDD_DEVICE inline void update_in_place(const Stencil &stencil, Place at) {
    const auto read = [&]([[maybe_unused]] auto member, auto *grid, Offset by) {
        if (!at_edge) return grid[stencil.index(at + by)];
        if (stencil.is_outside(at + by)) return stencil.outside().*member;
        return grid[stencil.index(stencil.own(stencil.held(at + by)))];
    };
    typename Stencil::Result next = {};
    stencil.reads([&](auto member, auto *grid) { next.*member = grid[stencil.index(at)]; });
    if (!at_edge || stencil.changes(at)) stencil.update(read, next, at);
    stencil.writes([&](auto member, auto *grid) { grid[stencil.index(at)] = next.*member; });
}

MDD_END_NAMESPACE
