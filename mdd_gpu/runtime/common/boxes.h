// The cells that one rank's part has for another's, as boxes of bytes.
#pragma once

#include <cstring>

#include "parts.h"

MDD_BEGIN_NAMESPACE

struct ByteBox {
    size_t width = 0, rows = 1, planes = 1;  // the width is in bytes

    size_t bytes() const { return width * rows * planes; }
};

// Where a box lies in an array, in bytes.
struct Corner {
    size_t offset = 0, row_pitch = 0, plane_pitch = 0;

    bool has_no_gaps(const ByteBox &box) const {
        return (box.rows == 1 || row_pitch == box.width) && (box.planes == 1 || plane_pitch == box.width * box.rows);
    }

    size_t start_of(size_t plane, size_t row) const { return offset + plane * plane_pitch + row * row_pitch; }
};

inline Corner packed_at(size_t offset, const ByteBox &box) { return {offset, box.width, box.width * box.rows}; }

inline void copy_box_on_host(char *to, const Corner &to_corner, const char *from, const Corner &from_corner,
                             const ByteBox &box) {
    for (size_t plane = 0; plane < box.planes; ++plane) {
        for (size_t row = 0; row < box.rows; ++row) {
            std::memcpy(to + to_corner.start_of(plane, row), from + from_corner.start_of(plane, row), box.width);
        }
    }
}

struct Overlap {
    ByteBox box;
    Corner from, to;
};

// What `owner` has of the cells that `holder` holds. `shape` is the whole array's, or that of the rows in use.
inline std::vector<Overlap> overlaps(const Part &owner, const Part &holder, const Shape &shape, size_t element_bytes) {
    const size_t axes = std::max(owner.portions.size(), holder.portions.size());
    const size_t cell = element_bytes * byte_count<char>("a row", Shape(shape.begin() + axes, shape.end()));
    std::vector<Overlap> found(cell > 0 ? 1 : 0);
    size_t from_pitch = cell, to_pitch = cell;
    for (size_t axis = axes; axis-- > 0 && !found.empty();) {
        const auto portion_in = [&](const Part &part) {
            return axis < part.portions.size() ? part[axis] : Portion{0, shape[axis], 0, shape[axis]};
        };
        const Portion had = portion_in(owner), wanted = portion_in(holder);
        const long long period = axis < holder.portions.size() ? holder.split.extents[axis] : shape[axis];
        std::vector<Overlap> longer;
        // A periodic halo can go round the array several times. `zero` is where the holder has the index 0.
        for (long long zero = -wanted.origin; zero < wanted.held; zero += period) {
            const long long begin = std::max(zero + had.first, 0LL);
            const long long end = std::min(zero + std::min(had.first + had.count, shape[axis]), wanted.held);
            if (begin >= end) continue;
            for (Overlap overlap : found) {
                overlap.from.offset += (begin - zero - had.first + had.before) * from_pitch;
                overlap.to.offset += begin * to_pitch;
                if (axis + 1 == axes) {
                    overlap.box.width = (end - begin) * cell;
                    overlap.from.row_pitch = overlap.from.plane_pitch = had.held * cell;
                    overlap.to.row_pitch = overlap.to.plane_pitch = wanted.held * cell;
                } else if (axis + 2 == axes) {
                    overlap.box.rows = end - begin;
                    overlap.from.plane_pitch *= had.held;
                    overlap.to.plane_pitch *= wanted.held;
                } else {
                    overlap.box.planes = end - begin;
                }
                longer.push_back(overlap);
            }
        }
        found = longer;
        from_pitch *= had.held;
        to_pitch *= wanted.held;
    }
    return found;
}

MDD_END_NAMESPACE
