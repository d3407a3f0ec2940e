// Chooses what the sanitizer watches: with MDD_SANITIZE=sampled as much as a run can afford, and otherwise all.
//
// Everything is watched until an allowance of work or of memory runs out, so a small run is watched whole. After that
// a launch is chosen if it is its kernel's first, second, fourth, eighth..., or has a new shape or new buffers. It gets a
// share of a reserve, which goes to its first blocks, its corners, its last block, and blocks spread between them. The
// other blocks run the optimised build. Work is counted, not timed, so the choice repeats exactly.
//
// What was not seen must never cause a finding. So once there is a gap, memory counts as unwritten only while it holds
// its filler, and a gap orders the blocks around it if a fence may have.
#pragma once

#include <cstddef>
#include <cstdint>

#include "access.h"

namespace emu {

extern const bool is_sampled;
// Whether anything has gone unwatched.
extern bool has_gaps;

// About a nanosecond of watched work.
using Cost = int64_t;
constexpr Cost branch_cost = 2, stack_cost = 3, access_cost = 25, fork_cost = 3'000'000;

// What the running block may still spend. When that is used up, the block stops being watched.
extern Cost fuel;
void run_dry();

EMU_HOT void spend(Cost cost) {
    if ((fuel -= cost) < 0) run_dry();
}

// For work that cannot stop halfway. The next `spend` sees it.
void charge(Cost cost);
void charge_memory(size_t bytes);

// Whether a copy of this size is watched whole, and if not, whether its two ends are.
bool affords_copy(size_t bytes, size_t new_shadow_bytes);
bool affords_ends_of_copy();

// Whether any block of the launch that begins may be watched.
bool choose_launch();
// Of so many blocks that are left, returns how many come before the next one that has to run by itself.
uint64_t skip_blocks(uint64_t left);
// The running kernel has a race, so its results repeat only if its blocks run in order.
void keep_in_order();
// Sets `starter` for the block that begins.
void choose_block();
void count_block();
// At the grid's barrier.
void park_fuel(Parked &parked);
bool is_last_block();
bool launch_has_gaps();
void write_coverage();

}  // namespace emu
