// Tells which of a C program's arrays a pointer is for.
#pragma once

#include <optional>

#include "objects.h"
#include "offloading.h"
#include "strays.h"

MDD_BEGIN_NAMESPACE
namespace locating {

inline Objects &objects() {
    static Objects &all = *new Objects;
    return all;
}

inline Strays &strays() {
    static Strays &all = *new Strays;
    return all;
}

// What a loop may use through a pointer.
struct Items {
    long long low, high, size;
    bool is_anywhere;
};

// The object that a pointer is for, with a null start if that is not known. Nothing if it may be any of several.
inline std::optional<Piece> object_for(const void *pointer, const Items &items) {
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
inline std::vector<Piece> objects_behind(const void *pointer) {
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

inline std::atomic<bool> has_told = false;  // whether any mdd_told has the present age

inline void outdate_told() {
    if (has_told.load(std::memory_order_relaxed) && has_told.exchange(false)) __atomic_fetch_add(&mdd_age, 1, __ATOMIC_RELAXED);
}

inline void *note_object(void *block, size_t bytes) {
    if (block) objects().note(block, bytes);
    outdate_told();
    return block;
}

inline void forget_object(const void *start, bool lives_on) {
    objects().forget(start);
    strays().forget(start, lives_on);
    outdate_told();
}

// Returns the moves, from any address of the first piece to any of the second, that would now change nothing.
inline std::pair<Piece, Piece> note_move(const char *from, const char *to) {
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

}  // namespace locating
MDD_END_NAMESPACE
