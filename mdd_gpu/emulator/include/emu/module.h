// How the stand-in driver finds kernels and constants by name, and unpacks a kernel's arguments.
#pragma once

#include <cuda_runtime.h>

#include <tuple>

namespace emu {

struct Symbol {
    const char *name;
    bool (*call)(const char *arguments, size_t bytes);  // false if they do not fit the parameters
    void *address;  // of the kernel or the constant
    size_t bytes;
};

// Ends with a symbol that has no name.
extern const Symbol module_symbols[];

template <typename T>
void unpack(T &value, const char *arguments, size_t bytes, size_t &offset) {
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T);
    if (offset + sizeof(T) <= bytes) memcpy(&value, arguments + offset, sizeof(T));
    offset += sizeof(T);
}

template <typename... Parameters>
std::tuple<Parameters...> parameters_of(void (*)(Parameters...));

template <auto kernel>
Symbol kernel_symbol(const char *name) {
    const auto call = [](const char *arguments, size_t bytes) {
        decltype(parameters_of(kernel)) values;
        size_t offset = 0;
        std::apply([&](auto &...value) { (unpack(value, arguments, bytes, offset), ...); }, values);
        if (offset == bytes) std::apply(kernel, values);
        return offset == bytes;
    };
    return {name, call, reinterpret_cast<void *>(kernel), 0};
}

template <typename T>
constexpr Symbol constant_symbol(const char *name, T &constant) {
    return {name, nullptr, &constant, sizeof constant};
}

}  // namespace emu
