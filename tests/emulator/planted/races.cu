#include <cuda_pipeline_primitives.h>

#include "cases.h"

__global__ void reverse(int *out, bool bug) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;  // finds no_barrier race
    if (!bug) __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];  // other no_barrier
}
CASE(no_barrier) { reverse<<<1, 64>>>(zeros(64), bug); }

// In the emulator's order of threads this gives the right answer.
__global__ void lucky(int *out, bool bug) {
    __shared__ int first;
    if (threadIdx.x == 0) first = 7;  // other lucky_order
    if (!bug) __syncthreads();
    out[blockIdx.x * 64 + threadIdx.x] = first;  // finds lucky_order race
}
CASE(lucky_order) { lucky<<<2, 64>>>(zeros(128), bug); }

__global__ void tiles(int *out, bool bug) {
    __shared__ int tile[64];
    int sum = 0;
    for (int round = 0; round < 2; ++round) {
        tile[threadIdx.x] = round;  // other second_barrier
        __syncthreads();
        for (int k = 0; k < 64; ++k) sum += tile[k];  // finds second_barrier race
        if (!bug) __syncthreads();
    }
    out[threadIdx.x] = sum;
}
CASE(second_barrier) { tiles<<<1, 64>>>(zeros(64), bug); }

// The writer is the last of many readers.
__global__ void last_reader(int *value, int *out, bool bug) {
    out[threadIdx.x] = *value;  // other many_readers
    bug ? __syncwarp() : __syncthreads();
    if (threadIdx.x == 63) *value = 5;  // finds many_readers race
}
CASE(many_readers) { last_reader<<<1, 64>>>(zeros(1), zeros(64), bug); }

__global__ void pairs(int *out, unsigned partner) {
    __shared__ int tile[32];
    tile[threadIdx.x] = 1;  // other warp_mask
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    out[threadIdx.x] = tile[threadIdx.x ^ partner];  // finds warp_mask race
}
CASE(warp_mask) { pairs<<<1, 32>>>(zeros(32), bug ? 16 : 8); }

__global__ void relay(int *out, bool bug) {
    __shared__ int value;
    if (threadIdx.x == 0) value = 1;  // other warp_chain
    if (threadIdx.x < 2 && !bug) __syncwarp(3);
    if (threadIdx.x > 0) __syncwarp(6);
    if (threadIdx.x == 2) *out = value;  // finds warp_chain race
}
CASE(warp_chain) { relay<<<1, 3>>>(zeros(1), bug); }

__global__ void voting(int *out, bool bug) {
    __shared__ int tile[32];
    tile[threadIdx.x] = 1;  // other vote_is_no_fence
    bug ? void(__ballot_sync(~0u, 1)) : __syncwarp();
    out[threadIdx.x] = tile[threadIdx.x ^ 1];  // finds vote_is_no_fence race
}
CASE(vote_is_no_fence) { voting<<<1, 32>>>(zeros(32), bug); }

__global__ void in_step(int *out, bool bug) {
    volatile __shared__ int tile[32];
    tile[threadIdx.x] = 1;  // other volatile_warp
    if (!bug) __syncwarp();
    out[threadIdx.x] = tile[threadIdx.x ^ 1];  // finds volatile_warp race
}
CASE(volatile_warp) { in_step<<<1, 32>>>(zeros(32), bug); }

__global__ void add(int *total, bool bug) {
    bug ? *total += 1 : atomicAdd(total, 1);  // finds lost_update race, lost_between_blocks race
}
CASE(lost_update) { add<<<1, 2>>>(zeros(1), bug); }
CASE(lost_between_blocks) { add<<<2, 1>>>(zeros(1), bug); }

__global__ void add_volatile(int *total, bool bug) {
    volatile int *const same = total;
    if (bug) *same = *same + 1; else atomicAdd(total, 1);  // finds volatile_update race
}
CASE(volatile_update) { add_volatile<<<2, 1>>>(zeros(1), bug); }

__global__ void shift(const int *in, int *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int next = in[i + 1];  // other barrier_is_per_block
    __syncthreads();
    out[i] = next;  // finds barrier_is_per_block race
}
CASE(barrier_is_per_block) {
    int *const values = zeros(65);
    shift<<<1 + bug, 32>>>(values, values);
    shift<<<2, 32>>>(values, zeros(64));
}

__global__ void scatter(char *out, int divisor) {
    out[threadIdx.x / divisor] = threadIdx.x;  // finds neighbouring_bytes race
}
CASE(neighbouring_bytes) { scatter<<<1, 32>>>(zeros<char>(32), 1 + bug); }

__global__ void flag(int *found, bool all) {
    if (all || threadIdx.x == 0) *found = 1;  // finds same_value same-value-race
}
CASE(same_value) { flag<<<1, 32>>>(zeros(1), bug); }

__global__ void total(int *sum, int *out, bool bug) {
    atomicAdd(sum, 1);  // other atomic_then_read
    if (!bug) __syncthreads();
    if (threadIdx.x == 63) *out = *sum;  // finds atomic_then_read race
}
CASE(atomic_then_read) { total<<<1, 64>>>(zeros(1), zeros(1), bug); }

__global__ void cleared(int *sum, bool bug) {
    if (bug && blockIdx.x == 0) *sum = 0;  // other clear_in_kernel
    atomicAdd(sum, 1);                     // finds clear_in_kernel race
}
CASE(clear_in_kernel) { cleared<<<2, 1>>>(zeros(1), bug); }

__global__ void narrow(int *sum) {
    atomicAdd_block(sum, 1);  // finds block_atomic race
}
CASE(block_atomic) { narrow<<<1 + bug, 32>>>(zeros(1)); }

__global__ void swap_loop(int *largest, int *other, const int *values, bool bug) {
    int old = *largest, assumed;  // finds compare_and_swap race
    if (bug) atomicExch(largest, 1);  // other compare_and_swap
    if (bug) return;
    do {
        assumed = old;
        old = atomicCAS(largest, assumed, assumed + 1 + values[threadIdx.x]);
    } while (old != assumed);
    if (int(threadIdx.x % 7) > *other) atomicMax(other, threadIdx.x % 7);
}
CASE(compare_and_swap) { swap_loop<<<3, 32>>>(zeros(1), zeros(1), zeros(32), bug); }

enum Fence { none, block, device };
__global__ void last_block(int *parts, unsigned *done, int *sum, Fence fence) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = 1;  // other no_fence, block_fence
        if (fence == device) __threadfence();
        if (fence == block) __threadfence_block();
        is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    if (threadIdx.x == 0 && fence == device) *done = 0;
    for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicAdd(sum, parts[i]);  // finds no_fence race, block_fence race
}
CASE(no_fence) { last_block<<<3000, 32>>>(zeros(3000), zeros<unsigned>(1), zeros(1), bug ? none : device); }
CASE(block_fence) { last_block<<<4, 32>>>(zeros(4), zeros<unsigned>(1), zeros(1), bug ? block : device); }

// Each thread fences its own write, and one of them raises the flag.
__global__ void handed_on(int *rows, int *ready, bool bug) {
    if (blockIdx.x > 0 && threadIdx.x == 0) while (atomicAdd(ready + blockIdx.x - 1, 0) == 0) {}
    __syncthreads();
    const int first = blockIdx.x > 0 ? rows[threadIdx.x] : 0;  // finds late_write race
    if (!bug) rows[blockIdx.x * 64 + threadIdx.x] = first + 1;
    __threadfence();
    if (bug) rows[blockIdx.x * 64 + threadIdx.x] = first + 1;  // other late_write
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(ready + blockIdx.x, 1);
}
CASE(late_write) { handed_on<<<5, 64>>>(zeros(5 * 64), zeros(5), bug); }

__global__ void locked(int *lock, int *total, bool bug) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += 1;  // finds lock_without_fence race
    if (!bug) __threadfence();
    atomicExch(lock, 0);
}
CASE(lock_without_fence) { locked<<<20, 64>>>(zeros(1), zeros(1), bug); }

// The first thread waits for the last.
__global__ void message(volatile int *ready, int *data, int *out, bool bug) {
    if (threadIdx.x == 0) {
        while (!*ready) {}
        *out = *data;  // finds volatile_flag race
    } else if (threadIdx.x == 63) {
        *data = 7;  // other volatile_flag
        if (!bug) __threadfence_block();
        *ready = 1;
    }
}
CASE(volatile_flag) { message<<<1, 64>>>(zeros(1), zeros(1), zeros(1), bug); }

__global__ void skipping(int limit) {
    if (threadIdx.x < limit) __syncthreads();  // finds skipped_barrier divergent-barrier
}
CASE(skipped_barrier) { skipping<<<2, 64>>>(bug ? 16 : 64); }

__global__ void guarded(int n) {
    if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;
    __syncthreads();  // finds early_return divergent-barrier
}
CASE(early_return) { guarded<<<3, 64>>>(bug ? 100 : 128); }

__global__ void branches(bool bug) {
    if ((bug ? threadIdx.x : blockIdx.x) % 2) {
        __syncthreads();  // finds two_barriers divergent-barrier
    } else {
        __syncthreads();  // other two_barriers
    }
}
CASE(two_barriers) { branches<<<2, 64>>>(bug); }

__device__ void wait_for_all() {
    __syncthreads();  // finds two_calls divergent-barrier
}
__global__ void calls(bool bug) {
    if (bug && threadIdx.x % 2) wait_for_all(); else wait_for_all();
}
CASE(two_calls) { calls<<<1, 64>>>(bug); }

__global__ void uneven(bool bug) {
    for (int i = bug ? threadIdx.x : 0; i < 100; i += 64) __syncthreads();  // finds uneven_loop divergent-barrier
}
CASE(uneven_loop) { uneven<<<1, 64>>>(bug); }

// Asynchronous copies. A wait leaves out the newest groups, and what has not been committed.
__global__ void own_copy(const int *in, int *out, int commits, int groups_left) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);  // other copy_not_awaited, copy_not_committed
    for (int i = 0; i < commits; ++i) __pipeline_commit();
    __pipeline_wait_prior(groups_left);
    out[threadIdx.x] = tile[threadIdx.x];  // finds copy_not_awaited race, copy_not_committed race
}
CASE(copy_not_awaited) { own_copy<<<1, 64>>>(zeros(64), zeros(64), 2, bug ? 2 : 1); }
CASE(copy_not_committed) { own_copy<<<1, 64>>>(zeros(64), zeros(64), !bug, 0); }

__global__ void others_copy(const int *in, int *out, bool bug) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);  // other barrier_before_wait
    __pipeline_commit();
    if (bug) __syncthreads();
    __pipeline_wait_prior(0);
    if (!bug) __syncthreads();
    if (threadIdx.x == 63) *out = tile[0];  // finds barrier_before_wait race
}
CASE(barrier_before_wait) { others_copy<<<1, 64>>>(zeros(64), zeros(1), bug); }

__global__ void changed_source(int *data, bool bug) {
    __shared__ int value;
    __pipeline_memcpy_async(&value, data, 4);  // finds source_of_copy race
    __pipeline_commit();
    if (!bug) __pipeline_wait_prior(0);
    *data = 7;
    __pipeline_wait_prior(0);
}
CASE(source_of_copy) { changed_source<<<1, 1>>>(zeros(1), bug); }

__global__ void wide_copy(const int *in, int *out) {
    __shared__ int4 tile;
    __pipeline_memcpy_async(out ? out : &tile.x, in, 16);
    // above: copy_to_global wrong-memory, misaligned_copy misaligned, copy_past_the_end out-of-bounds
}
CASE(copy_to_global) { wide_copy<<<1, 1>>>(zeros(4), bug ? zeros(4) : nullptr); }
CASE(misaligned_copy) { wide_copy<<<1, 1>>>(zeros(8) + bug, nullptr); }
CASE(copy_past_the_end) { wide_copy<<<1, 1>>>(zeros(4 - bug), nullptr); }
