/* Indices that are clamped in other ways than one subscript at a time to the ends of the grid. */
#include <math.h>
#include <stdio.h>

#define MOST 20

static int in[MOST][MOST], out[MOST][MOST];

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static int pixel(const int *image, int width, int height, int x, int y) {
    x = clamp(x, 0, width - 1);
    y = clamp(y, 0, height - 1);
    return image[y * width + x];
}

static int twice(const int *image, int at) { return 2 * image[at]; }

static void show(void) {
    unsigned hash = 0;
    for (int k = 0; k < MOST * MOST; k++) hash = hash * 31 + out[k / MOST][k % MOST];
    printf("%u\n", hash);
}

static void flat(int w, int h, const int *a, int *b) {
    for (int y = 0; y < h; y++) /* stencil */
        for (int x = 0; x < w; x++) b[y * w + x] = pixel(a, w, h, x - 1, y) + 3 * pixel(a, w, h, x + 2, y + 1);
    show();
    for (int y = 0; y < h; y++) /* stencil */
        for (int x = 0; x < w; x++) {
            int here = y * w + x, north = y == 0 ? here : here - w, east = x == w - 1 ? here : here + 1;
            b[here] = a[north] + 3 * a[east];
        }
    show();
    for (int y = 1; y < h - 1; y++) /* stencil */
        for (int x = 0; x < w; x++) b[y * w + x] = a[clamp(y - 2, 0, h - 1) * w + x] + 3 * a[clamp(y + 2, 0, h - 1) * w + x];
    show();
    for (int x = 0; x < w; x++) b[x] = a[(int)fmax(x - 1, 0)] + 3 * a[(int)fmin(x + 1, w - 1)]; /* stencil */
    show();
    for (int x = 1; x < w; x++) b[x] = twice(a, x - 1); /* kernel */
    show();
}

static void in_part(int n) {
    for (int i = 1; i <= n; i++) /* stencil */
        for (int j = 0; j < n; j++) {
            int sum = in[i > 1 ? i - 1 : i][j];
            for (int d = -2; d <= 2; d++) sum = 3 * sum + in[i][clamp(j + d, 0, n - 1)];
            out[i][j] = sum;
        }
    show();
    for (int i = 0; i < n; i++) /* kernel */
        for (int j = 0; j < n; j++) out[i][j] = in[i][clamp(j + 1, 0, 7)];
    show();
}

int main(int argc, char **argv) {
    for (int k = 0; k < MOST * MOST; k++) in[k / MOST][k % MOST] = k * k % 23;
    flat(16 + argc, 12 + argc, in[0], out[0]);
    in_part(14 + argc);
    in_part(argc);
    return 0;
}
