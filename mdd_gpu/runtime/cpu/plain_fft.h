// Fourier transforms without a library: one axis after another, and along each several lines at once.
//
// An inverse is the forward transform between two conjugations.
#pragma once

#include "fft_line.h"

MDD_BEGIN_NAMESPACE
namespace plain_fft {
inline namespace MDD_WIDTH {

// The lines along one axis. Their points lie `apart` from each other.
template <typename Real, typename In, typename Out>
struct Axis {
    const Line<Real> &line;
    long long lines, apart;
    long long bins;  // of a complex line; fewer than its points if the other side is real
    const In *x;
    Out *y;
    Real sign, factor;  // -1 conjugates

    template <typename T>
    T *first_of(T *array, long long number) const {
        const long long stored = has_two_parts<std::remove_const_t<T>> ? bins : line.n;
        return array + number / apart * stored * apart + number % apart;
    }

    // Calls `move(lane, begin, end)` in an order that uses up each cache line while it is there.
    template <typename Move>
    void in_runs(int count, long long stored, Move move) const {
        const long long run = apart == 1 ? 32 : 4;
        for (long long begin = 0; begin < stored; begin += run) {
            for (int lane = 0; lane < count; ++lane) move(lane, begin, std::min(begin + run, stored));
        }
    }

    // So many lines from `first` on, each in a lane of `work`.
    template <typename V>
    void transform(Point<V> *work, long long first, int count) const {
        constexpr int lanes = sizeof(V) / sizeof(Real);
        const long long n = line.n, step = apart, *const place = line.place.data();
        const Real turn = sign, scale = factor;
        Real(*const parts)[2][lanes] = reinterpret_cast<Real(*)[2][lanes]>(work);
        const In *sources[lanes] = {};
        Out *targets[lanes] = {};
        for (int lane = 0; lane < count; ++lane) {
            sources[lane] = first_of(x, first + lane);
            targets[lane] = first_of(y, first + lane);
        }
        if (count < lanes || !has_two_parts<In>) std::fill_n(work, n, Point<V>{});
        in_runs(count, has_two_parts<In> ? bins : n, [&](int lane, long long begin, long long end) {
            const In *const source = sources[lane];
            for (long long j = begin; j < end; ++j) {
                if constexpr (has_two_parts<In>) {
                    parts[j][0][lane] = source[j * step].x;
                    parts[j][1][lane] = source[j * step].y * turn;
                } else {
                    parts[j][0][lane] = source[j * step];
                }
            }
        });
        for (long long j = has_two_parts<In> ? bins : n; j < n; ++j) work[j] = work[n - j].conjugate();
        line.transform(work);
        in_runs(count, has_two_parts<Out> ? bins : n, [&](int lane, long long begin, long long end) {
            Out *const target = targets[lane];
            for (long long k = begin; k < end; ++k) {
                const auto &point = parts[place[k]];
                if constexpr (has_two_parts<Out>) {
                    target[k * step] = {point[0][lane] * scale, point[1][lane] * (turn * scale)};
                } else {
                    target[k * step] = point[0][lane] * scale;
                }
            }
        });
    }

    template <typename V>
    void transform_all(Context &context, const char *step) const {
        constexpr int lanes = sizeof(V) / sizeof(Real);
        const long long groups = ceil_div(lines, lanes);
        const int threads = lines * line.length < parallel_from / 4 ? 1 : std::min<long long>(most_threads(), groups);
        DeviceBuffer<Point<V>> room(context, step, {threads, line.room()});
#pragma omp parallel for schedule(static) num_threads(threads)
        for (long long group = 0; group < groups; ++group) {
            Point<V> *const work = static_cast<Point<V> *>(room) + thread_number() * line.room();
            transform(work, group * lanes, std::min<long long>(lanes, lines - group * lanes));
        }
    }
};

template <typename In, typename Out>
void along_axis(Context &context, const char *step, long long n, long long lines, long long apart, const In *x, Out *y,
                bool is_inverse, double factor) {
    using Real = RealOf<In, Out>;
    const std::string key = "FFT " + std::to_string(sizeof(Real)) + " " + std::to_string(n);
    const long long bins = has_two_parts<In> && has_two_parts<Out> ? n : n / 2 + 1;
    const Axis<Real, In, Out> axis = {context.kept<Line<Real>>(key, n), lines, apart, bins, x, y,
                                      Real(is_inverse ? -1 : 1), Real(factor)};
    if (2 * lines >= Lanes<Real>::count) axis.template transform_all<typename Lanes<Real>::Vector>(context, step);
    else axis.template transform_all<Real>(context, step);
}

// Of each of a batch of arrays with these lengths.
template <typename In, typename Out>
void transform(Context &context, const char *step, const Shape &lengths, long long batch, const In *x, Out *y,
               bool is_inverse, const char *scale) {
    using Complex = numbers::Complex<RealOf<In, Out>>;
    ++context.statistics.launches;
    if (clear_if_empty(lengths, batch, y)) return;
    const long long n = lengths.back(), rows = batch * byte_count<char>(step, lengths) / n;
    const long long bins = has_two_parts<In> && has_two_parts<Out> ? n : n / 2 + 1;
    const auto other_axes = [&](const Complex *from, Complex *to) {
        long long apart = bins;
        for (size_t axis = lengths.size() - 1; axis-- > 0; apart *= lengths[axis], from = to) {
            along_axis(context, step, lengths[axis], rows * bins / lengths[axis], apart, from, to, is_inverse, 1);
        }
        return from;
    };
    if constexpr (has_two_parts<Out>) {
        along_axis(context, step, n, rows, 1, x, y, is_inverse, factor_for(scale, lengths));
        other_axes(y, y);
    } else {
        DeviceBuffer<Complex> between(context, step, {lengths.size() > 1 ? rows * bins : 0});
        along_axis(context, step, n, rows, 1, other_axes(x, between), y, is_inverse, factor_for(scale, lengths));
    }
}

}  // namespace MDD_WIDTH
}  // namespace plain_fft
MDD_END_NAMESPACE
