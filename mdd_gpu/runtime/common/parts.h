// Which rows of an array each rank has. A row is all that has one index along the first axis.
//
//     slabs(10, /* halo */ 1) on 3 ranks      row   0 1 2 3 4 5 6 7 8 9
//                                          rank 0   o o o o .               o  its own
//                                          rank 1         . o o o .         .  room for a halo
//                                          rank 2               . o o o
#pragma once

#include <algorithm>

#include "config.h"

MDD_BEGIN_NAMESPACE

struct Split {
    enum class Kind { slabs, copies, first_rank };

    Kind kind;
    long long rows;  // of the whole array
    long long halo = 0;
    bool is_periodic = false;   // whether halos go on at the other end, and do not stop at the array's
    bool is_staggered = false;  // whether it is cut where an array of one more row is
    bool starts_even = false;   // whether a halo grows by a row, so that each row keeps its colour
};

inline Split copies(long long rows) { return {Split::Kind::copies, rows}; }
inline Split on_first_rank(long long rows) { return {Split::Kind::first_rank, rows}; }
inline Split slabs(long long rows, long long halo = 0) { return {Split::Kind::slabs, rows, halo}; }
inline Split periodic_slabs(long long rows, long long halo) { return {Split::Kind::slabs, rows, halo, true}; }
inline Split staggered_slabs(long long rows, long long halo) { return {Split::Kind::slabs, rows, halo, false, true}; }
inline Split red_black_slabs(long long rows, long long halo) {
    return {Split::Kind::slabs, rows, halo, false, false, true};
}

// A rank's array has `held` rows. After `before` of them come its own, which are `count` from the row `first`.
struct Part {
    long long first = 0;
    long long count = 0;
    long long before = 0;
    long long held = 0;
    long long origin = 0;  // the row of the whole array that the rank's array starts with
};

inline Part part_of(const Split &split, int rank, int size) {
    if (split.rows < 0) return {0, 0, 0, split.rows};  // which no buffer accepts
    if (split.kind != Split::Kind::slabs) {
        const long long count = split.kind == Split::Kind::copies || rank == 0 ? split.rows : 0;
        return {0, count, 0, count};
    }
    const long long grid = split.rows + split.is_staggered;
    if (grid == 0) return {};
    const auto start_of = [&](long long number) { return number * (grid / size) + std::min(number, grid % size); };
    const long long first = start_of(rank), end = start_of(rank + 1LL);
    if (split.is_periodic) {
        const long long origin = ((first - split.halo) % grid + grid) % grid;
        return {first, end - first, split.halo, end - first + 2 * split.halo, origin};
    }
    long long origin = std::max(first - split.halo, 0LL);
    if (split.starts_even) origin -= origin % 2;
    const long long held = std::min(end + split.halo, grid) - origin - split.is_staggered;
    const long long own_first = std::min(first, split.rows), own_end = std::min(end, split.rows);
    return {own_first, own_end - own_first, own_first - origin, held, origin};
}

MDD_END_NAMESPACE
