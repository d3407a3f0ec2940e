// Moves a thread's patch between registers and memory. stencil_registers.cuh explains the terms.
#pragma once

#include "pack.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// A __forceinline__ function of its own, as the emulator's profile would otherwise see an access for each element.
template <typename T, int width>
__device__ __forceinline__ void copy_pack(Pack<T, width> *to, const Pack<T, width> *from) { *to = *from; }

// These two move one field of `width` cells, in accesses of up to 128 bits. The address must be aligned for that.
template <int width, typename T, typename Field, typename Cell>
__device__ void load_wide(const T *from, Field, Cell *cells) {
    Pack<T, width> values;
    copy_pack(&values, reinterpret_cast<const Pack<T, width> *>(from));
#pragma unroll
    for (int i = 0; i < width; ++i) Field::of(cells[i]) = values.items[i];
}

template <int width, typename T, typename Field, typename Cell>
__device__ void store_wide(T *to, Field, const Cell *cells) {
    Pack<T, width> values;
#pragma unroll
    for (int i = 0; i < width; ++i) values.items[i] = Field::of(cells[i]);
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
    // For fields with each shortfall along x. If they are aligned, each row of a patch is one wide access, and lies
    // all inside the field or all outside.
    bool is_aligned[2];

    __device__ PatchMemory(const Stencil &stencil, const Patch<Shape> &patch) : stencil(stencil), patch(patch) {
        for (int shortfall = 0; shortfall < 2; ++shortfall) is_aligned[shortfall] = (stencil.size.x - shortfall) % width == 0;
        const auto check = [&](auto field, auto *array) { is_aligned[decltype(field)::short_x] &= are_aligned<width>(array); };
        Stencil::Loaded::each([&](auto field) { check(field, stencil.source_of(field)); });
        stencil.writes(check);
    }

    // Staggered fields cannot all be aligned, so with them even a tile far from the edges has to ask.
    __device__ bool suits_plain_walk() const { return X::shortfall || is_aligned[0]; }
    template <bool at_edge, typename Field>
    __device__ bool is_wide() const { return (!at_edge && !X::shortfall) || is_aligned[Field::short_x]; }

    template <typename Field>
    __device__ long long start_of(long long z, int row) const {
        const Place own = stencil.own({0, patch.origin.y + row, patch.origin.x});
        return Field::index(stencil.size, {z, own.y, own.x});
    }

    // Gives zeros for cells that do not exist, and for planes after the halo.
    template <bool at_edge>
    __device__ typename Shape::Plane load(int plane) const {
        const Place size = stencil.size, origin = patch.origin;
        typename Shape::Plane loaded = {};
        const bool is_after_halo = plane >= patch.span + Shape::halo_walk;
        if (is_after_halo || (at_edge && !Walk::exists(origin.z + plane, size.z))) return loaded;
        const long long z = at_edge ? Walk::own(origin.z + plane, size.z) : origin.z + plane;
        Stencil::Loaded::each([&](auto field) {
            using Field = decltype(field);
            if (at_edge && Field::short_z && z == size.z - 1) return;
            const CellSet<width> existing = patch.existing[Field::short_y][Field::short_x];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const auto *const from = stencil.source_of(field) + start_of<Field>(z, row);
                if (!is_wide<at_edge, Field>()) {
#pragma unroll
                    for (int column = 0; column < width; ++column) {
                        // It differs from `column` where the row wraps around a periodic edge.
                        const long long offset = X::own(origin.x + column, size.x) - X::own(origin.x, size.x);
                        if (!at_edge || existing.has(row, column)) Field::of(loaded.cells[row][column]) = from[offset];
                    }
                } else if (!at_edge || existing.has(row, 0)) {
                    load_wide<width>(from, field, loaded.cells[row]);
                }
            }
        });
        return loaded;
    }

    // Leaves out the halo, and what is beyond a field.
    template <bool at_edge>
    __device__ void store(int plane, const typename Stencil::Result (&results)[rows][width]) const {
        if (plane < 0 || plane >= patch.span) return;
        const long long z = patch.origin.z + plane;
        stencil.writes([&](auto field, auto *array) {
            using Field = decltype(field);
            if (at_edge && Field::short_z && z == stencil.size.z - 1) return;
            const CellSet<width> stored = at_edge ? patch.stored[Field::short_y][Field::short_x] : patch.stored[0][0];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (!stored.has(row, 0)) continue;
                auto *const to = array + start_of<Field>(z, row);
                if (!is_wide<at_edge, Field>()) {
#pragma unroll
                    for (int column = 0; column < width; ++column) {
                        if (!at_edge || stored.has(row, column)) to[column] = Field::of(results[row][column]);
                    }
                } else {
                    store_wide<width>(to, field, results[row]);
                }
            }
        });
    }
};

MDD_END_NAMESPACE
