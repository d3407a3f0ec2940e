// Raises the limits that CUDA starts with, for kernels that need more.
#pragma once

#include "device.h"

MDD_BEGIN_NAMESPACE

// A block gets 48 KiB of shared memory, fixed and sized together, unless its kernel asks for more.
template <typename Kernel>
void allow_shared_memory(Kernel *kernel, const char *name, size_t fixed_bytes, size_t sized_bytes) {
    const size_t bytes = fixed_bytes + sized_bytes;
    if (bytes <= 47 * 1024) return;  // which leaves room for padding
    int device = 0, most = 0;
    MDD_CHECK(cudaGetDevice(&device));
    MDD_CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    if (bytes > static_cast<size_t>(most)) {
        throw std::invalid_argument(std::string("kernel '") + name + "' needs " + std::to_string(bytes) +
                                    " bytes of shared memory, and a block of this device has " +
                                    std::to_string(most));
    }
    check(cudaFuncSetAttribute(reinterpret_cast<const void *>(kernel),
                               cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(sized_bytes)),
          "asking for shared memory for kernel", name);
}

// The compiler cannot size the stack of a recursive function, and a thread starts with 1 KiB.
inline void reserve_stack(size_t bytes) {
    size_t limit = 0;
    MDD_CHECK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    if (limit < bytes) MDD_CHECK(cudaDeviceSetLimit(cudaLimitStackSize, bytes));
}

MDD_END_NAMESPACE
