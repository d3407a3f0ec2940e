// A watched program calls these for C++'s own atomics, such as the guards of static variables.
#include <cstdint>

#include "checks.h"

#define FETCH(bits, name)                                                                       \
    uint##bits##_t __tsan_atomic##bits##_fetch_##name(uint##bits##_t *at, uint##bits##_t value, int) { \
        return __atomic_fetch_##name(at, value, __ATOMIC_SEQ_CST);                              \
    }
#define COMPARE(bits, T, strength)                                                                   \
    int __tsan_atomic##bits##_compare_exchange_##strength(T *at, T *expected, T value, int, int) {   \
        emu::confirm_host_peek(at);                                                                  \
        return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }
#define ATOMICS(bits, T)                                                                                     \
    T __tsan_atomic##bits##_load(const T *at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }         \
    void __tsan_atomic##bits##_store(T *at, T value, int) { __atomic_store_n(at, value, __ATOMIC_SEQ_CST); } \
    T __tsan_atomic##bits##_exchange(T *at, T value, int) { return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST); } \
    T __tsan_atomic##bits##_compare_exchange_val(T *at, T expected, T value, int, int) {                     \
        emu::confirm_host_peek(at);                                                                          \
        return __sync_val_compare_and_swap(at, expected, value);                                             \
    }                                                                                                        \
    COMPARE(bits, T, strong) COMPARE(bits, T, weak)                                                          \
    FETCH(bits, add) FETCH(bits, sub) FETCH(bits, and) FETCH(bits, or) FETCH(bits, xor) FETCH(bits, nand)

extern "C" {

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

}  // extern "C"
