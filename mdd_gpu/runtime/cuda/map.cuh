// Shares the elements of an array out among threads.
#pragma once

#include "divisor.h"
#include "pack.cuh"

MDD_BEGIN_NAMESPACE

// A thread's part of the elements: N that are aligned,
template <int N>
struct WholePart {
    long long first;
    static constexpr int lanes = N;

    template <typename T>
    __device__ Pack<T, N> load(const T *from) const { return *reinterpret_cast<const Pack<T, N> *>(from + first); }
    template <typename T>
    __device__ void store(T *to, Pack<T, N> pack) const { *reinterpret_cast<Pack<T, N> *>(to + first) = pack; }
};

// or up to N anywhere.
template <int N>
struct LoosePart {
    long long first;
    int lanes;

    __device__ LoosePart(long long first, long long end)
        : first(first), lanes(end - first >= N ? N : end > first ? int(end - first) : 0) {}

    template <typename T>
    __device__ Pack<T, N> load(const T *from) const {
        Pack<T, N> pack = {};
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
            if (lane < lanes) pack[lane] = from[first + lane];
        }
        return pack;
    }

    template <typename T>
    __device__ void store(T *to, Pack<T, N> pack) const {
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
            if (lane < lanes) to[first + lane] = pack[lane];
        }
    }
};

__device__ inline long long thread_number() { return static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ inline long long quotient(long long n, Divisor by) {
    return __umul64hi(2ULL * n, by.multiplier) >> by.shift;
}

// Calls `work` with this thread's part.
template <int N, typename Work>
__device__ void map(long long count, bool aligned, Work work) {
    const long long first = thread_number() * N;
    if (aligned && first + N <= count) {
        work(WholePart<N>{first});
    } else if (first < count) {
        work(LoosePart<N>(first, count));
    }
}

MDD_END_NAMESPACE
