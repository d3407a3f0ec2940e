// Each byte of a thread's stack has a mark, which is zero unless it is in or around a watched local variable.
#pragma once

#include "../runtime/fibers.h"
#include "access.h"

namespace emu {

enum class Mark : unsigned char { plain, unset, margin };

EMU_HOT bool is_on_own_stack(const void *address) {
    const char here = 0;
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(&here) < stack_bytes;
}

EMU_HOT Mark *marks_at(const char *address) { return reinterpret_cast<Mark *>(reinterpret_cast<uintptr_t>(address) + stack_shadow_offset); }

EMU_HOT bool is_marked(const char *address, size_t bytes) {
    if (bytes > 8) return true;  // check_local looks closer
    uint64_t marks = 0;
    memcpy(&marks, marks_at(address), bytes);
    return marks;
}

}  // namespace emu
