// Calls that fail.
#include "expect.h"

__global__ void __launch_bounds__(256) nothing() {}
__device__ int symbol;

int main() {
    nothing<<<dim3(1, 65536), 32>>>();
    EXPECT(cudaPeekAtLastError() != cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(cudaGetLastError() != cudaSuccess && cudaGetLastError() == cudaSuccess);
    REFUSED((nothing<<<0, 1>>>(), cudaGetLastError()));
    REFUSED((nothing<<<1, 1025>>>(), cudaGetLastError()));
    REFUSED((nothing<<<1, 257>>>(), cudaGetLastError()));
    REFUSED((nothing<<<1, 1, 49153>>>(), cudaGetLastError()));

    int *device, host[8] = {};
    void *huge;
    cudaMalloc(&device, 16);
    EXPECT(cudaMalloc(&huge, size_t(1) << 60) == cudaErrorMemoryAllocation);
    SHOW(cudaMemcpy(device + 1, host, 16, cudaMemcpyHostToDevice));
    EXPECT(cudaMemcpy(device, host, 4, cudaMemcpyKind(7)) == cudaErrorInvalidMemcpyDirection);
    REFUSED(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
    REFUSED(cudaMemcpyToSymbol(host, host, 4));
    EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
    REFUSED(cudaHostUnregister(host));
    SHOW(cudaMemcpyToSymbol(symbol, host, 8));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaFree(host));
    EXPECT(cudaFree(device) == cudaSuccess);
    REFUSED(cudaFree(device));

    cudaEvent_t unused, untimed;
    float milliseconds;
    cudaEventCreate(&unused);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    cudaEventRecord(untimed);
    cudaEventSynchronize(untimed);
    EXPECT(cudaEventQuery(unused) == cudaSuccess && cudaStreamWaitEvent(0, unused) == cudaSuccess);
    EXPECT(cudaEventElapsedTime(&milliseconds, unused, unused) == cudaErrorInvalidResourceHandle);
    EXPECT(cudaEventElapsedTime(&milliseconds, untimed, untimed) == cudaErrorInvalidResourceHandle);
    printf("done %d\n", __LINE__);
}
