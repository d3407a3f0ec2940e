// Cooperative groups within a block, on top of barriers and warp operations.
#pragma once

#include <type_traits>

namespace emu {

// Waits for the running thread's tile of `width` threads, which is several warps, and orders their accesses.
// Returns what the thread of rank `source` has brought.
unsigned long long exchange_in_tile(unsigned width, unsigned long long value, unsigned source);

inline unsigned rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
inline unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

// Among `lanes`.
inline unsigned rank_of_lane(unsigned lanes, unsigned lane) { return __builtin_popcount(lanes & ((1u << lane) - 1)); }
inline unsigned lane_of_rank(unsigned lanes, unsigned rank) {
    for (; rank > 0; --rank) lanes &= lanes - 1;
    return __builtin_ctz(lanes);
}

// A bit for each of `lanes`, by its rank.
inline unsigned by_rank(unsigned lanes, unsigned chosen) {
    unsigned ranks = 0;
    for (chosen &= lanes; chosen; chosen &= chosen - 1) ranks |= 1u << rank_of_lane(lanes, __builtin_ctz(chosen));
    return ranks;
}

// The lanes of the running thread's tile.
inline unsigned lanes_of_tile(unsigned width) { return ~0u >> (warpSize - width) << section_start(width); }

template <typename T>
T shuffle_object(unsigned lanes, T value, Source source, unsigned operand, int width = warpSize) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= 32, "a group shuffles trivially copyable types of at most 32 bytes");
    if constexpr (std::is_arithmetic_v<T>) {
        return T(shuffle(lanes, +value, source, operand, width));
    } else {
        unsigned long long words[(sizeof(T) + 7) / 8] = {};
        memcpy(words, &value, sizeof value);
        for (unsigned long long &word : words) word = shuffle(lanes, word, source, operand, width);
        memcpy(static_cast<void *>(&value), words, sizeof value);
        return value;
    }
}

}  // namespace emu

namespace cooperative_groups {

// Any group converts to this, but for a tile of several warps.
class thread_group {
public:
    using Synchronize = void (*)(const thread_group &);

    thread_group(unsigned long long rank, unsigned long long size, unsigned lanes, Synchronize synchronize)
        : rank_(rank), size_(size), lanes_(lanes), synchronize_(synchronize) {}

    unsigned long long size() const { return size_; }
    unsigned long long num_threads() const { return size_; }
    unsigned long long thread_rank() const { return rank_; }
    void sync() const { synchronize_(*this); }

    // Those of the group in the running thread's warp. CUDA does not have this.
    unsigned emu_lanes() const { return lanes_; }

protected:
    static void synchronize_lanes(const thread_group &group) { __syncwarp(group.lanes_); }

private:
    unsigned long long rank_, size_;
    unsigned lanes_;
    Synchronize synchronize_;
};

// Older cards need this for tiles of several warps.
template <unsigned most_threads = 1024>
struct block_tile_memory {
    char unused;
};

class thread_block : public thread_group {
public:
    struct arrival_token {};

    thread_block() : thread_group(thread_rank(), size(), ~0u, [](const thread_group &) { __syncthreads(); }) {}

    static unsigned size() { return emu::threads_in_block(); }
    static unsigned num_threads() { return size(); }
    static unsigned thread_rank() { return emu::rank_in_block(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
    static void sync() { __syncthreads(); }
    arrival_token barrier_arrive() const { return {}; }
    void barrier_wait(arrival_token &&) const { sync(); }
};

// Any lanes of one warp.
class coalesced_group : public thread_group {
public:
    coalesced_group(unsigned lanes, unsigned meta_rank, unsigned meta_size)
        : thread_group(emu::rank_of_lane(lanes, emu::lane()), __builtin_popcount(lanes), lanes, synchronize_lanes),
          meta_rank_(meta_rank), meta_size_(meta_size) {}

    unsigned size() const { return unsigned(thread_group::size()); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return unsigned(thread_group::thread_rank()); }
    unsigned meta_group_rank() const { return meta_rank_; }
    unsigned meta_group_size() const { return meta_size_; }

    template <typename T>
    T shfl(T value, unsigned rank) const {
        return emu::shuffle_object(emu_lanes(), value, emu::Source::index, emu::lane_of_rank(emu_lanes(), rank % size()));
    }
    template <typename T>
    T shfl_up(T value, unsigned delta) const { return shfl(value, delta <= thread_rank() ? thread_rank() - delta : thread_rank()); }
    template <typename T>
    T shfl_down(T value, unsigned delta) const { return shfl(value, delta < size() - thread_rank() ? thread_rank() + delta : thread_rank()); }

    int any(int predicate) const { return __any_sync(emu_lanes(), predicate); }
    int all(int predicate) const { return __all_sync(emu_lanes(), predicate); }
    unsigned ballot(int predicate) const { return emu::by_rank(emu_lanes(), __ballot_sync(emu_lanes(), predicate)); }
    template <typename T>
    unsigned match_any(T value) const { return emu::by_rank(emu_lanes(), __match_any_sync(emu_lanes(), value)); }
    template <typename T>
    unsigned match_all(T value, int &agree) const { return emu::by_rank(emu_lanes(), __match_all_sync(emu_lanes(), value, &agree)); }

private:
    unsigned meta_rank_, meta_size_;
};

}  // namespace cooperative_groups

namespace emu {

template <unsigned width>
class TileInWarp : public cooperative_groups::coalesced_group {
public:
    TileInWarp(unsigned meta_rank, unsigned meta_size) : coalesced_group(lanes_of_tile(width), meta_rank, meta_size) {}

    template <typename T>
    T shfl(T value, int rank) const { return shuffle_object(emu_lanes(), value, Source::index, rank, width); }
    template <typename T>
    T shfl_up(T value, unsigned delta) const { return shuffle_object(emu_lanes(), value, Source::up, delta, width); }
    template <typename T>
    T shfl_down(T value, unsigned delta) const { return shuffle_object(emu_lanes(), value, Source::down, delta, width); }
    template <typename T>
    T shfl_xor(T value, unsigned bits) const { return shuffle_object(emu_lanes(), value, Source::butterfly, bits, width); }
};

template <unsigned width>
class TileOfWarps {
public:
    TileOfWarps(unsigned meta_rank, unsigned meta_size) : meta_rank_(meta_rank), meta_size_(meta_size) {}

    static unsigned thread_rank() { return rank_in_block() % width; }
    void sync() const { exchange_in_tile(width, 0, 0); }
    unsigned meta_group_rank() const { return meta_rank_; }
    unsigned meta_group_size() const { return meta_size_; }

    template <typename T>
    T shfl(T value, unsigned rank) const {
        static_assert(sizeof(T) <= 8, "a tile of more than 32 threads exchanges values of at most 8 bytes");
        const unsigned long long bits = exchange_in_tile(width, bits_of(value), rank % width);
        memcpy(static_cast<void *>(&value), &bits, sizeof value);
        return value;
    }
    int any(int predicate) const { return __any_sync(~0u, shfl(__any_sync(~0u, predicate), lane() * warpSize)); }
    int all(int predicate) const { return !any(!predicate); }

private:
    unsigned meta_rank_, meta_size_;
};

template <unsigned width>
using Tile = std::conditional_t<(width <= warpSize), TileInWarp<width>, TileOfWarps<width>>;

}  // namespace emu

namespace cooperative_groups {

template <unsigned width, typename Parent = void>
class thread_block_tile : public emu::Tile<width> {
    static_assert(width > 0 && width <= 1024 && (width & (width - 1)) == 0, "a tile's size must be a power of two up to 1024");

public:
    thread_block_tile(unsigned meta_rank, unsigned meta_size) : emu::Tile<width>(meta_rank, meta_size) {}
    template <typename Other>
    thread_block_tile(const thread_block_tile<width, Other> &other) : emu::Tile<width>(other) {}

    static constexpr unsigned size() { return width; }
    static constexpr unsigned num_threads() { return width; }
    static unsigned thread_rank() { return emu::rank_in_block() % width; }
};

inline thread_block this_thread_block() { return {}; }
template <unsigned most_threads>
thread_block this_thread_block(block_tile_memory<most_threads> &) { return {}; }
inline thread_block_tile<1> this_thread() { return {0, 1}; }
inline coalesced_group coalesced_threads() { return {__activemask(), 0, 1}; }

template <typename Group>
void sync(const Group &group) { group.sync(); }
template <typename Group>
auto thread_rank(const Group &group) { return group.thread_rank(); }
template <typename Group>
auto group_size(const Group &group) { return group.num_threads(); }

template <unsigned width, typename Parent>
thread_block_tile<width, Parent> tiled_partition(const Parent &parent) {
    return {unsigned(parent.thread_rank() / width), unsigned((parent.size() + width - 1) / width)};
}

inline coalesced_group tiled_partition(const thread_group &parent, unsigned width) {
    emu::section_start(width);  // refuses a width that is no power of two up to 32
    const unsigned all = parent.emu_lanes(), own = emu::rank_of_lane(all, emu::lane()) / width;
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane) lanes |= unsigned(emu::rank_of_lane(all, lane) / width == own) << lane;
    return {lanes & all, unsigned(parent.thread_rank() / width), unsigned((parent.size() + width - 1) / width)};
}

template <typename Label>
coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
    const unsigned lanes = __match_any_sync(parent.emu_lanes(), label), first = __builtin_ctz(lanes);
    const unsigned firsts = __ballot_sync(parent.emu_lanes(), emu::lane() == first);
    return {lanes, emu::rank_of_lane(firsts, first), unsigned(__builtin_popcount(firsts))};
}

inline coalesced_group binary_partition(const coalesced_group &parent, bool predicate) {
    const unsigned all = parent.emu_lanes(), chosen = __ballot_sync(all, predicate);
    if (chosen == 0 || chosen == all) return {all, 0, 1};
    return {predicate ? chosen : all & ~chosen, predicate, 2};
}

template <typename Group, typename Function, typename... Arguments>
void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}

template <typename Group, typename Function, typename... Arguments>
auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments) {
    std::decay_t<decltype(function(static_cast<Arguments &&>(arguments)...))> result = {};
    if (group.thread_rank() == 0) result = function(static_cast<Arguments &&>(arguments)...);
    return group.shfl(result, 0);
}

}  // namespace cooperative_groups
