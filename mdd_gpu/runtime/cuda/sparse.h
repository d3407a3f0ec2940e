// A sparse matrix in CSR form times a vector, by cuSPARSE.
#pragma once

#include <cusparse.h>

#include "data_types.h"

MDD_BEGIN_NAMESPACE
namespace sparse {

inline void check(cusparseStatus_t status, const char *action, const char *step) {
    if (status == CUSPARSE_STATUS_SUCCESS) return;
    throw std::runtime_error(std::string(action) + " '" + step + "' failed: " + cusparseGetErrorString(status));
}

struct Handle {
    explicit Handle(const char *step) { check(cusparseCreate(&cusparse), "starting cuSPARSE for", step); }
    Handle(const Handle &) = delete;
    ~Handle() { cusparseDestroy(cusparse); }

    cusparseHandle_t cusparse = nullptr;
};

// They only describe the arrays, on the host.
struct Descriptors {
    ~Descriptors() {
        if (a) cusparseDestroySpMat(a);
        if (x) cusparseDestroyDnVec(x);
        if (y) cusparseDestroyDnVec(y);
    }

    cusparseConstSpMatDescr_t a = nullptr;
    cusparseConstDnVecDescr_t x = nullptr;
    cusparseDnVecDescr_t y = nullptr;
};

// y = a x, or y += a x.
template <typename Index, typename T>
void spmv(Context &context, const char *step, long long rows, long long width, long long entries, const Index *starts,
          const Index *columns, const T *values, const T *x, T *y, bool adds) {
    if (entries == 0) {
        if (!adds) clear(context.stream, step, y, rows * sizeof(T));
        return;
    }
    const cusparseHandle_t handle = context.kept<Handle>("cuSPARSE", step).cusparse;
    const cusparseIndexType_t index = sizeof(Index) == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    const cudaDataType type = data_type(values);
    Descriptors given;
    check(cusparseCreateConstCsr(&given.a, rows, width, entries, starts, columns, values, index, index,
                                 CUSPARSE_INDEX_BASE_ZERO, type),
          "describing the matrix of", step);
    check(cusparseCreateConstDnVec(&given.x, width, x, type), "describing the vector of", step);
    check(cusparseCreateDnVec(&given.y, rows, y, type), "describing the result of", step);
    check(cusparseSetStream(handle, context.stream), "choosing the stream of", step);

    // The second algorithm gives the same bits in every run.
    const auto with_arguments = [&](auto function, auto last) {
        return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, zero_or_one(true, type), given.a, given.x,
                        zero_or_one(adds, type), given.y, type, CUSPARSE_SPMV_CSR_ALG2, last);
    };
    size_t bytes = 0;
    check(with_arguments(cusparseSpMV_bufferSize, &bytes), "planning", step);
    const DeviceBuffer<char> workspace(context, step, {static_cast<long long>(bytes)});
    check(with_arguments(cusparseSpMV, workspace.handle()), "kernel", step);
    ++context.statistics.launches;
}

}  // namespace sparse
MDD_END_NAMESPACE
