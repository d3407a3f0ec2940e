#include "capture.h"

#include <list>
#include <utility>

#include "contexts.h"
#include "faults.h"
#include "threads.h"

namespace emu {
namespace {

auto &captures = *new std::list<Capture>;

unsigned lane_of(const Stream &stream) {
    unsigned lane = 0;
    while (stream.capture->lanes[lane].stream != &stream) ++lane;
    return lane;
}

bool has_stream_in(const Capture &capture, const Context &context, bool only_blocking) {
    for (const Capture::Lane &lane : capture.lanes) {
        if (lane.stream && &lane.stream->context == &context && (lane.stream->is_blocking || !only_blocking)) return true;
    }
    return false;
}

bool would_wait_for(const Stream &stream, const Capture &capture) {
    return &stream == stream.context.default_stream && has_stream_in(capture, stream.context, true);
}

template <typename Test>
cudaError_t invalidate_if(Test forbids, cudaError_t error) {
    cudaError_t result = cudaSuccess;
    for (Capture &capture : captures) {
        if (forbids(capture)) result = invalidate(capture, error);
    }
    return result;
}

bool is_joined(const Capture &capture) {
    const Clock &end = capture.lanes[0].place;
    return std::all_of(capture.lanes.begin(), capture.lanes.end(), [&](const Capture::Lane &lane) { return end.covers(lane.place); });
}

void end_capture(Capture &capture) {
    for (const Capture::Lane &lane : capture.lanes) {
        if (lane.stream) lane.stream->capture = nullptr;
    }
    captures.remove_if([&](const Capture &other) { return &other == &capture; });
}

bool is_mode(cudaStreamCaptureMode mode) { return unsigned(mode) <= cudaStreamCaptureModeRelaxed; }

}  // namespace

Capture *find_capture(unsigned long long number) {
    for (Capture &capture : captures) {
        if (capture.number == number) return &capture;
    }
    return nullptr;
}

bool is_capturing_any() { return !captures.empty(); }

cudaError_t add_node(Stream &stream, Work work) {
    Capture &capture = *stream.capture;
    if (capture.is_invalidated) return record(cudaErrorStreamCaptureInvalidated);
    const unsigned lane = lane_of(stream);
    capture.nodes.push_back({lane, capture.lanes[lane].place, std::move(work)});
    capture.lanes[lane].place.advance(lane, capture.nodes.size());
    return cudaSuccess;
}

const Clock &place_of(const Stream &stream) { return stream.capture->lanes[lane_of(stream)].place; }

cudaError_t wait_in_capture(Stream &stream, Capture &capture, const Clock &place) {
    if (capture.is_invalidated) return record(cudaErrorStreamCaptureInvalidated);
    if (&stream == stream.context.default_stream) return invalidate(capture, cudaErrorStreamCaptureImplicit);
    if (stream.capture && stream.capture != &capture) {
        capture.is_invalidated = true;
        return invalidate(*stream.capture, cudaErrorStreamCaptureMerge);
    }
    if (!stream.capture) capture.lanes.push_back({&stream, {}});
    stream.capture = &capture;
    capture.lanes[lane_of(stream)].place.join(place);
    return cudaSuccess;
}

void leave_capture(Stream &stream) {
    if (!stream.capture) return;
    const unsigned lane = lane_of(stream);
    if (lane == 0) return end_capture(*stream.capture);
    std::exchange(stream.capture, nullptr)->lanes[lane].stream = nullptr;
}

cudaError_t invalidate(Capture &capture, cudaError_t error) {
    capture.is_invalidated = true;
    return record(error);
}

cudaError_t check_unsafe_call() {
    if (const cudaError_t error = check_for_fault()) return error;
    const HostThread &thread = this_thread();
    const auto forbids = [&](const Capture &capture) {
        if (thread.capture_mode == cudaStreamCaptureModeRelaxed) return false;
        if (capture.thread == thread.number) return capture.mode != cudaStreamCaptureModeRelaxed;
        return capture.mode == cudaStreamCaptureModeGlobal && thread.capture_mode == cudaStreamCaptureModeGlobal;
    };
    return invalidate_if(forbids, cudaErrorStreamCaptureUnsupported);
}

cudaError_t check_implicit_wait(const Stream &stream) {
    return invalidate_if([&](const Capture &capture) { return would_wait_for(stream, capture); }, cudaErrorStreamCaptureImplicit);
}

cudaError_t check_wait_for_all(const Context &context) {
    return invalidate_if([&](const Capture &capture) { return has_stream_in(capture, context, false); }, cudaErrorStreamCaptureUnsupported);
}

}  // namespace emu

using namespace emu;

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
    static unsigned long long count = 0;
    const Call call;
    Stream *const stream = find_stream(handle);
    if (!stream) return bad_handle("a stream");
    if (!is_mode(mode)) return record(cudaErrorInvalidValue);
    if (stream == stream->context.default_stream) return record(cudaErrorStreamCaptureUnsupported);
    if (stream->capture) return record(cudaErrorIllegalState);
    stream->capture = &captures.emplace_back(Capture{++count, this_thread().number, mode, {{stream, {}}}});
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph) {
    const Call call;
    if (graph) *graph = nullptr;
    const Stream *const stream = find_stream(handle);
    if (!stream) return bad_handle("a stream");
    if (!stream->capture) return record(cudaErrorIllegalState);
    Capture &capture = *stream->capture;
    if (lane_of(*stream) != 0) return invalidate(capture, cudaErrorStreamCaptureUnmatched);
    cudaError_t error = cudaSuccess;
    if (capture.mode != cudaStreamCaptureModeRelaxed && capture.thread != this_thread().number) {
        error = cudaErrorStreamCaptureWrongThread;
    } else if (capture.is_invalidated) {
        error = cudaErrorStreamCaptureInvalidated;
    } else if (!is_joined(capture)) {
        error = cudaErrorStreamCaptureUnjoined;
    } else if (graph) {
        *graph = new CUgraph_st{std::move(capture.nodes), unsigned(capture.lanes.size())};
    }
    end_capture(capture);
    return require(!error, error);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus *status, unsigned long long *id) {
    const Call call;
    const Stream *const stream = find_stream(handle);
    if (!stream) return bad_handle("a stream");
    if (!status) return record(cudaErrorInvalidValue);
    for (const Capture &capture : captures) {
        if (would_wait_for(*stream, capture)) return record(cudaErrorStreamCaptureImplicit);
    }
    *status = cudaStreamCaptureStatusNone;
    if (!stream->capture) return cudaSuccess;
    *status = stream->capture->is_invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    if (id) *id = stream->capture->number;
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    if (!mode || !is_mode(*mode)) return record(cudaErrorInvalidValue);
    std::swap(*mode, this_thread().capture_mode);
    return cudaSuccess;
}
