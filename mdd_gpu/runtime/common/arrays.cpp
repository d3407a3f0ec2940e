// Finds out where a C program's arrays end, and whether they overlap.
#include "arrays.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <chrono>
#include <climits>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>

#include "objects.h"
#include "resident.h"
#include "strays.h"
#include "weighing.h"

MDD_BEGIN_NAMESPACE
namespace {

Objects &objects() {
    static Objects &all = *new Objects;
    return all;
}

Strays &strays() {
    static Strays &all = *new Strays;
    return all;
}

std::string &obstacle = *new std::string;  // why the last loop could not start

std::string name_of(const mdd_array &array) { return array.name ? '\'' + std::string(array.name) + '\'' : "an array"; }

// For a function to return.
bool fail(std::string cause) {
    obstacle = std::move(cause);
    return false;
}

bool has_no_ends(const mdd_array &array) { return fail("it was not known where " + name_of(array) + " ends"); }
bool is_in_doubt(const mdd_array &array) {
    return fail("the program moves pointers out of their arrays, and it was not known which " + name_of(array) + " is for");
}

// In bytes, between a pointer and the ends of its object. One is negative if the pointer lies outside.
struct Room {
    bool is_known = false;
    long long before = 0, after = 0;
};

Room room_in(const Piece &object, const void *pointer) {
    const char *const place = static_cast<const char *>(pointer);
    return object.start ? Room{true, place - object.start, object.end() - place} : Room{};
}

// What a loop may use through a pointer.
struct Items {
    long long low, high, size;
    bool is_anywhere;
};

Items items_of(const mdd_array &array) { return {array.low, array.high, array.size, (array.flags & MDD_ANYWHERE) != 0}; }

// The object that a pointer is for, with a null start if that is not known. Nothing if it may be any of several.
std::optional<Piece> object_for(const void *pointer, const Items &items) {
    const char *const place = static_cast<const char *>(pointer);
    const Piece around = objects().around(place);
    auto [candidates, has_unknown] = strays().owners_of(place);
    if (candidates.empty() && !has_unknown) return around;
    if (around.start) candidates.push_back(around);
    if (!items.is_anywhere) {
        if (items.high < items.low) return around;
        const Piece used = piece_at(place + items.low * items.size, (items.high - items.low + 1) * items.size);
        if (const Piece first = objects().around(used.start); first.start && used.end() <= first.end()) return first;
        const auto is_apart = [&](const Piece &object) { return !overlap(object, used); };
        candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_apart), candidates.end());
    }
    if (has_unknown || candidates.size() != 1) return std::nullopt;
    // What no known object holds may be an array that is not known, unless it is just the gap before the next.
    const long long distance = candidates[0].start - place;
    return around.start || (0 < distance && distance < 16) ? std::optional(candidates[0]) : std::nullopt;
}

// Those of which the host may use any through this pointer. None if it may also be one that is not known.
std::vector<Piece> objects_behind(const void *pointer) {
    const char *const place = static_cast<const char *>(pointer);
    auto [found, has_unknown] = strays().owners_of(place);
    const Piece around = objects().around(place);
    if (has_unknown) return {};
    if (!around.start) return object_for(place, {0, 0, 1, true}).value_or(Piece{}).start ? found : std::vector<Piece>();
    found.push_back(around);
    // Steps of one element are not told, and can take a pointer just behind its array.
    if (const Piece last = objects().around(place - 1); last.start && last.start != around.start) found.push_back(last);
    return found;
}

// What a routine gets of the host's memory, for an array or a row.
struct Part : Piece {
    size_t foreign = 0;  // the bytes at its start that lie before the array

    Piece own() const { return {start + foreign, bytes - foreign}; }
};

Part part_at(const void *start, size_t bytes, long long foreign) {
    return {piece_at(start, bytes), std::min<size_t>(std::max(foreign, 0LL), bytes)};
}

// One array for a routine, made of rows that lie anywhere, or on the CPU of an array that is shorter than it wants.
struct Pack {
    std::vector<Part> pieces;
    size_t pitch;  // in bytes
    std::vector<char> data;
    bool is_written;
    ByteRanges places = {};  // of the pieces
};
auto &packs = *new std::map<const void *, Pack>;  // by the program's pointer

std::recursive_mutex team_mutex;  // the threads of an OpenMP team may all ask for the data
int depth = 0;  // of mdd_keep
int depth_of_the_loop = 0;  // since mdd_start
bool has_started = false;
double seconds = 0;
std::string &device_name = *new std::string;
auto &declined = *new std::map<std::pair<std::string, std::string>, unsigned long long>;  // by place and cause

std::string in_quotes(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char each) { return each == '"' || each == '\\' || each < ' '; }, ' ');
    return '"' + text + '"';
}

void write_statistics() {
    FILE *const file = std::getenv("MDD_STATS") ? std::fopen(std::getenv("MDD_STATS"), "w") : nullptr;
    if (!file) return;
    const Statistics &counters = c_context().statistics;
    std::string loops;
    for (const auto &[key, count] : declined) {
        loops += (loops.empty() ? "[" : ", [") + in_quotes(key.first) + ", " + in_quotes(key.second) + ", " +
                 std::to_string(count) + ']';
    }
    std::fprintf(file, "{\"declined\": [%s], \"on_host\": %s, ", loops.c_str(), loops_on_host().c_str());
    std::fprintf(file,
                 "\"launches\": %llu, \"bytes_to_device\": %llu, \"bytes_to_host\": %llu, \"device_bytes_peak\": %llu, "
                 "\"device_allocations\": %llu, \"seconds\": %.9f%s}\n",
                 counters.launches, counters.bytes_to_device, counters.bytes_to_host, counters.device_bytes_peak,
                 counters.device_allocations, seconds,
                 (device_name.empty() ? "" : ", \"device\": " + in_quotes(device_name)).c_str());
    std::fclose(file);
}
const int registered = std::atexit(write_statistics);

template <typename Work>
void guarded(Work work) {
    try {
        const auto start = std::chrono::steady_clock::now();
        work();
        seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        std::exit(1);
    }
}

// All but the bytes that are `spared`.
void unpack(const Pack &pack, const Piece &spared = {}) {
    for (size_t row = 0; pack.is_written && row < pack.pieces.size(); ++row) {
        const Piece piece = pack.pieces[row].own(), gap = common_part(piece, spared);
        const size_t before = gap.bytes ? gap.start - piece.start : piece.bytes, after = before + gap.bytes;
        const char *const values = pack.data.data() + row * pack.pitch + pack.pieces[row].foreign;
        std::copy_n(values, before, piece.start);
        std::copy_n(values + after, piece.bytes - after, piece.start + after);
    }
}

void bring_back() {
    evict();
    for (const auto &each : std::exchange(packs, {})) unpack(each.second);
}

// A pack goes as a whole.
void end_packs(const Piece &piece, bool writes, const Piece &spared = {}) {
    for (auto each = packs.begin(); each != packs.end();) {
        const Pack &pack = each->second;
        if (!(writes || pack.is_written) || pack.places.within(piece).empty()) {
            ++each;
            continue;
        }
        fetch(piece_at(pack.data.data(), pack.data.size()));
        outdate(piece_at(pack.data.data(), pack.data.size()));
        unpack(pack, spared);
        each = packs.erase(each);
    }
}

void hand_over(const Piece &piece, bool writes) {
    end_packs(piece, writes);
    fetch(piece);
    if (writes) outdate(piece);
}

// How many elements from the pointer on are used and exist. Negative if that is not known, or some before it are used.
long long reach(const mdd_array &array, const Room &room) {
    const bool is_anywhere = array.flags & MDD_ANYWHERE;
    if ((array.flags & MDD_CERTAIN) && !array.known) return array.low < 0 ? -1 : std::max(array.high + 1, 0LL);
    if (!room.is_known || ((is_anywhere || array.low < 0) && room.before > 0)) return -1;
    const long long there = std::max(room.after / array.size, 0LL);
    return is_anywhere ? there : std::clamp(array.high + 1, 0LL, there);
}

// A pointer in a table. One that the loop does not follow may hold anything.
struct Entry {
    char *address;
    bool is_used;
    Piece object = {};

    Room room() const { return room_in(object, address); }
};

// Returns false if that is in doubt for one that is used.
bool find_objects(std::vector<Entry> &entries, const Items &items) {
    for (Entry &entry : entries) {
        const std::optional<Piece> object = entry.address ? object_for(entry.address, items) : Piece{};
        if (!object && entry.is_used) return false;
        entry.object = object.value_or(Piece{});
    }
    return true;
}

// How many items of this size all of the pointers have before them, as far as those are wanted.
long long items_before(const std::vector<Entry> &entries, long long size, long long wanted) {
    for (const Entry &entry : entries) {
        if (entry.address && entry.is_used) wanted = std::min(wanted, entry.room().before / size);
    }
    return wanted == LLONG_MAX ? 0 : std::max(wanted, 0LL);
}

// Replaces tables with what they hold, as many for each. Returns how many of those lie below its pointer, or -1.
long long follow(std::vector<Entry> &entries, mdd_table &range, const mdd_array &array, bool is_first) {
    const long long size = sizeof(char *);
    if (!find_objects(entries, {range.low, range.high, size, range.is_anywhere != 0})) return is_in_doubt(array), -1;
    const long long wanted_below = range.is_anywhere ? LLONG_MAX : -range.low;
    const long long below = array.flags & MDD_BELOW ? items_before(entries, size, wanted_below) : 0;
    long long count = std::max(range.high + 1, 0LL), shortest = LLONG_MAX;
    std::vector<long long> slots;
    for (const Entry &entry : entries) {
        const Room room = entry.address ? entry.room() : Room{true};
        const bool is_sure = is_first && (array.flags & MDD_CERTAIN) && !range.is_anywhere && range.low >= 0;
        const bool is_cut_off = (range.is_anywhere || range.low < -below) && room.before > below * size;
        if (entry.is_used && ((!room.is_known && !is_sure) || is_cut_off)) return has_no_ends(array), -1;
        slots.push_back(room.is_known ? room.after / size : is_sure ? count : 0);
        if (range.is_anywhere) count = std::max(count, slots.back());
        const bool is_a_block = room.is_known && room.before == 0;
        if (entry.address && entry.is_used) shortest = std::min(shortest, is_a_block ? slots.back() : 0);
    }
    // Inner tables that are blocks of their own are taken whole, so that the next loop finds the same layout.
    if (!is_first && !range.is_exact && entries.size() > 1 && shortest != LLONG_MAX) count = std::max(count, shortest);
    std::vector<Entry> held;
    for (size_t table = 0; table < entries.size(); ++table) {
        const Entry &entry = entries[table];
        const long long first = -entry.room().before / size;
        for (long long slot = -below; slot < count; ++slot) {
            const bool exists = entry.address && first <= slot && slot < slots[table] && (slot >= 0 || entry.is_used);
            held.push_back({exists ? reinterpret_cast<char *const *>(entry.address)[slot] : nullptr,
                            entry.is_used && (range.is_anywhere || (range.low <= slot && slot <= range.high))});
        }
    }
    range.pitch = below + count;
    entries = std::move(held);
    return below;
}

// The rows behind tables of pointers, in the order of a dense array with as many axes.
bool locate_rows(mdd_array &array, std::vector<Part> &pieces) {
    std::vector<Entry> rows = {{static_cast<char *>(const_cast<void *>(array.host)), true}};
    mdd_table first = {array.low_row, array.high_row, (array.flags & MDD_ANY_ROW) != 0, 0, 0};
    array.origin_row = 0;
    for (int level = 0; level <= array.inner_tables; ++level) {
        mdd_table &range = level ? array.tables[level - 1] : first;
        const long long below = follow(rows, range, array, level == 0);
        if (below < 0) return false;
        array.origin_row = array.origin_row * range.pitch + below;
    }
    if (!find_objects(rows, items_of(array))) return is_in_doubt(array);
    const long long wanted_below = array.flags & MDD_ANYWHERE ? LLONG_MAX : -array.low;
    array.origin = array.flags & MDD_BELOW ? items_before(rows, array.size, wanted_below) : 0;
    array.pitch = std::max({array.high + 1, array.wanted, 0LL}) + array.origin;
    mdd_array row = array;
    row.low += array.origin;
    row.high = array.pitch - 1;
    row.flags &= ~MDD_CERTAIN;  // a row may be one that is not used, and need not exist
    for (const Entry &entry : rows) {
        char *const start = entry.address ? entry.address - array.origin * array.size : nullptr;
        const Room room = room_in(entry.object, start);
        const long long length = start ? reach(row, room) : 0;
        if (entry.is_used && length < 0) return has_no_ends(array);
        // Where the first row points before its block, each of the others points into the row before it.
        const bool is_shifted = !(array.flags & MDD_ANYWHERE) && strays().has_lost_any(entry.object);
        const long long foreign = std::max(-room.before, is_shifted ? row.low * array.size : 0);
        pieces.push_back(part_at(start, std::max(length, 0LL) * array.size, foreign));
        array.pitch = std::max(array.pitch, length);
    }
    array.length = static_cast<long long>(rows.size()) * array.pitch;
    return !array.wanted || array.pitch <= array.wanted || fail("the rows of " + name_of(array) + " were longer than its grid");
}

// Moves the pointer down to the lowest element that may be used, or up to it if it points before its array.
void move_to_origin(mdd_array &array, const Room &room) {
    const long long before = room.before / array.size;
    if (array.flags & MDD_ANYWHERE) {
        array.origin = before;
    } else if (array.low < 0) {
        array.origin = array.flags & MDD_CERTAIN ? -array.low : std::min(-array.low, before);
    } else if (room.before < 0 || room.after <= array.low * array.size) {
        array.origin = -array.low;
    }
    array.host = static_cast<const char *>(array.host) - array.origin * array.size;
    array.low += array.origin;
    array.high += array.origin;
    array.flags &= ~MDD_BELOW;
}

// The host memory that a routine gets, as pieces, and the length that each is to have.
bool locate(mdd_array &array, std::vector<Part> &pieces) {
    if (array.flags & MDD_VALUE) return pieces.push_back({piece_at(array.host, array.size)}), true;
    if (array.flags & MDD_ROWS) return locate_rows(array, pieces);
    const std::optional<Piece> found = array.known ? piece_at(array.host, array.known) : object_for(array.host, items_of(array));
    if (!found && !(array.flags & MDD_CERTAIN)) return is_in_doubt(array);
    const bool is_certain = (array.flags & MDD_CERTAIN) && !array.known;  // and then its move may not have been told
    const char *const first = static_cast<const char *>(array.host) + array.low * array.size;
    const Piece object = is_certain ? objects().around(first) : *found;
    if (array.flags & MDD_BELOW) move_to_origin(array, room_in(object, array.host));
    const Room room = room_in(object, array.host);
    long long length = reach(array, room);
    if (length < 0 && room.is_known) return fail("an index of " + name_of(array) + " might be negative");
    if (length < 0) return has_no_ends(array);
    if (array.wanted) length = std::min(length, array.wanted);
    if (room.is_known && array.wanted * array.size <= room.after) length = std::max(length, array.wanted);
    array.length = array.pitch = std::max(length, array.wanted);
    return pieces.push_back(part_at(array.host, length * array.size, found ? -room.before : array.low * array.size)), true;
}

bool is_short(const mdd_array &array, const Piece &piece) {
    return !(array.flags & MDD_VALUE) && piece.bytes < static_cast<size_t>(array.length * array.size);
}

// A grid is taken whole, and an edited kernel may use anything.
bool is_taken_whole(const mdd_array &array) { return array.wanted || !(array.flags & MDD_AS_IMPORTED); }

bool needs_pack(const mdd_array &array, const std::vector<Part> &pieces) {
    const uintptr_t alignment = std::min(array.size & -array.size, 16LL);
    const bool is_misaligned = (array.flags & MDD_ALIGNED) && reinterpret_cast<uintptr_t>(array.host) % alignment;
    return (array.flags & MDD_ROWS) || is_misaligned || (pieces[0].foreign && is_taken_whole(array)) ||
           (!has_own_memory && is_short(array, pieces[0]));
}

// For the loop that is running, a longer array in the place of one that is shorter than its grid. The two are
// copied on the device, where other loops go on finding the short one. Only the padding is ever on the host.
struct Padded {
    Piece own;
    std::unique_ptr<char, void (*)(void *)> data;
    size_t bytes;
    bool is_written;
};
auto &padded = *new std::vector<Padded>;

void pad(mdd_array &array, const Piece &own) {
    const size_t bytes = array.length * array.size;
    padded.push_back({own, {static_cast<char *>(std::malloc(bytes)), std::free}, bytes, (array.flags & MDD_WRITTEN) != 0});
    char *const data = padded.back().data.get();
    if (!data) throw std::bad_alloc();
    std::memset(data + own.bytes, 0, bytes - own.bytes);
    reserve(own.start, own.bytes, {true, false, false});
    copy_on_device(data, own.start, own.bytes);
    array.data = data;
}

void end_padding() {
    for (const Padded &array : std::exchange(padded, {})) {
        if (array.is_written && !copy_on_device(array.own.start, array.data.get(), array.own.bytes))
            std::copy_n(array.data.get(), array.own.bytes, array.own.start);  // all has come back meanwhile
        outdate(piece_at(array.data.get(), array.bytes));
    }
}

// Whether a pack from an earlier loop has all of these pieces.
bool serves(const Pack &pack, const mdd_array &array, const std::vector<Part> &pieces) {
    const size_t pitch = array.pitch * array.size;
    if ((array.wanted ? pack.pitch != pitch : pack.pitch < pitch) || pack.pieces.size() < pieces.size() ||
        pack.data.size() < static_cast<size_t>(array.length * array.size)) {
        return false;
    }
    return std::equal(pieces.begin(), pieces.end(), pack.pieces.begin(),
                      [](const Part &a, const Part &b) { return a.start == b.start && a.bytes <= b.bytes && a.foreign >= b.foreign; });
}

// Arrays that one loop only reads may overlap, and their memory is then in several places.
bool has_other_copies(const Pack &pack) {
    return std::any_of(pack.pieces.begin(), pack.pieces.end(), [&](const Part &part) {
        const Piece piece = part.own();
        const auto holds_it = [&](const auto &other) { return &other.second != &pack && !other.second.places.within(piece).empty(); };
        return is_resident(piece.start, piece.bytes) || std::any_of(packs.begin(), packs.end(), holds_it);
    });
}

struct Span {
    Piece piece;
    int owner;
    bool is_written;
};

// The owners of two that overlap and clash.
template <typename Clash>
std::optional<std::pair<int, int>> find_clash(std::vector<Span> spans, Clash clash) {
    std::sort(spans.begin(), spans.end(), [](const Span &a, const Span &b) { return a.piece.start < b.piece.start; });
    for (size_t a = 0; a < spans.size(); ++a) {
        for (size_t b = a + 1; b < spans.size() && spans[b].piece.start < spans[a].piece.start + spans[a].piece.bytes; ++b) {
            if (overlap(spans[a].piece, spans[b].piece) && clash(spans[a], spans[b])) return std::minmax(spans[a].owner, spans[b].owner);
        }
    }
    return std::nullopt;
}

// Large pages are quicker to touch for the first time, and to walk through.
void prefer_large_pages([[maybe_unused]] const Piece &piece) {
#ifdef MADV_HUGEPAGE
    const size_t page = 2 << 20, skipped = -reinterpret_cast<uintptr_t>(piece.start) % page;
    if (piece.bytes >= 2 * page) madvise(piece.start + skipped, (piece.bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

// The bytes at its start that a loop does not use.
size_t unused_bytes(const mdd_array &array, const Part &piece) {
    const bool is_exact = !is_taken_whole(array) && !(array.flags & (MDD_ANYWHERE | MDD_ROWS | MDD_VALUE));
    return std::clamp<size_t>(is_exact && array.low > 0 ? array.low * array.size : 0, piece.foreign, piece.bytes);
}

Piece used_of(const mdd_array &array, const Part &piece) {
    const size_t unused = unused_bytes(array, piece);
    return {piece.start + unused, piece.bytes - unused};
}

Moves moves_of(const mdd_array &array, const std::vector<Part> &pieces) {
    const bool is_written = array.flags & MDD_WRITTEN, is_packed = needs_pack(array, pieces);
    const char *const host = static_cast<const char *>(array.host);
    const Piece used = used_of(array, pieces[0]), object = objects().around(array.flags & MDD_ROWS ? host : used.start);
    Moves moves = {object.start ? object.start : host, used, is_written, {}, {}};
    const size_t bytes = is_packed ? array.length * array.size : moves.used.bytes;
    Presence presence = {0, 0};
    if (!is_packed) {
        presence = presence_of(moves.used);
    } else if (const auto pack = packs.find(host); pack != packs.end() && serves(pack->second, array, pieces)) {
        presence = {bytes, pack->second.is_written ? bytes : 0};
    }
    if (!has_own_memory && !is_packed) return moves;
    moves.for_device.add(bytes - presence.on_device);
    moves.for_device.add(is_written ? bytes - presence.only_on_device : 0);
    moves.for_host.add(presence.only_on_device);
    moves.for_host.add(is_written ? presence.on_device : 0);
    return moves;
}

bool prepare(mdd_array *arrays, int count) {
    std::vector<std::vector<Part>> pieces(count);
    std::vector<Span> spans, kept;
    for (int n = 0; n < count; ++n) {
        if (!locate(arrays[n], pieces[n])) return false;
        const bool is_written = arrays[n].flags & MDD_WRITTEN;
        for (const Part &each : pieces[n]) spans.push_back({used_of(arrays[n], each), n, is_written});
    }
    if (const auto clash = find_clash(spans, [](const Span &a, const Span &b) { return a.is_written || b.is_written; })) {
        const auto [first, second] = *clash;
        if (first == second) return fail("rows of " + name_of(arrays[first]) + " overlapped");
        return fail(name_of(arrays[first]) + " overlapped " + name_of(arrays[second]));
    }

    // No memory may be in a pack and also somewhere else.
    bool is_stale = false;
    for (int n = 0; n < count; ++n) {
        const auto found = packs.find(arrays[n].host);
        const bool is_packed = needs_pack(arrays[n], pieces[n]);
        if (is_packed && found != packs.end()) {
            const Pack &pack = found->second;
            const bool is_first_write = (arrays[n].flags & MDD_WRITTEN) && !pack.is_written;
            is_stale |= !serves(pack, arrays[n], pieces[n]) || (is_first_write && has_other_copies(pack));
            continue;
        }
        for (const Part &each : pieces[n]) {
            kept.push_back({each.own(), n, false});
            is_stale |= is_packed && is_resident(each.own().start, each.own().bytes);
        }
    }
    for (const auto &each : packs) {
        for (const Part &piece : each.second.pieces) kept.push_back({piece.own(), -1, false});
    }
    if (is_stale || find_clash(kept, [](const Span &a, const Span &b) { return (a.owner < 0) != (b.owner < 0); }))
        bring_back();

    for (int n = 0; n < count; ++n) {
        mdd_array &array = arrays[n];
        array.data = const_cast<void *>(array.host);
        if (!(array.flags & MDD_ROWS)) prefer_large_pages(pieces[n][0]);
        if (!needs_pack(array, pieces[n])) {
            skip_start(pieces[n][0], unused_bytes(array, pieces[n][0]));
            continue;
        }
        const auto [found, is_new] = packs.try_emplace(array.host);
        Pack &pack = found->second;
        if (is_new) {
            pack = {pieces[n], static_cast<size_t>(array.pitch * array.size),
                    std::vector<char>(array.length * array.size), false};
            for (size_t row = 0; row < pack.pieces.size(); ++row) {
                const Piece own = pack.pieces[row].own();
                std::copy_n(own.start, own.bytes, pack.data.data() + row * pack.pitch + pack.pieces[row].foreign);
                pack.places.add(own);
            }
        } else if (!serves(pack, array, pieces[n])) {
            return fail(name_of(array) + " was a second name for a table, of which it used another part");
        }
        pack.is_written |= (array.flags & MDD_WRITTEN) != 0;
        array.data = pack.data.data();
        array.pitch = pack.pitch / array.size;
        if (!array.wanted) array.length = pack.data.size() / array.size;
    }
    for (int n = 0; n < count; ++n) {
        if (!needs_pack(arrays[n], pieces[n]) && is_short(arrays[n], pieces[n][0])) pad(arrays[n], pieces[n][0]);
    }
    return true;
}

auto &snapshots = *new std::vector<std::vector<char>>;  // for the loop that is running

bool prepare_with_snapshots(mdd_array *arrays, int count) {
    std::vector<mdd_array> distinct;
    std::vector<bool> is_in_place(count);
    for (int n = 0; n < count; ++n) {
        is_in_place[n] = mdd_is_in_place(arrays, n);
        if (!is_in_place[n]) distinct.push_back(arrays[n]);
    }
    if (!prepare(distinct.data(), static_cast<int>(distinct.size()))) return false;
    for (int n = 0, next = 0; n < count; ++n) {
        if (!is_in_place[n]) arrays[n] = distinct[next++];
    }
    for (int n = 0; n < count; ++n) {
        if (!is_in_place[n]) continue;
        const mdd_array &output = arrays[arrays[n].may_be - 1];
        std::vector<char> &snapshot = snapshots.emplace_back(output.length * output.size);
        if (!copy_on_device(snapshot.data(), output.data, snapshot.size()))
            std::copy_n(static_cast<const char *>(output.data), snapshot.size(), snapshot.data());
        arrays[n] = output;
        arrays[n].data = snapshot.data();
    }
    return true;
}

template <typename Index>
std::pair<long long, long long> extremes_of(const Piece &piece) {
    const Index *const first = reinterpret_cast<const Index *>(piece.start), *const end = first + piece.bytes / sizeof(Index);
    if (first == end) return {0, -1};
    const auto [least, greatest] = std::minmax_element(first, end);
    return {*least, *greatest};
}

// Bounds arrays by the values of their indices, which takes a pass over those. Returns whether it has done so for any.
bool bound_by_indices(mdd_array *arrays, int count) {
    for (mdd_array *array = arrays; array != arrays + count; ++array) {
        if (!array->indices || !(array->flags & MDD_ANYWHERE) || !(array->flags & MDD_AS_IMPORTED)) continue;
        mdd_array indices = arrays[array->indices - 1];
        std::vector<Part> pieces;
        if ((indices.flags & MDD_ANYWHERE) || !locate(indices, pieces)) continue;
        indices.wanted = 0;
        const Piece used = used_of(indices, pieces[0]);
        hand_over(used, false);
        const auto [least, greatest] = indices.size == 4 ? extremes_of<int32_t>(used) : extremes_of<int64_t>(used);
        if (least < 0 || greatest > LLONG_MAX / 2) continue;  // it may be unsigned, and then is no least
        array->low = least + array->origin;
        array->high = greatest + array->origin - ((array->flags & MDD_UP_TO) != 0);
        array->flags &= ~MDD_ANYWHERE;
        return bound_by_indices(arrays, count), true;
    }
    return false;
}

void end_snapshots() {
    for (const std::vector<char> &snapshot : snapshots) outdate(piece_at(snapshot.data(), snapshot.size()));
    snapshots.clear();
}

std::atomic<bool> has_told = false;  // whether any mdd_told has the present age

void outdate_told() {
    if (has_told.load(std::memory_order_relaxed) && has_told.exchange(false)) mdd_age = mdd_age + 1;
}

void *noted(void *block, size_t bytes) {
    if (block) objects().note(block, bytes);
    outdate_told();
    return block;
}

void forget(const void *start, bool lives_on) {
    objects().forget(start);
    strays().forget(start, lives_on);
    outdate_told();
}

// Returns the moves, from any address of the first piece to any of the second, that would now change nothing.
std::pair<Piece, Piece> note_move(const char *from, const char *to) {
    const unsigned changes = strays().changes;
    const Piece around = objects().around(from);
    auto [owners, has_unknown] = strays().owners_of(from);
    if (around.start) owners.push_back(around);
    std::optional<Piece> reached;
    const auto limit_to = [&](const Piece &piece) { reached = common_part(reached.value_or(piece), piece); };
    for (const Piece &object : owners) limit_to(strays().note(object, to));
    const bool is_unknown = !around.start && !object_for(from, {0, 0, 1, true}).value_or(Piece{}).start;
    if ((has_unknown && !strays().is_lost) || (is_unknown && (to < from || objects().around(to).start))) {
        strays().note_unknown(from, to);
        limit_to(piece_at(to, 1));
    } else if (is_unknown) {
        limit_to(objects().gap_from(from));
    }
    if (strays().changes != changes) outdate_told();
    return {around.start ? strays().undisputed(around, from) : piece_at(from, 1), *reached};
}

}  // namespace

bool find_moves(mdd_array *arrays, int count, std::vector<Moves> &moves) {
    std::vector<Part> pieces;
    for (mdd_array *array = arrays; array != arrays + count; ++array, pieces.clear()) {
        if (!locate(*array, pieces)) return false;
        if ((array->flags & MDD_VALUE) || pieces.empty()) continue;
        const Moves more = moves_of(*array, pieces);
        const auto same = std::find_if(moves.begin(), moves.end(), [&](const Moves &old) { return old.object == more.object; });
        if (same == moves.end()) {
            moves.push_back(more);
            continue;
        }
        same->is_written |= more.is_written;
        same->for_device.add(more.for_device.bytes);
        same->for_host.add(more.for_host.bytes);
    }
    return true;
}

void hand_over_arrays(mdd_array *arrays, int count) {
    guarded([&] {
        std::vector<Part> pieces;
        for (mdd_array *array = arrays; array != arrays + count; ++array, pieces.clear()) {
            if (!locate(*array, pieces)) return bring_back();
            for (const Part &piece : pieces) hand_over(used_of(*array, piece), array->flags & MDD_WRITTEN);
        }
    });
}

bool arrays_are_kept() { return depth > 0; }

size_t bytes_away() {
    size_t bytes = resident_bytes();
    for (const auto &each : packs) bytes += each.second.data.size();
    return bytes;
}

void update_watching() { mdd_is_watching = resident_bytes() > 0 || !packs.empty() || has_regrets(); }

Context &c_context() {
    static Context &only = *new Context;  // never ended: at exit, the driver may be gone first
    return only;
}

void from_c(const std::function<void(Context &)> &routine) {
    if (!std::exchange(has_started, true)) {
        const double before = seconds;
        guarded([] { device_name = start(); });
        seconds = before;
    }
    mdd_keep();
    guarded([&] { routine(c_context()); });
    mdd_release();
}

MDD_END_NAMESPACE

extern "C" {

int mdd_is_watching = 0;

void mdd_keep(void) { ++mdd::depth; }

void mdd_release(void) {
    if (mdd::depth == mdd::depth_of_the_loop) {
        mdd::skip_nothing();
        mdd::guarded(mdd::end_snapshots);
        mdd::guarded(mdd::end_padding);
        mdd::depth_of_the_loop = 0;
    }
    mdd::update_watching();
    if (--mdd::depth == 0 && mdd_is_watching) mdd_on_host(), mdd_is_watching = 0;
}

int mdd_on_host(void) {
    if (!mdd_is_watching) return 0;
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    mdd::guarded(mdd::bring_back);
    mdd::forget_regrets();
    return 0;
}

int mdd_refuse(const char *place, const char *cause) { return ++mdd::declined[{place, cause}], mdd_on_host(); }

int mdd_decline(const char *place) {
    const std::string cause = std::exchange(mdd::obstacle, {});  // calls of format 1 also come here from their own tests
    return mdd_refuse(place, cause.empty() ? "a test of its sizes in mdd_loops.c failed" : cause.c_str());
}

void mdd_hand_over(const void *place, long long bytes, int writes) {
    if (!place) return;
    const std::vector<mdd::Piece> pieces =
        bytes == MDD_ALL ? mdd::objects_behind(place) : std::vector<mdd::Piece>{mdd::piece_at(place, bytes)};
    if (pieces.empty()) mdd_on_host();
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    for (const mdd::Piece &piece : pieces) {
        mdd::guarded([&] { mdd::hand_over(piece, writes); });
        mdd::note_host_use(piece, writes);
    }
}

void mdd_to_host(const void *value, long long bytes) { mdd_host_writes(value, bytes); }

void mdd_discard(const void *place, long long bytes) {
    if (bytes == MDD_ALL) {
        const mdd::Piece object = mdd::objects().around(place);
        return place && object.start == place ? mdd_discard(place, object.bytes) : mdd_hand_over(place, MDD_ALL, 1);
    }
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    const mdd::Piece piece = mdd::piece_at(place, bytes);
    mdd::guarded([&] {
        mdd::end_packs(piece, true, piece);
        mdd::outdate(piece);
    });
    mdd::note_host_use(piece, true);
}

void mdd_wait(void) {
    if (!mdd_is_watching) return;
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    if (mdd::has_started) mdd::guarded([] { mdd::c_context().wait(); });
}

void mdd_check_assertions(int *line, const char *place) {
    mdd_to_host(line, sizeof *line);
    if (*line == 0) return;
    std::fprintf(stderr, "error: %s: in this loop, the assertion at line %d has failed\n", place, *line);
    std::exit(1);
}

int mdd_start(mdd_array *arrays, int count) {
    bool is_ready = false;
    mdd::guarded([&] {
        is_ready = mdd::prepare_with_snapshots(arrays, count) ||
                   (mdd::bound_by_indices(arrays, count) && mdd::prepare_with_snapshots(arrays, count));
    });
    mdd::update_watching();
    if (!is_ready) return mdd::skip_nothing(), mdd_on_host();
    mdd::obstacle.clear();
    mdd_keep();
    mdd::depth_of_the_loop = mdd::depth;
    return 1;
}

void *mdd_memcpy(void *to, const void *from, size_t bytes) {
    if (!mdd_is_watching) return std::memcpy(to, from, bytes);
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    bool is_done = false;
    mdd::guarded([&] {
        mdd::end_packs(mdd::piece_at(from, bytes), true);
        mdd::end_packs(mdd::piece_at(to, bytes), true);
        is_done = mdd::copy_on_device(to, from, bytes);
    });
    return is_done ? to : std::memcpy(to, from, bytes);
}

const void *mdd_know(const void *array, size_t bytes) { return mdd::noted(const_cast<void *>(array), bytes); }

void mdd_forget(const void **array) { mdd::forget(*array, true); }

volatile mdd_address mdd_age = 0;

void mdd_note_move(mdd_told *told, mdd_address from, mdd_address to) {
    if (!from) return;
    const mdd_address age = mdd_age;
    mdd::has_told = true;
    const auto [froms, tos] = mdd::note_move(reinterpret_cast<const char *>(from), reinterpret_cast<const char *>(to));
    *told = {reinterpret_cast<mdd_address>(froms.start), froms.bytes, reinterpret_cast<mdd_address>(tos.start), tos.bytes, age};
}

void mdd_lose_track(void) { mdd::strays().is_lost = true; }

void *mdd_malloc(size_t bytes) { return mdd::noted(std::malloc(bytes), bytes); }
void *mdd_calloc(size_t count, size_t size) { return mdd::noted(std::calloc(count, size), count * size); }

void *mdd_realloc(void *old, size_t bytes) {
    mdd::forget(old, false);
    return mdd::noted(std::realloc(old, bytes), bytes);
}

#ifndef _WIN32  // which has neither of them
void *mdd_aligned_alloc(size_t alignment, size_t bytes) { return mdd::noted(aligned_alloc(alignment, bytes), bytes); }

int mdd_posix_memalign(void **to, size_t alignment, size_t bytes) {
    const int error = posix_memalign(to, alignment, bytes);
    if (!error) mdd::noted(*to, bytes);
    return error;
}
#endif

void mdd_free(void *old) {
    mdd::forget(old, false);
    std::free(old);
}

}  // extern "C"
