// Pointers that a C program has moved out of their arrays, as `v - 1` is for indices that start at 1.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "byte_ranges.h"

MDD_BEGIN_NAMESPACE

// Such a pointer can lie in another array, so its address alone does not tell which it is for. Each object that
// has lost one gets a range, which reaches as far as its pointers have gone. Any thread may use this.
class Strays {
public:
    struct Owners {
        std::vector<Piece> objects;  // that a pointer may have left
        bool has_unknown = false;    // it may also be for one whose ends are not known
    };

    Owners owners_of(const void *pointer) {
        Owners found;
        found.has_unknown = is_lost;
        if (!has_any()) return found;
        const std::lock_guard<std::mutex> lock(mutex_);
        const uintptr_t place = number(pointer);
        auto each = ranges_.lower_bound(place - std::min(place, farthest_after_));
        for (; each != ranges_.end() && each->first - std::min(each->first, farthest_before_) <= place; ++each) {
            const auto &[object, lowest, highest] = each->second;
            const bool is_inside = each->first <= place && place < number(object.end());
            if (lowest <= place && place <= highest && !is_inside) found.objects.push_back(object);
        }
        found.has_unknown |= !of_unknown_.within(piece_at(pointer, 1)).empty();
        return found;
    }

    // The part of its object around a pointer in which none from another object can lie, or just that byte.
    Piece undisputed(const Piece &own, const void *pointer) {
        if (!has_any()) return own;
        const std::lock_guard<std::mutex> lock(mutex_);
        const uintptr_t place = number(pointer);
        uintptr_t first = number(own.start), end = number(own.end());
        const auto leave_out = [&](uintptr_t lowest, uintptr_t highest) {
            if (highest < place) first = std::max(first, highest + 1);
            else end = std::min(end, lowest);
        };
        auto each = ranges_.lower_bound(first - std::min(first, farthest_after_));
        for (; each != ranges_.end() && each->first - std::min(each->first, farthest_before_) < end; ++each) {
            if (each->second.object.start != own.start) leave_out(each->second.lowest, each->second.highest);
        }
        for (const Piece &part : of_unknown_.within(own)) leave_out(number(part.start), number(part.end()) - 1);
        return place < end ? piece_from(first, end - 1) : piece_at(pointer, 1);
    }

    // Returns the addresses that the object's pointers can now have.
    Piece note(const Piece &object, const void *pointer) {
        const uintptr_t start = number(object.start), place = number(pointer);
        if (start <= place && place < number(object.end())) return object;
        const std::lock_guard<std::mutex> lock(mutex_);
        Range &range = ranges_.try_emplace(start, Range{object, start, start}).first->second;
        if (place < range.lowest || place > range.highest) ++changes;
        range.lowest = std::min(range.lowest, place);
        range.highest = std::max(range.highest, place);
        farthest_before_ = std::max(farthest_before_, start - range.lowest);
        farthest_after_ = std::max(farthest_after_, range.highest - start);
        has_any_ = true;
        return piece_from(range.lowest, std::max(range.highest, number(object.end()) - 1));
    }

    void note_unknown(const void *from, const void *to) {
        const std::lock_guard<std::mutex> lock(mutex_);
        const Piece way = piece_from(std::min(number(from), number(to)), std::max(number(from), number(to)));
        if (!of_unknown_.missing(way).empty()) ++changes;
        of_unknown_.add(way);
        has_any_ = true;
    }

    // An object that `lives_on` is only no longer known.
    void forget(const void *start, bool lives_on) {
        if (!has_any()) return;
        const std::lock_guard<std::mutex> lock(mutex_);
        const auto found = ranges_.find(number(start));
        if (found == ranges_.end()) return;
        const auto &[object, lowest, highest] = found->second;
        if (lives_on && lowest < found->first) of_unknown_.add(piece_from(lowest, found->first - 1));
        if (lives_on && highest > found->first) of_unknown_.add(piece_from(number(object.end()), highest));
        ranges_.erase(found);
    }

    std::atomic<unsigned> changes = 0;  // by which a pointer has got more owners
    bool is_lost = false;  // the program moves pointers without telling, so any may be one

private:
    struct Range {
        Piece object;
        uintptr_t lowest, highest;
    };

    bool has_any() const { return has_any_.load(std::memory_order_relaxed); }

    static uintptr_t number(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

    static Piece piece_from(uintptr_t first, uintptr_t last) {
        return piece_at(reinterpret_cast<const void *>(first), last - first + 1);
    }

    std::mutex mutex_;
    std::atomic<bool> has_any_ = false;
    std::map<uintptr_t, Range> ranges_;  // by the object's start
    uintptr_t farthest_before_ = 0, farthest_after_ = 0;  // from that
    ByteRanges of_unknown_;
};

MDD_END_NAMESPACE
