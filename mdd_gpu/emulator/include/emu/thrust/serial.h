// The algorithms that one thread carries out, from the first element to the last. A GPU groups sums in another way.
#pragma once

#include <thrust/detail/seq.h>
#include <thrust/system/detail/sequential/execution_policy.h>

namespace emu::algorithms {

// Leads a call to Thrust's sequential code.
struct Sequential : thrust::system::detail::sequential::execution_policy<Sequential> {};

}  // namespace emu::algorithms

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

template <typename System, typename Input, typename T, typename Combine>
T reduce(execution_policy<System> &policy, Input first, Input last, T sum, Combine combine) {
    const ptrdiff_t count = last - first;
    auto in = emulated::plain(first);
    if (count <= 0) return sum;
    return emulated::in_one_thread(policy, "thrust::reduce", {{"first", in}}, count, [=]() mutable -> T {
        for (ptrdiff_t i = 0; i < count; ++i) sum = combine(sum, emulated::at(in, i));
        return sum;
    });
}

template <typename System, typename Input, typename Output, typename Combine>
Output inclusive_scan(execution_policy<System> &policy, Input first, Input last, Output result, Combine combine) {
    const ptrdiff_t count = last - first;
    auto in = emulated::plain(first);
    auto out = emulated::plain(result);
    if (count <= 0) return result;
    emulated::in_one_thread(policy, "thrust::inclusive_scan", {{"first", in}, {"result", out}}, count, [=]() mutable {
        emulated::Value<Input> sum = emulated::at(in, 0);
        *out = sum;
        for (ptrdiff_t i = 1; i < count; ++i) *(out + i) = sum = combine(sum, emulated::at(in, i));
    });
    return result + count;
}

template <typename System, typename Input, typename Output, typename T, typename Combine>
Output inclusive_scan(execution_policy<System> &policy, Input first, Input last, Output result, T start, Combine combine) {
    const ptrdiff_t count = last - first;
    auto in = emulated::plain(first);
    auto out = emulated::plain(result);
    if (count <= 0) return result;
    emulated::in_one_thread(policy, "thrust::inclusive_scan", {{"first", in}, {"result", out}}, count, [=]() mutable {
        auto sum = combine(start, emulated::at(in, 0));
        *out = sum;
        for (ptrdiff_t i = 1; i < count; ++i) *(out + i) = sum = combine(sum, emulated::at(in, i));
    });
    return result + count;
}

template <typename System, typename Input, typename Output, typename T, typename Combine>
Output exclusive_scan(execution_policy<System> &policy, Input first, Input last, Output result, T sum, Combine combine) {
    const ptrdiff_t count = last - first;
    auto in = emulated::plain(first);
    auto out = emulated::plain(result);
    if (count <= 0) return result;
    emulated::in_one_thread(policy, "thrust::exclusive_scan", {{"first", in}, {"result", out}}, count, [=]() mutable {
        for (ptrdiff_t i = 0; i + 1 < count; ++i) {
            const T next = combine(sum, emulated::at(in, i));  // first, as the result may take the input's place
            *(out + i) = sum;
            sum = next;
        }
        *(out + (count - 1)) = sum;
    });
    return result + count;
}

// These need no scratch memory in Thrust's sequential code. Each element takes many steps through its iterators.
#define EMU_SEQUENTIAL(name)                                                                              \
    template <typename System, typename Input, typename... Others>                                        \
    auto name(execution_policy<System> &policy, Input first, Input last, Others... others) {              \
        return emulated::in_one_thread(policy, "thrust::" #name, {}, 10 * (last - first), [=]() mutable { \
            emulated::Sequential sequential;                                                              \
            return name(sequential, first, last, others...);                                              \
        });                                                                                               \
    }
EMU_SEQUENTIAL(copy_if)
EMU_SEQUENTIAL(exclusive_scan_by_key)
EMU_SEQUENTIAL(inclusive_scan_by_key)
EMU_SEQUENTIAL(merge)
EMU_SEQUENTIAL(reduce_by_key)
EMU_SEQUENTIAL(remove_if)
EMU_SEQUENTIAL(set_difference)
EMU_SEQUENTIAL(set_intersection)
EMU_SEQUENTIAL(set_symmetric_difference)
EMU_SEQUENTIAL(set_union)
EMU_SEQUENTIAL(unique)
EMU_SEQUENTIAL(unique_by_key)
#undef EMU_SEQUENTIAL

}  // namespace cuda_cub

namespace detail {

// The sequential sort takes its scratch memory from here.
inline void *malloc(seq_t &, size_t bytes) {
    if (::emu::on_device()) ::emu::lacks("Thrust's algorithms that allocate, such as sort, inside a kernel");
    return ::malloc(bytes);
}

}  // namespace detail
THRUST_NAMESPACE_END
