// Stands in for NVIDIA's header of this name.
#pragma once

#include "cuda_runtime.h"

#define CU_COMPLEX_H_

#ifdef __CUDA__  // libclang is telling host code from device code
#pragma clang force_cuda_host_device begin
#endif

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// The quotient is scaled first, so that the squares do not overflow.
#define EMU_COMPLEX(C, T, f)                                                                       \
    inline C make_##C(T x, T y) { return {x, y}; }                                                 \
    inline T cuCreal##f(C a) { return a.x; }                                                       \
    inline T cuCimag##f(C a) { return a.y; }                                                       \
    inline T cuCabs##f(C a) { return hypot##f(a.x, a.y); }                                         \
    inline C cuConj##f(C a) { return {a.x, -a.y}; }                                                \
    inline C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                \
    inline C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                \
    inline C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }        \
    inline C cuCfma##f(C a, C b, C c) { return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x}; } \
    inline C cuCdiv##f(C a, C b) {                                                                 \
        const T scale = 1 / (fabs##f(b.x) + fabs##f(b.y));                                         \
        const C top = {a.x * scale, a.y * scale}, bottom = {b.x * scale, b.y * scale};             \
        const C product = cuCmul##f(top, cuConj##f(bottom));                                       \
        const T share = 1 / (bottom.x * bottom.x + bottom.y * bottom.y);                           \
        return {product.x * share, product.y * share};                                             \
    }
EMU_COMPLEX(cuFloatComplex, float, f)
EMU_COMPLEX(cuDoubleComplex, double, )
#undef EMU_COMPLEX

inline cuComplex make_cuComplex(float x, float y) { return {x, y}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }

#ifdef __CUDA__
#pragma clang force_cuda_host_device end
#endif
