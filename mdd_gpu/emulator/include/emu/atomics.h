// Atomics, for the types that CUDA has them for. Blocks take turns for them, and in a block one thread runs at a time,
// so plain code is atomic.
#pragma once

namespace emu {

enum class Atomic {
    update,    // the new value follows from the old one
    exchange,  // it does not
    test,      // minimum, maximum, compare-and-swap: programs peek at the value first, which does no harm
};

// The plain accesses between these two are not reported.
void begin_atomic(const void *address, size_t bytes, Atomic kind, Scope scope);
void end_atomic();

// The thread may be waiting for a value to change. If that goes on, the others get a turn.
void poll();
// Whether there have been polls since anything last changed.
extern EMU_PER_CORE bool is_polling;

EMU_INLINE void before_atomic(const void *address, [[maybe_unused]] size_t bytes, [[maybe_unused]] Atomic kind, [[maybe_unused]] Scope scope) {
#ifdef EMU_WATCHED
    begin_atomic(address, bytes, kind, scope);
#else
    if (lacks_turn) take_turn_for(address);
#endif
}

// Volatile accesses by which blocks talk. Unlike the word `volatile`, they do not make a program need watching.

template <typename T>
EMU_INLINE T load_flag(const T *address) {
#ifndef EMU_WATCHED
    if (lacks_turn) take_turn_for(address);
    poll();
#endif
    return *static_cast<const volatile T *>(address);
}

template <typename T>
EMU_INLINE void store_flag(T *address, T value) {
#ifndef EMU_WATCHED
    if (lacks_turn) take_turn_for(address);
    is_polling = false;
#endif
    *static_cast<volatile T *>(address) = value;
}

}  // namespace emu

// Programs use it to read what other blocks have written.
template <typename T>
EMU_INLINE T __ldcv(const T *pointer) {
    EMU_IF_WATCHED(return *pointer);
    if (emu::lacks_turn) emu::take_turn_for(pointer);
    return *pointer;
}

#define EMU_SCOPED(name, T, kind, scope, can_poll, result, ...)                                      \
    inline T name(T *address, __VA_ARGS__) {                                                         \
        emu::before_atomic(address, sizeof(T), emu::Atomic::kind, emu::Scope::scope);                \
        const T old = *address, now = result;                                                        \
        *address = now;                                                                              \
        if (now != old) emu::is_polling = false;                                                     \
        EMU_IF_WATCHED(emu::end_atomic());                                                           \
        if (now == old && can_poll) emu::poll();                                                     \
        return old;                                                                                  \
    }
#define EMU_ALL_SCOPES(name, T, kind, ...)                \
    EMU_SCOPED(name, T, kind, device, __VA_ARGS__)        \
    EMU_SCOPED(name##_block, T, kind, block, __VA_ARGS__) \
    EMU_SCOPED(name##_system, T, kind, system, __VA_ARGS__)
#define EMU_ATOMIC(name, T, kind, result) EMU_ALL_SCOPES(name, T, kind, true, result, T value)
#define EMU_EXTREME(T)                                                              \
    EMU_ALL_SCOPES(atomicMin, T, test, false, value < old ? value : old, T value)   \
    EMU_ALL_SCOPES(atomicMax, T, test, false, value > old ? value : old, T value)
#define EMU_CAS(T) EMU_ALL_SCOPES(atomicCAS, T, test, true, old == expected ? value : old, T expected, T value)
#define EMU_WORD(T)                              \
    EMU_ATOMIC(atomicExch, T, exchange, value)   \
    EMU_ATOMIC(atomicAnd, T, update, old & value) \
    EMU_ATOMIC(atomicOr, T, update, old | value) \
    EMU_ATOMIC(atomicXor, T, update, old ^ value) \
    EMU_EXTREME(T)                               \
    EMU_CAS(T)

EMU_WORD(int)
EMU_WORD(unsigned)
EMU_WORD(unsigned long long)
EMU_EXTREME(long long)
EMU_CAS(unsigned short)
EMU_ATOMIC(atomicExch, float, exchange, value)
EMU_ATOMIC(atomicAdd, int, update, int(unsigned(old) + unsigned(value)))
EMU_ATOMIC(atomicAdd, unsigned, update, old + value)
EMU_ATOMIC(atomicAdd, unsigned long long, update, old + value)
EMU_ATOMIC(atomicAdd, float, update, old + value)
EMU_ATOMIC(atomicAdd, double, update, old + value)
EMU_ATOMIC(atomicSub, int, update, int(unsigned(old) - unsigned(value)))
EMU_ATOMIC(atomicSub, unsigned, update, old - value)
EMU_ATOMIC(atomicInc, unsigned, update, old >= value ? 0 : old + 1)
EMU_ATOMIC(atomicDec, unsigned, update, old == 0 || old > value ? value : old - 1)

#undef EMU_WORD
#undef EMU_CAS
#undef EMU_EXTREME
#undef EMU_ATOMIC
#undef EMU_ALL_SCOPES
#undef EMU_SCOPED
