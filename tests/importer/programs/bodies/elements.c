/* Bounds, indices and results that are elements of arrays or members of structs. */
#include <stdio.h>
#include <stdlib.h>

typedef struct { int n, extents[2]; double h, *u; } Level;
typedef struct { int rows, columns; } Shape;

static int points[3] = {9, 7, 5}, by_level[3] = {4, 8, 16};
static double cube[9][7][5];

static int cells_of(const Shape *shape) { return shape->rows * shape->columns; }

static void ramp(double *to, const int *size) {
    for (int i = 0; i < size[0]; i++) /* kernel */
        for (int j = 0; j < size[1]; j++) to[i * size[1] + j] = i + 0.25 * j; /* kernel */
}

static void coarsen(Level *levels, int l) {
    for (int i = 0; i < levels[l].n; i++) levels[l].u[i] = levels[l + 1].u[2 * i] * levels[l].h; /* kernel */
}

static void number(int *to, Shape shape) {
    for (int i = 0; i < shape.rows; i++) to[i] = i + cells_of(&shape); /* kernel */
}

static void shrink(int *to, const int *count) {
    for (int i = 0; i < count[0]; i++) to[i] = 3; /* declines */
}

static void add_up(double *totals, const double *x, int n, int k) {
    for (int i = 0; i < n; i++) totals[k] += x[i], totals[0] += 1; /* declines */
}

static void brighten(int *frames, int first, int height, int width) {
    for (int y = 0; y < height; y++) /* kernel */
        for (int x = 0; x < width; x++) frames[first + y * width + x] += x + y; /* kernel */
}

static void solve(int n, double l[n][n], double *x, int *best) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) x[i] -= l[i][j] * x[j]; /* kernel */
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            for (int k = 0; k < j; k++) l[i][j] -= l[i][k] * l[j][k]; /* kernel */
    for (int i = n - 1; i >= 0; i--)
        for (int k = i + 1; k < n; k++) best[i] = best[k] + k > best[i] ? best[k] + k : best[i]; /* kernel */
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) x[i] += x[j]; /* host */
    for (int j = 0; j < best[n - 1]; j++) x[n / 2] += x[j]; /* declines */
}

int main(void) {
#pragma omp parallel for
    for (int i = 1; i < points[0] - 1; i++) /* kernel */
        for (int j = 0; j <= points[1] - 1; j++) /* kernel */
            for (int k = 0; k < points[2]; k++) cube[i][j][k] = i * 100 + j * 10 + k; /* kernel */
    for (int i = 0; i < points[0]; i++) cube[i][points[1] - 1][0] += cube[i][0][1]; /* kernel */
    printf("%g %g\n", cube[7][6][0], cube[8][6][4]);

    double *fine = calloc(64, sizeof *fine), coarse[8];
    int *none = calloc(1, sizeof *none), level = 2;
    ramp(fine, none); /* which has no second element */
    ramp(fine, points + 1);
    for (int i = 0; i < by_level[level]; i++) fine[i] += i; /* kernel */
    Level levels[2] = {{8, {2, 4}, 0.5, coarse}, {16, {4, 4}, 0.25, fine}};
    coarsen(levels, 0);
    for (int i = 0; i < levels[0].extents[1]; i++) coarse[i] += 1; /* kernel */
    printf("%g %g %g\n", fine[34], coarse[3], coarse[7]);

    int counts[12] = {0};
    number(counts, (Shape){12, 3});
    for (int i = 0; i < 2; i++) counts[i] = 6 + i; /* kernel */
    for (int i = 0; i < counts[1]; i++) coarse[i] = counts[i]; /* kernel */
    for (int i = 0; i < counts[0]; i++) counts[i] = 5; /* host */
    shrink(counts, counts + 1);
    printf("%d %d %d %d %g\n", counts[2], counts[3], counts[4], counts[5], coarse[6]);

    double totals[2] = {1, 2}, largest[1] = {0};
    int found[2] = {0, -1};
    add_up(totals, fine, 40, 1);
    add_up(totals, fine, 40, 0);
    for (int i = 0; i < 64; i++) /* kernel */
        if (fine[i] > largest[0]) largest[0] = fine[i];
    for (int i = 0; i < 64; i++) /* kernel */
        if (fine[i] > 12) found[0]++, found[1] = i;
    for (int i = 0; i < 64; i++) totals[1] = totals[1] / 2 + fine[i]; /* host */
#pragma omp parallel for
    for (int i = 0; i < 64; i++) { /* kernel */
#pragma omp atomic
        found[0] += i;
    }
    printf("%g %g %g %d %d\n", totals[0], totals[1], largest[0], found[0], found[1]);

    int *frames = calloc(3 * 4 * 5, sizeof *frames);
    brighten(frames, 2 * 4 * 5 - 3, 4, 5);
    printf("%d %d\n", frames[36], frames[56]);

    double lower[6][6], x[6] = {1, 2, 3, 4, 5, 6};
    int best[6] = {0, 30, 1, 2, 0, 5};
    for (int k = 0; k < 36; k++) lower[k / 6][k % 6] = k % 4 - 1;
    solve(6, lower, x, best);
    printf("%g %g %g %g %d %d\n", x[3], x[5], lower[5][4], lower[4][2], best[0], best[2]);
    return 0;
}
