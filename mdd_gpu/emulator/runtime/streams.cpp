#include "streams.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "crash.h"
#include "device.h"
#include "graphs.h"
#include "observer.h"

struct CUstream_st {
    unsigned index;
    bool is_blocking;  // towards the default stream
    bool is_destroyed = false, was_queried = false;
    emu::Clock clock = {};
};

struct CUevent_st {
    bool is_timed;
    bool is_recorded = false, was_queried = false;
    emu::Clock clock = {};
    std::chrono::steady_clock::time_point time = {};
};

namespace emu {

Clock &host_clock = *new Clock;
const Operation *Operation::current = nullptr;

namespace {

// The default stream, the per-thread stream, and then the program's.
auto &streams = *new std::vector<cudaStream_t>{new CUstream_st{0, true}, new CUstream_st{1, true}};
auto &events = *new std::set<cudaEvent_t>;
unsigned operations = 0;

cudaError_t bad_handle(const char *kind) {
    return refuse(cudaErrorInvalidResourceHandle, "use-after-free",
                  std::string("use of ") + kind + " that was destroyed or never created");
}

// The stream, after it has taken on the waits that come with any use. Null if there is no such stream.
cudaStream_t use(cudaStream_t handle) {
    require_host();
    if (Operation::current) report_and_exit("crash", "a host function in a stream must not call CUDA");
    if (is_capturing(handle)) refuse_while_capturing();
    const cudaStream_t stream = !handle || handle == cudaStreamLegacy ? streams[0]
                                : handle == cudaStreamPerThread       ? streams[1]
                                                                      : handle;
    if (std::find(streams.begin(), streams.end(), stream) == streams.end() || stream->is_destroyed) return nullptr;
    if (stream == streams[0]) {
        for (const cudaStream_t other : streams) {
            if (other->is_blocking) stream->clock.join(other->clock);
        }
    } else if (stream->is_blocking) {
        stream->clock.join(streams[0]->clock);
    }
    stream->clock.join(host_clock);
    return stream;
}

cudaError_t wait_for(const Clock &clock) {
    host_clock.join(clock);
    notify(&Observer::host_waited);
    flush_printed();
    return cudaSuccess;
}

cudaError_t query(const Clock &clock, bool &was_queried) {
    if (was_queried || host_clock.covers(clock)) return wait_for(clock);
    was_queried = true;
    return cudaErrorNotReady;
}

}  // namespace

void Clock::advance(unsigned stream, unsigned operation) {
    if (last_.size() <= stream) last_.resize(stream + 1);
    last_[stream] = std::max(last_[stream], operation);
}

void Clock::join(const Clock &other) {
    for (unsigned stream = 0; stream < other.last_.size(); ++stream) advance(stream, other[stream]);
}

bool Clock::covers(const Clock &other) const {
    for (unsigned stream = 0; stream < other.last_.size(); ++stream) {
        if ((*this)[stream] < other[stream]) return false;
    }
    return true;
}

Operation::Operation(cudaStream_t handle, std::string what) : what(std::move(what)) {
    const cudaStream_t queue = use(handle);
    if (!queue) {
        error = bad_handle("a stream");
        return;
    }
    number = ++operations;
    stream = queue->index;
    clock = &queue->clock;
    queue->clock.advance(stream, number);
    queue->was_queried = false;
    current = this;
    notify(&Observer::operation_begins);
}

Operation::~Operation() {
    current = nullptr;
    notify(&Observer::operation_ends);
}

}  // namespace emu

using namespace emu;

cudaError_t cudaDeviceSynchronize() {
    refuse_while_capturing();
    use(nullptr);
    for (const cudaStream_t stream : streams) wait_for(stream->clock);
    return cudaSuccess;
}

// Takes the place of a destroyed stream whose work is known to be done, so that clocks stay short.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned flags) {
    require_host();
    if (flags > cudaStreamNonBlocking) return record(cudaErrorInvalidValue);
    unsigned index = 0;
    while (index < streams.size() && !(streams[index]->is_destroyed && host_clock.covers(streams[index]->clock))) ++index;
    if (index == streams.size()) streams.emplace_back();
    *handle = streams[index] = new CUstream_st{index, flags != cudaStreamNonBlocking};  // never at an old address
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    if (use(handle) != handle || !handle) return bad_handle("a stream");
    handle->is_destroyed = true;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
    const cudaStream_t stream = use(handle);
    return stream ? wait_for(stream->clock) : bad_handle("a stream");
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
    const cudaStream_t stream = use(handle);
    return stream ? query(stream->clock, stream->was_queried) : bad_handle("a stream");
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned) {
    const cudaStream_t stream = use(handle);
    if (!stream || !events.count(event)) return bad_handle(stream ? "an event" : "a stream");
    stream->clock.join(event->clock);
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *data) {
    const Operation operation(handle, "a host function");
    flush_printed();
    if (!operation.error) function(data);
    return operation.error;
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function, void *data, unsigned) {
    auto call = [=] { function(handle, cudaSuccess, data); };
    return cudaLaunchHostFunc(handle, [](void *erased) { (*static_cast<decltype(call) *>(erased))(); }, &call);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    require_host();
    events.insert(*event = new CUevent_st{!(flags & cudaEventDisableTiming)});
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!events.erase(event)) return bad_handle("an event");
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
    const cudaStream_t stream = use(handle);
    if (!stream || !events.count(event)) return bad_handle(stream ? "an event" : "a stream");
    *event = {event->is_timed, true, false, stream->clock, std::chrono::steady_clock::now()};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    require_host();
    return events.count(event) ? wait_for(event->clock) : bad_handle("an event");
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    require_host();
    return events.count(event) ? query(event->clock, event->was_queried) : bad_handle("an event");
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (const cudaEvent_t event : {start, end}) {
        if (!events.count(event) || !event->is_timed || !event->is_recorded) {
            return record(cudaErrorInvalidResourceHandle);
        }
        if (!host_clock.covers(event->clock)) {
            notify(&Observer::misused, "stream-race", "cudaEventElapsedTime of an event that the host has not waited for");
            return cudaErrorNotReady;
        }
    }
    ++counters.timings;
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return cudaSuccess;
}
