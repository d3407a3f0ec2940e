/* Launches and host code under the labels of a switch, some of which fall through. */
#include <stdio.h>

#define N 5000

static double cells[N];

int main(void) {
    for (int step = 0; step < 16; step++) {
        switch (step % 4 + (cells[1] < 0)) {
        case 0:
            for (int i = 0; i < N; i++) cells[i] += i;
        case 1:
            printf("%g ", cells[7]);
            break;
        case 2:
            cells[7] += 1;
            for (int i = 0; i < N; i++) cells[i] *= 0.5;
            continue;
        default:
            for (int i = 0; i < N; i++) cells[i] += cells[i];
            printf("%g ", cells[9]);
        }
    }
    printf("%g\n", cells[7]);
    return 0;
}
