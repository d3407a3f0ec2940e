#pragma once

#include "access.h"

namespace emu {

void start_sanitizer();
void sanitize_device(const Access &access);
// For __ldg. With no region, the address is on the thread's stack.
void sanitize_read_only(Region *region, const char *address, size_t bytes, const void *instruction);
// After the write with which an asynchronous copy starts.
void mark_arriving(const Access &access);
void sanitize_host(const Access &access, const void *instruction);
void sanitize_fence(Scope scope);

}  // namespace emu
