// CUDA's cooperative groups and asynchronous copies, on the CPU. A copy is done at once.
#pragma once

#include "cuda_names.h"

#include "emu/groups.h"

#include "emu/group_folds.h"

inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}

namespace cooperative_groups {

template <typename Group, typename T>
void memcpy_async(const Group &group, T *to, const T *from, size_t bytes) {
    const size_t first = bytes * group.thread_rank() / group.size(), end = bytes * (group.thread_rank() + 1) / group.size();
    memcpy(reinterpret_cast<char *>(to) + first, reinterpret_cast<const char *>(from) + first, end - first);
}

template <typename Group, typename T>
void memcpy_async(const Group &group, T *to, size_t to_count, const T *from, size_t from_count) {
    memcpy_async(group, to, from, min(to_count, from_count) * sizeof(T));
}

template <unsigned copies_left, typename Group>
void wait_prior(const Group &group) { group.sync(); }

template <typename Group>
void wait(const Group &group) { group.sync(); }

}  // namespace cooperative_groups
