// What all parts of the runtime share.
#pragma once

#include <cuda_runtime.h>

#include <string>

namespace emu {

struct Counters {
    unsigned long long launches, bytes_to_device, bytes_to_host, device_allocations, device_bytes, device_bytes_peak;
    unsigned long long bytes_within_device;  // or between two
    unsigned long long waits;    // of the host for a device, whether or not that had work left
    unsigned long long helped_blocks;  // that other cores have run
    unsigned long long timings;  // calls of cudaEventElapsedTime
};
extern Counters counters;
// Whether the run ends with totals in its report. A library's report is read after each call, and is gone by then.
bool reports_totals();

// Records and returns `error`. Under the sanitizer it is a finding too.
cudaError_t refuse(cudaError_t error, const char *code, const std::string &message);
// What kernels have printed since the host last waited.
extern std::string &printed;
void flush_printed();

}  // namespace emu
