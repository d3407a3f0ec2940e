// On the CPU a kernel is done when its launcher returns, so streams and events have nothing to wait for.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

struct Stream {
    operator Queue() const { return this; }
};

struct Event {
    void record(Queue) {}
    void wait_in_stream(Queue) const {}
    void wait_on_host() const {}
    bool may_be_reached() const { return true; }
};

MDD_END_NAMESPACE
