// The loops over steps and over cells that both engines for stencils use.
#pragma once

#include "device.h"
#include "stencil.h"

MDD_BEGIN_NAMESPACE

// Shares steps out evenly among passes. Each pass writes to the other of two grids, so with an even number
// of them the result lands where the input was.
struct Passes {
    long long steps, count;

    Passes(long long steps, int depth) : steps(std::max(steps, 0LL)), count(ceil_div(this->steps, depth)) {
        count += count % 2 && count < steps;
    }
    int steps_of(long long pass) const { return static_cast<int>((steps + pass) / count); }
};

// No cell depends on another, so the loop can be vectorised.
template <typename Index, typename Work>
inline void each_cell(Index begin, Index end, Work work) {
#pragma omp simd
    for (Index x = begin; x < end; ++x) work(x);
}

MDD_END_NAMESPACE
