/* One region that calls functions with shared loops, then omp target and OpenACC. */
#include <stdio.h>
#define N 600

static long level[N], next[N], weight, spread;
#pragma omp threadprivate(weight)

static void relax(const long *from, long *to) {
    int i;
#pragma omp for
    for (i = 1; i < N - 1; i++) to[i] = (from[i - 1] + weight * from[i] + from[i + 1]) / (weight + 2); /* stencil */
}

static void measure(void) {
    long part = 0;
    int i;
#pragma omp for nowait
    for (i = 1; i < N; i++) part += (level[i] - level[i - 1]) * (level[i] - level[i - 1]); /* kernel */
#pragma omp atomic
    spread += part;
#pragma omp barrier
}

int main(void) {
    long total = 0;
    int step;
#pragma acc parallel loop gang vector copyout(level)
    for (int i = 0; i < N; i++) level[i * 7 % N] = i; /* kernel */
    weight = 3;
#pragma omp parallel private(step) copyin(weight) num_threads(3)
    for (step = 0; step < 6; step++) { /* host */
        relax(level, next);
        relax(next, level);
        if (step % 3 == 2) {
            measure();
#pragma omp single
            printf("step %d: %ld\n", step, spread);
        }
    }
#pragma omp target map(to: level) map(tofrom: total)
    {
#pragma omp teams distribute parallel for reduction(+: total)
        for (int i = 0; i < N; i++) total += level[i] * i; /* kernel */
    }
    printf("%ld\n", total);
    return 0;
}
