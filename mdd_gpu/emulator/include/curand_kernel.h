// cuRAND's device API: NVIDIA's header, which has a form of each function for the host.
#pragma once
#pragma GCC system_header

#include <curand.h>

#if defined(EMU_NVIDIA_CURAND_KERNEL_H) && defined(EMU_NVIDIA_CCCL)
#include <cuda/std/__cccl/compiler.h>

#ifndef __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
#endif
#define HOST_HAVE_ERFCINVF  // or the normal numbers of the Sobol generators would all be 0
#pragma push_macro("__constant__")
#undef __constant__
#define __constant__
// It declares these two anew for MTGP32, whose form for the host has no barriers. So a use of that does not link.
#pragma push_macro("threadIdx")
#pragma push_macro("blockDim")
#undef threadIdx
#undef blockDim
#define threadIdx the_emulator_has_no_mtgp32
#define blockDim the_emulator_has_no_mtgp32_blocks
#include EMU_NVIDIA_CURAND_KERNEL_H
#pragma pop_macro("blockDim")
#pragma pop_macro("threadIdx")
#pragma pop_macro("__constant__")
#else
#include <nvidia/curand_kernel.h>  // fails, and the error says how to install it
#endif

#ifdef EMU_WATCHED
// NVIDIA does not declare these tables constant.
#define EMU_TABLE(name) static const emu::Table emu_##name __attribute__((init_priority(101)))(name, sizeof name);
EMU_TABLE(__cr_lgamma_table) EMU_TABLE(precalc_xorwow_matrix_host) EMU_TABLE(precalc_xorwow_offset_matrix_host)
EMU_TABLE(mrg32k3aM1Host) EMU_TABLE(mrg32k3aM1SubSeqHost) EMU_TABLE(mrg32k3aM1SeqHost)
EMU_TABLE(mrg32k3aM2Host) EMU_TABLE(mrg32k3aM2SubSeqHost) EMU_TABLE(mrg32k3aM2SeqHost)
#undef EMU_TABLE
#endif
