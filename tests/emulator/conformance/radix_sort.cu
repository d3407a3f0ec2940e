// The calls of CUB that generated code makes: their order of keys, their stability, ranges of bits, and streams.
#include <cub/device/device_radix_sort.cuh>

#include <algorithm>
#include <cmath>
#include <vector>

#include "expect.h"

template <typename T>
T *managed(const std::vector<T> &values) {
    T *memory = nullptr;
    cudaMallocManaged(&memory, values.size() * sizeof(T));
    std::copy(values.begin(), values.end(), memory);
    return memory;
}

// `call` takes the scratch memory and its size, as all of CUB's do.
template <typename Call>
void twice(Call call) {
    size_t bytes = 0;
    EXPECT(call(nullptr, bytes) == cudaSuccess && bytes > 0);
    void *scratch = nullptr;
    cudaMalloc(&scratch, bytes);
    EXPECT(call(scratch, bytes) == cudaSuccess);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    cudaFree(scratch);
}

bool is(const int *found, std::vector<int> expected) { return std::equal(expected.begin(), expected.end(), found); }

int main() {
    using Sort = cub::DeviceRadixSort;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    const float *const reals = managed<float>({0.0f, NAN, -0.0f, 2, -NAN, -INFINITY, 0.0f, 2});
    const int *const places = managed<int>({0, 1, 2, 3, 4, 5, 6, 7});
    float *const sorted = managed(std::vector<float>(8));
    int *const order = managed(std::vector<int>(8));

    twice([&](void *scratch, size_t &bytes) { return Sort::SortPairs(scratch, bytes, reals, sorted, places, order, 8, 0, 32, stream); });
    EXPECT(is(order, {4, 5, 0, 2, 6, 3, 7, 1}));
    EXPECT(!std::signbit(sorted[2]) && std::signbit(sorted[3]));
    twice([&](void *scratch, size_t &bytes) { return Sort::SortPairsDescending(scratch, bytes, reals, sorted, places, order, 8LL); });
    EXPECT(is(order, {1, 3, 7, 0, 2, 6, 5, 4}));

    const int *const whole = managed<int>({5, -1, 1 << 30, -7, 4});
    twice([&](void *scratch, size_t &bytes) { return Sort::SortKeys(scratch, bytes, whole, order, 5); });
    EXPECT(is(order, {-7, -1, 4, 5, 1 << 30}));
    twice([&](void *scratch, size_t &bytes) { return Sort::SortKeysDescending(scratch, bytes, whole, order, 5); });
    EXPECT(is(order, {1 << 30, 5, 4, -1, -7}));
    twice([&](void *scratch, size_t &bytes) { return Sort::SortKeys(scratch, bytes, places, order, 8, 0, 2); });
    EXPECT(is(order, {0, 4, 1, 5, 2, 6, 3, 7}));
    twice([&](void *scratch, size_t &bytes) { return Sort::SortKeys(scratch, bytes, whole, order, 0); });

    cudaStreamDestroy(stream);
    for (const void *memory : std::vector<const void *>{reals, places, sorted, order, whole}) cudaFree(const_cast<void *>(memory));
    printf("done %d\n", __LINE__);
}
