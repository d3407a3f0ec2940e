// What a watched build adds to the local variables of device code, so that the sanitizer knows which of their
// bytes have no value yet, and where their arrays end.
#pragma once

#include <new>
#include <type_traits>

namespace emu {

constexpr size_t most_local_bytes = 512 << 10;

// For as long as the variable lives. It must be on the running thread's stack.
class Local {
public:
    // `margin` bytes on each side belong to nothing. `contents` is null if it starts with no value.
    Local(const char *name, void *start, size_t bytes, size_t element_bytes, size_t margin, const void *contents);
    Local(const Local &) = delete;
    ~Local();

    const char *name;
    char *start;  // null if it is not watched
    size_t bytes, element_bytes, margin;
    const void *declaration;  // its instruction
    size_t bytes_in_use, bytes_in_recursion;  // by the thread, with this one
    Local *outer;
};

template <typename T>
constexpr bool is_plain = std::is_trivial_v<T> && !std::is_const_v<T> && !std::is_empty_v<T>;

// After `T name;`
template <typename T>
struct Unset : Local {
    EMU_INLINE Unset(const char *name, T &variable)
        : Local(name, is_plain<T> ? (void *)__builtin_addressof(variable) : nullptr, sizeof(T), sizeof(T), 0, nullptr) {}
};

// In place of `T name;`, where T may have a constructor that leaves members unset. The program makes the T in `room`.
template <typename Pointer>
struct Fresh {
    using Type = std::remove_pointer_t<Pointer>;

    EMU_INLINE explicit Fresh(const char *name)
        : local(name, std::is_empty_v<Type> ? nullptr : room, sizeof room, sizeof room, 0, nullptr) {}
    EMU_INLINE ~Fresh() { destroy(value()); }
    EMU_INLINE Type &value() { return *reinterpret_cast<Type *>(room); }

    template <typename T>
    static EMU_INLINE void destroy(T &object) {
        if constexpr (std::is_array_v<T>) {
            for (size_t index = std::extent_v<T>; index > 0; --index) destroy(object[index - 1]);
        } else {
            object.~T();
        }
    }

    alignas(Type) char room[sizeof(Type)];
    Local local;
};

// Where the text shows that a variable is read before anything can have set it.
void read_of_unset(const char *name);

// After `T declared[n]`, which the program then leaves for `array()`.
template <typename T, bool = is_plain<T>>
struct Fenced {
    static constexpr size_t margin = alignof(T) > 64 ? alignof(T) : 64;

    EMU_INLINE Fenced(const char *name, T &declared, bool has_value)
        : local(name, room + margin, sizeof(T), sizeof(std::remove_all_extents_t<T>), margin, has_value ? (void *)&declared : nullptr) {}
    EMU_INLINE T &array() { return *reinterpret_cast<T *>(room + margin); }

    alignas(margin) char room[sizeof(T) + 2 * margin];
    Local local;
};

template <typename T>
struct Fenced<T, false> {
    EMU_INLINE Fenced(const char *, T &declared, bool) : declared(declared) {}
    EMU_INLINE T &array() { return declared; }

    T &declared;
};

}  // namespace emu
