/* Loops that pay on a GPU, or do not, by what happens around them. The last argument chooses the case. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 200000, STEPS = 40, SIDE = 48 };
static long long square[SIDE][SIDE];

static void relax(long long *cells, const long long *sources, int n) {
    for (int i = 0; i < n; i++) cells[i] += sources[i] + 1;
}

static void carry(long long *cells, int n) {
    for (int i = 1; i < n; i++) cells[i] = (cells[i] + cells[i - 1]) % 1000;
}

static void factorise(void) {
    for (int row = 1; row < SIDE; row++)
        for (int column = 0; column < row; column++) {
            long long rest = row + column;
            for (int k = 0; k < column; k++) rest += square[row][k] * square[column][k];
            square[row][column] = rest % 7;
        }
    printf("%lld\n", square[47][40]);
}

/* The host uses a cell of the array in every step, and all of another array of the same type. */
static void probed(long long *cells, const long long *sources) {
    long long *history = calloc(STEPS, sizeof *history);
    for (int step = 0; step < STEPS; step++) {
        cells[step] += 500;
        relax(cells, sources, N);
        history[step] = cells[N / 2];
        carry(history, STEPS);
    }
    printf("%lld\n", history[STEPS - 1]);
}

static void taken(long long *cells, const long long *sources) {
    for (int step = 0; step < STEPS; step++) {
        relax(cells, sources, N);
        carry(cells, N);
    }
}

/* Long loops, and then thousands of short ones on the same array. */
static void phases(long long *cells, const long long *sources) {
    for (int step = 0; step < STEPS; step++) relax(cells, sources, N);
    for (int step = 0; step < 5000; step++) relax(cells + 3 * step, sources, 20);
}

/* The differences are one fewer than their grid has cells. */
static void slopes(long long *cells) {
    long long *rises = calloc(N - 1, sizeof *rises);
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < N - 1; i++) rises[i] = cells[i + 1] - cells[i] + i % 3;
        cells[step] += 7;
        relax(cells, rises, N - 1);
    }
    printf("%lld\n", rises[N - 2]);
}

int main(int argc, char **argv) {
    const char *which = argv[2];
    long long *cells = calloc(N, sizeof *cells), *sources = calloc(N, sizeof *sources);
    sources[N / 2] = 9000;
    if (!strcmp(which, "factorise")) factorise();
    if (!strcmp(which, "once")) relax(cells, sources, N);
    if (!strcmp(which, "probed")) probed(cells, sources);
    if (!strcmp(which, "taken")) taken(cells, sources);
    if (!strcmp(which, "slopes")) slopes(cells);
    if (!strcmp(which, "phases")) phases(cells, sources);
    printf("%lld %lld\n", cells[7], cells[N / 2]);
}
