// Managed memory, a launch on a part of an array, a loop with a test, and events.
#include <algorithm>
#include <cstdio>

__global__ void halve(int n, float *x) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) x[i] /= 2;
}

int main() {
    const int N = 1 << 9;
    float *x;
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaMallocManaged(&x, N * sizeof(float));
    for (int i = 0; i < N; i++) x[i] = i;
    cudaEventRecord(start);
    int rounds = 0;
    while (x[N - 1] > 10) {
        halve<<<std::min(4, N / 64), 64>>>(N, x);
        cudaDeviceSynchronize();
        rounds++;
    }
    halve<<<1, 32>>>(N / 2, x + N / 2);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms = -1;
    cudaEventElapsedTime(&ms, start, stop);
    printf("%d rounds, %g %g, %s\n", rounds, x[100], x[400], ms >= 0 ? "timed" : "not timed");
    cudaFree(x);
}
