// What lies beyond an edge. It is plain C, so that the generator can put the same rules into an OpenCL program.
#pragma once

#include "config.h"

MDD_BEGIN_NAMESPACE

// The rules for an edge. Before the cells a b c there is, for a given value g:
enum mdd_rule {
    mdd_fixed,          // nothing that is read
    mdd_constant,       // g g | a b c
    mdd_clamped,        // a a | a b c
    mdd_flux,           // a+2g a+g | a b c
    mdd_mirrored,       // c b | a b c
    mdd_symmetric,      // b a | a b c
    mdd_antisymmetric,  // 2g-b 2g-a | a b c
    mdd_formula         // g(b) g(a) | a b c
};

// The value at a distance beyond an edge that shows the cell `inner` there.
#define MDD_BEYOND_EDGE(T, rule, inner, given, distance)                \
    ((rule) == mdd_constant || (rule) == mdd_formula ? (given)          \
     : (rule) == mdd_flux          ? (T)((inner) + (distance) * (given)) \
     : (rule) == mdd_antisymmetric ? (T)(2 * (given) - (inner))         \
                                   : (inner))

MDD_DEVICE inline long long mdd_nearest(long long at, long long first, long long last) {
    return at > last ? (last > first ? last : first) : at < first ? first : at;
}

// The cell that a rule shows at a place beyond an axis of n cells.
MDD_DEVICE inline long long mdd_shown(enum mdd_rule rule, long long at, long long n) {
    while (rule == mdd_mirrored && n > 1 && (at < 0 || at >= n)) at = at < 0 ? -at : 2 * (n - 1) - at;
    while (rule >= mdd_symmetric && n > 0 && (at < 0 || at >= n)) at = at < 0 ? -1 - at : 2 * n - 1 - at;
    return mdd_nearest(at, 0, n - 1);
}

// Whether a place beyond a short axis is mirrored an even number of times, which gives back the sign.
MDD_DEVICE inline bool mdd_is_upright(long long distance, long long n) {
    while (n > 0 && distance > 2 * n) distance -= 2 * n;
    return n > 0 && distance > n;
}

// The cell that stands for any place, with a rule for each side.
MDD_DEVICE inline long long mdd_source(enum mdd_rule low, enum mdd_rule high, long long at, long long n) {
    return low != mdd_fixed && at < 0 ? mdd_shown(low, at, n) : high != mdd_fixed && at >= n ? mdd_shown(high, at, n) : at;
}

// The cell that stands at a place on a periodic axis.
MDD_DEVICE inline long long mdd_wrapped(long long at, long long n) {
    while (at < 0 || at >= n) at += at < 0 ? n : -n;
    return at;
}

MDD_END_NAMESPACE
