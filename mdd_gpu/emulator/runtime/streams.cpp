#include "streams.h"

#include <algorithm>

#include "capture.h"
#include "contexts.h"
#include "device.h"
#include "faults.h"
#include "observer.h"
#include "threads.h"

namespace emu {

Clock &host_clock = *new Clock, &host_may_know = *new Clock;
const Operation *Operation::current = nullptr;

namespace {

auto &streams = *new std::vector<Stream *>;  // by their index
unsigned operations = 0;

cudaError_t learn_of(const Clock &finished) {
    host_clock.join(finished);
    host_may_know.join(finished);
    notify(&Observer::host_waited);
    flush_printed();
    return check_for_fault();
}

// For a wait or a query.
cudaError_t open_for_host(cudaStream_t handle, Stream *&stream) {
    if (const cudaError_t error = open_stream(handle, stream)) return error;
    return stream->capture ? invalidate(*stream->capture, cudaErrorStreamCaptureUnsupported) : check_unsafe_call();
}

}  // namespace

// Takes the place of a destroyed stream whose work is known to be done, so that clocks stay short.
Stream *new_stream(Context &context, bool is_blocking) {
    unsigned index = 0;
    while (index < streams.size() && !(streams[index]->is_destroyed && host_clock.covers(streams[index]->clock))) ++index;
    if (index == streams.size()) streams.emplace_back();
    return streams[index] = new Stream{index, context, is_blocking};  // never at an old address
}

Stream *find_stream(cudaStream_t handle) {
    if (!handle || handle == cudaStreamLegacy) return current_context().default_stream;
    if (handle == cudaStreamPerThread) {
        Stream *&own = this_thread().streams[&current_context()];
        if (!own || own->is_destroyed) own = new_stream(current_context(), true);
        return own;
    }
    return std::find(streams.begin(), streams.end(), handle) == streams.end() || handle->is_destroyed ? nullptr : handle;
}

cudaError_t open_stream(cudaStream_t handle, Stream *&stream) {
    if (const cudaError_t error = check_for_fault()) return error;
    stream = find_stream(handle);
    return stream ? check_implicit_wait(*stream) : bad_handle("a stream");
}

Clock &catch_up(Stream &stream) {
    const Context &context = stream.context;
    if (&stream == context.default_stream) {
        for (const Stream *const other : streams) {
            if (other->is_blocking && &other->context == &context) stream.clock.join(other->clock);
        }
    } else if (stream.is_blocking) {
        stream.clock.join(context.default_stream->clock);
    }
    stream.clock.join(context.copied);
    stream.clock.join(host_clock);
    return stream.clock;
}

cudaError_t bad_handle(const char *kind) {
    return refuse(cudaErrorInvalidResourceHandle, "use-after-free", std::string("use of ") + kind + " that was destroyed or never created");
}

void destroy(Stream &stream) {
    leave_capture(stream);
    stream.is_destroyed = true;
}

void destroy_streams_of(const Context &context) {
    for (Stream *const stream : streams) {
        if (&stream->context == &context && stream != context.default_stream) destroy(*stream);
    }
}

Clock work_of(const Context &context) {
    Clock all = context.copied;
    for (const Stream *const stream : streams) {
        if (&stream->context == &context) all.join(stream->clock);
    }
    return all;
}

cudaError_t wait_for(const Clock &clock) {
    ++counters.waits;
    return learn_of(clock);
}

cudaError_t query(const Clock &clock, bool &was_queried) {
    if (was_queried || host_clock.covers(clock)) return learn_of(clock);
    was_queried = true;
    return cudaErrorNotReady;
}

Operation::Operation(Stream &queue, std::string what)
    : what(std::move(what)), number(++operations), stream(queue.index), clock(&catch_up(queue)) {
    queue.clock.advance(stream, number);
    queue.was_queried = false;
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
    const Call call;
    if (const cudaError_t error = check_wait_for_all(current_context())) return error;
    return wait_for(work_of(current_context()));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned flags) {
    const Call call;
    if (flags > cudaStreamNonBlocking) return record(cudaErrorInvalidValue);
    *handle = new_stream(current_context(), flags != cudaStreamNonBlocking);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    const Call call;
    if (!handle || find_stream(handle) != handle) return bad_handle("a stream");
    destroy(*handle);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
    const Call call;
    Stream *stream;
    if (const cudaError_t error = open_for_host(handle, stream)) return error;
    return wait_for(catch_up(*stream));
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
    const Call call;
    Stream *stream;
    if (const cudaError_t error = open_for_host(handle, stream)) return error;
    return query(catch_up(*stream), stream->was_queried);
}

cudaError_t cudaStreamGetDevice(cudaStream_t handle, int *device) {
    const Call call;
    const Stream *const stream = find_stream(handle);
    if (!stream) return bad_handle("a stream");
    if (stream->capture) return invalidate(*stream->capture, cudaErrorStreamCaptureUnsupported);
    *device = stream->context.device;
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *data) {
    const Call call;
    return submit(handle, [=](Stream &stream) {
        const Operation operation(stream, "a host function");
        flush_printed();
        function(data);
        host_may_know.join(stream.clock);
    });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function, void *data, unsigned) {
    const Call call;
    const Stream *const stream = find_stream(handle);
    if (stream && stream->capture) return invalidate(*stream->capture, cudaErrorStreamCaptureUnsupported);
    auto callback = [=] { function(handle, cudaSuccess, data); };
    return cudaLaunchHostFunc(handle, [](void *erased) { (*static_cast<decltype(callback) *>(erased))(); }, &callback);
}
