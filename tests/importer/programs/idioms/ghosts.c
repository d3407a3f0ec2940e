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
    return 0;
}
