// The widest vector of numbers that the processor has.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include "device.h"

MDD_BEGIN_NAMESPACE

// The inner name keeps code for one width from being linked in place of that for another.
#if defined(__AVX512F__)
#define MDD_WIDTH width_64
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
#define MDD_WIDTH width_32
constexpr int vector_bytes = 32;
#else
#define MDD_WIDTH width_16
constexpr int vector_bytes = 16;
#endif

inline namespace MDD_WIDTH {

template <typename Real>
struct Lanes {
    static constexpr int count = vector_bytes / sizeof(Real);
    typedef Real Vector __attribute__((vector_size(vector_bytes)));
};

}  // namespace MDD_WIDTH

#ifdef _OPENMP
inline int most_threads() { return omp_get_max_threads(); }
inline int thread_number() { return omp_get_thread_num(); }
#else
inline int most_threads() { return 1; }
inline int thread_number() { return 0; }
#endif

MDD_END_NAMESPACE
