/* Arrays that each iteration fills before it reads them. */
#include <stdio.h>
#include <stdlib.h>

#define N 18
typedef struct { double re, im; } Pair;

static double grid[N][N], out[N][N], table[3][N], line[N];

static void powers(double x, double *to) { for (int p = 0; p < 3; p++) to[p] = p ? to[p - 1] * x : 1; }
static void split(double x, double *whole) { *whole = (int)x; }
static void tabulate(int i) { for (int p = 0; p < 3; p++) for (int j = 0; j < N; j++) table[p][j] = grid[i][j] + p; }
static double trace(double m[2][2]) { return m[0][0] + 2 * m[1][1] + 3 * m[0][1]; }

static void show(void) {
    double sum = 0;
#pragma mdd host
    for (int k = 0; k < N * N; k++) sum += out[k / N][k % N] * (k % 7 + 1);
    printf("%.3f\n", sum);
}

static void reverse_rows(double *work, int n, int read) {
    for (int i = 0; i < n; i++) { /* declines */
        for (int j = 0; j < n; j++) work[j] = grid[i][j] * 2;
        for (int j = 0; j < read; j++) out[i][j] = work[read - 1 - j];
    }
}

static void sized(int n) {
    double row[n], block[2][n];
#pragma omp parallel for private(row)
    for (int i = 0; i < n; i++) { /* kernel */
        double inner[n + 1];
        for (int j = 0; j < n; j++) row[j] = grid[j][i], inner[j + 1] = j;
        for (int j = 0; j < n; j++) out[i][j] = row[n - 1 - j] + inner[n - j];
    }
    show();
    for (int i = 0; i < n; i++) { /* kernel */
        for (int j = 0; j < n; j++) block[0][j] = grid[i][j], block[1][j] = i;
        for (int j = 0; j < n; j++) out[i][j] = block[0][n - 1 - j] * block[1][j];
    }
    show();
    double *flat = malloc(n * n * sizeof *flat);
    for (int i = 0; i < n; i++) { /* kernel */
        for (int a = 0; a < n; a++) for (int b = 0; b < n; b++) flat[a * n + b] = a + i * b;
        for (int j = 0; j < n; j++) out[i][j] = flat[j * n + i];
    }
    free(flat);
    show();
}

int main(void) {
    double t[3], whole, sweep[N], large[5000], carried[2] = {1, 1}, some[N] = {0};
    Pair pairs[2];
    for (int k = 0; k < N * N; k++) grid[k / N][k % N] = k * 37 % 11 - 2.5;

    for (int i = 0; i < N; i++) /* kernel */
        for (int j = 0; j < N; j++) { /* kernel */
            powers(grid[i][j], t);
            split(t[2], &whole);
            if (t[1] > 1) continue;
            out[i][j] = t[1] + whole;
        }
    show();
    printf("%g %g\n", t[2], whole);

    for (int i = 0; i < N; i++) { /* kernel */
        sweep[0] = grid[i][0];
        for (int j = 1; j < N; j++)
            if (grid[i][j] > 0) sweep[j] = sweep[j - 1] + grid[i][j];
            else sweep[j] = 0;
        for (int j = N - 1; j >= 0; j--) out[i][j] = sweep[j];
    }
    show();

    for (int i = 0; i < N; i++) { /* kernel */
        tabulate(i);
        for (int j = 0; j < N; j++) out[i][j] = table[2][j] * table[0][N - 1 - j];
    }
    show();
    printf("%g\n", table[1][4]);

    for (int i = 0; i < N; i++) { /* kernel */
        double m[2][2] = {{grid[i][0]}, {1, grid[i][1]}};
        for (int k = 0; k < 5000; k += 1) large[k] = k + i;
        pairs[0].re = i, pairs[0].im = large[4999 - i];
        pairs[1] = pairs[0];
        out[i][0] = pairs[1].im + trace(m);
    }
    show();

    for (int i = 0; i < N; i++) { /* host */
        carried[i > 3] = grid[i][0];
        out[i][1] = carried[0];
    }
    for (int i = 0; i < N; i++) { /* host */
        for (int j = 0; j < N; j++) if (grid[i][j] > 0) line[j] = i;
        for (int j = 0; j < N; j++) out[i][j] += line[j];
    }
    for (int i = 0; i < N; i++) { /* host */
        for (int j = 0; j < N - i; j++) some[j] = i;
        for (int j = 0; j < N - i; j++) out[i][j] += some[j];
    }
    for (int i = 0; i < N; i++) { /* kernel */
        for (int j = 0; j <= i; j++) line[j] = some[j] + i;
        for (int j = 0; j <= i; j++) out[i][j] += line[i - j];
    }
    for (int repeat = 0; repeat < 20; repeat++) /* host */
        for (int j = 0; j < N; j++) some[j] = line[j], some[j] *= 2; /* kernel */
    show();

#pragma omp parallel
    {
        double own[2][N];
        double *mine = malloc(N * sizeof *mine);
#pragma omp for
        for (int i = 0; i < N; i++) { /* kernel */
            for (int j = 0; j < N; j++) own[0][j * 7 % N] = grid[i][j], mine[j] = j;
            for (int j = 0; j < N; j++) out[i][j] = own[0][j] + mine[N - 1 - j];
        }
        free(mine);
    }
    show();

    reverse_rows(some, 8, 8);
    show();
    reverse_rows(some, 6, 9);
    show();
    reverse_rows(out[0], 8, 8);
    show();
    sized(N - 1);
    return 0;
}
