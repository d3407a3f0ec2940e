// Faults through Thrust and cuRAND.
#include <curand_kernel.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include "cases.h"

CASE(sort_past_the_end) {
    int *const keys = zeros(100);
    thrust::sort(thrust::device, keys, keys + 100 + bug);  // finds sort_past_the_end out-of-bounds
}

CASE(reduce_unwritten) {
    int *values;
    cudaMalloc(&values, 400);
    cudaMemset(values, 0, bug ? 396 : 400);
    thrust::reduce(thrust::device, values, values + 100);  // finds reduce_unwritten uninitialized
}

CASE(sort_on_the_host) {
    int host[4] = {}, *const keys = bug ? host : zeros(4);
    thrust::sort(thrust::device, keys, keys + 4);  // finds sort_on_the_host host-pointer
}

struct Count {
    __device__ void operator()(int) const {
        is_atomic ? atomicAdd(total, 1) : ++*total;  // finds functor_race race
    }
    int *total;
    bool is_atomic;
};
CASE(functor_race) {
    int *const values = zeros(8);
    thrust::for_each(thrust::device, values, values + 8, Count{zeros(1), !bug});
}

cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    return stream;
}

CASE(sorted_too_early) {
    float *const keys = zeros<float>(8);
    const cudaStream_t first = new_stream(), second = bug ? new_stream() : first;
    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    curandSetStream(generator, first);
    curandGenerateUniform(generator, keys, 8);                  // other sorted_too_early
    thrust::sort(thrust::cuda::par.on(second), keys, keys + 8);  // finds sorted_too_early stream-race
}
