// Pointers that constructors, methods and templates move out of their arrays.
#include <cstdio>

namespace {
constexpr int n = 40;

struct Line {
    double *block, *cells;
    int first;
    Line(int from) : block(new double[n]()), cells(block - from), first(from) {}
    double *moved(int by) { return block + by; }
};

template <typename T>
struct Column {
    T *block, *cells;
    Column(int from) : block(new T[n]()), cells(block - from) {}
};

template <typename T>
void work(T *a, int first) {
    for (int step = 0; step < 2; step++) {
        for (int i = first; i < first + n; i++) if ((i - first) % 2) a[i] += i - first; /* kernel */
        for (int i = first; i < first + 2; i++) std::printf("%g ", a[i]);
        for (int i = first; i < first + n; i++) a[i] += 1;                              /* kernel */
    }
}

template <typename T>
void shifted(T *a, int by) { work(&a[by], -by); }
}

int main(int argc, char **) {
    Line one(5 * argc), two(25 * argc);
    Column<double> three(45 * argc);
    Column<float> four(50 * argc);
    for (int turn = 0; turn < 2; turn++) {
        work(one.cells, one.first);
        work(two.cells, two.first);
        work(two.moved(-30 * argc), 30 * argc);
        work(three.cells, 45 * argc);
        work(four.cells, 50 * argc);
        shifted(two.block, -35 * argc);
        std::printf("%g %g\n", one.block[n - 1], two.block[1]);
    }
    return 0;
}
