// Makes and destroys texture and surface objects. fetches.cpp has what kernels do with them.
#include "textures.h"

#include <algorithm>
#include <tuple>

#include "arrays.h"
#include "device.h"
#include "memory.h"
#include "report.h"
#include "streams.h"
#include "threads.h"

namespace emu {

std::vector<Image> &images = *new std::vector<Image>;

namespace {

constexpr size_t texture_alignment = 512, pitch_alignment = 32;

cudaError_t bind_memory(Image &image, void *start, const cudaChannelFormatDesc &format, size_t width, size_t height, size_t pitch) {
    const auto wrong = [](const char *code, const char *what) {
        return refuse(cudaErrorInvalidValue, code, text("the memory of a texture %s", what));
    };
    const Region *const region = region_at(start);
    image.format = format, image.start = static_cast<char *>(start), image.pitch = pitch;
    image.size[0] = width, image.size[1] = height;
    if (!texel_bytes(format)) return record(cudaErrorInvalidChannelDescriptor);
    if (!width || !height || width * texel_bytes(format) > pitch) return record(cudaErrorInvalidValue);
    if (!region) return wrong("host-pointer", "must be device memory, but is a host pointer");
    if (region->is_freed) return wrong("use-after-free", "has been freed");
    // A GPU's allocations have this alignment, and the emulator's need not.
    if ((image.start - region->start) % texture_alignment) return wrong("misaligned", "must start at a multiple of 512 bytes");
    return cudaSuccess;
}

cudaError_t bind_resource(Image &image) {
    const auto &[array, linear, pitched] = std::tie(image.resource.res.array.array, image.resource.res.linear, image.resource.res.pitch2D);
    switch (image.resource.resType) {
    case cudaResourceTypeArray:
        if (const cudaError_t error = check_array(array)) return error;
        image.format = array->format, image.start = array->start, image.pitch = array->row_bytes(), image.array_flags = array->flags;
        image.size[0] = array->extent.width, image.size[1] = array->rows(), image.size[2] = array->planes();
        return cudaSuccess;
    case cudaResourceTypeLinear:
        return bind_memory(image, linear.devPtr, linear.desc, linear.sizeInBytes / std::max<size_t>(texel_bytes(linear.desc), 1), 1, linear.sizeInBytes);
    case cudaResourceTypePitch2D:
        if (pitched.pitchInBytes % pitch_alignment) return refuse(cudaErrorInvalidValue, "misaligned", "the pitch of a texture must be a multiple of 32 bytes");
        return bind_memory(image, pitched.devPtr, pitched.desc, pitched.width, pitched.height, pitched.pitchInBytes);
    }
    return record(cudaErrorInvalidValue);
}

cudaError_t check_reading(const Image &image) {
    const cudaTextureDesc &reading = image.reading;
    const bool holds_floats = image.format.f == cudaChannelFormatKindFloat, is_normalised = reading.readMode == cudaReadModeNormalizedFloat;
    if (reading.sRGB || reading.seamlessCubemap) lacks("sRGB textures and seamless cubemaps");
    if (is_normalised && !holds_floats && image.format.x == 32) return record(cudaErrorInvalidNormSetting);
    const bool filters = reading.filterMode == cudaFilterModeLinear && image.resource.resType != cudaResourceTypeLinear;
    return require(!filters || holds_floats || is_normalised, cudaErrorInvalidFilterSetting);
}

cudaError_t add_image(Image image, unsigned long long *handle) {
    if (const cudaError_t error = bind_resource(image)) return error;
    if (image.is_surface && !(image.array_flags & cudaArraySurfaceLoadStore)) return record(cudaErrorInvalidValue);
    if (const cudaError_t error = check_reading(image)) return error;
    image.texel_bytes = texel_bytes(image.format);
    images.push_back(image);
    *handle = images.size();
    return cudaSuccess;
}

template <typename Use>
cudaError_t with_image(unsigned long long handle, bool is_surface, Use use) {
    const Call call;
    Image *const image = find_image(handle, is_surface);
    if (!image) return refuse(cudaErrorInvalidValue, "use-after-free", words_for_no_image(is_surface));
    use(*image);
    return cudaSuccess;
}

cudaError_t destroy_image(unsigned long long handle, bool is_surface) {
    return handle ? with_image(handle, is_surface, [](Image &image) { image.is_destroyed = true; }) : cudaSuccess;
}

}  // namespace
}  // namespace emu

using namespace emu;

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource, const cudaTextureDesc *reading, decltype(nullptr)) {
    const Call call;
    return texture && resource && reading ? add_image({false, *resource, *reading}, texture) : record(cudaErrorInvalidValue);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource) {
    const Call call;
    return surface && resource ? add_image({true, *resource}, surface) : record(cudaErrorInvalidValue);
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) { return destroy_image(texture, false); }
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) { return destroy_image(surface, true); }

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource, cudaTextureObject_t texture) {
    return with_image(texture, false, [=](Image &image) { *resource = image.resource; });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc *reading, cudaTextureObject_t texture) {
    return with_image(texture, false, [=](Image &image) { *reading = image.reading; });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource, cudaSurfaceObject_t surface) {
    return with_image(surface, true, [=](Image &image) { *resource = image.resource; });
}
