/* What a body may call: assert, memset, memcpy, and functions that take structs with pointers. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 20
#define DEBUG 0
typedef struct { int rows, columns; } Shape;
typedef struct { Shape shape; double *cells, weights[2]; } Matrix;
typedef struct { Matrix *matrix; double shift; } Shifted;
typedef struct { int id; float parts[3]; } Record;

static double at(const Matrix *m, int i, int j) {
    assert(m != NULL && i < m->shape.rows && "the row exists");
    return m->cells[i * m->shape.columns + j] * m->weights[j % 2];
}
static void set(Matrix m, int i, int j, double value) { m.cells[i * m.shape.columns + j] = value; }
static double shifted_at(const Shifted *s, int i, int j) { return at(s->matrix, i, j) + s->shift; }
static void grow(Matrix *m) { m->shape.rows++; }

static void clear_rows(double *all, const double *from, int rows, int width, int used) {
    for (int i = 0; i < rows; i++) { /* kernel */
        memset(all + i * width, 0, width * sizeof *all);
        memcpy(&all[i * width + 1], from + i, sizeof(double) * used);
    }
}

static double digest(const double *all, int n) {
    double sum = 0;
#pragma mdd host
    for (int k = 0; k < n; k++) sum += all[k] * (k % 5 + 1);
    return sum;
}

int main(void) {
    static double first[N * N], second[N * N], blocks[N][2][3];
    Matrix a = {{N, N}, first, {1, 2}}, b = {{N, N}, second, {3, 1}};
    Shifted view = {&b, 0.5};
    Record records[N];
    const int rows = getenv("ONE_ROW_TOO_MANY") ? N + 1 : N;

    for (int i = 0; i < N; i++) /* kernel */
        for (int j = 0; j < N; j++) { /* kernel */
            if (DEBUG) printf("%d %d\n", i, j);
            if (DEBUG > 1) { exit(1); } else first[i * N + j] = i - j;
        }
    for (int i = 0; i < N; i++) /* kernel */
        for (int j = 0; j < N; j++) set(b, i, j, at(&a, j, i) + 1); /* kernel */
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < rows; i++) { /* kernel */
        assert(i < N);
        sum += shifted_at(&view, i, 3) * at(&a, i, 0);
    }
    for (int i = 0; i < N; i++) grow(&a), first[i] = 0; /* host */
    printf("%g %g\n", digest(second, N * N), sum);

    clear_rows(first, second, 12, 8, 5);
    for (int i = 0; i < N; i++) { /* kernel */
        memset(blocks[i], 0, sizeof blocks[i]);
        memcpy((void *)blocks[i][1], second + 3 * i, 2 * sizeof(double));
        memset(&records[i], 0, sizeof(Record));
        memset(records[i].parts, 0x40, sizeof records[i].parts);
    }
    for (int i = 0; i < N - 1; i++) memcpy(second + i, first + i, 2 * sizeof(double)); /* host */
    printf("%g %g %g %d\n", digest(first, N * N), digest(blocks[0][0], 6 * N), records[7].parts[2], records[7].id);

    int counts[8];
    for (int i = 0; i < N; i++) { /* kernel */
        memset(counts, 0, sizeof counts);
        for (int j = 0; j < N; j++) first[i * N + j] = ++counts[abs((int)second[i * N + j]) % 8]; /* serial */
    }
    printf("%g\n", digest(first, N * N));
    return 0;
}
