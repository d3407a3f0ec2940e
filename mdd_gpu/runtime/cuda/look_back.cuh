// How a block learns the combination of all tiles before its own, within one launch.
//
// The tiles are the leaves of a tree in which each node has 32 children. A block posts its tile's total, and the
// total of each node that ends with its tile. What comes before a tile is the earlier siblings of the nodes above it:
//
//     tile 2,117 = 2 * 1,024 + 2 * 32 + 5:  two nodes of 1,024 tiles, then two of 32, then five tiles
//
// A warp reads each level, all at once. No total depends on anything outside its node, so blocks never wait in a
// long chain, and the grouping follows from the tile's number alone, so results repeat exactly.
//
// A total is posted in 64-bit words, each with 32 bits of it and a flag, and each written once. CUDA reads and
// writes such a volatile word whole, so one whose flag is set has its value, and no fence is needed for any type.
#pragma once

#include "warp.cuh"

MDD_BEGIN_NAMESPACE

// The mailboxes are such words, and start as zeros. The first counts the tiles, and the levels follow.
using Mail = unsigned long long;

template <typename T>
constexpr int mail_words = (sizeof(T) + 3) / 4;

#ifdef MDD_EMULATOR  // which would run a program with `volatile` slowly
using emu::load_flag, emu::store_flag;
#else
__device__ inline Mail load_flag(const volatile Mail *word) { return *word; }
__device__ inline void store_flag(volatile Mail *word, Mail mail) { *word = mail; }
#endif

// Tiles are handed out in order, so a block waits only for blocks that have started.
__device__ inline unsigned take_tile(Mail *mailboxes) {
    __shared__ unsigned tile;
    if (threadIdx.x == 0) tile = static_cast<unsigned>(atomicAdd(mailboxes, 1ULL));
    __syncthreads();
    return tile;
}

// Each tile has a block, and a level has room for its whole nodes.
template <typename T>
__device__ Mail *mailbox_of(Mail *mailboxes, int level, unsigned node) {
#pragma unroll 1
    for (int below = 0; below < level; ++below) node += gridDim.x >> (5 * below);
    return mailboxes + 1 + static_cast<long long>(node) * mail_words<T>;
}

template <typename T>
__device__ void post(Mail *mailbox, T total) {
    unsigned pieces[mail_words<T>] = {};
    memcpy(pieces, &total, sizeof(T));
#pragma unroll
    for (int word = 0; word < mail_words<T>; ++word) store_flag(mailbox + word, 1ULL << 32 | pieces[word]);
}

template <typename T>
__device__ T wait_for(const Mail *mailbox) {
    unsigned pieces[mail_words<T>];
    while (true) {
        Mail all = ~0ULL;
#pragma unroll
        for (int word = 0; word < mail_words<T>; ++word) {
            const Mail mail = load_flag(mailbox + word);
            pieces[word] = static_cast<unsigned>(mail);
            all &= mail;
        }
        if (all >> 32) break;
        __nanosleep(64);  // leaves the cache to the blocks that are waited for
    }
    T total;
    memcpy(&total, pieces, sizeof(T));
    return total;
}

// A warp calls it, and lane 0 gets their combination.
template <typename T, typename Combine>
__device__ T earlier_siblings(Mail *mailboxes, int level, unsigned node, T identity, Combine combine) {
    if (node % 32 == 0) return identity;
    const unsigned sibling = node - node % 32 + threadIdx.x % 32;
    return warp_reduce(sibling < node ? wait_for<T>(mailbox_of<T>(mailboxes, level, sibling)) : identity, combine);
}

// All threads of a block call it, each with its warp's total, and get the combination of all before their warp.
template <typename T, typename Combine>
__device__ T look_back(Mail *mailboxes, unsigned tile, T warp_total, T identity, Combine combine) {
    constexpr int levels = block_warps - 1;  // enough for the 2^31 blocks of a grid
    __shared__ T by_level[levels], by_warp[block_warps];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    if (lane == 0) by_warp[warp] = warp_total;
    __syncthreads();

    if (warp < levels) {
        const T total = earlier_siblings(mailboxes, warp, tile >> (5 * warp), identity, combine);
        if (lane == 0) by_level[warp] = total;
    } else {
        T total = warp_reduce(by_warp[lane % block_warps], combine, block_warps);
        for (unsigned level = 0, node = tile;; ++level, node /= 32) {
            if (lane == 0) post(mailbox_of<T>(mailboxes, level, node), total);
            if (node % 32 < 31) break;
            total = combine(earlier_siblings(mailboxes, level, node, identity, combine), total);
        }
    }
    __syncthreads();

    // From the nearest to the farthest, so that small sums meet before the large ones round them.
    T before = identity;
#pragma unroll 1
    for (int other = warp - 1; other >= 0; --other) before = combine(by_warp[other], before);
#pragma unroll 1
    for (unsigned level = 0, node = tile; node > 0; ++level, node /= 32) before = combine(by_level[level], before);
    return before;
}

MDD_END_NAMESPACE
