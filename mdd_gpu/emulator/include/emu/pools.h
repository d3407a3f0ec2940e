// Pools for memory that is allocated and freed in a stream's order. The emulator's keep nothing: what is freed is gone.
#pragma once

using cudaMemPool_t = struct CUmemPoolHandle_st *;

enum cudaMemPoolAttr {
    cudaMemPoolReuseFollowEventDependencies = 1,
    cudaMemPoolReuseAllowOpportunistic,
    cudaMemPoolReuseAllowInternalDependencies,
    cudaMemPoolAttrReleaseThreshold,
    cudaMemPoolAttrReservedMemCurrent,
    cudaMemPoolAttrReservedMemHigh,
    cudaMemPoolAttrUsedMemCurrent,
    cudaMemPoolAttrUsedMemHigh,
};
enum cudaMemAllocationType { cudaMemAllocationTypeInvalid, cudaMemAllocationTypePinned };
enum cudaMemAllocationHandleType { cudaMemHandleTypeNone };
enum cudaMemAccessFlags { cudaMemAccessFlagsProtNone = 0, cudaMemAccessFlagsProtReadWrite = 3 };

struct cudaMemPoolProps {
    cudaMemAllocationType allocType;
    cudaMemAllocationHandleType handleTypes;
    cudaMemLocation location;
    void *win32SecurityAttributes;
    size_t maxSize;
};

struct cudaMemAccessDesc {
    cudaMemLocation location;
    cudaMemAccessFlags flags;
};

EMU_EXTRA cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device);
EMU_EXTRA cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device);
EMU_EXTRA cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool);
EMU_EXTRA cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties);
EMU_EXTRA cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
EMU_EXTRA cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes);
EMU_EXTRA cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value);
EMU_EXTRA cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value);
EMU_EXTRA cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc *list, size_t count);
EMU_EXTRA cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags *flags, cudaMemPool_t pool, cudaMemLocation *location);
EMU_EXTRA cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream);

namespace emu {
// With no `pool`, from the current one of the stream's device.
EMU_EXTRA cudaError_t allocate_in_stream(void *pointer_to_pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
}  // namespace emu

template <typename T>
cudaError_t cudaMallocAsync(T **pointer, size_t bytes, cudaStream_t stream) { return emu::allocate_in_stream(pointer, bytes, nullptr, stream); }

template <typename T>
cudaError_t cudaMallocFromPoolAsync(T **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return pool ? emu::allocate_in_stream(pointer, bytes, pool, stream) : emu::record(cudaErrorInvalidValue);
}

template <typename T>
cudaError_t cudaMallocAsync(T **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync(pointer, bytes, pool, stream);
}
