// Chooses the stream that copies and launches go to.
#pragma once

#include <deque>
#include <utility>

#include "buffers.h"
#include "events.h"

MDD_BEGIN_NAMESPACE

// Makes a stream the context's, for as long as it exists.
class InStream {
public:
    InStream(Context &context, Queue chosen) : context_(context), before_(std::exchange(context.stream, chosen)) {}
    InStream(const InStream &) = delete;
    ~InStream() { context_.stream = before_; }

private:
    Context &context_;
    Queue before_;
};

// For steps that do not depend on each other. Stream 0 is the one that the context had before.
class Streams {
public:
    Streams(Context &context, int streams, int events) : context_(context), others_(streams - 1), events_(events) {}

    void use(int number) { context_.stream = number == 0 ? first_ : static_cast<Queue>(others_[number - 1]); }
    void record(int event) { events_[event].record(context_.stream); }
    void wait(int event) const { events_[event].wait_in_stream(context_.stream); }

private:
    Context &context_;
    std::deque<Stream> others_;
    std::deque<Event> events_;
    const Queue first_ = context_.stream;
    const InStream restorer_{context_, first_};
};

MDD_END_NAMESPACE
