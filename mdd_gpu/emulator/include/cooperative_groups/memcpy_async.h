// Stands in for NVIDIA's header of this name. A copy is asynchronous only from global to shared memory.
#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

template <typename Group, typename T>
void memcpy_async(const Group &group, T *target, const T *source, size_t bytes) {
    char *const to = static_cast<char *>(static_cast<void *>(target));
    const char *const from = static_cast<const char *>(static_cast<const void *>(source));
    const size_t alignments = reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from) | bytes | 16;
    const size_t piece = alignments & -alignments;
    const bool is_asynchronous = emu::can_copy_async(to, from);
    for (size_t offset = group.thread_rank() * piece; offset < bytes; offset += group.size() * piece) {
        if (is_asynchronous) {
            EMU_IF_WATCHED(emu::watch_copy(to + offset, from + offset, piece, piece));
            emu::start_copy(to + offset, from + offset, piece, piece);
        } else {
            memcpy(to + offset, from + offset, piece);
        }
    }
    emu::commit_copies();
}

template <typename Group, typename T>
void memcpy_async(const Group &group, T *target, size_t target_count, const T *source, size_t source_count) {
    memcpy_async(group, target, source, min(target_count, source_count) * sizeof(T));
}

template <unsigned copies_left, typename Group>
void wait_prior(const Group &group) {
    emu::wait_for_copies(copies_left);
    group.sync();
}

template <typename Group>
void wait(const Group &group) { wait_prior<0>(group); }

}  // namespace cooperative_groups
