// The kernels of emulator_cores.py. `program NAME` prints the wall and CPU seconds of NAME's launches, and a hash of its results.
#include <stdio.h>
#include <time.h>

#include <chrono>
#include <string>
#include <vector>

constexpr int side = 1024, count = side * side, tile = 16;

__global__ void fill(float *x) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i % 1009 * 1e-3f;
}

__global__ void saxpy(const float *x, float *y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += 0.5f * x[i];
}

__global__ void diffuse(const float *u, float *next) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1) next[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - side] + u[i + side]);
}

__global__ void square(const float *a, float *c, int n) {
    __shared__ float rows[tile][tile], columns[tile][tile];
    const int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
    float sum = 0;
    for (int start = 0; start < n; start += tile) {
        rows[threadIdx.y][threadIdx.x] = a[y * n + start + threadIdx.x];
        columns[threadIdx.y][threadIdx.x] = a[(start + threadIdx.y) * n + x];
        __syncthreads();
        for (int k = 0; k < tile; ++k) sum += rows[threadIdx.y][k] * columns[k][threadIdx.x];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

__global__ void block_sum(const float *x, float *total) {
    __shared__ float sums[256];
    sums[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
    for (unsigned half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

__global__ void histogram(const float *x, float *bins) { atomicAdd(&bins[int(x[blockIdx.x * blockDim.x + threadIdx.x] * 200)], 0.1f); }

int main(int, char **words) {
    const std::string name = words[1];
    float *x, *y;
    for (float **const array : {&x, &y}) {
        cudaMalloc(array, count * sizeof(float));
        fill<<<count / 256, 256>>>(*array);
    }
    const auto start = std::chrono::steady_clock::now();
    const clock_t first_tick = clock();
    const auto repeat = [&](const char *own, int times, auto launch) {
        for (int turn = 0; turn < times && name == own; ++turn) launch();
    };
    repeat("saxpy", 200, [&] { saxpy<<<count / 256, 256>>>(x, y); });
    repeat("stencil", 100, [&] { diffuse<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(x, y), std::swap(x, y); });
    repeat("product", 1, [&] { square<<<dim3(512 / tile, 512 / tile), dim3(tile, tile)>>>(x, y, 512); });
    repeat("sum", 2, [&] { block_sum<<<count / 256, 256>>>(x, y); });
    repeat("histogram", 50, [&] { histogram<<<count / 256, 256>>>(x, y); });
    repeat("small", 100'000, [&] { saxpy<<<4, 64>>>(x, y); });
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    const double on_cpu = double(clock() - first_tick) / CLOCKS_PER_SEC;

    std::string bytes(count * sizeof(float), 0);
    cudaMemcpy(bytes.data(), y, bytes.size(), cudaMemcpyDeviceToHost);
    printf("%g %g %zx\n", wall.count(), on_cpu, std::hash<std::string>()(bytes));
}
