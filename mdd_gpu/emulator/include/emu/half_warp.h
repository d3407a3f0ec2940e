// Shuffles of 16-bit real numbers and their pairs. They travel as their bits.
#pragma once

#define EMU_HALF_SHUFFLE(name, T, Bits)                                                               \
    EMU_HALF_INLINE T name(unsigned mask, T value, unsigned operand, int width = warpSize) {          \
        return emu::with_bits_of<T>(static_cast<Bits>(name(mask, unsigned(emu::with_bits_of<Bits>(value)), operand, width))); \
    }
#define EMU_HALF_SHUFFLES(T, Bits)                                                \
    EMU_HALF_SHUFFLE(__shfl_sync, T, Bits) EMU_HALF_SHUFFLE(__shfl_xor_sync, T, Bits) \
    EMU_HALF_SHUFFLE(__shfl_up_sync, T, Bits) EMU_HALF_SHUFFLE(__shfl_down_sync, T, Bits)

EMU_HALF_SHUFFLES(__half, unsigned short)
EMU_HALF_SHUFFLES(__nv_bfloat16, unsigned short)
EMU_HALF_SHUFFLES(__half2, unsigned)
EMU_HALF_SHUFFLES(__nv_bfloat162, unsigned)

#undef EMU_HALF_SHUFFLES
#undef EMU_HALF_SHUFFLE
