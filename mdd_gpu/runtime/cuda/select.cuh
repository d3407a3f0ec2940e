// A selection that reads each element once, and writes each that it keeps once.
#pragma once

#include "scan.cuh"

MDD_BEGIN_NAMESPACE

// Calls `test(at, item)` for each element. That fills in the item, and says whether to keep it. Then calls
// `store(place, item)` for those that are kept, and in one thread `finish` with their number.
//
// A block of 256 threads takes a tile, and each of its warps 8 rounds of 32 neighbouring elements. So an
// item's place is what is kept in earlier tiles, in earlier warps, in earlier rounds, and in lower lanes.
// `flags` start as zeros.
template <typename Item, typename Test, typename Store, typename Finish>
__device__ void select(long long count, int *flags, long long *totals, Test test, Store store, Finish finish) {
    constexpr int warps = 8, per_thread = 8;
    __shared__ int tile;
    __shared__ long long starts[warps];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    // Tiles are handed out in order, so a block waits only for blocks that have started.
    if (threadIdx.x == 0) tile = atomicAdd(flags + gridDim.x, 1);
    __syncthreads();
    const long long first = (static_cast<long long>(tile) * warps + warp) * per_thread * 32 + lane;

    Item items[per_thread];
    bool is_kept[per_thread];
#pragma unroll
    for (int round = 0; round < per_thread; ++round) {
        is_kept[round] = first + round * 32 < count && test(first + round * 32, items[round]);
    }
    int places[per_thread], in_warp = 0;
    const unsigned lower_lanes = (1u << lane) - 1;
#pragma unroll
    for (int round = 0; round < per_thread; ++round) {
        const unsigned keeping = __ballot_sync(whole_warp, is_kept[round]);
        places[round] = in_warp + __popc(keeping & lower_lanes);
        in_warp += __popc(keeping);
    }

    if (lane == 0) starts[warp] = in_warp;
    __syncthreads();
    if (warp == 0) {
        long long earlier = 0, in_tile = 0;
        for (int other = 0; other < warps; ++other) {
            if (other == lane) earlier = in_tile;
            in_tile += starts[other];
        }
        const auto add = [](long long left, long long right) { return left + right; };
        const long long start = look_back(tile, in_tile, flags, totals, 0LL, add);
        if (lane < warps) starts[lane] = start + earlier;
        if (lane == 0 && tile == static_cast<int>(gridDim.x) - 1) finish(start + in_tile);
    }
    __syncthreads();

#pragma unroll
    for (int round = 0; round < per_thread; ++round) {
        if (is_kept[round]) store(starts[warp] + places[round], items[round]);
    }
}

MDD_END_NAMESPACE
