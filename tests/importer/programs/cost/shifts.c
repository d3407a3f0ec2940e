/* Pointers that leave their arrays by offsets whose sign only the run knows. They then lie in a neighbour. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define N 300
#define FROM(pointer, first) ((pointer) + (first))

typedef struct {
    double *cells;
} field;

static double lower[N], upper[N];
static int order[N];

/* Its elements are a[first] to a[first + N - 1]. */
static void work(double *a, int first) {
    for (int t = 0; t < 3; t++) {
        for (int i = first; i < first + N; i++) a[i] = a[i] * 0.5 + (i - first); /* kernel */
        for (int i = first; i < first + 2; i++) printf("%g ", a[i + t]);
        for (int i = first; i < first + N; i++) /* kernel */
            if ((i - first) % 3) a[i] += 1;
        for (int i = first + 5; i < first + 7; i++) a[i] = a[i - 1] / 2 + t;
    }
}

static void gather(double *to, const double *a, int first) {
    for (int i = 0; i < N; i++) order[i] = first + i * 7 % N; /* kernel */
    for (int i = 0; i < N; i++) to[i] = a[order[i]];          /* kernel */
    printf("%g\n", to[9]);
}

/* It uses all of its elements, which tells where they are. */
static void all(double *a, int first) {
    for (int i = first; i < first + N; i++) a[i] = a[i] / 4 + 3; /* kernel */
}

static double *vector(int first, int last) {
    return (double *)calloc(last - first + 1, sizeof(double)) - first;
}

static double **matrix(int first, int last) {
    const int count = last - first + 1, shift = -first;
    double **rows = malloc(count * sizeof *rows);
    rows += shift;
    rows[first] = calloc(count * count, sizeof(double));
    rows[first] += shift;
    for (int i = first + 1; i <= last; i++) rows[i] = rows[i - 1] + count;
    return rows;
}

/* With a spare element in front, no pointer leaves its block, but each lies in the row before its own. */
static void with_spare(int n) {
    double **m = malloc((n + 1) * sizeof *m);
    m[1] = calloc(n * n + 1, sizeof(double));
    for (int i = 2; i <= n; i++) m[i] = m[i - 1] + n;
    for (int t = 0; t < 2; t++) {
        for (int i = 1; i <= n; i++) /* kernel */
            for (int j = 1; j <= n; j++) m[i][j] += i * n + j;
        for (int i = 2; i < n; i++) /* kernel */
            for (int j = 2; j < n; j++) m[i][j] *= 2;
        printf("%g %g %g\n", m[2][1], m[2][n], m[3][3]);
    }
}

static void one_based(int one) {
    double *small = malloc(200), *u = vector(one, N), *v = vector(one, N), **m = matrix(one, 20);
    for (int i = 1; i <= N; i++) u[i] = i % 7;
    for (int t = 0; t < 6; t++) {
        for (int i = 2; i < N; i++) v[i] = (u[i - 1] + u[i + 1]) / 2; /* kernel */
        for (int i = 2; i < N; i++) u[i] = (v[i - 1] + v[i + 1]) / 2; /* kernel */
    }
    free(small);
    for (int i = 1; i <= N; i++) v[i] += u[1 + i * i % N]; /* kernel */
    for (int t = 0; t < 2; t++) {
        for (int i = 1; i <= 20; i++) /* kernel */
            for (int j = 1; j <= 20; j++) m[i][j] += i * v[j];
        printf("%g %g %g %g %g\n", u[1], u[2], v[N], m[1][1], m[20][20]);
    }
    free(u + one), free(v + one), free(m[1] + one), free(m + one);
}

static void by_steps(double *a, int shift) {
    a += shift;
    a--;
    work(a, 1 - shift);
}

int main(int argc, char **argv) {
    double *x = calloc(N, sizeof *x), *y = calloc(N, sizeof *y), *z = calloc(N, sizeof *z), *out = calloc(N, sizeof *z);
    const int shifts[] = {-argc * 40, -N, (int)(x - y), N + 50};
    for (int k = 0; k < 4; k++) {
        const int shift = shifts[k];
        field f = {&y[shift]};
        work(y + shift, -shift);
        work(f.cells, -shift);
        work(FROM(upper, shift), -shift);
        work(lower + shift, -shift);
        work((double *)((char *)z + 8 * shift), -shift);
        work((double *)((uintptr_t)x + 8 * shift), -shift);
        all(z + shift, -shift), all(lower + shift, -shift);
        by_steps(y, shift);
        gather(out, y + shift, -shift);
        printf("%g %g %g %g %g\n", x[5], y[5], z[5], lower[N - 1], upper[N - 1]);
    }
    one_based(argc);
    with_spare(20 * argc);
    return 0;
}
