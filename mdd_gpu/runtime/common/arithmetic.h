// The arithmetic of a model's expressions, which reports what C++ leaves undefined or silent.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>

#include "config.h"

MDD_BEGIN_NAMESPACE

inline std::string digits_of(double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%g", value);
    return std::isnan(value) ? "nan" : digits;
}

inline long long nonzero(long long divisor) {
    if (divisor == 0) throw std::invalid_argument("division by zero in an expression");
    return divisor;
}

inline long long divide(long long a, long long b) {
    if (a == INT64_MIN && b == -1) throw std::invalid_argument(std::to_string(a) + " / -1 does not fit int64");
    return a / nonzero(b);
}

inline long long remainder(long long a, long long b) { return b == -1 ? 0 : a % nonzero(b); }

inline long long ceil_div(long long a, long long b) {
    return divide(a, b) + (remainder(a, b) != 0 && (a < 0) == (b < 0));
}

inline long long shift_right(long long value, long long bits) {
    if (bits >= 0 && bits < 64) return value >> bits;
    throw std::invalid_argument("a shift is by 0 to 63 bits, not " + std::to_string(bits));
}

inline long long shift_left(long long value, long long bits) {
    const auto result = static_cast<long long>(static_cast<unsigned long long>(value) << (bits & 63));
    if (shift_right(result, bits) == value) return result;
    throw std::invalid_argument(std::to_string(value) + " << " + std::to_string(bits) + " does not fit int64");
}

// `function` is the one of math.h that is called `name`.
inline double finite(const char *name, double (*function)(double), double x) {
    const double result = function(x);
    if (std::isfinite(result)) return result;
    throw std::invalid_argument(name + ("(" + digits_of(x)) + ") is not a finite number");
}

inline double finite(const char *name, double (*function)(double, double), double x, double y) {
    const double result = function(x, y);
    if (std::isfinite(result)) return result;
    throw std::invalid_argument(name + ("(" + digits_of(x)) + ", " + digits_of(y) + ") is not a finite number");
}

template <typename To, typename From>
bool fits(From value) {
    const To result = static_cast<To>(value);
    return static_cast<From>(result) == value && (result > 0) == (value > 0);
}

// A cast to the integer type that models call `type`.
template <typename To, typename From>
To to_integer(From value, const char *type) {
    if (fits<To>(value)) return static_cast<To>(value);
    throw std::invalid_argument(std::to_string(value) + " does not fit " + type);
}

template <typename To>
To to_integer(double value, const char *type) {
    using limits = std::numeric_limits<To>;
    const double whole = std::trunc(value), end = std::ldexp(1.0, limits::digits);
    if (whole >= (limits::is_signed ? -end : 0) && whole < end) return static_cast<To>(whole);
    throw std::invalid_argument(digits_of(value) + " does not fit " + type);
}

template <typename To, typename From>
To narrow(From value, const char *parameter) {
    if (fits<To>(value)) return static_cast<To>(value);
    throw std::invalid_argument(std::to_string(value) + " does not fit the type of '" + parameter + "'");
}

// A finite number must stay finite.
template <typename To = float>
To narrow_real(double value, const char *parameter) {
    const To result = static_cast<To>(value);
    if (!std::isfinite(value) || std::isfinite(static_cast<float>(result))) return result;
    throw std::invalid_argument(digits_of(value) + " does not fit the type of '" + parameter + "'");
}

MDD_END_NAMESPACE
