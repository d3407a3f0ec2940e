// Streams and events that end with their scope.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

class Stream {
public:
    Stream() { MDD_CHECK(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking)); }
    Stream(const Stream &) = delete;

    // It waits, so that no work outlives the memory that it uses.
    ~Stream() {
        cudaStreamSynchronize(handle_);
        cudaStreamDestroy(handle_);
    }

    operator Queue() const { return handle_; }

private:
    Queue handle_;
};

// A point in a stream's work.
class Event {
public:
    Event() { MDD_CHECK(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming)); }
    Event(const Event &) = delete;
    ~Event() { cudaEventDestroy(handle_); }

    void record(Queue stream) { MDD_CHECK(cudaEventRecord(handle_, stream)); }
    void wait_in_stream(Queue stream) const { MDD_CHECK(cudaStreamWaitEvent(stream, handle_, 0)); }
    void wait_on_host() const { MDD_CHECK(cudaEventSynchronize(handle_)); }
    bool may_be_reached() const { return cudaEventQuery(handle_) != cudaErrorNotReady; }

private:
    cudaEvent_t handle_;
};

MDD_END_NAMESPACE
