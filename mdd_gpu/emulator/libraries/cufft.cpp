// The arithmetic of cufft.cu. It is optimised and not watched, and so shares no template's code with a program.
#include <math.h>

#include <vector>

namespace {

struct Point {
    double re, im;

    Point operator*(Point w) const { return {re * w.re - im * w.im, re * w.im + im * w.re}; }
    Point conjugate() const { return {re, -im}; }
};

using Points = std::vector<Point>;

// exp(pi i part / whole)
Point unit(long long part, long long whole) { return {cos(M_PI * part / whole), sin(M_PI * part / whole)}; }

// For a power of two. `roots` has half as many.
void by_halving(Points &x, const Points &roots) {
    const size_t n = x.size();
    for (size_t i = 1, reversed = 0; i < n; ++i) {
        size_t bit = n / 2;
        for (; reversed & bit; bit /= 2) reversed ^= bit;
        reversed |= bit;
        if (i < reversed) std::swap(x[i], x[reversed]);
    }
    for (size_t half = 1, step = n / 2; half < n; half *= 2, step /= 2) {
        for (size_t first = 0; first < n; first += 2 * half) {
            for (size_t k = 0; k < half; ++k) {
                const Point a = x[first + k], b = x[first + half + k] * roots[k * step];
                x[first + k] = {a.re + b.re, a.im + b.im};
                x[first + half + k] = {a.re - b.re, a.im - b.im};
            }
        }
    }
}

// Any length but a power of two is a convolution with a chirp.
void along_axis(Point *points, long long n, long long lines, long long apart, int sign) {
    long long length = 1;
    while (length < n) length *= 2;
    const bool is_direct = length == n;
    while (!is_direct && length < 2 * n - 1) length *= 2;
    Points roots(length / 2), chirp(n, Point{1, 0}), spectrum(length), work(length);
    for (long long k = 0; k < length / 2; ++k) roots[k] = unit(2 * sign * k, length);
    if (!is_direct) {
        for (long long j = 0; j < n; ++j) {
            chirp[j] = unit(sign * (j * j % (2 * n)), n);
            spectrum[j] = spectrum[(length - j) % length] = chirp[j].conjugate() * Point{1.0 / length, 0};
        }
        by_halving(spectrum, roots);
    }
    for (long long line = 0; line < lines; ++line) {
        Point *const first = points + line / apart * n * apart + line % apart;
        for (long long j = 0; j < length; ++j) work[j] = j < n ? first[j * apart] * chirp[j] : Point{};
        by_halving(work, roots);
        if (!is_direct) {
            for (long long k = 0; k < length; ++k) work[k] = (work[k] * spectrum[k]).conjugate();
            by_halving(work, roots);
        }
        for (long long k = 0; k < n; ++k) first[k * apart] = is_direct ? work[k] : work[k].conjugate() * chirp[k];
    }
}

}  // namespace

extern "C" void emu_fourier_transform(void *points, const long long (&n)[3], long long batch, int direction) {
    long long apart = 1;
    for (int axis = 2; axis >= 0; apart *= n[axis--]) {
        if (n[axis] == 1) continue;
        along_axis(static_cast<Point *>(points), n[axis], batch * n[0] * n[1] * n[2] / n[axis], apart, direction);
    }
}
