// complex64 and complex128, for host and device code.
//
// They lie in memory as cuComplex, cuDoubleComplex and std::complex do, and convert to and from those. Mixed
// operands widen as C's reals do. Parts that are infinite or NaN go through the plain formulas, as in cuComplex.h.
#ifndef MDD_COMPLEX_NUMBERS_H
#define MDD_COMPLEX_NUMBERS_H

#include "numbers.h"

struct float2;
struct double2;

namespace mdd::numbers {

template <typename T> struct CudaComplex { using type = float2; };
template <> struct CudaComplex<double> { using type = double2; };
template <typename A, typename B> struct Equal {};
template <typename A> struct Equal<A, A> { using type = A; };

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
    T x, y;  // the real and the imaginary part

    Complex() = default;
    template <typename A, typename = Plain<A>>
    MDD_NUMERIC constexpr Complex(A real) : x(T(real)), y(0) {}
    template <typename A, typename B, typename = Common<A, B>>
    MDD_NUMERIC constexpr Complex(A real, B imag) : x(T(real)), y(T(imag)) {}
    template <typename U>
    MDD_NUMERIC constexpr Complex(Complex<U> z) : x(T(z.x)), y(T(z.y)) {}

    template <typename C, typename = typename Equal<C, typename CudaComplex<T>::type>::type>
    MDD_NUMERIC constexpr Complex(const C &z) : x(z.x), y(z.y) {}
    template <typename C, typename = typename Equal<C, typename CudaComplex<T>::type>::type>
    MDD_NUMERIC constexpr operator C() const { return {x, y}; }

#ifndef __CUDACC_RTC__
    // std::complex and its like.
    template <typename C, typename = typename C::value_type, typename = decltype(C().imag())>
    constexpr Complex(const C &z) : x(T(z.real())), y(T(z.imag())) {}
    template <typename C, typename = typename C::value_type, typename = decltype(C().imag())>
    constexpr operator C() const { return C(x, y); }
#endif

    MDD_NUMERIC constexpr T real() const { return x; }
    MDD_NUMERIC constexpr T imag() const { return y; }
};

template <typename T> MDD_NUMERIC T real(Complex<T> z) { return z.x; }
template <typename T> MDD_NUMERIC T imag(Complex<T> z) { return z.y; }
template <typename T> MDD_NUMERIC T abs(Complex<T> z) { return ::hypot(z.x, z.y); }
template <typename T> MDD_NUMERIC T arg(Complex<T> z) { return ::atan2(z.y, z.x); }
template <typename T> MDD_NUMERIC T norm(Complex<T> z) { return z.x * z.x + z.y * z.y; }  // abs, squared
template <typename T> MDD_NUMERIC Complex<T> conj(Complex<T> z) { return {z.x, -z.y}; }
template <typename T> MDD_NUMERIC bool isnan(Complex<T> z) { return z.x != z.x || z.y != z.y; }
template <typename T> MDD_NUMERIC bool isinf(Complex<T> z) { return ::isinf(z.x) || ::isinf(z.y); }
template <typename T> MDD_NUMERIC bool isfinite(Complex<T> z) { return !isnan(z) && !isinf(z); }
template <typename T> MDD_NUMERIC Complex<T> operator+(Complex<T> z) { return z; }
template <typename T> MDD_NUMERIC Complex<T> operator-(Complex<T> z) { return {-z.x, -z.y}; }

// By Smith's method, which squares no part, and so does not overflow early.
template <typename T>
MDD_NUMERIC Complex<T> quotient(Complex<T> a, Complex<T> b) {
    if (b.y == 0) return {a.x / b.x, a.y / b.x};
    if (::fabs(b.x) < ::fabs(b.y)) a = {a.y, -a.x}, b = {b.y, -b.x};
    const T ratio = b.y / b.x, size = b.x + b.y * ratio;
    return {(a.x + a.y * ratio) / size, (a.y - a.x * ratio) / size};
}

// The results for two complex numbers, for a real one on the right, and for one on the left.
#define MDD_COMPLEX_OPERATOR(sign, both, right, left)                                              \
    template <typename A, typename B, typename Z = Complex<Common<A, B>>>                          \
    MDD_NUMERIC Z operator sign(Complex<A> first, Complex<B> second) {                             \
        const Z a = first, b = second;                                                             \
        return both;                                                                               \
    }                                                                                              \
    template <typename A, typename B, typename Z = Complex<Common<A, B>>>                          \
    MDD_NUMERIC Z operator sign(Complex<A> first, B second) {                                      \
        const Z a = first, b = second;                                                             \
        return right;                                                                              \
    }                                                                                              \
    template <typename A, typename B, typename Z = Complex<Common<A, B>>>                          \
    MDD_NUMERIC Z operator sign(A first, Complex<B> second) {                                      \
        const Z a = first, b = second;                                                             \
        return left;                                                                               \
    }                                                                                              \
    template <typename T, typename B>                                                              \
    MDD_NUMERIC auto operator sign##=(Complex<T> &a, B b) -> decltype(a = a sign b) { return a = a sign b; }
MDD_COMPLEX_OPERATOR(+, Z(a.x + b.x, a.y + b.y), Z(a.x + b.x, a.y), Z(a.x + b.x, b.y))
MDD_COMPLEX_OPERATOR(-, Z(a.x - b.x, a.y - b.y), Z(a.x - b.x, a.y), Z(a.x - b.x, -b.y))
MDD_COMPLEX_OPERATOR(*, Z(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x), Z(a.x * b.x, a.y * b.x), Z(a.x * b.x, a.x * b.y))
MDD_COMPLEX_OPERATOR(/, quotient(a, b), Z(a.x / b.x, a.y / b.x), quotient(a, b))
#undef MDD_COMPLEX_OPERATOR

#define MDD_COMPLEX_TEST(sign, join)                                                               \
    template <typename A, typename B>                                                              \
    MDD_NUMERIC bool operator sign(Complex<A> a, Complex<B> b) { return a.x sign b.x join a.y sign b.y; } \
    template <typename A, typename B, typename T = Common<A, B>>                                   \
    MDD_NUMERIC bool operator sign(Complex<A> a, B b) { return a sign Complex<T>(b); }             \
    template <typename A, typename B, typename T = Common<A, B>>                                   \
    MDD_NUMERIC bool operator sign(A a, Complex<B> b) { return Complex<T>(a) sign b; }
MDD_COMPLEX_TEST(==, &&)
MDD_COMPLEX_TEST(!=, ||)
#undef MDD_COMPLEX_TEST

template <typename A, typename B, typename T = Common<Common<A, B>, float>>
MDD_NUMERIC Complex<T> polar(A size, B angle) { return {T(size) * ::cos(T(angle)), T(size) * ::sin(T(angle))}; }

template <typename T>
MDD_NUMERIC Complex<T> exp(Complex<T> z) { return z.y == 0 ? Complex<T>(::exp(z.x), z.y) : polar(::exp(z.x), z.y); }
template <typename T>
MDD_NUMERIC Complex<T> log(Complex<T> z) { return {::log(abs(z)), arg(z)}; }
template <typename T>
MDD_NUMERIC Complex<T> log10(Complex<T> z) { return log(z) / T(2.302585092994046); }

// The root with no negative real part. Its larger part comes from a sum, so nothing cancels.
template <typename T>
MDD_NUMERIC Complex<T> sqrt(Complex<T> z) {
    if (z.x == 0 && z.y == 0) return {0, z.y};
    const T large = ::sqrt(::fabs(z.x) / 2 + abs(z / 2)), small = ::fabs(z.y) / large / 2;
    return z.x < 0 ? Complex<T>(small, ::copysign(large, z.y)) : Complex<T>(large, ::copysign(small, z.y));
}

// Small whole powers are products, so that pow(z, 2) is z * z.
template <typename T>
MDD_NUMERIC Complex<T> power(Complex<T> z, Complex<T> w) {
    if (w.y != 0 || w.x != ::floor(w.x) || ::fabs(w.x) > 100) return z == 0 && w.x > 0 ? z : exp(w * log(z));
    Complex<T> result = 1;
    for (int rest = int(::fabs(w.x)); rest; rest /= 2, z *= z) {
        if (rest % 2) result *= z;
    }
    return w.x < 0 ? 1 / result : result;
}
template <typename A, typename B, typename T = Common<A, B>>
MDD_NUMERIC Complex<T> pow(Complex<A> z, Complex<B> w) { return power<T>(z, w); }
template <typename A, typename B, typename T = Common<A, B>>
MDD_NUMERIC Complex<T> pow(Complex<A> z, B w) { return power<T>(z, w); }
template <typename A, typename B, typename T = Common<A, B>>
MDD_NUMERIC Complex<T> pow(A z, Complex<B> w) { return power<T>(z, w); }

template <typename T>
MDD_NUMERIC Complex<T> sinh(Complex<T> z) { return {::sinh(z.x) * ::cos(z.y), ::cosh(z.x) * ::sin(z.y)}; }
template <typename T>
MDD_NUMERIC Complex<T> cosh(Complex<T> z) { return {::cosh(z.x) * ::cos(z.y), ::sinh(z.x) * ::sin(z.y)}; }
template <typename T>
MDD_NUMERIC Complex<T> tanh(Complex<T> z) {
    const T s = ::tanh(z.x), t = ::tan(z.y), c = 1 / ::cosh(z.x), size = 1 + s * s * t * t;
    return {s * (1 + t * t) / size, t * c * c / size};
}
template <typename T>
MDD_NUMERIC Complex<T> sin(Complex<T> z) { return z = sinh(Complex<T>(z.y, z.x)), Complex<T>(z.y, z.x); }
template <typename T>
MDD_NUMERIC Complex<T> cos(Complex<T> z) { return cosh(Complex<T>(-z.y, z.x)); }
template <typename T>
MDD_NUMERIC Complex<T> tan(Complex<T> z) { return z = tanh(Complex<T>(z.y, z.x)), Complex<T>(z.y, z.x); }

}  // namespace mdd::numbers

namespace mdd {
using complex64 = numbers::Complex<float>;
using complex128 = numbers::Complex<double>;
}  // namespace mdd

#endif
