#pragma once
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
    for (int by = 16; by > 0; by /= 2) x += __shfl_xor_sync(~0u, x, by);
    return x;
}

inline float on_the_host(float x) { return x; }
