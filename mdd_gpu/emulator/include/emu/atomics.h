// Atomics, for the types that CUDA has them for. One thread runs at a time, so plain code is atomic.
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
extern bool is_polling;

}  // namespace emu

#define EMU_SCOPED(name, T, kind, scope, can_poll, result, ...)                                      \
    inline T name(T *address, __VA_ARGS__) {                                                         \
        EMU_IF_WATCHED(emu::begin_atomic(address, sizeof(T), emu::Atomic::kind, emu::Scope::scope)); \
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
