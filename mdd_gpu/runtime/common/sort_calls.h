// What launchers call of a platform's radix_sort.h, which defines `sort`.
#pragma once

#include "buffers.h"

MDD_BEGIN_NAMESPACE
namespace radix_sort {

// Where a sort reads an array, and where it puts it. The two do not overlap.
template <typename T>
struct Arrays {
    const T *from;
    T *to;
};

struct NoValue {};

// Stable, with both zeros equal and every NaN last. No key has a bit set from `bits` on.
template <bool descending, typename Key, typename Value>
void sort(Context &context, const char *step, Arrays<Key> keys, Arrays<Value> values, long long count, int bits);

template <typename From, typename T>
Arrays<T> arrays(const From &from, T *to) { return {from, to}; }
template <typename From, typename T>
Arrays<T> arrays(const From &from, View<T> &to) { return {from, to}; }

template <bool descending, typename Key, typename Value>
void sort_all_bits(Context &context, const char *step, Arrays<Key> keys, Arrays<Value> values, long long count) {
    sort<descending>(context, step, keys, values, count, 8 * sizeof(Key));
}

// These take pointers or buffers.

template <typename A, typename B>
void keys(Context &context, const char *step, const A &from, B &to, long long count) {
    sort_all_bits<false>(context, step, arrays(from, to), Arrays<NoValue>{}, count);
}

template <typename A, typename B>
void keys_descending(Context &context, const char *step, const A &from, B &to, long long count) {
    sort_all_bits<true>(context, step, arrays(from, to), Arrays<NoValue>{}, count);
}

template <typename A, typename B, typename C, typename D>
void pairs(Context &context, const char *step, const A &from, B &to, const C &from_values, D &to_values, long long count) {
    sort_all_bits<false>(context, step, arrays(from, to), arrays(from_values, to_values), count);
}

template <typename A, typename B, typename C, typename D>
void pairs_descending(Context &context, const char *step, const A &from, B &to, const C &from_values, D &to_values,
                      long long count) {
    sort_all_bits<true>(context, step, arrays(from, to), arrays(from_values, to_values), count);
}

// For unsigned keys, of which none is above `largest`.
template <typename A, typename B, typename C, typename D>
void pairs(Context &context, const char *step, const A &from, B &to, const C &from_values, D &to_values, long long count,
           long long largest) {
    int bits = 1;
    while (largest >> bits) ++bits;
    sort<false>(context, step, arrays(from, to), arrays(from_values, to_values), count, bits);
}

}  // namespace radix_sort
MDD_END_NAMESPACE
