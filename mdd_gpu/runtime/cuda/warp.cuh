// What reductions and scans need of a warp.
#pragma once

#include <string.h>

#include "config.h"

MDD_BEGIN_NAMESPACE

constexpr unsigned whole_warp = 0xffffffff;
constexpr int block_warps = 8, block_threads = 32 * block_warps;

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

// The values of a team of neighbouring lanes, combined in order, in its first lane. `team` is a power of two.
template <typename T, typename Combine>
__device__ T warp_reduce(T value, Combine combine, int team = 32) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        if (distance < team) value = combine(value, from_lane(value, threadIdx.x % 32 + distance));
    }
    return value;
}

// In each lane, the combination of its team's values up to its own.
template <typename T, typename Combine>
__device__ T warp_scan(T value, Combine combine, int team = 32) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        if (distance >= team) break;
        const T left = from_lane(value, lane - distance);
        if ((lane & (team - 1)) >= distance) value = combine(left, value);
    }
    return value;
}

MDD_END_NAMESPACE
