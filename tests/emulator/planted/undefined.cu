// A thread's own variables, warps, and memory that an operation cannot use.
#include <stdlib.h>

#include <vector>

#include "cases.h"

__global__ void window(int *out, int n) {
    int values[8];
    for (int j = 0; j < n; ++j) values[j] = j;  // finds local_array out-of-bounds
    *out = values[4];
}
CASE(local_array) { window<<<1, 1>>>(zeros(1), 8 + bug); }

__device__ int sum_of(const int *values, int first, int end) {
    int sum = 0;
    for (int j = first; j < end; ++j) sum += values[j];  // finds local_by_pointer out-of-bounds, local_before out-of-bounds
    return sum;
}
__global__ void add_local(int *out, int first, int end) {
    int before = 1, values[4] = {1, 2, 3, 4}, after = 2;
    *out = sum_of(values, first, end) + sum_of(&before, 0, 1) + sum_of(&after, 0, 1);
}
CASE(local_by_pointer) { add_local<<<1, 1>>>(zeros(1), 0, 4 + bug); }
CASE(local_before) { add_local<<<1, 1>>>(zeros(1), -bug, 4); }

struct Vector {
    float along[3];
};
__global__ void member(Vector *vectors, int axis) {
    vectors[0].along[axis] = 1;  // finds member_array out-of-bounds
}
CASE(member_array) { member<<<1, 1>>>(zeros<Vector>(2), 2 + bug); }

__global__ void inner_axis(int column) {
    __shared__ int square[4][4];
    square[1][column] = 1;  // finds inner_axis out-of-bounds
}
CASE(inner_axis) { inner_axis<<<1, 1>>>(3 + bug); }

template <typename T>
__global__ void accumulate(T *out, bool is_set) {
    T sum;
    if (is_set) sum = 0;
    for (int j = 0; j < 4; ++j) sum += j;  // finds unset_float uninitialized, unset_integer uninitialized
    out[threadIdx.x] = sum;                // other unset_float, unset_integer
}
CASE(unset_float) { accumulate<<<1, 32>>>(zeros<float>(32), !bug); }
CASE(unset_integer) { accumulate<<<1, 32>>>(zeros(32), !bug); }

__global__ void smallest(float *out, int count) {
    float values[4];
    for (int j = 0; j < count; ++j) values[j] = j;
    float least = 0;
    for (int j = 0; j < 4; ++j) least = fminf(least, values[j]);  // finds unset_element uninitialized
    *out = least;                                                 // which no NaN reaches
}
CASE(unset_element) { smallest<<<1, 1>>>(zeros<float>(1), 4 - bug); }

struct Colour {
    float red, green = 0;
    int *ended = nullptr;
    __device__ ~Colour() { ended && ++*ended; }
};
__global__ void constructed(float *out, int *ended, bool is_set) {
    Colour sum;
    sum.ended = ended;
    if (is_set) sum.red = 0;
    sum.red += sum.green + 1;  // finds unset_member uninitialized
    *out = sum.red;
}
CASE(unset_member) { constructed<<<1, 1>>>(zeros<float>(1), zeros(1), !bug); }

__device__ float3 flat(float x) {
    float3 point;
    point.x = point.y = x;
    return point;  // finds unset_in_copy uninitialized
}
__global__ void copied(float *out, float3 *points, bool uses_z) {
    const float3 point = flat(1);
    *points = point;
    *out = uses_z ? point.z : point.y;
}
CASE(unset_in_copy) { copied<<<1, 1>>>(zeros<float>(1), zeros<float3>(1), bug); }

__device__ float clamped(float x) { if (x > 1) return 1; }  // finds no_return uninitialized
__global__ void slips(float *out, int slip) {
    if (slip == 1) {
        for (int j; j < 4; ++j) ++*out;  // finds unset_counter uninitialized
    } else if (slip == 2) {
        float twice = twice * 2;  // finds own_initialiser uninitialized
        *out = twice;
    }
    float *target;
    if (slip != 3) target = out;
    *target = clamped(slip == 4 ? 0.5f : 2);  // finds unset_pointer uninitialized
}
CASE(unset_counter) { slips<<<1, 1>>>(zeros<float>(1), 1 * bug); }
CASE(own_initialiser) { slips<<<1, 1>>>(zeros<float>(1), 2 * bug); }
CASE(unset_pointer) { slips<<<1, 1>>>(zeros<float>(1), 3 * bug); }
CASE(no_return) { slips<<<1, 1>>>(zeros<float>(1), 4 * bug); }

__global__ void lend(int *out, bool is_local) {
    __shared__ int *lent;
    int own = 1;
    if (threadIdx.x == 0) lent = is_local ? &own : out + 32;
    __syncthreads();
    out[threadIdx.x] = *lent;  // finds others_local wrong-memory
    __syncthreads();
}
CASE(others_local) { lend<<<1, 32>>>(zeros(33), bug); }

__global__ void flagged(int *out, bool is_set) {
    bool found;
    if (is_set) found = false;
    if (found) *out = 1;  // finds unset_flag uninitialized
}
CASE(unset_flag) { flagged<<<1, 1>>>(zeros(1), !bug); }

__global__ void broadcast(int *out, int from) {
    int value;
    if (threadIdx.x == 0) value = 7;
    out[threadIdx.x] = __shfl_sync(~0u, value, from);  // finds unset_in_shuffle uninitialized
}
CASE(unset_in_shuffle) { broadcast<<<1, 32>>>(zeros(32), bug); }

__global__ void warp_sum(int *out, int lanes, bool is_guarded) {
    if (threadIdx.x >= lanes) return;
    int sum = 1;
    for (int step = 16; step; step /= 2) {
        const int other = __shfl_down_sync(~0u, sum, step);  // finds absent_lane uninitialized
        if (!is_guarded || threadIdx.x + step < lanes) sum += other;
    }
    if (threadIdx.x == 0) *out = sum;  // other absent_lane
}
CASE(absent_lane) { warp_sum<<<1, 32>>>(zeros(1), 20, !bug); }

__global__ void halves(int *out, unsigned lower_mask) {
    const unsigned mask = threadIdx.x < 16 ? lower_mask : 0xffff0000;
    out[threadIdx.x] = __ballot_sync(mask, 1);  // finds other_mask divergent-warp
}
CASE(other_mask) { halves<<<1, 32>>>(zeros(32), bug ? ~0u : 0xffff); }

__global__ void two_operations(int *out, bool differ) {
    if (threadIdx.x < 16) {
        out[threadIdx.x] = __shfl_xor_sync(~0u, 1, 16);  // other other_operation
    } else {
        out[threadIdx.x] = differ ? __any_sync(~0u, 1) : __shfl_xor_sync(~0u, 2, 16);  // finds other_operation divergent-warp
    }
}
CASE(other_operation) { two_operations<<<1, 32>>>(zeros(32), bug); }

__global__ void cached(int *values, int before, int after) {
    values[before] = 1;
    const int value = __ldg(&values[0]);  // finds ldg_after_write wrong-memory, ldg_before_write wrong-memory
    values[after] = value;
}
CASE(ldg_after_write) { cached<<<1, 1>>>(zeros(2), !bug, 1); }
CASE(ldg_before_write) { cached<<<1, 1>>>(zeros(2), 1, !bug); }

__global__ void cached_shared(int *values, bool is_shared) {
    __shared__ int one;
    one = 1;
    values[1] = __ldg(is_shared ? &one : values);  // finds ldg_of_shared wrong-memory
}
CASE(ldg_of_shared) { cached_shared<<<1, 1>>>(zeros(2), bug); }

__global__ void count(int *out, bool is_local) {
    int own = 0;
    atomicAdd(is_local ? &own : out, 1);  // finds atomic_on_local wrong-memory
}
CASE(atomic_on_local) { count<<<1, 1>>>(zeros(1), bug); }

__device__ int descend(int depth) { return depth ? descend(depth - 1) * 3 % 7 + 1 : 0; }  // finds deep stack-overflow
__global__ void recurse(int *out, int depth) { *out = descend(depth); }
CASE(deep) {
    recurse<<<1, 1>>>(zeros(1), 20);
    if (!bug) cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10);
    recurse<<<1, 1>>>(zeros(1), 200);
}

__global__ void both_kinds(int *out) {
    extern __shared__ int sized[];
    __shared__ int fixed[10240];  // finds fixed_and_sized invalid-launch
    *out = (fixed[0] = 1) + (sized[0] = 1);
}
CASE(fixed_and_sized) {
    cudaFuncSetAttribute(bug ? (void *)recurse : (void *)both_kinds, cudaFuncAttributeMaxDynamicSharedMemorySize, 16384);
    both_kinds<<<1, 1, 16384>>>(zeros(1));
}

void download(void *to, size_t bytes) {
    cudaMemcpy(to, zeros(64), bytes, cudaMemcpyDeviceToHost);  // finds past_malloc out-of-bounds, past_vector out-of-bounds
}
CASE(past_malloc) { download(malloc(9), 9 + bug); }
CASE(past_vector) { download(std::vector<int>(8).data() + 4, 16 + 4 * bug); }
CASE(past_array) {
    int host[4] = {};
    cudaMemcpy(zeros(8), host, 16 + 4 * bug, cudaMemcpyHostToDevice);  // finds past_array out-of-bounds
}
CASE(past_variable) {
    int host;
    cudaMemcpy(&host, zeros(8), bug ? 8 : 4, cudaMemcpyDeviceToHost);  // finds past_variable out-of-bounds
}
