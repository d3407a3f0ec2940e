// Half precision and cuComplex.h. Every expected value follows from the formats alone.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "expect.h"

constexpr int slots = 48;

__global__ void compute(float *out, float one) {
    const float between = 2049 * one, tiny = one / (1 << 25);
    const __half a = __float2half(1.5f * one), zero = __float2half(0.0f), nan = __hdiv(zero, zero);
    const __half2 pair = __floats2half2_rn(1.5f * one, -2.0f);
    const float values[] = {
        __float2half_rn(between), __float2half_rz(between), __float2half_rd(-between), __float2half_ru(between),
        __float2half_rn(2051 * one), __float2half_rz(1e6f * one), __float2half(tiny), __float2half_ru(tiny) * __half(4096.0f),
        __int2half_ru(2049 * int(one)), __double2half(2049.0000001 * one), float(__half2int_rn(a + __half(1.0f))), float(__half2int_rd(-a)),
        float(__half2ushort_rz(-a)), float(__half2int_rn(nan)), float(__half_as_ushort(a)), float(__hisinf(__float2half(-65520 * one))),
        __hfma(__half(1025.0f * one), __half(3.0f), __half(-3072.0f)), __hmul_rn(__half(1025.0f * one), __half(3.0f)), __hadd_sat(a, a), __hfma_relu(a, -a, a),
        __hmax(nan, a), float(__hisnan(__hmax_nan(nan, a))), float(__hltu(nan, a)), float(__hne(nan, a)),
        hsqrt(__half(6.25f * one)), hexp(zero), hfloor(-a), hrint(a),
        __low2float(__hfma2(pair, pair, pair)), __high2float(pair * pair), __high2float(__hgt2(pair, __hneg2(pair))), __low2float(__lowhigh2highlow(pair)),
        __float2bfloat16(257 * one), __float2bfloat16_ru(257 * one), __float2bfloat16(259 * one), __ll2bfloat16_rn(257 * (long long)one),
        __hadd(__float2bfloat16(256 * one), __float2bfloat16(1.0f)), hsqrt(__float2bfloat16(2 * one)), __bfloat1622float2(__floats2bfloat162_rn(one, 3.0f)).y, float(__bfloat16_as_ushort(__float2bfloat16(one))),
        cuCrealf(cuCmulf(make_cuComplex(one, 2), make_cuComplex(3, 4))), cuCimagf(cuCdivf(make_cuComplex(0, 8 * one), make_cuComplex(2, 0))),
        cuCabsf(make_cuComplex(3 * one, 4)), float(cuCimag(cuConj(cuCadd(make_cuDoubleComplex(one, 2), make_cuDoubleComplex(3, 4))))),
        sizeof(__half), alignof(__half2), alignof(__nv_bfloat162), alignof(cuDoubleComplex),
    };
    for (int n = 0; n < slots; ++n) out[n] = values[n];
}

const float expected[slots] = {
    2048, 2048, -2050, 2050,  2052, 65504, 0, 1.0f / 4096,  2050, 2050, 2, -2,  0, 0, 0x3e00, -1,
    3, 3076, 1, 0,  1.5f, 1, 1, 0,  2.5f, 1, -2, 2,  3.75f, 4, 0, -2,
    256, 258, 260, 256,  256, 1.4140625f, 3, 0x3f80,  -5, 4, 5, -6,  2, 4, 4, 16,
};

__global__ void add_up(__half *total, __half2 *pairs, __nv_bfloat16 *count) {
    __half sum = __uint2half_rn(threadIdx.x % 32);
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
    atomicAdd(pairs, __shfl_xor_sync(0xffffffff, __floats2half2_rn(1, threadIdx.x % 2), 1));
    atomicAdd(count, __float2bfloat16(1));
}

int main() {
    float *out;
    cudaMallocManaged(&out, slots * sizeof(float));
    compute<<<1, 1>>>(out, 1);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    for (int n = 0; n < slots; ++n) {
        if (out[n] != expected[n]) printf("value %d is %g, not %g\n", n, out[n], expected[n]);
        EXPECT(out[n] == expected[n]);
    }

    struct Sums { __half2 pairs; __half total; __nv_bfloat16 count; } *sums;
    cudaMallocManaged(&sums, sizeof *sums);
    cudaMemset(sums, 0, sizeof *sums);
    add_up<<<2, 64>>>(&sums->total, &sums->pairs, &sums->count);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(__half2float(sums->total) == 1984 && __bfloat162float(sums->count) == 128);
    EXPECT(__low2float(sums->pairs) == 128 && __high2float(sums->pairs) == 64);
    cudaFree(sums);
    cudaFree(out);
    printf("done %d\n", __LINE__);
}
