// CUDA 13 deprecates the vectors of four 64-bit numbers, for new names that CUDA 12 lacks.
#ifndef MDD_WIDE_VECTORS_H
#define MDD_WIDE_VECTORS_H

#include "vectors.h"

#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diag_suppress 1215, 1444
#endif
#if defined(__GNUC__) && defined(MDD_HAS_CUDA_TYPES)
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

#endif
