// What the headers of the further number types share. They are the same for every platform, and a library's
// public header includes them, so they stand outside the runtime's inner namespace.
#ifndef MDD_NUMBERS_H
#define MDD_NUMBERS_H

#if __has_include(<math.h>)
#include <math.h>
#endif

#if defined(__CUDACC__) || defined(CUDART_VERSION)
#define MDD_HAS_CUDA_TYPES
#define MDD_NUMERIC __host__ __device__ inline
#else
#define MDD_NUMERIC inline
#endif

namespace mdd::numbers {

// `type` is the built-in type in which a real number or an integer T takes part in arithmetic.
template <typename T>
struct Arithmetic {};
template <typename T>
using Plain = typename Arithmetic<T>::type;

#define MDD_PLAIN(T) template <> struct Arithmetic<T> { using type = T; };
MDD_PLAIN(bool) MDD_PLAIN(char) MDD_PLAIN(signed char) MDD_PLAIN(unsigned char)
MDD_PLAIN(short) MDD_PLAIN(unsigned short) MDD_PLAIN(int) MDD_PLAIN(unsigned)
MDD_PLAIN(long) MDD_PLAIN(unsigned long) MDD_PLAIN(long long) MDD_PLAIN(unsigned long long)
MDD_PLAIN(float) MDD_PLAIN(double)
#undef MDD_PLAIN

// That of a sum of the two.
template <typename A, typename B>
using Common = decltype(Plain<A>() + Plain<B>());

}  // namespace mdd::numbers

#endif
