// Launch shapes, and the check that follows a launch.
#pragma once

#include "context.h"

MDD_BEGIN_NAMESPACE

inline void check_launch(Context &context, const char *kernel) {
    ++context.statistics.launches;
    check(cudaGetLastError(), "kernel", kernel);
}

inline unsigned block_count(long long threads, unsigned per_block) {
    const long long blocks = threads > 0 ? ceil_div(threads, per_block) : 0;
    if (blocks <= INT32_MAX) return static_cast<unsigned>(blocks);
    throw std::invalid_argument("a range of " + std::to_string(threads) +
                                " needs more than 2^31 blocks; use larger blocks");
}

struct GridPart {
    dim3 grid;
    unsigned first_y, first_z;  // in blocks
};

// The launches that cover nx by ny by nz threads. None if the range is empty.
inline std::vector<GridPart> split_grid(dim3 block, long long nx, long long ny, long long nz = 1) {
    constexpr unsigned limit = 65535;
    std::vector<GridPart> parts;
    if (nx <= 0 || ny <= 0 || nz <= 0) return parts;
    const dim3 all(block_count(nx, block.x), block_count(ny, block.y), block_count(nz, block.z));
    for (unsigned z = 0; z < all.z; z += limit) {
        for (unsigned y = 0; y < all.y; y += limit) {
            const dim3 grid(all.x, std::min(limit, all.y - y), std::min(limit, all.z - z));
            parts.push_back({grid, y, z});
        }
    }
    return parts;
}

MDD_END_NAMESPACE
