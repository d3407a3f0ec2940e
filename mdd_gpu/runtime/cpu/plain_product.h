// Matrix products without a BLAS.
//
// A thread makes one tile of the result at a time. It goes along k, and packs a slice of each matrix so that the
// innermost loop reads both in order, and keeps a patch of 6 rows and 2 vectors in registers.
#pragma once

#include "buffers.h"
#include "vectors.h"

MDD_BEGIN_NAMESPACE
namespace plain_product {
inline namespace MDD_WIDTH {

// Element (i, j) is at `first[i * outer + j * along_k]`.
template <typename T>
struct Operand {
    const T *first;
    long long outer, along_k;
};

template <typename Real>
struct Tile {
    using Vector = typename Lanes<Real>::Vector;
    static constexpr int patch_rows = 6, patch_columns = 2 * Lanes<Real>::count;
    static constexpr int most_rows = 192, most_columns = 1024 / sizeof(Real), most_depth = 192;

    // In panels of `width`, each with k slowest. The last panel is filled up with zeros.
    template <int width, typename T>
    static void pack(Real *to, Operand<T> from, int count, int depth) {
        for (int first = 0; first < count; first += width, to += width * depth) {
            const int inside = std::min(width, count - first);
            if (inside < width) std::fill_n(to, width * depth, Real(0));
            for (int j = 0; j < depth; ++j) {
                const T *const source = from.first + first * from.outer + j * from.along_k;
                for (int i = 0; i < inside; ++i) to[j * width + i] = source[i * from.outer];
            }
        }
    }

    void add_patch(int top, int left, int depth) {
        const Real *const a_panel = a + top * depth;
        const Vector *const b_panel = reinterpret_cast<const Vector *>(b + left * depth);
        Vector patch[patch_rows][2] = {};
        for (int j = 0; j < depth; ++j) {
            for (int row = 0; row < patch_rows; ++row) {
                for (int half = 0; half < 2; ++half) patch[row][half] += a_panel[j * patch_rows + row] * b_panel[2 * j + half];
            }
        }
        for (int row = 0; row < patch_rows; ++row) {
            for (int half = 0; half < 2; ++half) reinterpret_cast<Vector *>(sums[top + row] + left)[half] += patch[row][half];
        }
    }

    template <typename T>
    void multiply(Operand<T> left, Operand<T> right, int rows, int columns, long long k) {
        const int width = ceil_div(columns, patch_columns) * patch_columns;
        for (int row = 0; row < ceil_div(rows, patch_rows) * patch_rows; ++row) std::fill_n(sums[row], width, Real(0));
        for (long long done = 0; done < k; done += most_depth) {
            const int depth = std::min<long long>(most_depth, k - done);
            pack<patch_rows, T>(a, {left.first + done * left.along_k, left.outer, left.along_k}, rows, depth);
            pack<patch_columns, T>(b, {right.first + done * right.along_k, right.outer, right.along_k}, columns, depth);
            for (int column = 0; column < columns; column += patch_columns) {
                for (int row = 0; row < rows; row += patch_rows) add_patch(row, column, depth);
            }
        }
    }

    alignas(Vector) Real a[most_rows * most_depth], b[most_depth * most_columns], sums[most_rows][most_columns];
};

// c = a b, or c += a b, for each of a batch of matrices in row order. The forms are "N", "T" or "C".
template <typename T, typename Result>
void gemm(Context &context, const char *a_form, const char *b_form, long long m, long long n, long long k, const T *a,
          long long a_stride, const T *b, long long b_stride, Result *c, long long batch, bool adds) {
    using Own = Tile<T>;
    ++context.statistics.launches;
    const long long down = ceil_div(m, Own::most_rows), across = ceil_div(n, Own::most_columns);
    const long long tiles = batch * down * across;
    const int threads = 1.0 * batch * m * n * k < 8 * parallel_from ? 1 : std::min<long long>(most_threads(), tiles);
    DeviceBuffer<Own> room(context, "the tiles of a product", {threads});
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (long long number = 0; number < tiles; ++number) {
        Own &tile = static_cast<Own *>(room)[thread_number()];
        const long long matrix = number / across / down;
        const long long top = number / across % down * Own::most_rows, left = number % across * Own::most_columns;
        const int rows = std::min<long long>(Own::most_rows, m - top), columns = std::min<long long>(Own::most_columns, n - left);
        const T *const a_first = a + matrix * a_stride, *const b_first = b + matrix * b_stride;
        tile.multiply(*a_form == 'N' ? Operand<T>{a_first + top * k, k, 1} : Operand<T>{a_first + top, 1, m},
                      *b_form == 'N' ? Operand<T>{b_first + left, 1, n} : Operand<T>{b_first + left * k, k, 1}, rows, columns, k);
        for (int i = 0; i < rows; ++i) {
            Result *const row = c + (matrix * m + top + i) * n + left;
            for (int j = 0; j < columns; ++j) row[j] = adds ? row[j] + tile.sums[i][j] : tile.sums[i][j];
        }
    }
}

}  // namespace MDD_WIDTH
}  // namespace plain_product
MDD_END_NAMESPACE
