#pragma once

#include <cuda_runtime.h>

#include <cstdint>

// Never deleted, because its allocations may outlast it.
struct CUmemPoolHandle_st {
    int device;
    size_t most_bytes = 0;  // 0 for no limit
    unsigned peers = 0;     // a bit for each other device that may use its memory
    int reuse[3] = {1, 1, 1};
    uint64_t release_threshold = 0, used = 0, most_used = 0, most_reserved = 0;
};
