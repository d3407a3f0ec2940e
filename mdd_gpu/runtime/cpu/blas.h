// Matrix products by a BLAS, through its C interface with 32-bit sizes.
#pragma once

#ifdef MDD_BLAS_FILE
#include <dlfcn.h>
#endif

#include <climits>

#include "buffers.h"

#ifdef MDD_BLAS_IS_SCIPYS  // the OpenBLAS that pip installs
#define MDD_CBLAS(name) scipy_cblas_##name
#else
#define MDD_CBLAS(name) cblas_##name
#endif

MDD_BEGIN_NAMESPACE
namespace blas {

// Each BLAS has another name for its header, and all have these.
extern "C" {
void MDD_CBLAS(sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
void MDD_CBLAS(dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void MDD_CBLAS(cgemm)(int, int, int, int, int, int, const void *, const void *, int, const void *, int, const void *, void *, int);
void MDD_CBLAS(zgemm)(int, int, int, int, int, int, const void *, const void *, int, const void *, int, const void *, void *, int);
}

#ifdef MDD_BLAS_FILE
// Loading a BLAS and starting its threads takes milliseconds, which an imported program may never need to spend.
inline void *loaded_function(const char *name) {
    static void *const library = dlopen(MDD_BLAS_FILE, RTLD_LAZY);
    void *const function = library ? dlsym(library, name) : nullptr;
    if (function) return function;
    throw std::runtime_error(std::string("cannot load ") + name + " from " MDD_BLAS_FILE "; build the program again");
}
#define MDD_QUOTED(name) #name
#define MDD_LOADED(name) \
    [] { static void *const found = loaded_function(MDD_QUOTED(name)); return reinterpret_cast<decltype(&name)>(found); }()
#else
#define MDD_LOADED(name) name
#endif

constexpr int row_major = 101;

inline int operation(const char *form) { return *form == 'N' ? 111 : *form == 'T' ? 112 : 113; }

template <typename T>
void gemm_one(const char *a_form, const char *b_form, int m, int n, int k, const T *a, const T *b, T *c, bool adds) {
    const int a_row = *a_form == 'N' ? k : m, b_row = *b_form == 'N' ? n : k;
    const auto call = [&](auto function, auto alpha, auto beta) {
        function(row_major, operation(a_form), operation(b_form), m, n, k, alpha, a, a_row, b, b_row, beta, c, n);
    };
    const T one = 1, beta = adds ? 1 : 0;
    if constexpr (std::is_same_v<T, float>) call(MDD_LOADED(MDD_CBLAS(sgemm)), one, beta);
    else if constexpr (std::is_same_v<T, double>) call(MDD_LOADED(MDD_CBLAS(dgemm)), one, beta);
    else if constexpr (sizeof(T) == 8) call(MDD_LOADED(MDD_CBLAS(cgemm)), &one, &beta);
    else call(MDD_LOADED(MDD_CBLAS(zgemm)), &one, &beta);
}

template <typename T>
void gemm_all(Context &context, const char *step, const char *a_form, const char *b_form, long long m, long long n,
              long long k, const T *a, long long a_stride, const T *b, long long b_stride, T *c, long long batch,
              bool adds) {
    if (std::max({m, n, k}) > INT_MAX) {
        throw std::invalid_argument(std::string("kernel '") + step + "' has an extent of 2^31 or more, which BLAS " +
                                    "does not take; build with MDD_WITH_BLAS=OFF");
    }
    ++context.statistics.launches;
    if (k == 0) return adds ? void() : clear(context.stream, step, c, batch * m * n * sizeof(T));
    // A BLAS shares out only large products by itself.
    [[maybe_unused]] const double work = 1.0 * m * n * k;
#pragma omp parallel for schedule(static) if (batch > 1 && work <= 64 * 64 * 64 && batch * work >= 8 * parallel_from)
    for (long long matrix = 0; matrix < batch; ++matrix) {
        gemm_one(a_form, b_form, m, n, k, a + matrix * a_stride, b + matrix * b_stride, c + matrix * m * n, adds);
    }
}

template <typename From, typename To>
void convert(const From *from, To *to, long long count) {
#pragma omp parallel for schedule(static) if (count >= parallel_from)
    for (long long at = 0; at < count; ++at) to[at] = To(from[at]);
}

// c = a b, or c += a b, for each of a batch of matrices in row order. The forms are "N", "T" or "C".
template <typename T, typename Result>
void gemm(Context &context, const char *step, const char *a_form, const char *b_form, long long m, long long n,
          long long k, const T *a, long long a_stride, const T *b, long long b_stride, Result *c, long long batch,
          bool adds) {
    if constexpr (sizeof(T) > 2) {
        gemm_all(context, step, a_form, b_form, m, n, k, a, a_stride, b, b_stride, c, batch, adds);
    } else {  // a BLAS has no halves, so they are copied to floats
        constexpr bool gives_halves = sizeof(Result) == 2;
        const long long a_count = a_stride ? batch * m * k : m * k, b_count = b_stride ? batch * k * n : k * n;
        DeviceBuffer<float> wide(context, step, {a_count + b_count + (gives_halves ? batch * m * n : 0)});
        float *const wide_a = wide, *const wide_b = wide_a + a_count;
        float *const wide_c = gives_halves ? wide_b + b_count : reinterpret_cast<float *>(c);
        convert(a, wide_a, a_count);
        convert(b, wide_b, b_count);
        if (gives_halves && adds) convert(c, wide_c, batch * m * n);
        gemm_all<float>(context, step, a_form, b_form, m, n, k, wide_a, a_stride, wide_b, b_stride, wide_c, batch, adds);
        if (gives_halves) convert(wide_c, c, batch * m * n);
    }
}

}  // namespace blas
MDD_END_NAMESPACE
