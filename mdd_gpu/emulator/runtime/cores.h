// Shares the blocks that nobody watches among the processor's cores, with the results that they give in order.
//
// The thread that has launched the kernel is worker 0, and helpers join it. Each takes the next few blocks. Blocks that
// do not race can affect each other only through atomics, fences, printf and faults. So before its first such
// act a worker waits for its turn, which comes when all earlier blocks have ended:
//
//     worker 0    block 0 --------- atomicAdd | block 2 --------- atomicAdd
//     worker 1    block 1 --------- . . . . . atomicAdd | block 3 ---------
//
// The worker whose turn it is may use all of the runtime. Time decides who runs which block, and nothing else.
#pragma once

#include <cstdint>

namespace emu {

constexpr unsigned most_workers = 32;

// 0 on every thread but a helper.
extern __thread unsigned worker;

// Runs these blocks of the launch, by their numbers.
void run_unwatched(uint64_t first, uint64_t end);

}  // namespace emu
