#include "addresses.h"

#include <dlfcn.h>

#ifdef __ELF__
#include <link.h>
#endif

#include "../runtime/apart.h"
#include "../runtime/crash.h"
#include "../runtime/scheduler.h"
#include "checks.h"
#include "locals.h"

namespace emu {
namespace {

bool reference_is_due = false;
const Table *tables = nullptr;

enum class Segment { none, constant, writable };

// Literals, constant tables and virtual tables exist on the device too.
Segment segment_of(const char *address) {
#ifdef __ELF__
    struct Search {
        uintptr_t address;
        Segment found;
    } search{reinterpret_cast<uintptr_t>(address), Segment::none};
    const auto look = [](dl_phdr_info *binary, size_t, void *erased) {
        Search &search = *static_cast<Search *>(erased);
        for (int i = 0; i < binary->dlpi_phnum && search.found != Segment::constant; ++i) {
            const auto &header = binary->dlpi_phdr[i];
            if (search.address - binary->dlpi_addr - header.p_vaddr >= header.p_memsz) continue;
            if (header.p_type == PT_GNU_RELRO) search.found = Segment::constant;
            if (header.p_type == PT_LOAD) search.found = header.p_flags & PF_W ? Segment::writable : Segment::constant;
        }
        return int(search.found != Segment::none);
    };
    dl_iterate_phdr(look, &search);
    return search.found;
#else
    Dl_info binary;
    return dladdr(address, &binary) ? Segment::constant : Segment::none;
#endif
}

bool is_reference_to_variable(const char *address, size_t bytes) {
    if (bytes != sizeof(void *)) return false;
    const char *const target = *reinterpret_cast<const char *const *>(address);
    const Region *const region = region_at(target);
    return region && region->name && region->start == target;
}

bool is_built_in(const char *address) {
    const auto within = [&](const void *start, size_t bytes) { return size_t(address - static_cast<const char *>(start)) < bytes; };
    return within(&threadIdx, sizeof threadIdx) || within(&blockIdx, sizeof blockIdx) ||
           within(&blockDim, sizeof blockDim) || within(&gridDim, sizeof gridDim) ||
           within(&cursor, sizeof cursor);
}

bool is_in_table(const char *address) {
    const Table *table = tables;
    while (table && size_t(address - static_cast<const char *>(table->start)) >= table->bytes) table = table->next;
    return table;
}

// The parameter that is no device pointer, and the closest one below the address.
const Pointer *host_parameter(const char *address) {
    const Pointer *found = nullptr;
    for (const Pointer &pointer : kernel->pointers) {
        if (region_at(pointer.address) || pointer.address > address) continue;
        if (!found || pointer.address > found->address) found = &pointer;
    }
    return found;
}

std::string extent_of(const Region &region) {
    const Pointer label = label_of(region);
    if (region.row) return text("%s has %zu rows of %zu", label.name, region.bytes / label.element_bytes / region.row, region.row);
    if (label.name && label.element_bytes && label.address == region.start && region.bytes % label.element_bytes == 0) {
        return text("%s has %zu elements", label.name, region.bytes / label.element_bytes);
    }
    if (region.space == Space::shared) return text("the launch gives %zu bytes of it", region.bytes);
    const std::string start = text(", and %s points at byte %td", label.name ? label.name : "", label.address - region.start);
    return text("the allocation has %zu bytes", region.bytes) + (label.address == region.start ? "" : start);
}

}  // namespace

Table::Table(const void *start, size_t bytes) : start(start), bytes(bytes), next(tables) { tables = this; }

void expect_reference() { reference_is_due = kernel; }

void report_bad_address(Access access) {
    const Region &region = access.region;
    const std::string what = describe(access);
    withdraw(out_of_bounds);  // of its subscript, which says less
    if (region.is_freed) {
        report_and_exit("use-after-free", what + " is a use after free: it was freed at {other}", region.shadow->freed);
    }
    if (!kernel && !region.is_for_host()) {
        report_and_exit("device-pointer", "host code uses a device pointer: " + what + ". Copy the data to the host first");
    }
    if (kernel && region.is_foreign_to(running_module->context)) report_foreign(what, region);
    if (region.holds(access.address, access.bytes)) report_and_exit("out-of-bounds", what + ", which kernels can only read");
    const bool starts_inside = region.holds(access.address, 1);
    const std::string size = starts_inside ? text(", %zu bytes long,", access.bytes) : "";
    report_and_exit("out-of-bounds", what + size + " is out of bounds: " + extent_of(region));
}

void check_unknown(const char *address, size_t bytes, Kind kind) {
    const char *&known = harmless_slot(address);
    if (is_built_in(address)) return void(known = address);
    if (kind == Kind::read && is_in_table(address)) return;
    const Segment segment = segment_of(address);
    const Pointer *const parameter = host_parameter(address);
    if (kind == Kind::write && segment == Segment::writable && reference_is_due) return void(reference_is_due = false);
    if (kind == Kind::read && segment != Segment::none && !(parameter && parameter->address == address)) {
        if (segment == Segment::constant || is_reference_to_variable(address, bytes)) return void(known = address);
    }
    const std::string what = noun_of(kind);
    refuse_unset_pointer(address);
    if (is_on_a_stack(address)) report_and_exit(wrong_memory, what + " through a pointer to a local variable that is another thread's, or has ended");
    for (size_t element = 1; element <= 64 && !is_mapped(address); ++element) {
        const char *const meant = address - (element << 32);
        const Region *const region = region_at(meant);
        if (!region || meant >= region->start || region->start - meant > 1 << 20) continue;
        withdraw(out_of_bounds);
        report_and_exit("out-of-bounds", describe(Access{meant, bytes, *region_at(meant), kind}) +
                                             " is out of bounds; the index is unsigned, and has wrapped around below 0");
    }
    if (parameter && !parameter->address && !is_mapped(address)) {
        report_and_exit("out-of-bounds", what + " through " + parameter->name + ", which is a null pointer");
    }
    if (!is_mapped(address) && !(parameter && is_mapped(parameter->address))) {
        report_and_exit("out-of-bounds", what + text(" at address %p is out of bounds of all memory", address));
    }
    const std::string name = parameter && parameter->address ? std::string(" (") + parameter->name + ")" : "";
    report_and_exit("host-pointer", what + " through a host pointer" + name + ". A kernel needs memory from cudaMalloc");
}

void check_subscript(const void *check, const char *type, long long index) {
    if (!mark_reported(out_of_bounds, reinterpret_cast<uintptr_t>(check))) return;
    report({out_of_bounds, text("the subscript %lld is out of bounds of an array of type %s", index, type), trace_here()});
}

void check_slack(const Pointer &pointer) {
    const Region *const region = region_at(pointer.address);
    if (!region || !region->mapping || region->is_freed || region->is_foreign_to(running_module->context)) return;
    const auto is_changed = [&](const char &byte) { return byte != char(region->filler >> 8 * (reinterpret_cast<uintptr_t>(&byte) % 8)); };
    const auto past_line = [](const char *address) { return reinterpret_cast<uintptr_t>(address) % 256; };
    const char *const start = region->start, *const end = start + region->bytes;
    const bool is_before = std::any_of(start - std::min<size_t>(reinterpret_cast<uintptr_t>(start) % 4096, 256), start, is_changed);
    if (!is_before && !std::any_of(end, end + (256 - past_line(end)) % 256, is_changed)) return;
    if (!mark_reported(out_of_bounds, reinterpret_cast<uintptr_t>(region))) return;
    const std::string what = text("a write %s of %s in kernel '%s' is out of bounds. Its block was not watched; sanitize the whole "
                                  "run to learn the line", is_before ? "before the start" : "past the end", pointer.name, kernel->name);
    report({out_of_bounds, what, trace_here(), {}, 0, 0, false, ""});
}

void check_alignment(const void *pointer, size_t alignment, const char *type) {
    const char *const address = static_cast<const char *>(pointer);
    if (reinterpret_cast<uintptr_t>(address) % alignment == 0) return;
    refuse_unset_pointer(address);
    const Region *const region = region_at(address);
    const std::string place = region ? describe_place(*region, address) : "local or host memory";
    report_and_exit("misaligned", text("a misaligned %s at %s: its address must be a multiple of %zu", type,
                                       place.c_str(), alignment));
}

}  // namespace emu
