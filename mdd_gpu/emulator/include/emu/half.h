// CUDA's __half and __nv_bfloat16, their pairs and their functions, for a compiler that has no CUDA.
// A float has more than twice their digits, so +, -, *, / and sqrt in it round as they would directly.
#ifndef EMU_HALF_H
#define EMU_HALF_H

#include "half_formats.h"
#include "vectors.h"

namespace emu {
enum class EmptyBraces {};  // nvcc finds `h = {}` ambiguous, so it must fail here too
}

#define EMU_HALF_INTEGER(H, T)                                                \
    H(T value) : __x(Format::round(emu::integer_to_odd(value))) {}            \
    operator T() const { return emu::to_whole<T>(Format::widen(__x), emu::Round::rz); }

// H is the number, and H2 a pair of them.
#define EMU_HALF_TYPES(H, H2, fraction)                                                     \
    struct alignas(2) H##_raw { unsigned short x; };                                        \
    struct alignas(4) H2##_raw { unsigned short x, y; };                                    \
    struct alignas(2) H {                                                                   \
        using Format = emu::HalfFormat<fraction>;                                           \
        unsigned short __x;                                                                 \
        H() = default;                                                                      \
        H &operator=(emu::EmptyBraces) = delete;                                            \
        constexpr H(H##_raw raw) : __x(raw.x) {}                                            \
        EMU_HALF_INLINE H(float value) : __x(Format::nearest(value)) {}                     \
        H(double value) : __x(Format::round(value)) {}                                      \
        operator H##_raw() const { return {__x}; }                                          \
        EMU_HALF_INLINE operator float() const { return Format::widen(__x); }               \
        operator bool() const { return (__x & 0x7fff) != 0; }                               \
        operator signed char() const { return emu::to_whole<signed char>(*this, emu::Round::rz); }     \
        operator unsigned char() const { return emu::to_whole<unsigned char>(*this, emu::Round::rz); } \
        operator char() const { return emu::to_whole<char>(*this, emu::Round::rz); }        \
        EMU_HALF_INTEGER(H, short) EMU_HALF_INTEGER(H, unsigned short)                      \
        EMU_HALF_INTEGER(H, int) EMU_HALF_INTEGER(H, unsigned)                              \
        EMU_HALF_INTEGER(H, long) EMU_HALF_INTEGER(H, unsigned long)                        \
        EMU_HALF_INTEGER(H, long long) EMU_HALF_INTEGER(H, unsigned long long)              \
    };                                                                                      \
    struct alignas(4) H2 {                                                                  \
        H x, y;                                                                             \
        H2() = default;                                                                     \
        constexpr H2(H low, H high) : x(low), y(high) {}                                    \
        constexpr H2(H2##_raw raw) : x(H##_raw{raw.x}), y(H##_raw{raw.y}) {}                \
        operator H2##_raw() const { return {x.__x, y.__x}; }                                \
    };

// Conversions. `name` is what CUDA calls the type inside the names of functions.

#define EMU_HALF_ROUNDED(H, name, word, T, mode)                                               \
    inline H __##word##2##name##_##mode(T a) {                                                 \
        return H##_raw{H::Format::round(emu::integer_to_odd(a), emu::Round::mode)};            \
    }                                                                                          \
    inline T __##name##2##word##_##mode(H a) { return emu::to_whole<T>(a, emu::Round::mode); }
#define EMU_HALF_MODE(H, name, mode)                                                                     \
    inline H __float2##name##_##mode(float a) { return H##_raw{H::Format::round(a, emu::Round::mode)}; } \
    EMU_HALF_ROUNDED(H, name, short, short, mode) EMU_HALF_ROUNDED(H, name, ushort, unsigned short, mode) \
    EMU_HALF_ROUNDED(H, name, int, int, mode) EMU_HALF_ROUNDED(H, name, uint, unsigned, mode)            \
    EMU_HALF_ROUNDED(H, name, ll, long long, mode) EMU_HALF_ROUNDED(H, name, ull, unsigned long long, mode)
#define EMU_HALF_CONVERSIONS(H, H2, name)                                                    \
    EMU_HALF_MODE(H, name, rn) EMU_HALF_MODE(H, name, rz)                                    \
    EMU_HALF_MODE(H, name, rd) EMU_HALF_MODE(H, name, ru)                                    \
    EMU_HALF_INLINE H __float2##name(float a) { return a; }                                  \
    inline H __double2##name(double a) { return a; }                                         \
    EMU_HALF_INLINE float __##name##2float(H a) { return a; }                                \
    inline signed char __##name##2char_rz(H a) { return a; }                                 \
    inline unsigned char __##name##2uchar_rz(H a) { return a; }                              \
    inline short __##name##_as_short(H a) { return short(a.__x); }                           \
    inline unsigned short __##name##_as_ushort(H a) { return a.__x; }                        \
    inline H __short_as_##name(short a) { return H##_raw{static_cast<unsigned short>(a)}; }  \
    inline H __ushort_as_##name(unsigned short a) { return H##_raw{a}; }                     \
    inline H2 make_##name##2(H a, H b) { return {a, b}; }                                    \
    inline H2 __halves2##name##2(H a, H b) { return {a, b}; }                                \
    inline H2 __##name##2##name##2(H a) { return {a, a}; }                                   \
    inline H2 __float2##name##2_rn(float a) { return {a, a}; }                               \
    inline H2 __floats2##name##2_rn(float a, float b) { return {a, b}; }                     \
    inline H2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                         \
    inline float2 __##name##22float2(H2 a) { return {a.x, a.y}; }                            \
    inline float __low2float(H2 a) { return a.x; }                                           \
    inline float __high2float(H2 a) { return a.y; }                                          \
    inline H __low2##name(H2 a) { return a.x; }                                              \
    inline H __high2##name(H2 a) { return a.y; }                                             \
    inline H2 __low2##name##2(H2 a) { return {a.x, a.x}; }                                   \
    inline H2 __high2##name##2(H2 a) { return {a.y, a.y}; }                                  \
    inline H2 __lows2##name##2(H2 a, H2 b) { return {a.x, b.x}; }                            \
    inline H2 __highs2##name##2(H2 a, H2 b) { return {a.y, b.y}; }                           \
    inline H2 __lowhigh2highlow(H2 a) { return {a.y, a.x}; }

// Arithmetic. Each function comes for one number and for a pair.

#define EMU_HALF_UNARY(H, H2, one, two, result)        \
    inline H one(H value) {                            \
        const float a = value;                         \
        return result;                                 \
    }                                                  \
    inline H2 two(H2 a) { return {one(a.x), one(a.y)}; }
#define EMU_HALF_BINARY(H, H2, one, two, result)       \
    EMU_HALF_INLINE H one(H left, H right) {           \
        const float a = left, b = right;               \
        return result;                                 \
    }                                                  \
    inline H2 two(H2 a, H2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define EMU_HALF_FUSED(H, H2, one, two, result)                                \
    inline H one(H a, H b, H c) {                                              \
        const float sum = H(emu::sum_to_odd(double(a) * double(b), double(c))); \
        return result;                                                         \
    }                                                                          \
    inline H2 two(H2 a, H2 b, H2 c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }
#define EMU_HALF_STEP(H, H2, name, sign)                                \
    EMU_HALF_BINARY(H, H2, __h##name, __h##name##2, a sign b)           \
    EMU_HALF_BINARY(H, H2, __h##name##_rn, __h##name##2_rn, a sign b)   \
    EMU_HALF_BINARY(H, H2, __h##name##_sat, __h##name##2_sat, emu::in_unit(a sign b))
#define EMU_HALF_TEST(H, H2, name, result)                                                      \
    inline bool __h##name(H left, H right) {                                                    \
        const float a = left, b = right;                                                        \
        return result;                                                                          \
    }                                                                                           \
    inline H2 __h##name##2(H2 a, H2 b) { return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; } \
    inline bool __hb##name##2(H2 a, H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    inline unsigned __h##name##2_mask(H2 a, H2 b) { return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; }
// Those with a u are true for NaN.
#define EMU_HALF_TESTS(H, H2, name, result) \
    EMU_HALF_TEST(H, H2, name, result) EMU_HALF_TEST(H, H2, name##u, result || a != a || b != b)
#define EMU_HALF_MATH(H, H2, name, result) EMU_HALF_UNARY(H, H2, h##name, h2##name, result)

#define EMU_HALF_FUNCTIONS(H, H2)                                                                    \
    EMU_HALF_STEP(H, H2, add, +) EMU_HALF_STEP(H, H2, sub, -) EMU_HALF_STEP(H, H2, mul, *)           \
    EMU_HALF_BINARY(H, H2, __hdiv, __h2div, a / b)                                                   \
    EMU_HALF_BINARY(H, H2, __hmin, __hmin2, emu::lesser(a, b))                                       \
    EMU_HALF_BINARY(H, H2, __hmax, __hmax2, -emu::lesser(-a, -b))                                    \
    EMU_HALF_BINARY(H, H2, __hmin_nan, __hmin2_nan, a != a || b != b ? a + b : emu::lesser(a, b))    \
    EMU_HALF_BINARY(H, H2, __hmax_nan, __hmax2_nan, a != a || b != b ? a + b : -emu::lesser(-a, -b)) \
    EMU_HALF_FUSED(H, H2, __hfma, __hfma2, sum)                                                      \
    EMU_HALF_FUSED(H, H2, __hfma_sat, __hfma2_sat, emu::in_unit(sum))                                \
    EMU_HALF_FUSED(H, H2, __hfma_relu, __hfma2_relu, sum <= 0 ? 0.0f : sum)                          \
    EMU_HALF_UNARY(H, H2, __hneg, __hneg2, -a) EMU_HALF_UNARY(H, H2, __habs, __habs2, fabsf(a))      \
    EMU_HALF_TESTS(H, H2, eq, a == b) EMU_HALF_TESTS(H, H2, ne, a < b || a > b)                      \
    EMU_HALF_TESTS(H, H2, lt, a < b) EMU_HALF_TESTS(H, H2, le, a <= b)                               \
    EMU_HALF_TESTS(H, H2, gt, a > b) EMU_HALF_TESTS(H, H2, ge, a >= b)                               \
    EMU_HALF_MATH(H, H2, ceil, ceilf(a)) EMU_HALF_MATH(H, H2, floor, floorf(a))                      \
    EMU_HALF_MATH(H, H2, rint, nearbyintf(a)) EMU_HALF_MATH(H, H2, trunc, truncf(a))                 \
    EMU_HALF_MATH(H, H2, sqrt, sqrtf(a)) EMU_HALF_MATH(H, H2, rsqrt, 1 / sqrt(double(a)))            \
    EMU_HALF_MATH(H, H2, rcp, 1 / a) EMU_HALF_MATH(H, H2, tanh, tanh(double(a)))                     \
    EMU_HALF_MATH(H, H2, sin, sin(double(a))) EMU_HALF_MATH(H, H2, cos, cos(double(a)))              \
    EMU_HALF_MATH(H, H2, exp, exp(double(a))) EMU_HALF_MATH(H, H2, log, log(double(a)))              \
    EMU_HALF_MATH(H, H2, exp2, exp2(double(a))) EMU_HALF_MATH(H, H2, log2, log2(double(a)))          \
    EMU_HALF_MATH(H, H2, exp10, pow(10.0, double(a))) EMU_HALF_MATH(H, H2, log10, log10(double(a)))  \
    inline bool __hisnan(H a) { return (a.__x & 0x7fffu) > H::Format::infinity; }                    \
    inline H2 __hisnan2(H2 a) { return {float(__hisnan(a.x)), float(__hisnan(a.y))}; }               \
    inline int __hisinf(H a) { return (a.__x & 0x7fffu) != H::Format::infinity ? 0 : a.__x >> 15 ? -1 : 1; } \
    inline H2 __hcmadd(H2 a, H2 b, H2 c) {                                                           \
        return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))}; \
    }

// Operators, on T. `two` ends the names of the functions, and `all` starts those of the tests.

#define EMU_HALF_OPERATOR(T, sign, function)                                   \
    EMU_HALF_INLINE T operator sign(T a, T b) { return function(a, b); }       \
    EMU_HALF_INLINE T &operator sign##=(T &a, T b) { return a = function(a, b); }
#define EMU_HALF_COUNTING(T, sign, function, one)                                     \
    EMU_HALF_INLINE T &operator sign(T &a) { return a = function(a, one); }           \
    EMU_HALF_INLINE T operator sign(T &a, int) {                                      \
        const T old = a;                                                              \
        return a = function(old, one), old;                                           \
    }
#define EMU_HALF_OPERATORS(T, two, all, divide, one)                                             \
    EMU_HALF_OPERATOR(T, +, __hadd##two) EMU_HALF_OPERATOR(T, -, __hsub##two)                    \
    EMU_HALF_OPERATOR(T, *, __hmul##two) EMU_HALF_OPERATOR(T, /, divide)                         \
    EMU_HALF_COUNTING(T, ++, __hadd##two, one) EMU_HALF_COUNTING(T, --, __hsub##two, one)        \
    inline T operator+(T a) { return a; }                                                        \
    inline T operator-(T a) { return __hneg##two(a); }                                           \
    inline bool operator==(T a, T b) { return all##eq##two(a, b); }                              \
    inline bool operator!=(T a, T b) { return all##neu##two(a, b); }                             \
    inline bool operator<(T a, T b) { return all##lt##two(a, b); }                               \
    inline bool operator<=(T a, T b) { return all##le##two(a, b); }                              \
    inline bool operator>(T a, T b) { return all##gt##two(a, b); }                               \
    inline bool operator>=(T a, T b) { return all##ge##two(a, b); }

namespace emu {
inline float in_unit(float a) { return a > 1 ? 1 : a > 0 ? a : 0; }
// A number before NaN, and -0 before +0.
inline float lesser(float a, float b) { return a < b || b != b || (a == b && with_bits_of<int>(a) < 0) ? a : b; }
}  // namespace emu

EMU_HALF_TYPES(__half, __half2, 10)
EMU_HALF_TYPES(__nv_bfloat16, __nv_bfloat162, 7)
EMU_HALF_CONVERSIONS(__half, __half2, half)
EMU_HALF_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
EMU_HALF_FUNCTIONS(__half, __half2)
EMU_HALF_FUNCTIONS(__nv_bfloat16, __nv_bfloat162)

#ifndef __CUDA_NO_HALF_OPERATORS__
EMU_HALF_OPERATORS(__half, , __h, __hdiv, __half(1.0f))
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
EMU_HALF_OPERATORS(__nv_bfloat16, , __h, __hdiv, __nv_bfloat16(1.0f))
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
EMU_HALF_OPERATORS(__half2, 2, __hb, __h2div, __float2half2_rn(1))
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
EMU_HALF_OPERATORS(__nv_bfloat162, 2, __hb, __h2div, __float2bfloat162_rn(1))
#endif

#ifndef CUDA_NO_HALF
using half = __half;
using half2 = __half2;
#endif
using nv_half = __half;
using nv_half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#endif
