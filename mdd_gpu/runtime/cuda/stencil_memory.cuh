// Where a thread's patch is in global memory, and how it is stored. stencil_registers.cuh explains the terms.
#pragma once

#include <string.h>

#include "pack.cuh"
#include "stencil_patch.cuh"

MDD_BEGIN_NAMESPACE

// A __forceinline__ function of its own, as the emulator's profile would otherwise see an access for each element.
template <typename T, int width>
__device__ __forceinline__ void copy_pack(Pack<T, width> *to, const Pack<T, width> *from) { *to = *from; }

template <typename Member>
struct MemberType;
template <typename T, typename Cell>
struct MemberType<T Cell::*> {
    using Type = T;
};
template <auto member, int... rest>
__device__ typename MemberType<decltype(member)>::Type element_of(Field<member, rest...>);

// The type of a field's cells.
template <typename Field>
using Element = decltype(element_of(Field{}));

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

// For global memory. nvcc splits a plain wide store whose address is too involved for it, but never an intrinsic.
template <int width, typename T, typename Field, typename Cell>
__device__ void store_wide_to_grid(T *to, Field field, const Cell *cells) {
#ifdef __CUDA_ARCH__
    if constexpr (width * sizeof(T) >= sizeof(uint2)) {
        T values[width];
#pragma unroll
        for (int i = 0; i < width; ++i) values[i] = Field::of(cells[i]);
        const auto store_as = [&](auto piece) {
#pragma unroll
            for (int i = 0; i < width; i += sizeof piece / sizeof(T)) {
                memcpy(&piece, values + i, sizeof piece);
                __stwb(reinterpret_cast<decltype(piece) *>(to + i), piece);
            }
        };
        if constexpr (sizeof values == sizeof(uint2)) store_as(uint2{});
        else store_as(uint4{});
    } else
#endif
        store_wide<width>(to, field, cells);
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
    bool is_aligned[2] = {stencil.size.x % width == 0, (stencil.size.x - 1) % width == 0};

    __device__ PatchMemory(const Stencil &stencil, const Patch<Shape> &patch) : stencil(stencil), patch(patch) {
        const auto check = [&](auto field, auto *array) { is_aligned[decltype(field)::short_x] &= are_aligned<width>(array); };
        Stencil::Loaded::each([&](auto field) { check(field, stencil.source_of(field)); });
        stencil.writes(check);
    }

    // Staggered fields cannot all be aligned, so with them even a plain turn has to ask.
    __device__ bool suits_plain_turns() const { return X::shortfall || is_aligned[0]; }
    template <bool at_edge, typename Field>
    __device__ bool is_wide() const { return (!at_edge && !X::shortfall) || is_aligned[Field::short_x]; }

    template <typename Field, typename T>
    __device__ T *patch_in(T *array, long long plane) const {
        const Place extents = Field::extents(stencil.size);
        return array + (patch.indices[Field::short_y][Field::short_x] + plane * (extents.y * extents.x));
    }

    // Calls whole(row, from) for each row of a field that is one wide access, or else single(row, column, from) for
    // each cell. It leaves out those that do not exist, and planes after the halo.
    template <bool at_edge, typename Field, typename Whole, typename Single>
    __device__ void find_sources(int plane, Whole whole, Single single) const {
        const Place size = stencil.size, origin = patch.origin;
        const bool is_after_halo = plane >= patch.span + Shape::halo_walk;
        if (is_after_halo || (at_edge && !Walk::exists(origin.z + plane, size.z - Field::short_z))) return;
        const auto *const first = patch_in<Field>(stencil.source_of(Field{}), at_edge ? Walk::own(origin.z + plane, size.z) - origin.z : plane);
        const auto start_of = [&](int row) { return first + (at_edge ? patch.to_row[row] : row) * (size.x - Field::short_x); };
        const CellSet<width> existing = patch.existing[Field::short_y][Field::short_x];
        if (is_wide<at_edge, Field>()) {
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (!at_edge || existing.has(row, 0)) whole(row, start_of(row));
            }
            return;
        }
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            const int row = i / width, column = i % width;
            if (!at_edge || existing.has(row, column)) single(row, column, start_of(row) + (at_edge ? patch.to_column[column] : column));
        }
    }

    // Leaves out the halo, and what is beyond a field.
    template <bool at_edge>
    __device__ void store(int plane, const typename Stencil::Result (&results)[rows][width]) const {
        if (unsigned(plane) >= unsigned(patch.span)) return;
        constexpr bool is_all_or_none = !at_edge && Shape::halo_y % rows == 0;
        stencil.writes([&](auto field, auto *array) {
            using Field = decltype(field);
            if (at_edge && Field::short_z && patch.origin.z + plane == stencil.size.z - 1) return;
            const CellSet<width> stored = at_edge ? patch.stored[Field::short_y][Field::short_x] : patch.stored[0][0];
            auto *const first = patch_in<Field>(array, plane);
            const auto start_of = [&](int row) { return first + (at_edge ? patch.to_row[row] : row) * (stencil.size.x - Field::short_x); };
            if (is_wide<at_edge, Field>()) {
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    if (stored.has(is_all_or_none ? 0 : row, 0)) store_wide_to_grid<width>(start_of(row), field, results[row]);
                }
                return;
            }
#pragma unroll
            for (int i = 0; i < rows * width; ++i) {
                const int row = i / width, column = i % width;
                if (stored.has(row, at_edge ? column : 0)) start_of(row)[column] = Field::of(results[row][column]);
            }
        });
    }
};

MDD_END_NAMESPACE
