// Cooperative launches, whose blocks wait for each other.
#include <cooperative_groups.h>

#include "expect.h"

namespace cg = cooperative_groups;

__device__ int take_from_next(const cg::grid_group &grid, int *ring, int value) {
    ring[grid.thread_rank()] = value;
    grid.sync();
    value = ring[(grid.thread_rank() + blockDim.x) % grid.size()];
    cg::sync(grid);
    return value;
}

// Shared memory and local variables last through the barriers.
__global__ void rotate(int *ring, int steps) {
    __shared__ int fixed[64];
    extern __shared__ char dynamic[];
    const cg::grid_group grid = cg::this_grid();
    const int self = grid.thread_rank(), mirror = 63 - threadIdx.x;
    EXPECT(grid.is_valid() && grid.num_blocks() == gridDim.x * gridDim.y && grid.block_rank() == self / 64);
    int seen[4];
    fixed[threadIdx.x] = seen[0] = self;
    dynamic[threadIdx.x] = char(grid.block_rank());
    for (int step = 1; step <= steps; ++step) seen[step] = take_from_next(grid, ring, seen[step - 1]);
    EXPECT(seen[steps] == (self + 64 * steps) % grid.size());
    EXPECT(fixed[mirror] == self - threadIdx.x + mirror && dynamic[mirror] == char(grid.block_rank()));
}

__global__ void count_blocks(int *counter, int *total) {
    if (threadIdx.x == 0) atomicAdd(counter, 1);
    cg::this_grid().sync();
    if (cg::this_grid().thread_rank() == 0) *total = *counter;
}

__global__ void plain() { EXPECT(!cg::this_grid().is_valid()); }

int main(int argument_count, char **) {
    int is_supported, processors, per_processor;
    cudaDeviceGetAttribute(&is_supported, cudaDevAttrCooperativeLaunch, 0);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    EXPECT(is_supported);

    int *ring, steps = 3;
    cudaMalloc(&ring, 6 * 64 * sizeof(int));
    void *for_rotate[] = {&ring, &steps};
    EXPECT(cudaLaunchCooperativeKernel(rotate, dim3(3, 2), 64, for_rotate, 64) == cudaSuccess);
    plain<<<2, 1>>>();

    int *total = ring + 1, found = 0;
    void *for_count[] = {&ring, &total};
    cudaMemset(ring, 0, sizeof(int));
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, count_blocks, 32, 20000);
    const int resident = processors * per_processor;
    EXPECT(cudaLaunchCooperativeKernel(count_blocks, resident, 32, for_count, 20000) == cudaSuccess);
    cudaMemcpy(&found, total, sizeof found, cudaMemcpyDeviceToHost);
    EXPECT(found == resident);
    if (argument_count == 1) {  // the sanitizer reports it
        EXPECT(cudaLaunchCooperativeKernel(count_blocks, resident + 1, 32, for_count, 20000) == cudaErrorCooperativeLaunchTooLarge);
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    printf("done %d\n", __LINE__);
}
