// What the sanitizer knows about each cell of a region. A cell is four bytes, until something records an
// access to part of one; from then on it is one byte. Pages of cells take no memory before they are written.
#pragma once

#include <algorithm>
#include <deque>
#include <utility>

#include "access.h"
#include "ordering.h"

namespace emu {

struct Range {
    size_t first, end;
};

void *zeroed(size_t bytes);
void free_zeroed(void *memory, size_t bytes);
void zero_again(void *pages, size_t bytes);

template <typename T>
class Cells {
public:
    Cells() = default;
    Cells(const Cells &) = delete;
    ~Cells() { clear(); }

    explicit operator bool() const { return cells_; }
    T &operator[](size_t index) const { return cells_[index]; }

    EMU_INLINE Cells &provide(size_t count) {
        if (!cells_) cells_ = static_cast<T *>(zeroed(bytes_ = count * sizeof(T)));
        return *this;
    }

    void clear() { free_zeroed(std::exchange(cells_, nullptr), bytes_); }

    // `first` is at the start of a page, and there are enough cells for them to be mapped.
    void clear_from(size_t first) {
        if (cells_) zero_again(cells_ + first, bytes_ - first * sizeof(T));
    }

    // Makes four cells of each. Only those in these ranges hold anything.
    void split(const std::vector<Range> &used) {
        if (!cells_) return;
        Cells finer;
        finer.provide(4 * bytes_ / sizeof(T));
        const T empty = {};
        for (const Range range : used) {
            for (size_t index = range.first; index < range.end; ++index) {
                if (memcmp(&cells_[index], &empty, sizeof(T)) != 0) std::fill_n(&finer[4 * index], 4, cells_[index]);
            }
        }
        std::swap(cells_, finer.cells_);
        std::swap(bytes_, finer.bytes_);
    }

private:
    T *cells_ = nullptr;
    size_t bytes_ = 0;
};

struct PlainHistory {
    Stamp write;
    Concurrent reads;
};

// Of atomic and volatile accesses, which do not race with each other.
struct StrongHistory {
    Concurrent writes, reads;
};

// The last operations of one stream that touched each cell.
struct StreamHistory {
    struct Operations {
        unsigned write, read;
    };
    unsigned stream = 0;
    unsigned first = 0, last = 0;  // numbers below `first` are left from a stream that had this history before
    Cells<Operations> cells;
};

struct Shadow {
    explicit Shadow(const Region &region);
    ~Shadow();

    // Gives back the memory of all histories, but for the start of large regions: if one block has used the memory up,
    // it has gone all through a region, and that is where the next would meet it first.
    static void forget_most();

    Range cells_of(const char *address, size_t bytes) const {
        const size_t offset = address - start;
        return {offset >> shift, ((offset + bytes - 1) >> shift) + 1};
    }

    // The cells of exactly these bytes, for recording in them.
    EMU_HOT Range exact_cells_of(const char *address, size_t bytes) {
        const size_t offset = address - start, first = offset >> chunk_bits, last = (offset + bytes - 1) >> chunk_bits;
        if (shift && (offset | bytes) % 4) split();
        if (first != last || !used_chunks || !used_chunks[first]) use_chunks(first, last);
        return cells_of(address, bytes);
    }

    const char *address_of(size_t cell) const { return start + (cell << shift); }
    // About how much memory it would take to record in all of these bytes.
    size_t bytes_to_record(const char *address, size_t bytes) const;
    void use_chunks(size_t first, size_t last);
    void split();

    static constexpr int chunk_bits = 10;
    Cells<bool> used_chunks;  // of the region's bytes: those whose cells may hold anything
    size_t chunk_count;

    const char *start;
    size_t count;
    unsigned shift = 2;

    Cells<PlainHistory> plain;
    Cells<StrongHistory> strong;
    Cells<Stamp> read_only;  // the last __ldg
    Cells<Stamp> arriving;   // the start of an asynchronous copy that is under way, if that was in the running block

    Cells<unsigned char> written;
    uint64_t written_in_block = 0;  // of shared memory, which every block gets anew
    size_t padding_limit = 0;       // a narrower gap is a struct's padding. At least the widest single number written
    bool holds_floats = false;      // as the last kernel to get it saw it

    std::deque<StreamHistory> streams;
    unsigned operation = 0;  // for which the next two hold
    StreamHistory *own = nullptr;
    std::vector<const StreamHistory *> rivals;

    Trace freed;
};

}  // namespace emu
