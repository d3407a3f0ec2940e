/* Arrays that are cut from one allocation, and lie next to each other. */
#include <stdio.h>
#include <stdlib.h>

static void add(double *to, const double *a, const double *b, int n) {
    for (int i = 0; i < n; i++) to[i] = a[i] + b[i];
}

static void move_range(double *to, const double *from, int first, int last, int shift) {
    for (int i = first; i < last; i++) to[i] += from[i + shift];
}

static void guarded_differences(double *to, const double *from, int n) {
    for (int i = 0; i < n; i++) {
        double sum = from[2 * i];
        if (i > 0) sum -= from[2 * i - 1];
        if (i < n - 1) sum -= from[2 * i + 2];
        to[i] = sum;
    }
}

static void clamped(double *to, const double *from, int n, int reach) {
    for (int i = 0; i < n; i++) {
        const int left = i - reach < 0 ? 0 : i - reach, right = i + reach > n - 1 ? n - 1 : i + reach;
        to[i] = from[left] + 2 * from[right];
    }
}

static void smooth(double *to, const double *from, int rows, int columns) {
    for (int y = 1; y < rows - 1; y++)
        for (int x = 1; x < columns - 1; x++)
            to[y * columns + x] = from[(y - 1) * columns + x] + from[y * columns + x + 1] - from[(y + 1) * columns + x];
}

static void edges(double *to, const double *from, int rows, int columns) {
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            double sum = from[y * columns + x];
            if (y != 0) sum += from[(y - 1) * columns + x];
            if (y + 1 < rows && x + 1 < columns) sum += from[(y + 1) * columns + x + 1];
            to[x * rows + y] = sum;
        }
}

static void periodic(double *to, const double *from, int n, int shift) {
    for (int i = 0; i < n; i++) to[i] = from[(i + shift) % n] - from[(i + n - 1) % n];
}

static void gather(double *to, const double *from, const int *places, int n) {
    for (int i = 0; i < n; i++) to[i] = from[places[i]];
}

static void sparse(double *y, const double *values, const int *columns, const int *starts, const double *x, int rows) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

static void show(const double *all, int n) {
    unsigned long long hash = 0;
    for (int i = 0; i < n; i++) hash = hash * 31 + (long long)all[i];
    printf("%llu\n", hash);
}

/* Blocks of this type are not noted, as no kernel can use them. */
typedef struct Link { struct Link *next; } Link;

static int free_links(Link *link) {
    const int count = link->next ? 1 + free_links(link->next) : 1;
    free(link);
    return count;
}

int main(int argc, char **argv) {
    const int rows = 11 + argc, columns = 20, n = rows * columns;
    char *arena = malloc(4 * n * sizeof(double) + (2 * n + 1) * sizeof(int));
    double *a = (double *)arena, *b = a + n, *c = b + n, *d = c + n;
    int *places = (int *)(d + n), *starts = places + n;
    int k = 0;
    while (k < 4 * n) a[k] = k % 17, k++;
    while (k-- > 3 * n) places[k - 3 * n] = k * 7 % n, starts[k - 3 * n] = 2 * (k - 3 * n);
    add(b, a, c, n), show(a, 4 * n);
    move_range(a, a, n, 2 * n, n), show(a, 4 * n);
    move_range(b, b, n, 2 * n, -n), show(a, 4 * n);
    guarded_differences(c, b, n / 2), guarded_differences(b, c, n / 2), show(a, 4 * n);
    clamped(b, c, n, 3), clamped(c, b, n, 40), show(a, 4 * n);
    smooth(b, c, rows, columns), smooth(c, b, rows, columns), show(a, 4 * n);
    edges(b, c, rows, columns), edges(c, b, rows, columns), show(a, 4 * n);
    periodic(b, c, n, 5), periodic(c, b, n, 9), show(a, 4 * n);
    gather(c, b, places, n), gather(b, c, places, n), show(a, 4 * n);
    sparse(c, a, places, starts, b, n / 2), show(a, 4 * n);
    free(arena);
    Link *first = malloc(sizeof *first);
    first->next = calloc(1, sizeof *first);
    for (int round = 0; round < 1; round++) printf("%d\n", free_links(first));
}
