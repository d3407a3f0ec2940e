/* Variables of which a directive makes copies. */
#include <stdio.h>

#define N 600
static unsigned big[N];
static double a[N], c[N];

static void narrow_parts(void) {
    unsigned long total = 0;
    double real = 0;
    unsigned same = 0;
#pragma omp parallel num_threads(3)
    {
        unsigned part = 0, other = 0, third = 0;
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) part += big[i];
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) other += big[i];
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) third += big[i];
#pragma omp critical
        {
            total += part;
            real += other;
            same += third;
        }
    }
    printf("%lu %.0f %u\n", total, real, same);
}

static void parts_by_themselves(void) {
    double weighted = 0, total = 0;
    int was_between = 0;
#pragma omp parallel num_threads(3)
    {
        double part = 0, other = 0;
        int count = 0;
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) part += a[i], count++;
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) other += big[i] > 0;
#pragma omp atomic
        weighted += part * count;
#pragma omp critical
        {
            total += other;
            if (total == N / 3) was_between = 1;
        }
    }
    printf("%g %g %d\n", weighted, total, was_between);
}

static void unmapped(void) {
    double sum = 0, mapped = 0, last = -1;
#pragma omp target
#pragma omp teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += a[i];
#pragma omp target map(tofrom : mapped)
#pragma omp teams distribute parallel for reduction(+ : mapped)
    for (int i = 0; i < N; i++) mapped += a[i];
#pragma omp target
#pragma omp parallel for lastprivate(last)
    for (int i = 0; i < N; i++) c[i] = last = a[i];
    printf("%g %g %g\n", sum, mapped, last);
}

static void read_afterwards(void) {
    double w[4] = {0};
#pragma acc parallel loop private(w)
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < 4; j++) w[j] = a[i] + i + j;
        c[i] = w[1] * w[3];
    }
    printf("%g %g\n", c[7], w[2]);
}

int main(void) {
    for (int i = 0; i < N; i++) big[i] = 10000000, a[i] = i % 13;
    narrow_parts();
    parts_by_themselves();
    unmapped();
    read_afterwards();
    return 0;
}
