// The namespace of the runtime. Its inner name lets libraries for several platforms and versions share a program.
#pragma once

#ifdef MDD_BEGIN_NAMESPACE
#error "Libraries of different targets, versions or templates need a source file each for their kernels.h."
#endif

#define MDD_BEGIN_NAMESPACE namespace mdd { inline namespace cpu_0_1_0 {
#define MDD_END_NAMESPACE } }

// Marks the functions that kernels call.
#define MDD_DEVICE
// These are inlined early, so that the compiler drops their tests before it decides which loops to unroll.
#define MDD_DEVICE_INLINE [[gnu::always_inline]]
// These take in all that they call, and are simplified before they are inlined themselves.
#define MDD_DEVICE_FLAT [[gnu::flatten]]

// Ends the program from a kernel.
#define MDD_ABORT(message) (fprintf(stderr, "%s\n", message), __builtin_abort())
