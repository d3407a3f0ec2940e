// Brings a thread's patch from global memory, some turns before it is needed. stencil_registers.cuh explains the terms.
//
// From compute capability 8.0 on, the planes are *staged*: copied to a ring in shared memory, asynchronously, so that
// they take no registers while they are under way. A thread reads only what it has copied itself, and so needs no
// barrier. Older cards load the planes into registers, as all do with elements that are too narrow for a copy.
#pragma once

#if __CUDA_ARCH__ >= 800 && !defined(MDD_NO_ASYNC_COPIES)
#include <cuda_pipeline_primitives.h>
#define MDD_IF_ASYNC(...) __VA_ARGS__
#else
#define MDD_IF_ASYNC(...)
#endif

#include "stencil_memory.cuh"

MDD_BEGIN_NAMESPACE

template <typename Field>
constexpr int staged_size = 0 MDD_IF_ASYNC(+ (sizeof(Element<Field>) >= 4 ? sizeof(Element<Field>) : 0));

// Of the fields that come before one in a list, or of them all.
template <typename Last, typename... Field>
__device__ constexpr int staged_sizes(List<Field...>) {
    int sum = 0;
    (void)(... && (!IsSame<Field, Last>::value && (sum += staged_size<Field>, true)));
    return sum;
}

template <int count, typename T>
__device__ void start_copy([[maybe_unused]] T *to, [[maybe_unused]] const T *from) {
    constexpr int piece = count * sizeof(T) > 16 ? 16 / sizeof(T) : count;
#pragma unroll
    for (int i = 0; i < count; i += piece) {
        MDD_IF_ASYNC(__pipeline_memcpy_async(to + i, from + i, piece * sizeof(T)));
    }
}

// Drops the oldest plane of a queue, and adds a new one.
template <typename Plane, int length>
__device__ void push(Plane (&queue)[length], const Plane &newest) {
#pragma unroll
    for (int i = 1; i < length; ++i) queue[i - 1] = queue[i];
    queue[length - 1] = newest;
}

// Given the room, `most_ahead` planes are under way, and else one.
template <typename Shape, int most_ahead>
struct PlaneLoader {
    using Loaded = typename Shape::Stencil::Loaded;
    using Plane = typename Shape::Plane;
    static constexpr int rows = Shape::rows, width = Shape::width, tile_cells = Shape::threads * rows * width;
    static constexpr int slot_bytes = tile_cells * staged_sizes<void>(Loaded{});
    // There are registers for two only in 2D with one stage, and only if the wide elements are staged.
    static constexpr int unstaged_ahead = 1 MDD_IF_ASYNC(+ (Shape::threads_y == 1 && Shape::Stages::count == 1));
    using Unstaged = Plane[unstaged_ahead];

    const PatchMemory<Shape> &memory;
    unsigned char *ring;
    int ahead;
    Unstaged &unstaged;  // oldest first
    int slot = 0;  // of the plane that arrives next

    // Cells that do not exist are never copied. They keep these zeros, or the values of an earlier plane.
    __device__ void start(int first_plane) {
        const Plane zeros = {};
#pragma unroll 1
        for (slot = 0; slot < ahead; ++slot) {
            each_staged_row([&](auto field, int row) { store_wide<width>(place_of(field, row), field, zeros.cells[row]); });
            stage<true>(first_plane + slot);
        }
        slot = 0;
#pragma unroll
        for (int i = 0; i < unstaged_ahead; ++i) unstaged[i] = load<true>(first_plane + i);
    }

    // Gives the planes in their order.
    template <bool at_edge>
    __device__ Plane take(int plane) {
        Plane arrived = unstaged[0];
        MDD_IF_ASYNC(ahead == 1 ? __pipeline_wait_prior(0) : __pipeline_wait_prior(most_ahead - 1));
        each_staged_row([&](auto field, int row) { load_wide<width>(place_of(field, row), field, arrived.cells[row]); });
        stage<at_edge>(plane + ahead);
        slot = slot + 1 == ahead ? 0 : slot + 1;
        push(unstaged, load<at_edge>(plane + unstaged_ahead));
        return arrived;
    }

    // No copy may outlive its block.
    __device__ void finish() const { MDD_IF_ASYNC(__pipeline_wait_prior(0)); }

    template <bool at_edge>
    __device__ void stage(int plane) const {
        Loaded::each([&](auto field) {
            if constexpr (staged_size<decltype(field)> > 0) {
                memory.template find_sources<at_edge, decltype(field)>(
                    plane, [&](int row, auto *from) { start_copy<width>(place_of(field, row), from); },
                    [&](int row, int column, auto *from) { start_copy<1>(place_of(field, row) + column, from); });
            }
        });
        MDD_IF_ASYNC(__pipeline_commit());
    }

    template <bool at_edge>
    __device__ Plane load([[maybe_unused]] int plane) const {
        Plane loaded = {};
        Loaded::each([&](auto field) {
            using Field = decltype(field);
            if constexpr (staged_size<Field> == 0) {
                memory.template find_sources<at_edge, Field>(
                    plane, [&](int row, auto *from) { load_wide<width>(from, field, loaded.cells[row]); },
                    [&](int row, int column, auto *from) { Field::of(loaded.cells[row][column]) = *from; });
            }
        });
        return loaded;
    }

    template <typename Visit>
    __device__ static void each_staged_row(Visit visit) {
        Loaded::each([&](auto field) {
            if constexpr (staged_size<decltype(field)> > 0) {
#pragma unroll
                for (int row = 0; row < rows; ++row) visit(field, row);
            }
        });
    }

    // The rows of neighbouring threads lie side by side, and so in different banks.
    template <typename Field>
    __device__ Element<Field> *place_of(Field, int row) const {
        constexpr int before = tile_cells * staged_sizes<Field>(Loaded{});
        return reinterpret_cast<Element<Field> *>(ring + slot * slot_bytes + before) + (row * Shape::threads + int(threadIdx.x)) * width;
    }
};

MDD_END_NAMESPACE

#undef MDD_IF_ASYNC
