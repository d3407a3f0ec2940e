// Stands in for cuSPARSE, as NVIDIA documents it. The work is a kernel's, so streams, graphs and the sanitizer see it.
#include <cusparse.h>

#include "emu/numbers.h"

struct cusparseContext {
    cudaStream_t stream;
};

struct cusparseSpMatDescr {
    int64_t rows, cols;
    const void *offsets, *columns, *values;
    cusparseIndexType_t index;
    int base;
    cudaDataType type;
};

struct cusparseDnVecDescr {
    int64_t size;
    void *values;
    cudaDataType type;
};

namespace {

using namespace emu::numbers;

constexpr size_t buffer_bytes = 16;

// Y is not read if beta is 0.
template <typename Index, typename T>
__global__ void cusparseCsrMV(const Index *csrRowOffsets, const Index *csrColInd, const T *csrValues, const T *X, T *Y,
                              char *externalBuffer, int64_t rows, int base, T alpha, T beta) {
    const int64_t row = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
    if (row >= rows) return;
    if (row == 0) externalBuffer[buffer_bytes - 1] = 0;
    T sum = {};
    for (int64_t at = csrRowOffsets[row] - base, end = csrRowOffsets[row + 1] - base; at < end; ++at) {
        sum = sum + csrValues[at] * X[csrColInd[at] - base];
    }
    Y[row] = is_zero(beta) ? alpha * sum : alpha * sum + beta * Y[row];
}

struct Call {
    cudaStream_t stream;
    const cusparseSpMatDescr &a;
    const void *alpha, *x, *beta;
    void *y, *buffer;

    template <typename Index, typename T>
    void start() const {
        T factors[2];
        memcpy(&factors[0], alpha, sizeof(T));
        memcpy(&factors[1], beta, sizeof(T));
        cusparseCsrMV<<<(a.rows + 127) / 128, 128, 0, stream>>>((const Index *)a.offsets, (const Index *)a.columns,
            (const T *)a.values, (const T *)x, (T *)y, (char *)buffer, a.rows, a.base, factors[0], factors[1]);
    }

    template <typename Index>
    void start() const {
        if (a.type == CUDA_R_32F) start<Index, float>();
        if (a.type == CUDA_R_64F) start<Index, double>();
        if (a.type == CUDA_C_32F) start<Index, Complex<float>>();
        if (a.type == CUDA_C_64F) start<Index, Complex<double>>();
    }
};

}  // namespace

extern "C" {

const bool mdd_stands_in_for_cusparse = true;

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
    if (!handle) return CUSPARSE_STATUS_INVALID_VALUE;
    *handle = new cusparseContext{nullptr};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
    delete handle;
    return handle ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_NOT_INITIALIZED;
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
    if (!handle) return CUSPARSE_STATUS_NOT_INITIALIZED;
    handle->stream = stream;
    return CUSPARSE_STATUS_SUCCESS;
}

const char *cusparseGetErrorString(cusparseStatus_t status) {
    switch (status) {
    case CUSPARSE_STATUS_SUCCESS: return "success";
    case CUSPARSE_STATUS_NOT_INITIALIZED: return "there is no handle";
    case CUSPARSE_STATUS_INVALID_VALUE: return "an argument is not valid";
    case CUSPARSE_STATUS_NOT_SUPPORTED: return "these types do not go together";
    default: return "the kernel did not start";
    }
}

cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t *matrix, int64_t rows, int64_t cols, int64_t nnz,
                                        const void *csrRowOffsets, const void *csrColInd, const void *csrValues,
                                        cusparseIndexType_t offsetsType, cusparseIndexType_t columnsType,
                                        cusparseIndexBase_t base, cudaDataType valueType) {
    if (!matrix || rows < 0 || cols < 0 || nnz < 0 || nnz > 1.0 * rows * cols) return CUSPARSE_STATUS_INVALID_VALUE;
    if (nnz > 0 && !(csrRowOffsets && csrColInd && csrValues)) return CUSPARSE_STATUS_INVALID_VALUE;
    if (offsetsType != columnsType) return CUSPARSE_STATUS_NOT_SUPPORTED;
    *matrix = new cusparseSpMatDescr{rows, cols, csrRowOffsets, csrColInd, csrValues, offsetsType, base, valueType};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) {
    delete matrix;
    return matrix ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *vector, int64_t size, void *values, cudaDataType valueType) {
    if (!vector || size < 0 || (size > 0 && !values)) return CUSPARSE_STATUS_INVALID_VALUE;
    *vector = new cusparseDnVecDescr{size, values, valueType};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateConstDnVec(cusparseConstDnVecDescr_t *vector, int64_t size, const void *values,
                                          cudaDataType valueType) {
    return cusparseCreateDnVec(const_cast<cusparseDnVecDescr_t *>(vector), size, const_cast<void *>(values), valueType);
}

cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) {
    delete vector;
    return vector ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
}

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t handle, cusparseOperation_t opA, const void *alpha,
                                         cusparseConstSpMatDescr_t matA, cusparseConstDnVecDescr_t vecX, const void *beta,
                                         cusparseDnVecDescr_t vecY, cudaDataType computeType, cusparseSpMVAlg_t,
                                         size_t *bufferSize) {
    if (!handle) return CUSPARSE_STATUS_NOT_INITIALIZED;
    if (!alpha || !matA || !vecX || !beta || !vecY || !bufferSize) return CUSPARSE_STATUS_INVALID_VALUE;
    if (vecX->size != matA->cols || vecY->size != matA->rows) return CUSPARSE_STATUS_INVALID_VALUE;
    const bool is_uniform = matA->type == computeType && vecX->type == computeType && vecY->type == computeType;
    const bool is_half = computeType == CUDA_R_16F || computeType == CUDA_R_16BF;
    if (!is_uniform || is_half || opA != CUSPARSE_OPERATION_NON_TRANSPOSE) return CUSPARSE_STATUS_NOT_SUPPORTED;
    *bufferSize = buffer_bytes;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t opA, const void *alpha,
                              cusparseConstSpMatDescr_t matA, cusparseConstDnVecDescr_t vecX, const void *beta,
                              cusparseDnVecDescr_t vecY, cudaDataType computeType, cusparseSpMVAlg_t alg,
                              void *externalBuffer) {
    size_t bytes;
    const cusparseStatus_t status = cusparseSpMV_bufferSize(handle, opA, alpha, matA, vecX, beta, vecY, computeType, alg, &bytes);
    if (status || matA->rows == 0) return status;
    if (!externalBuffer) return CUSPARSE_STATUS_INVALID_VALUE;
    const Call call = {handle->stream, *matA, alpha, vecX->values, beta, vecY->values, externalBuffer};
    matA->index == CUSPARSE_INDEX_32I ? call.start<int32_t>() : call.start<int64_t>();
    return cudaPeekAtLastError() ? CUSPARSE_STATUS_EXECUTION_FAILED : CUSPARSE_STATUS_SUCCESS;
}

}  // extern "C"
