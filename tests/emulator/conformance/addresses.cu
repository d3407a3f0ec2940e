// Kernels that are named by their address, memory pools, peer access, special registers and split barriers.
#include <cuda/barrier>
#include <utility>

#include "expect.h"

#pragma nv_diag_suppress static_var_with_dynamic_init  // a shared barrier is set by init

struct Pair {
    char small;
    double large;
};

template <typename T>
__global__ void __launch_bounds__(64) add(T *out, char first, Pair pair) {
    __shared__ T sums[64];
    sums[threadIdx.x] = first + pair.small + pair.large;
    if (threadIdx.x == blockDim.x - 1) *out = sums[threadIdx.x] + gridDim.x;
}

__global__ void lanes(unsigned *out) {
    unsigned lane, below;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    if (threadIdx.x == 35) *out = 100 * lane + below;
}

__global__ void reverse_twice(int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int values[64];
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    __syncthreads();
    int own = threadIdx.x;
    for (int round = 0; round < 2; ++round) {
        values[threadIdx.x] = own;
        auto token = barrier.arrive();
        barrier.wait(std::move(token));
        own = 10 * values[63 - threadIdx.x];
        barrier.arrive_and_wait();
    }
    if (threadIdx.x == 5) *out = own;
}

__global__ void increment(int *x) {
    ++*x;
    return;
}

template <typename T>
T taken(T *device) {
    T value;
    cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

uint64_t attribute(cudaMemPool_t pool, cudaMemPoolAttr which) {
    uint64_t value = 1;
    cudaMemPoolGetAttribute(pool, which, &value);
    return value;
}

void launches(bool with_refused_calls) {
    int *out;
    cudaMalloc(&out, sizeof(int));
    char first = 1;
    Pair pair = {20, 300};
    void *arguments[] = {&out, &first, &pair};
    const void *const erased = (const void *)add<int>;
    EXPECT(cudaLaunchKernel(erased, 1, 2, arguments, 0, nullptr) == cudaSuccess && taken(out) == 322);
    first = 2;
    EXPECT(cudaLaunchKernel(add<int>, 1, 2, arguments) == cudaSuccess && taken(out) == 323);
    void (*const chosen)(int *) = increment;
    EXPECT(cudaLaunchKernel((void *)chosen, 1, 1, arguments) == cudaSuccess && taken(out) == 324);
    cudaLaunchConfig_t shape = {};
    shape.gridDim = 1, shape.blockDim = 4;
    EXPECT(cudaLaunchKernelEx(&shape, add<int>, out, 5, pair) == cudaSuccess && taken(out) == 326);
    if (with_refused_calls) REFUSED(cudaLaunchKernel(erased, 1, 65, arguments));

    cudaFuncAttributes found;
    EXPECT(cudaFuncGetAttributes(&found, add<int>) == cudaSuccess && found.maxThreadsPerBlock == 64);
    int blocks, threads;
    EXPECT(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, add<float>) == cudaSuccess && threads <= 64);

    lanes<<<1, 64>>>(reinterpret_cast<unsigned *>(out));
    EXPECT(taken(out) == 307);
    reverse_twice<<<1, 64>>>(out);
    EXPECT(taken(out) == 500);
}

void pools() {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    cudaMemPool_t own, usual, current;
    EXPECT(cudaMemPoolCreate(&own, &properties) == cudaSuccess && cudaDeviceGetDefaultMemPool(&usual, 0) == cudaSuccess);
    uint64_t threshold = 1 << 20;
    cudaMemPoolSetAttribute(own, cudaMemPoolAttrReleaseThreshold, &threshold);
    EXPECT(attribute(own, cudaMemPoolAttrReleaseThreshold) == threshold);

    int *first, *second;
    cudaMallocFromPoolAsync(&first, 4096, own, stream);
    cudaDeviceSetMemPool(0, own);
    cudaMallocAsync(&second, 4096, stream);
    cudaMemsetAsync(second, 0, sizeof(int), stream);
    increment<<<1, 1, 0, stream>>>(second);
    cudaFreeAsync(first, stream);
    cudaStreamSynchronize(stream);
    EXPECT(taken(second) == 1 && attribute(usual, cudaMemPoolAttrUsedMemHigh) == 0);
    EXPECT(attribute(own, cudaMemPoolAttrUsedMemCurrent) == 4096 && attribute(own, cudaMemPoolAttrUsedMemHigh) == 8192);
    cudaFree(second);
    EXPECT(cudaMemPoolDestroy(own) == cudaSuccess && cudaDeviceGetMemPool(&current, 0) == cudaSuccess && current == usual);
    REFUSED(cudaMemPoolDestroy(usual));
}

void peers() {
    int devices, can = 0;
    cudaGetDeviceCount(&devices);
    if (devices > 1) cudaDeviceCanAccessPeer(&can, 1, 0);
    if (!can) return;
    int *plain, *pooled;
    cudaMemPool_t pool;
    const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    cudaDeviceGetDefaultMemPool(&pool, 0);
    cudaMemPoolSetAccess(pool, &access, 1);
    cudaMallocAsync(&pooled, sizeof(int), nullptr);
    cudaMalloc(&plain, sizeof(int));
    cudaMemset(pooled, 0, sizeof(int));
    cudaMemset(plain, 0, sizeof(int));
    cudaDeviceSynchronize();
    cudaSetDevice(1);
    increment<<<1, 1>>>(pooled);
    EXPECT(cudaDeviceEnablePeerAccess(0, 0) == cudaSuccess && cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
    increment<<<1, 1>>>(plain);
    EXPECT(taken(plain) == 1 && taken(pooled) == 1 && cudaDeviceDisablePeerAccess(0) == cudaSuccess);
}

int main(int count, char **) {
    launches(count == 1);
    pools();
    peers();
    printf("done %d\n", __LINE__);
}
