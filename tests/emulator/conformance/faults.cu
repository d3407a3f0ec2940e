// After a failed assertion in a kernel, every call that needs the device fails.
#include <assert.h>

#include "expect.h"

__global__ void insist(int *x, unsigned limit) {
    assert(threadIdx.x < limit);
    x[threadIdx.x] = 1;
}

int main() {
    int *x, host;
    cudaMalloc(&x, 32 * sizeof(int));
    insist<<<1, 32>>>(x, 32);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    insist<<<1, 32>>>(x, 31);
    EXPECT(cudaDeviceSynchronize() == cudaErrorAssert && cudaGetLastError() == cudaErrorAssert);
    EXPECT(cudaMemcpy(&host, x, sizeof host, cudaMemcpyDeviceToHost) == cudaErrorAssert);
    EXPECT(cudaMalloc(&x, 4) == cudaErrorAssert);
    insist<<<1, 32>>>(x, 32);
    EXPECT(cudaGetLastError() == cudaErrorAssert && cudaStreamSynchronize(nullptr) == cudaErrorAssert);
    printf("done %d\n", __LINE__);
}
