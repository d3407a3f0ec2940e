// What reductions and scans need of a warp.
#pragma once

#include <string.h>

#include "config.h"

MDD_BEGIN_NAMESPACE

constexpr unsigned whole_warp = 0xffffffff;
constexpr int rounds = 4;  // the loads that a thread has under way at once

// The value that another lane has, of any type.
template <typename T>
__device__ T from_lane(T value, int lane) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (unsigned &word : words) word = __shfl_sync(whole_warp, word, lane);
    memcpy(&value, words, sizeof(T));
    return value;
}

MDD_END_NAMESPACE
