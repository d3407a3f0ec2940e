#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include "cases.h"

namespace cg = cooperative_groups;

cudaError_t launch_together(void (*kernel)(int *, bool), int blocks, bool bug) {
    int *data = zeros(1024);
    void *arguments[] = {&data, &bug};
    return cudaLaunchCooperativeKernel(kernel, blocks, 32, arguments);  // finds grid_too_large invalid-launch
}

__global__ void pass_on(int *data, bool bug) {
    const cg::grid_group grid = cg::this_grid();
    grid.sync();
    if (grid.thread_rank() == 0) data[0] = 1;  // other no_grid_barrier
    bug ? __syncthreads() : grid.sync();
    if (grid.thread_rank() == 40) data[1] = data[0];  // finds no_grid_barrier race
}
CASE(no_grid_barrier) { launch_together(pass_on, 2, bug); }
CASE(grid_too_large) { launch_together(pass_on, bug ? 100000 : 2, false); }

__global__ void wait_for_all(int *, bool bug) {
    if (bug && blockIdx.x == 1) return;
    cg::this_grid().sync();  // finds block_leaves_grid deadlock, plain_launch invalid-launch
}
CASE(block_leaves_grid) { launch_together(wait_for_all, 3, bug); }
CASE(plain_launch) {
    if (bug) wait_for_all<<<2, 32>>>(nullptr, false);
}

__global__ void keep_shared(int *data, bool bug) {
    __shared__ int own;
    if (threadIdx.x == 0 && !(bug && blockIdx.x == 0)) own = 1;
    cg::this_grid().sync();
    if (threadIdx.x == 1) data[blockIdx.x] = own;  // finds shared_of_other_block uninitialized
}
CASE(shared_of_other_block) { launch_together(keep_shared, 2, bug); }

__global__ void wide_tiles(int *out, unsigned partner) {
    __shared__ int values[128];
    values[threadIdx.x] = 1;  // other beyond_tile
    cg::tiled_partition<64>(cg::this_thread_block()).sync();
    out[threadIdx.x] = values[threadIdx.x ^ partner];  // finds beyond_tile race
}
CASE(beyond_tile) { wide_tiles<<<1, 128>>>(zeros(128), bug ? 64 : 32); }

__global__ void half_a_tile(bool bug) {
    const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    if (!bug || threadIdx.x < 32) tile.sync();  // finds split_tile deadlock
    __syncthreads();
}
CASE(split_tile) { half_a_tile<<<1, 64>>>(bug); }

__global__ void staged(const int *in, int *out, bool bug) {
    __shared__ int values[32];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, values, in, sizeof values);  // other group_copy
    bug ? block.sync() : cg::wait(block);
    out[threadIdx.x] = values[threadIdx.x];  // finds group_copy race
}
CASE(group_copy) { staged<<<1, 32>>>(zeros(32), zeros(32), bug); }
