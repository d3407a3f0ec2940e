// The textbook's first program, with a macro that checks each call.
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                      \
    do {                                                                 \
        cudaError_t status = (call);                                     \
        if (status != cudaSuccess) {                                     \
            fprintf(stderr, "%s\n", cudaGetErrorString(status));         \
            exit(1);                                                     \
        }                                                                \
    } while (0)

__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

static void fill(float *values, int n, float scale) {
    for (int i = 0; i < n; i++) values[i] = scale * (i % 17);
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 1000;
    size_t bytes = n * sizeof(float);
    float *h_a = (float *)malloc(bytes), *h_b = (float *)malloc(bytes), *h_c = (float *)malloc(bytes);
    if (h_a == NULL || !h_b) return 2;
    fill(h_a, n, 1.0f);
    fill(h_b, n, 0.25f);
    for (int i = 0; i < n; i++) h_c[i] = -1;

    float *d_a, *d_b, *d_c;
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc((void **)&d_b, bytes));
    CHECK(cudaMalloc(&d_c, bytes));
    // Send the operands.
    CHECK(cudaMemcpy(d_a, h_a, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_b, h_b, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_c, h_c, bytes, cudaMemcpyHostToDevice));  // needless

    int threads = 256;
    int blocks = (n + threads - 1) / threads;
    add<<<blocks, threads>>>(d_a, d_b, d_c, n);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(h_c, d_c, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(h_a, d_a, bytes, cudaMemcpyDeviceToHost));  // needless

    int errors = 0;
    double sum = 0;
    for (int i = 0; i < n; i++) {
        errors += h_c[i] != h_a[i] + h_b[i];
        sum += h_c[i];
    }
    printf("%d blocks, %zu bytes, sum %.2f\n", blocks, bytes, sum);
    CHECK(cudaFree(d_a));
    cudaFree(d_b);
    cudaFree(d_c);
    free(h_a);
    free(h_b);
    free(h_c);
    return errors ? 1 : 0;
}
