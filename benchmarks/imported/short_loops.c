/* Loops over three coordinates, in the innermost part of a loop that has to run in order. */
#include <math.h>
#include <stdio.h>

enum { BODIES = 400, STEPS = 300 };
static double place[BODIES][3], speed[BODIES][3];

int main(void) {
    for (int body = 0; body < BODIES; body++)
        for (int axis = 0; axis < 3; axis++) place[body][axis] = sin(body * (axis + 1.5));
    for (int step = 0; step < STEPS; step++)
        for (int a = 0; a < BODIES; a++)
            for (int b = 0; b < a; b++) {
                double gap[3], square = 0.01;
                for (int axis = 0; axis < 3; axis++) gap[axis] = place[b][axis] - place[a][axis];
                for (int axis = 0; axis < 3; axis++) square += gap[axis] * gap[axis];
                const double pull = 1e-6 / (square * sqrt(square));
                for (int axis = 0; axis < 3; axis++) speed[a][axis] += pull * gap[axis];
                for (int axis = 0; axis < 3; axis++) speed[b][axis] -= pull * gap[axis];
                if (b == 0) place[a][step % 3] += speed[a][step % 3];
            }
    printf("%.6f\n", place[7][1]);
}
