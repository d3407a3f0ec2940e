/* Tables of pointers of any depth, and indices below the pointer. */
#include <stdio.h>
#include <stdlib.h>

static double ***new_cube(int planes, int rows, int columns) {
    double ***cube = malloc(planes * sizeof *cube);
    for (int k = 0; k < planes; k++) {
        cube[k] = malloc(rows * sizeof **cube);
        for (int j = 0; j < rows; j++) cube[k][j] = calloc(columns, sizeof ***cube);
    }
    return cube;
}

/* In three blocks, with a layer of cells around it. */
static double ***new_padded_cube(int n) {
    const int m = n + 2;
    double ***planes = malloc(m * sizeof *planes), **rows = malloc(m * m * sizeof *rows);
    double *cells = calloc(m * m * m, sizeof *cells);
    for (int k = 0; k < m; k++) planes[k] = rows + k * m;
    for (int j = 0; j < m * m; j++) rows[j] = cells + j * m;
    return planes;
}

static double sum_of(const double *row, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += row[i];
    return sum;
}

static double corner(double **plane, int j) { return plane[j][1] + plane[0][0]; }
static double corners(double **plane, int j) { return corner(plane, j) + 3 * plane[j][2]; }

static void show(double ***u, int planes, int rows, int columns) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < planes; k++) /* kernel */
        for (int j = 0; j < rows; j++) sum += sum_of(u[k][j], columns) * (k + 2 * j) + corner(u[k], j);
    printf("%g\n", sum);
}

static void smooth(double ***to, double ***from, int planes, int rows, int columns) {
    for (int k = 1; k < planes - 1; k++) /* stencil */
        for (int j = 1; j < rows - 1; j++)
            for (int i = 1; i < columns - 1; i++)
                to[k][j][i] = from[k - 1][j][i] + 2 * from[k][j + 1][i] - from[k][j][i - 1] + from[k + 1][j - 1][i + 1];
}

static void fill(double ***u, int planes, int rows, int columns) {
    for (int k = 0; k < planes; k++) { /* declines */
        double **plane = u[k];
        for (int j = 0; j < rows; j++)
            for (int i = 0; i < columns; i++) plane[j][i] += k * k + j * 3 - i * i * j;
    }
}

static void difference(double *to, const double *u, int n) {
    for (int i = 0; i < n; i++) to[i] = u[i + 1] - u[i - 1]; /* kernel */
}

static void gather(double *to, const double *middle, const int *steps, int n) {
    for (int i = 0; i < n; i++) to[i] += middle[steps[i]]; /* kernel */
}

int main(void) {
    double ***u = new_cube(5, 6, 7), ***v = new_cube(5, 6, 7), ***w = new_padded_cube(4);
    fill(u, 5, 6, 7);
    fill(w, 6, 6, 6);
    smooth(v, u, 5, 6, 7);
    smooth(u, w, 5, 5, 6);
    show(u, 5, 6, 7);
    show(v, 4, 5, 6);
    v[1][2] = v[3][0];
    fill(v, 5, 6, 7);
    show(v, 5, 6, 7);

    double ****levels = malloc(3 * sizeof *levels); /* of which the first is not set */
    levels[1] = new_cube(2, 3, 4), levels[2] = u;
    int level = 2, order[3] = {2, 0, 1};
    for (int k = 0; k < 2; k++) /* kernel */
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 4; i++) w[k][j][i] = levels[level][2 * k][order[j]][i];
    show(w, 6, 6, 6);
    double both[5];
    for (int k = 0; k < 5; k++) both[k] = corners(u[k], 5) - corners(w[k], 2) * corner(v[k], 1); /* kernel */
    printf("%g %g\n", both[1], both[4]);

    double *line = (double *)calloc(14, sizeof *line) + 2, slopes[10];
    double *from_one = (double *)calloc(10, sizeof *from_one) - 1;
    for (int i = -2; i < 12; i++) line[i] = i * i; /* kernel */
    difference(slopes, line, 10);
    int steps[4] = {-5, 3, 0, -1};
    gather(slopes, line + 4, steps, 4);
    for (int i = 1; i <= 10; i++) /* kernel */
        if (slopes[10 - i] > 4) from_one[i] = slopes[10 - i];
    printf("%g %g %g %g\n", slopes[0], slopes[3], from_one[1], from_one[10]);

    double **padded = (double **)malloc(6 * sizeof *padded) + 1;
    for (int j = -1; j < 5; j++) padded[j] = (double *)calloc(7, sizeof **padded) + 1;
    for (int j = -1; j < 5; j++) /* kernel */
        for (int i = -1; i < 6; i++) padded[j][i] = j * 10 + i * i;
    for (int j = 0; j < 4; j++) /* kernel */
        for (int i = 0; i < 5; i++) u[0][j][i] = padded[j - 1][i] * padded[j][i - 1] - padded[j + 1][i + 1];
    show(u, 5, 6, 7);
    return 0;
}
