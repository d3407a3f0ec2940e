// Types as NVIDIA's libraries are told them.
#pragma once

#include <library_types.h>

#include "buffers.h"

struct __half;
struct __nv_bfloat16;
namespace mdd::numbers {
template <typename T>
struct Complex;
}

MDD_BEGIN_NAMESPACE

constexpr cudaDataType data_type(const float *) { return CUDA_R_32F; }
constexpr cudaDataType data_type(const double *) { return CUDA_R_64F; }
constexpr cudaDataType data_type(const __half *) { return CUDA_R_16F; }
constexpr cudaDataType data_type(const __nv_bfloat16 *) { return CUDA_R_16BF; }
constexpr cudaDataType data_type(const numbers::Complex<float> *) { return CUDA_C_32F; }
constexpr cudaDataType data_type(const numbers::Complex<double> *) { return CUDA_C_64F; }

constexpr bool has_doubles(cudaDataType type) { return type == CUDA_R_64F || type == CUDA_C_64F; }

// The address of 0 or 1 in the type that a library works in, which is complex or real.
inline const void *zero_or_one(bool is_one, cudaDataType type) {
    alignas(16) static constexpr double doubles[2][2] = {{0, 0}, {1, 0}};
    alignas(8) static constexpr float floats[2][2] = {{0, 0}, {1, 0}};
    return has_doubles(type) ? static_cast<const void *>(doubles[is_one]) : floats[is_one];
}

MDD_END_NAMESPACE
