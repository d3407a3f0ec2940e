/* Matrices as tables of rows, which a kernel needs in one piece. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1200, STEPS = 150 };

static double **matrix(void) {
    double **rows = malloc(N * sizeof *rows);
    for (int y = 0; y < N; y++) rows[y] = calloc(N, sizeof **rows);
    return rows;
}

int main(void) {
    double **now = matrix(), **next = matrix();
    for (int step = 0; step < STEPS; step++) {
        now[N / 2][step] += 100;
        for (int y = 1; y < N - 1; y++)
            for (int x = 1; x < N - 1; x++)
                next[y][x] = 0.25 * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
        double **old = now;
        now = next, next = old;
    }
    printf("%.6f\n", now[N / 2][9]);
}
