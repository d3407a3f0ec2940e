// CUDA's vector types, such as float4.
#ifndef MDD_VECTORS_H
#define MDD_VECTORS_H

#include "numbers.h"

#ifndef MDD_HAS_CUDA_TYPES
#include "emu/vectors.h"
#endif

#endif
