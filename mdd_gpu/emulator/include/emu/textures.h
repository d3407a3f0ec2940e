// Texture and surface objects.
#pragma once

using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;

enum cudaResourceType { cudaResourceTypeArray = 0, cudaResourceTypeLinear = 2, cudaResourceTypePitch2D = 3 };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct {
            cudaArray_t array;
        } array;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
    } res;
    unsigned flags;
};

struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
};

// The last parameter is a view of the resource in another format, which the emulator does not have.
EMU_EXTRA cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource, const cudaTextureDesc *reading, decltype(nullptr));
EMU_EXTRA cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture);
EMU_EXTRA cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource, cudaTextureObject_t texture);
EMU_EXTRA cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc *reading, cudaTextureObject_t texture);
EMU_EXTRA cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource);
EMU_EXTRA cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface);
EMU_EXTRA cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource, cudaSurfaceObject_t surface);

namespace emu {

// What a fetch gives: for each channel, the bits of a float or an integer.
struct Texel {
    unsigned x, y, z, w;
};

enum class Geometry { line, plane, volume, cube };
constexpr int no_layer = INT_MIN;

// Is told of each texel that a fetch reads.
using TexelWatcher = void (*)(const void *address, size_t bytes);
void watch_texel(const void *address, size_t bytes);
#ifdef EMU_WATCHED
#define EMU_TEXEL_WATCHER emu::watch_texel
#else
#define EMU_TEXEL_WATCHER nullptr
#endif

EMU_EXTRA Texel fetch(cudaTextureObject_t texture, int index, TexelWatcher watcher);
EMU_EXTRA Texel sample(cudaTextureObject_t texture, Geometry geometry, float x, float y, float z, int layer, TexelWatcher watcher);
// One channel of each of the four texels that linear filtering would blend.
EMU_EXTRA Texel gather(cudaTextureObject_t texture, float x, float y, int channel, TexelWatcher watcher);
// `x` counts bytes, and `z` may be a layer or a face. Null if the place is outside, and the mode ignores that.
EMU_EXTRA void *on_surface(cudaSurfaceObject_t surface, int x, int y, int z, size_t bytes, cudaSurfaceBoundaryMode mode);

template <typename Channel>
EMU_INLINE Channel as_channel(unsigned bits) {
    if constexpr (std::is_same_v<Channel, float>) {
        return __builtin_bit_cast(float, bits);
    } else {
        return Channel(bits);
    }
}

template <typename T>
EMU_INLINE T as_value(Texel texel) {
    using Channel = typename ChannelOf<T>::Type;
    constexpr size_t count = sizeof(T) / sizeof(Channel);
    static_assert(std::is_arithmetic_v<Channel> && sizeof(Channel) <= 4 && count != 3 && count <= 4,
                  "a texture gives 1, 2 or 4 numbers of at most 32 bits");
    if constexpr (count == 1) {
        return {as_channel<Channel>(texel.x)};
    } else if constexpr (count == 2) {
        return {as_channel<Channel>(texel.x), as_channel<Channel>(texel.y)};
    } else {
        return {as_channel<Channel>(texel.x), as_channel<Channel>(texel.y), as_channel<Channel>(texel.z), as_channel<Channel>(texel.w)};
    }
}

}  // namespace emu

#define EMU_LIST(...) __VA_ARGS__

// Each has two forms: one returns the value, and one stores it.
#define EMU_TEXTURE(name, parameters, function, ...)                                                \
    template <typename T>                                                                           \
    T name(cudaTextureObject_t texture, EMU_LIST parameters) {                                      \
        return emu::as_value<T>(emu::function(texture, __VA_ARGS__, EMU_TEXEL_WATCHER));            \
    }                                                                                               \
    template <typename T>                                                                           \
    void name(T *to, cudaTextureObject_t texture, EMU_LIST parameters) {                            \
        const T value = emu::as_value<T>(emu::function(texture, __VA_ARGS__, EMU_TEXEL_WATCHER));   \
        *to = value;                                                                                \
    }
EMU_TEXTURE(tex1Dfetch, (int index), fetch, index)
EMU_TEXTURE(tex1D, (float x), sample, emu::Geometry::line, x, 0, 0, emu::no_layer)
EMU_TEXTURE(tex2D, (float x, float y), sample, emu::Geometry::plane, x, y, 0, emu::no_layer)
EMU_TEXTURE(tex3D, (float x, float y, float z), sample, emu::Geometry::volume, x, y, z, emu::no_layer)
EMU_TEXTURE(texCubemap, (float x, float y, float z), sample, emu::Geometry::cube, x, y, z, emu::no_layer)
EMU_TEXTURE(tex1DLayered, (float x, int layer), sample, emu::Geometry::line, x, 0, 0, layer)
EMU_TEXTURE(tex2DLayered, (float x, float y, int layer), sample, emu::Geometry::plane, x, y, 0, layer)
EMU_TEXTURE(texCubemapLayered, (float x, float y, float z, int layer), sample, emu::Geometry::cube, x, y, z, layer)
EMU_TEXTURE(tex2Dgather, (float x, float y, int channel = 0), gather, x, y, channel)
#undef EMU_TEXTURE

#define EMU_SURFACE(name, parameters, ...)                                                                                         \
    template <typename T>                                                                                                          \
    T name##read(cudaSurfaceObject_t surface, EMU_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {          \
        T value = T();                                                                                                             \
        if (const void *const from = emu::on_surface(surface, __VA_ARGS__, sizeof(T), mode)) value = *static_cast<const T *>(from); \
        return value;                                                                                                              \
    }                                                                                                                              \
    template <typename T>                                                                                                          \
    void name##read(T *to, cudaSurfaceObject_t surface, EMU_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        const void *const from = emu::on_surface(surface, __VA_ARGS__, sizeof(T), mode);                                           \
        const T zero = T();                                                                                                        \
        *to = *(from ? static_cast<const T *>(from) : &zero);                                                                      \
    }                                                                                                                              \
    template <typename T>                                                                                                          \
    void name##write(T value, cudaSurfaceObject_t surface, EMU_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        if (void *const to = emu::on_surface(surface, __VA_ARGS__, sizeof(T), mode)) *static_cast<T *>(to) = value;                \
    }
EMU_SURFACE(surf1D, (int x), x, 0, 0)
EMU_SURFACE(surf2D, (int x, int y), x, y, 0)
EMU_SURFACE(surf3D, (int x, int y, int z), x, y, z)
EMU_SURFACE(surf1DLayered, (int x, int layer), x, 0, layer)
EMU_SURFACE(surf2DLayered, (int x, int y, int layer), x, y, layer)
EMU_SURFACE(surfCubemap, (int x, int y, int face), x, y, face)
EMU_SURFACE(surfCubemapLayered, (int x, int y, int layer_face), x, y, layer_face)
#undef EMU_SURFACE
#undef EMU_LIST
#undef EMU_TEXEL_WATCHER
