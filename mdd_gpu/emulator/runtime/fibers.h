// Stacks that take turns on one operating-system thread.
#pragma once

#include <cstddef>

namespace emu {

// CUDA gives a thread at most 512 KiB, and a watched build keeps arrays twice. As much again on each side of a stack
// belongs to nothing.
constexpr size_t stack_bytes = 1280 << 10;
// This far above each byte of a stack is one for the sanitizer, which starts as zero.
constexpr size_t stack_shadow_offset = 2 * stack_bytes;

struct Fiber;

// The stack of whoever starts a kernel.
Fiber *host_fiber();
// A fiber that calls `entry` when it is first switched to. `entry` must not return. Null if there is no memory.
Fiber *new_fiber(void (*entry)());
void switch_fiber(Fiber *from, Fiber *to);
bool is_on_a_stack(const void *address);
// No fiber can run afterwards.
void free_stacks();

}  // namespace emu
