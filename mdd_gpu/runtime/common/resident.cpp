// The device's copies of a C program's arrays.
#include "resident.h"

#include <map>

#include "device_copy.h"

MDD_BEGIN_NAMESPACE
namespace {

void move(Handle to, size_t to_offset, Handle from, size_t from_offset, size_t bytes) {
    copy_within_device(c_context().stream, to, to_offset, from, from_offset, bytes);
}

// A stretch of host memory on the device. No two overlap.
struct Copy {
    Allocation memory;
    size_t written_from, written_to;
};
using Copies = std::map<const char *, Copy>;
Copies &copies = *new Copies;

// Memory of a size is often wanted again at once, and the driver is slow to give it.
std::vector<Allocation> &spare = *new std::vector<Allocation>;

Allocation take(size_t bytes) {
    const auto found = std::find_if(spare.begin(), spare.end(), [&](const Allocation &each) { return each.bytes == bytes; });
    if (found != spare.end()) {
        const Allocation memory = *found;
        spare.erase(found);
        return memory;
    }
    for (size_t freed = 0; freed < bytes && !spare.empty() && bytes > 1 << 20; spare.erase(spare.begin())) {
        freed += spare.front().bytes;
        c_context().pool.free_now(spare.front());
    }
    return c_context().pool.allocate_now("an array", bytes);
}

void put_back(const Allocation &memory) {
    spare.push_back(memory);
    if (spare.size() <= 16) return;
    c_context().pool.free_now(spare.front());
    spare.erase(spare.begin());
}

// The first that ends after this address.
Copies::iterator first_from(const char *host) {
    auto found = copies.upper_bound(host);
    if (found != copies.begin() && std::prev(found)->first + std::prev(found)->second.memory.bytes > host) --found;
    return found;
}

void mark_written(Copy &copy, size_t from, size_t to) {
    const bool is_first = copy.written_from == copy.written_to;
    if (from == to) return;
    copy.written_from = is_first ? from : std::min(copy.written_from, from);
    copy.written_to = is_first ? to : std::max(copy.written_to, to);
}

}  // namespace

// Copies that the stretch overlaps become one, so no byte is uploaded twice.
void reserve(const void *address, size_t bytes, Use use) {
    const char *const host = static_cast<const char *>(address);
    const auto first = first_from(host), last = copies.lower_bound(host + bytes);
    if (bytes == 0) return;
    const char *const start = first == last ? host : std::min(host, first->first);
    const char *const end = first == last
                                ? host + bytes
                                : std::max(host + bytes, std::prev(last)->first + std::prev(last)->second.memory.bytes);
    if (first != last && first->first == start && start + first->second.memory.bytes == end) return;
    Copy whole = {take(end - start), 0, 0};
    const char *done = start;
    const auto fill_up_to = [&](const char *place) {
        if (done == place || !use.reads) return;
        c_context().start_upload("an array", whole.memory.address, done - start, done, place - done);
    };
    for (auto each = first; each != last; ++each) {
        const auto &[place, part] = *each;
        fill_up_to(place);
        move(whole.memory.address, place - start, part.memory.address, 0, part.memory.bytes);
        mark_written(whole, place - start + part.written_from, place - start + part.written_to);
        put_back(part.memory);
        done = place + part.memory.bytes;
    }
    fill_up_to(end);
    c_context().wait();
    copies.erase(first, last);
    copies.emplace(start, whole);
}

// The copy itself will do for a routine that starts at its start. Otherwise that part is copied on the device.
Allocation borrow(const char *name, const void *address, size_t bytes, Use use) {
    if (bytes == 0) return {name, 0, nullptr};
    const char *const host = static_cast<const char *>(address);
    const auto &[start, copy] = *first_from(host);
    if (start == host && (copy.memory.bytes == bytes || !use.exchanges)) return {name, bytes, copy.memory.address};
    const Allocation part = take(bytes);
    if (use.reads) move(part.address, 0, copy.memory.address, host - start, bytes);
    return part;
}

void give_back(const void *address, Allocation memory, Use use) {
    if (memory.bytes == 0) return;
    const char *const host = static_cast<const char *>(address);
    auto &[start, copy] = *first_from(host);
    if (use.writes) mark_written(copy, host - start, host - start + memory.bytes);
    if (start == host && copy.memory.bytes == memory.bytes) {
        copy.memory.address = memory.address;
    } else if (memory.address != copy.memory.address) {
        if (use.writes) move(copy.memory.address, host - start, memory.address, 0, memory.bytes);
        put_back(memory);
    }
}

void evict() {
    for (const auto &[host, copy] : copies) {
        const size_t bytes = copy.written_to - copy.written_from;
        c_context().start_download("an array", const_cast<char *>(host) + copy.written_from, copy.memory.address,
                                   copy.written_from, bytes);
    }
    if (!copies.empty()) c_context().wait();
    for (const auto &each : std::exchange(copies, {})) put_back(each.second.memory);
}

bool is_resident(const void *address, size_t bytes) {
    const char *const host = static_cast<const char *>(address);
    return first_from(host) != copies.end() && first_from(host)->first < host + bytes;
}

bool copy_on_device(void *to, const void *from, size_t bytes) {
    if (bytes == 0 || !(is_resident(from, bytes) || is_resident(to, bytes))) return false;
    const Use reading = {true, false, false}, writing = {false, true, false};
    reserve(from, bytes, reading);
    reserve(to, bytes, writing);
    const auto source = first_from(static_cast<const char *>(from)), target = first_from(static_cast<char *>(to));
    const size_t offset = static_cast<char *>(to) - target->first;
    move(target->second.memory.address, offset, source->second.memory.address,
         static_cast<const char *>(from) - source->first, bytes);
    mark_written(target->second, offset, offset + bytes);
    return true;
}

MDD_END_NAMESPACE
