/* Pointers before their arrays, which lie in the allocation that was made before. */
#include <stdio.h>
#include <stdlib.h>

#define M 30

static void relax(float *a, int lda) {
    a -= 1 + lda; /* so that a[1 + 1 * lda] is the first */
    for (int t = 1; t <= 4; t++) {
        for (int k = 1 + lda; k < 1 + lda + M * M; k++) a[k] = a[k] * 0.5f + 1;
        for (int i = 1; i <= 2; i++) printf("%g ", a[i + 3 * lda]);
    }
}

static void some(float *a, const int *at, float *to, int lda) {
    a -= 1 + lda;
    for (int k = 1 + lda; k < 1 + lda + M * M; k++)
        if (k % 2) a[k] += k;
    for (int k = 0; k < M; k++) to[k] = a[at[k]];
    printf("%g %g\n", a[101], to[7]);
}

int main(void) {
    float *x = calloc(M * M, sizeof *x), *y = calloc(M * M, sizeof *y), *z = calloc(M * M, sizeof *z);
    int at[M];
    for (int k = 0; k < M; k++) at[k] = 1 + M + 7 * k;
    relax(x, M);
    relax(y, M);
    relax(z, M);
    some(z, at, x, M);
    for (int t = 0; t < 3; t++) {
        for (int k = 0; k < M; k++) at[k] += k + 1;
        printf("%d%n ", t, at + 2);
    }
    for (int k = 0; k < M; k++) at[k] *= 2;
    printf("%d\n", at[2]);
    return 0;
}
