// What Fourier transforms on the CPU share.
#pragma once

#include <cmath>

#include "buffers.h"
#include "complex_numbers.h"

MDD_BEGIN_NAMESPACE

template <typename T>
constexpr bool has_two_parts = !std::is_floating_point_v<T>;

template <typename In, typename Out>
using RealOf = decltype(std::conditional_t<has_two_parts<In>, In, Out>::x);

// `scale` is "1", "1/sqrt(n)" or "1/n".
inline double factor_for(const std::string &scale, const Shape &lengths) {
    const double n = std::max<double>(byte_count<char>("a transform", lengths), 1);
    return scale == "1" ? 1 : scale == "1/n" ? 1 / n : 1 / std::sqrt(n);
}

// Real numbers have one bin even if there are none, and it is 0. Returns whether that is so here.
template <typename Out>
bool clear_if_empty(const Shape &lengths, long long batch, Out *y) {
    if (lengths.back() > 0) return false;
    std::fill_n(y, batch * byte_count<char>("a transform", Shape(lengths.begin(), lengths.end() - 1)), Out(0));
    return true;
}

MDD_END_NAMESPACE
