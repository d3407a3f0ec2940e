// Runs a grid: blocks one after another, and in a block each thread until it ends or has to wait.
//
// Nobody is released until all threads have started and none can run. At that point every thread that
// is not waiting has returned, so a kernel with no barrier pays for no bookkeeping at all.
#include "scheduler.h"

#include <vector>

#include "async_copies.h"
#include "crash.h"
#include "fibers.h"
#include "observer.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emu {

Cursor cursor;
Starter starter, unwatched_starter;
bool is_polling = false, is_abandoned = false;
uint64_t calls[max_threads];

namespace {

constexpr unsigned polls_per_turn = 16, most_polls = 1 << 26;
constexpr unsigned most_rounds_behind = 256;

const char *const shuffle_names[] = {"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"};
const char *const vote_names[] = {"__ballot_sync", "__any_sync", "__all_sync", "__match_any_sync", "__match_all_sync", "a reduction"};

// Each mask has a bit for each lane.
struct Warp {
    unsigned at_barrier, meeting, converging;
    unsigned ordering;       // of those that meet: in __syncwarp, which alone orders memory
    unsigned rounds_behind;  // for which converging lanes have had to let others go first
    unsigned wanted[warpSize];  // the mask that a lane meets with, or the place that it converges at
    unsigned met[warpSize];
    unsigned long long brought[warpSize], exchanged[warpSize];
};

uint3 indices[max_threads];
Fiber *fiber_of[max_threads];
Warp warps[max_threads / warpSize];
unsigned waiting = 0;
Tally arriving, passed;
uint64_t first_barrier = 0;  // where the first of those arriving waits
bool is_stuck = false;
unsigned polls = 0;

unsigned ready[max_threads];
unsigned ready_next = 0, ready_count = 0;

auto &idle = *new std::vector<Fiber *>;
Fiber *running = nullptr;

void wake(unsigned warp, unsigned lanes) {
    for (; lanes; lanes &= lanes - 1, --waiting) ready[ready_count++] = warp * warpSize + __builtin_ctz(lanes);
}

// The lanes among `candidates` that wait for the same thing as the first of them.
unsigned first_group(const Warp &warp, unsigned candidates) {
    const unsigned wanted = warp.wanted[__builtin_ctz(candidates)];
    unsigned group = 0;
    for (int lane = 0; lane < warpSize; ++lane) group |= unsigned(warp.wanted[lane] == wanted) << lane;
    return group & candidates;
}

void release_group(unsigned index, unsigned group) {
    Warp &warp = warps[index];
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
    Warp &warp = warps[index];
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
    Warp &warp = warps[index];
    const unsigned alive = warp.at_barrier | warp.meeting | warp.converging;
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
            wake(index, warps[index].at_barrier);
            warps[index].at_barrier = 0;
        }
        return;
    }
    for (unsigned index = 0; index < warp_count; ++index) release_warp(index);
    // In a deadlock, one of the lanes is woken to report it from its own place in the code.
    for (unsigned index = 0; ready_count == 0; ++index) {
        is_stuck = true;
        wake(index, warps[index].meeting);
    }
}

void begin_block() {
    cursor.next = 0;
    cursor.limit = cursor.count;
    is_polling = false;
    forget_async_copies();
    notify(&Observer::block_begins);
}

bool next_block() {
    notify(&Observer::block_ends);
    if (++blockIdx.x == gridDim.x) {
        blockIdx.x = 0;
        if (++blockIdx.y == gridDim.y) {
            blockIdx.y = 0;
            if (++blockIdx.z == gridDim.z) return false;
        }
    }
    begin_block();
    return true;
}

void work();

EMU_INLINE Fiber *take_ready() {
    cursor.current = ready[ready_next++];
    threadIdx = indices[cursor.current];
    return fiber_of[cursor.current];
}

__attribute__((noinline)) Fiber *pick() {
    for (;;) {
        if (ready_next < ready_count) return take_ready();
        if (cursor.next < cursor.count) {
            if (idle.empty()) idle.push_back(new_fiber(work));
            Fiber *const fiber = idle.back();
            idle.pop_back();
            if (!fiber) fail("the emulator has no memory left for a thread's stack");
            return fiber;
        }
        if (waiting > 0) {
            release();
        } else if (!next_block()) {
            return host_fiber();
        }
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

void work() {
    for (;;) {
        run_threads();
        cursor.next = cursor.count;
        idle.push_back(running);
        yield();
    }
}

Warp &own_warp() { return warps[cursor.current / warpSize]; }

EMU_INLINE void wait_in(unsigned &group) {
    group |= 1u << lane();
    fiber_of[cursor.current] = running;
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

bool is_at_barrier(unsigned thread) { return warps[thread / warpSize].at_barrier >> thread % warpSize & 1; }

bool has_waiting_lanes(unsigned warp) {
    if (warps[warp].at_barrier | warps[warp].meeting | warps[warp].converging) return true;
    for (unsigned next = ready_next; next < ready_count; ++next) {
        if (ready[next] / warpSize == warp) return true;
    }
    return false;
}

void run_blocks() {
    blockIdx = {0, 0, 0};
    cursor = {0, 0, 0, 0, indices};
    for (unsigned z = 0; z < blockDim.z; ++z) {
        for (unsigned y = 0; y < blockDim.y; ++y) {
            for (unsigned x = 0; x < blockDim.x; ++x) indices[cursor.count++] = {x, y, z};
        }
    }
    starter = unwatched_starter;
    notify(&Observer::launch_begins);
    begin_block();
    running = host_fiber();
    yield();
    notify(&Observer::launch_ends);
    if (is_abandoned) free_stacks();
}

void abandon_launch() {
    if (!kernel || running == host_fiber()) return;
    is_abandoned = true;
    switch_fiber(running, host_fiber());
}

}  // namespace emu
