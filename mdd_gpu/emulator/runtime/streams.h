// The order that streams, events and waits promise, as vector clocks.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <vector>

namespace emu {

// Operations are numbered from 1, across all streams. A clock has, for each stream, the last of its
// operations that is sure to be complete.
class Clock {
public:
    unsigned operator[](unsigned stream) const { return stream < last_.size() ? last_[stream] : 0; }
    void advance(unsigned stream, unsigned operation);
    void join(const Clock &other);
    bool covers(const Clock &other) const;

private:
    std::vector<unsigned> last_;
};

// What the host has waited for.
extern Clock &host_clock;

// A launch, copy or host function, for as long as the emulator is carrying it out.
struct Operation {
    Operation(cudaStream_t handle, std::string what);
    ~Operation();

    static const Operation *current;
    const std::string what;  // such as "a copy"
    cudaError_t error = cudaSuccess;
    unsigned number = 0, stream = 0;
    const Clock *clock = nullptr;  // what it comes after
};

}  // namespace emu
