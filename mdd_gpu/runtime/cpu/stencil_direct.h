// The simplest engine for stencils, with OpenMP.
#pragma once

#include "stencil_loops.h"

MDD_BEGIN_NAMESPACE

constexpr int direct_piece = 8192;  // of a row

template <typename Stage, typename Stencil>
__attribute__((flatten)) void update_row_directly(const Stencil &given, Place first, long long end) {
    const Stencil stencil = given;  // a copy can stay in registers
    const long long z = first.z, y = first.y, inner_end = stencil.size.x - Stage::X::above - Stencil::X::shortfall;
    const bool is_inner = stencil.contains({z - Stage::Z::below, y - Stage::Y::below, 0},
                                           {z + Stage::Z::above, y + Stage::Y::above, 0});
    const long long from = is_inner ? std::clamp<long long>(Stage::X::below, first.x, end) : end;
    const long long to = std::clamp(inner_end, from, end);
    const int count = static_cast<int>(end - first.x);
    FoldedRow<Stencil, direct_piece> folded;
    if constexpr (has_fold<Stencil> && Stage::colour >= 0) std::fill_n(folded.values, count, Stencil::identity());
    const auto update = [&](auto at_edge, long long x) {
        const auto fold = [&folded, at = x - first.x](const auto &cell) { folded.put(at, cell); };
        update_directly<Stage, decltype(at_edge)::value>(stencil, {z, y, x}, fold);
    };
    for (long long x = first.x; x < end; ++x) {
        if (x == from && (x = to) == end) break;
        update(Number<true>{}, x);
    }
    if constexpr (Stencil::is_in_place && Stage::colour >= 0) {
        const long long start = from + !has_turn<Stage>({z, y, from});
        each_cell(0LL, (to - start + 1) / 2, [&](long long i) { update(Number<false>{}, start + 2 * i); });
    } else {
        each_cell(from, to, [&](long long x) { update(Number<false>{}, x); });
    }
    folded.finish(stencil, first, first.x / direct_piece, count, Stage::number, Stencil::Stages::count);
}

// Direct: one step, or one colour of it, row by row.
template <typename Stencil>
void run_direct(const Stencil &stencil, int colour = 0) {
    const Place size = stencil.size;
#pragma omp parallel for collapse(3) schedule(static) if (size.z * size.y * size.x >= parallel_from)
    for (long long z = 0; z < size.z; ++z) {
        for (long long y = 0; y < size.y; ++y) {
            for (long long x = 0; x < size.x; x += direct_piece) {
                Stencil::Stages::each([&](auto stage) {
                    if (stage.number != colour) return;
                    update_row_directly<decltype(stage)>(stencil, {z, y, x}, std::min(x + direct_piece, size.x));
                });
            }
        }
    }
}

MDD_END_NAMESPACE
