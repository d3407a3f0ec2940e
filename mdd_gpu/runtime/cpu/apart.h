// Keeps a routine's inputs apart from its outputs.
#pragma once

#include <memory>

#include "device.h"

MDD_BEGIN_NAMESPACE

// The caller's arrays, the outputs first. With a device, one array may be both an input and an output,
// because the kernels see copies. This gives the same result.
class Apart {
public:
    template <typename T>
    void output(const char *name, T *values, const Shape &shape) {
        const Range range{name, reinterpret_cast<uintptr_t>(values), byte_count<T>(name, shape)};
        if (const char *other = overlapped(range)) {
            throw std::invalid_argument(std::string("the outputs '") + other + "' and '" + name + "' overlap");
        }
        outputs_.push_back(range);
    }

    template <typename T>
    void input(const char *name, const T *&values, const Shape &shape) {
        const size_t bytes = byte_count<T>(name, shape);
        if (!overlapped({name, reinterpret_cast<uintptr_t>(values), bytes})) return;
        copies_.emplace_back(allocate(name, bytes), deallocate);
        values = static_cast<const T *>(std::memcpy(copies_.back().get(), values, bytes));
    }

private:
    struct Range {
        const char *name;
        uintptr_t start;
        size_t bytes;
    };

    const char *overlapped(const Range &range) const {
        for (const Range &other : outputs_) {
            const uintptr_t end = std::min(range.start + range.bytes, other.start + other.bytes);
            if (std::max(range.start, other.start) < end) return other.name;
        }
        return nullptr;
    }

    std::vector<Range> outputs_;
    std::vector<std::unique_ptr<void, void (*)(void *)>> copies_;
};

MDD_END_NAMESPACE
