/* Flat arrays whose rows do not start at column 0, blocks of a domain, and parts of one work array. */
#include <stdio.h>
#include <stdlib.h>

#define AT(x, y) ((y) * pitch + (x))

static void with_ghosts(int nx, int ny, int depth, int pitch, double *u) {
    for (int y = -depth; y < ny + depth; y++) /* kernel */
        for (int x = -depth; x < nx + depth; x++) u[AT(x, y)] = x * x + 3 * y;
    for (int y = 0; y < ny; y++) { /* kernel */
        u[AT(-1, y)] = u[AT(nx - 1, y)];
        u[AT(nx, y)] = u[AT(0, y)];
    }
    for (int y = 0; y < ny; y++) /* kernel */
        for (int x = -1; x < nx; x++) u[AT(x, y)] += y;
    for (int y = 1; y < ny; y++) /* host */
        u[AT(-1, y)] += u[AT(pitch - 1, y - 2)];
}

static void in_three_dimensions(int n, int pitch, double *u) {
    for (int z = -1; z <= n; z++) /* kernel */
        for (int y = -1; y <= n; y++)
            for (int x = -1; x <= n; x++) u[(z * pitch + y) * pitch + x] += x + 2 * y * z;
}

/* The length of a row is made of the last column. */
static void mirrored(int nx, int ny, int depth, double *u) {
    for (int y = 0; y < ny; y++) /* kernel */
        for (int k = 1; k <= depth; k++) u[y * (nx + 4) + nx + 1 + k] = u[y * (nx + 4) + nx + 2 - k];
}

static void one_based(int m, int n, int lda, double *a) {
    a -= 1 + lda;
    for (int j = 1; j <= n; j++) { /* kernel */
        a[1 + j * lda] += a[2 + j * lda];
        a[m + j * lda] += a[m - 1 + j * lda];
    }
}

static void relax(int first, int last, const double *u, double *v) {
    for (int i = first; i <= last; i++) v[i] = u[i - 1] - 0.5 * u[i + 1]; /* kernel */
}

static void smooth(int n, const double *u, double *v) {
    --u, --v;
    for (int i = 2; i < n; i++) v[i] = u[i - 1] + u[i + 1]; /* kernel */
}

static void product(int n, const int *starts, const int *columns, const double *x, double *y) {
    for (int row = 0; row < n; row++) { /* kernel */
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += x[columns[k]];
        y[row] = sum;
    }
}

/* All indices start at 1. Each level is one block, with a spare item before it. */
static float ***tensor(int n) {
    float ***planes = malloc((n + 1) * sizeof *planes), **rows = malloc((n * n + 1) * sizeof *rows);
    float *cells = calloc(n * n * n + 1, sizeof *cells);
    planes[0] = NULL, rows[0] = NULL;
    for (int z = 1; z <= n; z++) {
        planes[z] = rows + z * n - n;
        for (int y = 1; y <= n; y++) planes[z][y] = cells + ((z - 1) * n + y) * n - n;
    }
    return planes;
}

static void on_tensors(int n) {
    float ***u = tensor(n), ***v = tensor(n);
    for (int z = 1; z <= n; z++) /* kernel */
        for (int y = 1; y <= n; y++)
            for (int x = 1; x <= n; x++) u[z][y][x] = x * x + y * z;
    for (int step = 0; step < 3; step++) {
        for (int z = 2; z < n; z++) /* kernel */
            for (int y = 2; y < n; y++)
                for (int x = 2; x < n; x++) v[z][y][x] = u[z - 1][y][x] + u[z][y + 1][x] - u[z][y][x - 1];
        for (int z = 1; z <= n; z++) /* kernel */
            for (int y = 1; y <= n; y++)
                for (int x = 1; x <= n; x++) u[z][y][x] += v[z][y][x];
        u[1][n][n] += u[2][n - 1][2];
        printf("%g %g %g %g\n", u[1][n][n], u[2][1][1], u[n - 1][2][n - 1], u[n][n][n]);
    }
}

static void show(const double *block, int count) {
    double sum = 0;
    while (count--) sum += block[count] * (count % 11 + 1);
    printf("%.2f\n", sum);
}

int main(int argc, char **argv) {
    int nx = 30 + argc, ny = 20 + argc, pitch = nx + 4, count = pitch * (ny + 4);
    double *block = calloc(count, sizeof *block), *other = calloc(count, sizeof *other);
    with_ghosts(nx, ny, 2, pitch, block + 2 * pitch + 2);
    show(block, count);
    in_three_dimensions(6, 8, block + 73);
    show(block, count);
    mirrored(nx, ny, 2, block);
    show(block, count);
    one_based(pitch, ny, pitch, block);
    show(block, count);
    for (int first = 0; first < 2 * count; first += count - 2) {
        relax(first, first + count - 3, block - (first - 1), other - (first - 1));
        show(other, count);
        block[first % 7] += 1;
    }
    int starts[41], columns[80];
    for (int row = 0; row <= 40; row++) starts[row] = 2 * row;
    for (int k = 0; k < 80; k++) columns[k] = 7 * k % 40;
    smooth(40, block, block + 40);
    product(40, starts, columns, block + 40, block);
    show(block, count);
    on_tensors(8 + argc);
    return 0;
}
