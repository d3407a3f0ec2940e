// cuBLAS, cuFFT and cuSPARSE: orders, strides, scaling and what they refuse.
#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse.h>
#include <math.h>

#include <initializer_list>

#include "expect.h"

template <typename T>
T *managed(std::initializer_list<T> values) {
    T *array = nullptr, *next;
    cudaMallocManaged(&array, values.size() * sizeof(T));
    next = array;
    for (const T &value : values) *next++ = value;
    return array;
}

bool holds(const void *array, std::initializer_list<float> values) {
    cudaDeviceSynchronize();
    const float *next = static_cast<const float *>(array);
    for (const float value : values) {
        if (!(fabsf(*next++ - value) < 1e-4f)) return false;
    }
    return true;
}

void products(cudaStream_t stream) {
    cublasHandle_t handle;
    EXPECT(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    EXPECT(cublasSetStream(handle, stream) == CUBLAS_STATUS_SUCCESS);
    const float one = 1, zero = 0, two = 2;
    // The columns of a are (1, 2) and (3, 4), three elements apart. With beta 0, c is not read.
    float *a = managed<float>({1, 2, -7, 3, 4}), *b = managed<float>({5, 6, 7, 8}), *c = managed<float>({NAN, NAN, NAN, NAN});
    EXPECT(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 3, b, 2, &zero, c, 2));
    EXPECT(holds(c, {23, 34, 31, 46}));
    EXPECT(!cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 2, &two, a, 3, b, 2, &one, c, 2));
    EXPECT(holds(c, {57, 112, 77, 152}));
    // A stride of 0 gives each product the same matrix.
    EXPECT(!cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 2, &one, a, 1, 0, b, 2, 2, &zero, c, 1, 3, 2));
    EXPECT(holds(c, {17, 112, 77, 23}));
    EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 1, b, 2, &zero, c, 2) == CUBLAS_STATUS_INVALID_VALUE);

    const float2 unit = {1, 0}, nothing = {0, 0};
    float2 *z = managed<float2>({{1, 2}, {3, 4}}), *w = managed<float2>({{0, 0}});
    EXPECT(!cublasCgemm(handle, CUBLAS_OP_C, CUBLAS_OP_N, 1, 1, 2, &unit, z, 2, z, 2, &nothing, w, 1));
    EXPECT(holds(w, {30, 0}));
    EXPECT(cublasDestroy(handle) == CUBLAS_STATUS_SUCCESS);
}

void transforms(cudaStream_t stream) {
    cufftHandle plan;
    cufftComplex *z = managed<cufftComplex>({{0, 0}, {1, 0}, {0, 0}, {0, 0}});
    EXPECT(!cufftPlan1d(&plan, 4, CUFFT_C2C, 1) && !cufftSetStream(plan, stream));
    EXPECT(!cufftExecC2C(plan, z, z, CUFFT_FORWARD));
    EXPECT(holds(z, {1, 0, 0, -1, -1, 0, 0, 1}));
    EXPECT(!cufftExecC2C(plan, z, z, CUFFT_INVERSE));  // which is not scaled
    EXPECT(holds(z, {0, 0, 4, 0, 0, 0, 0, 0}));
    EXPECT(!cufftDestroy(plan));

    // The columns of a 2 x 2 array.
    int n = 2;
    EXPECT(!cufftPlanMany(&plan, 1, &n, &n, 2, 1, &n, 2, 1, CUFFT_C2C, 2));
    EXPECT(!cufftExecC2C(plan, z, z, CUFFT_FORWARD));
    EXPECT(holds(z, {0, 0, 4, 0, 0, 0, 4, 0}));
    EXPECT(!cufftDestroy(plan));

    // The last length is the fastest, and the one that is halved.
    float *real = managed<float>({1, 2, 3, 4, 5, 6});
    EXPECT(!cufftPlan2d(&plan, 2, 3, CUFFT_R2C));
    EXPECT(!cufftExecR2C(plan, real, z));
    EXPECT(holds(z, {21, 0, -3, 1.73205f, -9, 0, 0, 0}) && holds(real, {1, 2, 3, 4, 5, 6}));
    EXPECT(cufftExecR2C(plan, real + 1, z) != CUFFT_SUCCESS);  // it is not aligned as a complex number
    EXPECT(!cufftDestroy(plan));
    EXPECT(!cufftPlan2d(&plan, 2, 3, CUFFT_C2R));
    EXPECT(!cufftExecC2R(plan, z, real));
    EXPECT(holds(real, {6, 12, 18, 24, 30, 36}));
    EXPECT(!cufftDestroy(plan));

    // In place, each real row has the room of a complex one.
    float *padded = managed<float>({1, 2, 9, 9, 3, 5, 9, 9});
    EXPECT(!cufftPlan1d(&plan, 2, CUFFT_R2C, 2));
    EXPECT(!cufftExecR2C(plan, padded, reinterpret_cast<cufftComplex *>(padded)));
    EXPECT(holds(padded, {3, 0, -1, 0, 8, 0, -2, 0}));
    EXPECT(!cufftDestroy(plan));
    EXPECT(cufftPlan1d(&plan, 0, CUFFT_C2C, 1) == CUFFT_INVALID_SIZE);
}

void sparse_products(cudaStream_t stream) {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t x, y;
    float *result = managed<float>({1, 1, 1});
    const float alpha = 2, beta = -1;
    EXPECT(!cusparseCreate(&handle) && !cusparseSetStream(handle, stream));
    // It counts from 1, has an empty row, and a row that is not sorted.
    EXPECT(!cusparseCreateCsr(&a, 3, 2, 3, managed<int>({1, 3, 3, 4}), managed<int>({2, 1, 2}), managed<float>({7, 5, 4}),
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ONE, CUDA_R_32F));
    EXPECT(!cusparseCreateDnVec(&x, 2, managed<float>({1, 10}), CUDA_R_32F) && !cusparseCreateDnVec(&y, 3, result, CUDA_R_32F));
    size_t bytes = 0;
    void *buffer = nullptr;
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    EXPECT(!cusparseSpMV_bufferSize(handle, plain, &alpha, a, x, &beta, y, CUDA_R_32F, CUSPARSE_SPMV_CSR_ALG2, &bytes));
    cudaMalloc(&buffer, bytes);
    EXPECT(!cusparseSpMV(handle, plain, &alpha, a, x, &beta, y, CUDA_R_32F, CUSPARSE_SPMV_CSR_ALG2, buffer));
    EXPECT(holds(result, {149, -1, 79}));
    EXPECT(!cusparseDestroySpMat(a) && !cusparseDestroyDnVec(x) && !cusparseDestroyDnVec(y) && !cusparseDestroy(handle));
}

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    products(stream);
    transforms(stream);
    sparse_products(stream);
    cudaDeviceReset();
    printf("done %d\n", __LINE__);
}
