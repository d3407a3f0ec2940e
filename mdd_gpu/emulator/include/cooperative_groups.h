// Stands in for NVIDIA's header of this name.
#pragma once

#include <cuda_runtime.h>

#include <utility>

#include "emu/groups.h"

namespace cooperative_groups {

class grid_group : public thread_group {
public:
    struct arrival_token {};

    grid_group() : thread_group(thread_rank(), size(), ~0u, [](const thread_group &) { emu::synchronize_grid(); }) {}

    bool is_valid() const { return emu::is_cooperative(); }
    void sync() const { emu::synchronize_grid(); }
    arrival_token barrier_arrive() const { return {}; }
    void barrier_wait(arrival_token &&) const { sync(); }

    static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() { return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static unsigned long long size() { return num_blocks() * thread_block::size(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
    static dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
    }
};

inline grid_group this_grid() { return {}; }

}  // namespace cooperative_groups
