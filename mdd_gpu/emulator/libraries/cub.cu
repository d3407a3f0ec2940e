// Stands in for CUB's DeviceRadixSort, as NVIDIA documents it: stable, with both zeros equal, and with NaNs ordered
// by their bits. The work is that of kernels, so streams, graphs and the sanitizer see it.
#include <cub/cub.cuh>

namespace cub::stand_in {
namespace {

constexpr int digit_bits = 8, digits = 1 << digit_bits;
constexpr int64_t tile = 8192;  // keys, which a block of one thread takes

struct Digit {
    Order order;
    int shift, width;
};

template <typename Bits>
__device__ unsigned digit_of(Bits key, Digit digit) {
    constexpr uint64_t sign = uint64_t(1) << (8 * sizeof(Bits) - 1);
    uint64_t bits = key;
    if (digit.order.is_real) {
        bits = bits > sign ? ~bits : bits | sign;
    } else if (digit.order.is_signed) {
        bits ^= sign;
    }
    return (digit.order.is_descending ? ~bits : bits) >> digit.shift & ((1u << digit.width) - 1);
}

template <typename Bits>
__global__ void cubCountDigits(const Bits *keys, int64_t *counts, int64_t count, Digit digit) {
    int64_t *const own = counts + int64_t(blockIdx.x) * digits;
    for (int value = 0; value < digits; ++value) own[value] = 0;
    for (int64_t at = blockIdx.x * tile; at < (blockIdx.x + 1) * tile && at < count; ++at) ++own[digit_of(keys[at], digit)];
}

__global__ void cubSumDigits(int64_t *counts, int64_t tiles) {
    int64_t sum = 0;
    for (int value = 0; value < digits; ++value) {
        for (int64_t at = value; at < tiles * digits; at += digits) {
            sum += counts[at];
            counts[at] = sum - counts[at];
        }
    }
}

template <typename Bits>
__global__ void cubMoveByDigit(Arrays keys, Arrays values, int64_t *starts, int64_t count, Digit digit) {
    for (int64_t at = blockIdx.x * tile; at < (blockIdx.x + 1) * tile && at < count; ++at) {
        const Bits key = static_cast<const Bits *>(keys.in)[at];
        const int64_t place = starts[int64_t(blockIdx.x) * digits + digit_of(key, digit)]++;
        static_cast<Bits *>(keys.out)[place] = key;
        if (values.size == 0) continue;
        memcpy(static_cast<char *>(values.out) + place * values.size,
               static_cast<const char *>(values.in) + at * values.size, values.size);
    }
}

template <typename Bits>
void sort_by_digit(Arrays keys, Arrays values, int64_t *counts, int64_t count, Digit digit, cudaStream_t stream) {
    const unsigned tiles = (count + tile - 1) / tile;
    cubCountDigits<<<tiles, 1, 0, stream>>>(static_cast<const Bits *>(keys.in), counts, count, digit);
    cubSumDigits<<<1, 1, 0, stream>>>(counts, tiles);
    cubMoveByDigit<Bits><<<tiles, 1, 0, stream>>>(keys, values, counts, count, digit);
}

bool overlap(Arrays arrays, int64_t count) {
    const uintptr_t in = uintptr_t(arrays.in), out = uintptr_t(arrays.out);
    return (in < out ? out - in : in - out) < uintptr_t(count * arrays.size);
}

size_t rounded(size_t size) { return (size + 255) / 256 * 256; }

}  // namespace

cudaError_t mdd_stands_in_for_cub(void *storage, size_t &bytes, Arrays keys, Arrays values, int64_t count, Order order,
                                  cudaStream_t stream) {
    const size_t keys_at = rounded((count + tile - 1) / tile * digits * sizeof(int64_t));
    const size_t values_at = keys_at + rounded(count * keys.size), needed = values_at + count * values.size + 255;
    if (!storage) {
        bytes = needed;
        return cudaSuccess;
    }
    // CUB leaves all but the first of these undefined.
    const int bits = order.end_bit - order.begin_bit;
    if (bytes < needed || count < 0 || order.begin_bit < 0 || bits < 0 || order.end_bit > 8 * keys.size ||
        overlap(keys, count) || overlap(values, count)) {
        return cudaErrorInvalidValue;
    }
    if (count == 0) return cudaSuccess;
    char *const memory = reinterpret_cast<char *>(rounded(uintptr_t(storage)));
    void *const key_homes[] = {keys.out, memory + keys_at}, *const value_homes[] = {values.out, memory + values_at};
    const auto pass = keys.size == 1   ? sort_by_digit<uint8_t>
                      : keys.size == 2 ? sort_by_digit<uint16_t>
                      : keys.size == 4 ? sort_by_digit<uint32_t>
                                       : sort_by_digit<uint64_t>;
    int shift = order.begin_bit;
    for (int left = bits > 0 ? (bits - 1) / digit_bits : 0; left >= 0; --left, shift += digit_bits) {
        keys.out = key_homes[left % 2], values.out = value_homes[left % 2];
        const Digit digit = {order, shift % 64, left > 0 ? digit_bits : order.end_bit - shift};
        pass(keys, values, reinterpret_cast<int64_t *>(memory), count, digit, stream);
        keys.in = keys.out, values.in = values.out;
    }
    return cudaPeekAtLastError();
}

}  // namespace cub::stand_in
