// Sets of bytes in the host's memory.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "config.h"

MDD_BEGIN_NAMESPACE

// Bytes that follow each other.
struct Piece {
    char *start;
    size_t bytes;

    char *end() const { return start + bytes; }
};

inline Piece piece_at(const void *start, size_t bytes) {
    return {static_cast<char *>(const_cast<void *>(start)), bytes};
}

inline Piece common_part(const Piece &a, const Piece &b) {
    char *const start = std::max(a.start, b.start), *const end = std::min(a.end(), b.end());
    return {start, start < end ? static_cast<size_t>(end - start) : 0};
}

inline bool overlap(const Piece &a, const Piece &b) { return common_part(a, b).bytes > 0; }

class ByteRanges {
public:
    void add(const Piece &piece) {
        if (piece.bytes == 0) return;
        char *start = piece.start, *end = piece.end();
        for (auto each = starts_.lower_bound(start); each != starts_.end() && each->second <= end;) {
            start = std::min(start, each->second);
            end = std::max(end, each->first);
            each = starts_.erase(each);
        }
        starts_[end] = start;
    }

    void remove(const Piece &piece) {
        for (const Piece &part : within(piece)) {
            const auto whole = starts_.lower_bound(part.end());
            if (whole->second < part.start) starts_[part.start] = whole->second;
            whole->second = part.end();
            if (whole->second == whole->first) starts_.erase(whole);
        }
    }

    // The parts of a piece that are in the set.
    std::vector<Piece> within(const Piece &piece) const {
        std::vector<Piece> parts;
        auto each = starts_.upper_bound(piece.start);
        for (; piece.bytes > 0 && each != starts_.end() && each->second < piece.end(); ++each) {
            parts.push_back(common_part(piece, piece_at(each->second, each->first - each->second)));
        }
        return parts;
    }

    // Those that are not.
    std::vector<Piece> missing(const Piece &piece) const {
        std::vector<Piece> gaps;
        char *done = piece.start;
        for (const Piece &part : within(piece)) {
            if (done < part.start) gaps.push_back(piece_at(done, part.start - done));
            done = part.end();
        }
        if (done < piece.end()) gaps.push_back(piece_at(done, piece.end() - done));
        return gaps;
    }

    size_t bytes_within(const Piece &piece) const {
        size_t bytes = 0;
        for (const Piece &part : within(piece)) bytes += part.bytes;
        return bytes;
    }

    void clear() { starts_.clear(); }

private:
    std::map<char *, char *> starts_;  // by the end of each range. No two touch.
};

MDD_END_NAMESPACE
