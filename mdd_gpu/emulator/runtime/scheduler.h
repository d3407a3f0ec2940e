// The launch that is running.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <string>

namespace emu {

constexpr unsigned max_threads = 1024;

// Null outside a launch, and on all of the host's threads but the one that carries it out.
extern __thread const Kernel *kernel;
// These hold only where `kernel` is set.
extern const Code *code;
extern Module *running_module;

// For each thread, a hash of the calls that it is in. Zero, unless the program is watched.
extern uint64_t calls[max_threads];

// How the threads that have yet to start are run. The sanitizer changes it from block to block.
struct Starter {
    Run run_one;  // if null, `code` runs them all
    const void *body;
    bool is_watched = false;
};
extern Starter starter, unwatched_starter;

// Runs `kernel`, whose shape is in gridDim and blockDim.
void run_blocks(bool is_cooperative);
// Runs some of its blocks, by their numbers, on this thread. False if it has left them, after a fault.
// `is_announced`: the observers hear where each begins and ends.
bool run_range(uint64_t first, uint64_t end, bool is_announced);
// Returns from run_range at once.
void leave_blocks();
uint3 block_index(uint64_t number);
// In a kernel, returns from run_blocks at once. No launch runs after that. Elsewhere it does nothing.
void abandon_launch();
extern bool is_abandoned;
// Null if the program has none for this kernel.
Run twin_of(const Code &code);
// Reports a deadlock after very many polls with no change.
void count_poll();
bool is_at_barrier(unsigned thread);
// Whether any lane of this warp is in the middle of the kernel, other than one that is running.
bool has_waiting_lanes(unsigned warp);

std::string triple(uint3 index);
// Such as "block (1, 0, 0), thread (3, 0, 0) of scale: ". Nothing outside a launch.
std::string describe_thread();

}  // namespace emu
