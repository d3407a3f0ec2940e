// CUDA as the rest of the runtime sees it: errors, streams and memory.
#pragma once

#include <cuda_runtime.h>

#include "sizes.h"

// A generated project says there what a failed call does.
#if __has_include("../mdd_support.h")
#include "../mdd_support.h"
#else
#define MDD_CHECK(call) ::mdd::check((call), #call)
MDD_BEGIN_NAMESPACE
inline void on_error(cudaError_t status, const std::string &what) {
    throw std::runtime_error(what + " failed: " + cudaGetErrorString(status));
}
MDD_END_NAMESPACE
#endif

#define MDD_HAS_PINNED_MEMORY

MDD_BEGIN_NAMESPACE

inline void check(cudaError_t status, const char *action, const char *subject = nullptr) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // clears it, so that it is not blamed on a later launch
    on_error(status, subject ? std::string(action) + " '" + subject + "'" : action);
}

// Returns the device's name, where the program chooses one.
inline std::string start() { return MDD_CHECK(cudaFree(nullptr)), ""; }

using Queue = cudaStream_t;

inline void synchronize(Queue stream) { check(cudaStreamSynchronize(stream), "waiting for the device"); }

// Memory. Copies and fills do not wait.

constexpr bool has_own_memory = true;
using Handle = void *;
template <typename T>
using Pointer = T *;  // as a kernel takes it

inline void *allocate(const char *buffer, size_t bytes) {
    void *address = nullptr;
    check(cudaMalloc(&address, bytes), "allocating device memory for", buffer);
    return address;
}

// An error here is an earlier one, which a checked call reports.
inline void deallocate(void *address) { cudaFree(address); }

// For memory that serves another buffer now. mdd-gpu's emulator then counts it as never written.
inline void note_reuse([[maybe_unused]] Handle memory) {
#ifdef MDD_EMULATOR
    emu::forget_contents(memory);
#endif
}

inline void *allocate_pinned(const char *buffer, size_t bytes) {
    void *address = nullptr;
    check(cudaMallocHost(&address, bytes), "allocating pinned memory for", buffer);
    return address;
}

inline void deallocate_pinned(void *address) { cudaFreeHost(address); }

inline char *at_offset(Handle memory, size_t offset) { return static_cast<char *>(memory) + offset; }

inline void copy_to_device(Queue stream, const char *buffer, Handle to, size_t offset, const void *host, size_t bytes) {
    check(cudaMemcpyAsync(at_offset(to, offset), host, bytes, cudaMemcpyHostToDevice, stream), "uploading", buffer);
}

inline void copy_to_host(Queue stream, const char *buffer, void *host, Handle from, size_t offset, size_t bytes) {
    check(cudaMemcpyAsync(host, at_offset(from, offset), bytes, cudaMemcpyDeviceToHost, stream), "downloading", buffer);
}

inline void clear(Queue stream, const char *buffer, Handle memory, size_t bytes) {
    check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing", buffer);
}

MDD_END_NAMESPACE
