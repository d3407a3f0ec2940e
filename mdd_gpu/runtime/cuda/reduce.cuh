// One pass of a reduction. It sees its input as rows x length x columns, and goes along the length.
//
// `load` gives the elements of a part. Where a part lies within one row, it is also told the row, how far along
// the part starts, and the column.
#pragma once

#include "map.cuh"
#include "pass.h"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

constexpr int loads_under_way = 4;  // in a thread

// The results of a pass, where the last pass rounds to a narrower type than it combines in.
template <typename T, typename Result>
struct Rounding {
    T *partials;
    Result *results;
};

template <typename T>
__device__ void put_total(Pass pass, T *results, long long at, T total) { results[pass.to + at] = total; }

template <typename T, typename Result>
__device__ void put_total(Pass pass, Rounding<T, Result> to, long long at, T total) {
    if (pass.spans == 1) to.results[at] = total;
    else to.partials[pass.to + at] = total;
}

// A block combines one span of a row, and each of its warps an eighth of that.
template <int N, bool commutative, typename Results, typename T, typename Combine, typename Load>
__device__ void reduce_rows(Pass pass, bool aligned, Results results, T identity, Combine combine, Load load) {
    constexpr int rounds = loads_under_way, stride = rounds * 32 * N;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned spans = static_cast<unsigned>(pass.spans);
    const long long row = blockIdx.x / spans, row_start = row * pass.length;
    const int share = (static_cast<int>(min(pass.span, pass.length)) + block_warps * stride - 1) / (block_warps * stride) * stride;
    const long long begin = row_start + blockIdx.x % spans * pass.span + warp * share;
    const long long end = min(begin + share, row_start + pass.length);
    const auto fold = [&](auto part) {
        Pack<T, N> values = as_type<T>(load(part, row, part.first - row_start, 0LL));
        T sum = part.lanes > 0 ? values[0] : identity;
#pragma unroll
        for (int item = 1; item < N; ++item) {
            if (item < part.lanes) sum = combine(sum, values[item]);
        }
        return sum;
    };

    T total = identity;
    for (long long at = begin; at < end; at += stride) {
        const long long first = at + lane * N;
        T sums[rounds];
        if (aligned && begin % N == 0 && at + stride <= end) {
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

    __shared__ T by_warp[block_warps];
    if (lane == 0) by_warp[warp] = total;
    __syncthreads();
    if (warp > 0) return;
    total = warp_reduce(by_warp[lane % block_warps], combine, block_warps);
    if (lane == 0) put_total(pass, results, blockIdx.x, total);
}

// A block takes `block_rows` whole rows, which is a multiple of N. It loads them as one flat array into shared
// memory, so that all threads work and all loads are wide, whatever the length. Then each thread of a row's
// `team` combines a run of neighbouring elements.
template <int N, int rounds, typename Result, typename T, typename Combine, typename Load>
__device__ void reduce_short_rows(long long rows, int length, int block_rows, int team, bool aligned, Result *results,
                                  T identity, Combine combine, Load load) {
    constexpr int tile = rounds * block_threads * N;
    __shared__ T staged[tile + tile / 32];
    const auto padded = [](unsigned offset) { return offset + offset / 32; };  // so that runs start in different banks
    const long long first_row = static_cast<long long>(blockIdx.x) * block_rows, begin = first_row * length;
    const int own_rows = rows - first_row < block_rows ? static_cast<int>(rows - first_row) : block_rows;
    const int count = own_rows * length;

    int offset = threadIdx.x * N;
    const auto stage = [&](auto part) {
        Pack<T, N> values = as_type<T>(load(part));
#pragma unroll
        for (int item = 0; item < N; ++item) {
            if (item < part.lanes) staged[padded(offset) + item] = values[item];
        }
    };
    if (aligned) {
#pragma unroll 2
        for (; offset + N <= count; offset += block_threads * N) stage(WholePart<N>{begin + offset});
    }
#pragma unroll 1
    for (; offset < count; offset += block_threads * N) stage(LoosePart<N>(begin + offset, begin + count));
    __syncthreads();

    const int team_bits = __ffs(team) - 1, member = threadIdx.x & (team - 1), run = (length + team - 1) >> team_bits;
    const int run_begin = member * run, run_end = min(run_begin + run, length);
    for (int done = 0; done < own_rows; done += block_threads >> team_bits) {
        const int row = done + (threadIdx.x >> team_bits);
        T total = identity;
        if (row < own_rows) {
#pragma unroll 4
            for (int along = run_begin; along < run_end; ++along) total = combine(total, staged[padded(row * length + along)]);
        }
        total = warp_reduce(total, combine, team);
        if (member == 0 && row < own_rows) results[first_row + row] = total;
    }
}

// A thread combines one span of a column, so that neighbouring threads read neighbouring elements. If order does
// not matter, the spans are interleaved, which keeps that so for the narrowest of arrays.
template <bool commutative, typename Results, typename T, typename Combine, typename Load>
__device__ void reduce_columns(Pass pass, Results results, T identity, Combine combine, Load load) {
    const long long thread = thread_number(), piece = thread / pass.columns, row = piece / pass.spans;
    if (row >= pass.rows) return;
    const long long column = thread - piece * pass.columns, part = piece - row * pass.spans;
    const long long step = commutative ? pass.spans : 1;
    long long along = commutative ? part : part * pass.span;
    const long long end = commutative ? pass.length : min(along + pass.span, pass.length);
    const auto value_at = [&](long long place) {
        return load(WholePart<1>{(row * pass.length + place) * pass.columns + column}, row, place, column)[0];
    };

    T total = identity;
    for (; along + (loads_under_way - 1) * step < end; along += loads_under_way * step) {
        T values[loads_under_way];
#pragma unroll
        for (int round = 0; round < loads_under_way; ++round) values[round] = value_at(along + round * step);
#pragma unroll
        for (const T &value : values) total = combine(total, value);
    }
#pragma unroll 1
    for (; along < end; along += step) total = combine(total, value_at(along));
    put_total(pass, results, thread, total);
}

MDD_END_NAMESPACE
