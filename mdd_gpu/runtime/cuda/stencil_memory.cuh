// Moves a thread's patch between registers and memory. stencil_registers.cuh explains the terms.
#pragma once

#include "pack.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// A __forceinline__ function of its own, as the emulator's profile would otherwise see an access for each element.
template <typename T, int width>
__device__ __forceinline__ void copy_pack(Pack<T, width> *to, const Pack<T, width> *from) { *to = *from; }

// These two move one field of `width` cells, in accesses of up to 128 bits. The address must be aligned for that.
template <int width, typename T, typename Member, typename Cell>
__device__ void load_wide(const T *from, Member field, Cell *cells) {
    Pack<T, width> values;
    copy_pack(&values, reinterpret_cast<const Pack<T, width> *>(from));
#pragma unroll
    for (int i = 0; i < width; ++i) cells[i].*field = values.items[i];
}

template <int width, typename T, typename Member, typename Cell>
__device__ void store_wide(T *to, Member field, const Cell *cells) {
    Pack<T, width> values;
#pragma unroll
    for (int i = 0; i < width; ++i) values.items[i] = cells[i].*field;
    copy_pack(reinterpret_cast<Pack<T, width> *>(to), &values);
}

// The grids in global memory, as one thread sees them.
template <typename Shape>
struct PatchMemory {
    using Stencil = typename Shape::Stencil;
    using Walk = typename Shape::Walk;
    using X = typename Stencil::X;
    static constexpr int rows = Shape::rows, width = Shape::width;

    const Stencil &stencil;
    const Patch<Shape> &patch;
    bool is_aligned;  // then each row of a patch is one wide access, and lies all inside the grid or all outside
    long long row_starts[rows];  // within a plane

    __device__ PatchMemory(const Stencil &stencil, const Patch<Shape> &patch)
        : stencil(stencil), patch(patch), is_aligned(stencil.size.x % width == 0) {
        const auto check = [&](auto, auto *grid) { is_aligned &= are_aligned<width>(grid); };
        stencil.reads(check);
        stencil.writes(check);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            row_starts[row] = stencil.index(stencil.own({0, patch.origin.y + row, patch.origin.x}));
        }
    }

    // Gives zeros for cells that do not exist, and for planes after the halo.
    template <bool at_edge>
    __device__ typename Shape::Plane load(int plane) const {
        const Place size = stencil.size, origin = patch.origin;
        typename Shape::Plane loaded = {};
        const bool is_after_halo = plane >= patch.span + Shape::halo_walk;
        if (is_after_halo || (at_edge && !Walk::exists(origin.z + plane, size.z))) return loaded;
        const long long z = at_edge ? Walk::own(origin.z + plane, size.z) : origin.z + plane;
        const long long plane_start = z * (size.y * size.x);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            stencil.reads([&](auto field, auto *grid) {
                const auto *const from = grid + plane_start + row_starts[row];
                if (at_edge && !is_aligned) {
#pragma unroll
                    for (int column = 0; column < width; ++column) {
                        // It differs from `column` where the row wraps around a periodic edge.
                        const long long offset = X::own(origin.x + column, size.x) - X::own(origin.x, size.x);
                        if (patch.existing.has(row, column)) loaded.cells[row][column].*field = from[offset];
                    }
                } else if (!at_edge || patch.existing.has(row, 0)) {
                    load_wide<width>(from, field, loaded.cells[row]);
                }
            });
        }
        return loaded;
    }

    // Leaves out the halo, and what is beyond the grid.
    template <bool at_edge>
    __device__ void store(int plane, const typename Stencil::Result (&results)[rows][width]) const {
        if (plane < 0 || plane >= patch.span) return;
        const long long plane_start = (patch.origin.z + plane) * (stencil.size.y * stencil.size.x);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (!patch.stored.has(row, 0)) continue;
            const long long start = plane_start + row_starts[row];
            stencil.writes([&](auto field, auto *grid) {
                if (at_edge && !is_aligned) {
#pragma unroll
                    for (int column = 0; column < width; ++column) {
                        if (patch.stored.has(row, column)) grid[start + column] = results[row][column].*field;
                    }
                } else {
                    store_wide<width>(grid + start, field, results[row]);
                }
            });
        }
    }
};

MDD_END_NAMESPACE
