// The loop over cells that both engines for stencils use.
#pragma once

#include "device.h"
#include "stencil.h"

MDD_BEGIN_NAMESPACE

// No cell depends on another, so the loop can be vectorised.
template <typename Index, typename Work>
inline void each_cell(Index begin, Index end, Work work) {
#pragma omp simd
    for (Index x = begin; x < end; ++x) work(x);
}

MDD_END_NAMESPACE
