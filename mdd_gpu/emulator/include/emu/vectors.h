// CUDA's vector types, with its sizes and alignments.
#ifndef EMU_VECTORS_H
#define EMU_VECTORS_H

namespace emu {
template <typename T>
constexpr bool is_vector = false;
}

#define EMU_VECTORS(name, T)                                                          \
    struct name##1 { T x; };                                                          \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                \
    struct name##3 { T x, y, z; };                                                    \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };     \
    template <> inline constexpr bool emu::is_vector<name##2> = true;                 \
    template <> inline constexpr bool emu::is_vector<name##4> = true;                 \
    inline name##1 make_##name##1(T x) { return {x}; }                                \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

EMU_VECTORS(char, signed char)
EMU_VECTORS(uchar, unsigned char)
EMU_VECTORS(short, short)
EMU_VECTORS(ushort, unsigned short)
EMU_VECTORS(int, int)
EMU_VECTORS(uint, unsigned)
EMU_VECTORS(long, long)
EMU_VECTORS(ulong, unsigned long)
EMU_VECTORS(longlong, long long)
EMU_VECTORS(ulonglong, unsigned long long)
EMU_VECTORS(float, float)
EMU_VECTORS(double, double)
#undef EMU_VECTORS

// CUDA 13's names for the widest vectors, which state the alignment.
#define EMU_ALIGNED(name, T, bytes)                                \
    struct alignas(bytes) name##4_##bytes##a { T x, y, z, w; };    \
    inline name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w) { return {x, y, z, w}; }
#define EMU_WIDE(name, T) EMU_ALIGNED(name, T, 16) EMU_ALIGNED(name, T, 32)
EMU_WIDE(long, long)
EMU_WIDE(ulong, unsigned long)
EMU_WIDE(longlong, long long)
EMU_WIDE(ulonglong, unsigned long long)
EMU_WIDE(double, double)
#undef EMU_WIDE
#undef EMU_ALIGNED

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

#endif
