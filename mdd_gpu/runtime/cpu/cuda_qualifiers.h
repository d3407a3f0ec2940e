// Lets a C++ compiler read headers that are written for CUDA.
#pragma once

#include "cuda_names.h"

#define __host__
#define __device__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
