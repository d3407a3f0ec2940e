// Which of a node's cores a rank takes.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "devices.h"

MDD_BEGIN_NAMESPACE

// The ranks of a node share its cores, unless OMP_NUM_THREADS says how many each takes.
inline DeviceId device_for_rank(int /* place_on_node */, [[maybe_unused]] int ranks_on_node) {
#ifdef _OPENMP
    const int share = std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / ranks_on_node);
    if (!std::getenv("OMP_NUM_THREADS")) omp_set_num_threads(std::min(share, omp_get_max_threads()));
#endif
    return 0;
}

MDD_END_NAMESPACE
