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

// The folded field's values in a piece of a row, on their way to one partial result. stencil_grid.h explains it.
template <typename Stencil, int length, bool = has_fold<Stencil>>
struct FoldedRow {
    using T = decltype(Stencil::identity());
    static constexpr int lanes = 16;
    alignas(64) T values[length];

    void put(long long x, const typename Stencil::Result &cell) { values[x] = Stencil::Folded::of(cell); }

    // Of the first `count`. The order is the same on every machine.
    T total(int count) const {
        T sums[lanes];
        std::fill_n(sums, lanes, Stencil::identity());
        int x = 0;
        for (; x + lanes <= count; x += lanes) {
            each_cell(0, lanes, [&](int lane) { sums[lane] = Stencil::combine(sums[lane], values[x + lane]); });
        }
        for (int lane = 0; x < count; ++x, ++lane) sums[lane] = Stencil::combine(sums[lane], values[x]);
        for (int half = lanes / 2; half > 0; half /= 2) {
            each_cell(0, half, [&](int lane) { sums[lane] = Stencil::combine(sums[lane], sums[lane + half]); });
        }
        return sums[0];
    }

    // For the piece that starts at `first`. Each has `shares` partial results, of which this is one.
    void finish(const Stencil &stencil, Place first, long long piece, int count, int share = 0, int shares = 1) const {
        if (!stencil.partials()) return;
        const Place size = stencil.size;
        const long long existing = Stencil::Folded::has_cell(size, first) ? Stencil::Folded::extents(size).x - first.x : 0;
        const long long slot = (first.z * size.y + first.y) * ceil_div(size.x, length) + piece;
        stencil.partials()[slot * shares + share] = total(static_cast<int>(std::min<long long>(count, existing)));
    }
};

template <typename Stencil, int length>
struct FoldedRow<Stencil, length, false> {
    void put(long long, const typename Stencil::Result &) {}
    template <typename... Any>
    void finish(const Any &...) const {}
};

MDD_END_NAMESPACE
