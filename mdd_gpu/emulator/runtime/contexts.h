// Devices and their contexts. The runtime API uses each device's primary context; the driver API can make more.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <string>

#include "clock.h"

namespace emu {

struct Context;
struct Region;

// The program's kernels and variables, as loaded into one context.
struct Module {
    Context &context;
    std::map<const void *, size_t> allowed_shared_bytes = {};  // by the kernel's function
    std::map<const Region *, Region *> variables = {};         // see variables.h
};

struct Limits {
    size_t stack_bytes = 1024;  // only recursion draws on it: the compiler sizes the stack for all other calls
    size_t printf_bytes = 1 << 20, persisting_bytes = 0;
};

// Never deleted, so that whatever belonged to one can still tell.
struct Context {
    explicit Context(int device);

    const int device;
    const cudaStream_t default_stream;
    Module program{*this};  // which the runtime API loads by itself
    Clock copied;           // the copies between devices that all later work here waits for
    Limits limits;
    unsigned peers = 0;     // a bit for each device whose memory its kernels may use
};

// MDD_EMULATOR_DEVICES.
int device_count();
inline bool is_device(int device) { return device >= 0 && device < device_count(); }
Context &primary_context(int device);
// The calling thread's. If it has none, that of device 0 becomes it.
Context &current_context();
// Takes the place of the calling thread's current context.
void make_current(Context &context);
// Waits for its work, destroys its memory, streams and events, and makes all else as it was at first.
void reset(Context &context);

// For reports: "device 1".
std::string describe(const Context &context);
// The same, or "another context" if both are on one device.
std::string describe_other(const Context &other, const Context &own);

}  // namespace emu
