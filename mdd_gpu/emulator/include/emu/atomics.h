// Atomics, for the types that CUDA has them for. One thread runs at a time, so plain code is atomic.
#pragma once

#define EMU_ATOMIC(name, T, result)       \
    inline T name(T *address, T value) {  \
        const T old = *address;           \
        *address = result;                \
        return old;                       \
    }
#define EMU_ATOMIC_WORDS(name, result) \
    EMU_ATOMIC(name, int, result)      \
    EMU_ATOMIC(name, unsigned, result) \
    EMU_ATOMIC(name, unsigned long long, result)

EMU_ATOMIC(atomicAdd, int, int(unsigned(old) + unsigned(value)))
EMU_ATOMIC(atomicAdd, unsigned, old + value)
EMU_ATOMIC(atomicAdd, unsigned long long, old + value)
EMU_ATOMIC(atomicAdd, float, old + value)
EMU_ATOMIC(atomicAdd, double, old + value)
EMU_ATOMIC(atomicSub, int, int(unsigned(old) - unsigned(value)))
EMU_ATOMIC(atomicSub, unsigned, old - value)
EMU_ATOMIC_WORDS(atomicExch, value)
EMU_ATOMIC(atomicExch, float, value)
EMU_ATOMIC_WORDS(atomicMin, value < old ? value : old)
EMU_ATOMIC(atomicMin, long long, value < old ? value : old)
EMU_ATOMIC_WORDS(atomicMax, value > old ? value : old)
EMU_ATOMIC(atomicMax, long long, value > old ? value : old)
EMU_ATOMIC_WORDS(atomicAnd, old & value)
EMU_ATOMIC_WORDS(atomicOr, old | value)
EMU_ATOMIC_WORDS(atomicXor, old ^ value)
EMU_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
EMU_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
#undef EMU_ATOMIC_WORDS
#undef EMU_ATOMIC

#define EMU_CAS(T)                                         \
    inline T atomicCAS(T *address, T expected, T value) {  \
        const T old = *address;                            \
        if (old == expected) *address = value;             \
        return old;                                        \
    }
EMU_CAS(int)
EMU_CAS(unsigned)
EMU_CAS(unsigned long long)
#undef EMU_CAS

template <typename T, typename Value>
T atomicAdd_block(T *address, Value value) { return atomicAdd(address, T(value)); }
