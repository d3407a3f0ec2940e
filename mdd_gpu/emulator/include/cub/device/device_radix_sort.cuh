// Stands in for NVIDIA's header of this name, with the calls that generated code makes. See libraries/cub.cu.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

#include <type_traits>

namespace cub {

namespace stand_in {

struct Arrays {
    const void *in;
    void *out;
    int size;  // of an element; 0 if there is no array
};

struct Order {
    bool is_real, is_signed, is_descending;
    int begin_bit, end_bit;
};

cudaError_t mdd_stands_in_for_cub(void *storage, size_t &bytes, Arrays keys, Arrays values, int64_t count, Order order,
                                  cudaStream_t stream);

template <typename T>
Arrays arrays(const T *in, T *out) { return {in, out, sizeof(T)}; }

template <typename Key>
cudaError_t sort(void *storage, size_t &bytes, const Key *keys, Key *keys_out, Arrays values, int64_t count,
                 int begin_bit, int end_bit, bool is_descending, cudaStream_t stream) {
    static_assert(std::is_arithmetic_v<Key> || sizeof(Key) == 2, "keys are numbers, __half or __nv_bfloat16");
    const Order order = {!std::is_integral_v<Key>, std::is_signed_v<Key>, is_descending, begin_bit, end_bit};
    return mdd_stands_in_for_cub(storage, bytes, arrays(keys, keys_out), values, count, order, stream);
}

}  // namespace stand_in

struct DeviceRadixSort {
    template <typename Key, typename Value, typename Count>
    static cudaError_t SortPairs(void *storage, size_t &bytes, const Key *keys, Key *keys_out, const Value *values,
                                 Value *values_out, Count count, int begin_bit = 0, int end_bit = 8 * sizeof(Key),
                                 cudaStream_t stream = 0) {
        const stand_in::Arrays carried = stand_in::arrays(values, values_out);
        return stand_in::sort(storage, bytes, keys, keys_out, carried, count, begin_bit, end_bit, false, stream);
    }

    template <typename Key, typename Value, typename Count>
    static cudaError_t SortPairsDescending(void *storage, size_t &bytes, const Key *keys, Key *keys_out,
                                           const Value *values, Value *values_out, Count count, int begin_bit = 0,
                                           int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) {
        const stand_in::Arrays carried = stand_in::arrays(values, values_out);
        return stand_in::sort(storage, bytes, keys, keys_out, carried, count, begin_bit, end_bit, true, stream);
    }

    template <typename Key, typename Count>
    static cudaError_t SortKeys(void *storage, size_t &bytes, const Key *keys, Key *keys_out, Count count,
                                int begin_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) {
        return stand_in::sort(storage, bytes, keys, keys_out, {}, count, begin_bit, end_bit, false, stream);
    }

    template <typename Key, typename Count>
    static cudaError_t SortKeysDescending(void *storage, size_t &bytes, const Key *keys, Key *keys_out, Count count,
                                          int begin_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) {
        return stand_in::sort(storage, bytes, keys, keys_out, {}, count, begin_bit, end_bit, true, stream);
    }
};

}  // namespace cub
