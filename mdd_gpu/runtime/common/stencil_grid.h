// The grid of a stencil, and the types in which generated code describes a time step on it.
//
// A time step is one or more *stages*: stencils, colours of a red-black stencil, or maps. Each reads its *inputs* and
// writes its *outputs*, which are *fields* of the one grid. The struct that stands before a kernel has, beside Grid:
//
//   Cell, Result       a member for each field that passes from stage to stage; the same, and those only written
//   Fields, Loaded     lists of the fields of a Cell, and of those that a pass starts from
//   Exchanged          for the CPU, a list of those of the latter that it also stores
//   Regions, Stages    lists of the Margins that outputs have, and of the stages
//   source_of(field)   the array that a field is loaded from
//   writes(visit)      calls visit(field, array) for each field that this pass stores
//   update(stage, step, read, next, at)     runs the model's body, which gets a neighbour from read(input, offset)
//   edge_value(number, step, inner, at)     the value that the model gives for an edge
//
// If a reduce follows, the field `Folded` is not stored. Where partials() is not null, the engine combines that field's
// cells with combine(left, right), starting from identity(), and puts a value for each of its parts there.
#pragma once

#include "stencil_rules.h"

MDD_BEGIN_NAMESPACE

// The engines see every grid as having three axes, and walk along z. So the rows of a grid of two axes lie
// along their z, and its y has one cell.
template <typename T>
struct Triple {
    T z, y, x;
    MDD_DEVICE T slowest() const { return z; }
};
using Place = Triple<long long>;
using Offset = Triple<int>;

MDD_DEVICE inline Place grid_size(long long nx) { return {1, 1, nx}; }
MDD_DEVICE inline Place grid_size(long long ny, long long nx) { return {ny, 1, nx}; }
MDD_DEVICE inline Place grid_size(long long nz, long long ny, long long nx) { return {nz, ny, nx}; }

template <typename T>
MDD_DEVICE inline Triple<T> operator+(Triple<T> at, Offset by) { return {at.z + by.z, at.y + by.y, at.x + by.x}; }

MDD_DEVICE inline bool is_inside(long long at, long long n) { return at >= 0 && at < n; }

// For code that treats all axes alike. Each picks its part of a type or of a triple.
struct AlongZ {
    template <typename T> using Of = typename T::Z;
    template <typename T> MDD_DEVICE_INLINE static auto &of(T &triple) { return triple.z; }
};
struct AlongY {
    template <typename T> using Of = typename T::Y;
    template <typename T> MDD_DEVICE_INLINE static auto &of(T &triple) { return triple.y; }
};
struct AlongX {
    template <typename T> using Of = typename T::X;
    template <typename T> MDD_DEVICE_INLINE static auto &of(T &triple) { return triple.x; }
};

template <int value_>
struct Number {
    static constexpr int value = value_;
};

template <int first, int... rest>
struct Largest : Number<first> {};
template <int first, int second, int... rest>
struct Largest<first, second, rest...> : Largest<(first > second ? first : second), rest...> {};

template <typename A, typename B>
struct IsSame : Number<false> {};
template <typename A>
struct IsSame<A, A> : Number<true> {};

template <typename... Item>
struct List {
    static constexpr int count = sizeof...(Item);
    template <typename Wanted>
    static constexpr bool has = (false || ... || bool(IsSame<Wanted, Item>::value));

    template <typename Visit>
    MDD_DEVICE_INLINE static void each([[maybe_unused]] Visit visit) { (visit(Item{}), ...); }
};

// So many cells towards the low side of an axis, and towards the high one.
template <int below_, int above_>
struct Span {
    static constexpr int below = below_, above = above_, reach = below > above ? below : above;
};

template <typename Z_, typename Y_, typename X_>
struct Box {
    using Z = Z_;
    using Y = Y_;
    using X = X_;
    MDD_DEVICE static Offset below() { return {Z::below, Y::below, X::below}; }
    MDD_DEVICE static Offset above() { return {Z::above, Y::above, X::above}; }
};

// The offsets at which a field is read: a box, or in a star only those along the box's axes.
template <bool is_star_, int z0, int z1, int y0, int y1, int x0, int x1>
struct Reach3 : Box<Span<-z0, z1>, Span<-y0, y1>, Span<-x0, x1>> {
    static constexpr bool is_star = is_star_;

    MDD_DEVICE_INLINE static constexpr bool has(int z, int y, int x) {
        const bool is_in_box = z >= z0 && z <= z1 && y >= y0 && y <= y1 && x >= x0 && x <= x1;
        return is_in_box && !(is_star && (z != 0) + (y != 0) + (x != 0) > 1);
    }
};
template <bool is_star, int x0, int x1>
using Reach1 = Reach3<is_star, 0, 0, 0, 0, x0, x1>;
template <bool is_star, int y0, int y1, int x0, int x1>
using Reach2 = Reach3<is_star, y0, y1, 0, 0, x0, x1>;
constexpr bool star = true, box = false;

// A stage changes a field in all cells but so many at each side. `number` is the place in the stencil's Regions.
template <int number_, int z0, int z1, int y0, int y1, int x0, int x1>
struct Margins3 : Box<Span<z0, z1>, Span<y0, y1>, Span<x0, x1>> {
    static constexpr int number = number_;
};
template <int number, int x0, int x1>
using Margins1 = Margins3<number, 0, 0, 0, 0, x0, x1>;
template <int number, int y0, int y1, int x0, int x1>
using Margins2 = Margins3<number, y0, y1, 0, 0, x0, x1>;

// `shortfall` is 1 if a field is staggered along it.
template <bool is_periodic_, int shortfall_ = 0>
struct Axis {
    static constexpr bool is_periodic = is_periodic_;
    static constexpr int shortfall = shortfall_;

    // A tile that reaches over a periodic edge works out the cells there as well. This is the real one.
    MDD_DEVICE static long long own(long long at, long long n) { return is_periodic ? mdd_wrapped(at, n) : at; }
    MDD_DEVICE static bool exists(long long at, long long n) { return is_periodic || is_inside(at, n); }

    template <typename Margin>
    MDD_DEVICE static bool is_within(long long at, long long n) {
        return is_periodic || (at >= Margin::below && at < n - Margin::above);
    }
};
using Bounded = Axis<false>;
using Staggered = Axis<false, 1>;
using Periodic = Axis<true>;

template <typename Z_, typename Y_, typename X_>
struct Grid3 {
    using Z = Z_;
    using Y = Y_;
    using X = X_;
    using Folded = void;
    Place size;

    // The CPU has a copy of the stencil choose a step's arguments. A choice for each cell would not be vectorised.
    void go_to_step(int) {}

    MDD_DEVICE Place own(Place at) const { return {Z::own(at.z, size.z), Y::own(at.y, size.y), X::own(at.x, size.x)}; }
    MDD_DEVICE bool exists(Place at) const {
        return Z::exists(at.z, size.z) && Y::exists(at.y, size.y) && X::exists(at.x, size.x);
    }
    MDD_DEVICE bool contains(Place at) const {
        return is_inside(at.z, size.z) && is_inside(at.y, size.y) && is_inside(at.x, size.x);
    }
    // Whether all fields have a box of cells, so that no edge matters in it.
    MDD_DEVICE bool contains(Place first, Place last) const {
        return contains(first) && contains(last + Offset{Z::shortfall, Y::shortfall, X::shortfall});
    }
    template <typename Margins>
    MDD_DEVICE bool contains(Margins, Place at) const {
        return Z::template is_within<typename Margins::Z>(at.z, size.z) &&
               Y::template is_within<typename Margins::Y>(at.y, size.y) &&
               X::template is_within<typename Margins::X>(at.x, size.x);
    }
};
template <typename X>
using Grid1 = Grid3<Bounded, Bounded, X>;
template <typename Z, typename X>
using Grid2 = Grid3<Z, Bounded, X>;

// Fields that the same stages write have the same `group`. A staggered one lacks the grid's last cell along an axis.
template <auto member, int group_, int short_z_ = 0, int short_y_ = 0, int short_x_ = 0>
struct Field {
    static constexpr int group = group_, short_z = short_z_, short_y = short_y_, short_x = short_x_;

    template <typename Cell>
    MDD_DEVICE_INLINE static auto &of(Cell &cell) { return cell.*member; }

    // These take the size of the grid.
    MDD_DEVICE static Place extents(Place size) { return size + Offset{-short_z, -short_y, -short_x}; }
    MDD_DEVICE static long long index(Place size, Place at) {
        return (at.z * (size.y - short_y) + at.y) * (size.x - short_x) + at.x;
    }
    MDD_DEVICE static bool has_cell(Place size, Place at) {  // of the grid
        return (!short_z || at.z < size.z - 1) && (!short_y || at.y < size.y - 1) && (!short_x || at.x < size.x - 1);
    }
};

template <typename Stencil>
constexpr bool has_fold = !IsSame<typename Stencil::Folded, void>::value;

// `number` says which edge_value it takes. With none, that is 0.
template <mdd_rule rule_, int number_ = -1>
struct Edge {
    static constexpr mdd_rule rule = rule_;
    static constexpr int number = number_;
    static constexpr bool is_crossed = rule != mdd_fixed, shows_a_cell = is_crossed && rule != mdd_constant;
};
using Uncrossed = Edge<mdd_fixed>;
using Clamped = Edge<mdd_clamped>;
using Mirrored = Edge<mdd_mirrored>;
using Symmetric = Edge<mdd_symmetric>;
template <int number = -1> using Constant = Edge<mdd_constant, number>;
template <int number = -1> using Antisymmetric = Edge<mdd_antisymmetric, number>;
template <int number> using Flux = Edge<mdd_flux, number>;
template <int number> using Formula = Edge<mdd_formula, number>;

template <typename Low_ = Uncrossed, typename High_ = Low_>
struct Sides {
    using Low = Low_;
    using High = High_;
};

// `Wall` is for the cells of obstacles.
template <typename Z_ = Sides<>, typename Y_ = Sides<>, typename X_ = Sides<>, typename Wall_ = Uncrossed>
struct Edges3 {
    using Z = Z_;
    using Y = Y_;
    using X = X_;
    using Wall = Wall_;
};
template <typename X, typename Wall = Uncrossed>
using Edges1 = Edges3<Sides<>, Sides<>, X, Wall>;
template <typename Z, typename X, typename Wall = Uncrossed>
using Edges2 = Edges3<Z, Sides<>, X, Wall>;

// The body reads the cells that are `Near`. Those that an engine has to hold include what the edges show.
template <typename Field_, typename Near_, typename Edges_ = Edges3<>, typename Held_ = Near_>
struct Input {
    using Field = Field_;
    using Near = Near_;
    using Edges = Edges_;
    using Held = Held_;
};

template <typename Field_, typename Margins_, bool starts_as_zero_ = false>
struct Output {
    using Field = Field_;
    using Margins = Margins_;
    static constexpr bool starts_as_zero = starts_as_zero_;
};

// A stage adds its Inputs and Outputs, and may have its own Mask and colour. `Reach` is around all that is held.
template <int number_, typename Reach, bool is_harmless_>
struct Stage : Reach {
    static constexpr int number = number_;
    static constexpr bool is_harmless = is_harmless_;  // whether no values can make the update fail
    static constexpr int colour = -1;
    using Mask = void;
};

template <typename... Stage>
struct StageList : List<Stage...> {
    static constexpr bool is_star = (Stage::is_star && ...), is_harmless = (Stage::is_harmless && ...);

    template <typename Along>
    using Sum = Span<(Along::template Of<Stage>::below + ...), (Along::template Of<Stage>::above + ...)>;
    template <typename Along>
    using Most = Span<Largest<Along::template Of<Stage>::below...>::value, Largest<Along::template Of<Stage>::above...>::value>;
    using Reach = Box<Sum<AlongZ>, Sum<AlongY>, Sum<AlongX>>;  // of a whole step
    using Widest = Box<Most<AlongZ>, Most<AlongY>, Most<AlongX>>;
    static constexpr int most_planes = Largest<(Stage::Z::below + 1 + Stage::Z::above)...>::value;
    static constexpr int least_ahead = -Largest<-Stage::Z::above...>::value;
};

// So many cells, with an array for each field.
template <typename Cell, int count>
struct alignas(64) Cells {
    unsigned char bytes[count * sizeof(Cell)];

    template <typename Field>
    MDD_DEVICE auto *operator[](Field) {
        Cell cell;
        const auto offset = reinterpret_cast<char *>(&Field::of(cell)) - reinterpret_cast<char *>(&cell);
        return reinterpret_cast<decltype(&Field::of(cell))>(bytes + offset * count);
    }
};

// The value for one step of a pass. An array would not stay in registers.
template <typename T, typename... Later>
MDD_DEVICE inline T of_step(int step, T first, Later... later) {
    int number = 0;
    ((first = step == ++number ? later : first), ...);
    (void)step, (void)number;
    return first;
}

MDD_END_NAMESPACE
