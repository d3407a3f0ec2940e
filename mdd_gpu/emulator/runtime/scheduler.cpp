// Runs a grid: on each core blocks one after another, and in a block each thread until it ends or has to wait.
//
// Nobody is released until all threads have started and none can run. At that point every thread that
// is not waiting has returned, so a kernel with no barrier pays for no bookkeeping at all.
// A block that reaches the grid's barrier is parked. When all are, they go on, again one after another.
#include "scheduler.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "async_copies.h"
#include "cores.h"
#include "crash.h"
#include "fibers.h"
#include "observer.h"
#include "variables.h"

EMU_PER_CORE uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emu {

EMU_PER_CORE Cursor cursor;
Starter starter, unwatched_starter;
EMU_PER_CORE bool is_polling = false;
bool is_abandoned = false;
uint64_t calls[max_threads];

namespace {

constexpr unsigned polls_per_turn = 16, most_polls = 1 << 26;
constexpr unsigned most_rounds_behind = 256;

const char *const shuffle_names[] = {"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"};
const char *const vote_names[] = {"__ballot_sync", "__any_sync", "__all_sync", "__match_any_sync", "__match_all_sync", "a reduction"};

// Each mask has a bit for each lane.
struct Warp {
    unsigned at_barrier, meeting, converging, in_tile;
    unsigned tile_warps;     // of the tile that those `in_tile` wait for
    unsigned ordering;       // of those that meet: in __syncwarp, which alone orders memory
    unsigned rounds_behind;  // for which converging lanes have had to let others go first
    unsigned wanted[warpSize];  // the mask that a lane meets with, or the place that it converges at
    unsigned met[warpSize];
    unsigned long long brought[warpSize], exchanged[warpSize];

    unsigned waiting() const { return at_barrier | meeting | converging | in_tile; }
};

uint3 indices[max_threads];

// Too large for a thread's own variables, which have little room in a library. The host's threads have worker 0's in common.
struct alignas(64) Tables {
    Fiber *fiber_of[max_threads];
    Warp warps[max_threads / warpSize];
    unsigned ready[max_threads];
    std::vector<Fiber *> idle;
};
Tables *tables_by_worker[most_workers];

__thread Tables *tables;
__thread unsigned waiting = 0;
__thread Tally arriving, passed;
__thread uint64_t first_barrier = 0;  // where the first of those arriving waits
__thread bool is_stuck = false;
__thread unsigned polls = 0;

__thread unsigned ready_next = 0, ready_count = 0;

__thread Fiber *running = nullptr;

__thread uint64_t blocks_left = 0;  // that have yet to begin
__thread bool announces_blocks = false, has_left_blocks = false;

struct GridBarrier {
    bool is_allowed = false;
    unsigned arrived = 0;       // threads of the running block
    std::deque<Parked> blocks;  // those that have passed it, and then those that wait at it
    size_t passed = 0;
    bool has_lost_block = false;
} &grid_barrier = *new GridBarrier;

void wake(unsigned warp, unsigned lanes) {
    for (; lanes; lanes &= lanes - 1, --waiting) tables->ready[ready_count++] = warp * warpSize + __builtin_ctz(lanes);
}

// The lanes among `candidates` that wait for the same thing as the first of them.
unsigned first_group(const Warp &warp, unsigned candidates) {
    const unsigned wanted = warp.wanted[__builtin_ctz(candidates)];
    unsigned group = 0;
    for (int lane = 0; lane < warpSize; ++lane) group |= unsigned(warp.wanted[lane] == wanted) << lane;
    return group & candidates;
}

void release_group(unsigned index, unsigned group) {
    Warp &warp = tables->warps[index];
    for (unsigned lanes = group; lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        warp.met[lane] = group;
        warp.exchanged[lane] = warp.brought[lane];  // a lane may bring its next value before all have read
    }
    warp.meeting &= ~group;
    warp.converging &= ~group;
    wake(index, group);
}

// Lanes at the lowest place go on alone, so that they catch up with the others. If they spin, all go on.
void release_converging(unsigned index) {
    Warp &warp = tables->warps[index];
    do {
        unsigned lowest = __builtin_ctz(warp.converging);
        for (unsigned lane = lowest; lane < warpSize; ++lane) {
            if (warp.converging >> lane & 1 && warp.wanted[lane] < warp.wanted[lowest]) lowest = lane;
        }
        release_group(index, first_group(warp, warp.converging >> lowest << lowest));
    } while (warp.converging && ++warp.rounds_behind > most_rounds_behind);
    if (!warp.converging) warp.rounds_behind = 0;
}

void release_warp(unsigned index) {
    Warp &warp = tables->warps[index];
    const unsigned alive = warp.waiting();
    if (warp.converging) release_converging(index);
    for (unsigned left = warp.meeting; left;) {
        const unsigned group = first_group(warp, left), mask = warp.wanted[__builtin_ctz(group)];
        left &= ~group;
        if ((mask & alive) != group) continue;
        notify(&Observer::lanes_met, index, group, group == alive);
        if (warp.ordering & group) notify(&Observer::warp_synchronized, index, mask);
        warp.ordering &= ~group;
        release_group(index, group);
    }
}

// Returns the warps that it has woken.
unsigned release_tile(unsigned first, unsigned warp_count, unsigned woken_warps) {
    const unsigned size = tables->warps[first].tile_warps, start = first / size * size, end = std::min(start + size, warp_count);
    for (unsigned index = start; index < end; ++index) {
        const Warp &warp = tables->warps[index];
        if (woken_warps >> index & 1 || warp.in_tile != warp.waiting() || (warp.in_tile && warp.tile_warps != size)) return 0;
    }
    notify(&Observer::tile_synchronized, start, end - start);
    for (unsigned index = start; index < end; ++index) {
        release_group(index, tables->warps[index].in_tile);
        tables->warps[index].in_tile = 0;
    }
    return ~0u >> (warpSize - (end - start)) << start;
}

void release() {
    ready_next = ready_count = cursor.limit = 0;
    const unsigned warp_count = (cursor.count + warpSize - 1) / warpSize;
    if (arriving.arrived == waiting) {
        notify(&Observer::barrier_opens, arriving.arrived);
        is_polling = false;
        first_barrier = 0;
        passed = arriving;
        arriving = {};
        for (unsigned index = 0; index < warp_count; ++index) {
            wake(index, tables->warps[index].at_barrier);
            tables->warps[index].at_barrier = 0;
        }
        return;
    }
    // Tiles first: a lane that has just been woken would pass for one that has ended.
    unsigned woken_warps = 0;
    for (unsigned index = 0; index < warp_count; ++index) {
        if (tables->warps[index].in_tile) woken_warps |= release_tile(index, warp_count, woken_warps);
    }
    for (unsigned index = 0; index < warp_count; ++index) release_warp(index);
    // In a deadlock, one of the lanes is woken to report it from its own place in the code.
    for (unsigned index = 0; ready_count == 0; ++index) {
        is_stuck = true;
        wake(index, tables->warps[index].meeting | tables->warps[index].in_tile);
    }
}

void begin_block() {
    cursor.next = 0;
    cursor.limit = cursor.count;
    is_polling = false;
    forget_async_copies();
    --blocks_left;
    if (announces_blocks) notify(&Observer::block_begins);
}

// Its threads have just been woken from the grid's barrier.
void park_block() {
    Parked &parked = grid_barrier.blocks.emplace_back();
    parked.keep(&blockIdx);
    parked.keep(&cursor);
    parked.keep(&starter);
    parked.keep(calls, cursor.count);
    parked.keep(tables->fiber_of, cursor.count);
    parked.keep(tables->ready, ready_count);
    parked.keep(&ready_count);
    parked.on_return([] { ready_next = 0; });
    park_shared_memory(parked);
    park_async_copies(parked);
    notify(&Observer::block_parks, parked);
    std::fill_n(calls, cursor.count, 0);
    ready_count = grid_barrier.arrived = 0;
}

bool resume_block() {
    if (grid_barrier.passed == 0) {
        if (grid_barrier.blocks.empty()) return false;
        grid_barrier.passed = grid_barrier.blocks.size();
        is_stuck = grid_barrier.has_lost_block;
        notify(&Observer::grid_synchronized);
    }
    grid_barrier.blocks.front().restore();
    grid_barrier.blocks.pop_front();
    --grid_barrier.passed;
    return true;
}

bool next_block() {
    if (blocks_left == 0) return grid_barrier.is_allowed && resume_block();
    if (++blockIdx.x == gridDim.x) {
        blockIdx.x = 0;
        if (++blockIdx.y == gridDim.y) blockIdx.y = 0, ++blockIdx.z;
    }
    begin_block();
    return true;
}

void work();

EMU_INLINE Fiber *take_ready() {
    cursor.current = tables->ready[ready_next++];
    threadIdx = indices[cursor.current];
    return tables->fiber_of[cursor.current];
}

__attribute__((noinline)) Fiber *pick() {
    for (;;) {
        if (ready_next < ready_count) return take_ready();
        if (cursor.next < cursor.count) {
            std::vector<Fiber *> &idle = tables->idle;
            if (idle.empty()) idle.push_back(new_fiber(work));
            Fiber *const fiber = idle.back();
            idle.pop_back();
            if (!fiber) fail("the emulator has no memory left for a thread's stack");
            return fiber;
        }
        if (waiting > 0) {
            release();
            if (!grid_barrier.arrived || arriving.arrived) continue;
            park_block();
        } else if (announces_blocks) {
            grid_barrier.has_lost_block = true;
            notify(&Observer::block_ends);
        }
        if (!next_block()) return host_fiber();
    }
}

EMU_INLINE void yield() {
    Fiber *const from = running;
    running = ready_next < ready_count ? take_ready() : pick();
    if (running != from) switch_fiber(from, running);
}

void run_threads() {
    while (starter.run_one && cursor.next < cursor.limit) {
        cursor.current = cursor.next++;
        threadIdx = indices[cursor.current];
        starter.run_one(starter.body);
    }
    if (cursor.next < cursor.limit) code->run(starter.body);
}

struct Handover {
    Fiber *from, *to;
};

__attribute__((noinline)) Handover work_once() {
    run_threads();
    cursor.next = cursor.count;
    Fiber *const from = running;
    tables->idle.push_back(from);
    return {from, running = ready_next < ready_count ? take_ready() : pick()};
}

// An idle fiber may go on in another thread of the host, so it must not hold the address of a thread's variable.
void work() {
    for (;;) {
        if (const auto [from, to] = work_once(); from != to) switch_fiber(from, to);
    }
}

Warp &own_warp() { return tables->warps[cursor.current / warpSize]; }

EMU_INLINE void wait_in(unsigned &group) {
    group |= 1u << lane();
    tables->fiber_of[cursor.current] = running;
    if (cursor.limit) cursor.next = cursor.current + 1;
    ++waiting;
    yield();
}

__attribute__((noinline)) void reach_other_barrier(uint64_t place, const void *instruction) {
    if (!first_barrier) first_barrier = place;
    notify(&Observer::barrier_reached, instruction);
}

// Returns the lanes that came. What they brought is in the warp's `exchanged`.
unsigned meet(const char *operation, const void *instruction, unsigned mask, unsigned long long value) {
    Warp &warp = own_warp();
    const unsigned self = lane();
    if (!(mask >> self & 1)) fail("a warp operation whose mask leaves out the thread that calls it");
    if (starter.is_watched) notify(&Observer::lane_arrives, operation, mask, instruction);
    warp.wanted[self] = mask;
    warp.brought[self] = value;
    wait_in(warp.meeting);
    if (is_stuck) report_and_exit("deadlock", "a deadlock: a warp operation waits for lanes of its mask that wait elsewhere, "
                                               "or with another mask");
    return warp.met[self];
}

}  // namespace

Tally barrier(bool predicate) {
    const uint64_t place = calls[cursor.current] + reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    if (place != first_barrier) reach_other_barrier(place, __builtin_return_address(0));
    ++arriving.arrived;
    arriving.agreeing += predicate;
    wait_in(own_warp().at_barrier);
    return passed;
}

bool is_cooperative() { return grid_barrier.is_allowed; }

void synchronize_grid() {
    if (!is_cooperative()) report_and_exit("invalid-launch", "the grid can be synchronised only if cudaLaunchCooperativeKernel has launched it");
    ++grid_barrier.arrived;
    barrier(false);
    if (is_stuck) report_and_exit("deadlock", "a deadlock: this waits for the whole grid, of which a block has ended");
}

unsigned long long exchange_in_tile(unsigned width, unsigned long long value, unsigned source) {
    Warp &warp = own_warp();
    warp.tile_warps = width / warpSize;
    warp.brought[lane()] = value;
    wait_in(warp.in_tile);
    if (is_stuck) report_and_exit("deadlock", "a deadlock: a tile's operation waits for threads of the tile that wait elsewhere");
    const unsigned from = cursor.current / width * width + source;
    return tables->warps[from / warpSize].exchanged[from % warpSize];
}

unsigned section_start(int width) {
    if (width < 1 || width > warpSize || (width & (width - 1))) {
        fail("the width of a shuffle or tile must be a power of two up to 32");
    }
    return lane() & ~(width - 1);
}

template <typename T>
T shuffle(unsigned mask, T value, Source source, unsigned operand, int width) {
    const unsigned from = source_lane(source, operand, width);
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    const bool is_present = meet(shuffle_names[int(source)], __builtin_return_address(0), mask, bits) >> from & 1;
    bits = is_present ? own_warp().exchanged[from] : ~0ULL;
    if (!is_present && starter.is_watched) notify(&Observer::took_from_absent, from, &bits, sizeof value, __builtin_return_address(0));
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define EMU_SHUFFLE(T) template T shuffle(unsigned, T, Source, unsigned, int);
EMU_SHUFFLE(int) EMU_SHUFFLE(long) EMU_SHUFFLE(long long) EMU_SHUFFLE(float) EMU_SHUFFLE(double)
EMU_SHUFFLE(unsigned) EMU_SHUFFLE(unsigned long) EMU_SHUFFLE(unsigned long long)
#undef EMU_SHUFFLE

unsigned match(Vote vote, unsigned mask, unsigned long long value, unsigned long long wanted) {
    const unsigned lanes = meet(vote_names[int(vote)], __builtin_return_address(0), mask, value);
    unsigned found = 0;
    for (int each = 0; each < warpSize; ++each) found |= unsigned(own_warp().exchanged[each] == wanted) << each;
    return found & lanes;
}

void synchronize_warp(unsigned mask) {
    own_warp().ordering |= 1u << lane();
    meet("__syncwarp", __builtin_return_address(0), mask, 0);
}

unsigned converge(unsigned place) {
    Warp &warp = own_warp();
    const unsigned self = lane();
    warp.wanted[self] = place;
    wait_in(warp.converging);
    return warp.met[self];
}

__attribute__((noinline)) unsigned active_lanes() {
    return converge(calls[cursor.current] + reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

void count_poll() {
    polls = is_polling ? polls + 1 : 0;
    is_polling = true;
    if (polls == most_polls) {
        report_and_exit("deadlock", "a wait for a value that no thread of this block changes. The emulator runs "
                                    "blocks one after another, so none can wait for a later one");
    }
}

void poll() {
    if (!kernel) return;
    count_poll();
    if (polls % polls_per_turn == polls_per_turn - 1) converge(~0u);
}

bool is_at_barrier(unsigned thread) { return tables->warps[thread / warpSize].at_barrier >> thread % warpSize & 1; }

bool has_waiting_lanes(unsigned warp) {
    if (tables->warps[warp].waiting()) return true;
    for (unsigned next = ready_next; next < ready_count; ++next) {
        if (tables->ready[next] / warpSize == warp) return true;
    }
    return false;
}

uint3 block_index(uint64_t number) {
    if (number < gridDim.x) return {unsigned(number), 0, 0};
    return {unsigned(number % gridDim.x), unsigned(number / gridDim.x % gridDim.y), unsigned(number / gridDim.x / gridDim.y)};
}

bool run_range(uint64_t first, uint64_t end, bool is_announced) {
    if (!tables_by_worker[worker]) tables_by_worker[worker] = new Tables();
    tables = tables_by_worker[worker];
    blockIdx = block_index(first);
    blocks_left = end - first;
    announces_blocks = is_announced;
    cursor = {0, 0, blockDim.x * blockDim.y * blockDim.z, 0, indices};
    begin_block();
    running = host_fiber();
    yield();
    return !has_left_blocks;
}

void run_blocks(bool is_cooperative) {
    grid_barrier.is_allowed = is_cooperative;
    grid_barrier.has_lost_block = false;
    uint3 *index = indices;
    for (unsigned z = 0; z < blockDim.z; ++z) {
        for (unsigned y = 0; y < blockDim.y; ++y) {
            for (unsigned x = 0; x < blockDim.x; ++x) *index++ = {x, y, z};
        }
    }
    starter = unwatched_starter;
    notify(&Observer::launch_begins);
    const uint64_t end = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
    if (is_cooperative || code->runs_one_thread) {  // the hooks of a watched build serve one thread
        run_range(0, end, true);
    } else {
        for (uint64_t first = 0, count; first < end && !is_abandoned; first += std::max<uint64_t>(count, 1)) {
            notify(&Observer::passes_over, count = end - first);
            count > 0 ? run_unwatched(first, first + count) : void(run_range(first, first + 1, true));
        }
    }
    notify(&Observer::launch_ends);
    if (is_abandoned) free_stacks();
}

void leave_blocks() {
    has_left_blocks = true;
    switch_fiber(running, host_fiber());
}

void abandon_launch() {
    if (!kernel || running == host_fiber()) return;
    is_abandoned = true;
    leave_blocks();
}

}  // namespace emu
