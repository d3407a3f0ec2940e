// What __shared__, __device__, __constant__ and __managed__ variables are rewritten to: references into
// memory of their own, with guard pages around it.
#pragma once

#include <type_traits>

namespace emu {

constexpr size_t most_static_shared_bytes = 48 << 10;

struct Variable {
    const char *name;
    Space space;
    // A variable and its twin have one key, and so one memory. At file scope that is its unit and its number there.
    const char *key;
    bool is_twin;
    size_t bytes, element_bytes, row;
    const void *initial;  // with none, every bit is set
};

void *place_variable(const Variable &variable);
void *dynamic_shared_memory(const char *name, const char *key, size_t element_bytes);
// `*address` is set when the variable with this key is placed.
void await_variable(const char *key, void *address);

// An array in a library's header that kernels may read, though it is in the host's memory. Only watched programs list them.
struct Table {
    Table(const void *start, size_t bytes);

    const void *start;
    size_t bytes;
    const Table *next;
};

#ifdef EMU_TWIN
constexpr bool is_twin = true;
#else
constexpr bool is_twin = false;
#endif

template <typename T>
void *address_of(T &variable) { return const_cast<void *>(static_cast<const volatile void *>(&variable)); }

template <typename T>
T &place(const char *name, const char *key, Space space, const void *initial) {
    constexpr size_t row = std::rank_v<T> == 2 ? std::extent_v<T, 1> : 0;
    return *static_cast<T *>(
        place_variable({name, space, key, is_twin, sizeof(T), sizeof(std::remove_all_extents_t<T>), row, initial}));
}

template <typename T>
T &shared(const char *name, const char *key) { return place<T>(name, key, Space::shared, nullptr); }

template <typename T>
T &dynamic_shared(const char *name, const char *key) {
    return *static_cast<T *>(dynamic_shared_memory(name, key, sizeof(std::remove_all_extents_t<T>)));
}

// In optimised code each core has its own __shared__ variables. Those of the launching thread are the ones above.
void *copy_for_core(void *first);

template <typename T>
T &shared_of_core(void *&first, T &(*make)(const char *, const char *), const char *name, const char *key) {
    take_turn();
    if (!first) first = address_of(make(name, key));
    return *static_cast<T *>(copy_for_core(first));
}

template <typename T>
T &variable(const char *name, const char *key, Space space, T &initial) { return place<T>(name, key, space, address_of(initial)); }

// A twin's variable at file scope: `auto &[name] = awaited`. Unlike a reference, it can be made with a priority.
template <typename T>
struct Awaited {
    explicit Awaited(const char *key) : value(*reinterpret_cast<T *>(this)) { await_variable(key, this); }

    T &value;
};

template <typename T>
cudaError_t copy_symbol(const T &symbol, bool is_target, const void *other, size_t bytes, size_t offset,
                        cudaMemcpyKind kind, cudaStream_t stream, bool is_async) {
    char *const start = find_symbol(address_of(symbol));
    if (!start) return cudaErrorInvalidSymbol;
    void *const part = start + offset;
    return is_target ? copy(part, other, {bytes}, kind, stream, is_async, part)
                     : copy(const_cast<void *>(other), part, {bytes}, kind, stream, is_async, part);
}

}  // namespace emu

template <typename T>
cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return emu::copy_symbol(symbol, true, from, bytes, offset, kind, nullptr, false);
}

template <typename T>
cudaError_t cudaMemcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr) {
    return emu::copy_symbol(symbol, true, from, bytes, offset, kind, stream, true);
}

template <typename T>
cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return emu::copy_symbol(symbol, false, to, bytes, offset, kind, nullptr, false);
}

template <typename T>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr) {
    return emu::copy_symbol(symbol, false, to, bytes, offset, kind, stream, true);
}

template <typename T>
cudaError_t cudaGetSymbolAddress(void **address, const T &symbol) {
    *address = emu::find_symbol(emu::address_of(symbol), true);
    return *address ? cudaSuccess : cudaErrorInvalidSymbol;
}

template <typename T>
cudaError_t cudaGetSymbolSize(size_t *bytes, const T &symbol) {
    *bytes = sizeof symbol;
    return emu::find_symbol(emu::address_of(symbol)) ? cudaSuccess : cudaErrorInvalidSymbol;
}
