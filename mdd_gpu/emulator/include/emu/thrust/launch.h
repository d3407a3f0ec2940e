// Thrust's algorithms run as kernels in the policy's stream, so the sanitizer and the profiler see them as any other.
#pragma once

#include <thrust/detail/raw_pointer_cast.h>
#include <thrust/detail/raw_reference_cast.h>
#include <thrust/iterator/iterator_traits.h>
#include <thrust/type_traits/is_contiguous_iterator.h>

namespace emu::algorithms {

using thrust::cuda_cub::execution_policy;
using thrust::cuda_cub::throw_on_error;

template <typename Iterator>
using Value = thrust::detail::it_value_t<Iterator>;

// A plain pointer where one will do, which is quicker to build and to run.
template <typename Iterator>
auto plain(Iterator iterator) {
    if constexpr (thrust::is_contiguous_iterator_v<Iterator> && !std::is_pointer_v<Iterator>) {
        return thrust::raw_pointer_cast(&*iterator);
    } else {
        return iterator;
    }
}

// What a functor is given.
template <typename Iterator>
EMU_INLINE decltype(auto) at(Iterator &first, ptrdiff_t index) {
    if constexpr (std::is_pointer_v<Iterator>) {
        return first[index];
    } else {
        using Raw = decltype(thrust::raw_reference_cast(*first));
        constexpr bool is_proxy = thrust::detail::is_wrapped_reference<std::decay_t<decltype(*first)>>::value;
        constexpr bool outlives_call = is_proxy || std::is_reference_v<decltype(*first)>;
        return static_cast<std::conditional_t<outlives_call, Raw, std::decay_t<Raw>>>(thrust::raw_reference_cast(*(first + index)));
    }
}

constexpr unsigned hash_of(const char *text) { return *text ? unsigned(*text) + 31 * hash_of(text + 1) : 0; }

// The name of the file tells apart two files' functors that have one name.
// Of `ranges`, the plain pointers give their memory a name in reports.
template <typename System, typename Body>
void launch(execution_policy<System> &policy, const char *name, std::initializer_list<Pointer> ranges, unsigned blocks,
            unsigned threads, ptrdiff_t steps, const Body &body) {
    Pointer named[3] = {{"", 0}, {"", 0}, {"", 0}};
    size_t count = 0;
    for (const Pointer &range : ranges) {
        if (range.address) named[count++] = range;
    }
    const Launch shape(blocks, threads, 0, thrust::cuda_cub::stream(policy));
    Kernel kernel{name, name, Pointers(named, count)};
    kernel.is_librarys = true;
    kernel.steps = steps;
    run_kernel<hash_of(__BASE_FILE__)>(kernel, body);
    throw_on_error(cudaPeekAtLastError(), name);
}

// Calls `step` with each index, from a thread of its own.
template <typename System, typename Step>
void in_parallel(execution_policy<System> &policy, const char *name, std::initializer_list<Pointer> ranges, ptrdiff_t count, Step step) {
    constexpr unsigned threads = 256;
    if (count <= 0) return;
    launch(policy, name, ranges, (count + threads - 1) / threads, threads, 0, [=]() mutable {
        if (const ptrdiff_t index = ptrdiff_t(blockIdx.x) * threads + threadIdx.x; index < count) step(index);
    });
    throw_on_error(thrust::cuda_cub::synchronize_optional(policy), name);
}

// Device memory for as long as an algorithm needs it. No constructor runs.
template <typename T>
class Scratch {
public:
    Scratch(size_t count, cudaStream_t stream) : stream_(stream) { throw_on_error(cudaMallocAsync(&data, count * sizeof(T), stream)); }
    Scratch(const Scratch &) = delete;
    ~Scratch() { cudaFreeAsync(data, stream_); }

    T *data;

private:
    cudaStream_t stream_;
};

// Runs `work` in one thread, and brings its result to the host if it has one.
template <typename System, typename Work>
auto in_one_thread(execution_policy<System> &policy, const char *name, std::initializer_list<Pointer> ranges, ptrdiff_t steps, Work work) {
    using Result = decltype(work());
    if constexpr (std::is_void_v<Result>) {
        launch(policy, name, ranges, 1, 1, steps, work);
        throw_on_error(thrust::cuda_cub::synchronize_optional(policy), name);
    } else {
        const cudaStream_t stream = thrust::cuda_cub::stream(policy);
        const Scratch<Result> result(1, stream);
        throw_on_error(cudaMemsetAsync(result.data, 0, sizeof(Result), stream), name);  // its padding is copied too
        launch(policy, name, ranges, 1, 1, steps, [work, to = result.data]() mutable { ::new (static_cast<void *>(to)) Result(work()); });
        alignas(Result) char bytes[sizeof(Result)];
        throw_on_error(thrust::cuda_cub::copy_and_wait(bytes, result.data, sizeof bytes, cudaMemcpyDeviceToHost, stream), name);
        return Result(*reinterpret_cast<Result *>(bytes));
    }
}

}  // namespace emu::algorithms
