/* Memory whose life ends between two launches, and whose place another array then takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 40
typedef struct { double v[N]; } Row;
typedef struct { double first, second; } Pair;
static double cells[N];

static void step(double *a) {
    for (int i = 0; i < N; i++) a[i] = a[i] * 0.5 + i;
}

static void declared_literal(double t) {
    double *p = (double[N]){1, t};
    step(p);
    printf("%g ", p[1]);
}

static void assigned_literal(double t) {
    double *p;
    p = (double[N]){1, t};
    step(p);
    printf("%g ", p[1]);
}

static void literal_in_a_test(double t) {
    Row *row;
    if ((row = &(Row){{1, t}})) {
        step(row->v);
        printf("%g ", row->v[1]);
    }
}

static void by_value(Row row) {
    for (int i = 0; i < N; i++) row.v[i] += i;
    printf("%g ", row.v[1]);
}

static void fresh(double t) {
    double own[3 * N] = {t, t};
    step(own), step(own + N), step(own + 2 * N);
    printf("%g %g %g\n", own[1], own[N + 20], own[2 * N + 20]);
}

static void copied(double t) {
    step(cells);
    {
        double held[N];
        memcpy(held, cells, sizeof held);
        printf("%g ", held[2]);
    }
    {
        double held[N] = {t, t, t};
        step(held);
        printf("%g ", held[1]);
    }
    long long bits = 0;
    Pair pair = {0, 0};
    step(cells);
    memcpy(&bits, cells + 3, sizeof bits);
    memcpy(&pair, cells + 4, sizeof pair);
    printf("%lld %g\n", bits, pair.second);
    step(cells);
}

static void add_rows(double **a, double **b) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 10; j++) cells[10 * i + j] = a[i][j] + 2 * b[i][j];
}

/* Two copies of the same rows, which one loop has only read. */
static void two_tables(void) {
    double *block = calloc(N, sizeof *block), **up = malloc(4 * sizeof *up), **down = malloc(4 * sizeof *down);
    int k = 0;
    while (k < 4) up[k] = down[3 - k] = block + 10 * k, k++;
    for (int t = 0; t < 3; t++) {
        add_rows(up, down);
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 10; j++) up[i][j] += i + j;
    }
    printf("%g\n", cells[13]);
}

int main(void) {
    Row row = {{1, 2}};
    for (int t = 0; t < 3; t++) { step(cells); declared_literal(t); fresh(t); }
    for (int t = 0; t < 3; t++) { step(cells); assigned_literal(t); fresh(t); }
    for (int t = 0; t < 3; t++) { step(cells); literal_in_a_test(t); fresh(t); }
    for (int t = 0; t < 3; t++) { step(cells); by_value(row); fresh(t); }
    for (int t = 0; t < 3; t++) { double *p = (double[N]){1, t}; step(p); printf("%g\n", p[1]); step(p); }
    for (int t = 0; t < 3; t++) copied(t);
    two_tables();
    return 0;
}
