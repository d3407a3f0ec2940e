// A copy from one place on the device to another. It does not wait.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

inline void copy_within_device(Queue stream, Handle to, size_t to_offset, Handle from, size_t from_offset, size_t bytes) {
    MDD_CHECK(cudaMemcpyAsync(at_offset(to, to_offset), at_offset(from, from_offset), bytes, cudaMemcpyDeviceToDevice,
                              stream));
}

MDD_END_NAMESPACE
