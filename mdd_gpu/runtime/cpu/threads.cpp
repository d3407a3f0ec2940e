// Runs the threads of a CUDA block on one core.
#include "threads.h"

#include <utility>

#include "fibers.h"

namespace mdd {
namespace {

constexpr unsigned most_threads = 1024;

[[noreturn]] void fail(const char *cause) {
    std::fprintf(stderr, "error: %s\n", cause);
    std::fflush(nullptr);
    std::_Exit(1);
}

// Lanes bring their values, and the last to come hands them all out.
struct Warp {
    unsigned alive, waiting;
    unsigned masks[warpSize], met[warpSize];
    unsigned long long brought[warpSize], exchanged[warpSize][warpSize];
};

// Of several warps. The values of one round are still read while those of the next are brought.
struct Tile {
    unsigned arrived = 0, rounds = 0;
    std::vector<unsigned long long> values[2];
};

// Threads take turns in a ring. One that waits passes its turn on.
struct Block {
    void (*thread)(void *);
    void *data;
    unsigned count, alive, current, idle_turns;
    unsigned next[most_threads];
    unsigned previous[most_threads];
    uint3 indices[most_threads];
    emu::Fiber *fibers[most_threads] = {};
    unsigned arrived, agreeing, agreed, barriers;
    Warp warps[most_threads / warpSize];
    Tile tiles[most_threads / warpSize];  // by the warp in their middle, which no two have in common
};

thread_local Block *block = nullptr;
thread_local std::vector<double> shared_memory;

void switch_to(Block &own, unsigned thread) {
    emu::Fiber *const from = own.fibers[own.current];
    own.current = thread;
    threadIdx = own.indices[thread];
    if (from != own.fibers[thread]) emu::switch_fiber(from, own.fibers[thread]);
}

void pass_turn(Block &own) {
    if (++own.idle_turns > 4 * own.count) fail("a deadlock: the threads of a block wait in different places");
    switch_to(own, own.next[own.current]);
}

void work() {
    for (Block &own = *block;;) {
        own.thread(own.data);
        const unsigned self = own.current;
        own.idle_turns = 0;
        own.warps[self / warpSize].alive &= ~(1u << self % warpSize);
        own.next[own.previous[self]] = own.next[self];
        own.previous[own.next[self]] = own.previous[self];
        --own.alive > 0 ? switch_to(own, own.next[self]) : emu::switch_fiber(own.fibers[self], emu::host_fiber());
    }
}

// Waits for the lanes of `mask` that have not ended. Returns them, and their values by lane.
std::pair<unsigned, const unsigned long long *> meet(unsigned mask, unsigned long long value) {
    Block &own = *block;
    Warp &warp = own.warps[own.current / warpSize];
    const unsigned self = own.current % warpSize;
    if (!(mask >> self & 1)) fail("a warp operation whose mask leaves out the thread that calls it");
    warp.brought[self] = value;
    warp.masks[self] = mask;
    warp.waiting |= 1u << self;
    own.idle_turns = 0;
    while (warp.waiting >> self & 1) {
        const unsigned group = mask & warp.alive;
        bool is_complete = (group & ~warp.waiting) == 0;
        for (unsigned lane = 0; is_complete && lane < warpSize; ++lane)
            is_complete = !(group >> lane & 1) || warp.masks[lane] == mask;
        if (!is_complete) {
            pass_turn(own);
            continue;
        }
        for (unsigned lane = 0; lane < warpSize; ++lane) {
            if (!(group >> lane & 1)) continue;
            warp.met[lane] = group;
            std::copy_n(warp.brought, warpSize, warp.exchanged[lane]);
        }
        warp.waiting &= ~group;
    }
    return {warp.met[self], warp.exchanged[self]};
}

}  // namespace

Grid::Grid(Shape threads, dim3 block, size_t shared_bytes) : block(block), shared_bytes(shared_bytes) {
    threads.resize(3, 1);
    const auto along = [](long long count, unsigned per_block) {
        return narrow<unsigned>(ceil_div(std::max(count, 0LL), per_block), "gridDim");
    };
    blocks = {along(threads[0], block.x), along(threads[1], block.y), along(threads[2], block.z)};
    block_count = 1LL * blocks.x * blocks.y * blocks.z;
}

void Grid::enter(long long number) const {
    gridDim = blocks;
    blockDim = block;
    blockIdx = {unsigned(number % blocks.x), unsigned(number / blocks.x % blocks.y), unsigned(number / blocks.x / blocks.y)};
    shared_memory.resize(shared_bytes / sizeof(double) + 1);
}

unsigned char *dynamic_shared_memory() { return reinterpret_cast<unsigned char *>(shared_memory.data()); }

void run_block(void (*thread)(void *), void *data) {
    Block &own = *(block = block ? block : new Block);
    own.thread = thread;
    own.data = data;
    own.count = own.alive = blockDim.x * blockDim.y * blockDim.z;
    own.current = own.idle_turns = own.arrived = own.agreeing = own.barriers = 0;
    for (unsigned t = 0; t < own.count; ++t) {
        own.next[t] = (t + 1) % own.count;
        own.previous[own.next[t]] = t;
        own.indices[t] = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
        own.warps[t / warpSize].alive = ~0u >> (warpSize - 1 - t % warpSize);
        own.warps[t / warpSize].waiting = 0;
        if (!own.fibers[t] && !(own.fibers[t] = emu::new_fiber(work))) fail("there is no memory for a thread's stack");
    }
    for (Tile &tile : own.tiles) tile.arrived = 0;
    threadIdx = own.indices[0];
    emu::switch_fiber(emu::host_fiber(), own.fibers[0]);
}

int barrier(bool predicate) {
    Block &own = *block;
    const unsigned passed = own.barriers;
    ++own.arrived;
    own.agreeing += predicate;
    own.idle_turns = 0;
    while (own.barriers == passed && own.arrived < own.alive) pass_turn(own);
    if (own.barriers == passed) {
        ++own.barriers;
        own.agreed = std::exchange(own.agreeing, 0);
        own.arrived = 0;
    }
    return own.agreed;
}

}  // namespace mdd

namespace emu {

unsigned section_start(int width) { return lane() & ~(width - 1); }

template <typename T>
T shuffle(unsigned mask, T value, Source source, unsigned operand, int width) {
    const auto [lanes, values] = mdd::meet(mask, bits_of(value));
    const unsigned from = source_lane(source, operand, width);
    if (lanes >> from & 1) memcpy(&value, values + from, sizeof value);
    return value;
}

template int shuffle(unsigned, int, Source, unsigned, int);
template long shuffle(unsigned, long, Source, unsigned, int);
template long long shuffle(unsigned, long long, Source, unsigned, int);
template unsigned shuffle(unsigned, unsigned, Source, unsigned, int);
template unsigned long shuffle(unsigned, unsigned long, Source, unsigned, int);
template unsigned long long shuffle(unsigned, unsigned long long, Source, unsigned, int);
template float shuffle(unsigned, float, Source, unsigned, int);
template double shuffle(unsigned, double, Source, unsigned, int);

unsigned match(Vote, unsigned mask, unsigned long long value, unsigned long long wanted) {
    const auto [lanes, values] = mdd::meet(mask, value);
    unsigned found = 0;
    for (int each = 0; each < warpSize; ++each) found |= unsigned(values[each] == wanted) << each;
    return found & lanes;
}

void synchronize_warp(unsigned mask) { mdd::meet(mask, 0); }

unsigned long long exchange_in_tile(unsigned width, unsigned long long value, unsigned source) {
    mdd::Block &own = *mdd::block;
    const unsigned first = own.current / width * width;
    mdd::Tile &tile = own.tiles[(first + width / 2) / warpSize];
    const unsigned round = tile.rounds;
    std::vector<unsigned long long> &values = tile.values[round % 2];
    values.resize(width);
    values[own.current - first] = value;
    ++tile.arrived;
    own.idle_turns = 0;
    const auto alive = [&] {
        unsigned count = 0;
        for (unsigned thread = first; thread < std::min(first + width, own.count); thread += warpSize) {
            count += __builtin_popcount(own.warps[thread / warpSize].alive);
        }
        return count;
    };
    while (tile.rounds == round && tile.arrived < alive()) mdd::pass_turn(own);
    if (tile.rounds == round) ++tile.rounds, tile.arrived = 0;
    return values[source];
}

// CUDA does not promise that any lanes run together.
unsigned active_lanes() { return 1u << lane(); }

}  // namespace emu
