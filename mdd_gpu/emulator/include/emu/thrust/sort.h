// Thrust's sorts, as one stable merge sort in scratch memory.
#pragma once

namespace emu::algorithms {

// Sorts the items that `load` gives for each index, by their keys, and hands them to `store`.
template <typename System, typename Load, typename Store, typename Less>
void merge_sort(execution_policy<System> &policy, const char *name, std::initializer_list<Pointer> ranges, ptrdiff_t count, Load load,
                Store store, Less less) {
    using Item = decltype(load(0));
    if (count < 2) return;
    const Scratch<Item> scratch(2 * count, thrust::cuda_cub::stream(policy));
    in_one_thread(policy, name, ranges, 20 * count, [=, both = scratch.data]() mutable {
        Item *from = both, *to = both + count;
        for (ptrdiff_t i = 0; i < count; ++i) {
            const Item item = load(i);  // gcc does not report a store that a call makes with its result
            ::new (static_cast<void *>(from + i)) Item(item);
        }
        for (ptrdiff_t run = 1; run < count; run *= 2) {
            for (ptrdiff_t start = 0; start < count; start += 2 * run) {
                const ptrdiff_t middle = count - start < run ? count : start + run, end = count - middle < run ? count : middle + run;
                for (ptrdiff_t left = start, right = middle, i = start; i < end; ++i) {
                    const bool takes_right = left == middle || (right < end && less(from[right].key, from[left].key));
                    ::new (static_cast<void *>(to + i)) Item(from[takes_right ? right : left]);
                    right += takes_right;
                    left += !takes_right;
                }
            }
            std::swap(from, to);
        }
        for (ptrdiff_t i = 0; i < count; ++i) store(i, from[i]);
    });
}

}  // namespace emu::algorithms

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {

template <typename System, typename Keys, typename Less>
void stable_sort(execution_policy<System> &policy, Keys first, Keys last, Less less) {
    struct Item {
        emulated::Value<Keys> key;
    };
    auto keys = emulated::plain(first);
    emulated::merge_sort(
        policy, "thrust::sort", {{"first", keys}}, last - first, [=](ptrdiff_t i) { return Item{*(keys + i)}; },
        [=](ptrdiff_t i, const Item &item) { *(keys + i) = item.key; }, less);
}

template <typename System, typename Keys, typename Values, typename Less>
void stable_sort_by_key(execution_policy<System> &policy, Keys first, Keys last, Values first_value, Less less) {
    struct Item {
        emulated::Value<Keys> key;
        emulated::Value<Values> value;
    };
    auto keys = emulated::plain(first);
    auto values = emulated::plain(first_value);
    emulated::merge_sort(
        policy, "thrust::sort_by_key", {{"keys_first", keys}, {"values_first", values}}, last - first,
        [=](ptrdiff_t i) { return Item{*(keys + i), *(values + i)}; },
        [=](ptrdiff_t i, const Item &item) { *(keys + i) = item.key, *(values + i) = item.value; }, less);
}

}  // namespace cuda_cub
THRUST_NAMESPACE_END
