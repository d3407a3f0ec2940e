// A sparse matrix in CSR form times a vector.
#pragma once

#include <climits>

#include "buffers.h"

MDD_BEGIN_NAMESPACE
namespace plain_sparse {

// As sparse_faults.h describes them.
template <typename Index>
void find_faults(Context &context, long long rows, long long width, long long entries, const Index *starts,
                 const Index *columns, int *faults) {
    ++context.statistics.launches;
    long long start = starts[rows] != entries ? rows + 1 : starts[0] != 0, column = 0;
#pragma omp parallel reduction(max : start, column) if (entries >= 8 * parallel_from)
    {
#pragma omp for schedule(static) nowait
        for (long long at = 1; at <= rows; ++at) start = std::max(start, starts[at] < starts[at - 1] ? at + 1 : 0);
#pragma omp for schedule(static) nowait
        for (long long at = 0; at < entries; ++at) {
            column = std::max(column, ((columns[at] < 0) | (columns[at] >= width)) ? at + 1 : 0);
        }
    }
    faults[0] = std::min<long long>(start, INT_MAX);
    faults[1] = std::min<long long>(column, INT_MAX);
}

template <typename Index, typename T>
void spmv(Context &context, long long rows, long long /* width */, long long entries, const Index *starts,
          const Index *columns, const T *values, const T *x, T *y, bool adds) {
    ++context.statistics.launches;
    // Rows go in pieces of about equal work, so that a few long ones do not all fall to one thread.
    const long long piece = 8192, pieces = ceil_div(rows + entries, piece);
    const auto first_row = [&](long long number) {
        const auto is_before = [&](const Index &start) { return (&start - starts) + start < number * piece; };
        return std::partition_point(starts, starts + rows, is_before) - starts;
    };
#pragma omp parallel for schedule(static) if (rows + entries >= parallel_from)
    for (long long number = 0; number < pieces; ++number) {
        for (long long row = first_row(number), end = first_row(number + 1); row < end; ++row) {
            T sum = 0;
#pragma omp simd safelen(1)  // vectors would only slow down a short sum that keeps its order
            for (long long at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
            y[row] = adds ? y[row] + sum : sum;
        }
    }
}

}  // namespace plain_sparse
MDD_END_NAMESPACE
