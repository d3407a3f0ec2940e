/* OpenMP loops of each kind of kernel: a map, a sum, a histogram, uneven rows and a time loop. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, CELLS = N * N };

int main(void) {
    float *now = calloc(CELLS, sizeof *now), *next = calloc(CELLS, sizeof *next);
    double sum = 0, rows[N];
    int bins[16] = {0};
    for (int round = 0; round < 12; round++) {
#pragma omp parallel for
        for (int i = 0; i < CELLS; i++) next[i] = now[i] = 0.5f * now[i] + i % 7;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < CELLS; i++) sum += now[i];
#pragma omp parallel for reduction(+ : bins[:16])
        for (int i = 0; i < CELLS; i++) bins[(int)now[i] % 16]++;
#pragma omp parallel for schedule(dynamic)
        for (int y = 0; y < N; y++) {
            rows[y] = 0;
            for (int x = 0; x < y; x++) rows[y] += sqrt(now[y * N + x]);
        }
        for (int step = 0; step < 20; step++) {
#pragma omp parallel for
            for (int y = 1; y < N - 1; y++)
                for (int x = 1; x < N - 1; x++)
                    next[y * N + x] = 0.25f * (now[y * N + x - 1] + now[y * N + x + 1] + now[(y - 1) * N + x] + now[(y + 1) * N + x]);
            float *old = now;
            now = next, next = old;
        }
    }
    printf("%.4e %d %.3f\n", sum, bins[3], rows[N - 1]);
}
