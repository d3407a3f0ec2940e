// What `*pointer` does for a device_ptr: a plain access in a kernel, and a copy on the host.
#pragma once

#include <thrust/system/cuda/detail/cross_system.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

template <typename System, typename Pointer>
emulated::Value<Pointer> get_value(execution_policy<System> &policy, Pointer pointer) {
    using T = emulated::Value<Pointer>;
    const T *const address = thrust::raw_pointer_cast(pointer);
    if (::emu::on_device()) return *address;
    alignas(T) char bytes[sizeof(T)];
    throw_on_error(copy_and_wait(bytes, address, sizeof bytes, cudaMemcpyDeviceToHost, stream(policy)));
    return *reinterpret_cast<T *>(bytes);
}

template <typename System, typename To, typename From>
void assign_value(execution_policy<System> &policy, To to, From from) {
    if (::emu::on_device()) return void(*thrust::raw_pointer_cast(to) = *thrust::raw_pointer_cast(from));
    cuda_cub::copy_n(policy, from, 1, to);
}

template <typename OfTarget, typename OfSource, typename To, typename From>
void assign_value(cross_system<OfTarget, OfSource> &systems, To to, From from) {
    if (::emu::on_device()) return void(*thrust::raw_pointer_cast(to) = *thrust::raw_pointer_cast(from));
    const auto target = thrust::raw_pointer_cast(to);
    const auto source = thrust::raw_pointer_cast(from);
    if constexpr (std::is_base_of_v<execution_policy<OfTarget>, OfTarget>) {
        const emulated::Value<To> value = *source;
        throw_on_error(trivial_copy_to_device(target, &value, 1, stream(derived_cast(systems.sys1))));
    } else {
        *target = cuda_cub::get_value(derived_cast(systems.sys2), source);
    }
}

template <typename System, typename First, typename Second>
void iter_swap(execution_policy<System> &policy, First first, Second second) {
    auto exchange = [one = thrust::raw_pointer_cast(first), other = thrust::raw_pointer_cast(second)] {
        auto kept = *one;
        *one = *other;
        *other = kept;
    };
    ::emu::on_device() ? exchange() : emulated::in_one_thread(policy, "thrust::swap", {}, 1, exchange);
}

}  // namespace cuda_cub
THRUST_NAMESPACE_END
