// Which cells of an array each rank has. Slabs are cut along the first axis, and blocks along two or three.
//
// A stencil runs on a rank's part while the messages are under way, which gives wrong cells near a neighbour.
// It then runs on a rim for each side, a small array that has the neighbour's cells too, and mends those.
//
//     slabs(18) on 3 ranks, halo(2)        0 1 2 3 4 5 6 7 8 9 . . .
//     the part of rank 1                               o o o o o o          o  its own
//     its low rim                                  . . o o . .              .  held as well
//     its interior                                     . . o o . .
//     its high rim                                         . . o o . .
//
// In blocks, the rims of an earlier axis have the corners.
#pragma once

#include <tuple>

#include "sizes.h"

MDD_BEGIN_NAMESPACE

// How an axis is cut. Several can be joined with |.
struct Cut {
    static constexpr unsigned plain = 0;
    static constexpr unsigned padded = 1;     // a part holds one more cell at each end
    static constexpr unsigned staggered = 2;  // it is cut as a padded axis of one more cell, and lacks the last
    static constexpr unsigned even = 4;       // a part starts at an even index, so that cells keep their colours
    static constexpr unsigned preceded = 8;   // a part holds one more cell at its start
};

struct Halo {
    long long depth;
    bool is_periodic;  // whether it goes on at the other end, and does not stop at the array's

    bool operator==(const Halo &other) const { return depth == other.depth && is_periodic == other.is_periodic; }
};

inline Halo halo(long long depth) { return {depth, false}; }
inline Halo periodic_halo(long long depth) { return {depth, true}; }

struct Split {
    enum class Kind { cut, copies, first_rank };

    Kind kind;
    Shape extents;                 // of the whole array, along the axes that are cut
    std::vector<unsigned> cuts;    // for each of those
    std::vector<Halo> halos = {};  // for each, of a rim or an interior
    size_t side = 0;               // twice a rim's axis, and 1 more at its high end. An interior's is past them all
    Shape starts = {};             // of each rank's slab, and the end, if they are not of one size

    Split low_rim(size_t axis, std::vector<Halo> along) const { return {kind, extents, cuts, along, 2 * axis}; }
    Split high_rim(size_t axis, std::vector<Halo> along) const { return {kind, extents, cuts, along, 2 * axis + 1}; }
    Split interior(std::vector<Halo> along) const { return low_rim(cuts.size(), along); }

    bool operator==(const Split &other) const { return members() == other.members(); }

private:
    using Members = std::tuple<Kind, const Shape &, const std::vector<unsigned> &, const std::vector<Halo> &, size_t,
                               const Shape &>;
    Members members() const { return {kind, extents, cuts, halos, side, starts}; }
};

inline Split copies(long long rows) { return {Split::Kind::copies, {rows}, {Cut::plain}}; }
inline Split on_first_rank(long long rows) { return {Split::Kind::first_rank, {rows}, {Cut::plain}}; }
inline Split slabs(long long rows, unsigned cut = Cut::plain) { return {Split::Kind::cut, {rows}, {cut}}; }

inline Split blocks(const Shape &extents, std::vector<unsigned> cuts = {}) {
    cuts.resize(extents.size(), Cut::plain);
    return {Split::Kind::cut, extents, cuts};
}

// Along one axis, a rank's array has `held` cells. After `before` of them come its own: `count`, from `first` on.
struct Portion {
    long long first = 0;
    long long count = 0;
    long long before = 0;
    long long held = 0;
    long long origin = 0;  // the index in the whole array that the rank's array starts with
};

struct Part {
    Split split;
    std::vector<Portion> portions;  // for each axis that is cut

    const Portion &operator[](size_t axis) const { return portions[axis]; }
};

namespace cutting {

inline long long grid_extent(const Split &split, size_t axis) {
    return split.extents[axis] + ((split.cuts[axis] & Cut::staggered) != 0);
}

// For the axes from `axis` on: their counts of ranks, and the area of all cuts as a share of the volume.
inline std::pair<std::vector<int>, double> least_area(const Split &split, size_t axis, int ranks) {
    const auto area = [&](int count) {
        return (count - 1.0) / static_cast<double>(std::max(grid_extent(split, axis), 1LL));
    };
    if (axis + 1 == split.extents.size()) return {{ranks}, area(ranks)};
    std::pair<std::vector<int>, double> best;
    for (int count = ranks; count > 0; --count) {
        if (ranks % count != 0) continue;
        auto [counts, later] = least_area(split, axis + 1, ranks / count);
        counts.insert(counts.begin(), count);
        if (best.first.empty() || area(count) + later < best.second) best = {counts, area(count) + later};
    }
    return best;
}

struct Range {
    long long begin, end;
};

// What a rim or an interior owns of a rank's cells.
inline Range narrowed(const Split &split, size_t axis, Range own, bool wraps) {
    const long long depth = split.halos[axis].depth;
    const long long begin = std::min(own.begin + (wraps || own.begin > 0 ? depth : 0), own.end);
    const long long end = std::max(own.end - (wraps || own.end < grid_extent(split, axis) ? depth : 0), begin);
    if (split.side == 2 * axis) return {own.begin, begin};
    if (split.side == 2 * axis + 1) return {end, own.end};
    return split.side > 2 * axis ? Range{begin, end} : own;
}

inline Portion portion_of(const Split &split, size_t axis, long long place, long long places) {
    const long long extent = split.extents[axis], grid = grid_extent(split, axis);
    if (extent < 0) return {0, 0, 0, extent};  // which no buffer accepts
    const auto start_of = [&](long long number) {
        return split.starts.empty() ? number * (grid / places) + std::min(number, grid % places) : split.starts[number];
    };
    const unsigned cut = split.cuts[axis];
    const bool is_padded = cut & (Cut::padded | Cut::staggered), is_rim = split.side < 2 * split.halos.size();
    Range own = {start_of(place), start_of(place + 1)};
    Range held = {own.begin - (is_padded || (cut & Cut::preceded)), own.end + is_padded};
    const bool wraps = !split.halos.empty() && split.halos[axis].is_periodic && own.end - own.begin < grid;
    if (!split.halos.empty()) own = narrowed(split, axis, own, wraps);
    if (is_rim) {
        const long long depth = own.begin < own.end ? split.halos[axis].depth : is_padded;
        held = {own.begin - depth, own.end + depth};
    }
    if (!wraps) held = {std::max(held.begin, 0LL), std::min(held.end, grid)};
    if (cut & Cut::even) held.begin -= held.begin % 2;
    const long long first = std::min(own.begin, extent),
                    origin = wraps ? (held.begin % grid + grid) % grid : held.begin;
    return {first, std::min(own.end, extent) - first, first - held.begin, held.end - held.begin - (grid - extent),
            origin};
}

}  // namespace cutting

// How many ranks lie along each axis that is cut: so that the cuts have the least area. The last axis is the fastest.
inline std::vector<int> grid_of(const Split &split, int size) { return cutting::least_area(split, 0, size).first; }

inline Part part_of(const Split &split, int rank, const std::vector<int> &grid) {
    Part part = {split, std::vector<Portion>(grid.size())};
    if (split.kind != Split::Kind::cut) {
        if (split.kind == Split::Kind::copies || rank == 0 || split.extents[0] < 0)
            part.portions[0] = cutting::portion_of(split, 0, 0, 1);
        return part;
    }
    for (size_t axis = grid.size(); axis-- > 0; rank /= grid[axis]) {
        part.portions[axis] = cutting::portion_of(split, axis, rank % grid[axis], grid[axis]);
    }
    return part;
}

inline Part part_of(const Split &split, int rank, int size) { return part_of(split, rank, grid_of(split, size)); }

MDD_END_NAMESPACE
