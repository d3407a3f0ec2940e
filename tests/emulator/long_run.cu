// A run too long to watch whole. `program FAULT` plants one; `program none` prints a sum that needs all of it.
#include <string>
#include <vector>

constexpr int side = 4096, n = side * side - 3, blocks = (n + 255) / 256;

struct Announced {
    Announced() { puts("made once"); }
} announced;

namespace {
struct Weights {
    int factor;
};
__constant__ Weights weights;
}  // namespace
__device__ unsigned long long total;
extern __shared__ int sized[];

__global__ void fill(int *x, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) x[i] = -1;  // last_thread
}

__global__ void strided(int *x, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) x[i] = -1;
}

// One block, which is watched only at its start. Its later threads run in the other build.
__global__ void add_in_one_block(const int *x) {
    static unsigned long long threads;
    __shared__ long long sums[256];
    long long sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += x[i] * weights.factor;
    sums[threadIdx.x] = sum;
    sized[threadIdx.x] = 1;
    atomicAdd(&threads, 1);
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int other = 0; other < 256; ++other) total += sums[other] + sized[other];
    total += threads;
}

__global__ void count(const int *x, int *counter, bool is_atomic) {
    if (threadIdx.x > 0 || x[blockIdx.x] != -1) return;
    is_atomic ? atomicAdd(counter, 1) : ++*counter;  // between_blocks, not_cleared, late_launch
}

__global__ void narrow_stride(int *x) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x) ++x[i];  // cut_blocks
}

__global__ void smooth(const float *from, float *to) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) to[i] = from[i - 1] + from[i + 1];  // lone_float
}

// Each block is watched at its start, and passes its fence unwatched.
__global__ void last_adds_up(const int *x, int *parts, unsigned *done) {
    parts[blockIdx.x] = 1;
    int sum = 0;
    for (int i = 0; i < n; i += 256) sum += x[i];
    __threadfence();
    if (atomicAdd(done, 1) == gridDim.x - 1) parts[gridDim.x] = parts[0] + sum;
}

int run_alone(const std::string &fault) {
    void *a, *b;
    cudaMalloc(&a, n * 4);
    cudaMalloc(&b, n * 4);
    cudaMemset(a, 0, n * 4);
    if (fault == "cut_blocks") narrow_stride<<<4, 256>>>((int *)a);
    if (fault == "fenced") last_adds_up<<<3, 1>>>((int *)a, (int *)b, (unsigned *)a + 1);
    for (int step = 0; fault == "lone_float" && step < 2; ++step, std::swap(a, b)) {
        smooth<<<blocks, 256>>>((float *)a, (float *)b);
    }
    return cudaDeviceSynchronize();
}

int main(int, char **words) {
    const std::string fault = words[1];
    if (fault == "cut_blocks" || fault == "lone_float" || fault == "fenced") return run_alone(fault);
    int *x, *counter, counted;
    cudaMalloc(&x, n * sizeof(int));
    cudaMalloc(&counter, sizeof(int));
    const Weights chosen = {-2};
    cudaMemcpyToSymbol(weights, &chosen, sizeof chosen);
    fill<<<blocks, 256>>>(x, n + (fault == "last_thread") - 1000 * (fault == "tail"));
    std::vector<int> host(n);
    cudaMemcpy(host.data(), x, n * sizeof(int), cudaMemcpyDeviceToHost);  // tail
    strided<<<1000, 256>>>(x, n + (fault == "unwatched_block"));          // unwatched_block
    add_in_one_block<<<1, 256, 1024>>>(x);
    if (fault != "not_cleared") cudaMemset(counter, 0, sizeof(int));
    for (int round = 0; round < 100; ++round) {
        count<<<1000, 32>>>(x, counter, fault != "between_blocks" && (fault != "late_launch" || round < 50));
    }
    unsigned long long sum;
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    cudaMemcpy(&counted, counter, sizeof counted, cudaMemcpyDeviceToHost);
    printf("%llu %d\n", sum, counted);
}
