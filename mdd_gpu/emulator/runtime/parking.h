// In a cooperative launch, a block that has reached the grid's barrier is set aside, and the next one runs in its place.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace emu {

// What a block needs back in order to go on. Everything that keeps state for the running block adds its part.
class Parked {
public:
    void on_return(std::function<void()> restore) { restorers_.push_back(std::move(restore)); }

    template <typename T>
    void keep(T *first, size_t count = 1) {
        on_return([first, values = std::vector<T>(first, first + count)] { std::copy(values.begin(), values.end(), first); });
    }

    void restore() const {
        for (const auto &restorer : restorers_) restorer();
    }

private:
    std::vector<std::function<void()>> restorers_;
};

}  // namespace emu
