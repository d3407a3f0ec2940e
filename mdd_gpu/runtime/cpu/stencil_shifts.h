// A row's neighbours along x, made in registers.
//
// With vectors of 64 bytes, each load that is not aligned touches two lines of the cache, and such loads limit a simple
// stencil. So the vectors that are a few cells to the side are shuffled together from aligned ones. They are
// plain arrays here, which the compiler keeps in registers once it has vectorised the loop over their lanes.
#pragma once

#include <type_traits>
#include <utility>

#include "stencil_grid.h"

// clang does not vectorise a loop over those arrays.
#if defined(__AVX512F__) && !defined(__clang__)
#define MDD_SHUFFLES_LINES
#endif

MDD_BEGIN_NAMESPACE

// For `lanes` cells, and a body that reads `reach` cells to either side.
template <typename Cell, int lanes, int reach>
class Shifted {
#ifdef MDD_SHUFFLES_LINES
    static constexpr int held = reach < 4 ? reach : 4;
#else
    static constexpr int held = 0;
#endif
    template <typename Field>
    using Value = std::remove_reference_t<decltype(Field::of(std::declval<Cell &>()))>;
    template <typename Field>
    static constexpr bool suits = held > 0 && sizeof(Value<Field>) >= 4 && sizeof(Value<Field>) * lanes == 64;

public:
    template <typename... Field>
    static constexpr bool suits_any(List<Field...>) { return (suits<Field> || ...); }

    template <typename Field>
    MDD_DEVICE_INLINE static bool has(Field, Offset by) {
        return suits<Field> && by.z == 0 && by.y == 0 && by.x >= -held && by.x <= held;
    }

    template <typename Field>
    MDD_DEVICE_INLINE auto at(Field field, int by, int lane) { return cells_[held + by][field][lane]; }

    // `cells` starts a line of the cache, and those before and after it can be read.
    template <typename Field>
    MDD_DEVICE_INLINE void fill([[maybe_unused]] Field field, [[maybe_unused]] const Value<Field> *cells) {
#ifdef MDD_SHUFFLES_LINES
        if constexpr (suits<Field>) fill(field, cells, std::make_integer_sequence<int, held>{});
#endif
    }

private:
#ifdef MDD_SHUFFLES_LINES
    typedef int Words __attribute__((vector_size(64), may_alias));

    // The compilers' own shuffles would load their operands again and again.
    template <int first>
    MDD_DEVICE_INLINE static void shuffle(void *to, Words low, Words high) {
        Words shuffled;
        asm("valignd {%3, %1, %2, %0|%0, %2, %1, %3}" : "=v"(shuffled) : "v"(low), "v"(high), "n"(first));
        *static_cast<Words *>(to) = shuffled;
    }

    template <typename Field, int... nearer>
    MDD_DEVICE_INLINE void fill(Field field, const Value<Field> *cells, std::integer_sequence<int, nearer...>) {
        constexpr int words = 16 / lanes;  // in a cell
        const Words *const line = reinterpret_cast<const Words *>(cells);
        Words own = line[0];
        asm("" : "+v"(own));
        *reinterpret_cast<Words *>(cells_[held][field]) = own;
        (shuffle<16 - (nearer + 1) * words>(cells_[held - nearer - 1][field], line[-1], own), ...);
        (shuffle<(nearer + 1) * words>(cells_[held + nearer + 1][field], own, line[1]), ...);
    }
#endif

    Cells<Cell, lanes> cells_[2 * held + 1];
};

MDD_END_NAMESPACE
