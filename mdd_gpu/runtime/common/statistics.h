// The figures behind --stats.
#pragma once

#include "config.h"

MDD_BEGIN_NAMESPACE

// What has been done through a context.
struct Statistics {
    unsigned long long launches = 0;
    unsigned long long bytes_to_device = 0;
    unsigned long long bytes_to_host = 0;
    unsigned long long device_allocations = 0;  // the calls that took memory from the device
    unsigned long long device_bytes = 0;
    unsigned long long device_bytes_peak = 0;
};

MDD_END_NAMESPACE
