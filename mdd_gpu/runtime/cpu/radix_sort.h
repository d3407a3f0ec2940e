// A stable radix sort with OpenMP, from the lowest digit up. Its result does not depend on the number of threads.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <array>

#include "sort_calls.h"

MDD_BEGIN_NAMESPACE
namespace radix_sort {

template <typename Key>
using Bits = std::conditional_t<sizeof(Key) == 1, uint8_t,
             std::conditional_t<sizeof(Key) == 2, uint16_t, std::conditional_t<sizeof(Key) == 4, uint32_t, uint64_t>>>;

template <typename Key>
Bits<Key> bits_of(Key key) {
    Bits<Key> bits;
    std::memcpy(&bits, &key, sizeof bits);
    return bits;
}

// The place of a key in the order of the sort.
template <bool descending, typename Key>
Bits<Key> rank_of(Key key) {
    using Rank = Bits<Key>;
    constexpr Rank sign = Rank(1) << (8 * sizeof(Key) - 1), flip = descending ? Rank(-1) : Rank(0);
    const Rank bits = bits_of(key);
    if constexpr (std::is_integral_v<Key>) {
        return bits ^ flip ^ (std::is_signed_v<Key> ? sign : 0);
    } else {  // without branches, which the signs of the keys would defeat
        const Rank magnitude = bits & ~sign, negate = Rank(0 - (bits >> (8 * sizeof(Key) - 1))) ^ flip;
        const Rank if_nan = 0 - Rank(magnitude > bits_of(Key(INFINITY)));
        return Rank(sign + ((magnitude ^ negate) - negate)) | if_nan;
    }
}

constexpr int digit_bits = 8, digits = 1 << digit_bits;

inline int parts_for(long long count) {
#ifdef _OPENMP
    return static_cast<int>(std::clamp<long long>(count / (parallel_from / 2), 1, omp_get_max_threads()));
#else
    return (void(count), 1);
#endif
}

// Each thread counts the digits in its part of the keys, and then moves its part behind those of earlier threads.
template <bool descending, typename Key, typename Value>
void sort_by_digit(Arrays<Key> keys, Arrays<Value> values, long long count, int shift) {
    const int parts = parts_for(count);
    std::vector<std::array<long long, digits>> starts(parts);
    const auto digit_of = [=](Key key) { return rank_of<descending>(key) >> shift & (digits - 1); };
#pragma omp parallel for schedule(static) if (parts > 1)
    for (int part = 0; part < parts; ++part) {
        std::array<long long, digits> counts = {};
        const long long end = count * (part + 1) / parts;
        for (long long at = count * part / parts; at < end; ++at) ++counts[digit_of(keys.from[at])];
        starts[part] = counts;
    }
    long long sum = 0;
    for (int digit = 0; digit < digits; ++digit) {
        for (auto &of_part : starts) sum += std::exchange(of_part[digit], sum);
    }
#pragma omp parallel for schedule(static) firstprivate(keys, values) if (parts > 1)
    for (int part = 0; part < parts; ++part) {
        std::array<long long, digits> next = starts[part];
        const long long end = count * (part + 1) / parts;
        for (long long at = count * part / parts; at < end; ++at) {
            const Key key = keys.from[at];
            const long long place = next[digit_of(key)]++;
            keys.to[place] = key;
            if constexpr (!std::is_same_v<Value, NoValue>) values.to[place] = values.from[at];
        }
    }
}

// Those of the digits in which any two keys differ, and at least one.
template <bool descending, typename Key>
std::vector<int> shifts_for(const Key *keys, long long count) {
    const Bits<Key> first = rank_of<descending>(keys[0]);
    Bits<Key> differing = 0;
#pragma omp parallel for schedule(static) reduction(| : differing) if (count >= parallel_from)
    for (long long at = 0; at < count; ++at) differing |= rank_of<descending>(keys[at]) ^ first;
    std::vector<int> shifts;
    for (int shift = 0; shift < int(8 * sizeof(Key)); shift += digit_bits) {
        if (differing >> shift & (digits - 1)) shifts.push_back(shift);
    }
    return shifts.empty() ? std::vector<int>{0} : shifts;
}

template <bool descending, typename Key, typename Value>
void sort(Context &context, const char *step, Arrays<Key> keys, Arrays<Value> values, long long count, int) {
    ++context.statistics.launches;
    const std::vector<int> shifts = shifts_for<descending>(keys.from, count);
    const long long room = shifts.size() > 1 ? count : 0;
    DeviceBuffer<Key> spare_keys(context, step, {room});
    DeviceBuffer<Value> spare_values(context, step, {std::is_same_v<Value, NoValue> ? 0 : room});
    Key *const key_homes[] = {keys.to, spare_keys};
    Value *const value_homes[] = {values.to, spare_values};
    size_t left = shifts.size();
    for (const int shift : shifts) {  // to and fro, so that the last pass ends in the result
        keys.to = key_homes[--left % 2], values.to = value_homes[left % 2];
        sort_by_digit<descending>(keys, values, count, shift);
        keys.from = keys.to, values.from = values.to;
    }
}

}  // namespace radix_sort
MDD_END_NAMESPACE
