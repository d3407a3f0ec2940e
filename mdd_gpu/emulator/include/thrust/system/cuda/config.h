// Stands in for NVIDIA's header of this name, with what the host's half of Thrust's CUDA system needs of it.
#pragma once

#include <cuda_runtime.h>
#include <thrust/detail/config.h>

#define THRUST_RUNTIME_FUNCTION
#define THRUST_HOST_FUNCTION inline
#define THRUST_DEVICE_FUNCTION inline
#define THRUST_FUNCTION inline
