// Stacks that take turns on one operating-system thread.
#pragma once

namespace emu {

struct Fiber;

// The stack of whoever starts a kernel.
Fiber *host_fiber();
// A fiber that calls `entry` when it is first switched to. `entry` must not return.
Fiber *new_fiber(void (*entry)());
void switch_fiber(Fiber *from, Fiber *to);

}  // namespace emu
