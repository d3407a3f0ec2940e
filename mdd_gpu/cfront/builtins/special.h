// The longer maths functions, in what C++ and OpenCL C have in common. One may call those above it.

// Exact at whole and half turns.
double mdd_sin_pi(double x) {
    const double whole = rint(x), value = sin(3.141592653589793 * (x - whole));
    if (value == 0) return copysign(0.0, x);
    return fmod(whole, 2.0) == 0 ? value : -value;
}

double mdd_cos_pi(double x) {
    const double value = mdd_sin_pi(0.5 - fabs(fmod(x, 2.0)));
    return value == 0 ? 0.0 : value;
}

// exp(x * x) * erfc(x), with a correction for the square's rounding. Where erfc underflows, its asymptotic series.
double mdd_scaled_erfc(double x) {
    if (x < -27) return INFINITY;
    const double square = x * x;
    if (x < 26) {
        const double value = exp(square) * erfc(x);
        return isinf(value) ? value : fma(value, fma(x, x, -square), value);
    }
    double sum = 1;
    for (int k = 8; k > 0; --k) sum = 1 - sum * (k - 0.5) / square;
    return sum * 0.5641895835477563 / x;
}

// The tail is so steep that the rounding of x / sqrt(2) needs a correction.
double mdd_normal_cdf(double x) {
    const double t = -x * 0.7071067811865476;
    if (!(fabs(x) < 40)) return erfc(t) / 2;
    const double lost = fma(-x, 0.7071067811865476, -t) + x * 4.833646656726457e-17;
    return erfc(t) / 2 - lost * 0.5641895835477563 * exp(-t * t);
}

// For y from -0.5 to 0.5, by Newton's method.
double mdd_inverse_erf_of_middle(double y) {
    double x = 0.886226925452758 * y * (1 + y * y * (0.2618 + 0.17 * y * y));
    for (int step = 0; step < 3 && y != 0; ++step) x -= (erf(x) - y) * 0.886226925452758 * exp(x * x);
    return x;
}

// For y up to 0.5, by Newton's method on the logarithm, which is nearly a parabola.
double mdd_inverse_erfc_of_tail(double y) {
    if (y == 0) return INFINITY;
    const double depth = -log(y);
    double x = sqrt(depth - log(1 + 3 * depth) / 2 + 0.1);
    for (int step = 0; step < 4; ++step) {
        const double scaled = mdd_scaled_erfc(x);
        x += (x < 20 ? log(erfc(x) / y) : log(scaled) + fma(-x, x, depth)) * scaled * 0.886226925452758;
    }
    return x;
}

double mdd_inverse_erf(double y) {
    return fabs(y) <= 0.5 ? mdd_inverse_erf_of_middle(y) : copysign(mdd_inverse_erfc_of_tail(1 - fabs(y)), y);
}

double mdd_inverse_erfc(double y) {
    if (y < 0.5) return mdd_inverse_erfc_of_tail(y);
    return y > 1.5 ? -mdd_inverse_erfc_of_tail(2 - y) : mdd_inverse_erf_of_middle(1 - y);
}

// Of order 0 or 1, for x from 0 on: the power series, and from 20 on the asymptotic one. Both from their small ends.
double mdd_bessel_i(int order, double x) {
    double sum = 1;
    if (x < 20) {
        for (int k = 40; k > 0; --k) sum = 1 + sum * x / (4 * k * (k + order)) * x;
        return order ? sum * x / 2 : sum;
    }
    if (isinf(x)) return x;
    for (int k = 30; k > 0; --k) sum = 1 + sum * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    const double half_way = exp(x / 2);
    return half_way * (sum * 0.3989422804014327 / sqrt(fmin(x, 1e300))) * half_way;
}
