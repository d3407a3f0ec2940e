// Sorts by CUB, in NumPy's order.
//
// CUB takes both zeros for equal, but orders NaNs by their bits: those of one sign first, and the others last. So
// two kernels follow it, which end at once unless the result has a NaN at an end:
//
//     the keys    2  NaN(a)  -NaN(b)  1          by CUB    -NaN(b)  1  2  NaN(a)
//                                                mended    1  2  NaN(a)  -NaN(b)
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "launch.h"
#include "sort_calls.h"

MDD_BEGIN_NAMESPACE
namespace radix_sort {

constexpr int mending_threads = 256, most_mending_blocks = 256;

template <typename Value>
constexpr bool has_values = !std::is_same_v<Value, NoValue>;

// What the first kernel leaves for the second.
struct Survey {
    bool has_any, has_leading;            // NaNs in CUB's result
    long long first_number;               // its place there, if NaNs lead and not all are NaN
    long long nans[most_mending_blocks];  // in each block's stretch of the unsorted keys
};

template <typename Key>
__device__ bool is_nan(Key key) { return !(key == key); }

// The stretches of the blocks are whole rounds of their threads.
__device__ inline long long stretch_of(long long count) {
    const long long in_a_round = static_cast<long long>(gridDim.x) * mending_threads;
    return (count + in_a_round - 1) / in_a_round * mending_threads;
}

// Counts the NaNs, and if some lead the result, copies that aside.
template <typename Key, typename Value>
__global__ void __launch_bounds__(mending_threads)
survey_nans(Arrays<Key> keys, Arrays<Value> values, Key *spare_keys, Value *spare_values, Survey *survey, long long count) {
    const bool has_leading = is_nan(keys.to[0]), has_any = has_leading || is_nan(keys.to[count - 1]);
    if (blockIdx.x == 0 && threadIdx.x == 0) survey->has_any = has_any, survey->has_leading = has_leading;
    if (!has_any) return;
    const long long begin = blockIdx.x * stretch_of(count), end = min(begin + stretch_of(count), count);
    long long nans = 0;
    for (long long round = begin; round < end; round += mending_threads) {
        const long long at = round + threadIdx.x;
        nans += __syncthreads_count(at < end && is_nan(keys.from[at]));
        if (at >= end || !has_leading) continue;
        spare_keys[at] = keys.to[at];
        if constexpr (has_values<Value>) spare_values[at] = values.to[at];
        if (at > 0 && is_nan(keys.to[at - 1]) && !is_nan(keys.to[at])) survey->first_number = at;
    }
    if (threadIdx.x == 0) survey->nans[blockIdx.x] = nans;
}

// Brings the numbers to the front, and puts the NaNs behind them in their first order.
template <typename Key, typename Value>
__global__ void __launch_bounds__(mending_threads)
place_nans(Arrays<Key> keys, Arrays<Value> values, const Key *spare_keys, const Value *spare_values, const Survey *survey,
           long long count) {
    if (!survey->has_any) return;
    long long numbers = count, nans_before = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) {
        numbers -= survey->nans[block];
        if (block < blockIdx.x) nans_before += survey->nans[block];
    }
    const long long shift = survey->has_leading && numbers > 0 ? survey->first_number : 0;
    const long long begin = blockIdx.x * stretch_of(count), end = min(begin + stretch_of(count), count);
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    __shared__ int in_warps[mending_threads / 32];
    for (long long round = begin; round < end; round += mending_threads) {
        const long long at = round + threadIdx.x;
        if (shift > 0 && at < numbers) {
            keys.to[at] = spare_keys[at + shift];
            if constexpr (has_values<Value>) values.to[at] = spare_values[at + shift];
        }
        const bool has_nan = at < end && is_nan(keys.from[at]);
        const unsigned voters = __ballot_sync(0xffffffff, has_nan);
        if (lane == 0) in_warps[warp] = __popc(voters);
        __syncthreads();
        if (has_nan) {
            long long place = numbers + nans_before + __popc(voters & ((1u << lane) - 1));
            for (unsigned earlier = 0; earlier < warp; ++earlier) place += in_warps[earlier];
            keys.to[place] = keys.from[at];
            if constexpr (has_values<Value>) values.to[place] = values.from[at];
        }
        nans_before += __syncthreads_count(has_nan);
    }
}

// With no `scratch`, it only sets `bytes` to what it needs.
template <bool descending, typename Key, typename Value>
cudaError_t call_cub(void *scratch, size_t &bytes, Arrays<Key> keys, Arrays<Value> values, long long count, int bits,
                     cudaStream_t stream) {
    using Sort = cub::DeviceRadixSort;
    if constexpr (has_values<Value> && descending) {
        return Sort::SortPairsDescending(scratch, bytes, keys.from, keys.to, values.from, values.to, count, 0, bits, stream);
    } else if constexpr (has_values<Value>) {
        return Sort::SortPairs(scratch, bytes, keys.from, keys.to, values.from, values.to, count, 0, bits, stream);
    } else if constexpr (descending) {
        return Sort::SortKeysDescending(scratch, bytes, keys.from, keys.to, count, 0, bits, stream);
    } else {
        return Sort::SortKeys(scratch, bytes, keys.from, keys.to, count, 0, bits, stream);
    }
}

template <bool descending, typename Key, typename Value>
void sort(Context &context, const char *step, Arrays<Key> keys, Arrays<Value> values, long long count, int bits) {
    constexpr bool is_real = !std::is_integral_v<Key>;
    size_t bytes = 0;
    check(call_cub<descending>(nullptr, bytes, keys, values, count, bits, context.stream), "sorting in", step);
    // When CUB is done with its scratch memory, that holds the survey and the spare arrays.
    const auto rounded = [](size_t size) { return (size + 255) / 256 * 256; };
    const size_t keys_at = rounded(sizeof(Survey)), values_at = keys_at + rounded(count * sizeof(Key));
    const size_t for_mending = is_real ? values_at + (has_values<Value> ? count * sizeof(Value) : 0) : 1;
    DeviceBuffer<char> scratch(context, step, {static_cast<long long>(std::max(bytes, for_mending))});
    char *const memory = scratch;
    check(call_cub<descending>(memory, bytes, keys, values, count, bits, context.stream), "sorting in", step);
    ++context.statistics.launches;
    if constexpr (is_real) {
        Survey *const survey = reinterpret_cast<Survey *>(memory);
        Key *const spare_keys = reinterpret_cast<Key *>(memory + keys_at);
        Value *const spare_values = reinterpret_cast<Value *>(memory + values_at);
        const dim3 blocks = grid(std::min<long long>(ceil_div(count, 4 * mending_threads), most_mending_blocks));
        survey_nans<<<blocks, mending_threads, 0, context.stream>>>(keys, values, spare_keys, spare_values, survey, count);
        check_launch(context, step);
        place_nans<<<blocks, mending_threads, 0, context.stream>>>(keys, values, spare_keys, spare_values, survey, count);
        check_launch(context, step);
    }
}

}  // namespace radix_sort
MDD_END_NAMESPACE
