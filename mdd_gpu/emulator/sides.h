// What libclang reads before a CUDA file, in order to tell host code from device code: see sides.py.
#pragma once

// With no linkage, a function for both sides counts as device code only if that calls it. nvcc allows it too.
#define __host__ __attribute__((host, internal_linkage))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __launch_bounds__(...)
#define __maxnreg__(...)

// The C library is the host's, but for these functions and those of math.h.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// These would otherwise come in with <cmath>, below, and pass for code of both sides.
#include <algorithm>
#include <limits>
#include <new>
#include <utility>

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t), *malloc(size_t), free(void *);
__device__ int abs(int);
__device__ long labs(long);
__device__ long long llabs(long long);
__device__ clock_t clock();
__device__ void __assert_fail(const char *, const char *, unsigned, const char *);
__device__ void __assert_rtn(const char *, const char *, int, const char *);
}
__device__ long abs(long);
__device__ long long abs(long long);
__device__ void *operator new(size_t, void *), *operator new[](size_t, void *);
namespace std {
using ::abs, ::clock, ::labs, ::llabs, ::memcpy, ::memset, ::printf;
}

// The emulator's are variables of the host's.
#define threadIdx emu_threadIdx
#define blockIdx emu_blockIdx
#define blockDim emu_blockDim
#define gridDim emu_gridDim
#pragma clang force_cuda_host_device begin
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>
#include <cuda_pipeline_primitives.h>
#include <cuda_runtime.h>
#pragma clang force_cuda_host_device end
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
extern __device__ const uint3 threadIdx, blockIdx;
extern __device__ const dim3 blockDim, gridDim;

// What clang makes of <<<>>>, depending on the toolkit that it assumes.
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
