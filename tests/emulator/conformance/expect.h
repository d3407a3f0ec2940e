// These programs test behaviour that NVIDIA documents. Each prints the lines that do not hold, and "done".
// scripts/gpu-check runs them on a GPU, and compares what they print with what the emulator prints.
#pragma once

#include <stdint.h>
#include <stdio.h>

#define EXPECT(condition) \
    if (!(condition)) printf("line %d: %s\n", __LINE__, #condition)
// For what the documents leave open. A GPU may show another code, which gpu-check reports and lets pass.
#define SHOW(error) printf("shown: %s gives %s\n", #error, cudaGetErrorName(error))
// For a call that must fail, with a code that the documents leave open.
#define REFUSED(call)                                                        \
    do {                                                                     \
        const cudaError_t code = (call);                                     \
        if (code == cudaSuccess) printf("line %d: %s\n", __LINE__, #call);   \
        printf("shown: %s gives %s\n", #call, cudaGetErrorName(code));       \
    } while (false)
