// The simplest engine for stencils, with OpenMP.
#pragma once

#include "stencil_loops.h"

MDD_BEGIN_NAMESPACE

// Direct: one step, row by row.
template <typename Stencil>
void run_direct(const Stencil &given) {
    using X = typename Stencil::X;
    const Place size = given.size;
#pragma omp parallel for collapse(3) schedule(static) if (size.z * size.y * size.x >= parallel_from)
    for (long long z = 0; z < size.z; ++z) {
        for (long long y = 0; y < size.y; ++y) {
            for (long long begin = 0; begin < size.x; begin += 8192) {
                const Stencil stencil = given;  // a copy can stay in registers
                const long long end = std::min(begin + 8192, size.x);
                const bool is_inner = stencil.contains({z - Stencil::Z::below, y - Stencil::Y::below, 0}) &&
                                      stencil.contains({z + Stencil::Z::above, y + Stencil::Y::above, 0});
                const long long from = is_inner ? std::clamp<long long>(X::below, begin, end) : end;
                const long long to = std::clamp(size.x - X::above, from, end);
                for (long long x = begin; x < from; ++x) update_in_place<true>(stencil, {z, y, x});
                each_cell(from, to, [&](long long x) { update_in_place<false>(stencil, {z, y, x}); });
                for (long long x = to; x < end; ++x) update_in_place<true>(stencil, {z, y, x});
            }
        }
    }
}

MDD_END_NAMESPACE
