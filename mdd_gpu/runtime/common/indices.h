// Fails a step whose indices or offsets are out of range.
#pragma once

#include "buffers.h"

MDD_BEGIN_NAMESPACE
namespace indices {

// Waits for the kernels that can write `fault`. It has whether one has found any, the number, and its position.
// The result is empty, or the start of a message.
inline std::string found(const View<long long> &fault, bool is_unsigned, const char *step, const char *array) {
    long long words[3];
    fault.download(words);
    if (!words[0]) return "";
    const std::string number =
        is_unsigned ? std::to_string(static_cast<unsigned long long>(words[1])) : std::to_string(words[1]);
    return std::string("step '") + step + "': element " + std::to_string(words[2]) + " of '" + array + "' is " + number;
}

inline void require_inside(Context &, const View<long long> &fault, bool is_unsigned, const char *step,
                           const char *array, const char *table, long long size) {
    const std::string start = found(fault, is_unsigned, step, array);
    if (start.empty()) return;
    throw std::invalid_argument(start + ", which is no index of '" + table + "', whose length is " + std::to_string(size));
}

inline void require_ascending(Context &, const View<long long> &fault, bool is_unsigned, const char *step,
                              const char *array, const char *values, long long count) {
    const std::string start = found(fault, is_unsigned, step, array);
    if (start.empty()) return;
    throw std::invalid_argument(start + ", but offsets must not fall, and lie from 0 to " + std::to_string(count) +
                                ", the length of '" + values + "'");
}

inline void require_at_most(Context &, const char *step, long long count, long long most) {
    if (count <= most) return;
    throw std::invalid_argument(std::string("step '") + step + "' can number " + std::to_string(most) +
                                " elements, not " + std::to_string(count));
}

}  // namespace indices
MDD_END_NAMESPACE
