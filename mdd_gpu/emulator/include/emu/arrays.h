// CUDA arrays, which textures and surfaces use, and copies of three-dimensional boxes.
#pragma once

enum cudaChannelFormatKind { cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat, cudaChannelFormatKindNone };

struct cudaChannelFormatDesc {
    int x, y, z, w;  // the bits of each channel
    cudaChannelFormatKind f;
};

struct cudaExtent {
    size_t width, height, depth;
};

struct cudaPos {
    size_t x, y, z;
};

struct cudaPitchedPtr {
    void *ptr;
    size_t pitch, xsize, ysize;
};

using cudaArray_t = struct cudaArray *;
using cudaArray_const_t = const cudaArray *;
constexpr unsigned cudaArrayDefault = 0, cudaArrayLayered = 1, cudaArraySurfaceLoadStore = 2, cudaArrayCubemap = 4, cudaArrayTextureGather = 8;

struct cudaMemcpy3DParms {
    cudaArray_t srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    cudaArray_t dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
};

inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }
inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
inline cudaPitchedPtr make_cudaPitchedPtr(void *start, size_t pitch, size_t width, size_t height) { return {start, pitch, width, height}; }

namespace emu {

// The type of one channel of a number or a vector.
template <typename T, typename = void>
struct ChannelOf {
    using Type = T;
};
template <typename T>
struct ChannelOf<T, std::void_t<decltype(T::x)>> {
    using Type = decltype(T::x);
};

// One end of a copy: an array, or else linear memory. `x` counts bytes in both.
struct Corner {
    cudaArray_const_t array;
    cudaPitchedPtr memory;
    cudaPos position;
};

// With a `height` of 0, `width` bytes go on from each row of the array into the next.
EMU_EXTRA cudaError_t copy_box(Corner to, Corner from, cudaExtent bytes, cudaMemcpyKind kind, cudaStream_t stream, bool is_async);
EMU_EXTRA cudaError_t copy_box(const cudaMemcpy3DParms *box, cudaStream_t stream, bool is_async);
EMU_EXTRA cudaError_t fill_box(cudaPitchedPtr to, int value, cudaExtent bytes, cudaStream_t stream, bool is_async);

inline Corner in_array(cudaArray_const_t array, size_t x, size_t y) { return {array, {}, {x, y, 0}}; }
inline Corner in_memory(const void *start, size_t pitch, size_t rows) { return {nullptr, {const_cast<void *>(start), pitch, pitch, rows}, {}}; }

}  // namespace emu

inline cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }

template <typename T>
cudaChannelFormatDesc cudaCreateChannelDesc() {
    using Channel = typename emu::ChannelOf<T>::Type;
    constexpr int bits = 8 * sizeof(Channel), count = 8 * sizeof(T) / bits;
    if (!std::is_arithmetic_v<Channel> || bits > 32 || count == 3 || count > 4) return {0, 0, 0, 0, cudaChannelFormatKindNone};
    cudaChannelFormatKind kind = std::is_signed_v<Channel> ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
    if (std::is_floating_point_v<Channel>) kind = cudaChannelFormatKindFloat;
    return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind};
}

EMU_EXTRA cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent, unsigned flags = 0);
EMU_EXTRA cudaError_t cudaFreeArray(cudaArray_t array);
EMU_EXTRA cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags, cudaArray_t array);

inline cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width, size_t height = 0, unsigned flags = 0) {
    return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}
inline cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
    return cudaArrayGetInfo(format, nullptr, nullptr, const_cast<cudaArray_t>(array));
}
inline cudaError_t cudaMalloc3D(cudaPitchedPtr *memory, cudaExtent bytes) {
    *memory = {nullptr, 0, bytes.width, bytes.height};
    return cudaMallocPitch(&memory->ptr, &memory->pitch, bytes.width, bytes.height * bytes.depth);
}

inline cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *box) { return emu::copy_box(box, nullptr, false); }
inline cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *box, cudaStream_t stream = nullptr) { return emu::copy_box(box, stream, true); }
inline cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent bytes) { return emu::fill_box(to, value, bytes, nullptr, false); }
inline cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent bytes, cudaStream_t stream = nullptr) {
    return emu::fill_box(to, value, bytes, stream, true);
}

#define EMU_ARRAY_COPIES(manner, stream, is_async, ...)                                                                              \
    inline cudaError_t cudaMemcpy2DToArray##manner(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, \
                                                   size_t height, __VA_ARGS__) {                                                     \
        const cudaExtent bytes{height ? width : 0, height, 1};                                                                       \
        return emu::copy_box(emu::in_array(to, x, y), emu::in_memory(from, pitch, height), bytes, kind, stream, is_async);           \
    }                                                                                                                                \
    inline cudaError_t cudaMemcpy2DFromArray##manner(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,             \
                                                     size_t width, size_t height, __VA_ARGS__) {                                     \
        const cudaExtent bytes{height ? width : 0, height, 1};                                                                       \
        return emu::copy_box(emu::in_memory(to, pitch, height), emu::in_array(from, x, y), bytes, kind, stream, is_async);           \
    }                                                                                                                                \
    inline cudaError_t cudaMemcpyToArray##manner(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes, __VA_ARGS__) {  \
        return emu::copy_box(emu::in_array(to, x, y), emu::in_memory(from, bytes, 1), {bytes, 0, 1}, kind, stream, is_async);        \
    }                                                                                                                                \
    inline cudaError_t cudaMemcpyFromArray##manner(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, __VA_ARGS__) { \
        return emu::copy_box(emu::in_memory(to, bytes, 1), emu::in_array(from, x, y), {bytes, 0, 1}, kind, stream, is_async);        \
    }
EMU_ARRAY_COPIES(, nullptr, false, cudaMemcpyKind kind)
EMU_ARRAY_COPIES(Async, stream, true, cudaMemcpyKind kind, cudaStream_t stream = nullptr)
#undef EMU_ARRAY_COPIES

inline cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x, size_t from_y,
                                            size_t width, size_t height, cudaMemcpyKind kind = cudaMemcpyDeviceToDevice) {
    return emu::copy_box(emu::in_array(to, to_x, to_y), emu::in_array(from, from_x, from_y), {height ? width : 0, height, 1}, kind, nullptr, false);
}
