// Texture and surface objects. Kernels only read this table, and the host changes it only while none runs.
#pragma once

#include <cuda_runtime.h>

#include <vector>

namespace emu {

// A texture or a surface. Its handle is its place in `images`, from 1.
struct Image {
    bool is_surface;
    cudaResourceDesc resource;
    cudaTextureDesc reading = {};
    bool is_destroyed = false;

    // From the resource.
    cudaChannelFormatDesc format = {};
    char *start = nullptr;
    long size[3] = {1, 1, 1};  // in texels. The last counts the layers and faces, if it has those
    size_t texel_bytes = 0, pitch = 0;
    unsigned array_flags = 0;

    char *address(long x, long y, long z) const { return start + (z * size[1] + y) * pitch + x * texel_bytes; }
};

extern std::vector<Image> &images;

}  // namespace emu
