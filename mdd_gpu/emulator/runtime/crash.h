// Says where a program was when it crashed. Linking crash.cpp is all that it takes.
#pragma once

#include <cstddef>

namespace emu {

// Set by the scheduler. Writes words such as "in block (1, 0, 0)", or nothing outside a kernel.
extern void (*describe_thread)(char *text, size_t room);

[[noreturn]] void report_and_exit(const char *cause);

}  // namespace emu
