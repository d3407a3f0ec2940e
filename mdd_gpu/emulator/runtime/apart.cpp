#include "apart.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "contexts.h"
#include "crash.h"
#include "observer.h"
#include "scheduler.h"
#include "threads.h"

namespace emu {

const bool guards_host_code = getenv("MDD_EMULATOR_APART");

namespace {

const uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
auto &opened_regions = *new std::vector<Region *>;

// The n-th pointer of a kernel is hidden in the middle of the n-th slot.
constexpr size_t slot_bytes = size_t(1) << 30, slot_count = 16;
char *slots = nullptr;

void open_region(Region *region) {
    if (!region || !region->is_closed || region->is_freed || region->is_foreign_to(running_module->context)) return;
    protect(region->start, region->bytes, PROT_READ | PROT_WRITE);
    region->is_closed = false;
    opened_regions.push_back(region);
}

bool is_foreign(const Pointer &pointer) {
    if (const Region *const region = region_at(pointer.address)) return region->is_foreign_to(running_module->context);
    return pointer.address && !pointer.is_function && is_mapped(pointer.address);
}

// A thread that traps while another runs a kernel waits here until that has ended.
bool explain_fault(const char *address, bool is_write) {
    if (take_turn()) return true;  // it tries again, for an earlier block may have opened the page
    const Lock lock;
    const char *const access = is_write ? "a write" : "a read";
    Region *const region = region_at(address);
    if (kernel && region && region->is_closed && !region->is_freed) {
        if (region->is_foreign_to(running_module->context)) report_foreign(access, *region);
        return open_region(region), true;
    }
    if (const size_t slot = size_t(address - slots) / slot_bytes; kernel && slots && slot < slot_count) {
        const Pointer &pointer = kernel->pointers.first[slot];
        if (const Region *const meant = region_at(pointer.address)) report_foreign(text("%s through %s", access, pointer.name), *meant);
        report_and_exit("host-pointer", text("%s through a host pointer (%s). A kernel needs memory from cudaMalloc", access, pointer.name));
    }
    for (Observer *const observer : observers) {
        if (observer->trapped(address, is_write)) return true;
    }
    if (!kernel && region && !region->is_for_host() && !region->is_freed) {
        report_and_exit("device-pointer", "host code uses a device pointer. Copy the data to the host first");
    }
    return false;
}

const bool explains_faults = (on_fault = explain_fault);

}  // namespace

void protect(const void *address, size_t bytes, int protection) {
    const uintptr_t start = reinterpret_cast<uintptr_t>(address), first_page = start / page_bytes * page_bytes;
    mprotect(reinterpret_cast<void *>(first_page), start + bytes - first_page, protection);
}

bool is_mapped(const void *address) {
    return msync(reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(address) / page_bytes * page_bytes), 1, MS_ASYNC) == 0;
}

void close_to_host(Region &region) {
    if (!guards_host_code || region.is_for_host() || region.space == Space::shared) return;
    protect(region.start, region.bytes, PROT_NONE);
    region.is_closed = true;
}

// What the kernel reaches in other ways is opened when it traps.
void open_for_launch(const Kernel &called) {
    for (const Pointer &pointer : called.pointers) open_region(region_at(pointer.address));
}

void close_after_launch() {
    for (Region *const region : opened_regions) close_to_host(*region);
    opened_regions.clear();
}

Opened::Opened(Region *region, const void *address, size_t bytes) {
    if (!region || !region->is_closed) return;
    protect(address_ = const_cast<char *>(static_cast<const char *>(address)), bytes_ = bytes, PROT_READ | PROT_WRITE);
}

Opened::~Opened() {
    if (address_) protect(address_, bytes_, PROT_NONE);
}

Arguments::Arguments(const Code &code) : pieces_(code.body_bytes / sizeof(Piece) + 1) { memcpy(data(), code.body, code.body_bytes); }

bool has_foreign_pointers(const Kernel &called) { return std::any_of(called.pointers.begin(), called.pointers.end(), is_foreign); }

void hide_foreign_pointers(const Kernel &called, Arguments &arguments, size_t bytes) {
    if (!slots) {
        void *const reserved = mmap(nullptr, slot_count * slot_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
        if (reserved == MAP_FAILED) return;
        slots = static_cast<char *>(reserved);
    }
    const char **const words = static_cast<const char **>(arguments.data());
    for (size_t slot = 0; slot < std::min(called.pointers.count, slot_count); ++slot) {
        const Pointer &pointer = called.pointers.first[slot];
        const char *const hidden = slots + slot * slot_bytes + slot_bytes / 2;
        if (is_foreign(pointer)) std::replace(words, words + bytes / sizeof *words, pointer.address, hidden);
    }
}

void report_foreign(const std::string &access, const Region &region) {
    const Context &own = running_module->context;
    if (region.context == &own) {
        report_and_exit("unsupported", text("%s through an address of %s that was kept in device memory. Beyond the first device's "
                                            "program, the emulator takes such an address only as a kernel's argument", access.c_str(), region.name));
    }
    report_and_exit("wrong-device", text("%s is in the memory of %s, and the kernel runs on %s. Copy the data there first, or enable peer access", access.c_str(),
                                         describe_other(*region.context, own).c_str(), describe(own).c_str()));
}

}  // namespace emu
