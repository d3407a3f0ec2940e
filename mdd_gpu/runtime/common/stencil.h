// What all engines for stencils share: how a stage reads across edges, and what it does to one cell.
// stencil_grid.h explains the terms.
//
// Closures hold each other by value. With a chain of references, gcc leaves them in memory and vectorises nothing.
#pragma once

#include <stdio.h>

#include "stencil_grid.h"

MDD_BEGIN_NAMESPACE

#define MDD_OUT_OF_REACH \
    "a stencil reads an offset that its kernel was not generated for; mdd-gpu sync the edit, and generate again"

// A field as the model's body sees it. `read` fetches a neighbour from wherever the engine keeps it.
template <typename Read, typename Input>
struct Neighbours {
    using Near = typename Input::Near;
    template <bool is_beyond>
    struct Refuse {
        static_assert(!is_beyond, MDD_OUT_OF_REACH);
    };

    Read read;

    MDD_DEVICE Neighbours(const Read &read, Input) : read(read) {}
    MDD_DEVICE_INLINE auto operator()(int x) const { return (*this)(0, 0, x); }
    MDD_DEVICE_INLINE auto operator()(int z, int x) const { return (*this)(z, 0, x); }
    MDD_DEVICE_INLINE auto operator()(int z, int y, int x) const {
        if (!Near::has(z, y, x)) MDD_ABORT(MDD_OUT_OF_REACH);
        return read(Input{}, Offset{z, y, x});
    }
};

// gcc cannot vectorise the load of a bool.
template <typename T>
MDD_DEVICE_INLINE inline T value_of(const T &cell) { return cell; }
MDD_DEVICE_INLINE inline bool value_of(const bool &cell) { return reinterpret_cast<const unsigned char &>(cell) != 0; }

// CUDA's halves do not take `= {}`.
template <typename T>
MDD_DEVICE_INLINE inline T &set_to_zero(T &value) { return value = T{}; }

// The cell of a field that is nearest to a place.
template <typename Field, typename Stencil>
MDD_DEVICE inline Place nearest_cell(const Stencil &stencil, Place at) {
    const Place own = stencil.own(at), n = Field::extents(stencil.size);
    return {mdd_nearest(own.z, 0, n.z - 1), mdd_nearest(own.y, 0, n.y - 1), mdd_nearest(own.x, 0, n.x - 1)};
}

template <typename Edge, typename Stencil, typename T>
MDD_DEVICE inline T beyond_edge(const Stencil &stencil, int step, T inner, Place at, int distance) {
    T given{};
    if constexpr (Edge::number >= 0) given = stencil.edge_value(Number<Edge::number>{}, step, inner, at);
    (void)stencil, (void)step, (void)at;
    return MDD_BEYOND_EDGE(T, Edge::rule, inner, given, distance);
}

// The two edges of one axis of an input.
template <typename Along, typename Input>
struct Crossing {
    using Field = typename Input::Field;
    using Low = typename Along::template Of<typename Input::Edges>::Low;
    using High = typename Along::template Of<typename Input::Edges>::High;
    using Near = typename Along::template Of<typename Input::Near>;
    static constexpr bool is_crossed = Low::is_crossed || High::is_crossed;

    MDD_DEVICE static long long extent(Place size) {
        const Place extents = Field::extents(size);
        return Along::of(extents);
    }
    // Whether the value at a place is made from a cell, and which that is.
    MDD_DEVICE static bool has_source(long long at, long long n) {
        if (Low::is_crossed && at < 0) return Low::shows_a_cell && n > 0;
        return !(High::is_crossed && at >= n) || (High::shows_a_cell && n > 0);
    }
    MDD_DEVICE static long long source(long long at, long long n) { return mdd_source(Low::rule, High::rule, at, n); }

    // The value at a place beyond one edge, whose source holds `inner`. The model's expression sees no place that it
    // could not read.
    template <bool is_low, typename Stencil, typename T>
    MDD_DEVICE static T beyond(const Stencil &stencil, int step, T inner, Place at) {
        const long long along = mdd_nearest(Along::of(at), -Near::below, Along::of(stencil.size) - 1 + Near::above);
        Place seen = nearest_cell<Field>(stencil, at);
        Along::of(seen) = along;
        const int distance = int(is_low ? -along : along - extent(stencil.size) + 1);
        if constexpr ((is_low ? Low::rule : High::rule) == mdd_antisymmetric && (is_low ? Near::below : Near::above + 1) > 1) {
            if (mdd_is_upright(distance, extent(stencil.size))) return inner;
        }
        if constexpr (is_low) return beyond_edge<Low>(stencil, step, inner, seen, distance);
        else return beyond_edge<High>(stencil, step, inner, seen, distance);
    }

    // The same for any place.
    template <typename Stencil, typename T>
    MDD_DEVICE static T value(const Stencil &stencil, int step, T inner, Place at) {
        if (Low::is_crossed && Along::of(at) < 0) return beyond<true>(stencil, step, inner, at);
        if (High::is_crossed && Along::of(at) >= extent(stencil.size)) return beyond<false>(stencil, step, inner, at);
        return inner;
    }
};

// Reads a neighbour that may lie beyond edges. fetch(field, offset) gives a cell that the engine holds. Beyond a
// corner, the edge of a slower axis shows what lies beyond that of a faster one.
template <bool crosses_rows, bool crosses_x, typename Input, typename Stencil, typename Fetch>
MDD_DEVICE_FLAT inline auto read_across(const Stencil &stencil, int step, const Fetch &fetch, Place at, Offset by) {
    using Field = typename Input::Field;
    using Z = Crossing<AlongZ, Input>;
    using Y = Crossing<AlongY, Input>;
    using X = Crossing<AlongX, Input>;
    if constexpr (!crosses_rows || !(Z::is_crossed || Y::is_crossed || (crosses_x && X::is_crossed))) return fetch(Field{}, by);
    const Place n = Field::extents(stencil.size), wanted = at + by;
    const Place source{Z::source(wanted.z, n.z), Y::source(wanted.y, n.y), crosses_x ? X::source(wanted.x, n.x) : wanted.x};
    const bool has_plane = Z::has_source(wanted.z, n.z), has_row = has_plane && Y::has_source(wanted.y, n.y);
    decltype(fetch(Field{}, by)) value{};
    if (has_row && (!crosses_x || X::has_source(wanted.x, n.x))) {
        value = fetch(Field{}, by + Offset{int(source.z - wanted.z), int(source.y - wanted.y), int(source.x - wanted.x)});
    }
    if (crosses_x && has_row) value = X::value(stencil, step, value, {source.z, source.y, wanted.x});
    if (has_plane) value = Y::value(stencil, step, value, {source.z, wanted.y, wanted.x});
    return Z::value(stencil, step, value, wanted);
}

// Whether a cell has the stage's colour, if that has one. `at` is in the grid.
template <typename Stage>
MDD_DEVICE inline bool has_turn(Place at) {
    // The lowest bit is tested as a sign, since gcc cannot vectorise a bit that is taken for a bool.
    return Stage::colour < 0 || int((unsigned(at.z) + unsigned(at.y) + unsigned(at.x) + unsigned(Stage::colour)) << 31) >= 0;
}

// Where the mask has an obstacle, an input with a wall shows that in place of the cell.
template <typename Stage, typename Input, typename Stencil, typename Read>
MDD_DEVICE_FLAT inline auto read_past_walls(const Stencil &stencil, int step, const Read &read, Place at, Offset by) {
    using Wall = typename Input::Edges::Wall;
    auto value = read(Input{}, by);
    if constexpr (Wall::is_crossed) {
        if ((by.z || by.y || by.x) && read(typename Stage::Mask{}, by)) {
            const Place wall = nearest_cell<typename Input::Field>(stencil, at + by);
            value = beyond_edge<Wall>(stencil, step, read(Input{}, Offset{0, 0, 0}), wall, 1);
        }
    }
    (void)stencil, (void)step, (void)at;
    return value;
}

// Does a stage for one cell, which comes with its old values. read(input, offset) gives a neighbour, and
// changes(margins) says whether the cell is within an output's margins.
//
// If it `speculates`, the body runs whether or not its result is kept, which is cheaper than a branch. Otherwise it
// runs only for a cell that changes and `is_needed`.
template <typename Stage, bool speculates, typename Stencil, typename Read, typename Changes>
MDD_DEVICE_FLAT inline void update_cell(const Stencil &stencil, int step, Place at, typename Stencil::Result &cell,
                                   const Read &read, const Changes &changes, bool is_due = true, bool is_needed = true) {
    bool runs = false;
    Stage::Outputs::each([&](auto output) {
        using Output = decltype(output);
        if (Output::starts_as_zero && is_due && has_turn<Stage>(at)) set_to_zero(Output::Field::of(cell));
        runs |= changes(typename Output::Margins{});
    });
    bool is_free = has_turn<Stage>(at);
    if constexpr (!IsSame<typename Stage::Mask, void>::value) {
        if (speculates || (runs && is_free)) is_free &= !read(typename Stage::Mask{}, Offset{0, 0, 0});
    }
    typename Stencil::Result next = cell;
    const auto seen = [&stencil, step, read, at](auto input, Offset by) {
        return read_past_walls<Stage, decltype(input)>(stencil, step, read, at, by);
    };
    if (speculates || (runs && is_free && is_needed)) stencil.update(Stage{}, step, seen, next, at);
    Stage::Outputs::each([&](auto output) {
        using Output = decltype(output);
        if (is_free && changes(typename Output::Margins{})) Output::Field::of(cell) = Output::Field::of(next);
    });
}

// The same, where the engine can fetch any cell that it holds. `at` may lie over a periodic edge. Along the axes
// that it does not cross, no edge is near.
template <typename Stage, bool crosses_rows, bool crosses_x, bool speculates, typename Stencil, typename Fetch>
MDD_DEVICE_FLAT inline void update_fetching(const Stencil &stencil, int step, Place at, typename Stencil::Result &cell,
                                       const Fetch &fetch) {
    const auto read = [&stencil, step, fetch, at](auto input, Offset by) {
        return read_across<crosses_rows, crosses_x, decltype(input)>(stencil, step, fetch, at, by);
    };
    const auto changes = [&](auto margins) {
        using Rows = Box<typename decltype(margins)::Z, typename decltype(margins)::Y, Span<0, 0>>;
        return !crosses_rows || (crosses_x ? stencil.contains(margins, at) : stencil.contains(Rows{}, {at.z, at.y, 0}));
    };
    update_cell<Stage, speculates>(stencil, step, stencil.own(at), cell, read, changes);
}

// One stage for one cell of the arrays themselves. A cell of the other colour is copied, unless they are the same.
// fold(cell) gets the result, if that has a new value of the folded field.
template <typename Stage, bool at_edge, typename Stencil, typename Fold>
MDD_DEVICE_FLAT inline void update_directly(const Stencil &stencil, Place at, [[maybe_unused]] Fold fold) {
    if (Stencil::is_in_place && !has_turn<Stage>(at)) return;
    const auto fetch = [&stencil, at](auto field, Offset by) {
        return value_of(stencil.source_of(field)[field.index(stencil.size, at_edge ? stencil.own(at + by) : at + by)]);
    };
    typename Stencil::Result cell = {};
    Stencil::Loaded::each([&](auto field) {
        if (!at_edge || field.has_cell(stencil.size, at)) field.of(cell) = stencil.source_of(field)[field.index(stencil.size, at)];
    });
    update_fetching<Stage, at_edge, at_edge, /* speculates */ false>(stencil, 0, at, cell, fetch);
    stencil.writes([&](auto field, auto *array) {
        const bool is_set = Stencil::Loaded::template has<decltype(field)> || has_turn<Stage>(at);
        if (is_set && (!at_edge || field.has_cell(stencil.size, at))) array[field.index(stencil.size, at)] = field.of(cell);
    });
    if constexpr (has_fold<Stencil>) {
        if (has_turn<Stage>(at) && (!at_edge || Stencil::Folded::has_cell(stencil.size, at))) fold(cell);
    }
}

MDD_END_NAMESPACE
