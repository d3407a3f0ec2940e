// One pass of a reduction, along rows or along columns.
#pragma once

#include "map.cuh"
#include "pass.h"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

// The lanes' values combined in order, in lane 0.
template <typename T, typename Combine>
__device__ T warp_reduce(T value, Combine combine) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        value = combine(value, from_lane(value, threadIdx.x % 32 + distance));
    }
    return value;
}

// A warp combines one span of a row. `load` gives the elements of a part.
template <int N, bool commutative, typename T, typename Combine, typename Load>
__device__ void reduce_rows(Pass pass, bool aligned, T *results, T identity, Combine combine, Load load) {
    const long long warp = thread_number() / 32, row = warp / pass.spans;
    if (row >= pass.rows) return;
    const long long begin = row * pass.length + warp % pass.spans * pass.span;
    const long long end = min(begin + pass.span, (row + 1) * pass.length);
    const auto fold = [&](auto part) {
        Pack<T, N> values = load(part);
        T sum = part.lanes > 0 ? values[0] : identity;
#pragma unroll
        for (int lane = 1; lane < N; ++lane) {
            if (lane < part.lanes) sum = combine(sum, values[lane]);
        }
        return sum;
    };

    T total = identity;
    for (long long at = begin; at < end; at += rounds * 32 * N) {
        const long long first = at + threadIdx.x % 32 * N;
        T sums[rounds];
        if (aligned && begin % N == 0 && at + rounds * 32 * N <= end) {
#pragma unroll
            for (int round = 0; round < rounds; ++round) sums[round] = fold(WholePart<N>{first + round * 32 * N});
        } else {
#pragma unroll
            for (int round = 0; round < rounds; ++round) sums[round] = fold(LoosePart<N>(first + round * 32 * N, end));
        }
        // The lanes' elements are interleaved. If order matters, the warp has to combine each round.
        if constexpr (!commutative) {
#pragma unroll
            for (T &sum : sums) sum = warp_reduce(sum, combine);
        }
        total = combine(total, combine(combine(sums[0], sums[1]), combine(sums[2], sums[3])));
    }
    if constexpr (commutative) total = warp_reduce(total, combine);
    if (threadIdx.x % 32 == 0) results[pass.to + warp] = total;
}

// A thread combines one span of a column, so that neighbouring threads read neighbouring elements.
template <typename T, typename Combine, typename Load>
__device__ void reduce_columns(Pass pass, T *results, T identity, Combine combine, Load load) {
    const long long thread = thread_number(), piece = thread / pass.columns, row = piece / pass.spans;
    if (row >= pass.rows) return;
    const long long begin = row * pass.length + piece % pass.spans * pass.span;
    const long long end = min(begin + pass.span, (row + 1) * pass.length);
    T total = identity;
    for (long long at = begin; at < end; ++at) {
        total = combine(total, load(WholePart<1>{at * pass.columns + thread % pass.columns})[0]);
    }
    results[pass.to + thread] = total;
}

MDD_END_NAMESPACE
