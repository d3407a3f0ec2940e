// Allocating, copying and filling.
#pragma once

enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault,
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly,
    cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation,
    cudaMemAdviseSetAccessedBy,
    cudaMemAdviseUnsetAccessedBy,
};
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };

struct cudaMemLocation {
    cudaMemLocationType type;
    int id;
};

struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};

constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2;
constexpr unsigned cudaHostAllocWriteCombined = 4, cudaMemAttachGlobal = 1, cudaMemAttachHost = 2, cudaMemAttachSingle = 4;
constexpr unsigned cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1, cudaHostRegisterMapped = 2;
constexpr int cudaCpuDeviceId = -1;

namespace emu {

enum class Space { device, managed, pinned, constant, shared };

// Planes of rows of `width` bytes. A plain copy is one row.
struct Rows {
    size_t width, height = 1, to_pitch = width, from_pitch = width;
    size_t depth = 1, to_slice = 0, from_slice = 0;
};

cudaError_t allocate(void *pointer_to_pointer, size_t bytes, Space space);
// `symbol` is the end, if any, that the program has named as a symbol.
cudaError_t copy(void *to, const void *from, Rows rows, cudaMemcpyKind kind, cudaStream_t stream, bool is_async,
                 const void *symbol = nullptr);
cudaError_t copy_between(void *to, int to_device, const void *from, int from_device, size_t bytes, cudaStream_t stream, bool is_async);
// Writes what the library call `name` has computed on the host, as its kernel would: with no transfer and no wait.
cudaError_t deliver(void *to, const void *result, size_t bytes, cudaStream_t stream, const char *name);
// Repeats the lowest `value_bytes` of the value.
cudaError_t fill(void *to, unsigned value, Rows rows, cudaStream_t stream, bool is_async, size_t value_bytes = 1);
// Where the current device has this __device__, __constant__ or __managed__ variable. Null, with the error recorded, if it is none.
char *find_symbol(const void *address, bool expose = false);
// For the runtime of generated code: memory that its pool hands out again, and its host buffers.
#define MDD_EMULATOR
void forget_contents(void *device_memory);
void *new_host_buffer(const char *name, size_t bytes, size_t element_bytes);
void delete_host_buffer(void *start);
// Precedes an argument of a copy that names a variable: the bytes from there to the variable's end.
void note_extent(const volatile void *address, size_t bytes);

}  // namespace emu

cudaError_t cudaFree(void *pointer);
cudaError_t cudaFreeHost(void *pointer);
cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *pointer);
cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer);

template <typename T>
cudaError_t cudaMalloc(T **pointer, size_t bytes) { return emu::allocate(pointer, bytes, emu::Space::device); }

template <typename T>
cudaError_t cudaMallocPitch(T **pointer, size_t *pitch, size_t width, size_t height) {
    *pitch = (width + 511) / 512 * 512;
    return cudaMalloc(pointer, *pitch * height);
}

template <typename T>
cudaError_t cudaMallocManaged(T **pointer, size_t bytes, unsigned = cudaMemAttachGlobal) {
    return emu::allocate(pointer, bytes, emu::Space::managed);
}

template <typename T>
cudaError_t cudaHostAlloc(T **pointer, size_t bytes, unsigned) {
    return emu::allocate(pointer, bytes, emu::Space::pinned);
}

template <typename T>
cudaError_t cudaMallocHost(T **pointer, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc(pointer, bytes, flags);
}
inline cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

template <typename T>
cudaError_t cudaHostGetDevicePointer(T **device, void *host, unsigned) {
    cudaPointerAttributes found;
    cudaPointerGetAttributes(&found, host);
    *device = static_cast<T *>(found.devicePointer);
    return emu::require(found.type == cudaMemoryTypeHost, cudaErrorInvalidValue);
}

// Hints, which change only a GPU's speed. CUDA 13 takes a location where earlier releases took a number.
inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, int, cudaStream_t = nullptr) { return cudaSuccess; }
inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation, unsigned, cudaStream_t = nullptr) {
    return cudaSuccess;
}
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t, const void *, size_t = 0, unsigned = cudaMemAttachSingle) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, cudaMemLocation) { return cudaSuccess; }

inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return emu::copy(to, from, {bytes}, kind, nullptr, false);
}
inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream = nullptr) {
    return emu::copy(to, from, {bytes}, kind, stream, true);
}
inline cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    return emu::copy_between(to, to_device, from, from_device, bytes, nullptr, false);
}
inline cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                       cudaStream_t stream = nullptr) {
    return emu::copy_between(to, to_device, from, from_device, bytes, stream, true);
}
inline cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                                size_t height, cudaMemcpyKind kind) {
    return emu::copy(to, from, {width, height, to_pitch, from_pitch}, kind, nullptr, false);
}
inline cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                                     size_t height, cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
    return emu::copy(to, from, {width, height, to_pitch, from_pitch}, kind, stream, true);
}

inline cudaError_t cudaMemset(void *to, int value, size_t bytes) {
    return emu::fill(to, value, {bytes}, nullptr, false);
}
inline cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream = nullptr) {
    return emu::fill(to, value, {bytes}, stream, true);
}
inline cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    return emu::fill(to, value, {width, height, pitch}, nullptr, false);
}
inline cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream = nullptr) {
    return emu::fill(to, value, {width, height, pitch}, stream, true);
}
