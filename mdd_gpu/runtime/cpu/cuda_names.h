// What CUDA gives to device code, on the CPU.
#pragma once

#include <limits.h>
#include <math.h>
#include <time.h>

#include "device.h"

#define __align__(bytes) __attribute__((aligned(bytes)))
// An OpenMP thread runs one block at a time.
#define __shared__ static thread_local
#define EMU_INLINE inline

#include "emu/vectors.h"

inline thread_local uint3 threadIdx, blockIdx;
inline thread_local dim3 blockDim, gridDim;
constexpr int warpSize = 32;

#include "emu/math.h"

namespace mdd {

// Returns how many threads brought a true predicate.
int barrier(bool predicate);

// Blocks run on several cores.
template <typename T, typename Change>
T atomically(T *address, Change change) {
    T old, now;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do now = change(old);
    while (!__atomic_compare_exchange(address, &old, &now, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
}

}  // namespace mdd

#define MDD_SCOPED(name, result, ...)                                                     \
    template <typename T>                                                                 \
    T name(T *address, __VA_ARGS__) {                                                     \
        return mdd::atomically(address, [=]([[maybe_unused]] T old) -> T { return result; }); \
    }
#define MDD_ALL_SCOPES(name, ...) \
    MDD_SCOPED(name, __VA_ARGS__) MDD_SCOPED(name##_block, __VA_ARGS__) MDD_SCOPED(name##_system, __VA_ARGS__)
#define MDD_ATOMIC(name, result) MDD_ALL_SCOPES(name, result, std::common_type_t<T> value)
MDD_ATOMIC(atomicAdd, old + value)
MDD_ATOMIC(atomicSub, old - value)
MDD_ATOMIC(atomicExch, value)
MDD_ATOMIC(atomicMin, value < old ? value : old)
MDD_ATOMIC(atomicMax, value > old ? value : old)
MDD_ATOMIC(atomicAnd, old & value)
MDD_ATOMIC(atomicOr, old | value)
MDD_ATOMIC(atomicXor, old ^ value)
MDD_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
MDD_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
MDD_ALL_SCOPES(atomicCAS, old == expected ? value : old, std::common_type_t<T> expected, std::common_type_t<T> value)
#undef MDD_ATOMIC
#undef MDD_ALL_SCOPES
#undef MDD_SCOPED

inline void __syncthreads() { mdd::barrier(false); }
inline int __syncthreads_count(int predicate) { return mdd::barrier(predicate); }
inline int __syncthreads_or(int predicate) { return mdd::barrier(predicate) > 0; }
inline int __syncthreads_and(int predicate) { return mdd::barrier(!predicate) == 0; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() {}
inline void __threadfence_system() { __threadfence(); }
inline void __trap() { std::abort(); }
inline void __nanosleep(unsigned) {}
inline long long clock64() { return clock(); }

// These differ from a plain load or store only in what a GPU's caches keep.
#define MDD_LOAD(name)    \
    template <typename T> \
    T name(const T *pointer) { return *pointer; }
#define MDD_STORE(name)   \
    template <typename T> \
    void name(T *pointer, std::common_type_t<T> value) { *pointer = value; }
MDD_LOAD(__ldg) MDD_LOAD(__ldca) MDD_LOAD(__ldcg) MDD_LOAD(__ldcs) MDD_LOAD(__ldlu) MDD_LOAD(__ldcv)
MDD_STORE(__stwb) MDD_STORE(__stcg) MDD_STORE(__stcs) MDD_STORE(__stwt)
#undef MDD_STORE
#undef MDD_LOAD

namespace emu {
inline unsigned lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize; }
}  // namespace emu

#include "emu/warp.h"
