// Allocating, copying and filling, and what a pointer points to. A CUdeviceptr is passed as a pointer is.
#include "../runtime/memory.h"

#include "calls.h"

namespace emu::driver {
namespace {

enum class PointerAttribute { context = 1, memory_type, device_pointer, host_pointer, is_managed = 8, device = 9, start = 11, bytes };
constexpr unsigned host_memory = 1, device_memory = 2;

// Null unless CUDA has allocated or registered it.
const Region *allocation_at(const void *pointer) {
    const Region *const region = region_at(pointer);
    return region && region->context && !region->is_freed && region->holds(pointer, 1) ? region : nullptr;
}

template <typename T>
Result fill_with(T value, void *to, size_t count, cudaStream_t stream, bool is_async)
    EMU_IN_CONTEXT(fill(to, value, {count * sizeof(T)}, stream, is_async, sizeof(T)))

// CUDA_MEMCPY3D, of which only copies within linear device memory are taken.
struct BoxCopy {
    struct End {
        size_t x, y, z, level;
        unsigned memory_type;
        void *host;
        char *device;
        void *array, *reserved;
        size_t pitch, height;

        char *plane(size_t number) const { return device + ((z + number) * height + y) * pitch + x; }
    } from, to;
    size_t width, height, depth;
};

}  // namespace

extern "C" {

Result cuMemAlloc_v2(void **pointer, size_t bytes) EMU_IN_CONTEXT(bytes ? cudaMalloc(pointer, bytes) : invalid_value)
Result cuMemAllocManaged(void **pointer, size_t bytes, unsigned) EMU_IN_CONTEXT(bytes ? cudaMallocManaged(pointer, bytes) : invalid_value)
Result cuMemFree_v2(void *pointer) EMU_IN_CONTEXT(cudaFree(pointer))
Result cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) EMU_IN_CONTEXT(cudaHostAlloc(pointer, bytes, flags))
Result cuMemFreeHost(void *pointer) EMU_IN_CONTEXT(cudaFreeHost(pointer))
Result cuMemGetInfo_v2(size_t *free, size_t *total) EMU_IN_CONTEXT(cudaMemGetInfo(free, total))

#define EMU_COPIES(name, async_name, kind)                                                              \
    Result name(void *to, const void *from, size_t bytes) EMU_IN_CONTEXT(cudaMemcpy(to, from, bytes, kind)) \
    Result async_name(void *to, const void *from, size_t bytes, cudaStream_t stream) EMU_IN_CONTEXT(cudaMemcpyAsync(to, from, bytes, kind, stream))
EMU_COPIES(cuMemcpy, cuMemcpyAsync, cudaMemcpyDefault)
EMU_COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, cudaMemcpyHostToDevice)
EMU_COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, cudaMemcpyDeviceToHost)
EMU_COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, cudaMemcpyDeviceToDevice)

Result cuMemcpy3DAsync_v2(const BoxCopy *box, cudaStream_t stream) {
    EMU_REQUIRE_CONTEXT;
    const auto &[from, to, width, height, depth] = *box;
    if (from.memory_type != device_memory || to.memory_type != device_memory) return invalid_value;
    Result result = cudaSuccess;
    for (size_t plane = 0; plane < depth && !result; ++plane) {
        result = cudaMemcpy2DAsync(to.plane(plane), to.pitch, from.plane(plane), from.pitch, width, height, cudaMemcpyDeviceToDevice, stream);
    }
    return result;
}

Result cuMemcpyPeer(void *to, Context *, const void *from, Context *, size_t bytes) { return cuMemcpyDtoD_v2(to, from, bytes); }

Result cuMemcpyPeerAsync(void *to, Context *, const void *from, Context *, size_t bytes, cudaStream_t stream) {
    return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

#define EMU_FILLS(bits)                                                                                                          \
    Result cuMemsetD##bits##_v2(void *to, uint##bits##_t value, size_t count) { return fill_with(value, to, count, nullptr, false); } \
    Result cuMemsetD##bits##Async(void *to, uint##bits##_t value, size_t count, cudaStream_t stream) {                           \
        return fill_with(value, to, count, stream, true);                                                                        \
    }
EMU_FILLS(8)
EMU_FILLS(16)
EMU_FILLS(32)

Result cuMemGetAddressRange_v2(void **start, size_t *bytes, const void *pointer) {
    EMU_REQUIRE_CONTEXT;
    const Region *const region = allocation_at(pointer);
    if (!region) return not_found;
    give(start, region->start);
    return give(bytes, region->bytes);
}

Result cuPointerGetAttribute(void *result, PointerAttribute attribute, void *pointer) {
    EMU_REQUIRE(attribute == PointerAttribute::device_pointer ? check_context() : check_started());
    const Region *const region = allocation_at(pointer);
    if (!region || !result) return invalid_value;
    const auto answer = [&](auto value) { return give(static_cast<decltype(value) *>(result), value); };
    switch (attribute) {
    case PointerAttribute::context: return answer(region->context);
    case PointerAttribute::memory_type: return answer(region->space == Space::pinned ? host_memory : device_memory);
    case PointerAttribute::device_pointer: return region->is_for_host() || region->context == &current_context() ? answer(pointer) : invalid_value;
    case PointerAttribute::host_pointer: return region->is_for_host() ? answer(pointer) : invalid_value;
    case PointerAttribute::is_managed: return answer(unsigned(region->space == Space::managed));
    case PointerAttribute::device: return answer(region->context->device);
    case PointerAttribute::start: return answer(region->start);
    case PointerAttribute::bytes: return answer(region->bytes);
    }
    return cudaErrorNotSupported;
}

}  // extern "C"

}  // namespace emu::driver
