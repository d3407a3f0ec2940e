// Where a C program's heap blocks and named arrays lie.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>

#include "byte_ranges.h"

MDD_BEGIN_NAMESPACE

// Any thread may use it. A program may allocate millions of small blocks, so these take no lock and no search:
// a chart of the memory has a number for each place where one can start, which is its size.
class Objects {
public:
    void note(const void *start, size_t bytes) {
        const bool is_small = bytes > 0 && bytes <= largest_small;
        Size *const size = size_at(start, is_small);
        if (size) size->store(is_small ? static_cast<uint16_t>(bytes) : 0, std::memory_order_relaxed);
        if (size && is_small) return;
        const std::lock_guard<std::mutex> lock(mutex_);
        others_[static_cast<const char *>(start)] = bytes;
    }

    void forget(const void *start) {
        Size *const size = size_at(start, false);
        if (size && size->load(std::memory_order_relaxed)) return size->store(0, std::memory_order_relaxed);
        const std::lock_guard<std::mutex> lock(mutex_);
        others_.erase(static_cast<const char *>(start));
    }

    // The one that holds this byte. Its start is null if there is none.
    Piece around(const void *address) {
        const char *const place = static_cast<const char *>(address);
        const Size *const own = size_at(place, false);
        if (const size_t bytes = own ? own->load(std::memory_order_relaxed) : 0) return piece_at(place, bytes);
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            const auto next = others_.upper_bound(place);
            if (next != others_.begin()) {
                const auto &[start, bytes] = *std::prev(next);
                if (place < start + bytes || place == start) return piece_at(start, bytes);
            }
        }
        for (size_t back = reinterpret_cast<uintptr_t>(place) % grain; back < largest_small; back += grain) {
            const void *const start = reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(place) - back);
            const Size *const size = size_at(start, false);
            if (const size_t bytes = size ? size->load(std::memory_order_relaxed) : 0) {
                return back < bytes ? piece_at(start, bytes) : Piece{};
            }
        }
        return {};
    }

    // The bytes from here to the next that is not small.
    Piece gap_from(const void *address) {
        const char *const place = static_cast<const char *>(address);
        const std::lock_guard<std::mutex> lock(mutex_);
        const auto next = others_.upper_bound(place);
        return piece_at(place, next == others_.end() ? ptrdiff_t{1} << 30 : next->first - place);
    }

private:
    using Size = std::atomic<uint16_t>;
    static constexpr size_t largest_small = 1024, grain = 16, sheet_bytes = 64 << 20, sheet_count = 1 << 12;

    struct Sheet {
        uintptr_t number;
        Size sizes[sheet_bytes / grain];  // the system gives memory only for the pages that are used
    };

    // Null if the chart has no place for it.
    Size *size_at(const void *start, bool may_add) {
        const uintptr_t address = reinterpret_cast<uintptr_t>(start), number = address / sheet_bytes;
        if (address % grain) return nullptr;
        std::atomic<Sheet *> &slot = sheets_[number % sheet_count];
        Sheet *sheet = slot.load(std::memory_order_acquire);
        if (!sheet && may_add) {
            const std::lock_guard<std::mutex> lock(mutex_);
            if (!(sheet = slot.load()) && (sheet = static_cast<Sheet *>(std::calloc(1, sizeof(Sheet))))) {
                sheet->number = number;
                slot.store(sheet);
            }
        }
        return sheet && sheet->number == number ? &sheet->sizes[address % sheet_bytes / grain] : nullptr;
    }

    std::mutex mutex_;
    std::map<const char *, size_t> others_;  // by their start
    std::atomic<Sheet *> sheets_[sheet_count] = {};
};

MDD_END_NAMESPACE
