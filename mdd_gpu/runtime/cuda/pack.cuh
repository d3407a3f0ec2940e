// Wide loads and stores.
#pragma once

#include "config.h"

MDD_BEGIN_NAMESPACE

// N elements, aligned so that they move in accesses of up to 128 bits.
template <typename T, int N>
struct alignas(N > 1 && N * sizeof(T) >= 16 ? 16 : N > 1 ? N * (sizeof(T) & -sizeof(T)) : alignof(T)) Pack {
    T items[N];
    __device__ T &operator[](int lane) { return items[lane]; }
};

// The same elements as another type.
template <typename To, typename T, int N>
__device__ Pack<To, N> as_type(Pack<T, N> pack) {
    Pack<To, N> converted;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) converted[lane] = pack[lane];
    return converted;
}

template <int N, typename... T>
__device__ bool are_aligned(const T *...pointers) {
    return ((reinterpret_cast<unsigned long long>(pointers) % alignof(Pack<T, N>) == 0) && ...);
}

MDD_END_NAMESPACE
