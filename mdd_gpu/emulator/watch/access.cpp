#include "access.h"

#include <algorithm>
#include <unordered_map>

#include "../runtime/crash.h"
#include "../runtime/scheduler.h"

namespace emu {

std::vector<Site> &sites = *new std::vector<Site>(1);

namespace {

constexpr unsigned most_depth = 15;  // deeper calls count as one site, which bounds the sites of a recursion

// For each thread, the values of `calls` to go back to.
uint64_t outer_calls[most_depth][max_threads];
unsigned depths[max_threads];

struct Recent {
    uint64_t key;
    unsigned site;
} recent[1024];

auto &numbers = *new std::unordered_map<uint64_t, unsigned>;

uint64_t mix(uint64_t hash, const void *address) {
    hash = (hash ^ reinterpret_cast<uintptr_t>(address)) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

__attribute__((noinline)) unsigned look_up(uint64_t key, Kind kind) {
    unsigned &number = numbers[key];
    if (number) return number;
    if (sites.size() >> site_bits) report_and_exit("unsupported", "the kernels have too many call paths to watch");
    sites.push_back({trace_here(), kind});
    return number = sites.size() - 1;
}

}  // namespace

const char *words_for(Space space) {
    const char *const words[] = {"global memory", "managed memory", "pinned memory", "constant memory", "shared memory"};
    return words[int(space)];
}

// The outermost caller is left out. It is the scheduler, whose loop the compiler may have unrolled.
unsigned enter_function(const void *caller) {
    const unsigned self = cursor.current, depth = depths[self]++;
    if (depth == 0 || depth >= most_depth) return depth;
    outer_calls[depth][self] = calls[self];
    calls[self] = mix(calls[self], caller);
    return depth;
}

void leave_function() {
    const unsigned self = cursor.current, depth = --depths[self];
    if (depth > 0 && depth < most_depth) calls[self] = outer_calls[depth][self];
}

void park_calls(Parked &parked) {
    const unsigned deepest = std::min(*std::max_element(depths, depths + cursor.count), most_depth);
    for (unsigned depth = 1; depth < deepest; ++depth) parked.keep(outer_calls[depth], cursor.count);
    parked.keep(depths, cursor.count);
    std::fill_n(depths, cursor.count, 0);
}

EMU_HOT unsigned site_at(const void *instruction, Kind kind) {
    const uint64_t key = mix(calls[cursor.current] + (uint64_t(kind) << 60), instruction);
    Recent &slot = recent[key >> 54];
    if (slot.key != key) slot = {key, look_up(key, kind)};
    return slot.site;
}

const char *noun_of(Kind kind) {
    return kind == Kind::read ? "a read" : kind == Kind::write ? "a write" : "an atomic operation";
}

Pointer label_of(const Region &region) {
    Pointer label(region.name, region.start);
    label.element_bytes = region.element_bytes;
    if (region.name || !kernel) return label;
    for (const Pointer &pointer : kernel->pointers) {
        if (region_at(pointer.address) != &region) continue;
        // Two parameters that point into one allocation leave open which of them was used.
        if (label.name) return Pointer(nullptr, region.start);
        label = pointer;
    }
    return label;
}

std::string describe_place(const Region &region, const char *address) {
    const Pointer label = label_of(region);
    const ptrdiff_t offset = address - label.address, element = label.element_bytes;
    if (!label.name) return text("byte %td of %s", offset, region.is_array ? "a CUDA array" : words_for(region.space));
    if (!element && region.name) return text("byte %td of %s", offset, label.name);
    if (!element || offset % element) return text("byte %td of %s (%s)", offset, label.name, words_for(region.space));
    if (offset == 0 && region.name && region.bytes == label.element_bytes) {
        return text("%s (%s)", label.name, words_for(region.space));
    }
    if (const ptrdiff_t row = region.row; row && offset >= 0) {
        return text("%s[%td][%td] (%s)", label.name, offset / element / row, offset / element % row, words_for(region.space));
    }
    return text("%s[%td] (%s)", label.name, offset / element, words_for(region.space));
}

std::string describe(const Access &access) {
    const char *const link = access.kind == Kind::read ? " of " : access.kind == Kind::write ? " to " : " on ";
    return noun_of(access.kind) + (link + describe_place(access.region, access.address));
}

}  // namespace emu
