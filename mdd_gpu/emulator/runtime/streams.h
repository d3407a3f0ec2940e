// The order that streams, events and waits promise.
#pragma once

#include <cuda_runtime.h>

#include <string>

#include "clock.h"

namespace emu {
struct Capture;
struct Context;
}  // namespace emu

struct CUstream_st {
    unsigned index;  // in clocks
    emu::Context &context;
    bool is_blocking;  // towards the default stream
    bool is_destroyed = false, was_queried = false;
    emu::Clock clock = {};
    emu::Capture *capture = nullptr;
};

namespace emu {

using Stream = CUstream_st;

Stream *new_stream(Context &context, bool is_blocking);
// Null if there is no such stream. The special handles stand for streams of the current context.
Stream *find_stream(cudaStream_t handle);
// The same for a stream that is about to be used. If it cannot be, the error is recorded and returned.
cudaError_t open_stream(cudaStream_t handle, Stream *&stream);
// Takes on the waits that come with any use of the stream, and returns its clock.
Clock &catch_up(Stream &stream);
// Records the error for "a stream" or "an event" that does not exist.
cudaError_t bad_handle(const char *kind);
void destroy(Stream &stream);
void destroy_streams_of(const Context &context);
void destroy_events_of(const Context &context);

// What the host has waited for. The emulator does not see how threads order themselves, so one thread's wait counts for all.
extern Clock &host_clock;
// That, and what came before each host function that has run, which may have told any thread so.
extern Clock &host_may_know;
// All that has been asked of its streams.
Clock work_of(const Context &context);
cudaError_t wait_for(const Clock &clock);
// Work that nothing has waited for is "not ready" once, and then done.
cudaError_t query(const Clock &clock, bool &was_queried);

// A launch, copy or host function, for as long as the emulator is carrying it out.
struct Operation {
    Operation(Stream &stream, std::string what);
    ~Operation();

    static const Operation *current;
    const std::string what;  // such as "a copy"
    const unsigned number, stream;
    const Clock *const clock;  // what it comes after
};

}  // namespace emu
