// Division by an extent, as a multiplication. The host works out the multiplier once for a launch.
#pragma once

#include "config.h"

MDD_BEGIN_NAMESPACE

// For any n from 0 to below 2^63, the quotient is the upper 64 bits of 2 n * multiplier, shifted right.
struct Divisor {
    unsigned long long multiplier, shift;
};

// The multiplier is 2^(63 + shift) / extent, rounded up. Its error is too small to reach the next whole number.
inline Divisor divisor(long long extent) {
    const unsigned long long by = extent > 1 ? extent : 1;
    unsigned shift = 0;
    while ((1ULL << shift) < by) ++shift;
    unsigned long long below = 0, rest = 0;  // of 2^(63 + shift) - 1, by long division
    for (unsigned bit = 0; bit < 63 + shift; ++bit) {
        rest = 2 * rest + 1;
        below = 2 * below + (rest >= by);
        if (rest >= by) rest -= by;
    }
    return {below + 1, shift};
}

MDD_END_NAMESPACE
