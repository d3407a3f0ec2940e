// Says where a program was when it crashed. Linking crash.cpp and report.cpp is all that it takes.
#pragma once

#include <string>

#include "report.h"

namespace emu {

// Set by the emulator: writes out what is held back, and returns words that name the running thread.
extern std::string (*last_words)();

// Set by the emulator: waits until no fault that comes earlier in the program can still happen.
extern void (*before_report)();

// Set by the emulator: hears of a page that traps. True if the program can go on.
extern bool (*on_fault)(const char *address, bool is_write);
// If this is set and does not return, it takes the place of the program's end, after the report.
extern void (*instead_of_exit)();
// The same for a program that is to see the fault itself. `signal_number` is 0 if there was no signal. Nothing that goes
// wrong after that is reported, as it may be a mere consequence.
extern void (*after_report)(const char *code, int signal_number);
[[noreturn]] void exit_after_report();
// Set in a copy of the process that only tries something out. That ends without a word.
extern bool is_trial;

// A crash may be a stack overflow, so its handler needs another stack. This gives the calling thread one, unless it has
// one, as the thread that starts the program does. The result, which may be null, is for remove_signal_stack.
void *add_signal_stack();
void remove_signal_stack(void *stack);

// "{other}" in the cause stands for the place of `other`.
[[noreturn]] void report_and_exit(const char *code, const std::string &cause, const Trace &other = {});

}  // namespace emu
