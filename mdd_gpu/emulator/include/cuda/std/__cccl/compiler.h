// Comes before NVIDIA's header of this name, which all of Thrust and libcu++ start with. It makes them take the compiler
// for a plain C++ one, so that they use no PTX and no CUB.
#pragma once
#pragma GCC system_header

// Their support for these types needs nvcc. As plain structs the types still work.
#define CCCL_DISABLE_FP16_SUPPORT
#define CCCL_DISABLE_BF16_SUPPORT

#pragma push_macro("__CUDACC__")
#pragma push_macro("__NVCC__")
#pragma push_macro("__CUDA__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __NVCC__
#undef __CUDA__
#undef __CUDA_ARCH__

#include_next <cuda/std/__cccl/compiler.h>
#include <nv/target>

#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDA__")
#pragma pop_macro("__NVCC__")
#pragma pop_macro("__CUDACC__")
