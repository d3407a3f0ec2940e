// Runs a grid: blocks one after another, and in a block each thread until it ends or has to wait.
//
// Nobody is released until all threads have started and none can run. At that point every thread that
// is not waiting has returned, so a kernel with no barrier pays for no bookkeeping at all.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

#include "crash.h"
#include "fibers.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emu {

Cursor cursor;

namespace {

constexpr unsigned max_threads = 1024;
constexpr size_t max_shared_bytes = 48 << 10;

// Each mask has a bit for each lane.
struct Warp {
    unsigned at_barrier, meeting, converging;
    unsigned wanted[warpSize];  // the mask that a lane meets with, or the line that it converges at
    unsigned met[warpSize];
    unsigned long long brought[warpSize], exchanged[warpSize];
};

struct Launch {
    const char *kernel = nullptr;
    void (*threads)(const void *);
    const void *body;
} launch;

uint3 indices[max_threads];
Fiber *fiber_of[max_threads];
Warp warps[max_threads / warpSize];
unsigned waiting = 0;
Tally arriving, passed;
bool is_stuck = false;

unsigned ready[max_threads];
unsigned ready_next = 0, ready_count = 0;

std::vector<Fiber *> idle;
Fiber *running = nullptr;

alignas(256) unsigned char dynamic_shared[max_shared_bytes];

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

void release_warp(unsigned index) {
    const Warp &warp = warps[index];
    const unsigned alive = warp.at_barrier | warp.meeting | warp.converging;
    while (warp.converging) release_group(index, first_group(warp, warp.converging));
    for (unsigned left = warp.meeting; left;) {
        const unsigned group = first_group(warp, left);
        if ((warp.wanted[__builtin_ctz(group)] & alive) == group) release_group(index, group);
        left &= ~group;
    }
}

void release() {
    ready_next = ready_count = cursor.limit = 0;
    const unsigned warp_count = (cursor.count + warpSize - 1) / warpSize;
    if (arriving.arrived == waiting) {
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

bool next_block() {
    if (++blockIdx.x == gridDim.x) {
        blockIdx.x = 0;
        if (++blockIdx.y == gridDim.y) {
            blockIdx.y = 0;
            if (++blockIdx.z == gridDim.z) return false;
        }
    }
    cursor.next = 0;
    cursor.limit = cursor.count;
    return true;
}

void work();

Fiber *pick() {
    for (;;) {
        if (ready_next < ready_count) {
            cursor.current = ready[ready_next++];
            threadIdx = indices[cursor.current];
            return fiber_of[cursor.current];
        }
        if (cursor.next < cursor.count) {
            if (idle.empty()) return new_fiber(work);
            Fiber *const fiber = idle.back();
            idle.pop_back();
            return fiber;
        }
        if (waiting > 0) {
            release();
        } else if (!next_block()) {
            return host_fiber();
        }
    }
}

void yield() {
    Fiber *const from = running;
    running = pick();
    if (running != from) switch_fiber(from, running);
}

void work() {
    for (;;) {
        launch.threads(launch.body);
        cursor.next = cursor.count;
        idle.push_back(running);
        yield();
    }
}

Warp &own_warp() { return warps[cursor.current / warpSize]; }

void wait_in(unsigned &group) {
    group |= 1u << lane();
    fiber_of[cursor.current] = running;
    if (cursor.limit) cursor.next = cursor.current + 1;
    ++waiting;
    yield();
}

void describe(char *text, size_t room) {
    if (!launch.kernel) return;
    std::snprintf(text, room, ", in block (%u, %u, %u), thread (%u, %u, %u) of %s", blockIdx.x, blockIdx.y,
                  blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, launch.kernel);
}

bool is_valid(const dim3 &grid, const dim3 &block) {
    return grid.x && grid.y && grid.z && grid.x <= 0x7fffffff && grid.y <= 65535 && grid.z <= 65535 &&
           block.x && block.y && block.z && block.x <= max_threads && block.y <= max_threads &&
           block.z <= 64 && block.x * block.y * block.z <= max_threads;
}

}  // namespace

void fail(const char *cause) { report_and_exit(cause); }

void *DynamicShared::address() { return dynamic_shared; }

Tally barrier(bool predicate) {
    ++arriving.arrived;
    arriving.agreeing += predicate;
    wait_in(own_warp().at_barrier);
    return passed;
}

Meeting meet(unsigned mask, unsigned long long value) {
    Warp &warp = own_warp();
    const unsigned self = lane();
    if (!(mask >> self & 1)) fail("a warp operation whose mask leaves out the thread that calls it");
    warp.wanted[self] = mask;
    warp.brought[self] = value;
    wait_in(warp.meeting);
    if (is_stuck) fail("a deadlock: a warp operation waits for lanes of its mask that wait elsewhere");
    return {warp.met[self], warp.exchanged};
}

unsigned converge(int line) {
    Warp &warp = own_warp();
    const unsigned self = lane();
    warp.wanted[self] = line;
    wait_in(warp.converging);
    return warp.met[self];
}

cudaError_t run_grid(const char *kernel, const Shape &shape, void (*threads)(const void *), const void *body) {
    if (launch.kernel) fail("a launch from inside a kernel, which the emulator does not support");
    if (!is_valid(shape.grid, shape.block)) return record(cudaErrorInvalidConfiguration);
    if (shape.shared_bytes > max_shared_bytes) return record(cudaErrorInvalidValue);
    if (const cudaError_t error = cudaStreamQuery(shape.stream)) return error;
    gridDim = shape.grid;
    blockDim = shape.block;
    blockIdx = {0, 0, 0};
    cursor = {0, 0, 0, 0, indices};
    for (unsigned z = 0; z < blockDim.z; ++z) {
        for (unsigned y = 0; y < blockDim.y; ++y) {
            for (unsigned x = 0; x < blockDim.x; ++x) indices[cursor.count++] = {x, y, z};
        }
    }
    cursor.limit = cursor.count;
    memset(dynamic_shared, 0xff, shape.shared_bytes);
    launch = {kernel, threads, body};
    describe_thread = describe;
    running = host_fiber();
    yield();
    launch.kernel = nullptr;
    return cudaSuccess;
}

}  // namespace emu
