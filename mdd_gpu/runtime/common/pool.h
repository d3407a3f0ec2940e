// Takes memory from the device, and keeps it for the next turn of a loop.
#pragma once

#include <cstring>
#include <optional>

#include "device.h"
#include "statistics.h"

MDD_BEGIN_NAMESPACE

// Device memory, and the buffer that it is for.
struct Allocation {
    const char *buffer;
    size_t bytes;
    Handle address;
    bool is_borrowed = false;  // whether it is an array of the caller's; see call.h
    size_t room = bytes;       // of which `bytes` are in use
};

// Allocating and freeing are slow, and wait for the device. So the memory of a buffer that ends can be kept for
// the next buffer of the same name and size. The same name, because work on it may still be queued, and only
// steps that use one name are sure to be ordered.
//
// A loop whose turns ask for the same sizes thus allocates only in its first. Where sizes keep changing, the
// oldest are freed: a name keeps at most 64 blocks, and no more bytes than 64 MiB or than all buffers use.
// A pool that keeps always, and has met that limit, also hands out larger blocks. So the largest stay, and
// serve every later call.
class Pool {
public:
    Pool(Statistics &statistics, bool keeps_always)
        : statistics_(statistics), keeps_always_(keeps_always), keepers_(keeps_always) {}
    Pool(const Pool &) = delete;

    ~Pool() {
        is_holding_ = false;
        free_idle();
    }

    // The pool keeps memory for as long as one of these exists.
    class Keeping {
    public:
        explicit Keeping(Pool &pool) : pool_(pool) { ++pool_.keepers_; }
        Keeping(const Keeping &) = delete;

        ~Keeping() {
            if (--pool_.keepers_ == 0) pool_.free_idle();
        }

    private:
        Pool &pool_;
    };

    Allocation acquire(const char *buffer, size_t bytes) {
        if (bytes == 0) return {buffer, 0, nullptr};
        const std::optional<size_t> best = best_fit(buffer, bytes);
        if (best && idle_[*best].room == bytes) return reuse(*best, bytes);
        const std::vector<size_t> oldest = past_limit(buffer, bytes);
        takes_larger_ |= keeps_always_ && !oldest.empty();
        if (best && takes_larger_) return reuse(*best, bytes);
        for (const size_t index : oldest) free_now(remove(index));
        try {
            return allocate_now(buffer, bytes);
        } catch (const std::runtime_error &) {
            if (idle_.empty()) throw;
        }
        free_idle();  // the device is full
        return allocate_now(buffer, bytes);
    }

    void release(const Allocation &memory) {
        if (memory.room == 0) return;
        if (keepers_ == 0 && can_free(memory)) return free_now(memory);
        idle_.push_back(memory);
    }

    // From now on nothing is freed before the pool ends, because a recorded graph has the addresses.
    void hold() { is_holding_ = true; }
    bool is_holding() const { return is_holding_; }

    // Gives up borrowed memory that a swap has left here, and keeps `instead` in its place.
    void redeem(Handle borrowed, Allocation instead) {
        for (size_t index = 0; index < idle_.size(); ++index) {
            if (idle_[index].address == borrowed) instead.buffer = remove(index).buffer;
        }
        release(instead);
    }

    void forget_borrowed() {
        for (size_t index = idle_.size(); index-- > 0;) {
            if (idle_[index].is_borrowed) remove(index);
        }
    }

    Allocation allocate_now(const char *buffer, size_t bytes) {
        const Allocation memory = {buffer, bytes, allocate(buffer, bytes)};
        ++statistics_.device_allocations;
        statistics_.device_bytes += bytes;
        statistics_.device_bytes_peak = std::max(statistics_.device_bytes_peak, statistics_.device_bytes);
        return memory;
    }

    void free_now(const Allocation &memory) {
        if (memory.address) deallocate(memory.address);
        statistics_.device_bytes -= memory.room;
    }

private:
    bool can_free(const Allocation &memory) const { return !is_holding_ && !memory.is_borrowed; }

    std::optional<size_t> best_fit(const char *buffer, size_t bytes) const {
        std::optional<size_t> best;
        for (size_t index = 0; index < idle_.size(); ++index) {
            const Allocation &memory = idle_[index];
            if (memory.room < bytes || std::strcmp(memory.buffer, buffer) != 0) continue;
            if (memory.room == bytes) return index;
            if (!memory.is_borrowed && (!best || memory.room < idle_[*best].room)) best = index;
        }
        return best;
    }

    Allocation reuse(size_t index, size_t bytes) {
        Allocation memory = remove(index);
        if (!memory.is_borrowed) note_reuse(memory.address);
        memory.bytes = bytes;
        return memory;
    }

    // The idle blocks that a new one would put past the limit, the last first.
    std::vector<size_t> past_limit(const char *buffer, size_t new_bytes) const {
        std::vector<size_t> found;
        size_t in_use = statistics_.device_bytes + new_bytes;
        for (const Allocation &memory : idle_) in_use -= memory.is_borrowed ? 0 : memory.room;
        const size_t most_bytes = std::max<size_t>(in_use, 64 << 20);
        size_t blocks = 1, bytes = new_bytes;
        for (size_t index = idle_.size(); index-- > 0;) {
            if (std::strcmp(idle_[index].buffer, buffer) != 0 || !can_free(idle_[index])) continue;
            ++blocks;
            bytes += idle_[index].room;
            if (blocks > 64 || bytes > most_bytes) found.push_back(index);
        }
        return found;
    }

    void free_idle() {
        for (size_t index = idle_.size(); index-- > 0;) {
            if (can_free(idle_[index])) free_now(remove(index));
        }
    }

    Allocation remove(size_t index) {
        const Allocation memory = idle_[index];
        idle_.erase(idle_.begin() + index);
        return memory;
    }

    Statistics &statistics_;
    std::vector<Allocation> idle_;  // the oldest first
    const bool keeps_always_;
    int keepers_;
    bool is_holding_ = false, takes_larger_ = false;
};

MDD_END_NAMESPACE
