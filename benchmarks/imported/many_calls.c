/* Small vector operations whose length only the run knows. */
#include <stdio.h>
#include <stdlib.h>

static void scale_and_add(double *to, const double *from, double factor, int n) {
    for (int i = 0; i < n; i++) to[i] = 0.5 * to[i] + factor * from[i];
}

static long positive(const double *values, int n) {
    long count = 0;
    for (int i = 0; i < n; i++) count += values[i] > 1;
    return count;
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 24;
    double *x = calloc(n, sizeof *x), *y = calloc(n, sizeof *y);
    long count = 0;
    for (int round = 0; round < 8000000; round++) {
        x[round % n] = round % 5;
        scale_and_add(y, x, 0.75, n);
        count += positive(y, n);
    }
    printf("%ld\n", count);
}
