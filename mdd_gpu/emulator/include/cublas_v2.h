// Stands in for NVIDIA's header of this name, with the calls that generated code makes. See libraries/cublas.cu.
#pragma once

#include <cuda_runtime.h>
#include <library_types.h>
#include <stdint.h>

#define CUBLAS_API_H_  // helper headers test this to learn that cuBLAS is there

typedef struct cublasContext *cublasHandle_t;

enum cublasStatus_t {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16,
};
enum cublasOperation_t { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2 };
enum cublasMath_t { CUBLAS_DEFAULT_MATH = 0, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };
enum cublasComputeType_t { CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_64F = 70 };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT = -1 };

#define cublasCreate cublasCreate_v2
#define cublasDestroy cublasDestroy_v2
#define cublasSetStream cublasSetStream_v2
#define cublasSetWorkspace cublasSetWorkspace_v2

extern "C" {
extern const bool mdd_stands_in_for_cublas;

cublasStatus_t cublasCreate(cublasHandle_t *handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
const char *cublasGetStatusString(cublasStatus_t status);

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void *alpha, const void *A, cudaDataType Atype, int64_t lda,
                               const void *B, cudaDataType Btype, int64_t ldb, const void *beta, void *C,
                               cudaDataType Ctype, int64_t ldc, cublasComputeType_t computeType, cublasGemmAlgo_t algo);
cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                             int64_t m, int64_t n, int64_t k, const void *alpha, const void *A,
                                             cudaDataType Atype, int64_t lda, long long strideA, const void *B,
                                             cudaDataType Btype, int64_t ldb, long long strideB, const void *beta,
                                             void *C, cudaDataType Ctype, int64_t ldc, long long strideC,
                                             int64_t batchCount, cublasComputeType_t computeType, cublasGemmAlgo_t algo);
}

// The same products under their older names.

#define cublasGemmEx cublasGemmEx_64
#define cublasGemmStridedBatchedEx cublasGemmStridedBatchedEx_64

#define EMU_GEMM(letter, T, type, sums)                                                                                 \
    inline cublasStatus_t cublas##letter##gemmStridedBatched(                                                           \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k, const T *alpha, \
        const T *A, int lda, long long strideA, const T *B, int ldb, long long strideB, const T *beta, T *C, int ldc,   \
        long long strideC, int batchCount) {                                                                            \
        return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, type, lda, strideA, B, type, ldb,  \
                                          strideB, beta, C, type, ldc, strideC, batchCount, sums, CUBLAS_GEMM_DEFAULT); \
    }                                                                                                                   \
    inline cublasStatus_t cublas##letter##gemm(cublasHandle_t handle, cublasOperation_t transa,                         \
                                               cublasOperation_t transb, int m, int n, int k, const T *alpha,           \
                                               const T *A, int lda, const T *B, int ldb, const T *beta, T *C, int ldc) { \
        return cublas##letter##gemmStridedBatched(handle, transa, transb, m, n, k, alpha, A, lda, 0, B, ldb, 0, beta,   \
                                                  C, ldc, 0, 1);                                                        \
    }
EMU_GEMM(S, float, CUDA_R_32F, CUBLAS_COMPUTE_32F)
EMU_GEMM(D, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)
EMU_GEMM(C, float2, CUDA_C_32F, CUBLAS_COMPUTE_32F)
EMU_GEMM(Z, double2, CUDA_C_64F, CUBLAS_COMPUTE_64F)
#undef EMU_GEMM

// The vectors are matrices of one row.
#define EMU_GEMV(letter, T)                                                                                             \
    inline cublasStatus_t cublas##letter##gemv(cublasHandle_t handle, cublasOperation_t trans, int m, int n,            \
                                               const T *alpha, const T *A, int lda, const T *x, int incx,               \
                                               const T *beta, T *y, int incy) {                                         \
        const bool is_plain = trans == CUBLAS_OP_N;                                                                     \
        if (incx < 0 || incy < 0) emu::lacks("negative strides in gemv");                                               \
        return cublas##letter##gemm(handle, CUBLAS_OP_N, is_plain ? CUBLAS_OP_T : CUBLAS_OP_N, 1, is_plain ? m : n,     \
                                    is_plain ? n : m, alpha, x, incx, A, lda, beta, y, incy);                           \
    }
EMU_GEMV(S, float)
EMU_GEMV(D, double)
#undef EMU_GEMV
