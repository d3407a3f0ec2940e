// Shuffles and votes.
#pragma once

namespace emu {

// What the lanes that met in a warp operation brought.
struct Meeting {
    unsigned lanes;
    const unsigned long long *values;  // by lane
};

// Waits for every lane of `mask` that has not returned from the kernel.
Meeting meet(unsigned mask, unsigned long long value);
// Waits until nothing else can run, and tells which lanes wait at the same source line.
unsigned converge(int line);

inline unsigned lane() { return cursor.current % warpSize; }

template <typename T>
unsigned long long bits_of(T value) {
    static_assert(sizeof(T) <= 8, "warp operations take values of at most 64 bits");
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

// CUDA leaves a value from an absent lane undefined. Here all its bits are set, which makes a NaN.
template <typename T>
T shuffle(unsigned mask, T value, unsigned source) {
    const Meeting meeting = meet(mask, bits_of(value));
    const unsigned long long bits = meeting.lanes >> source & 1 ? meeting.values[source] : ~0ULL;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline unsigned section_start(int width) {
    if (width < 1 || width > warpSize || (width & (width - 1))) {
        fail("the width of a shuffle must be a power of two up to 32");
    }
    return lane() & ~(width - 1);
}

inline unsigned lanes_with(const Meeting &meeting, unsigned long long value) {
    unsigned found = 0;
    for (int each = 0; each < warpSize; ++each) found |= unsigned(meeting.values[each] == value) << each;
    return found & meeting.lanes;
}

}  // namespace emu

// `+value` promotes small integers, as CUDA's overloads do.

template <typename T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
    return emu::shuffle(mask, +value, emu::section_start(width) + (source & (width - 1)));
}

template <typename T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    const unsigned lane = emu::lane(), distance = delta % warpSize;
    return emu::shuffle(mask, +value, lane - emu::section_start(width) >= distance ? lane - distance : lane);
}

template <typename T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    const unsigned lane = emu::lane(), source = lane + delta % warpSize;
    return emu::shuffle(mask, +value, source < emu::section_start(width) + width ? source : lane);
}

template <typename T>
auto __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
    const unsigned lane = emu::lane(), source = (lane ^ lane_mask) % warpSize;
    return emu::shuffle(mask, +value, source < emu::section_start(width) + width ? source : lane);
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    return emu::lanes_with(emu::meet(mask, emu::bits_of(value)), emu::bits_of(value));
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return emu::lanes_with(emu::meet(mask, predicate != 0), 1);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline void __syncwarp(unsigned mask = 0xffffffff) { emu::meet(mask, 0); }
inline unsigned __activemask(int line = __builtin_LINE()) { return emu::converge(line); }
