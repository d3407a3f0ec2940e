// Stands in for NVIDIA's header of this name, so that a C++ compiler builds CUDA source for the CPU.
// `__global__`, `__shared__` and their like are no macros: the rewrite reads them after the preprocessor.
#pragma once

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

// Helper headers test these to learn that the runtime API is there.
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define CUDART_VERSION 13000
#define CUDART_CB
#define CUDARTAPI

#ifdef EMU_KEEP_FUNCTIONS_WHOLE
#define __forceinline__ __attribute__((noinline, noipa))
#else
#define __forceinline__ inline
#endif
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

// Even where nothing is optimised, because every call of a watched program costs two hooks.
#define EMU_INLINE inline __attribute__((always_inline))

// For the functions of extras.cpp. The tag is in their symbols, so an object shows whether it needs them.
#define EMU_EXTRA __attribute__((abi_tag("emu_extra")))

// Each core that runs blocks has its own. Clang's CUDA, which only checks the code, has no such thing.
#ifdef __CUDA__
#define EMU_PER_CORE
#else
#define EMU_PER_CORE __thread __attribute__((visibility("hidden")))
#endif

// EMU_WATCHED: the compiler reports every access to the runtime's hooks, and does not optimise.
// EMU_TWIN: such a build is linked beside an optimised one, which starts its kernels for the blocks to watch.
#ifdef EMU_WATCHED
#define EMU_UNWATCHED const  // reads of constants are not reported
#define EMU_IF_WATCHED(statement) statement
#ifdef __ELF__
#define EMU_DIVERT(name) __asm__(".set " #name ", __tsan_" #name);
EMU_DIVERT(memcpy) EMU_DIVERT(memmove) EMU_DIVERT(memset) EMU_DIVERT(memcmp) EMU_DIVERT(fread) EMU_DIVERT(fwrite)
#undef EMU_DIVERT
#endif
#else
#define EMU_UNWATCHED
#define EMU_IF_WATCHED(statement)
#endif

#include "emu/vectors.h"

#include "emu/errors.h"

#include "emu/device.h"
#include "emu/streams.h"

#include "emu/launch.h"
#include "emu/memory.h"

#include "emu/atomics.h"
#include "emu/locals.h"
#include "emu/math.h"
#include "emu/variables.h"
#include "emu/warp.h"

#include "emu/arrays.h"
#include "emu/kernels.h"
#include "emu/pools.h"
#include "emu/textures.h"
