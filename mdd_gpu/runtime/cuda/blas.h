// Matrix products by cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "data_types.h"

MDD_BEGIN_NAMESPACE
namespace blas {

inline void check(cublasStatus_t status, const char *action, const char *step) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw std::runtime_error(std::string(action) + " '" + step + "' failed: " + cublasGetStatusString(status));
}

struct Handle {
    explicit Handle(const char *step) {
        int device = 0, major = 0;
        MDD_CHECK(cudaGetDevice(&device));
        MDD_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
        workspace_bytes = (major >= 9 ? 32 : 4) << 20;  // as NVIDIA recommends
        check(cublasCreate(&cublas), "starting cuBLAS for", step);
        // Partial sums of 16-bit results stay in float32.
        cublasSetMathMode(cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    }
    Handle(const Handle &) = delete;
    ~Handle() { cublasDestroy(cublas); }

    cublasHandle_t cublas = nullptr;
    long long workspace_bytes = 0;
};

inline cublasOperation_t operation(const char *form) {
    return *form == 'N' ? CUBLAS_OP_N : *form == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

// c = a b, or c += a b, for each of a batch of matrices in row order. The forms are "N", "T" or "C".
template <typename T, typename Result>
void gemm(Context &context, const char *step, const char *a_form, const char *b_form, long long m, long long n,
          long long k, const T *a, long long a_stride, const T *b, long long b_stride, Result *c, long long batch,
          bool adds) {
    if (k == 0) {
        if (!adds) clear(context.stream, step, c, batch * m * n * sizeof(Result));
        return;
    }
    const Handle &handle = context.kept<Handle>("cuBLAS", step);
    // With a workspace of its own a step repeats exactly beside other streams, and allocates nothing in a graph.
    const DeviceBuffer<char> workspace(context, step, {handle.workspace_bytes});
    check(cublasSetStream(handle.cublas, context.stream), "choosing the stream of", step);
    check(cublasSetWorkspace(handle.cublas, workspace.handle(), workspace.bytes()), "giving memory to", step);

    // cuBLAS has column order, and so sees each matrix transposed. It gives c's transpose as b's times a's.
    const cudaDataType type = data_type(a), result = data_type(c);
    const cublasComputeType_t sums = has_doubles(type) ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    const void *const alpha = zero_or_one(true, type), *const beta = zero_or_one(adds, type);
    const long long a_row = *a_form == 'N' ? k : m, b_row = *b_form == 'N' ? n : k;
    const cublasStatus_t status =
        batch == 1 ? cublasGemmEx_64(handle.cublas, operation(b_form), operation(a_form), n, m, k, alpha, b, type, b_row,
                                     a, type, a_row, beta, c, result, n, sums, CUBLAS_GEMM_DEFAULT)
                   : cublasGemmStridedBatchedEx_64(handle.cublas, operation(b_form), operation(a_form), n, m, k, alpha,
                                                   b, type, b_row, b_stride, a, type, a_row, a_stride, beta, c, result,
                                                   n, m * n, batch, sums, CUBLAS_GEMM_DEFAULT);
    check(status, "kernel", step);
    ++context.statistics.launches;
}

}  // namespace blas
MDD_END_NAMESPACE
