// Stands in for NVIDIA's header of this name, with the parts of CUB that generated code calls.
#pragma once

#include <cub/device/device_radix_sort.cuh>
