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

// Null if there is none.
EMU_INLINE Image *find_image(unsigned long long handle, bool is_surface) {
    Image *const image = handle - 1 < images.size() ? &images[handle - 1] : nullptr;
    return image && !image->is_destroyed && image->is_surface == is_surface ? image : nullptr;
}

inline const char *words_for_no_image(bool is_surface) {
    return is_surface ? "use of a surface that was destroyed or never created" : "use of a texture that was destroyed or never created";
}

}  // namespace emu
