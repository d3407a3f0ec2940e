// Operators and geometry for CUDA's vector types, lane by lane. A number beside a vector counts for every lane,
// and is converted to their type. All are templates, and so give way to those of a header such as helper_math.h.
#ifndef MDD_VECTOR_MATH_H
#define MDD_VECTOR_MATH_H

#include "vectors.h"

#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444
#endif
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
// windows.h makes macros of these two names.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

namespace mdd::numbers {

// `kind` is Whole or Real.
template <typename V> struct Vector {};
#define MDD_VECTOR(name, count, kind) \
    template <> struct Vector<name##count> { using Lane = decltype(name##count::x); using Any = int; using kind = int; static constexpr int lanes = count; };
#define MDD_VECTORS(name, kind) MDD_VECTOR(name, 1, kind) MDD_VECTOR(name, 2, kind) MDD_VECTOR(name, 3, kind) MDD_VECTOR(name, 4, kind)
MDD_VECTORS(char, Whole) MDD_VECTORS(uchar, Whole) MDD_VECTORS(short, Whole) MDD_VECTORS(ushort, Whole)
MDD_VECTORS(int, Whole) MDD_VECTORS(uint, Whole) MDD_VECTORS(longlong, Whole) MDD_VECTORS(ulonglong, Whole)
MDD_VECTORS(float, Real) MDD_VECTORS(double, Real)

template <typename V> using Lane = typename Vector<V>::Lane;
template <typename V> using IfWhole = typename Vector<V>::Whole;
template <typename V> using IfReal = typename Vector<V>::Real;
template <typename V> using IfVector = typename Vector<V>::Any;

// An integer vector takes no real number, which would lose its fraction before the operation.
template <typename V, typename S, typename = void> struct Beside {};
template <typename V, typename S> struct Beside<V, S, decltype(void(IfReal<V>()), void(Plain<S>()))> { using type = int; };
template <typename V, typename S> struct Beside<V, S, decltype(void(IfWhole<V>()), void(Plain<S>() % 2))> { using type = int; };
template <typename V, typename S> using IfBeside = typename Beside<V, S>::type;

template <typename V>
MDD_NUMERIC V in_every_lane(Lane<V> value) {
    V all{};
    all.x = value;
    if constexpr (Vector<V>::lanes > 1) all.y = value;
    if constexpr (Vector<V>::lanes > 2) all.z = value;
    if constexpr (Vector<V>::lanes > 3) all.w = value;
    return all;
}

template <typename T> MDD_NUMERIC T lesser(T a, T b) { return b < a || a != a ? b : a; }
template <typename T> MDD_NUMERIC T greater(T a, T b) { return b > a || a != a ? b : a; }

}  // namespace mdd::numbers

// Does `action(lane, ...)` for each lane that V has.
#define MDD_EACH_LANE(action, how)                                          \
    action(x, how);                                                         \
    if constexpr (mdd::numbers::Vector<V>::lanes > 1) action(y, how);       \
    if constexpr (mdd::numbers::Vector<V>::lanes > 2) action(z, how);       \
    if constexpr (mdd::numbers::Vector<V>::lanes > 3) action(w, how);
#define MDD_LANE_INFIX(lane, sign) a.lane = mdd::numbers::Lane<V>(a.lane sign b.lane)
#define MDD_LANE_PREFIX(lane, function) a.lane = mdd::numbers::Lane<V>(function(a.lane))
#define MDD_LANE_CALL(lane, function) a.lane = function(a.lane, b.lane)
#define MDD_LANE_EQUAL(lane, result) result = result && a.lane == b.lane
#define MDD_LANE_PRODUCT(lane, result) result += a.lane * b.lane

#define MDD_VECTOR_OPERATOR(sign, If)                                                                         \
    template <typename V, mdd::numbers::If<V> = 0>                                                            \
    MDD_NUMERIC V operator sign(V a, V b) { MDD_EACH_LANE(MDD_LANE_INFIX, sign) return a; }                   \
    template <typename V, typename S, mdd::numbers::If<V> = 0, mdd::numbers::IfBeside<V, S> = 0>              \
    MDD_NUMERIC V operator sign(V a, S b) { return a sign mdd::numbers::in_every_lane<V>(b); }                \
    template <typename S, typename V, mdd::numbers::If<V> = 0, mdd::numbers::IfBeside<V, S> = 0>              \
    MDD_NUMERIC V operator sign(S a, V b) { return mdd::numbers::in_every_lane<V>(a) sign b; }                \
    template <typename V, typename B, mdd::numbers::If<V> = 0>                                                \
    MDD_NUMERIC auto operator sign##=(V &a, B b) -> decltype(a = a sign b) { return a = a sign b; }
MDD_VECTOR_OPERATOR(+, IfVector) MDD_VECTOR_OPERATOR(-, IfVector)
MDD_VECTOR_OPERATOR(*, IfVector) MDD_VECTOR_OPERATOR(/, IfVector)
MDD_VECTOR_OPERATOR(%, IfWhole) MDD_VECTOR_OPERATOR(&, IfWhole) MDD_VECTOR_OPERATOR(|, IfWhole)
MDD_VECTOR_OPERATOR(^, IfWhole) MDD_VECTOR_OPERATOR(<<, IfWhole) MDD_VECTOR_OPERATOR(>>, IfWhole)

template <typename V, mdd::numbers::IfVector<V> = 0>
MDD_NUMERIC V operator-(V a) { MDD_EACH_LANE(MDD_LANE_PREFIX, -) return a; }
template <typename V, mdd::numbers::IfWhole<V> = 0>
MDD_NUMERIC V operator~(V a) { MDD_EACH_LANE(MDD_LANE_PREFIX, ~) return a; }
template <typename V, mdd::numbers::IfVector<V> = 0>
MDD_NUMERIC bool operator==(V a, V b) { bool same = true; MDD_EACH_LANE(MDD_LANE_EQUAL, same) return same; }
template <typename V, mdd::numbers::IfVector<V> = 0>
MDD_NUMERIC bool operator!=(V a, V b) { return !(a == b); }

#define MDD_VECTOR_CHOICE(name, function, If)      \
    template <typename V, mdd::numbers::If<V> = 0> \
    MDD_NUMERIC V name(V a, V b) { MDD_EACH_LANE(MDD_LANE_CALL, mdd::numbers::function) return a; }
MDD_VECTOR_CHOICE(min, lesser, IfVector) MDD_VECTOR_CHOICE(max, greater, IfVector)
MDD_VECTOR_CHOICE(fminf, lesser, IfReal) MDD_VECTOR_CHOICE(fmaxf, greater, IfReal)

// These name each type, so as to be closer than the templates of math.h, which take any.
#define MDD_VECTOR_UNARY(T, name, function) \
    template <typename V = T> MDD_NUMERIC T name(T given) { V a = given; MDD_EACH_LANE(MDD_LANE_PREFIX, function) return a; }
#define MDD_VECTOR_MATH(T)                                                                        \
    MDD_VECTOR_UNARY(T, abs, fabs) MDD_VECTOR_UNARY(T, fabs, fabs) MDD_VECTOR_UNARY(T, sqrt, sqrt) \
    MDD_VECTOR_UNARY(T, floor, floor) MDD_VECTOR_UNARY(T, ceil, ceil) MDD_VECTOR_UNARY(T, rint, rint)
MDD_VECTOR_MATH(float1) MDD_VECTOR_MATH(float2) MDD_VECTOR_MATH(float3) MDD_VECTOR_MATH(float4)
MDD_VECTOR_MATH(double1) MDD_VECTOR_MATH(double2) MDD_VECTOR_MATH(double3) MDD_VECTOR_MATH(double4)
MDD_VECTOR_UNARY(int1, abs, abs) MDD_VECTOR_UNARY(int2, abs, abs)
MDD_VECTOR_UNARY(int3, abs, abs) MDD_VECTOR_UNARY(int4, abs, abs)

template <typename V, mdd::numbers::IfVector<V> = 0>
MDD_NUMERIC V clamp(V a, V least, V most) { return min(max(a, least), most); }
template <typename V, typename A, typename B, mdd::numbers::IfBeside<V, A> = 0, mdd::numbers::IfBeside<V, B> = 0>
MDD_NUMERIC V clamp(V a, A least, B most) {
    return clamp(a, mdd::numbers::in_every_lane<V>(least), mdd::numbers::in_every_lane<V>(most));
}

// Of small integers, it is an int.
template <typename V, typename T = mdd::numbers::Common<mdd::numbers::Lane<V>, int>>
MDD_NUMERIC T dot(V a, V b) { T sum = 0; MDD_EACH_LANE(MDD_LANE_PRODUCT, sum) return sum; }
template <typename V, mdd::numbers::IfReal<V> = 0>
MDD_NUMERIC mdd::numbers::Lane<V> length(V a) { return sqrt(dot(a, a)); }
template <typename V, mdd::numbers::IfReal<V> = 0>
MDD_NUMERIC mdd::numbers::Lane<V> distance(V a, V b) { return length(a - b); }
template <typename V, mdd::numbers::IfReal<V> = 0>
MDD_NUMERIC V normalize(V a) { return a / length(a); }
template <typename V, mdd::numbers::IfReal<V> = 0>
MDD_NUMERIC V lerp(V a, V b, mdd::numbers::Lane<V> share) { return a + share * (b - a); }
template <typename V, mdd::numbers::IfReal<V> = 0>
MDD_NUMERIC V reflect(V ray, V normal) { return ray - 2 * dot(normal, ray) * normal; }
template <typename V, mdd::numbers::IfReal<V> = 0, typename = char[mdd::numbers::Vector<V>::lanes == 3 ? 1 : -1]>
MDD_NUMERIC V cross(V a, V b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }

#pragma pop_macro("min")
#pragma pop_macro("max")
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif

#endif
