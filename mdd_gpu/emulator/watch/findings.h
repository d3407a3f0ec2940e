// Findings that let the program go on. Each pair of places is reported once.
#pragma once

#include "../runtime/scheduler.h"
#include "access.h"

namespace emu {

struct Finding {
    const char *code;
    std::string message;  // "{other}" stands for the place of `other`
    Trace here, other = {};
    unsigned site = 0, other_site = 0;
    bool is_warning = false;
    std::string thread = describe_thread();
};

// `code` is compared by address. The places are any two numbers that tell findings of that code apart.
bool is_reported(const char *code, uint64_t place, uint64_t other = 0);
// False if it has been.
bool mark_reported(const char *code, uint64_t place, uint64_t other = 0);
uint64_t hash_of(const Trace &trace);

// In a kernel, findings are held until `write_findings`, because
// what happens later can show one to be harmless, or only the effect of another.
void report(Finding finding);
void write_findings();
// Takes back the running thread's last finding, if it has this code.
void withdraw(const char *code);

inline constexpr char race[] = "race", same_value[] = "same-value-race", uninitialized[] = "uninitialized";
inline constexpr char stream_race[] = "stream-race", divergent_barrier[] = "divergent-barrier", out_of_bounds[] = "out-of-bounds";
inline constexpr char wrong_memory[] = "wrong-memory", divergent_warp[] = "divergent-warp", stack_overflow[] = "stack-overflow";

}  // namespace emu
