/* Stencils with guards, ghost cells and rims that differ; and what only looks parallel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void differences(int n, const long *in, long *out) {
    for (int i = 0; i < n - 1; i++) out[i] = in[i + 1] - in[i]; /* stencil */
}

static void scale(long *values, int n, const long *by) {
    for (int i = 0; i < n; i++) values[i] *= *by; /* kernel */
}

int main(int argc, char **argv) {
    int n = argc + 10, w = n + 7, steps = 9;
    long *u = calloc((n + 2) * (w + 2), sizeof *u), *v = calloc((n + 2) * (w + 2), sizeof *v), *d = malloc((w - 1) * sizeof *d);
    const int radius = 2;
    for (int k = 0; k < (n + 2) * (w + 2); k++) { /* kernel */
        u[k] = k * k % 13;
        v[k] = k % 3;
    }
    for (int t = 1; t <= steps; t++) { /* time */
        for (int i = 1; i <= n; i++) /* stencil */
            for (int j = 1; j <= w; j++)
                v[i * (w + 2) + j] = (u[(i - 1) * (w + 2) + j] + 2 * u[i * (w + 2) + j + 1] + u[(i + 1) * (w + 2) + j - 1]) % 101;
        long *old = u;
        u = v;
        v = old;
    }
    for (int t = 0; t < steps; t++) { /* time */
        for (int y = 0; y < n; y++) /* stencil */
            for (int x = 0; x < w; x++) {
                long sum = 0;
                for (int dy = -radius; dy <= radius; dy++)
                    for (int dx = -1; dx <= 1; dx++) {
                        if (y + dy < 0 || y + dy >= n || x + dx < 0 || x + dx >= w) continue;
                        sum += u[(y + dy) * w + x + dx] * (dy + 3);
                    }
                v[y * w + x] = sum % 97;
            }
        memcpy(u, v, n * w * sizeof *u);
    }
    for (int t = 0; t < 40; t++) { /* host */
        for (int i = 1; i < w - 1; i++) v[i] = (u[i - 1] + u[i + 1] + t) % 89; /* stencil */
        for (int i = 1; i < w - 1; i++) u[i] = v[i]; /* kernel */
        if (t % 20 == 3) u[2] += u[5];
    }
    differences(w, u, d);
    differences(w, u, u + 1);
    scale(d, w - 1, &d[3]);
    scale(u + 5, w, u + 2);
    int whole = 0, k = 0;
    unsigned long hash = 0;
    for (int i = 0; i < w; i++) whole += 0.3 * u[i]; /* host */
    for (int i = 0; i < w; i++) if (u[i] % 2) v[k++] = i; /* kernel */
    for (int i = 0; i < w; i++) u[i / 2] += i; /* host */
    for (int i = 0; i < (n + 2) * (w + 2); i++) hash = hash * 31 + u[i] + 7 * v[i] + d[i % (w - 1)]; /* host */
    printf("%lu %d %d\n", hash, whole, __LINE__);
    return 0;
}
