// Cooperative groups within a block.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "expect.h"

namespace cg = cooperative_groups;

struct Best {
    double score;
    int index;
};

template <typename Group>
__device__ int sum_of(const Group &group, int *scratch, int value) {
    const int rank = group.thread_rank();
    for (int half = group.size() / 2; half > 0; half /= 2) {
        scratch[rank] = value;
        group.sync();
        if (rank < half) value += scratch[rank + half];
        cg::sync(group);
    }
    return value;
}

__global__ void any_group() {
    __shared__ int scratch[128];
    const cg::thread_block block = cg::this_thread_block();
    const int rank = block.thread_rank();
    EXPECT(rank == threadIdx.y * 16 + threadIdx.x && block.num_threads() == 128 && block.group_index().x == blockIdx.x);
    const int of_block = sum_of<cg::thread_group>(block, scratch, 1);
    const int of_eight = sum_of<cg::thread_group>(cg::tiled_partition(block, 8), scratch + rank / 8 * 8, 1);
    block.barrier_wait(block.barrier_arrive());
    const int of_half = sum_of(cg::tiled_partition<64>(block), scratch + rank / 64 * 64, 1);
    EXPECT(rank > 0 || of_block == 128);
    EXPECT(rank % 8 > 0 || of_eight == 8);
    EXPECT(rank % 64 > 0 || of_half == 64);
    EXPECT(cg::this_thread().size() == 1 && cg::this_thread().thread_rank() == 0);
}

template <unsigned width>
__global__ void tiles() {
    __shared__ cg::block_tile_memory<256> memory;
    const auto tile = cg::tiled_partition<width>(cg::this_thread_block(memory));
    const int rank = tile.thread_rank(), self = threadIdx.x, first = self - rank, count = width;
    EXPECT(rank == self % width && tile.meta_group_rank() == self / width && tile.meta_group_size() == 256 / width);
    EXPECT(tile.shfl(self, width - 1) == first + count - 1);
    EXPECT(tile.any(self == 255) == (first + count == 256));
    EXPECT(tile.all(self > 0) == (first > 0));
    EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == count * (count - 1) / 2);
    EXPECT(cg::reduce(tile, float(self), cg::less<float>()) == first);
    EXPECT(cg::reduce(tile, self, cg::greater<int>()) == first + count - 1);
    EXPECT(cg::reduce(tile, rank, cg::bit_or<int>()) == count - 1);
    EXPECT(cg::inclusive_scan(tile, rank) == rank * (rank + 1) / 2);
    EXPECT(cg::exclusive_scan(tile, rank + 1.0) == rank * (rank + 1) / 2);
    EXPECT(cg::inclusive_scan(tile, 500 + self, [](int a, int b) { return min(a, b); }) == 500 + first);
    EXPECT(cg::exclusive_scan(tile, 500 + self, cg::less<int>()) == (rank ? 500 + first : 0));
}

__global__ void objects() {
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    const auto eight = cg::tiled_partition<8>(warp);
    const int lane = warp.thread_rank();
    EXPECT(eight.meta_group_rank() == lane / 8 && eight.meta_group_size() == 4);
    const float3 above = eight.shfl_down(make_float3(lane, 1, -lane), 1);
    EXPECT(above.x == min(lane + 1, lane | 7) && above.y == 1 && above.z == -above.x);
    EXPECT(eight.shfl_up(char(lane), 2) == (lane % 8 < 2 ? lane : lane - 2));
    EXPECT(eight.ballot(lane % 2) == 0xaa);
    EXPECT(eight.match_any(lane / 4) == (lane % 8 < 4 ? 0x0f : 0xf0));
    Best own;
    own.score = -abs(lane - 20), own.index = lane;
    EXPECT(cg::reduce(warp, own, [](Best a, Best b) { return a.score > b.score ? a : b; }).index == 20);
    EXPECT(cg::invoke_one_broadcast(eight, [&] { return lane / 8; }) == lane / 8);
}

__global__ void partitions(int *counter) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const int lane = warp.thread_rank();
    const cg::coalesced_group third = cg::labeled_partition(warp, lane % 3);
    EXPECT(third.size() == (lane % 3 == 2 ? 10 : 11) && third.thread_rank() == lane / 3 && third.meta_group_size() == 3);
    EXPECT(third.shfl(lane, 1) == lane % 3 + 3);
    EXPECT(third.shfl_up(lane, 1) == (lane < 3 ? lane : lane - 3));
    EXPECT(third.shfl_down(lane, 2) == (lane + 6 < 32 ? lane + 6 : lane));
    EXPECT(third.ballot(lane < 9) == 7);
    EXPECT(cg::exclusive_scan(third, 2) == lane / 3 * 2);
    EXPECT(cg::reduce(third, 1.5f, cg::plus<float>()) == 1.5f * third.size());
    const cg::coalesced_group half = cg::binary_partition(warp, lane % 2 == 1);
    EXPECT(half.size() == 16 && half.meta_group_rank() == lane % 2);
    const cg::coalesced_group four = cg::tiled_partition(half, 4);
    EXPECT(four.size() == 4 && four.meta_group_rank() == lane / 8);
    EXPECT(four.shfl(lane, 0) == lane / 8 * 8 + lane % 2);

    if (lane % 5 == 0) {  // how many of these run together is left open
        const cg::coalesced_group active = cg::coalesced_threads();
        int first = 0;
        if (active.thread_rank() == 0) first = atomicAdd(counter, active.size());
        counter[1 + active.shfl(first, 0) + active.thread_rank()] = 1;
    }
}

__global__ void stage(const short *from, short *to, int count) {
    __shared__ alignas(16) short tiles[2][200];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, tiles[0], from, count * sizeof(short));
    cg::memcpy_async(block, tiles[1], 200, from + count, count);
    cg::wait_prior<1>(block);
    for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = tiles[0][count - 1 - i];
    cg::wait(block);
    cg::memcpy_async(block, to + count, tiles[1], count * sizeof(short));
    cg::wait(block);
}

int main() {
    any_group<<<2, dim3(16, 8)>>>();
    tiles<1><<<1, 256>>>();
    tiles<4><<<1, 256>>>();
    tiles<32><<<1, 256>>>();
    tiles<64><<<2, 256>>>();
    tiles<256><<<1, 256>>>();
    objects<<<1, 64>>>();

    int *counter;
    cudaMallocManaged(&counter, 15 * sizeof(int));
    memset(counter, 0, 15 * sizeof(int));
    partitions<<<1, 64>>>(counter);
    cudaDeviceSynchronize();
    for (int i = 0; i < 15; ++i) EXPECT(counter[i] == (i ? 1 : 14));

    short *from, *to;
    cudaMallocManaged(&from, 400 * sizeof(short));
    cudaMallocManaged(&to, 400 * sizeof(short));
    for (int i = 0; i < 400; ++i) from[i] = i;
    for (const int count : {200, 77}) {
        stage<<<1, 32>>>(from, to, count);
        cudaDeviceSynchronize();
        for (int i = 0; i < 2 * count; ++i) EXPECT(to[i] == (i < count ? count - 1 - i : i));
    }
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    printf("done %d\n", __LINE__);
}
