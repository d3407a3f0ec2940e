// The device's copies of a C program's arrays.
#include "resident.h"

#include <map>

#include "device_copy.h"

MDD_BEGIN_NAMESPACE
namespace {

void move(Handle to, size_t to_offset, Handle from, size_t from_offset, size_t bytes) {
    copy_within_device(c_context().stream, to, to_offset, from, from_offset, bytes);
}

// Device memory for a piece of the host's. No two overlap.
struct Copy {
    Allocation memory;
    size_t least_fetch = 0;  // grows, so that a host which asks for one element after another waits only a few times
};
using Copies = std::map<char *, Copy>;
Copies &copies = *new Copies;
size_t bytes_in_copies = 0;

// The bytes whose latest values the device has, and those of them that the host lacks.
ByteRanges &on_device = *new ByteRanges, &only_on_device = *new ByteRanges;
constexpr size_t most_holes = 16;  // in a copy; each takes an upload of its own

auto &skipped = *new std::map<std::pair<char *, size_t>, size_t>;  // by an array's start and size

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

Piece piece_of(const Copies::value_type &copy) { return {copy.first, copy.second.memory.bytes}; }

// The first that ends after this address.
Copies::iterator first_from(char *host) {
    auto found = copies.upper_bound(host);
    if (found != copies.begin() && piece_of(*std::prev(found)).end() > host) --found;
    return found;
}

Copies::iterator drop(Copies::iterator copy) {
    on_device.remove(piece_of(*copy));
    bytes_in_copies -= copy->second.memory.bytes;
    put_back(copy->second.memory);
    return copies.erase(copy);
}

// Returns whether there is something to wait for.
bool start_fetching(const Copies::value_type &copy, const Piece &wanted) {
    const std::vector<Piece> parts = only_on_device.within(common_part(piece_of(copy), wanted));
    for (const Piece &part : parts) {
        c_context().start_download("an array", part.start, copy.second.memory.address, part.start - copy.first, part.bytes);
        only_on_device.remove(part);
    }
    return !parts.empty();
}

Piece used_part(const Piece &array, Use use) {
    const auto found = skipped.find({array.start, array.bytes});
    const size_t unused = found != skipped.end() && use.reads ? found->second : 0;
    return {array.start + unused, array.bytes - unused};
}

// Copies that the piece overlaps become one, so no byte is uploaded twice.
Copies::iterator copy_around(const Piece &piece) {
    const auto first = first_from(piece.start), last = copies.lower_bound(piece.end());
    char *const start = first == last ? piece.start : std::min(piece.start, first->first);
    char *const end = first == last ? piece.end() : std::max(piece.end(), piece_of(*std::prev(last)).end());
    if (first != last && first->first == start && piece_of(*first).end() == end) return first;
    const Allocation whole = take(end - start);
    for (auto each = first; each != last; ++each) {
        for (const Piece &part : on_device.within(piece_of(*each))) {
            move(whole.address, part.start - start, each->second.memory.address, part.start - each->first, part.bytes);
        }
        bytes_in_copies -= each->second.memory.bytes;
        put_back(each->second.memory);
    }
    copies.erase(first, last);
    bytes_in_copies += whole.bytes;
    return copies.emplace(start, Copy{whole}).first;
}

void mark_written(Copy &copy, const Piece &piece) {
    on_device.add(piece);
    only_on_device.add(piece);
    copy.least_fetch = 0;
}

}  // namespace

void reserve(const void *host, size_t bytes, Use use) {
    if (bytes == 0) return;
    const Piece array = piece_at(host, bytes), used = used_part(array, use);
    const auto &[start, copy] = *copy_around(array);
    const std::vector<Piece> gaps = use.reads ? on_device.missing(used) : std::vector<Piece>();
    for (const Piece &gap : gaps) {
        c_context().start_upload("an array", copy.memory.address, gap.start - start, gap.start, gap.bytes);
        on_device.add(gap);
    }
    if (!gaps.empty()) c_context().wait();
}

// The copy itself will do for a routine that starts at its start. Otherwise that part is copied on the device.
Allocation borrow(const char *name, const void *host, size_t bytes, Use use) {
    if (bytes == 0) return {name, 0, nullptr};
    const Piece array = piece_at(host, bytes), used = used_part(array, use);
    const auto &[start, copy] = *first_from(array.start);
    if (start == host && (copy.memory.bytes == bytes || !use.exchanges)) return {name, bytes, copy.memory.address};
    const Allocation part = take(bytes);
    if (use.reads) move(part.address, used.start - array.start, copy.memory.address, used.start - start, used.bytes);
    return part;
}

void give_back(const void *host, Allocation memory, Use use) {
    if (memory.bytes == 0) return;
    const Piece array = piece_at(host, memory.bytes), used = used_part(array, use);
    auto &[start, copy] = *first_from(array.start);
    if (use.writes) mark_written(copy, used);
    if (start == host && copy.memory.bytes == memory.bytes) {
        copy.memory.address = memory.address;
    } else if (memory.address != copy.memory.address) {
        if (use.writes) move(copy.memory.address, used.start - start, memory.address, used.start - array.start, used.bytes);
        put_back(memory);
    }
}

void evict() {
    for (const auto &copy : copies) start_fetching(copy, piece_of(copy));
    if (!copies.empty()) c_context().wait();
    while (!copies.empty()) drop(copies.begin());
}

void fetch(const Piece &piece) {
    bool must_wait = false;
    for (auto each = first_from(piece.start); each != copies.end() && each->first < piece.end(); ++each) {
        const Piece wanted = common_part(piece_of(*each), piece);
        if (only_on_device.within(wanted).empty()) continue;
        size_t &least = each->second.least_fetch;
        const size_t before = std::min<size_t>(least, wanted.start - each->first);
        must_wait |= start_fetching(*each, {wanted.start - before, before + wanted.bytes + least});
        least = std::min(2 * least + wanted.bytes, each->second.memory.bytes);
    }
    if (must_wait) c_context().wait();
}

void outdate(const Piece &piece) {
    on_device.remove(piece);
    only_on_device.remove(piece);
    for (auto each = first_from(piece.start); each != copies.end() && each->first < piece.end();) {
        const size_t parts = on_device.within(piece_of(*each)).size();
        if (parts > most_holes && start_fetching(*each, piece_of(*each))) c_context().wait();
        each = parts == 0 || parts > most_holes ? drop(each) : std::next(each);
    }
}

bool is_resident(const void *host, size_t bytes) { return !on_device.within(piece_at(host, bytes)).empty(); }

Presence presence_of(const Piece &piece) { return {on_device.bytes_within(piece), only_on_device.bytes_within(piece)}; }

size_t resident_bytes() { return bytes_in_copies; }

void skip_start(const Piece &array, size_t bytes) {
    size_t &least = skipped.try_emplace({array.start, array.bytes}, bytes).first->second;
    least = std::min(least, bytes);
}

void skip_nothing() { skipped.clear(); }

bool copy_on_device(void *to, const void *from, size_t bytes) {
    if (bytes == 0 || !(is_resident(from, bytes) || is_resident(to, bytes))) return false;
    const Piece source = piece_at(from, bytes), target = piece_at(to, bytes);
    reserve(from, bytes, {true, false, false});
    auto &[start, copy] = *copy_around(target);
    const auto &[source_start, source_copy] = *first_from(source.start);
    move(copy.memory.address, target.start - start, source_copy.memory.address, source.start - source_start, bytes);
    mark_written(copy, target);
    return true;
}

MDD_END_NAMESPACE
