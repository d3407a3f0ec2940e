#include "pools.h"

#include <algorithm>
#include <map>
#include <set>

#include "contexts.h"
#include "device.h"
#include "memory.h"
#include "observer.h"
#include "streams.h"
#include "threads.h"

namespace emu {
namespace {

using Pool = CUmemPoolHandle_st;

struct DevicePools {
    Pool *by_default, *current;
};

auto &pools = *new std::set<Pool *>;
auto &pools_by_device = *new std::map<int, DevicePools>;

DevicePools &pools_of(int device) {
    DevicePools &own = pools_by_device[device];
    if (!own.by_default) pools.insert(own.by_default = own.current = new Pool{device});
    return own;
}

cudaError_t check_pool(Pool *pool) {
    return pools.count(pool) ? cudaSuccess : refuse(cudaErrorInvalidValue, "use-after-free", "use of a memory pool that was destroyed or never created");
}

bool is_device_location(const cudaMemLocation &location) { return location.type == cudaMemLocationTypeDevice && is_device(location.id); }

// Null for the attributes that are an int.
uint64_t *wide_attribute(Pool &pool, cudaMemPoolAttr attribute) {
    uint64_t *const fields[] = {&pool.release_threshold, &pool.used, &pool.most_reserved, &pool.used, &pool.most_used};
    return attribute < cudaMemPoolAttrReleaseThreshold ? nullptr : fields[attribute - cudaMemPoolAttrReleaseThreshold];
}

cudaError_t check_attribute(Pool *pool, cudaMemPoolAttr attribute, const void *value) {
    if (const cudaError_t error = check_pool(pool)) return error;
    return require(value && attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolAttrUsedMemHigh, cudaErrorInvalidValue);
}

cudaError_t open_for_memory(cudaStream_t handle, Stream *&stream) {
    if (const cudaError_t error = open_stream(handle, stream)) return error;
    if (stream->capture) lacks("captures of cudaMallocAsync and cudaFreeAsync");
    return cudaSuccess;
}

}  // namespace

cudaError_t allocate_in_stream(void *pointer_to_pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t handle) {
    const Call call;
    Stream *stream;
    if (const cudaError_t error = open_for_memory(handle, stream)) return error;
    if (!pool) pool = pools_of(stream->context.device).current;
    if (const cudaError_t error = check_pool(pool)) return error;
    if (pool->most_bytes && bytes > pool->most_bytes - pool->used) return record(cudaErrorMemoryAllocation);
    Context &context = pool->device == stream->context.device ? stream->context : primary_context(pool->device);
    if (const cudaError_t error = allocate_for(context, pointer_to_pointer, bytes, Space::device); error || !bytes) return error;
    Region &region = *region_at(*static_cast<void **>(pointer_to_pointer));
    region.pool = pool;
    pool->used += bytes;
    pool->most_used = std::max(pool->most_used, pool->used);
    pool->most_reserved = std::max(pool->most_reserved, pool->used);
    const Operation operation(*stream, "cudaMallocAsync");
    notify(&Observer::allocated_in_stream, region);
    return cudaSuccess;
}

}  // namespace emu

using namespace emu;

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t handle) {
    const Call call;
    Stream *stream;
    if (const cudaError_t error = open_for_memory(handle, stream)) return error;
    const Operation operation(*stream, "cudaFreeAsync");
    return free_checked(pointer, "cudaFreeAsync", false);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    const Call call;
    if (is_device(device)) *pool = pools_of(device).by_default;
    return require(is_device(device), cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    const Call call;
    if (is_device(device)) *pool = pools_of(device).current;
    return require(is_device(device), cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
    const Call call;
    if (const cudaError_t error = check_pool(pool)) return error;
    if (pool->device == device) pools_of(device).current = pool;
    return require(pool->device == device, cudaErrorInvalidValue);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    const Call call;
    if (!pool || !properties || properties->allocType != cudaMemAllocationTypePinned) return record(cudaErrorInvalidValue);
    if (properties->location.type == cudaMemLocationTypeHost) lacks("pools of the host's memory");
    if (!is_device_location(properties->location)) return record(cudaErrorInvalidValue);
    pools.insert(*pool = new Pool{properties->location.id, properties->maxSize});
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    const Call call;
    if (const cudaError_t error = check_pool(pool)) return error;
    DevicePools &own = pools_of(pool->device);
    if (pool == own.by_default) return record(cudaErrorInvalidValue);
    if (pool == own.current) own.current = own.by_default;
    pools.erase(pool);
    return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
    const Call call;
    return check_pool(pool);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    const Call call;
    if (const cudaError_t error = check_attribute(pool, attribute, value)) return error;
    const uint64_t *const wide = wide_attribute(*pool, attribute);
    wide ? memcpy(value, wide, sizeof *wide) : memcpy(value, &pool->reuse[attribute - 1], sizeof(int));
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    const Call call;
    if (const cudaError_t error = check_attribute(pool, attribute, value)) return error;
    uint64_t *const wide = wide_attribute(*pool, attribute);
    if (!wide) {
        pool->reuse[attribute - 1] = *static_cast<int *>(value);
    } else if (wide == &pool->release_threshold) {
        *wide = *static_cast<uint64_t *>(value);
    } else if (wide != &pool->used && *static_cast<uint64_t *>(value) == 0) {
        *wide = pool->used;  // a high-water mark can only be reset
    } else {
        return record(cudaErrorInvalidValue);
    }
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc *list, size_t count) {
    const Call call;
    if (const cudaError_t error = check_pool(pool)) return error;
    for (const cudaMemAccessDesc *each = list; each != list + count; ++each) {
        if (!is_device_location(each->location)) return record(cudaErrorInvalidValue);
        const unsigned peer = 1u << each->location.id;
        pool->peers = each->flags ? pool->peers | peer : pool->peers & ~peer;
    }
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags *flags, cudaMemPool_t pool, cudaMemLocation *location) {
    const Call call;
    if (const cudaError_t error = check_pool(pool)) return error;
    if (!is_device_location(*location)) return record(cudaErrorInvalidValue);
    const bool has_access = location->id == pool->device || pool->peers >> location->id & 1;
    *flags = has_access ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    return cudaSuccess;
}
