// A CUDA array is device memory whose rows, and then whose planes, follow each other with no gap.
#pragma once

#include <cuda_runtime.h>

struct cudaArray {
    cudaChannelFormatDesc format;
    cudaExtent extent;  // as it was asked for: 0 for an axis that it does not have
    unsigned flags;
    char *start = nullptr;

    size_t row_bytes() const;
    size_t rows() const { return extent.height ? extent.height : 1; }
    size_t planes() const { return extent.depth ? extent.depth : 1; }
};

namespace emu {

// 0 if no array or texture can have this format.
size_t texel_bytes(const cudaChannelFormatDesc &format);
// Records and returns the error if there is no such array, or it has been freed.
cudaError_t check_array(cudaArray_const_t array);

}  // namespace emu
