/* Complex numbers, as C has them and as structs. All sums are exact in any order. */
#include <complex.h>
#include <stdio.h>

#define N 40
typedef struct { double re, im; } Pair;

static struct { double before; double complex values[N]; } off_line;

static double complex turned(double complex z, int quarters) {
    for (int k = 0; k < quarters; k++) z *= I;
    return z;
}

static void scale(double complex *z, double complex by, int n) {
    for (int i = 0; i < n; i++) z[i] = z[i] * by + CMPLX(0.5, i); /* kernel */
}

int main(void) {
    double complex wave[N], total = 1 + 2 * I, product = 1;
    float complex narrow[N], narrow_total = 0;
    for (int i = 0; i < N; i++) { /* kernel */
        const double real = i % 7;
        wave[i] = turned(real + 2 * I, i % 4);
        narrow[i] = conj(wave[i]) / 2.0f + creal(wave[i]);
        off_line.values[i] = -wave[i];
    }
    scale(off_line.values, 2 - I, N);
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i++) total += wave[i] * off_line.values[i]; /* kernel */
    double largest = 0;
    for (int i = 0; i < N; i++) { /* kernel */
        if (cabs(wave[i]) > largest) largest = cabs(wave[i]);
        narrow_total -= narrow[i];
        product *= i % 8 ? I : 1 + I;
    }
    for (int i = 1; i < N; i++) wave[i] += cexp(I * cimag(wave[i - 1])); /* host */
    for (int i = 0; i < N; i++) total = total * I + i; /* host */
    printf("%g %g %g %g %g %g %.6f\n", creal(total), cimag(total), crealf(narrow_total), cimagf(narrow_total),
           creal(product), cimag(product), largest);

    Pair pairs[N], sum = {1, 2}, sums[2] = {{0, 0}, {3, 4}};
    for (int i = 0; i < N; i++) pairs[i] = (Pair){i, -2 * i}; /* kernel */
    for (int i = 0; i < N; i++) sum.re += pairs[i].re, sum.im = sum.im + pairs[i].im; /* kernel */
    for (int i = 0; i < N; i++) sums[1].re += pairs[i].im, sums[1].im -= pairs[i].re; /* kernel */
    printf("%g %g %g %g\n", sum.re, sum.im, sums[1].re, sums[1].im);
    return 0;
}
