#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>

#include "apart.h"
#include "capture.h"
#include "contexts.h"
#include "crash.h"
#include "device.h"
#include "observer.h"
#include "pools.h"
#include "report.h"
#include "streams.h"
#include "threads.h"

namespace emu {

// Never destroyed, because destructors of the program's own globals may still free memory.
Region **owners[1 << level_bits];
std::vector<Region *> &registered = *new std::vector<Region *>;
std::atomic<uintptr_t> registered_start = UINTPTR_MAX, registered_end = 0;
uint64_t (*choose_filler)() = nullptr;

namespace {

constexpr size_t granule_bytes = size_t(1) << granule_bits;
constexpr size_t most_remembered = 8192;

auto &allocations = *new std::set<Region *>;
auto &remembered = *new std::deque<Region *>;  // freed, with their addresses kept from reuse
size_t bytes_in_use = 0;

size_t round_up(size_t number, size_t multiple) { return (number + multiple - 1) / multiple * multiple; }

void set_owner(const Region &region, Region *owner) {
    const uintptr_t start = reinterpret_cast<uintptr_t>(region.mapping);
    const uintptr_t end = (start + region.mapped_bytes) >> granule_bits;
    for (uintptr_t granule = (start + granule_bytes - 1) >> granule_bits; granule < end; ++granule) {
        Region **&level = owners[granule >> level_bits & level_mask];
        if (!level) level = new Region *[1 << level_bits]();
        level[granule & level_mask] = owner;
    }
}

void give_back(Region &region) {
    allocations.erase(&region);
    bytes_in_use -= region.bytes;
    if (region.space != Space::pinned) counters.device_bytes -= region.bytes;
    if (region.pool) region.pool->used -= region.bytes;
    release(region);
}

void unregister(Region *region) {
    notify(&Observer::freeing, *region);
    notify(&Observer::forgotten, *region);
    registered.erase(std::find(registered.begin(), registered.end(), region));
    delete region;
}

// Freeing waits for the device that has the memory.
cudaError_t wait_to_free(const void *pointer) {
    if (const cudaError_t error = check_unsafe_call()) return error;
    const Region *const region = region_at(pointer);
    return region && region->context ? wait_for(work_of(*region->context)) : cudaSuccess;
}

}  // namespace

cudaError_t free_checked(void *pointer, const char *call, bool pinned) {
    Region *const region = region_at(pointer);
    const auto wrong = [&](const char *code, const char *what) {
        return refuse(cudaErrorInvalidValue, code, text("%s of %s", call, what));
    };
    if (!pointer) return cudaSuccess;
    if (!region || !region->mapping) return wrong("invalid-free", "host memory that CUDA did not allocate");
    if (region->is_freed) return wrong("use-after-free", "memory that was freed before");
    if (region->name) return wrong("invalid-free", "a variable");
    if (region->start != pointer) return wrong("invalid-free", "an address that is not an allocation's start");
    if (pinned != (region->space == Space::pinned)) {
        return wrong("invalid-free", pinned ? "device memory; cudaFree frees it" : "pinned memory; cudaFreeHost frees it");
    }
    give_back(*region);
    return cudaSuccess;
}

bool Region::is_open_to(const Context &other) const {
    if (other.device == context->device || is_array) return false;
    return pool ? pool->peers >> other.device & 1 : other.peers >> context->device & 1;
}

Region *map_region(size_t bytes, size_t alignment, Space space) {
    static const size_t page = sysconf(_SC_PAGESIZE);
    const size_t usable = round_up(bytes, page), guard = 2 * granule_bytes + usable;
    void *const memory = mmap(nullptr, usable + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    char *const mapping = static_cast<char *>(memory);
    if (mprotect(mapping + guard, usable, PROT_READ | PROT_WRITE) != 0) {
        munmap(mapping, usable + 2 * guard);
        return nullptr;
    }
    Region *const region = new Region{mapping + guard + usable - round_up(bytes, alignment), bytes, space};
    region->mapping = mapping;
    region->mapped_bytes = usable + 2 * guard;
    if (choose_filler) region->filler = choose_filler();
    std::fill_n(reinterpret_cast<uint64_t *>(mapping + guard), usable / sizeof(uint64_t), region->filler);
    set_owner(*region, region);
    return region;
}

size_t capacity() { return size_t(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES) / 4 * 3; }

// CUDA aligns to 256 bytes. With MDD_EMULATOR_TIGHT it is 16, so that short overruns trap too.
cudaError_t allocate_for(Context &context, void *pointer_to_pointer, size_t bytes, Space space) {
    static const size_t alignment = getenv("MDD_EMULATOR_TIGHT") ? 16 : 256, total = capacity();
    if (!pointer_to_pointer) return record(cudaErrorInvalidValue);
    void *&pointer = *static_cast<void **>(pointer_to_pointer);
    pointer = nullptr;
    if (bytes == 0) return cudaSuccess;
    Region *const region = bytes <= total - bytes_in_use ? map_region(bytes, alignment, space) : nullptr;
    if (!region) return record(cudaErrorMemoryAllocation);
    region->context = &context;
    allocations.insert(region);
    bytes_in_use += bytes;
    if (space != Space::pinned) counters.device_bytes += bytes;
    if (space != Space::pinned) ++counters.device_allocations;
    counters.device_bytes_peak = std::max(counters.device_bytes_peak, counters.device_bytes);
    notify(&Observer::placed, *region);
    close_to_host(*region);
    pointer = region->start;
    return cudaSuccess;
}

cudaError_t allocate(void *pointer_to_pointer, size_t bytes, Space space) {
    const Call call;
    if (const cudaError_t error = check_unsafe_call()) return error;
    return allocate_for(current_context(), pointer_to_pointer, bytes, space);
}

// Work is done when it is queued, so none is under way. A captured graph's work would come later.
void forget_contents(void *device_memory) {
    const Lock lock;
    Region *const region = region_at(device_memory);
    if (!region || observers.empty() || is_capturing_any()) return;
    notify(&Observer::renewed, *region);
}

void free_memory_of(const Context &context) {
    for (Region *const region : std::vector(allocations.begin(), allocations.end())) {
        if (region->context == &context) give_back(*region);
    }
    for (Region *const region : std::vector(registered)) {
        if (region->context == &context) unregister(region);
    }
}

void release(Region &region) {
    notify(&Observer::freeing, region);
    region.is_freed = true;
    mmap(region.mapping, region.mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
    remembered.push_back(&region);
    if (remembered.size() <= most_remembered) return;
    set_owner(*remembered.front(), nullptr);
    munmap(remembered.front()->mapping, remembered.front()->mapped_bytes);
    notify(&Observer::forgotten, *remembered.front());
    delete remembered.front();
    remembered.pop_front();
}

}  // namespace emu

using namespace emu;

cudaError_t cudaFree(void *pointer) {
    const Call call;
    if (const cudaError_t error = wait_to_free(pointer)) return error;
    return free_checked(pointer, "cudaFree", false);
}

cudaError_t cudaFreeHost(void *pointer) {
    const Call call;
    if (const cudaError_t error = wait_to_free(pointer)) return error;
    return free_checked(pointer, "cudaFreeHost", true);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned) {
    const Call call;
    if (const cudaError_t error = check_unsafe_call()) return error;
    char *const start = static_cast<char *>(pointer);
    for (const Region *other : registered) {
        if (start < other->start + other->bytes && other->start < start + bytes) {
            return record(cudaErrorHostMemoryAlreadyRegistered);
        }
    }
    if (!pointer || bytes == 0 || region_at(pointer)) return record(cudaErrorInvalidValue);
    registered.push_back(new Region{start, bytes, Space::pinned});
    registered.back()->context = &current_context();
    registered_start = std::min(registered_start.load(), reinterpret_cast<uintptr_t>(start));
    registered_end = std::max(registered_end.load(), reinterpret_cast<uintptr_t>(start + bytes));
    notify(&Observer::placed, *registered.back());
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer) {
    const Call call;
    if (const cudaError_t error = wait_to_free(pointer)) return error;
    Region *const region = region_at(pointer);
    if (!region || region->mapping || region->start != pointer) return record(cudaErrorHostMemoryNotRegistered);
    unregister(region);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    const Call call;
    *total = capacity();
    *free = *total - bytes_in_use;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    const Call call;
    const Region *const region = region_at(pointer);
    void *const address = const_cast<void *>(pointer);
    const int device = region && region->context ? region->context->device : 0;
    if (!region || region->is_freed || !region->holds(pointer, 1)) {
        *attributes = {cudaMemoryTypeUnregistered, -2, nullptr, address};
    } else if (region->is_for_host()) {
        *attributes = {region->space == Space::pinned ? cudaMemoryTypeHost : cudaMemoryTypeManaged, device, address, address};
    } else {
        *attributes = {cudaMemoryTypeDevice, device, address, nullptr};
    }
    return cudaSuccess;
}
