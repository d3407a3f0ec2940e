/* The examples as plain OpenMP loops. For heat, an even number of steps ends in u. */

void heat2d(float *u, float *next, long n, int steps, float alpha) {
    for (int step = 0; step < steps; ++step) {
#pragma omp parallel for
        for (long y = 1; y < n - 1; ++y) {
            const float *restrict c = u + y * n;
            float *restrict out = next + y * n;
            for (long x = 1; x < n - 1; ++x) out[x] = c[x] + alpha * (c[x - n] + c[x + n] + c[x - 1] + c[x + 1] - 4 * c[x]);
        }
        float *old = u;
        u = next, next = old;
    }
}

void heat3d(float *u, float *next, long n, int steps, float alpha) {
    for (int step = 0; step < steps; ++step) {
#pragma omp parallel for
        for (long z = 1; z < n - 1; ++z) {
            for (long y = 1; y < n - 1; ++y) {
                const float *restrict c = u + (z * n + y) * n;
                float *restrict out = next + (z * n + y) * n;
                for (long x = 1; x < n - 1; ++x) {
                    const float around = c[x - n * n] + c[x + n * n] + c[x - n] + c[x + n] + c[x - 1] + c[x + 1];
                    out[x] = c[x] + alpha * (around - 6 * c[x]);
                }
            }
        }
        float *old = u;
        u = next, next = old;
    }
}

/* In place, and with both halves of a step in one parallel region. */
void fdtd2d(float *restrict ez, float *restrict hx, float *restrict hy, long n, int steps, float c) {
#pragma omp parallel
    for (int step = 0; step < steps; ++step) {
#pragma omp for
        for (long y = 0; y < n; ++y) {
            const float *e = ez + y * n;
            if (y < n - 1) {
                for (long x = 0; x < n; ++x) hx[y * n + x] -= c * (e[x + n] - e[x]);
            }
            for (long x = 0; x < n - 1; ++x) hy[y * (n - 1) + x] += c * (e[x + 1] - e[x]);
        }
#pragma omp for
        for (long y = 1; y < n - 1; ++y) {
            const float *across = hx + y * n, *along = hy + y * (n - 1);
            for (long x = 1; x < n - 1; ++x) ez[y * n + x] += c * ((along[x] - along[x - 1]) - (across[x] - across[x - n]));
        }
    }
}

/* The same updates on one core, and on a few aligned rows that stay in its first-level cache. Each round updates ROW cells. */
enum { ROW = 1024, MARGIN = 16 };
static _Alignas(64) float rows[6][MARGIN + ROW + MARGIN];
#define AT(row, by) rows[row][MARGIN + x + (by)]
#define EACH_CELL(update)                               \
    _Pragma("omp simd") for (int x = 0; x < ROW; ++x) update; \
    __asm__ volatile("" : : "r"(rows) : "memory")

void heat2d_in_cache(long rounds, float alpha) {
    while (rounds--) {
        EACH_CELL(AT(3, 0) = AT(1, 0) + alpha * (AT(0, 0) + AT(2, 0) + AT(1, -1) + AT(1, 1) - 4 * AT(1, 0)));
    }
}

void heat3d_in_cache(long rounds, float alpha) {
    while (rounds--) {
        EACH_CELL(AT(5, 0) = AT(2, 0) + alpha * (AT(0, 0) + AT(4, 0) + AT(1, 0) + AT(3, 0) + AT(2, -1) + AT(2, 1) - 6 * AT(2, 0)));
    }
}

void fdtd2d_in_cache(long rounds, float c) {
    while (rounds--) {
        EACH_CELL((AT(2, 0) -= c * (AT(1, 0) - AT(0, 0)), AT(4, 0) += c * (AT(0, 1) - AT(0, 0))));
        EACH_CELL(AT(0, 0) += c * ((AT(4, 0) - AT(4, -1)) - (AT(2, 0) - AT(3, 0))));
    }
}
