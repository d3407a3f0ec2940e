#pragma once
#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <type_traits>

#include "table.h"

template <typename T>
__device__ T cubed(T x) {
    static_assert(std::is_arithmetic_v<T>);
    return x * x * x;
}

__device__ float weighted(float x, int i) { return sqrtf(x) * TABLE[i % KINDS]; }

__device__ inline float warp_sum(float x) {
    const auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
    for (int by = 16; by > 0; by /= 2) x += warp.shfl_xor(x, by);
    return make_float2(x, 0).x;
}

inline float on_the_host(float x) { return x; }
