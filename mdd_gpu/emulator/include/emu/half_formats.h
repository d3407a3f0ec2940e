// The two 16-bit formats of real numbers, in integer arithmetic, so that every compiler gives the same bits.
#ifndef EMU_HALF_FORMATS_H
#define EMU_HALF_FORMATS_H

#if __has_include(<math.h>)
#include <math.h>
#include <string.h>
#endif

#ifdef __GNUC__
#define EMU_HALF_INLINE inline __attribute__((always_inline))
#else
#define EMU_HALF_INLINE inline
#endif

namespace emu {

// To the nearest, and ties to even; towards zero; down; up.
enum class Round { rn, rz, rd, ru };

template <typename To, typename From>
EMU_HALF_INLINE To with_bits_of(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// A sign, an exponent, and a fraction of so many bits.
template <int fraction>
struct HalfFormat {
    static constexpr int bias = (1 << (14 - fraction)) - 1;
    static constexpr unsigned sign = 0x8000, nan = 0x7fff, infinity = nan >> fraction << fraction;

    static unsigned short round(double value, Round mode = Round::rn) {
        if (value != value) return nan;
        const auto bits = with_bits_of<unsigned long long>(value);
        const unsigned negative = bits >> 48 & sign;
        const int exponent = int(bits >> 52 & 0x7ff) - 1023;
        if (exponent == 1024 || value == 0) return negative | (value == 0 ? 0 : infinity);
        const bool is_outward = mode == (negative ? Round::rd : Round::ru);
        if (exponent > bias) return negative | (mode == Round::rn || is_outward ? infinity : infinity - 1);

        const int below = exponent < 1 - bias ? 1 - bias - exponent : 0;  // the least normal number
        const int dropped = below > fraction + 2 ? 55 : 52 - fraction + below;
        const unsigned long long digits = (bits << 12 >> 12) | 1ULL << 52, tie = 1ULL << (dropped - 1);
        const unsigned long long kept = digits >> dropped, rest = digits & (2 * tie - 1);
        const bool grows = mode == Round::rn ? rest + (kept & 1) > tie : is_outward && rest;
        // The leading digit, and any carry, add to the exponent.
        return negative | (((exponent + below + bias - 1) << fraction) + kept + grows);
    }

    // These two have no branches, so that loops over them can be vectorised.

    static EMU_HALF_INLINE unsigned short nearest(float value) {
        constexpr int dropped = 23 - fraction;
        constexpr unsigned rebias = unsigned(127 - bias) << 23;
        const unsigned bits = with_bits_of<unsigned>(value), size = bits & 0x7fffffff;
        unsigned result = (size - rebias + (1u << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
        if constexpr (rebias > 0) {
            // Next to 0.5, floats are as far apart as the subnormal numbers are, so the sum rounds for us.
            const unsigned small = with_bits_of<unsigned>(with_bits_of<float>(size) + 0.5f) - 0x3f000000;
            result = choose(size < rebias + (1u << 23), small, result < infinity ? result : infinity);
        }
        return static_cast<unsigned short>(choose(size > 0x7f800000, nan, result | (bits >> 16 & sign)));
    }

    static EMU_HALF_INLINE float widen(unsigned bits) {
        if constexpr (bias == 127) return with_bits_of<float>(bits << 16);
        const unsigned size = bits & nan, moved = size << (23 - fraction);
        const unsigned normal = choose(size >= infinity, moved | 0x7f800000, moved + (unsigned(127 - bias) << 23));
        const unsigned small = with_bits_of<unsigned>(float(int(size)) * 0x1p-24f);
        return with_bits_of<float>(choose(size < 1u << fraction, small, normal) | (bits & sign) << 16);
    }

private:
    static EMU_HALF_INLINE unsigned choose(bool test, unsigned yes, unsigned no) {
        return no ^ ((yes ^ no) & (0u - test));
    }
};

// a + b. If that is not exact, its last digit is odd, so that a second rounding gives what one alone would.
inline double sum_to_odd(double a, double b) {
    const double sum = a + b, from_b = sum - a, lost = (a - (sum - from_b)) + (b - from_b);
    const auto bits = with_bits_of<unsigned long long>(sum);
    if (lost == 0 || lost != lost || bits & 1) return sum;
    return with_bits_of<double>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

template <typename Integer>
double integer_to_odd(Integer value) {
    if constexpr (sizeof(Integer) < 8) return double(value);
    else return sum_to_odd(double(value - value % 2048), double(value % 2048));
}

// Clamped to the type's range. NaN gives 0, or for 64 bits only the highest of them, as on a GPU.
template <typename Integer>
Integer to_whole(float value, Round mode) {
    constexpr Integer top = Integer(1ULL << (8 * sizeof(Integer) - 1));
    constexpr Integer least = top < 1 ? top : 0, most = Integer(~least);
    if (value != value) return sizeof(Integer) == 8 ? top : 0;
    const float whole = mode == Round::rn   ? nearbyintf(value)
                        : mode == Round::rz ? truncf(value)
                        : mode == Round::rd ? floorf(value)
                                            : ceilf(value);
    return whole >= float(most) ? most : whole <= float(least) ? least : Integer(whole);
}

}  // namespace emu

#endif
