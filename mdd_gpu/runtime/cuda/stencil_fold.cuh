// A thread's share of a reduce that is fused into a stencil's last pass. stencil_grid.h explains the terms.
#pragma once

#include "stencil_grid.h"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

template <typename Stencil, bool = has_fold<Stencil>>
struct Folder {
    decltype(Stencil::identity()) total = Stencil::identity();

    // For each cell that the block finishes, and that the folded field has.
    __device__ void add(const typename Stencil::Result &cell) { total = Stencil::combine(total, Stencil::Folded::of(cell)); }

    // The same for any cell of the grid that the block finishes.
    __device__ void add(const Stencil &stencil, Place at, const typename Stencil::Result &cell) {
        if (Stencil::Folded::has_cell(stencil.size, at)) add(cell);
    }

    // All threads call it. Each warp stores one value, and the identity in the room that no warp has. A pass that
    // takes several launches shares out the room among them.
    __device__ void finish(const Stencil &stencil, int launch = 0, int launches = 1) {
        if (!stencil.partials()) return;
        total = warp_reduce(total, [](auto left, auto right) { return Stencil::combine(left, right); });
        if (threadIdx.x % 32 != 0) return;
        const long long room = stencil.partial_count / launches, warps = blockDim.x / 32;
        for (long long slot = blockIdx.x * warps + threadIdx.x / 32; slot < room; slot += gridDim.x * warps) {
            stencil.partials()[launch * room + slot] = total;
            total = Stencil::identity();
        }
    }
};

template <typename Stencil>
struct Folder<Stencil, false> {
    template <typename... Any>
    __device__ void add(const Any &...) {}
    __device__ void finish(const Stencil &, int = 0, int = 1) {}
};

MDD_END_NAMESPACE
