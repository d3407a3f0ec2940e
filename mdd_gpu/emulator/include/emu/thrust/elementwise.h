// The algorithms that give each element a thread, so that a race between calls of a functor is found.
#pragma once

#include <thrust/system/cpp/detail/execution_policy.h>

#include <memory>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

namespace emulated = ::emu::algorithms;

template <typename System, typename Input, typename Size, typename Function>
Input for_each_n(execution_policy<System> &policy, Input first, Size count, Function function) {
    auto in = emulated::plain(first);
    emulated::in_parallel(policy, "thrust::for_each", {{"first", in}}, count, [=](ptrdiff_t i) mutable { function(emulated::at(in, i)); });
    return first + count;
}

template <typename System, typename Input, typename Function>
Input for_each(execution_policy<System> &policy, Input first, Input last, Function function) {
    return cuda_cub::for_each_n(policy, first, last - first, function);
}

template <typename System, typename Input, typename Output, typename Function>
Output transform(execution_policy<System> &policy, Input first, Input last, Output result, Function function) {
    auto in = emulated::plain(first);
    auto out = emulated::plain(result);
    emulated::in_parallel(policy, "thrust::transform", {{"first", in}, {"result", out}}, last - first,
                          [=](ptrdiff_t i) mutable { *(out + i) = function(emulated::at(in, i)); });
    return result + (last - first);
}

template <typename System, typename Input, typename Other, typename Output, typename Function>
Output transform(execution_policy<System> &policy, Input first, Input last, Other second, Output result, Function function) {
    auto left = emulated::plain(first);
    auto right = emulated::plain(second);
    auto out = emulated::plain(result);
    emulated::in_parallel(policy, "thrust::transform", {{"first1", left}, {"first2", right}, {"result", out}}, last - first,
                          [=](ptrdiff_t i) mutable { *(out + i) = function(emulated::at(left, i), emulated::at(right, i)); });
    return result + (last - first);
}

template <typename System, typename Output, typename Size, typename T>
Output fill_n(execution_policy<System> &policy, Output first, Size count, const T &value) {
    auto out = emulated::plain(first);
    emulated::in_parallel(policy, "thrust::fill", {{"first", out}}, count, [=](ptrdiff_t i) mutable { *(out + i) = value; });
    return first + count;
}

template <typename System, typename Input, typename Size, typename Output>
Output copy_n(execution_policy<System> &policy, Input first, Size count, Output result) {
    auto in = emulated::plain(first);
    auto out = emulated::plain(result);
    using T = emulated::Value<Output>;
    if constexpr (std::is_same_v<decltype(out), T *> && std::is_convertible_v<decltype(in), const T *> &&
                  std::is_same_v<emulated::Value<Input>, T> && std::is_trivially_copyable_v<T>) {
        if (count <= 0) return result;
        throw_on_error(cudaMemcpyAsync(out, in, count * sizeof(T), cudaMemcpyDeviceToDevice, stream(policy)), "thrust::copy");
        throw_on_error(synchronize_optional(policy), "thrust::copy");
    } else {
        emulated::in_parallel(policy, "thrust::copy", {{"first", in}, {"result", out}}, count,
                              [=](ptrdiff_t i) mutable { *(out + i) = emulated::at(in, i); });
    }
    return result + count;
}

template <typename System, typename Input, typename Output>
Output copy(execution_policy<System> &policy, Input first, Input last, Output result) {
    return cuda_cub::copy_n(policy, first, last - first, result);
}

// To the host, where the bytes alone will not do. Thrust has the other copies between host and device.
template <typename System, typename Host, typename Input, typename Size, typename Output>
Output cross_system_copy_n(execution_policy<System> &policy, cpp::execution_policy<Host> &, Input first, Size count, Output result,
                           thrust::detail::false_type) {
    using T = emulated::Value<Input>;
    if (count <= 0) return result;
    const emulated::Scratch<T> gathered(count, stream(policy));
    throw_on_error(cudaMemsetAsync(gathered.data, 0, count * sizeof(T), stream(policy)), "thrust::copy");  // for any padding
    emulated::in_parallel(policy, "thrust::copy", {}, count, [in = emulated::plain(first), to = gathered.data](ptrdiff_t i) mutable {
        ::new (static_cast<void *>(to + i)) T(emulated::at(in, i));
    });
    struct Staged {
        alignas(T) char bytes[sizeof(T)];
    };
    const std::unique_ptr<Staged[]> staged(new Staged[count]);
    T *const values = reinterpret_cast<T *>(staged.get());
    throw_on_error(trivial_copy_from_device(values, gathered.data, count, stream(policy)), "thrust::copy");
    for (Size i = 0; i < count; ++i, ++result) *result = values[i];
    return result;
}

}  // namespace cuda_cub
THRUST_NAMESPACE_END
