// Shuffles and votes.
#pragma once

namespace emu {

// Shuffles, matches and __syncwarp wait for every lane of `mask` that has not returned from the kernel.

enum class Source { index, up, down, butterfly };
enum class Vote { ballot, any, all, match_any, match_all, reduce };
// For int and wider numbers. CUDA leaves a value from an absent lane undefined; here all its bits are set.
template <typename T>
T shuffle(unsigned mask, T value, Source source, unsigned operand, int width);
// The lanes whose value is `wanted`.
unsigned match(Vote vote, unsigned mask, unsigned long long value, unsigned long long wanted);
void synchronize_warp(unsigned mask);
// Waits until nothing else can run, and tells which lanes wait at the same place. The lowest place goes first.
unsigned converge(unsigned place);
// Those that have come to the caller's place through the same calls.
unsigned active_lanes();

template <typename T>
unsigned long long bits_of(T value) {
    static_assert(sizeof(T) <= 8, "warp operations take values of at most 64 bits");
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

// The first lane of the running thread's section.
unsigned section_start(int width);

inline unsigned source_lane(Source source, unsigned operand, int width) {
    const int self = lane(), first = section_start(width), distance = operand % warpSize;
    const int from = source == Source::index  ? first + (distance & (width - 1))
                     : source == Source::up   ? self - distance
                     : source == Source::down ? self + distance
                                              : self ^ distance;
    return from >= first + width || (source == Source::up && from < first) ? self : from;
}

template <typename T, typename Combine>
T reduce(unsigned mask, T value, Combine combine) {
    unsigned lanes = match(Vote::reduce, mask, 0, 0);
    T result = shuffle(mask, value, Source::index, __builtin_ctz(lanes), warpSize);
    while (lanes &= lanes - 1) result = combine(result, shuffle(mask, value, Source::index, __builtin_ctz(lanes), warpSize));
    return result;
}

}  // namespace emu

// `+value` promotes small integers, as CUDA's overloads do.

#define EMU_SHUFFLE(name, source)                                                         \
    template <typename T>                                                                 \
    EMU_INLINE auto name(unsigned mask, T value, unsigned operand, int width = warpSize) { \
        return emu::shuffle(mask, +value, emu::Source::source, operand, width);           \
    }
EMU_SHUFFLE(__shfl_sync, index)
EMU_SHUFFLE(__shfl_up_sync, up)
EMU_SHUFFLE(__shfl_down_sync, down)
EMU_SHUFFLE(__shfl_xor_sync, butterfly)
#undef EMU_SHUFFLE

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    return emu::match(emu::Vote::match_any, mask, emu::bits_of(value), emu::bits_of(value));
}

template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int *agree) {
    const unsigned same = emu::match(emu::Vote::match_all, mask, emu::bits_of(value), emu::bits_of(value));
    return (*agree = same == emu::match(emu::Vote::match_all, mask, 0, 0)) ? mask : 0;
}

#define EMU_REDUCE(name, T, result)                                  \
    inline T __reduce_##name##_sync(unsigned mask, T value) {        \
        return emu::reduce(mask, value, [](T a, T b) { return T(result); }); \
    }
EMU_REDUCE(add, int, unsigned(a) + unsigned(b))
EMU_REDUCE(min, int, min(a, b))
EMU_REDUCE(max, int, max(a, b))
EMU_REDUCE(add, unsigned, a + b)
EMU_REDUCE(min, unsigned, min(a, b))
EMU_REDUCE(max, unsigned, max(a, b))
EMU_REDUCE(and, unsigned, a & b)
EMU_REDUCE(or, unsigned, a | b)
EMU_REDUCE(xor, unsigned, a ^ b)
#undef EMU_REDUCE

inline unsigned __ballot_sync(unsigned mask, int predicate) { return emu::match(emu::Vote::ballot, mask, predicate != 0, 1); }
inline int __any_sync(unsigned mask, int predicate) { return emu::match(emu::Vote::any, mask, predicate != 0, 1) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return emu::match(emu::Vote::all, mask, !predicate, 1) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
    const int any = __any_sync(mask, predicate);
    return any == __all_sync(mask, predicate);
}
inline void __syncwarp(unsigned mask = 0xffffffff) { emu::synchronize_warp(mask); }
EMU_INLINE unsigned __activemask() { return emu::active_lanes(); }
