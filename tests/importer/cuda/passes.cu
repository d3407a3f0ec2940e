// A sum in passes that reuses its size, a function's result, a static counter, and arrays as parameters.
#include <stdio.h>

#include <utility>

__global__ void partial_sums(const float *in, float *out, int n) {
    if (threadIdx.x > 0) return;
    out[blockIdx.x] = 0;
    for (int i = blockIdx.x * 8; i < n && i < blockIdx.x * 8 + 8; i++) out[blockIdx.x] += in[i];
}

__global__ void transpose(float from[2][2], float to[][2]) { to[threadIdx.x][threadIdx.y] = from[threadIdx.y][threadIdx.x]; }

float first_of(const float *d, int offset = 0) {
    static int calls = 0;
    float value;
    cudaMemcpy(&value, d + offset, sizeof value, cudaMemcpyDeviceToHost);
    printf("call %d of %s, done\n", ++calls, __func__);
    return value;
}

int main() {
    int n = 100;
    float square[2][2] = {{1, 2}, {3, 4}}, other[2] = {5, 6}, *h = new float[n], *a, *b;
    for (int i = 0; i < n; i++) h[i] = i;
    cudaMalloc(&a, n * sizeof(float));
    cudaMalloc(&b, (n + 7) / 8 * sizeof(float));
    cudaMemcpy(a, h, n * sizeof(float), cudaMemcpyHostToDevice);
    while (n > 1) {
        int blocks = (n + 7) / 8;
        partial_sums<<<blocks, 8>>>(a, b, n);
        std::swap(a, b);
        n = blocks;
    }
    float total = first_of(a);
    printf("%g from %d\n", total, n);

    float(*from)[2], (*to)[2];
    cudaMalloc(&from, sizeof square);
    cudaMalloc(&to, sizeof square);
    cudaMemcpy(from, square, sizeof square, cudaMemcpyHostToDevice);
    for (int s = 1; s < 8; s *= 2) {
        transpose<<<1, dim3(2, 2)>>>(from, to);
        std::swap(from, to);
    }
    printf("%g %g\n", first_of((float *)from, 1), other[1]);
}
