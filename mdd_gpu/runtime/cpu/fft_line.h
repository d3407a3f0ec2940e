// The forward Fourier transform of one line, or of as many at once as a vector has lanes.
//
// It works in place, by decimation in frequency. A stage splits a block into `radix` smaller ones, and each is
// finished before the next, so that it stays in the cache. The results end up out of order: bin k is at `place[k]`.
//
// A length with a large prime factor becomes Bluestein's convolution with a chirp, at a length that has none.
#pragma once

#include "fft_axes.h"
#include "simd.h"

MDD_BEGIN_NAMESPACE
namespace plain_fft {
inline namespace MDD_WIDTH {

constexpr int largest_radix = 61;

// `V` is a real type, or a vector of one.
template <typename V>
struct Point {
    V re, im;

    Point operator+(const Point &other) const { return {re + other.re, im + other.im}; }
    Point operator-(const Point &other) const { return {re - other.re, im - other.im}; }
    template <typename W>
    Point operator*(const Point<W> &w) const { return {re * w.re - im * w.im, re * w.im + im * w.re}; }
    Point times_minus_i() const { return {im, -re}; }
    Point conjugate() const { return {re, -im}; }
};

// exp(-2 pi i k / n), as the product of entries from two short tables.
class Roots {
public:
    explicit Roots(long long n) {
        while ((1LL << 2 * bits_) < n) ++bits_;
        const auto exact = [n](long long k) {
            const long double angle = -6.283185307179586476925286766559L * k / n;
            return Point<double>{static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle))};
        };
        for (long long k = 0; k < 1LL << bits_; ++k) fine_.push_back(exact(k));
        for (long long k = 0; k < n; k += 1LL << bits_) coarse_.push_back(exact(k));
    }

    template <typename Real>
    Point<Real> at(long long k) const {
        const Point<double> root = coarse_[k >> bits_] * fine_[k & ((1LL << bits_) - 1)];
        return {static_cast<Real>(root.re), static_cast<Real>(root.im)};
    }

private:
    int bits_ = 0;
    std::vector<Point<double>> fine_, coarse_;
};

template <typename Real>
class Line {
public:
    explicit Line(long long points) : n(points), length(working_length(points)) {
        const Roots roots(length);
        for (long long size = length; size > 1; size /= stages_.back().radix) {
            Stage stage = {radix_of(size), size / radix_of(size), {}, {}};
            stage.twiddles.reserve(size - stage.step);
            for (long long k = 0; k < stage.step; ++k) {
                for (int q = 1; q < stage.radix; ++q) stage.twiddles.push_back(roots.at<Real>(k * q * (length / size)));
            }
            for (int q = 0; q < stage.radix; ++q) stage.roots.push_back(roots.at<Real>(q * (length / stage.radix)));
            stages_.push_back(std::move(stage));
        }
        place.reserve(length);
        place.push_back(0);
        for (const Stage &stage : stages_) {
            const size_t done = place.size();
            for (int q = 1; q < stage.radix; ++q) {
                for (size_t k = 0; k < done; ++k) place.push_back(place[k] + q * stage.step);
            }
        }
        if (length > n) prepare_chirp();
    }

    long long room() const { return length > n ? 2 * length : n; }

    // `x` has the points, and `room()` in all.
    template <typename V>
    void transform(Point<V> *x) const {
        if (length == n) return split(x);
        Point<V> *const padded = x + length;
        for (long long j = 0; j < length; ++j) padded[j] = j < n ? x[j] * chirp_[j] : Point<V>{};
        split(padded);
        for (long long k = 0; k < length; ++k) x[k] = (padded[place[k]] * chirp_spectrum_[k]).conjugate();
        split(x);  // an inverse, between two conjugations
        for (long long k = 0; k < n; ++k) x[place[k]] = x[place[k]].conjugate() * chirp_[k];
    }

    const long long n, length;
    std::vector<long long> place;

private:
    struct Stage {
        int radix;
        long long step;  // the length of the blocks that it leaves
        std::vector<Point<Real>> twiddles, roots;
    };

    // 0 if it has no small factor.
    static int radix_of(long long size) {
        if (size % 4 == 0) return 4;
        for (int radix = 2; radix <= largest_radix; ++radix) {
            if (size % radix == 0) return radix;
        }
        return 0;
    }

    static long long working_length(long long points) {
        long long rest = points, power = 8;
        while (radix_of(rest)) rest /= radix_of(rest);
        if (rest == 1) return points;
        while (power < 2 * points - 1) power *= 2;
        for (const long long eighths : {5, 6}) {
            if (power / 8 * eighths >= 2 * points - 1) return power / 8 * eighths;
        }
        return power;
    }

    void prepare_chirp() {
        const Roots roots(2 * n);
        std::vector<Point<Real>> wrapped(length);
        for (long long j = 0, square = 0; j < n; square = (square + 2 * j++ + 1) % (2 * n)) {
            chirp_.push_back(roots.at<Real>(square));
            wrapped[j] = wrapped[(length - j) % length] = chirp_[j].conjugate();
        }
        split(wrapped.data());
        for (const long long at : place) chirp_spectrum_.push_back({wrapped[at].re / length, wrapped[at].im / length});
    }

    // Does a stage and those after it on `blocks` blocks.
    template <typename V>
    void split(Point<V> *x, size_t number = 0, long long blocks = 1) const {
        if (number == stages_.size()) return;
        const Stage &stage = stages_[number];
        const long long size = stage.radix * stage.step;
        if (blocks > 1 && blocks * size * sizeof(*x) > 16384) {
            for (long long block = 0; block < blocks; ++block) split(x + block * size, number);
            return;
        }
        switch (stage.radix) {
        case 2: butterflies<2>(x, stage, blocks); break;
        case 3: butterflies<3>(x, stage, blocks); break;
        case 4: butterflies<4>(x, stage, blocks); break;
        case 5: butterflies<5>(x, stage, blocks); break;
        default: butterflies<0>(x, stage, blocks);
        }
        split(x, number + 1, blocks * stage.radix);
    }

    // `fixed` is the radix, or 0 for any odd one.
    template <int fixed, typename V>
    static void butterflies(Point<V> *x, const Stage &stage, long long blocks) {
        const int radix = fixed ? fixed : stage.radix;
        const long long step = stage.step;
        for (; blocks > 0; --blocks, x += radix * step) {
            for (long long k = 0; k < step; ++k) {
                Point<V> *const at = x + k;
                const Point<Real> *const twiddles = stage.twiddles.data() + k * (radix - 1);
                const auto put = [&](int q, const Point<V> &value) { at[q * step] = k ? value * twiddles[q - 1] : value; };
                const Point<V> a = at[0];
                if constexpr (fixed == 2) {
                    at[0] = a + at[step];
                    put(1, a - at[step]);
                } else if constexpr (fixed == 4) {
                    const Point<V> b = at[step], c = at[2 * step], d = at[3 * step], turned = (b - d).times_minus_i();
                    at[0] = (a + c) + (b + d);
                    put(1, (a - c) + turned);
                    put(2, (a + c) - (b + d));
                    put(3, (a - c) - turned);
                } else {  // points p and radix - p share their cosines and sines, and so do such results
                    Point<V> sums[(fixed ? fixed : largest_radix) / 2], differences[(fixed ? fixed : largest_radix) / 2];
                    for (int p = 1; p <= radix / 2; ++p) {
                        sums[p - 1] = at[p * step] + at[(radix - p) * step];
                        differences[p - 1] = (at[p * step] - at[(radix - p) * step]).times_minus_i();
                        at[0] = at[0] + sums[p - 1];
                    }
                    for (int q = 1; q <= radix / 2; ++q) {
                        Point<V> even = a, odd = {};
                        for (int p = 0, turn = q; p < radix / 2; ++p, turn += turn + q < radix ? q : q - radix) {
                            const Point<Real> root = stage.roots[turn];
                            even = even + Point<V>{sums[p].re * root.re, sums[p].im * root.re};
                            odd = odd - Point<V>{differences[p].re * root.im, differences[p].im * root.im};
                        }
                        put(q, even + odd);
                        put(radix - q, even - odd);
                    }
                }
            }
        }
    }

    std::vector<Stage> stages_;
    std::vector<Point<Real>> chirp_, chirp_spectrum_;
};

}  // namespace MDD_WIDTH
}  // namespace plain_fft
MDD_END_NAMESPACE
