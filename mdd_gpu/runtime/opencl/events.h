// Queues and events that end with their scope.
#pragma once

#include <utility>

#include "device.h"

MDD_BEGIN_NAMESPACE

class Stream {
public:
    Stream() = default;
    Stream(const Stream &) = delete;

    // It waits, so that no work outlives the memory that it uses.
    ~Stream() {
        clFinish(handle_);
        clReleaseCommandQueue(handle_);
    }

    operator Queue() const { return handle_; }

private:
    const Queue handle_ = create_queue();
};

// A point in a queue's work.
class Event {
public:
    Event() = default;
    Event(const Event &) = delete;
    ~Event() { release(); }

    void record(Queue stream) {
        release();
        check(clEnqueueMarkerWithWaitList(or_default(stream), 0, nullptr, &handle_), "recording an event");
        check(clFlush(or_default(stream)), "starting the queued work");
    }

    void wait_in_stream(Queue stream) const {
        check(clEnqueueBarrierWithWaitList(or_default(stream), 1, &handle_, nullptr), "waiting for an event");
    }

    void wait_on_host() const { check(clWaitForEvents(1, &handle_), "waiting for an event"); }

    bool may_be_reached() const {
        cl_int state = CL_COMPLETE;
        clGetEventInfo(handle_, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
        return state <= CL_COMPLETE;  // errors are negative
    }

private:
    void release() {
        if (handle_) clReleaseEvent(std::exchange(handle_, nullptr));
    }

    cl_event handle_ = nullptr;
};

MDD_END_NAMESPACE
