// Swapped pointers, a test for convergence, constant memory, vectors, and a function that does the work.
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#define AT(y, x) ((y) * nx + (x))
__constant__ float weights[2];

inline void require(cudaError_t code, const char *file, int line) {
    if (code != cudaSuccess) std::cerr << file << line << cudaGetErrorString(code), exit(code);
}
#define REQUIRE(call) { require((call), __FILE__, __LINE__); }

template <typename T, int STRIDE>
__global__ void relax(const T *__restrict__ from, T *to, int nx, int ny, int *changes) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) return;
    const T *cell = from + AT(y, x);
    T *result = &to[AT(y, x)];
    *result = weights[0] * (cell[-STRIDE] + cell[STRIDE]) + weights[1] * (cell[-nx] + cell[nx]);
    if (fabs(*result - *cell) > 0.5) atomicAdd(changes, 1);
}

int up(int a, int b) { return (a + b - 1) / b; }

void solve(std::vector<double> &grid, int nx, int ny, int most) {
    double *now, *next;
    int *d_changes;
    const size_t size = sizeof(double) * nx * ny;
    REQUIRE(cudaMalloc(&now, size));
    REQUIRE(cudaMalloc(&next, size));
    REQUIRE(cudaMalloc(&d_changes, sizeof(int)));
    REQUIRE(cudaMemcpy(now, grid.data(), size, cudaMemcpyHostToDevice));
    REQUIRE(cudaMemcpy(next, now, size, cudaMemcpyDeviceToDevice));
    const float w[2] = {0.2f, 0.3f};
    REQUIRE(cudaMemcpyToSymbol(weights, w, sizeof w));
    dim3 block(8, 4), blocks;
    blocks.x = up(nx, block.x);
    blocks.y = (int)ceil(ny / (float)block.y);
    int step;
    for (step = 0; step < most; step++) {
        cudaMemset(d_changes, 0, sizeof(int));
        relax<double, 1><<<blocks, block>>>(now, next, nx, ny, d_changes);
        double *spare = now;
        now = next;
        next = spare;
        int changes;
        cudaMemcpy(&changes, d_changes, sizeof changes, cudaMemcpyDeviceToHost);
        if (step % 10 == 0) std::cout << step << ": " << changes << "\n";
        if (changes == 0) break;
    }
    std::cout << "stopped at " << step << "\n";
    cudaMemcpy(&grid[0], now, size, cudaMemcpyDeviceToHost);
    cudaFree(now);
    cudaFree(next);
}

int main() {
    const int nx = 19, ny = 13;
    std::vector<double> grid(nx * ny, 1.0);
    for (int x = 0; x < nx; ++x) grid[AT(0, x)] = 100;
    std::string title = "a title that is too long to be kept in place";
    int *rounds = new int(3);
    solve(grid, nx, ny, 200);
    std::cout << title << " " << *rounds << "\n";
    delete rounds;
    std::cout << grid[AT(3, 5)] << " " << grid.size() << std::endl;
}
