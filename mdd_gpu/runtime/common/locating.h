// Finds the host memory that a loop uses of an array, or of the rows behind a table of pointers.
#pragma once

#include <climits>
#include <string>

#include "arrays.h"
#include "owners.h"

MDD_BEGIN_NAMESPACE
namespace locating {

inline std::string &obstacle = *new std::string;  // why the last loop could not start

inline std::string name_of(const mdd_array &array) {
    return array.name ? '\'' + std::string(array.name) + '\'' : "an array";
}

// For a function to return.
inline bool cannot_start(std::string cause) {
    obstacle = std::move(cause);
    return false;
}

inline bool has_no_ends(const mdd_array &array) {
    return cannot_start("it was not known where " + name_of(array) + " ends");
}

inline bool is_in_doubt(const mdd_array &array) {
    return cannot_start("the program moves pointers out of their arrays, and it was not known which " +
                        name_of(array) + " is for");
}

// In bytes, between a pointer and the ends of its object. One is negative if the pointer lies outside.
struct Room {
    bool is_known = false;
    long long before = 0, after = 0;
};

inline Room room_in(const Piece &object, const void *pointer) {
    const char *const place = static_cast<const char *>(pointer);
    return object.start ? Room{true, place - object.start, object.end() - place} : Room{};
}

inline Items items_of(const mdd_array &array) {
    return {array.low, array.high, array.size, (array.flags & MDD_ANYWHERE) != 0};
}

// What a routine gets of the host's memory, for an array or a row.
struct Part : Piece {
    size_t foreign = 0;  // the bytes at its start that lie before the array

    Piece own() const { return {start + foreign, bytes - foreign}; }
};

inline Part part_at(const void *start, size_t bytes, long long foreign) {
    return {piece_at(start, bytes), std::min<size_t>(std::max(foreign, 0LL), bytes)};
}

// How many elements from the pointer on are used and exist. Negative if that is not known, or some before it are used.
inline long long reach(const mdd_array &array, const Room &room) {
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
inline bool find_objects(std::vector<Entry> &entries, const Items &items) {
    for (Entry &entry : entries) {
        const std::optional<Piece> object = entry.address ? object_for(entry.address, items) : Piece{};
        if (!object && entry.is_used) return false;
        entry.object = object.value_or(Piece{});
    }
    return true;
}

// How many items of this size all of the pointers have before them, as far as those are wanted.
inline long long items_before(const std::vector<Entry> &entries, long long size, long long wanted) {
    for (const Entry &entry : entries) {
        if (entry.address && entry.is_used) wanted = std::min(wanted, entry.room().before / size);
    }
    return wanted == LLONG_MAX ? 0 : std::max(wanted, 0LL);
}

// Replaces tables with what they hold, as many for each. Returns how many of those lie below its pointer, or -1.
inline long long follow(std::vector<Entry> &entries, mdd_table &range, const mdd_array &array, bool is_first) {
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
        long long first = -entry.room().before / size;
        // Tables of one block whose indices start at 1 each point into the table before them.
        const uintptr_t gap = table ? uintptr_t(entry.address) - uintptr_t(entries[table - 1].address) : 0;
        if (gap > 0 && gap < uintptr_t(count * size) && !range.is_anywhere)
            first = std::max(first, std::min<long long>(range.low, count - gap / size));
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
inline bool locate_rows(mdd_array &array, std::vector<Part> &pieces) {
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
        pieces.push_back(part_at(start, std::max(length, 0LL) * array.size, -room.before));
        array.pitch = std::max(array.pitch, length);
    }
    // Rows of one block whose indices start at 1 each point into the row before them.
    const bool are_shifted = row.low > 0 && !(array.flags & MDD_ANYWHERE) &&
                             std::adjacent_find(pieces.begin(), pieces.end(), overlap) != pieces.end();
    for (Part &piece : pieces) {
        if (are_shifted) piece.foreign = std::clamp<size_t>(row.low * array.size, piece.foreign, piece.bytes);
    }
    array.length = static_cast<long long>(rows.size()) * array.pitch;
    if (!array.wanted || array.pitch <= array.wanted) return true;
    return cannot_start("the rows of " + name_of(array) + " were longer than its grid");
}

// Moves the pointer down to the lowest element that may be used, or up to it if it points before its array.
inline void move_to_origin(mdd_array &array, const Room &room) {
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
inline bool locate(mdd_array &array, std::vector<Part> &pieces) {
    if (array.flags & MDD_VALUE) return pieces.push_back({piece_at(array.host, array.size)}), true;
    if (array.flags & MDD_ROWS) return locate_rows(array, pieces);
    const std::optional<Piece> found =
        array.known ? piece_at(array.host, array.known) : object_for(array.host, items_of(array));
    if (!found && !(array.flags & MDD_CERTAIN)) return is_in_doubt(array);
    const bool is_certain = (array.flags & MDD_CERTAIN) && !array.known;  // and then its move may not have been told
    const char *const first = static_cast<const char *>(array.host) + array.low * array.size;
    const Piece object = is_certain ? objects().around(first) : *found;
    if (array.flags & MDD_BELOW) move_to_origin(array, room_in(object, array.host));
    const Room room = room_in(object, array.host);
    long long length = reach(array, room);
    if (length < 0 && room.is_known) return cannot_start("an index of " + name_of(array) + " might be negative");
    if (length < 0) return has_no_ends(array);
    if (array.wanted) length = std::min(length, array.wanted);
    if (room.is_known && array.wanted * array.size <= room.after) length = std::max(length, array.wanted);
    array.length = array.pitch = std::max(length, array.wanted);
    return pieces.push_back(part_at(array.host, length * array.size, found ? -room.before : array.low * array.size)), true;
}

}  // namespace locating
MDD_END_NAMESPACE
