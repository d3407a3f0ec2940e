// Which of a node's devices a rank takes.
#pragma once

#include "devices.h"

MDD_BEGIN_NAMESPACE

// Ranks share GPUs only if there are too few. Where the launcher shows each rank one GPU, it takes that.
inline DeviceId device_for_rank(int place_on_node, int /* ranks_on_node */) {
    int count = 0;
    MDD_CHECK(cudaGetDeviceCount(&count));
    return place_on_node % count;
}

MDD_END_NAMESPACE
