// Times the routines of algebra.mdd beside the bare calls of cuBLAS, cuFFT, cuSPARSE and CUB, and compares their results.
// It prints as speed.cu does. The argument is the side of that program's 2D grid.
#include <cub/device/device_radix_sort.cuh>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse.h>

#include <string>

#include "algebra_gpu.h"
#include "measuring.h"

algebra_gpu::Context &ours = *new algebra_gpu::Context;

void require(int status) {
    if (status) throw std::runtime_error("a bare call gave the status " + std::to_string(status));
}

// Each writes `count` floats to the array that it is given.
template <typename Step, typename Bare>
void beside(const char *name, const char *library, long long count, float tolerance, Step step, Bare bare) {
    Vector result(context, "result", {count});
    measure(library, [&] { bare(result); });
    const std::vector<float> expected = on_host(result, count);
    MDD_CHECK(cudaMemset(result, 0xff, count * sizeof(float)));
    measure(name, [&] { step(result); });
    compare(name, on_host(result, count).data(), count, [&](long long i) { return expected[i]; }, tolerance);
}

void time_product(int n) {
    Vector a(context, "a", {n, n}), b(context, "b", {n, n});
    a.upload(noise(n * n, 1).data());
    b.upload(noise(n * n, 2).data());
    cublasHandle_t handle;
    require(cublasCreate(&handle));
    const float one = 1, zero = 0;
    beside("gemm", "cublas", n * n, 0, [&](float *c) { algebra_gpu::gemm(ours, a, b, c, n); },
           [&](float *c) { require(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n)); });
    require(cublasDestroy(handle));
}

void time_transform(int rows, int n) {
    Vector x(context, "x", {rows, n, 2});
    x.upload(noise(2LL * rows * n, 3).data());
    cufftHandle plan;
    require(cufftPlan1d(&plan, n, CUFFT_C2C, rows));
    using Complex = mdd::complex64;
    float *const from = x;
    beside("fft", "cufft", 2LL * rows * n, 1e-3f, [&](float *y) { algebra_gpu::spectrum(ours, (Complex *)from, (Complex *)y, rows, n); },
           [&](float *y) { require(cufftExecC2C(plan, (cufftComplex *)from, (cufftComplex *)y, CUFFT_FORWARD)); });
    require(cufftDestroy(plan));
}

// With the five neighbours of each cell of a square.
void time_sparse_product(int side) {
    const int n = side * side;
    std::vector<int> row_starts = {0}, row_columns;
    for (int row = 0; row < n; ++row) {
        for (const int column : {row - side, row - 1, row, row + 1, row + side}) {
            if (column >= 0 && column < n) row_columns.push_back(column);
        }
        row_starts.push_back(static_cast<int>(row_columns.size()));
    }
    const int entries = row_starts.back();
    mdd::DeviceBuffer<int> starts(context, "starts", {n + 1}), columns(context, "columns", {entries});
    Vector values(context, "values", {entries}), x(context, "x", {n});
    starts.upload(row_starts.data());
    columns.upload(row_columns.data());
    values.upload(noise(entries, 4).data());
    x.upload(noise(n, 5).data());

    cusparseHandle_t handle;
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t given, result = nullptr;
    require(cusparseCreate(&handle));
    require(cusparseCreateCsr(&a, n, n, entries, starts.handle(), columns.handle(), values.handle(), CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    require(cusparseCreateDnVec(&given, n, x.handle(), CUDA_R_32F));
    const float one = 1, zero = 0;
    const auto call = [&](auto function, auto last) {
        require(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, given, &zero, result, CUDA_R_32F,
                         CUSPARSE_SPMV_CSR_ALG2, last));
    };
    mdd::DeviceBuffer<char> buffer(context, "buffer", {0});
    beside("spmv", "cusparse", n, 0, [&](float *y) { algebra_gpu::spmv(ours, starts, columns, values, x, y, n, entries); },
           [&](float *y) {
               if (size_t bytes = 0; !result) {  // in the run that is not timed
                   require(cusparseCreateDnVec(&result, n, y, CUDA_R_32F));
                   call(cusparseSpMV_bufferSize, &bytes);
                   buffer.resize({static_cast<long long>(bytes)});
               }
               call(cusparseSpMV, buffer.handle());
           });
}

// The result has the keys, and then the values.
void time_sort(int n) {
    std::vector<float> numbers = noise(2LL * n, 8);
    for (int i = 0; i < n; ++i) numbers[i] = (numbers[i] + 0.5f) * (i * 2654435761u >> 8);  // so that all digits differ
    Vector pairs(context, "pairs", {2, n});
    pairs.upload(numbers.data());
    const float *const keys = pairs, *const values = keys + n;
    mdd::DeviceBuffer<char> scratch(context, "scratch", {0});
    size_t bytes = 0;
    const auto call = [&](void *memory, float *sorted) {
        require(cub::DeviceRadixSort::SortPairs(memory, bytes, keys, sorted, values, sorted ? sorted + n : sorted, n));
    };
    call(nullptr, nullptr);
    scratch.resize({static_cast<long long>(bytes)});
    beside("sort", "cub", 2LL * n, 0, [&](float *sorted) { algebra_gpu::sort_pairs(ours, keys, values, sorted, sorted + n, n); },
           [&](float *sorted) { call(scratch.handle(), sorted); });
}

int main(int, char **arguments) {
    const int side = std::stoi(arguments[1]) / 4;
    time_product(side);
    time_transform(side, side);
    time_sparse_product(side);
    time_sort(side * side);
}
