// Stands in for NVIDIA's header of this name, so that a C++ compiler builds CUDA source for the CPU.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define __host__
#define __device__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another, so one copy serves them all.
#define __shared__ static

#include "emu/vectors.h"

#include "emu/api.h"
#include "emu/atomics.h"
#include "emu/launch.h"
#include "emu/math.h"
#include "emu/warp.h"
