// The namespace of the runtime. Its inner name lets libraries for several platforms and versions share a program.
#pragma once

#ifdef MDD_BEGIN_NAMESPACE
#error "Libraries of different targets, versions or templates need a source file each for their kernels.h."
#endif

#define MDD_BEGIN_NAMESPACE namespace mdd { inline namespace cuda_0_1_0 {
#define MDD_END_NAMESPACE } }

// Marks the functions that kernels call.
#define MDD_DEVICE __device__
#define MDD_DEVICE_INLINE __device__
#define MDD_DEVICE_FLAT __device__

// Ends the program from a kernel.
#define MDD_ABORT(message) (printf("%s\n", message), __trap())
