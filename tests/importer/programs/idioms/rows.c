/* Arrays of row pointers, a struct that holds the arrays, and pointers that walk. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { int nx, ny; double dt; float *u, *v; long total; } Sim;

static double **rows_apart(int n, int m) {
    double **a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = calloc(m, sizeof **a); /* host */
    return a;
}

static void step(Sim *s) {
    for (int y = 0; y < s->ny; y++) /* stencil */
        for (int x = 0; x < s->nx; x++) {
            int west = x - 1, east = x + 1;
            if (west < 0) west = s->nx - 1;
            if (east == s->nx) east = 0;
            int up = y > 0 ? y - 1 : 1;
            s->v[y * s->nx + x] = s->u[y * s->nx + x] + s->dt * (s->u[y * s->nx + west] - s->u[y * s->nx + east] + s->u[up * s->nx + x]);
        }
    memcpy(s->u, s->v, sizeof(float) * s->nx * s->ny);
}

int main(int argc, char **argv) {
    int n = argc + 20, m = n + 14, i, j;
    double **a = rows_apart(n, m), **b = rows_apart(n, m), *row, sum = 0;
    for (i = 0; i < n; i++) /* kernel */
        for (j = 0; j < m; j++) b[i][j] = a[i][j] = i * j % 7;
    printf("%d %d\n", i, j);
    for (int t = 0; t < 12; t++) { /* time */
        for (i = 1; i < n - 1; i++) /* stencil */
            for (j = 1; j < m - 1; j++) b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
        double **old = a;
        a = b;
        b = old;
    }
    for (i = n - 1; i >= 0; i -= 2) { /* kernel */
        row = a[i];
        for (j = 0; j < m; j++) sum += row[j] * (j + 1) + b[i][j];
    }
    printf("%.10f %d\n", sum, i);

    Sim sim = {m, n, 0.125, malloc(n * m * sizeof(float)), malloc(n * m * sizeof(float)), 5}, *s = &sim;
    for (size_t k = (size_t)n * m; k-- > 0;) sim.u[k] = sqrt((float)k); /* kernel */
    for (int t = 0; t < 3; t++) step(s);
    for (i = 0; i != s->nx * s->ny; ++i) s->total += (long)(s->u[i] > 20) * i; /* kernel */
    printf("%ld %.4f\n", sim.total, sim.u[m + 3]);

    float *from_one = calloc((n + 1) * m + 1, sizeof(float));
    for (j = 1; j <= n; j++) /* kernel */
        for (i = 1; i <= m; i++) from_one[i + j * m] = i - 2 * j;
    printf("%g %g\n", from_one[2 * m], from_one[2 * m + 1]);
    return 0;
}
