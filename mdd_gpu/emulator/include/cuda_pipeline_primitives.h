// Stands in for NVIDIA's header of this name: asynchronous copies from global to shared memory.
#pragma once

#include <cuda_runtime.h>

EMU_INLINE void __pipeline_memcpy_async(void *to_shared, const void *from_global, size_t size_and_align, size_t zfill = 0) {
    emu::check_copy_size(size_and_align, zfill);
    EMU_IF_WATCHED(emu::watch_copy(to_shared, from_global, size_and_align, size_and_align - zfill));
    emu::start_copy(to_shared, from_global, size_and_align, size_and_align - zfill);
}

inline void __pipeline_commit() { emu::commit_copies(); }
inline void __pipeline_wait_prior(size_t prior) { emu::wait_for_copies(prior); }
