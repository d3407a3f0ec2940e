// Asynchronous copies from global to shared memory, and the stores with a hint for the cache.
#include <cuda_pipeline_primitives.h>
#include <string.h>

#include "expect.h"

constexpr int threads = 64, rounds = 10, count = 4 * threads * rounds;

// Each size, and each number of zeros at the end.
__global__ void sizes(const unsigned char *from) {
    __shared__ __align__(16) unsigned char tile[threads][16];
    unsigned char *const own = tile[threadIdx.x];
    for (int size = 4; size <= 16; size *= 2) {
        const int zeros = threadIdx.x % (size + 1);
        memset(own, 77, 16);
        __pipeline_memcpy_async(own, from + 16 * threadIdx.x, size, zeros);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        for (int i = 0; i < 16; ++i) EXPECT(own[i] == (i >= size ? 77 : i >= size - zeros ? 0 : from[16 * threadIdx.x + i]));
    }
}

// A ring with three groups under way, of which the last are empty. A thread reads only its own copies.
__global__ void ring(const int4 *from, int4 *to) {
    __shared__ int4 slots[3][threads];
    for (int round = -3; round < rounds; ++round) {
        int4 *const slot = &slots[(round + 3) % 3][threadIdx.x];
        if (round >= 0) {
            __pipeline_wait_prior(2);
            __stwb(&to[round * threads + threadIdx.x], *slot);
        }
        if (round + 3 < rounds) __pipeline_memcpy_async(slot, &from[(round + 3) * threads + threadIdx.x], sizeof(int4));
        __pipeline_commit();
    }
}

// A group can have several copies. After the wait, a barrier shows them to other threads.
__global__ void reverse(const int *from, int *to) {
    __shared__ int tile[2 * threads];
    from += 2 * threads * blockIdx.x, to += 2 * threads * blockIdx.x;
    __pipeline_memcpy_async(&tile[threadIdx.x], &from[threadIdx.x], sizeof(int));
    __pipeline_memcpy_async(&tile[threads + threadIdx.x], &from[threads + threadIdx.x], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    __stcg(&to[threadIdx.x], tile[2 * threads - 1 - threadIdx.x]);
    __stcs(&to[threads + threadIdx.x], tile[threads - 1 - threadIdx.x]);
}

int main() {
    static int values[count], found[count];
    for (int i = 0; i < count; ++i) values[i] = 0x01020304 + 0x00010101 * i;
    int *from, *to;
    cudaMalloc(&from, sizeof values);
    cudaMalloc(&to, sizeof values);
    cudaMemcpy(from, values, sizeof values, cudaMemcpyHostToDevice);

    sizes<<<2, threads>>>(reinterpret_cast<unsigned char *>(from));
    ring<<<1, threads>>>(reinterpret_cast<int4 *>(from), reinterpret_cast<int4 *>(to));
    cudaMemcpy(found, to, sizeof found, cudaMemcpyDeviceToHost);
    EXPECT(memcmp(found, values, sizeof found) == 0);

    reverse<<<count / (2 * threads), threads>>>(from, to);
    cudaMemcpy(found, to, sizeof found, cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; ++i) EXPECT(found[i] == values[i ^ (2 * threads - 1)]);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    printf("done %d\n", __LINE__);
}
