// Stands in for NVIDIA's header of this name, and for cuda_bf16.h.
#pragma once

#include "cuda_runtime.h"

#define __CUDA_FP16_H__
#define __CUDA_BF16_H__

#ifdef __CUDA__  // libclang is telling host code from device code
#pragma clang force_cuda_host_device begin
#endif

#include "emu/half.h"
#include "emu/half_warp.h"

#define EMU_HALF_ATOMIC(T, add)                                                                          \
    inline T atomicAdd(T *address, T value) {                                                            \
        emu::before_atomic(address, sizeof(T), emu::Atomic::update, emu::Scope::device);                 \
        const T old = *address;                                                                          \
        *address = add(old, value);                                                                      \
        emu::is_polling = false;                                                                         \
        EMU_IF_WATCHED(emu::end_atomic());                                                               \
        return old;                                                                                      \
    }
EMU_HALF_ATOMIC(__half, __hadd)
EMU_HALF_ATOMIC(__nv_bfloat16, __hadd)
EMU_HALF_ATOMIC(__half2, __hadd2)
EMU_HALF_ATOMIC(__nv_bfloat162, __hadd2)
#undef EMU_HALF_ATOMIC

#ifdef __CUDA__
#pragma clang force_cuda_host_device end
#endif

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
