// Random numbers that follow from a seed and two counters, and from nothing else.
//
// The generator is Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The seed is its key, and the counters are
// the low and the high half of its counter. Each distribution changes the key in a way of its own, so that two of
// them are independent even at the same counters.
//
// Libraries differ in the last bits of log, sin and sqrt, and compilers in which sums they fuse with a product. So
// those functions are worked out here, every product that is added to stands in an fma, and all targets agree.
//
// What stands between the two rules is also OpenCL C, but for names and default arguments. A kernels.cl gets the
// paragraphs that it calls.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "config.h"

#if defined(__CUDACC__) || defined(__HIPCC__)
#define MDD_RANDOM __host__ __device__ inline
#else
#define MDD_RANDOM __attribute__((always_inline)) inline  // a call would keep a loop from being vectorised
#endif

MDD_BEGIN_NAMESPACE

template <typename To, typename From>
MDD_RANDOM To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// ----

typedef struct {
    uint32_t x, y, z, w;
} RandomWords;

MDD_RANDOM RandomWords philox(uint64_t key, uint64_t low, uint64_t high) {
    uint32_t x = (uint32_t)low, y = (uint32_t)(low >> 32), z = (uint32_t)high, w = (uint32_t)(high >> 32);
    for (uint32_t turn = 0; turn < 10; ++turn) {
        const uint64_t first = (uint64_t)x * 0xd2511f53u, second = (uint64_t)z * 0xcd9e8d57u;
        x = (uint32_t)(second >> 32) ^ y ^ ((uint32_t)key + turn * 0x9e3779b9u);
        y = (uint32_t)second;
        z = (uint32_t)(first >> 32) ^ w ^ ((uint32_t)(key >> 32) + turn * 0xbb67ae85u);
        w = (uint32_t)first;
    }
    const RandomWords words = {x, y, z, w};
    return words;
}

MDD_RANDOM uint64_t random_bits(uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    const RandomWords words = philox(seed, counter, draw);
    return (uint64_t)words.x << 32 | words.y;
}

// The middle of one of 2^23 equal parts of 0 to 1.
MDD_RANDOM float random_uniformf(uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    return (float)(int32_t)(philox(seed, counter, draw).x >> 8 | 1) * 0x1p-24f;
}

// The middle of one of 2^52 equal parts of 0 to 1.
MDD_RANDOM double random_uniform(uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    return (double)(int64_t)(random_bits(seed, counter, draw) >> 11 | 1) * 0x1p-53;
}

// One step of a long multiplication: (word * factor + carry) / 2^32.
MDD_RANDOM uint64_t carried(uint32_t word, uint64_t factor, uint64_t carry) {
    const uint64_t low = (uint64_t)word * (uint32_t)factor + (uint32_t)carry;
    return word * (factor >> 32) + (carry >> 32) + (low >> 32);
}

// From `low` to below `high`. All 128 bits are scaled to the range, which leaves a bias of less than 2^-64.
MDD_RANDOM int64_t random_integer(int64_t low, int64_t high, uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    const RandomWords words = philox(seed ^ 0xa54ff53a5f1d36f1u, counter, draw);
    const uint64_t range = high > low ? (uint64_t)high - (uint64_t)low : 0;
    const uint64_t lower_half = carried(words.z, range, carried(words.w, range, 0));
    return (int64_t)((uint64_t)low + carried(words.x, range, carried(words.y, range, lower_half)));
}

// By Box and Muller: sqrt(-2 log u) sin t, with u between 0 and 1, and t between -pi/2 and pi/2.
MDD_RANDOM float random_normalf(uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    const RandomWords words = philox(seed ^ 0x3c6ef372fe94f82bu, counter, draw);
    // u = 2^exponent (1 + f), where 1 + f is within a factor of sqrt 2 of 1.
    const uint32_t u = same_bits<uint32_t>(fmaf((float)words.x, 0x1p-32f, fmaf((float)words.y, 0x1p-64f, 0x1p-65f)));
    const uint32_t biased = (u + 0x004afb0du) >> 23;
    const float exponent = (float)((int32_t)biased - 127);
    const float f = same_bits<float>(u - (biased << 23) + 0x3f800000u) - 1;
    float slope = 0.14902373f;  // becomes -2 log(1 + f) / f, by interpolation at Chebyshev's nodes
    slope = fmaf(fmaf(fmaf(slope, f, -0.25613222f), f, 0.26532063f), f, -0.283993f);
    slope = fmaf(fmaf(fmaf(slope, f, 0.3321674f), f, -0.40001878f), f, 0.5000316f);
    slope = fmaf(fmaf(fmaf(slope, f, -0.6666669f), f, 0.99999976f), f, -2.0f);
    const float square = fmaf(slope, f, exponent * -1.3862944f);
    // Newton's method for 1 / sqrt, from a guess that halves the exponent.
    float inverse = same_bits<float>(0x5f375a86u - (same_bits<uint32_t>(square) >> 1 & 0x3fffffffu));
    for (int turn = 0; turn < 3; ++turn) {
        inverse = fmaf(0.5f * inverse, fmaf(-square * inverse, inverse, 1.0f), inverse);
    }
    const float t = (float)(int32_t)(words.z | 1) * (1.5707964f * 0x1p-31f), t2 = t * t;
    float series = 1.6059044e-10f;  // Taylor's, for (sin t - t) / t^3
    series = fmaf(fmaf(fmaf(series, t2, -2.5052108e-8f), t2, 2.7557319e-6f), t2, -1.9841270e-4f);
    series = fmaf(fmaf(series, t2, 8.3333333e-3f), t2, -0.16666667f);
    return fmaf(square * inverse, fmaf(series * t2, t, t), 0.0f);
}

// The same sample with more digits. Quotients and roots of this type are rounded alike everywhere.
MDD_RANDOM double random_normal(uint64_t seed, uint64_t counter, uint64_t draw = 0) {
    const RandomWords words = philox(seed ^ 0x3c6ef372fe94f82bu, counter, draw);
    const uint64_t u = same_bits<uint64_t>(fma((double)words.x, 0x1p-32, fma((double)words.y, 0x1p-64, 0x1p-65)));
    const uint64_t biased = (u + 0x00095f619980c433u) >> 52;
    const double exponent = (double)((int32_t)biased - 1023);
    const double m = same_bits<double>(u - (biased << 52) + 0x3ff0000000000000u);
    const double s = (m - 1) / (m + 1), s2 = s * s;
    double series = 1.0 / 21;  // for log(m) / 2s
    series = fma(fma(fma(fma(fma(series, s2, 1.0 / 19), s2, 1.0 / 17), s2, 1.0 / 15), s2, 1.0 / 13), s2, 1.0 / 11);
    series = fma(fma(fma(fma(fma(series, s2, 1.0 / 9), s2, 1.0 / 7), s2, 1.0 / 5), s2, 1.0 / 3), s2, 1.0);
    const double radius = sqrt(fma(-4 * s, series, exponent * -1.3862943611198906));
    const double turn = fma((double)(int32_t)words.z, 0x1p-31, fma((double)words.w, 0x1p-63, 0x1p-64));
    const double t = turn * 1.5707963267948966, t2 = t * t;
    series = fma(fma(1 / 51090942171709440000.0, t2, -1 / 121645100408832000.0), t2, 1 / 355687428096000.0);
    series = fma(fma(fma(series, t2, -1 / 1307674368000.0), t2, 1 / 6227020800.0), t2, -1 / 39916800.0);
    series = fma(fma(fma(fma(series, t2, 1 / 362880.0), t2, -1 / 5040.0), t2, 1 / 120.0), t2, -1 / 6.0);
    return fma(radius, fma(series * t2, t, t), 0.0);
}

// ----

MDD_END_NAMESPACE
