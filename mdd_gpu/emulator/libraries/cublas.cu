// Stands in for cuBLAS, as NVIDIA documents it. The work is a kernel's, so streams, graphs and the sanitizer see it.
#include <cublas_v2.h>

#include "emu/numbers.h"

struct cublasContext {
    cudaStream_t stream;
    char *workspace;
};

namespace {

using namespace emu::numbers;

// In column order.
struct Layout {
    cublasOperation_t operation;
    int64_t leading, stride;

    EMU_INLINE int64_t row_step() const { return operation == CUBLAS_OP_N ? 1 : leading; }
    EMU_INLINE int64_t column_step() const { return operation == CUBLAS_OP_N ? leading : 1; }
    bool suits(int64_t rows, int64_t columns) const {
        return operation >= CUBLAS_OP_N && operation <= CUBLAS_OP_C && leading >= 1 &&
               leading >= (operation == CUBLAS_OP_N ? rows : columns);
    }
};

struct Product {
    int64_t m, n, k, batch;
    Layout a, b, c;
};

// A and B are not read if alpha is 0, nor C if beta is.
template <typename T, typename Result, typename Sum>
__global__ void cublasGemm(const T *A, const T *B, Result *C, char *workspace, Product p, Sum alpha, Sum beta) {
    const int64_t at = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
    if (at >= p.m * p.n * p.batch) return;
    if (at == 0 && workspace) *workspace = 0;  // so that two streams which share it are found
    const int64_t row = at % p.m, column = at / p.m % p.n, matrix = at / p.m / p.n;
    const int64_t count = is_zero(alpha) ? 0 : p.k, a_step = p.a.column_step(), b_step = p.b.row_step();
    const T *a = A + matrix * p.a.stride + row * p.a.row_step(), *b = B + matrix * p.b.stride + column * p.b.column_step();
    Sum sum = {};
    for (int64_t j = 0; j < count; ++j) {
        const Sum left = widened(a[j * a_step]), right = widened(b[j * b_step]);
        sum = sum + (p.a.operation == CUBLAS_OP_C ? conjugate(left) : left) *
                        (p.b.operation == CUBLAS_OP_C ? conjugate(right) : right);
    }
    Result *const c = C + matrix * p.c.stride + column * p.c.leading + row;
    store(c, is_zero(beta) ? alpha * sum : alpha * sum + beta * widened(*c));
}

struct Call {
    cublasHandle_t handle;
    Product product;
    const void *alpha, *A, *B, *beta;
    void *C;

    template <typename T, typename Result, typename Sum>
    cublasStatus_t start() const {
        const int64_t count = product.m * product.n * product.batch;
        if (count == 0) return CUBLAS_STATUS_SUCCESS;
        Sum factors[2];
        memcpy(&factors[0], alpha, sizeof(Sum));
        memcpy(&factors[1], beta, sizeof(Sum));
        cublasGemm<<<(count + 127) / 128, 128, 0, handle->stream>>>(
            (const T *)A, (const T *)B, (Result *)C, handle->workspace, product, factors[0], factors[1]);
        return cudaPeekAtLastError() ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
    }
};

}  // namespace

extern "C" {

const bool mdd_stands_in_for_cublas = true;

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (!handle) return CUBLAS_STATUS_INVALID_VALUE;
    *handle = new cublasContext{nullptr, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    delete handle;
    return handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

// It also takes back the caller's workspace.
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = {stream, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (reinterpret_cast<uintptr_t>(workspace) % 256) return CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = bytes ? static_cast<char *>(workspace) : nullptr;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t) {
    return handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "there is no handle";
    case CUBLAS_STATUS_INVALID_VALUE: return "an argument is not valid";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "these types do not go together";
    default: return "the kernel did not start";
    }
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void *alpha, const void *A, cudaDataType Atype, int64_t lda,
                               const void *B, cudaDataType Btype, int64_t ldb, const void *beta, void *C,
                               cudaDataType Ctype, int64_t ldc, cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    return cublasGemmStridedBatchedEx_64(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta,
                                         C, Ctype, ldc, 0, 1, computeType, algo);
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                             int64_t m, int64_t n, int64_t k, const void *alpha, const void *A,
                                             cudaDataType Atype, int64_t lda, long long strideA, const void *B,
                                             cudaDataType Btype, int64_t ldb, long long strideB, const void *beta,
                                             void *C, cudaDataType Ctype, int64_t ldc, long long strideC,
                                             int64_t batchCount, cublasComputeType_t computeType, cublasGemmAlgo_t) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    const Product p = {m, n, k, batchCount, {transa, lda, strideA}, {transb, ldb, strideB}, {CUBLAS_OP_N, ldc, strideC}};
    if (m < 0 || n < 0 || k < 0 || batchCount < 0 || !alpha || !beta) return CUBLAS_STATUS_INVALID_VALUE;
    if (!p.a.suits(m, k) || !p.b.suits(k, n) || !p.c.suits(m, n)) return CUBLAS_STATUS_INVALID_VALUE;
    const Call call = {handle, p, alpha, A, B, beta, C};
    const auto is = [&](cudaDataType operands, cudaDataType result, cublasComputeType_t sums) {
        return Atype == operands && Btype == operands && Ctype == result && computeType == sums;
    };
    using C32 = Complex<float>;
    using C64 = Complex<double>;
    if (is(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return call.start<float, float, float>();
    if (is(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F)) return call.start<double, double, double>();
    if (is(CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F)) return call.start<C32, C32, C32>();
    if (is(CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F)) return call.start<C64, C64, C64>();
    if (is(CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return call.start<Half, float, float>();
    if (is(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F)) return call.start<Half, Half, float>();
    if (is(CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return call.start<Brain, float, float>();
    if (is(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F)) return call.start<Brain, Brain, float>();
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

}  // extern "C"
