// A selection that reads each element once, and writes each that it keeps once.
#pragma once

#include "look_back.cuh"
#include "map.cuh"

MDD_BEGIN_NAMESPACE

// Calls `test(at, item)` for each element. That fills in the item, and says whether to keep it. Then calls
// `store(place, item)` for those that are kept, and in one thread `finish` with their number.
//
// A block takes a tile, and each of its warps some rounds of 32 neighbouring elements. So an item's place is
// what is kept before its warp, in earlier rounds, and in lower lanes.
template <typename Item, int rounds, typename Test, typename Store, typename Finish>
__device__ void select(long long count, Mail *mailboxes, Test test, Store store, Finish finish) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned tile = take_tile(mailboxes);
    const long long first = (static_cast<long long>(tile) * block_warps + warp) * rounds * 32 + lane;

    Item items[rounds];
    bool is_kept[rounds];
    if (first + (rounds - 1) * 32 < count) {  // with no test between them, all loads are under way at once
#pragma unroll
        for (int round = 0; round < rounds; ++round) is_kept[round] = test(first + round * 32, items[round]);
    } else {
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            is_kept[round] = first + round * 32 < count && test(first + round * 32, items[round]);
        }
    }
    int places[rounds], in_warp = 0;
    const unsigned lower_lanes = (1u << lane) - 1;
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
        const unsigned keeping = __ballot_sync(whole_warp, is_kept[round]);
        places[round] = in_warp + __popc(keeping & lower_lanes);
        in_warp += __popc(keeping);
    }

    const auto add = [](long long left, long long right) { return left + right; };
    const long long start = look_back<long long>(mailboxes, tile, in_warp, 0, add);
    if (tile == gridDim.x - 1 && threadIdx.x == block_threads - 1) finish(start + in_warp);
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
        if (is_kept[round]) store(start + places[round], items[round]);
    }
}

MDD_END_NAMESPACE
