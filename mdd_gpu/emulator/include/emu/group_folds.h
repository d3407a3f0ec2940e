// Reductions and scans over a group. They group their operands as CUDA's do, so sums of reals have the same bits.
#pragma once

#include "groups.h"

namespace cooperative_groups {

#define EMU_OPERATOR(name, result)                           \
    template <typename T>                                    \
    struct name {                                            \
        T operator()(T a, T b) const { return T(result); }   \
    };
EMU_OPERATOR(plus, a + b)
EMU_OPERATOR(less, b < a ? b : a)
EMU_OPERATOR(greater, a < b ? b : a)
EMU_OPERATOR(bit_and, a & b)
EMU_OPERATOR(bit_or, a | b)
EMU_OPERATOR(bit_xor, a ^ b)
#undef EMU_OPERATOR

template <typename T, typename Combine = plus<T>>
T inclusive_scan(const coalesced_group &group, T value, Combine combine = {}) {
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        const T earlier = group.shfl_up(value, distance);
        if (distance <= group.thread_rank()) value = combine(value, earlier);
    }
    return value;
}

// Whatever the operator, the first thread gets T{}.
template <typename T, typename Combine = plus<T>>
T exclusive_scan(const coalesced_group &group, T value, Combine combine = {}) {
    const T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() == 0 ? T{} : earlier;
}

template <unsigned width, typename T, typename Combine>
T reduce(const emu::TileInWarp<width> &tile, T value, Combine combine) {
    for (unsigned distance = width / 2; distance > 0; distance /= 2) value = combine(value, tile.shfl_xor(value, distance));
    return value;
}

template <typename T, typename Combine>
T reduce(const coalesced_group &group, T value, Combine combine) {
    if (group.size() == warpSize) return reduce(emu::TileInWarp<warpSize>(0, 1), value, combine);
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

// In a tile of several warps, each warp folds its own values, and then the results of all warps, one in each lane.

template <unsigned width, typename T, typename Combine>
T reduce(const emu::TileOfWarps<width> &tile, T value, Combine combine) {
    const T of_warp = tile.shfl(reduce(emu::TileInWarp<warpSize>(0, 1), value, combine), emu::lane() * warpSize);
    return reduce(emu::TileInWarp<width / warpSize>(0, 1), of_warp, combine);
}

template <unsigned width, typename T, typename Combine>
T emu_earlier_warps(const emu::TileOfWarps<width> &tile, T scanned, Combine combine) {
    const emu::TileInWarp<width / warpSize> warps(0, 1);
    const T of_warp = tile.shfl(scanned, emu::lane() * warpSize + warpSize - 1);
    return warps.shfl(exclusive_scan(warps, of_warp, combine), int(tile.thread_rank() / warpSize));
}

template <unsigned width, typename T, typename Combine = plus<T>>
T inclusive_scan(const emu::TileOfWarps<width> &tile, T value, Combine combine = {}) {
    const T scanned = inclusive_scan(emu::TileInWarp<warpSize>(0, 1), value, combine);
    const T earlier = emu_earlier_warps(tile, scanned, combine);
    return tile.thread_rank() < warpSize ? scanned : combine(scanned, earlier);
}

template <unsigned width, typename T, typename Combine = plus<T>>
T exclusive_scan(const emu::TileOfWarps<width> &tile, T value, Combine combine = {}) {
    const emu::TileInWarp<warpSize> warp(0, 1);
    const T scanned = inclusive_scan(warp, value, combine);
    const T earlier = emu_earlier_warps(tile, scanned, combine), in_warp = warp.shfl_up(scanned, 1);
    if (emu::lane() == 0) return earlier;
    return tile.thread_rank() < warpSize ? in_warp : combine(in_warp, earlier);
}

template <typename Group, typename T, typename Combine>
void reduce_store_async(const Group &group, T *result, T value, Combine combine) {
    value = reduce(group, value, combine);
    if (group.thread_rank() == 0) *result = value;
}

}  // namespace cooperative_groups
