// Matrix products without a BLAS.
//
// A thread makes one tile of the result at a time. It goes along k, and packs a slice of each matrix so that the
// innermost loop reads both in order, and keeps a patch of 6 rows and 2 vectors in registers.
// Halves are packed as floats. Each part of a complex product is the sum of two real ones.
#pragma once

#include "buffers.h"
#include "simd.h"

MDD_BEGIN_NAMESPACE
namespace plain_product {
inline namespace MDD_WIDTH {

// Element (i, j) is `first[i * outer + j * along_k]`, times the sign.
template <typename T>
struct Operand {
    const T *first;
    long long outer, along_k;
    int sign = 1;

    Operand from(long long j) const { return {first + j * along_k, outer, along_k, sign}; }

    // The real part, or the imaginary one.
    auto part(int number, int factor) const { return Operand<decltype(T::x)>{&first->x + number, 2 * outer, 2 * along_k, factor}; }
};

// What is summed for a type.
template <typename T, typename = void>
struct Sum {
    using Real = std::conditional_t<sizeof(T) == 2, float, T>;
    static constexpr int parts = 1;
};
template <typename T>
struct Sum<T, std::void_t<decltype(T().imag())>> {
    using Real = decltype(T::x);
    static constexpr int parts = 2;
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
                for (int i = 0; i < inside; ++i) to[j * width + i] = from.sign * Real(source[i * from.outer]);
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

    void clear(int rows, int columns) {
        const int width = ceil_div(columns, patch_columns) * patch_columns;
        for (int row = 0; row < ceil_div(rows, patch_rows) * patch_rows; ++row) std::fill_n(sums[row], width, Real(0));
    }

    template <typename T>
    void add_product(Operand<T> left, Operand<T> right, int rows, int columns, long long k) {
        for (long long done = 0; done < k; done += most_depth) {
            const int depth = std::min<long long>(most_depth, k - done);
            pack<patch_rows>(a, left.from(done), rows, depth);
            pack<patch_columns>(b, right.from(done), columns, depth);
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
    using Real = typename Sum<T>::Real;
    using Own = Tile<Real>;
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
        const Operand<T> x = *a_form == 'N' ? Operand<T>{a_first + top * k, k, 1} : Operand<T>{a_first + top, 1, m};
        const Operand<T> y = *b_form == 'N' ? Operand<T>{b_first + left, 1, n} : Operand<T>{b_first + left * k, k, 1};
        for (int part = 0; part < Sum<T>::parts; ++part) {
            tile.clear(rows, columns);
            if constexpr (Sum<T>::parts == 1) {
                tile.add_product(x, y, rows, columns, k);
            } else {
                const int x_sign = *a_form == 'C' ? -1 : 1, y_sign = *b_form == 'C' ? -1 : 1;
                tile.add_product(x.part(0, 1), y.part(part, part ? y_sign : 1), rows, columns, k);
                tile.add_product(x.part(1, x_sign), y.part(1 - part, part ? 1 : -y_sign), rows, columns, k);
            }
            using Stored = std::conditional_t<Sum<T>::parts == 1, Result, Real>;
            for (int i = 0; i < rows; ++i) {
                Stored *const row = reinterpret_cast<Stored *>(c + (matrix * m + top + i) * n + left) + part;
                for (int j = 0; j < columns; ++j) {
                    Stored &element = row[j * Sum<T>::parts];
                    element = Stored(adds ? Real(element) + tile.sums[i][j] : tile.sums[i][j]);
                }
            }
        }
    }
}

}  // namespace MDD_WIDTH
}  // namespace plain_product
MDD_END_NAMESPACE
