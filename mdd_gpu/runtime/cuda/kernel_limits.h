// Tells whether a kernel needs more than the limits that CUDA starts with. Its launcher raises them.
#pragma once

#include <stdlib.h>

#include "device.h"

MDD_BEGIN_NAMESPACE

inline int most_shared_bytes() {
    int device = 0, most = 0;
    MDD_CHECK(cudaGetDevice(&device));
    MDD_CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    return most;
}

// For a kernel that can do with the 64 KiB which every card has. MDD_SHARED_KIB can ask for less.
inline long long shared_bytes_up_to(long long wanted) {
    if (const char *const text = getenv("MDD_SHARED_KIB"); text && *text) {
        char *end = nullptr;
        const long long kib = strtoll(text, &end, 10);
        if (*end || kib < 64) {
            throw std::invalid_argument(std::string("MDD_SHARED_KIB is '") + text + "'; it must be a whole number of at least 64");
        }
        if (kib <= wanted / 1024) wanted = kib * 1024;
    }
    const int most = most_shared_bytes();
    return wanted < most ? wanted : most;
}

template <typename Kernel>
void allow_shared_bytes(Kernel *kernel, long long bytes) {
    MDD_CHECK(cudaFuncSetAttribute(reinterpret_cast<const void *>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(bytes)));
}

// A block gets 48 KiB of shared memory, fixed and sized together, unless its kernel asks for more.
inline bool needs_more_shared_memory(const char *name, size_t fixed_bytes, size_t sized_bytes) {
    const size_t bytes = fixed_bytes + sized_bytes;
    if (bytes <= 47 * 1024) return false;  // which leaves room for padding
    const int most = most_shared_bytes();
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
