// What CUDA adds to the C math library, and its intrinsics. The fast ones are computed at full precision.
// Written by mdd-gpu's scripts/generate_builtins.py.
//
// C libraries and programs may have functions of these names. As templates, ours give way to theirs.
#pragma once

#include <fenv.h>

namespace emu {

template <typename To, typename From>
To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <typename Integer>
Integer saturated(double whole) {
    constexpr Integer least = Integer(-1) < 0 ? Integer(1ULL << (8 * sizeof(Integer) - 1)) : 0, most = ~least;
    return whole <= double(least) ? least : whole >= double(most) ? most : Integer(whole);
}

// What is volatile is worked out between the two changes of mode, and not by the compiler.
template <typename Operation, typename... Operands>
auto rounded(int mode, Operation operation, volatile Operands... operands) {
    const int usual = fegetround();
    fesetround(mode);
    const volatile auto result = operation(operands...);
    fesetround(usual);
    return result;
}

// Exact at whole and half turns.
inline double sin_pi(double x) {
    const double whole = rint(x), value = sin(3.141592653589793 * (x - whole));
    if (value == 0) return copysign(0.0, x);
    return fmod(whole, 2.0) == 0 ? value : -value;
}

inline double cos_pi(double x) {
    const double value = sin_pi(0.5 - fabs(fmod(x, 2.0)));
    return value == 0 ? 0.0 : value;
}

// exp(x * x) * erfc(x), with a correction for the square's rounding. Where erfc underflows, its asymptotic series.
inline double scaled_erfc(double x) {
    if (x < -27) return INFINITY;
    const double square = x * x;
    if (x < 26) {
        const double value = exp(square) * erfc(x);
        return isinf(value) ? value : fma(value, fma(x, x, -square), value);
    }
    double sum = 1;
    for (int k = 8; k > 0; --k) sum = 1 - sum * (k - 0.5) / square;
    return sum * 0.5641895835477563 / x;
}

// The tail is so steep that the rounding of x / sqrt(2) needs a correction.
inline double normal_cdf(double x) {
    const double t = -x * 0.7071067811865476;
    if (!(fabs(x) < 40)) return erfc(t) / 2;
    const double lost = fma(-x, 0.7071067811865476, -t) + x * 4.833646656726457e-17;
    return erfc(t) / 2 - lost * 0.5641895835477563 * exp(-t * t);
}

// For y from -0.5 to 0.5, by Newton's method.
inline double inverse_erf_of_middle(double y) {
    double x = 0.886226925452758 * y * (1 + y * y * (0.2618 + 0.17 * y * y));
    for (int step = 0; step < 3 && y != 0; ++step) x -= (erf(x) - y) * 0.886226925452758 * exp(x * x);
    return x;
}

// For y up to 0.5, by Newton's method on the logarithm, which is nearly a parabola.
inline double inverse_erfc_of_tail(double y) {
    if (y == 0) return INFINITY;
    const double depth = -log(y);
    double x = sqrt(depth - log(1 + 3 * depth) / 2 + 0.1);
    for (int step = 0; step < 4; ++step) {
        const double scaled = scaled_erfc(x);
        x += (x < 20 ? log(erfc(x) / y) : log(scaled) + fma(-x, x, depth)) * scaled * 0.886226925452758;
    }
    return x;
}

inline double inverse_erf(double y) {
    return fabs(y) <= 0.5 ? inverse_erf_of_middle(y) : copysign(inverse_erfc_of_tail(1 - fabs(y)), y);
}

inline double inverse_erfc(double y) {
    if (y < 0.5) return inverse_erfc_of_tail(y);
    return y > 1.5 ? -inverse_erfc_of_tail(2 - y) : inverse_erf_of_middle(1 - y);
}

// Of order 0 or 1, for x from 0 on: the power series, and from 20 on the asymptotic one. Both from their small ends.
inline double bessel_i(int order, double x) {
    double sum = 1;
    if (x < 20) {
        for (int k = 40; k > 0; --k) sum = 1 + sum * x / (4 * k * (k + order)) * x;
        return order ? sum * x / 2 : sum;
    }
    if (isinf(x)) return x;
    for (int k = 30; k > 0; --k) sum = 1 + sum * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    const double half_way = exp(x / 2);
    return half_way * (sum * 0.3989422804014327 / sqrt(fmin(x, 1e300))) * half_way;
}

}  // namespace emu

template <typename = void>
float rsqrtf(float x) { return (float)(1 / sqrt((double)x)); }
template <typename = void>
float rsqrt(float x) { return (float)(1 / sqrt((double)x)); }
template <typename T>
double rsqrt(T x) { return (double)(1 / sqrt((double)x)); }
template <typename = void>
float rcbrtf(float x) { return (float)(1 / cbrt((double)x)); }
template <typename = void>
float rcbrt(float x) { return (float)(1 / cbrt((double)x)); }
template <typename T>
double rcbrt(T x) { return (double)(1 / cbrt((double)x)); }
template <typename = void>
float exp10f(float x) { return (float)(pow(10.0, (double)x)); }
template <typename = void>
float exp10(float x) { return (float)(pow(10.0, (double)x)); }
template <typename T>
double exp10(T x) { return (double)(pow(10.0, (double)x)); }
template <typename = void>
float sinpif(float x) { return (float)(emu::sin_pi(x)); }
template <typename = void>
float sinpi(float x) { return (float)(emu::sin_pi(x)); }
template <typename T>
double sinpi(T x) { return (double)(emu::sin_pi(x)); }
template <typename = void>
float cospif(float x) { return (float)(emu::cos_pi(x)); }
template <typename = void>
float cospi(float x) { return (float)(emu::cos_pi(x)); }
template <typename T>
double cospi(T x) { return (double)(emu::cos_pi(x)); }
template <typename = void>
float erfinvf(float x) { return (float)(emu::inverse_erf(x)); }
template <typename = void>
float erfinv(float x) { return (float)(emu::inverse_erf(x)); }
template <typename T>
double erfinv(T x) { return (double)(emu::inverse_erf(x)); }
template <typename = void>
float erfcinvf(float x) { return (float)(emu::inverse_erfc(x)); }
template <typename = void>
float erfcinv(float x) { return (float)(emu::inverse_erfc(x)); }
template <typename T>
double erfcinv(T x) { return (double)(emu::inverse_erfc(x)); }
template <typename = void>
float erfcxf(float x) { return (float)(emu::scaled_erfc(x)); }
template <typename = void>
float erfcx(float x) { return (float)(emu::scaled_erfc(x)); }
template <typename T>
double erfcx(T x) { return (double)(emu::scaled_erfc(x)); }
template <typename = void>
float normcdff(float x) { return (float)(emu::normal_cdf(x)); }
template <typename = void>
float normcdf(float x) { return (float)(emu::normal_cdf(x)); }
template <typename T>
double normcdf(T x) { return (double)(emu::normal_cdf(x)); }
template <typename = void>
float normcdfinvf(float x) { return (float)(0 - 1.4142135623730951 * emu::inverse_erfc(2.0 * x)); }
template <typename = void>
float normcdfinv(float x) { return (float)(0 - 1.4142135623730951 * emu::inverse_erfc(2.0 * x)); }
template <typename T>
double normcdfinv(T x) { return (double)(0 - 1.4142135623730951 * emu::inverse_erfc(2.0 * x)); }
template <typename = void>
float cyl_bessel_i0f(float x) { return (float)(emu::bessel_i(0, fabs(x))); }
template <typename = void>
float cyl_bessel_i0(float x) { return (float)(emu::bessel_i(0, fabs(x))); }
template <typename = void>
double cyl_bessel_i0(double x) { return (double)(emu::bessel_i(0, fabs(x))); }
template <typename = void>
float cyl_bessel_i1f(float x) { return (float)(copysign(emu::bessel_i(1, fabs(x)), (double)x)); }
template <typename = void>
float cyl_bessel_i1(float x) { return (float)(copysign(emu::bessel_i(1, fabs(x)), (double)x)); }
template <typename = void>
double cyl_bessel_i1(double x) { return (double)(copysign(emu::bessel_i(1, fabs(x)), (double)x)); }
template <typename = void>
float j0f(float x) { return (float)::j0((double)x); }
template <typename = void>
float j0(float x) { return (float)::j0((double)x); }
template <typename = void>
float j1f(float x) { return (float)::j1((double)x); }
template <typename = void>
float j1(float x) { return (float)::j1((double)x); }
template <typename = void>
float jnf(int n, float x) { return (float)::jn(n, (double)x); }
template <typename = void>
float jn(int n, float x) { return (float)::jn(n, (double)x); }
template <typename = void>
float y0f(float x) { return (float)::y0((double)x); }
template <typename = void>
float y0(float x) { return (float)::y0((double)x); }
template <typename = void>
float y1f(float x) { return (float)::y1((double)x); }
template <typename = void>
float y1(float x) { return (float)::y1((double)x); }
template <typename = void>
float ynf(int n, float x) { return (float)::yn(n, (double)x); }
template <typename = void>
float yn(int n, float x) { return (float)::yn(n, (double)x); }
template <typename = void>
void sincosf(float x, float *sine, float *cosine) {
    *sine = sin(x);
    *cosine = cos(x);
}
template <typename = void>
void sincos(float x, float *sine, float *cosine) {
    *sine = sin(x);
    *cosine = cos(x);
}
template <typename = void>
void sincos(double x, double *sine, double *cosine) {
    *sine = sin(x);
    *cosine = cos(x);
}
template <typename = void>
void sincospif(float x, float *sine, float *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}
template <typename = void>
void sincospi(float x, float *sine, float *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}
template <typename = void>
void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}
template <typename = void>
float rhypotf(float x, float y) { return (float)(1 / hypot((double)x, (double)y)); }
template <typename = void>
double rhypot(double x, double y) { return (double)(1 / hypot((double)x, (double)y)); }
template <typename = void>
float norm3df(float x, float y, float z) { return (float)hypot(hypot((double)x, (double)y), (double)z); }
template <typename = void>
double norm3d(double x, double y, double z) { return (double)hypot(hypot((double)x, (double)y), (double)z); }
template <typename = void>
float rnorm3df(float x, float y, float z) { return (float)(1 / hypot(hypot((double)x, (double)y), (double)z)); }
template <typename = void>
double rnorm3d(double x, double y, double z) { return (double)(1 / hypot(hypot((double)x, (double)y), (double)z)); }
template <typename = void>
float norm4df(float x, float y, float z, float w) {
    return (float)hypot(hypot((double)x, (double)y), hypot((double)z, (double)w));
}
template <typename = void>
double norm4d(double x, double y, double z, double w) {
    return (double)hypot(hypot((double)x, (double)y), hypot((double)z, (double)w));
}
template <typename = void>
float rnorm4df(float x, float y, float z, float w) {
    return (float)(1 / hypot(hypot((double)x, (double)y), hypot((double)z, (double)w)));
}
template <typename = void>
double rnorm4d(double x, double y, double z, double w) {
    return (double)(1 / hypot(hypot((double)x, (double)y), hypot((double)z, (double)w)));
}
template <typename = void>
float normf(int n, const float *p) {
    double length = 0;
    for (int k = 0; k < n; ++k) length = hypot(length, (double)p[k]);
    return (float)length;
}
template <typename = void>
double norm(int n, const double *p) {
    double length = 0;
    for (int k = 0; k < n; ++k) length = hypot(length, (double)p[k]);
    return (double)length;
}
template <typename = void>
float rnormf(int n, const float *p) {
    double length = 0;
    for (int k = 0; k < n; ++k) length = hypot(length, (double)p[k]);
    return (float)(1 / length);
}
template <typename = void>
double rnorm(int n, const double *p) {
    double length = 0;
    for (int k = 0; k < n; ++k) length = hypot(length, (double)p[k]);
    return (double)(1 / length);
}
template <typename = void>
float fdividef(float x, float y) { return x / y; }
template <typename = void>
double fdivide(double x, double y) { return x / y; }
#define __expf(...) ::expf(__VA_ARGS__)
#define __exp10f(...) ::exp10f(__VA_ARGS__)
#define __logf(...) ::logf(__VA_ARGS__)
#define __log2f(...) ::log2f(__VA_ARGS__)
#define __log10f(...) ::log10f(__VA_ARGS__)
#define __sinf(...) ::sinf(__VA_ARGS__)
#define __cosf(...) ::cosf(__VA_ARGS__)
#define __tanf(...) ::tanf(__VA_ARGS__)
#define __tanhf(...) ::tanhf(__VA_ARGS__)
#define __powf(...) ::powf(__VA_ARGS__)
#define __sincosf(...) ::sincosf(__VA_ARGS__)
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline int min(int a, int b) { return b < a ? b : a; }
inline unsigned min(unsigned a, unsigned b) { return b < a ? b : a; }
inline unsigned min(int a, unsigned b) { return (unsigned)b < (unsigned)a ? (unsigned)b : (unsigned)a; }
inline unsigned min(unsigned a, int b) { return (unsigned)b < (unsigned)a ? (unsigned)b : (unsigned)a; }
inline long min(long a, long b) { return b < a ? b : a; }
inline unsigned long min(unsigned long a, unsigned long b) { return b < a ? b : a; }
inline unsigned long min(long a, unsigned long b) {
    return (unsigned long)b < (unsigned long)a ? (unsigned long)b : (unsigned long)a;
}
inline unsigned long min(unsigned long a, long b) {
    return (unsigned long)b < (unsigned long)a ? (unsigned long)b : (unsigned long)a;
}
inline long long min(long long a, long long b) { return b < a ? b : a; }
inline unsigned long long min(unsigned long long a, unsigned long long b) { return b < a ? b : a; }
inline unsigned long long min(long long a, unsigned long long b) {
    return (unsigned long long)b < (unsigned long long)a ? (unsigned long long)b : (unsigned long long)a;
}
inline unsigned long long min(unsigned long long a, long long b) {
    return (unsigned long long)b < (unsigned long long)a ? (unsigned long long)b : (unsigned long long)a;
}
inline float min(float a, float b) { return fmin((float)a, (float)b); }
inline double min(double a, double b) { return fmin((double)a, (double)b); }
inline double min(float a, double b) { return fmin((double)a, (double)b); }
inline double min(double a, float b) { return fmin((double)a, (double)b); }
template <typename = void>
unsigned umin(unsigned a, unsigned b) { return min(a, b); }
template <typename = void>
long long llmin(long long a, long long b) { return min(a, b); }
template <typename = void>
unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline int max(int a, int b) { return b > a ? b : a; }
inline unsigned max(unsigned a, unsigned b) { return b > a ? b : a; }
inline unsigned max(int a, unsigned b) { return (unsigned)b > (unsigned)a ? (unsigned)b : (unsigned)a; }
inline unsigned max(unsigned a, int b) { return (unsigned)b > (unsigned)a ? (unsigned)b : (unsigned)a; }
inline long max(long a, long b) { return b > a ? b : a; }
inline unsigned long max(unsigned long a, unsigned long b) { return b > a ? b : a; }
inline unsigned long max(long a, unsigned long b) {
    return (unsigned long)b > (unsigned long)a ? (unsigned long)b : (unsigned long)a;
}
inline unsigned long max(unsigned long a, long b) {
    return (unsigned long)b > (unsigned long)a ? (unsigned long)b : (unsigned long)a;
}
inline long long max(long long a, long long b) { return b > a ? b : a; }
inline unsigned long long max(unsigned long long a, unsigned long long b) { return b > a ? b : a; }
inline unsigned long long max(long long a, unsigned long long b) {
    return (unsigned long long)b > (unsigned long long)a ? (unsigned long long)b : (unsigned long long)a;
}
inline unsigned long long max(unsigned long long a, long long b) {
    return (unsigned long long)b > (unsigned long long)a ? (unsigned long long)b : (unsigned long long)a;
}
inline float max(float a, float b) { return fmax((float)a, (float)b); }
inline double max(double a, double b) { return fmax((double)a, (double)b); }
inline double max(float a, double b) { return fmax((double)a, (double)b); }
inline double max(double a, float b) { return fmax((double)a, (double)b); }
template <typename = void>
unsigned umax(unsigned a, unsigned b) { return max(a, b); }
template <typename = void>
long long llmax(long long a, long long b) { return max(a, b); }
template <typename = void>
unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    const int step = offset > 0 ? 1 : -1;
    for (unsigned bit = base; bit < 32; bit += step) {
        if (mask >> bit & 1 && (offset -= step) == 0) return bit;
    }
    return ~0u;
}
inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit += 1) reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit += 1) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned short __nv_bswap16(unsigned short x) {
    unsigned short reversed = 0;
    for (int bit = 0; bit < 16; bit += 8) reversed |= (x >> bit & 255) << (8 - bit);
    return reversed;
}
inline unsigned __nv_bswap32(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit += 8) reversed |= (x >> bit & 255) << (24 - bit);
    return reversed;
}
inline unsigned long long __nv_bswap64(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit += 8) reversed |= (x >> bit & 255) << (56 - bit);
    return reversed;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int k = 0; k < 4; ++k) result |= (unsigned)(bytes >> 8 * (selector >> 4 * k & 7) & 0xff) << 8 * k;
    return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (unsigned)(((unsigned long long)high << 32 | low) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return (unsigned)(((unsigned long long)high << 32 | low) << min(shift, 32u) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (unsigned)(((unsigned long long)high << 32 | low) >> (shift & 31));
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return (unsigned)(((unsigned long long)high << 32 | low) >> min(shift, 32u));
}
inline int __mul24(int a, int b) {
    return (int)((unsigned)((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8));
}
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return (int)((long long)a * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned)((unsigned long long)a * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return (long long)((__int128_t)a * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((__uint128_t)a * b >> 64);
}
inline int __hadd(int a, int b) { return (int)(((long long)a + b) >> 1); }
inline int __rhadd(int a, int b) { return (int)(((long long)a + b + 1) >> 1); }
inline unsigned __sad(int a, int b, unsigned c) { return (unsigned)max(a, b) - min(a, b) + c; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (unsigned)(((long long)a + b) >> 1); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (unsigned)(((long long)a + b + 1) >> 1); }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (unsigned)max(a, b) - min(a, b) + c; }
inline int __float_as_int(float x) { return emu::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return emu::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return emu::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return emu::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return emu::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return emu::bit_cast<double>(x); }
inline int __double2hiint(double x) { return (int)(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return (int)__double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((long long)((unsigned long long)high << 32 | (unsigned)low));
}
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float a) { return 1 / a; }
inline float __fsqrt_rn(float a) { return sqrt(a); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __drcp_rn(double a) { return 1 / a; }
inline double __dsqrt_rn(double a) { return sqrt(a); }
inline float __fmaf_rn(float a, float b, float c) { return fma(a, b, c); }
inline float __fmaf_ieee_rn(float a, float b, float c) { return fma(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __double2float_rn(double a) { return float(a); }
inline float __int2float_rn(int a) { return a ? float(a) : 0; }
inline int __float2int_rn(float x) { return x != x ? 0 : emu::saturated<int>(rint(x)); }
inline float __uint2float_rn(unsigned a) { return a ? float(a) : 0; }
inline unsigned __float2uint_rn(float x) { return x != x ? 0 : emu::saturated<unsigned>(rint(x)); }
inline float __ll2float_rn(long long a) { return a ? float(a) : 0; }
inline long long __float2ll_rn(float x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(rint(x));
}
inline float __ull2float_rn(unsigned long long a) { return a ? float(a) : 0; }
inline unsigned long long __float2ull_rn(float x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(rint(x));
}
inline double __int2double_rn(int a) { return a ? double(a) : 0; }
inline int __double2int_rn(double x) { return x != x ? (int)(1ULL << 31) : emu::saturated<int>(rint(x)); }
inline double __uint2double_rn(unsigned a) { return a ? double(a) : 0; }
inline unsigned __double2uint_rn(double x) {
    return x != x ? (unsigned)(1ULL << 31) : emu::saturated<unsigned>(rint(x));
}
inline double __ll2double_rn(long long a) { return a ? double(a) : 0; }
inline long long __double2ll_rn(double x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(rint(x));
}
inline double __ull2double_rn(unsigned long long a) { return a ? double(a) : 0; }
inline unsigned long long __double2ull_rn(double x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(rint(x));
}
inline float __fadd_rz(float a, float b) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b) { return a + b; }, a, b);
}
inline float __fsub_rz(float a, float b) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b) { return a - b; }, a, b);
}
inline float __fmul_rz(float a, float b) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b) { return a * b; }, a, b);
}
inline float __fdiv_rz(float a, float b) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b) { return a / b; }, a, b);
}
inline float __frcp_rz(float a) { return emu::rounded(FE_TOWARDZERO, [](float a) { return 1 / a; }, a); }
inline float __fsqrt_rz(float a) { return emu::rounded(FE_TOWARDZERO, [](float a) { return sqrt(a); }, a); }
inline double __dadd_rz(double a, double b) {
    return emu::rounded(FE_TOWARDZERO, [](double a, double b) { return a + b; }, a, b);
}
inline double __dsub_rz(double a, double b) {
    return emu::rounded(FE_TOWARDZERO, [](double a, double b) { return a - b; }, a, b);
}
inline double __dmul_rz(double a, double b) {
    return emu::rounded(FE_TOWARDZERO, [](double a, double b) { return a * b; }, a, b);
}
inline double __ddiv_rz(double a, double b) {
    return emu::rounded(FE_TOWARDZERO, [](double a, double b) { return a / b; }, a, b);
}
inline double __drcp_rz(double a) { return emu::rounded(FE_TOWARDZERO, [](double a) { return 1 / a; }, a); }
inline double __dsqrt_rz(double a) { return emu::rounded(FE_TOWARDZERO, [](double a) { return sqrt(a); }, a); }
inline float __fmaf_rz(float a, float b, float c) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline float __fmaf_ieee_rz(float a, float b, float c) {
    return emu::rounded(FE_TOWARDZERO, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline double __fma_rz(double a, double b, double c) {
    return emu::rounded(FE_TOWARDZERO, [](double a, double b, double c) { return fma(a, b, c); }, a, b, c);
}
inline float __double2float_rz(double a) { return emu::rounded(FE_TOWARDZERO, [](double a) { return float(a); }, a); }
inline float __int2float_rz(int a) { return emu::rounded(FE_TOWARDZERO, [](int a) { return a ? float(a) : 0; }, a); }
inline int __float2int_rz(float x) { return x != x ? 0 : emu::saturated<int>(trunc(x)); }
inline float __uint2float_rz(unsigned a) {
    return emu::rounded(FE_TOWARDZERO, [](unsigned a) { return a ? float(a) : 0; }, a);
}
inline unsigned __float2uint_rz(float x) { return x != x ? 0 : emu::saturated<unsigned>(trunc(x)); }
inline float __ll2float_rz(long long a) {
    return emu::rounded(FE_TOWARDZERO, [](long long a) { return a ? float(a) : 0; }, a);
}
inline long long __float2ll_rz(float x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(trunc(x));
}
inline float __ull2float_rz(unsigned long long a) {
    return emu::rounded(FE_TOWARDZERO, [](unsigned long long a) { return a ? float(a) : 0; }, a);
}
inline unsigned long long __float2ull_rz(float x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(trunc(x));
}
inline int __double2int_rz(double x) { return x != x ? (int)(1ULL << 31) : emu::saturated<int>(trunc(x)); }
inline unsigned __double2uint_rz(double x) {
    return x != x ? (unsigned)(1ULL << 31) : emu::saturated<unsigned>(trunc(x));
}
inline double __ll2double_rz(long long a) {
    return emu::rounded(FE_TOWARDZERO, [](long long a) { return a ? double(a) : 0; }, a);
}
inline long long __double2ll_rz(double x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(trunc(x));
}
inline double __ull2double_rz(unsigned long long a) {
    return emu::rounded(FE_TOWARDZERO, [](unsigned long long a) { return a ? double(a) : 0; }, a);
}
inline unsigned long long __double2ull_rz(double x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(trunc(x));
}
inline float __fadd_ru(float a, float b) {
    return emu::rounded(FE_UPWARD, [](float a, float b) { return a + b; }, a, b);
}
inline float __fsub_ru(float a, float b) {
    return emu::rounded(FE_UPWARD, [](float a, float b) { return a - b; }, a, b);
}
inline float __fmul_ru(float a, float b) {
    return emu::rounded(FE_UPWARD, [](float a, float b) { return a * b; }, a, b);
}
inline float __fdiv_ru(float a, float b) {
    return emu::rounded(FE_UPWARD, [](float a, float b) { return a / b; }, a, b);
}
inline float __frcp_ru(float a) { return emu::rounded(FE_UPWARD, [](float a) { return 1 / a; }, a); }
inline float __fsqrt_ru(float a) { return emu::rounded(FE_UPWARD, [](float a) { return sqrt(a); }, a); }
inline double __dadd_ru(double a, double b) {
    return emu::rounded(FE_UPWARD, [](double a, double b) { return a + b; }, a, b);
}
inline double __dsub_ru(double a, double b) {
    return emu::rounded(FE_UPWARD, [](double a, double b) { return a - b; }, a, b);
}
inline double __dmul_ru(double a, double b) {
    return emu::rounded(FE_UPWARD, [](double a, double b) { return a * b; }, a, b);
}
inline double __ddiv_ru(double a, double b) {
    return emu::rounded(FE_UPWARD, [](double a, double b) { return a / b; }, a, b);
}
inline double __drcp_ru(double a) { return emu::rounded(FE_UPWARD, [](double a) { return 1 / a; }, a); }
inline double __dsqrt_ru(double a) { return emu::rounded(FE_UPWARD, [](double a) { return sqrt(a); }, a); }
inline float __fmaf_ru(float a, float b, float c) {
    return emu::rounded(FE_UPWARD, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline float __fmaf_ieee_ru(float a, float b, float c) {
    return emu::rounded(FE_UPWARD, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline double __fma_ru(double a, double b, double c) {
    return emu::rounded(FE_UPWARD, [](double a, double b, double c) { return fma(a, b, c); }, a, b, c);
}
inline float __double2float_ru(double a) { return emu::rounded(FE_UPWARD, [](double a) { return float(a); }, a); }
inline float __int2float_ru(int a) { return emu::rounded(FE_UPWARD, [](int a) { return a ? float(a) : 0; }, a); }
inline int __float2int_ru(float x) { return x != x ? 0 : emu::saturated<int>(ceil(x)); }
inline float __uint2float_ru(unsigned a) {
    return emu::rounded(FE_UPWARD, [](unsigned a) { return a ? float(a) : 0; }, a);
}
inline unsigned __float2uint_ru(float x) { return x != x ? 0 : emu::saturated<unsigned>(ceil(x)); }
inline float __ll2float_ru(long long a) {
    return emu::rounded(FE_UPWARD, [](long long a) { return a ? float(a) : 0; }, a);
}
inline long long __float2ll_ru(float x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(ceil(x));
}
inline float __ull2float_ru(unsigned long long a) {
    return emu::rounded(FE_UPWARD, [](unsigned long long a) { return a ? float(a) : 0; }, a);
}
inline unsigned long long __float2ull_ru(float x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(ceil(x));
}
inline int __double2int_ru(double x) { return x != x ? (int)(1ULL << 31) : emu::saturated<int>(ceil(x)); }
inline unsigned __double2uint_ru(double x) {
    return x != x ? (unsigned)(1ULL << 31) : emu::saturated<unsigned>(ceil(x));
}
inline double __ll2double_ru(long long a) {
    return emu::rounded(FE_UPWARD, [](long long a) { return a ? double(a) : 0; }, a);
}
inline long long __double2ll_ru(double x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(ceil(x));
}
inline double __ull2double_ru(unsigned long long a) {
    return emu::rounded(FE_UPWARD, [](unsigned long long a) { return a ? double(a) : 0; }, a);
}
inline unsigned long long __double2ull_ru(double x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(ceil(x));
}
inline float __fadd_rd(float a, float b) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b) { return a + b; }, a, b);
}
inline float __fsub_rd(float a, float b) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b) { return a - b; }, a, b);
}
inline float __fmul_rd(float a, float b) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b) { return a * b; }, a, b);
}
inline float __fdiv_rd(float a, float b) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b) { return a / b; }, a, b);
}
inline float __frcp_rd(float a) { return emu::rounded(FE_DOWNWARD, [](float a) { return 1 / a; }, a); }
inline float __fsqrt_rd(float a) { return emu::rounded(FE_DOWNWARD, [](float a) { return sqrt(a); }, a); }
inline double __dadd_rd(double a, double b) {
    return emu::rounded(FE_DOWNWARD, [](double a, double b) { return a + b; }, a, b);
}
inline double __dsub_rd(double a, double b) {
    return emu::rounded(FE_DOWNWARD, [](double a, double b) { return a - b; }, a, b);
}
inline double __dmul_rd(double a, double b) {
    return emu::rounded(FE_DOWNWARD, [](double a, double b) { return a * b; }, a, b);
}
inline double __ddiv_rd(double a, double b) {
    return emu::rounded(FE_DOWNWARD, [](double a, double b) { return a / b; }, a, b);
}
inline double __drcp_rd(double a) { return emu::rounded(FE_DOWNWARD, [](double a) { return 1 / a; }, a); }
inline double __dsqrt_rd(double a) { return emu::rounded(FE_DOWNWARD, [](double a) { return sqrt(a); }, a); }
inline float __fmaf_rd(float a, float b, float c) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline float __fmaf_ieee_rd(float a, float b, float c) {
    return emu::rounded(FE_DOWNWARD, [](float a, float b, float c) { return fma(a, b, c); }, a, b, c);
}
inline double __fma_rd(double a, double b, double c) {
    return emu::rounded(FE_DOWNWARD, [](double a, double b, double c) { return fma(a, b, c); }, a, b, c);
}
inline float __double2float_rd(double a) { return emu::rounded(FE_DOWNWARD, [](double a) { return float(a); }, a); }
inline float __int2float_rd(int a) { return emu::rounded(FE_DOWNWARD, [](int a) { return a ? float(a) : 0; }, a); }
inline int __float2int_rd(float x) { return x != x ? 0 : emu::saturated<int>(floor(x)); }
inline float __uint2float_rd(unsigned a) {
    return emu::rounded(FE_DOWNWARD, [](unsigned a) { return a ? float(a) : 0; }, a);
}
inline unsigned __float2uint_rd(float x) { return x != x ? 0 : emu::saturated<unsigned>(floor(x)); }
inline float __ll2float_rd(long long a) {
    return emu::rounded(FE_DOWNWARD, [](long long a) { return a ? float(a) : 0; }, a);
}
inline long long __float2ll_rd(float x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(floor(x));
}
inline float __ull2float_rd(unsigned long long a) {
    return emu::rounded(FE_DOWNWARD, [](unsigned long long a) { return a ? float(a) : 0; }, a);
}
inline unsigned long long __float2ull_rd(float x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(floor(x));
}
inline int __double2int_rd(double x) { return x != x ? (int)(1ULL << 31) : emu::saturated<int>(floor(x)); }
inline unsigned __double2uint_rd(double x) {
    return x != x ? (unsigned)(1ULL << 31) : emu::saturated<unsigned>(floor(x));
}
inline double __ll2double_rd(long long a) {
    return emu::rounded(FE_DOWNWARD, [](long long a) { return a ? double(a) : 0; }, a);
}
inline long long __double2ll_rd(double x) {
    return x != x ? (long long)(1ULL << 63) : emu::saturated<long long>(floor(x));
}
inline double __ull2double_rd(unsigned long long a) {
    return emu::rounded(FE_DOWNWARD, [](unsigned long long a) { return a ? double(a) : 0; }, a);
}
inline unsigned long long __double2ull_rd(double x) {
    return x != x ? (unsigned long long)(1ULL << 63) : emu::saturated<unsigned long long>(floor(x));
}
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline unsigned __vabs4(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit);
        result |= ((x < 0 ? -x : x) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vabsss4(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit);
        result |= ((min(max(x < 0 ? -x : x, -128), 127)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vneg4(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit);
        result |= ((-x) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vnegss4(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit);
        result |= ((min(max(-x, -128), 127)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vadd4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x + y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vaddss4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((min(max(x + y, -128), 127)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsub4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x - y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsubss4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((min(max(x - y, -128), 127)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vaddus4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((min(x + y, 255)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsubus4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((max(x - y, 0)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vhaddu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= (((x + y) >> 1) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpeq4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x == y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vseteq4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x == y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpne4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x != y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetne4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x != y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vavgs4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= (((x + y + (x + y >= 0)) >> 1) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vmaxs4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((max(x, y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vmins4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((min(x, y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vabsdiffs4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((max(x - y, y - x)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsads4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result += max(x - y, y - x);
    }
    return result;
}
inline unsigned __vcmpges4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((-(x >= y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetges4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x >= y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpgts4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((-(x > y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetgts4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x > y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmples4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((-(x <= y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetles4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x <= y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmplts4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((-(x < y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetlts4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (signed char)(a >> bit), y = (signed char)(b >> bit);
        result |= ((x < y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vavgu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= (((x + y + (x + y >= 0)) >> 1) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vmaxu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((max(x, y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vminu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((min(x, y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vabsdiffu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((max(x - y, y - x)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsadu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result += max(x - y, y - x);
    }
    return result;
}
inline unsigned __vcmpgeu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x >= y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetgeu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x >= y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpgtu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x > y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetgtu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x > y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpleu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x <= y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetleu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x <= y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vcmpltu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((-(x < y)) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vsetltu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 8) {
        const int x = (unsigned char)(a >> bit), y = (unsigned char)(b >> bit);
        result |= ((x < y) & 0xffu) << bit;
    }
    return result;
}
inline unsigned __vabs2(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit);
        result |= ((x < 0 ? -x : x) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vabsss2(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit);
        result |= ((min(max(x < 0 ? -x : x, -32768), 32767)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vneg2(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit);
        result |= ((-x) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vnegss2(unsigned a) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit);
        result |= ((min(max(-x, -32768), 32767)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vadd2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x + y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vaddss2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((min(max(x + y, -32768), 32767)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsub2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x - y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsubss2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((min(max(x - y, -32768), 32767)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vaddus2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((min(x + y, 65535)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsubus2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((max(x - y, 0)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vhaddu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= (((x + y) >> 1) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpeq2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x == y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vseteq2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x == y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpne2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x != y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetne2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x != y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vavgs2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= (((x + y + (x + y >= 0)) >> 1) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vmaxs2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((max(x, y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vmins2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((min(x, y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vabsdiffs2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((max(x - y, y - x)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsads2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result += max(x - y, y - x);
    }
    return result;
}
inline unsigned __vcmpges2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((-(x >= y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetges2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x >= y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpgts2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((-(x > y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetgts2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x > y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmples2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((-(x <= y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetles2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x <= y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmplts2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((-(x < y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetlts2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((x < y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vavgu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= (((x + y + (x + y >= 0)) >> 1) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((max(x, y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vminu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((min(x, y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vabsdiffu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((max(x - y, y - x)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsadu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result += max(x - y, y - x);
    }
    return result;
}
inline unsigned __vcmpgeu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x >= y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetgeu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x >= y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpgtu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x > y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetgtu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x > y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpleu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x <= y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetleu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x <= y) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vcmpltu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((-(x < y)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vsetltu2(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit);
        result |= ((x < y) & 0xffffu) << bit;
    }
    return result;
}
inline int __vimax_s32_relu(int x, int y) { return max(max(x, y), 0); }
inline unsigned __vimax_s16x2_relu(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((max(max(x, y), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vimax3_s32_relu(int x, int y, int z) { return max(max(max(x, y), z), 0); }
inline unsigned __vimax3_s16x2_relu(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max(max(max(x, y), z), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __viaddmax_s32_relu(int x, int y, int z) { return max(max((int)((unsigned)x + y), z), 0); }
inline unsigned __viaddmax_s16x2_relu(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max(max((int)(short)((unsigned)x + y), z), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vimax3_s32(int x, int y, int z) { return max(max(x, y), z); }
inline unsigned __vimax3_s16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max(max(x, y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline int __viaddmax_s32(int x, int y, int z) { return max((int)((unsigned)x + y), z); }
inline unsigned __viaddmax_s16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max((int)(short)((unsigned)x + y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vibmax_s32(int a, int b, bool *is_a) {
    *is_a = a >= b;
    return max(a, b);
}
inline unsigned __vibmax_s16x2(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a) {
    *high_is_a = (short)(a >> 16) >= (short)(b >> 16);
    *low_is_a = (short)a >= (short)b;
    return __vmaxs2(a, b);
}
inline unsigned __vimax3_u32(unsigned x, unsigned y, unsigned z) { return max(max(x, y), z); }
inline unsigned __vimax3_u16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit), z = (unsigned short)(c >> bit);
        result |= ((max(max(x, y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __viaddmax_u32(unsigned x, unsigned y, unsigned z) { return max((unsigned)((unsigned)x + y), z); }
inline unsigned __viaddmax_u16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit), z = (unsigned short)(c >> bit);
        result |= ((max((int)(unsigned short)((unsigned)x + y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vibmax_u32(unsigned a, unsigned b, bool *is_a) {
    *is_a = a >= b;
    return max(a, b);
}
inline unsigned __vibmax_u16x2(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a) {
    *high_is_a = (unsigned short)(a >> 16) >= (unsigned short)(b >> 16);
    *low_is_a = (unsigned short)a >= (unsigned short)b;
    return __vmaxu2(a, b);
}
inline int __vimin_s32_relu(int x, int y) { return max(min(x, y), 0); }
inline unsigned __vimin_s16x2_relu(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit);
        result |= ((max(min(x, y), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vimin3_s32_relu(int x, int y, int z) { return max(min(min(x, y), z), 0); }
inline unsigned __vimin3_s16x2_relu(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max(min(min(x, y), z), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __viaddmin_s32_relu(int x, int y, int z) { return max(min((int)((unsigned)x + y), z), 0); }
inline unsigned __viaddmin_s16x2_relu(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((max(min((int)(short)((unsigned)x + y), z), 0)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vimin3_s32(int x, int y, int z) { return min(min(x, y), z); }
inline unsigned __vimin3_s16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((min(min(x, y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline int __viaddmin_s32(int x, int y, int z) { return min((int)((unsigned)x + y), z); }
inline unsigned __viaddmin_s16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (short)(a >> bit), y = (short)(b >> bit), z = (short)(c >> bit);
        result |= ((min((int)(short)((unsigned)x + y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline int __vibmin_s32(int a, int b, bool *is_a) {
    *is_a = a <= b;
    return min(a, b);
}
inline unsigned __vibmin_s16x2(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a) {
    *high_is_a = (short)(a >> 16) <= (short)(b >> 16);
    *low_is_a = (short)a <= (short)b;
    return __vmins2(a, b);
}
inline unsigned __vimin3_u32(unsigned x, unsigned y, unsigned z) { return min(min(x, y), z); }
inline unsigned __vimin3_u16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit), z = (unsigned short)(c >> bit);
        result |= ((min(min(x, y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __viaddmin_u32(unsigned x, unsigned y, unsigned z) { return min((unsigned)((unsigned)x + y), z); }
inline unsigned __viaddmin_u16x2(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    for (int bit = 0; bit < 32; bit += 16) {
        const int x = (unsigned short)(a >> bit), y = (unsigned short)(b >> bit), z = (unsigned short)(c >> bit);
        result |= ((min((int)(unsigned short)((unsigned)x + y), z)) & 0xffffu) << bit;
    }
    return result;
}
inline unsigned __vibmin_u32(unsigned a, unsigned b, bool *is_a) {
    *is_a = a <= b;
    return min(a, b);
}
inline unsigned __vibmin_u16x2(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a) {
    *high_is_a = (unsigned short)(a >> 16) <= (unsigned short)(b >> 16);
    *low_is_a = (unsigned short)a <= (unsigned short)b;
    return __vminu2(a, b);
}
inline int __dp4a(int a, int b, int c) {
    return (int)((unsigned)c + (signed char)(a >> 0) * (signed char)(b >> 0) + (signed char)(a >> 8) * (signed char)(b >> 8) + (signed char)(a >> 16) * (signed char)(b >> 16) + (signed char)(a >> 24) * (signed char)(b >> 24));
}
inline int __dp4a(char4 a, char4 b, int c) {
    return (int)((unsigned)c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w);
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned c) {
    return (unsigned)((unsigned)c + (unsigned char)(a >> 0) * (unsigned char)(b >> 0) + (unsigned char)(a >> 8) * (unsigned char)(b >> 8) + (unsigned char)(a >> 16) * (unsigned char)(b >> 16) + (unsigned char)(a >> 24) * (unsigned char)(b >> 24));
}
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned c) {
    return (unsigned)((unsigned)c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w);
}
inline int __dp2a_lo(int a, int b, int c) {
    return (int)((unsigned)c + (short)(a >> 0) * (signed char)(b >> 0) + (short)(a >> 16) * (signed char)(b >> 8));
}
inline int __dp2a_lo(short2 a, char4 b, int c) { return (int)((unsigned)c + a.x * b.x + a.y * b.y); }
inline unsigned __dp2a_lo(unsigned a, unsigned b, unsigned c) {
    return (unsigned)((unsigned)c + (unsigned short)(a >> 0) * (unsigned char)(b >> 0) + (unsigned short)(a >> 16) * (unsigned char)(b >> 8));
}
inline unsigned __dp2a_lo(ushort2 a, uchar4 b, unsigned c) { return (unsigned)((unsigned)c + a.x * b.x + a.y * b.y); }
inline int __dp2a_hi(int a, int b, int c) {
    return (int)((unsigned)c + (short)(a >> 0) * (signed char)(b >> 16) + (short)(a >> 16) * (signed char)(b >> 24));
}
inline int __dp2a_hi(short2 a, char4 b, int c) { return (int)((unsigned)c + a.x * b.z + a.y * b.w); }
inline unsigned __dp2a_hi(unsigned a, unsigned b, unsigned c) {
    return (unsigned)((unsigned)c + (unsigned short)(a >> 0) * (unsigned char)(b >> 16) + (unsigned short)(a >> 16) * (unsigned char)(b >> 24));
}
inline unsigned __dp2a_hi(ushort2 a, uchar4 b, unsigned c) { return (unsigned)((unsigned)c + a.x * b.z + a.y * b.w); }
