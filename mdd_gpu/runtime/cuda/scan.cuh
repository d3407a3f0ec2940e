// A scan that reads and writes each element once.
#pragma once

#include "map.cuh"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

// The combination of all tiles before this one, by decoupled look-back. A warp calls it with its tile's sum.
// flags[t] is 1 once totals[2t] has tile t's sum, and 2 once totals[2t + 1] has the sum up to its end.
template <typename T, typename Combine>
__device__ T look_back(long long tile, T sum, volatile int *flags, T *totals, T identity, Combine combine) {
    const int lane = threadIdx.x % 32;
    const auto publish = [&](int flag, T value) {
        if (lane > 0) return;
        totals[2 * tile + flag - 1] = value;
        __threadfence();
        flags[tile] = flag;
    };
    publish(1, sum);

    long long known = tile;  // becomes the nearest tile whose flag is 2, or else -1
    for (unsigned finished = 0; !finished;) {
        known -= 32;
        int flag = 2;
        if (known + lane >= 0) {
            do flag = flags[known + lane];
            while (flag == 0);
        }
        finished = __ballot_sync(whole_warp, flag == 2);
        if (finished) known += 31 - __clz(finished);
    }
    __threadfence();
    __syncwarp();

    // One tile at a time from the left. The grouping is then the same whichever tile was the nearest.
    T before = known < 0 ? identity : totals[2 * known + 1];
    for (long long first = known + 1; first < tile; first += 32) {
        const T own = first + lane < tile ? totals[2 * (first + lane)] : identity;
        for (int other = 0; other < 32 && first + other < tile; ++other) {
            before = combine(before, from_lane(own, other));
        }
    }
    publish(2, combine(before, sum));
    return before;
}

// Scans in one pass. A block of 256 threads takes a tile of 1024 N elements. `flags` start as zeros.
template <int N, bool exclusive, typename T, typename Combine>
__device__ void scan(const T *values, T *results, long long count, int *flags, T *totals, T identity,
                     Combine combine) {
    constexpr int warps = 8;
    __shared__ int tile;
    __shared__ T starts[warps];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    // Tiles are handed out in order, so a block waits only for blocks that have started.
    if (threadIdx.x == 0) tile = atomicAdd(flags + gridDim.x, 1);
    __syncthreads();
    const long long first = ((static_cast<long long>(tile) * warps + warp) * rounds * 32 + lane) * N;
    const bool is_whole = are_aligned<N>(values, results) && first + ((rounds - 1) * 32 + 1) * N <= count;

    Pack<T, N> packs[rounds];
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
        const long long at = first + round * 32 * N;
        packs[round] = is_whole ? WholePart<N>{at}.load(values) : LoosePart<N>(at, count).load(values);
    }

    T before[rounds], sum = identity;  // within the warp
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
        Pack<T, N> &pack = packs[round];
#pragma unroll
        for (int item = 0; item < N; ++item) {
            if (!is_whole && first + round * 32 * N + item >= count) pack[item] = identity;
            if (item > 0) pack[item] = combine(pack[item - 1], pack[item]);
        }
        T so_far = pack[N - 1];
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2) {
            const T left = from_lane(so_far, lane - distance);
            if (lane >= distance) so_far = combine(left, so_far);
        }
        const T left = from_lane(so_far, lane - 1);
        before[round] = lane > 0 ? combine(sum, left) : sum;
        sum = combine(sum, from_lane(so_far, 31));
    }

    if (lane == 0) starts[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        T earlier = identity, whole = identity;
        for (int other = 0; other < warps; ++other) {
            if (other == lane) earlier = whole;
            whole = combine(whole, starts[other]);
        }
        const T start = look_back(tile, whole, flags, totals, identity, combine);
        if (lane < warps) starts[lane] = combine(start, earlier);
    }
    __syncthreads();

#pragma unroll
    for (int round = 0; round < rounds; ++round) {
        const T start = combine(starts[warp], before[round]);
        Pack<T, N> pack;
#pragma unroll
        for (int item = 0; item < N; ++item) {
            pack[item] = item < exclusive ? start : combine(start, packs[round][item - exclusive]);
        }
        const long long at = first + round * 32 * N;
        is_whole ? WholePart<N>{at}.store(results, pack) : LoosePart<N>(at, count).store(results, pack);
    }
}

MDD_END_NAMESPACE
