// float16 and bfloat16, which are CUDA's __half and __nv_bfloat16.
//
// An operator on two of a kind rounds to that kind. With any other number, and in the functions of math.h,
// they count as float; CUDA itself leaves those cases ambiguous. All are templates, and so give way to your own.
#ifndef MDD_HALF_H
#define MDD_HALF_H

#include "numbers.h"

// A GPU may fuse CUDA's own * and + into one rounding, which no other platform would repeat.
#pragma push_macro("__CUDA_NO_HALF_OPERATORS__")
#pragma push_macro("__CUDA_NO_BFLOAT16_OPERATORS__")
#undef __CUDA_NO_HALF_OPERATORS__
#undef __CUDA_NO_BFLOAT16_OPERATORS__
#define __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_BFLOAT16_OPERATORS__
#ifdef MDD_HAS_CUDA_TYPES
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#else
#include "emu/half.h"
#endif
#pragma pop_macro("__CUDA_NO_HALF_OPERATORS__")
#pragma pop_macro("__CUDA_NO_BFLOAT16_OPERATORS__")

namespace mdd::numbers {

template <> struct Arithmetic<__half> { using type = float; };
template <> struct Arithmetic<__nv_bfloat16> { using type = float; };

// T, if either operand is a half. Two of a kind have `same`, and all other pairs `mixed`.
template <typename A, typename B, typename T> struct Halves {};
template <typename B, typename T> struct Halves<__half, B, T> { using any = T; using mixed = T; };
template <typename A, typename T> struct Halves<A, __half, T> { using any = T; using mixed = T; };
template <typename B, typename T> struct Halves<__nv_bfloat16, B, T> { using any = T; using mixed = T; };
template <typename A, typename T> struct Halves<A, __nv_bfloat16, T> { using any = T; using mixed = T; };
template <typename T> struct Halves<__half, __nv_bfloat16, T> { using any = T; using mixed = T; };
template <typename T> struct Halves<__nv_bfloat16, __half, T> { using any = T; using mixed = T; };
template <typename T> struct Halves<__half, __half, T> { using any = T; using same = T; };
template <typename T> struct Halves<__nv_bfloat16, __nv_bfloat16, T> { using any = T; using same = T; };

template <typename H> using IfHalf = typename Halves<H, H, int>::same;
template <typename A, typename B> using Mixed = typename Halves<A, B, Common<A, B>>::mixed;
template <typename A, typename B> using WithHalf = typename Halves<A, B, Common<A, B>>::any;

}  // namespace mdd::numbers

// CUDA's __hdiv goes through an approximate reciprocal.
#define MDD_HALF_QUOTIENT(a, b) (float(a) / float(b))

#define MDD_HALF_OPERATOR(sign, function)                                                                  \
    template <typename H, mdd::numbers::IfHalf<H> = 0>                                                     \
    MDD_NUMERIC H operator sign(H a, H b) { return function(a, b); }                                       \
    template <typename A, typename B, typename T = mdd::numbers::Mixed<A, B>>                              \
    MDD_NUMERIC T operator sign(A a, B b) { return T(mdd::numbers::Plain<A>(a)) sign T(mdd::numbers::Plain<B>(b)); } \
    template <typename A, typename B, typename = mdd::numbers::WithHalf<A, B>>                             \
    MDD_NUMERIC A &operator sign##=(A &a, B b) { return a = A(a sign b); }
MDD_HALF_OPERATOR(+, __hadd_rn)
MDD_HALF_OPERATOR(-, __hsub_rn)
MDD_HALF_OPERATOR(*, __hmul_rn)
MDD_HALF_OPERATOR(/, MDD_HALF_QUOTIENT)

#define MDD_HALF_COMPARISON(sign)                                                \
    template <typename A, typename B, typename T = mdd::numbers::WithHalf<A, B>> \
    MDD_NUMERIC bool operator sign(A a, B b) { return T(mdd::numbers::Plain<A>(a)) sign T(mdd::numbers::Plain<B>(b)); }
MDD_HALF_COMPARISON(==) MDD_HALF_COMPARISON(!=) MDD_HALF_COMPARISON(<)
MDD_HALF_COMPARISON(<=) MDD_HALF_COMPARISON(>) MDD_HALF_COMPARISON(>=)

template <typename H, mdd::numbers::IfHalf<H> = 0>
MDD_NUMERIC H operator+(H a) { return a; }
template <typename H, mdd::numbers::IfHalf<H> = 0>
MDD_NUMERIC H operator-(H a) { return __hneg(a); }

#define MDD_HALF_COUNTING(sign, step)                                                      \
    template <typename H, mdd::numbers::IfHalf<H> = 0>                                     \
    MDD_NUMERIC H &operator sign(H &a) { return a += step; }                               \
    template <typename H, mdd::numbers::IfHalf<H> = 0>                                     \
    MDD_NUMERIC H operator sign(H &a, int) { const H old = a; return a += step, old; }
MDD_HALF_COUNTING(++, 1.0f)
MDD_HALF_COUNTING(--, -1.0f)

#define MDD_HALF_UNARY(H, name) template <typename = void> MDD_NUMERIC float name(H a) { return name##f(float(a)); }
// `function` is for two floats or two doubles.
#define MDD_HALF_BINARY(H, name, function, Same)                                       \
    template <typename = void>                                                         \
    MDD_NUMERIC Same name(H a, H b) { return function(float(a), float(b)); }           \
    template <typename B, typename T = mdd::numbers::Mixed<H, B>>                      \
    MDD_NUMERIC T name(H a, B b) { return function(T(float(a)), T(b)); }               \
    template <typename A, typename T = mdd::numbers::Mixed<A, H>>                      \
    MDD_NUMERIC T name(A a, H b) { return function(T(a), T(float(b))); }
#define MDD_HALF_MATH(H)                                                                                     \
    MDD_HALF_UNARY(H, acos) MDD_HALF_UNARY(H, acosh) MDD_HALF_UNARY(H, asin) MDD_HALF_UNARY(H, asinh)        \
    MDD_HALF_UNARY(H, atan) MDD_HALF_UNARY(H, atanh) MDD_HALF_UNARY(H, cbrt) MDD_HALF_UNARY(H, ceil)         \
    MDD_HALF_UNARY(H, cos) MDD_HALF_UNARY(H, cosh) MDD_HALF_UNARY(H, erf) MDD_HALF_UNARY(H, erfc)            \
    MDD_HALF_UNARY(H, exp) MDD_HALF_UNARY(H, exp2) MDD_HALF_UNARY(H, expm1) MDD_HALF_UNARY(H, floor)         \
    MDD_HALF_UNARY(H, lgamma) MDD_HALF_UNARY(H, log) MDD_HALF_UNARY(H, log10) MDD_HALF_UNARY(H, log1p)       \
    MDD_HALF_UNARY(H, log2) MDD_HALF_UNARY(H, logb) MDD_HALF_UNARY(H, nearbyint) MDD_HALF_UNARY(H, rint)     \
    MDD_HALF_UNARY(H, round) MDD_HALF_UNARY(H, sin) MDD_HALF_UNARY(H, sinh) MDD_HALF_UNARY(H, sqrt)          \
    MDD_HALF_UNARY(H, tan) MDD_HALF_UNARY(H, tanh) MDD_HALF_UNARY(H, tgamma) MDD_HALF_UNARY(H, trunc)        \
    MDD_HALF_BINARY(H, atan2, atan2, float) MDD_HALF_BINARY(H, copysign, copysign, H)                        \
    MDD_HALF_BINARY(H, fdim, fdim, float) MDD_HALF_BINARY(H, fmod, fmod, float)                              \
    MDD_HALF_BINARY(H, hypot, hypot, float) MDD_HALF_BINARY(H, pow, pow, float)                              \
    MDD_HALF_BINARY(H, remainder, remainder, float)                                                          \
    MDD_HALF_BINARY(H, fmin, fmin, H) MDD_HALF_BINARY(H, fmax, fmax, H)                                      \
    MDD_HALF_BINARY(H, min, fmin, H) MDD_HALF_BINARY(H, max, fmax, H)                                        \
    template <typename = void> MDD_NUMERIC H abs(H a) { return __habs(a); }                                  \
    template <typename = void> MDD_NUMERIC H fabs(H a) { return __habs(a); }                                 \
    template <typename = void> MDD_NUMERIC bool isnan(H a) { return __hisnan(a); }                           \
    template <typename = void> MDD_NUMERIC bool isinf(H a) { return __hisinf(a) != 0; }                      \
    template <typename = void> MDD_NUMERIC bool isfinite(H a) { return !__hisnan(a) && !__hisinf(a); }       \
    template <typename = void> MDD_NUMERIC bool signbit(H a) { return H##_raw(a).x >> 15; }

// windows.h makes macros of these two names.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
MDD_HALF_MATH(__half)
MDD_HALF_MATH(__nv_bfloat16)
#pragma pop_macro("min")
#pragma pop_macro("max")

#endif
