// Fails a step whose sparse matrix is malformed.
#pragma once

#include <climits>

#include "buffers.h"

MDD_BEGIN_NAMESPACE
namespace sparse_faults {

// Waits for the check. `faults` has one more than the position of a wrong start, and of a wrong column; or 0.
inline void require_none(Context &, const View<int> &faults, const std::string &step, const std::string &starts,
                         const std::string &columns, long long width, long long entries) {
    int marks[2];
    faults.download(marks);
    const int mark = marks[0] ? marks[0] : marks[1];
    if (mark == 0) return;
    const std::string place = "kernel '" + step + "': element " + std::to_string(mark - 1) +
                              (mark == INT_MAX ? " or a later one" : "") + " of '" + (marks[0] ? starts : columns);
    throw std::invalid_argument(
        marks[0] ? place + "' is wrong; the starts begin at 0, never fall, and end at the number of entries, " +
                       std::to_string(entries)
                 : place + "' is out of range; a column counts from 0, and is less than the length of the vector, " +
                       std::to_string(width));
}

}  // namespace sparse_faults
MDD_END_NAMESPACE
