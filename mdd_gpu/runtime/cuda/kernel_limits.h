// Tells whether a kernel needs more than the limits that CUDA starts with. Its launcher raises them.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

// A block gets 48 KiB of shared memory, fixed and sized together, unless its kernel asks for more.
inline bool needs_more_shared_memory(const char *name, size_t fixed_bytes, size_t sized_bytes) {
    const size_t bytes = fixed_bytes + sized_bytes;
    if (bytes <= 47 * 1024) return false;  // which leaves room for padding
    int device = 0, most = 0;
    MDD_CHECK(cudaGetDevice(&device));
    MDD_CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    if (bytes > static_cast<size_t>(most)) {
        throw std::invalid_argument(std::string("kernel '") + name + "' needs " + std::to_string(bytes) +
                                    " bytes of shared memory, and a block of this device has " +
                                    std::to_string(most));
    }
    return true;
}

// The compiler cannot size the stack of a recursive function, and a thread starts with 1 KiB.
inline bool needs_more_stack(size_t bytes) {
    size_t limit = 0;
    MDD_CHECK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    return limit < bytes;
}

MDD_END_NAMESPACE
