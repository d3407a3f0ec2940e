// A scan that reads and writes each element once.
#pragma once

#include "look_back.cuh"
#include "map.cuh"

MDD_BEGIN_NAMESPACE

// A block takes a tile, and each of its warps `rounds` times 32 neighbouring parts of N elements.
// `load` gives the elements of a part.
template <int N, int rounds, bool exclusive, typename Result, typename T, typename Combine, typename Load>
__device__ void scan(long long count, bool aligned, Result *results, Mail *mailboxes, T identity, Combine combine, Load load) {
    constexpr int round_length = 32 * N;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned tile = take_tile(mailboxes);
    const long long first = (static_cast<long long>(tile) * block_warps + warp) * rounds * round_length + lane * N;
    const bool is_whole = aligned && first + (rounds - 1) * round_length + N <= count;

    Pack<T, N> packs[rounds];
    if (is_whole) {
#pragma unroll
        for (int round = 0; round < rounds; ++round) packs[round] = as_type<T>(load(WholePart<N>{first + round * round_length}));
    } else {
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            const LoosePart<N> part(first + round * round_length, count);
            packs[round] = as_type<T>(load(part));
#pragma unroll
            for (int item = 0; item < N; ++item) {
                if (item >= part.lanes) packs[round][item] = identity;
            }
        }
    }

    // Each element becomes its result within the warp.
    T warp_total = identity;
#pragma unroll
    for (Pack<T, N> &pack : packs) {
        Pack<T, N> sums = pack;
#pragma unroll
        for (int item = 1; item < N; ++item) sums[item] = combine(sums[item - 1], sums[item]);
        const T so_far = warp_scan(sums[N - 1], combine), left = from_lane(so_far, lane - 1);
        const T before = lane > 0 ? combine(warp_total, left) : warp_total;
#pragma unroll
        for (int item = 0; item < N; ++item) {
            pack[item] = item < exclusive ? before : combine(before, sums[item - exclusive]);
        }
        warp_total = combine(warp_total, from_lane(so_far, 31));
    }

    const T start = look_back(mailboxes, tile, warp_total, identity, combine);
#pragma unroll
    for (Pack<T, N> &pack : packs) {
#pragma unroll
        for (T &item : pack.items) item = combine(start, item);
    }
    if (is_whole) {
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            WholePart<N>{first + round * round_length}.store(results, as_type<Result>(packs[round]));
        }
    } else {
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            LoosePart<N>(first + round * round_length, count).store(results, as_type<Result>(packs[round]));
        }
    }
}

MDD_END_NAMESPACE
