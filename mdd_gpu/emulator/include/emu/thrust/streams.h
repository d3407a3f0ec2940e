// A policy's stream, and the copies and waits in it. Thrust's own headers call these by name.
#pragma once

#include <thrust/system/cuda/detail/execution_policy.h>
#include <thrust/system/cuda/error.h>
#include <thrust/system_error.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

inline cudaStream_t default_stream() { return cudaStreamLegacy; }

// The policies that name a stream have overloads of these two.
template <typename System>
cudaStream_t get_stream(execution_policy<System> &) { return default_stream(); }
template <typename System>
bool must_perform_optional_stream_synchronization(execution_policy<System> &) { return true; }

template <typename System>
cudaStream_t stream(execution_policy<System> &policy) { return get_stream(derived_cast(policy)); }

template <typename System>
cudaError_t synchronize(execution_policy<System> &policy) { return cudaStreamSynchronize(stream(policy)); }

// All but par_nosync wait even where the host needs no result.
template <typename System>
cudaError_t synchronize_optional(execution_policy<System> &policy) {
    return must_perform_optional_stream_synchronization(derived_cast(policy)) ? synchronize(policy) : cudaSuccess;
}

inline void throw_on_error(cudaError_t error, const char *doing = "") {
    cudaGetLastError();
    if (error) throw system_error(error, cuda_category(), doing);
}

inline cudaError_t copy_and_wait(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream);
    return error || !bytes ? error : cudaStreamSynchronize(stream);
}

template <typename T>
cudaError_t trivial_copy_to_device(T *to, const T *from, size_t count, cudaStream_t stream) {
    return copy_and_wait(to, from, count * sizeof(T), cudaMemcpyHostToDevice, stream);
}

template <typename T>
cudaError_t trivial_copy_from_device(T *to, const T *from, size_t count, cudaStream_t stream) {
    return copy_and_wait(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream);
}

}  // namespace cuda_cub
THRUST_NAMESPACE_END
