// The numbers of the stand-ins for NVIDIA's libraries: as they lie in memory, and as they are worked with.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

namespace emu::numbers {

// With `bits` of the exponent.
template <int bits>
struct Narrow {
    static constexpr int digits = 15 - bits, bias = (1 << (bits - 1)) - 1, infinity = ((1 << bits) - 1) << digits;
    uint16_t pattern;
};
using Half = Narrow<5>;
using Brain = Narrow<8>;

// It has the alignment that the libraries ask for.
template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;
};

template <typename Real>
EMU_INLINE Complex<Real> operator+(Complex<Real> a, Complex<Real> b) { return {a.re + b.re, a.im + b.im}; }
template <typename Real>
EMU_INLINE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename T>
EMU_INLINE T conjugate(T value) { return value; }
template <typename Real>
EMU_INLINE Complex<Real> conjugate(Complex<Real> value) { return {value.re, -value.im}; }

template <typename T>
EMU_INLINE bool is_zero(T value) { return value == 0; }
template <typename Real>
EMU_INLINE bool is_zero(Complex<Real> value) { return value.re == 0 && value.im == 0; }

template <typename T>
EMU_INLINE T widened(T value) { return value; }
template <int bits>
float widened(Narrow<bits> value) {
    using N = Narrow<bits>;
    const int size = value.pattern & 0x7fff, exponent = size >> N::digits ? size >> N::digits : 1;
    const float magnitude = size > N::infinity    ? NAN
                            : size == N::infinity ? INFINITY
                                                  : ldexpf(size - ((exponent - 1) << N::digits), exponent - N::bias - N::digits);
    return value.pattern >> 15 ? -magnitude : magnitude;
}

template <typename T>
EMU_INLINE void store(T *to, T value) { *to = value; }
// To the nearest, and of two the even one.
template <int bits>
void store(Narrow<bits> *to, float value) {
    using N = Narrow<bits>;
    int size = value != value ? 0x7fff : N::infinity;
    if (isfinite(value)) {
        const int exponent = value == 0 || ilogbf(value) + N::bias < 1 ? 1 : ilogbf(value) + N::bias;
        const int rounded = ((exponent - 1) << N::digits) + (int)rint(ldexp(fabs((double)value), N::bias + N::digits - exponent));
        if (rounded < size) size = rounded;
    }
    to->pattern = size | (signbit(value) ? 0x8000 : 0);
}

}  // namespace emu::numbers
