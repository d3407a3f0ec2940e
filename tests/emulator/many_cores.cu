// `program CASE` prints what could depend on the order of blocks, and on standard error how many other cores have run.
#include <assert.h>
#include <cuda_pipeline_primitives.h>
#include <stdio.h>
#include <string.h>

#include <string>
#include <thread>

constexpr int blocks = 600, threads = 64;

__shared__ float at_file_scope[threads];

// Long enough to share, and of another length in each block.
__device__ float toil() {
    float x = 1 + blockIdx.x % 7 * 1e3f + threadIdx.x;
    for (unsigned step = 0; step < 100 + blockIdx.x * 37 % 300; ++step) x = x * 0.999f + 1e-3f;
    return x;
}

__global__ void apart(const float *in, float *out) {
    __shared__ float staged[threads];
    __shared__ int count;
    extern __shared__ float dynamic[];
    const int self = threadIdx.x;
    if (self == 0) count = 0;
    __pipeline_memcpy_async(&staged[self], &in[blockIdx.x], sizeof(float));
    __pipeline_commit();
    dynamic[self] = at_file_scope[self] = blockIdx.x;
    __syncthreads();
    const float x = toil();
    atomicAdd(&count, 1);
    __pipeline_wait_prior(0);
    __syncthreads();
    out[blockIdx.x * threads + self] = __shfl_xor_sync(~0u, x, 1) + staged[self ^ 1] + dynamic[self ^ 2] + at_file_scope[self ^ 3] + count;
}

__global__ void sum(float *out) {
    static int tickets;
    const float x = toil();
    __syncthreads();
    atomicAdd(out, x);
    if (threadIdx.x == 0) out[1 + atomicAdd(&tickets, 1)] = x;
}

__global__ void talk() {
    const float x = toil();
    __syncthreads();
    if (threadIdx.x == 5 && blockIdx.x % 3 == 0) printf("%u: %a\n", blockIdx.x, x);
}

__global__ void chain(float *out, int *done) {
    const float x = toil();
    __syncthreads();
    if (threadIdx.x > 0) return;
    while (atomicAdd(done, 0) < blockIdx.x) {
    }
    __threadfence();
    out[blockIdx.x + 1] = out[blockIdx.x] * 0.5f + x;
    __threadfence();
    atomicAdd(done, 1);
}

// What a kernel reaches through another pointer is opened when it traps.
__global__ void indirect(float **table) { table[blockIdx.x >= 300][blockIdx.x * threads + threadIdx.x] = toil(); }

// The later blocks get there sooner.
__global__ void fault(float *out, char kind) {
    if (blockIdx.x <= 400) out[blockIdx.x * threads + threadIdx.x] = toil();
    __syncthreads();
    if (threadIdx.x == 0 && blockIdx.x >= 398) printf("block %u\n", blockIdx.x);
    if (blockIdx.x < 400 || threadIdx.x == 0) return;
    if (kind == 'w') out[1 << 22] = 1;
    if (kind == 't') __trap();
    assert(kind != 'a');
}

template <typename T>
T *zeros(size_t count) {
    T *memory;
    cudaMalloc(&memory, count * sizeof(T));
    cudaMemset(memory, 0, count * sizeof(T));
    return memory;
}

int main(int, char **words) {
    const std::string name = words[1];
    static float found[blocks * threads];
    float *const out = zeros<float>(blocks * threads), *const other = zeros<float>(blocks * threads);
    const auto start_apart = [&] { apart<<<blocks, threads, threads * sizeof(float)>>>(other, out); };
    if (name == "apart") start_apart();
    for (int round = 0; round < 3 && name == "host_threads"; ++round) std::thread(start_apart).join();
    if (name == "sum") sum<<<blocks, threads>>>(out);
    if (name == "talk") talk<<<blocks, threads>>>();
    if (name == "chain") chain<<<blocks, threads>>>(out, zeros<int>(1));
    if (name == "indirect") {
        float *const both[] = {other, out}, **const table = zeros<float *>(2);
        cudaMemcpy(table, both, sizeof both, cudaMemcpyHostToDevice);
        indirect<<<blocks, threads>>>(table);
    }
    if (name == "write" || name == "trap" || name == "assert") fault<<<blocks, threads>>>(out, name[0]);
    puts(cudaGetErrorName(cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost)));
    printf("%zx\n", std::hash<std::string>()(std::string(reinterpret_cast<char *>(found), sizeof found)));
    fprintf(stderr, "helped with %llu\n", mdd_emulator_total("helped_blocks"));
}
