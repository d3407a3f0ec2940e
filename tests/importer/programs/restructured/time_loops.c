/* Time loops as people write them. A comment tells how many kernels the loop's routine repeats. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 19
#define COLUMNS 23

typedef struct {
    int n;
    double *now, *next;
} Rod;

static double levels[2][ROWS][COLUMNS], ez[ROWS][COLUMNS], hx[ROWS][COLUMNS], hy[ROWS][COLUMNS], pulse[12];

static void show(const char *name, const void *values, int count) {
    double check = 0;
    for (int k = 0; k < count; k++) check = check * 0.999 + ((const double *)values)[k];
    printf("%s %a\n", name, check);
}

static void diffuse(int ny, int nx, const double *from, double *to, double dt, double dx) {
    const double rate = dt / (dx * dx);
    int y, x;
#pragma omp parallel for private(x)
    for (y = 1; y < ny - 1; y++)
        for (x = 1; x < nx - 1; x++) {
            int at = y * nx + x;
            to[at] = from[at] + rate * (from[at - nx] + from[at + nx] + from[at - 1] + from[at + 1] - 4 * from[at]);
        }
}

static void exchange(double **a, double **b) {
    double *kept = *a;
    *a = *b;
    *b = kept;
}

static void advance(Rod *rod) {
    for (int i = 1; i < rod->n - 1; i++) rod->next[i] = (rod->now[i - 1] + rod->now[i + 1]) / 2.1;
    exchange(&rod->now, &rod->next);
}

static void relax(int n, int m, double from[n][m], double to[n][m]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) to[i][j] = (from[i - 1][j] + from[i][j + 1]) / 2.1;
}

static void with_levels(int steps) {
    for (int t = 0; t < steps; t++) /* 1 */
        for (int i = 1; i < ROWS - 1; i++)
            for (int j = 1; j < COLUMNS - 1; j++)
                levels[(t + 1) % 2][i][j] = (levels[t % 2][i + 1][j] + levels[t % 2][i][j - 1]) / 2.1;
    int now = 0;
    for (int t = 0; t < steps; t++) { /* 1 */
        relax(ROWS, COLUMNS, levels[now], levels[1 - now]);
        now = 1 - now;
    }
    for (int t = 1; t <= steps; t++) { /* 1 */
        if (t & 1)
            relax(ROWS, COLUMNS, ez, hx);
        else
            relax(ROWS, COLUMNS, hx, ez);
    }
    for (int t = 0; t < steps; t++) { /* host */
        relax(ROWS, COLUMNS - 2, (void *)ez, (void *)hx);
        relax(ROWS, COLUMNS - 2, (void *)hx, (void *)ez);
    }
    show("levels", levels, 2 * ROWS * COLUMNS);
}

static void with_fields(int steps) {
    int t, i, j;
    for (t = 0; t < steps; t++) { /* 4 */
        for (j = 0; j < COLUMNS; j++) hy[0][j] = pulse[t];
        for (i = 1; i < ROWS; i++)
            for (j = 0; j < COLUMNS; j++) hy[i][j] -= 0.5 * (ez[i][j] - ez[i - 1][j]);
        for (i = 0; i < ROWS; i++)
            for (j = 1; j < COLUMNS; j++) hx[i][j] -= 0.5 * (ez[i][j] - ez[i][j - 1]);
        for (i = 0; i < ROWS - 1; i++)
            for (j = 0; j < COLUMNS - 1; j++) ez[i][j] -= 0.7 * (hx[i][j + 1] - hx[i][j] + hy[i + 1][j] - hy[i][j]);
    }
    for (t = 0; t < steps; t++) { /* 1 */
        relax(ROWS, COLUMNS, ez, hy);
        for (j = COLUMNS - 2; j > 0; j--)
            for (i = 1; i < ROWS - 1; i++) ez[i][j] = hy[i][j];
    }
    show("ez", ez, ROWS * COLUMNS);
    show("hx", hx, ROWS * COLUMNS);
    show("hy", hy, ROWS * COLUMNS);
}

static void with_pointers(int steps, int ny, int nx, double *u, double *v, double *w) {
    for (int t = 0; t < steps; t++) { /* 1 */
        diffuse(ny, nx, u, v, 0.01, 0.3);
        exchange(&u, &v);
    }
    for (int t = 0; t < steps; t++) { /* 1 */
        diffuse(ny, nx, u, v, 0.02, 0.3);
        for (int k = 0; k < ny * nx; k++) u[k] = v[k];
    }
    for (int t = 0; t < steps; t++) { /* 3 */
        diffuse(ny, nx, u, v, 0.01, 0.3);
        diffuse(ny, nx, v, w, 0.02, 0.3);
        memcpy(u, w, ny * nx * sizeof *u);
    }
    for (int t = 0; t < steps; t++) { /* 3 */
        for (int i = 1; i < nx - 1; i++) w[i] = 2 * v[i] - u[i] + 0.1 * (v[i - 1] - 2 * v[i] + v[i + 1]) + t;
        double *oldest = u;
        u = v, v = w, w = oldest;
    }
    Rod rod = {nx, u, v};
    for (int t = 0; t < steps; t++) advance(&rod); /* 1 */
    show("rod", rod.now, nx);
    show("u", u, ny * nx);
    show("v", v, ny * nx);
    show("w", w, ny * nx);
}

static void run(int steps, int n, double *u, double *v) {
#pragma omp parallel
    for (int t = 0; t < steps; t++) { /* 1 */
#pragma omp for
        for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i + 1]) / 2.1;
#pragma omp single
        exchange(&u, &v);
    }
    show("team", u, n);
}

int main(int argc, char **argv) {
    int ny = 12 + argc, nx = ny + 9, cells = ny * nx;
    double *u = malloc(cells * sizeof *u), *v = malloc(cells * sizeof *v), *w = malloc(cells * sizeof *w);
    for (int steps = 0; steps <= 12; steps += steps < 2 ? 1 : 5) {
        for (int k = 0; k < 12; k++) pulse[k] = k % 5;
        for (int k = 0; k < cells; k++) u[k] = k % 17, v[k] = k % 17 + (steps > 7), w[k] = k % 3;
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < COLUMNS; j++) {
                levels[0][i][j] = ez[i][j] = hx[i][j] = i * j % 7;
                levels[1][i][j] = hy[i][j] = i * j % 7 + (steps > 7);
            }
        with_levels(steps);
        with_fields(steps);
        run(steps, cells, u, v);
        with_pointers(steps, ny, nx, u, v, w);
    }
    return 0;
}
