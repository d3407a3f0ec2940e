/* Nests that are split or turned inside out. A comment gives the threads of each kernel. */
#include <stdio.h>
#include <stdlib.h>

static void scaled_product(int n, int m, int depth, double beta, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++) { /* n x m */
        double *row = c + i * m;
        for (int j = 0; j < m; j++) row[j] *= beta;
        for (int k = 0; k < depth; k++) {
            const double factor = a[i * depth + k];
            for (int j = 0; j < m; j++) row[j] += factor * b[k * m + j];
        }
    }
}

static void lower_half(int n, int m, double a[n][m], double c[n][n]) {
    int i, j, k;
#pragma omp parallel for private(j, k)
    for (i = 0; i < n; i++) { /* n x n */
        for (j = 0; j <= i; j++) c[i][j] /= 3;
        for (k = 0; k < m; k++)
            for (j = 0; j <= i; j++) c[i][j] += a[i][k] * a[j][k];
    }
}

static void symmetric(int n, int m, double a[n][m], double c[m][m]) {
    for (int i = 0; i < m; i++) { /* m; m x (m - 1) */
        c[i][i] = 1;
        for (int j = i + 1; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += a[k][i] * a[k][j];
            c[i][j] = c[j][i] = sum / n;
        }
    }
}

static void both_ways(int n, int m, const double *a, double *by_row, double *by_column) {
    for (int i = 0; i < n; i++) { /* n; m */
        by_row[i] = 0;
        for (int j = 0; j < m; j++) {
            by_column[j] += a[i * m + j] / 7;
            by_row[i] += a[i * m + j] / 9;
        }
    }
}

static void sweeps(int n, int m, double a[n][m]) {
    for (int i = n - 2; i >= 0; i--) /* m */
        for (int j = 0; j < m; j++) a[i][j] += a[i + 1][j] / 3;
    for (int i = 1; i < n; i++) /* host */
        for (int j = 1; j < m; j++) a[i][j] += a[i - 1][j - 1] / 3;
    for (int turn = 0; turn < 20; turn++) /* host */
        for (int j = 0; j < m; j++) a[0][j] /= 1.01;
    for (int i = 0; i < n; i++) { /* n */
        double carried = 0;
        for (int j = 0; j < m; j++) a[i][j] = carried = carried / 2 + a[i][j];
    }
    for (int i = 0; i < n; i++) { /* n x m */
        int j;
        double half;
        for (j = 0; j < m; j++) {
            half = a[i][j] / 2;
            a[i][j] = half * half / (1 + half);
        }
    }
}

static void show(const char *name, const double *values, int count) {
    double check = 0;
    for (int k = 0; k < count; k++) check = check * 0.999 + values[k];
    printf("%s %a\n", name, check);
}

int main(int argc, char **argv) {
    int n = 20 + argc, m = n + 5, count = m * m;
    double *a = malloc(count * sizeof *a), *b = malloc(count * sizeof *b), *c = malloc(count * sizeof *c);
    for (int k = 0; k < count; k++) a[k] = k % 17 / 7.0, b[k] = k % 5 / 3.0, c[k] = k % 11 / 9.0;
    scaled_product(n, m, n - 3, 0.3, a, b, c);
    scaled_product(n, m, 0, 0.7, a, b, c);
    show("product", c, count);
    lower_half(n, m, (void *)a, (void *)c);
    show("half", c, count);
    symmetric(n, m, (void *)a, (void *)c);
    symmetric(n, 1, (void *)a, (void *)c);
    show("symmetric", c, count);
    both_ways(n, m, a, b, c);
    both_ways(n, 0, a, b + n, c);
    show("rows", b, count);
    show("columns", c, count);
    sweeps(n, m, (void *)a);
    show("sweeps", a, count);
    return 0;
}
