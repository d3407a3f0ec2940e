// A kernel's copies from global to shared memory. Each arrives as late as it may: when its thread waits for it.
#pragma once

#include <cstddef>

#include "parking.h"

namespace emu {

struct AsyncCopy {
    char *to;
    const char *from;
    size_t bytes, source_bytes;
    size_t group;  // how many the thread had committed before
    char values[16];  // as they were at the start
};

// When a block begins. Those of the last block that nobody waited for never arrive.
void forget_async_copies();
void park_async_copies(Parked &parked);

}  // namespace emu
