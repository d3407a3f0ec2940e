// Launch shapes, and the check that follows a launch.
#pragma once

#include "context.h"

MDD_BEGIN_NAMESPACE

inline void check_launch(Context &context, const char *kernel) {
    ++context.statistics.launches;
    check(cudaGetLastError(), "kernel", kernel);
}

// So many blocks. Launchers keep y and z within the limits.
inline dim3 grid(long long x, long long y = 1, long long z = 1) {
    if (x <= INT32_MAX) return dim3(static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z));
    throw std::invalid_argument("a range needs " + std::to_string(x) +
                                " blocks, which is more than 2^31; use larger blocks");
}

MDD_END_NAMESPACE
