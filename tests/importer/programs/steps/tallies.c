/* Histograms, running totals and packed arrays. A comment names the step that each loop becomes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define N 3000

typedef struct { int id; double mass; } Body;
static int keys[N], starts[N + 1], table[8][16], list[N], rest[N];
static unsigned char image[40][50];
static double reals[N], sums[N];
static Body bodies[N], heavy[N];

static void show(const char *name, const int *values, int count) {
    unsigned hash = 0;
    int k = 0;
    while (k < count) hash = hash * 31 + values[k++];
    printf("%s %d %u\n", name, count, hash);
}

static void count(int *bins, const int *values, int n) {
    for (int i = 0; i < n; i++) bins[values[i] % 64 - 8]++; /* Histogram */
}

static void histograms(void) {
    int *bins = calloc(5000, sizeof *bins), total = 0;
    long shades[256] = {0};
    double weights[16] = {1};
    for (int i = 0; i < N; i++) bins[keys[i]]++; /* Histogram */
    count(bins + 100, keys, N);
    for (int y = 0; y < 40; y++) /* Histogram */
        for (int x = 1; x < 50; x++) shades[image[y][x]] += 1;
    for (int i = 0; i < N; i++) { /* Histogram */
        if (keys[i] % 5 == 0) continue;
        list[i] = keys[i] / 3, total += keys[i];
        if (keys[i] > 900) ++table[keys[i] % 8][list[i] % 16];
        else table[0][keys[i] % 16]++;
    }
#pragma omp parallel for reduction(+ : bins[:64])
    for (int i = 0; i < N; i++) bins[keys[i] % 64]++; /* Histogram */
    for (int i = 0; i < N; i++) bins[keys[i] % 99] -= i;               /* kernel */
    for (int i = 0; i < N; i++) weights[keys[i] % 16] += reals[i] - 2; /* ReduceByIndex */
    for (int i = 0; i < N; i++) rest[i] = bins[keys[i]]++;             /* host */
    for (int i = 0; i < N; i++) bins[bins[i] & 63]++;                  /* host */
    show("bins", bins, 5000), show("table", table[0], 8 * 16), show("ranks", rest, N);
    printf("%ld %d %.3f %.3f\n", shades[7], total, weights[0], weights[9]);
    free(bins);
}

static void totals(void) {
    int sum = 7, best = -1, held, last = 0;
    for (int i = 0; i < N; i++) { /* Scan */
        sum += keys[i] % 9;
        list[i] = sum;
    }
    show("inclusive", list, N);
    for (int i = N - 1; i >= 0; i -= 2) { /* Scan */
        held = list[i] % 11;
        list[i] = sum;
        sum -= held;
        if (keys[i] > best) best = keys[i];
        rest[i] = best + held + sum;
        last ^= rest[i];
    }
    show("exclusive", list, N), show("greatest", rest, N);
    for (int i = 0; i < N; i++) starts[i + 1] = starts[i] + keys[i] % 4; /* Scan */
    for (size_t i = 1; i < N; i++) list[i] += list[i - 1];               /* Scan */
    for (int i = N - 2; i >= 0; i--) rest[i] = rest[i + 1] > keys[i] ? rest[i + 1] : keys[i]; /* Scan */
    show("starts", starts, N + 1), show("in place", list, N), show("backwards", rest, N);
    double real = 0.5;
    for (int i = 0; i < N; i++) { /* Scan */
        real += reals[i];
        sums[i] = real;
    }
#pragma omp parallel for reduction(inscan, + : real)
    for (int i = 0; i < N; i++) { /* Scan */
        reals[i] = real;
#pragma omp scan exclusive(real)
        real += keys[i] * 0.25;
    }
    printf("%d %d %d %.3f %.3f %.3f\n", sum, best, last, real, sums[N - 1], reals[77]);
    for (int i = 0; i < N; i++) { /* host */
        sum += sum % 7 + keys[i];
        list[i] = sum;
    }
    for (int i = 0; i < N; i++) { /* host */
        list[i] = sum % 100;
        sum += list[i];
    }
    for (int i = 1; i < N; i++) rest[i] = keys[i] - rest[i - 1];     /* host */
    for (int i = 2; i < N; i++) rest[i] = rest[i - 2] + keys[i] % 3; /* host */
    show("no totals", list, N), show("no recurrences", rest, N);
}

static int thin_out(int *values, int from, int kept) {
    for (int i = from; i < N; i++) /* Select */
        if (values[i] % 3) values[kept++] = values[i] + 1;
    return kept;
}

static void packed(void) {
    int kept = 2, others = 0, heavies = 0;
    for (int i = 0; i < N - 2; i++) { /* Select */
        if (keys[i] % 2) list[kept++] = keys[i];
        else rest[others++] = i;
    }
    show("odd", list, kept), show("even", rest, others);
    for (int i = 0; i < N; i++) { /* Select */
        if (bodies[i].mass < 4) continue;
        heavy[heavies].id = i;
        heavy[heavies].mass = 2 * bodies[i].mass;
        heavies++;
    }
    printf("%d %d %g\n", heavies, heavy[heavies - 1].id, heavy[5].mass);
    kept = 0;
    for (int y = 0; y < 40; y++) /* Select */
        for (int x = 0; x < 50; x++)
            if (image[y][x] > 200) list[kept++] = y * 50 + x;
    for (int i = 0; i < N; i++) /* Select */
        if (keys[i] < 0) list[kept++] = i;
    show("bright", list, kept);
    kept = 0;
#pragma omp parallel for
    for (int i = 0; i < N; i++) /* Select */
        if (keys[i] > 4000) {
#pragma omp critical
            list[kept++] = 5;
        }
    show("critical", list, kept);
    show("thinned", starts, thin_out(starts, 0, 0));
    for (int i = 0; i < N; i++) /* host */
        if (kept < 9 || keys[i] > list[kept - 1]) list[kept++] = keys[i];
    show("rising", list, kept);
}

int main(void) {
    for (int i = 0; i < N; i++) {
        keys[i] = i * 2654435761u % 4999, reals[i] = i % 13 * 0.125;
        bodies[i] = (Body){i, i * 7 % 10};
    }
    for (int i = 0; i < 40 * 50; i++) image[i / 50][i % 50] = i * i % 251;
    histograms();
    totals();
    packed();
    return 0;
}
