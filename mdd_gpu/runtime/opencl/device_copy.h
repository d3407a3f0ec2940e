// A copy from one place on the device to another. It does not wait.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

inline void copy_within_device(Queue stream, cl_mem to, size_t to_offset, cl_mem from, size_t from_offset, size_t bytes) {
    check(clEnqueueCopyBuffer(or_default(stream), from, to, from_offset, to_offset, bytes, 0, nullptr, nullptr), "copying");
}

MDD_END_NAMESPACE
