// All memory that a kernel may touch, other than its stack, and how to find it by address.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <cstdint>
#include <vector>

namespace emu {

struct Context;
struct Shadow;

struct Region {
    char *start = nullptr;
    size_t bytes = 0;
    Space space = Space::device;
    bool is_freed = false;
    const char *name = nullptr;  // a variable's
    size_t element_bytes = 0;    // a variable's
    char *mapping = nullptr;     // with the guards. Null for memory that the program has registered
    size_t mapped_bytes = 0;
    size_t row = 0;              // the elements in a row, if it is a variable with two axes
    bool is_exposed = false;     // a variable whose device address the host has asked for
    bool is_closed = false;      // its pages trap: see apart.h
    uint64_t filler = ~0ULL;     // what each word of its pages held at first
    Shadow *shadow = nullptr;    // the sanitizer's
    Context *context = nullptr;  // that it belongs to. Null for shared memory, and for a variable's home: see variables.h
    cudaMemPool_t pool = nullptr;
    bool is_array = false;       // a CUDA array

    bool holds(const void *address, size_t size) const {
        const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
        return offset <= bytes && size <= bytes - offset;
    }
    // In host code, the name of a device variable gives an address that the device does not know.
    bool has_no_address() const { return name && space != Space::managed && !is_exposed; }
    bool is_for_host() const { return space == Space::pinned || space == Space::managed; }
    // Whether kernels of this context cannot reach it. They reach a variable only at its home.
    bool is_foreign_to(const Context &own) const { return context && (name || (context != &own && !is_open_to(own))) && !is_for_host(); }
    // Whether peer access, or its pool, opens it to another device.
    bool is_open_to(const Context &other) const;
};

// A region and its guards own whole granules of the address space. A table of two levels has the owners.
constexpr int granule_bits = 24, level_bits = 12;
constexpr uintptr_t level_mask = (1 << level_bits) - 1;
extern Region **owners[1 << level_bits];
extern std::vector<Region *> &registered;

EMU_INLINE Region *mapped_region_at(const void *address) {
    const uintptr_t granule = reinterpret_cast<uintptr_t>(address) >> granule_bits;
    Region **const level = owners[granule >> level_bits & level_mask];
    return level ? level[granule & level_mask] : nullptr;
}

// The region that the address is in or near, even if it has been freed. Null for all other memory.
EMU_INLINE Region *region_at(const void *address) {
    if (Region *const owner = mapped_region_at(address)) return owner;
    for (Region *const region : registered) {
        if (region->holds(address, 1)) return region;
    }
    return nullptr;
}

// For a thread without the lock: false if region_at would find nothing.
extern std::atomic<uintptr_t> registered_start, registered_end;
EMU_INLINE bool may_have_region(const void *address) {
    const uintptr_t number = reinterpret_cast<uintptr_t>(address);
    return mapped_region_at(address) || (number < registered_end && number >= registered_start);
}

// The memory ends just before pages that trap. Null if there is none left.
Region *map_region(size_t bytes, size_t alignment, Space space);
// If this is not set, new memory has every bit set. Any filler makes a NaN of a float and of a double.
extern uint64_t (*choose_filler)();

cudaError_t allocate_for(Context &context, void *pointer_to_pointer, size_t bytes, Space space);
// Does not wait. `call` is the name of the function that the program has called.
cudaError_t free_checked(void *pointer, const char *call, bool pinned);
size_t capacity();
void resize_dynamic_shared(size_t bytes);
void free_memory_of(const Context &context);
// Its addresses are kept from reuse for a while, so that a later access is found.
void release(Region &region);

}  // namespace emu
