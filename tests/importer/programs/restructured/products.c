/* Matrix products, and sums that only look so. A comment tells how many library steps the nest gets.
   All values are small whole numbers, so that every order of summing gives the same. */
#include <stdio.h>
#include <stdlib.h>

static void dense(int m, int n, int depth, const float *a, const float *b, float *c) {
    for (int i = 0; i < m; i++) /* 1 */
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[j * depth + k];
            c[i * n + j] = sum > 0 ? sum : 0;
        }
}

static void scaled(int m, int n, int depth, int pitch, float alpha, const float *a, const float *b, float *c) {
    for (int i = 0; i < m; i++) { /* 1 */
        for (int j = 1; j < n; j++) c[i * pitch + j] *= 2;
        for (int k = 0; k < depth; k++) {
            const float factor = a[k * pitch + i];
            for (int j = 1; j < n; j++) c[i * pitch + j] -= b[k * pitch + j] * factor * alpha;
        }
    }
    for (int k = 0; k < depth; k++) /* 1 */
        for (int j = n - 1; j >= 0; j--)
            for (int i = 0; i < m; i++) c[i * pitch + j] += (a[i * pitch + k] - 1) * b[k * pitch + j];
}

static void symmetric(int n, int depth, float a[][32], float b[][32], float c[][32]) {
    int i, j, k;
    for (i = 0; i < n; i++) /* 2 */
        for (j = 0; j <= i; j++)
            for (k = 0; k < depth; k++) c[i][j] += a[j][k] * b[i][k] - b[j][k] * a[i][k];
    for (i = 0; i < n; i++) /* 0 */
        for (j = 0; j < n; j++)
            for (k = 0; k <= j; k++) c[i][j] += a[i][k] * b[k][j];
    for (i = 0; i < n; i++) /* 0 */
        for (j = 0; j < n; j++)
            for (k = 0; k < n; k++) c[i][j] += a[i][k] * b[(k + i) % n][j];
    for (i = 0; i < n; i++) /* 0 */
        for (j = 0; j < n; j++) {
            for (k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
            c[i][j] -= k;
        }
}

static void show(const float *values) {
    long check = 0;
    for (int k = 0; k < 32 * 32; k++) check = (check * 31 + (long)values[k]) % 1000003;
    printf("%ld\n", check);
}

int main(int argc, char **argv) {
    float *a = malloc(32 * 32 * sizeof *a), *b = malloc(32 * 32 * sizeof *b), *c = calloc(32 * 32, sizeof *c);
    for (int k = 0; k < 32 * 32; k++) a[k] = k % 7 - 3, b[k] = k % 5 - 1;
    for (int depth = 0; depth < 30; depth += 23) {
        dense(20 + argc, 26, depth, a, b, c);
        show(c);
        scaled(20 + argc, 26, depth, 32, 3, a, b, c);
        scaled(20 + argc, 1, depth, 32, 3, a, b, c);
        show(c);
        symmetric(20 + argc, depth, (void *)a, (void *)b, (void *)c);
        show(c);
    }
    return 0;
}
