// The host's threads. They take turns in the emulator: one lock covers all of its state, and a kernel or a stream's host
// function runs with that lock held. Host code outside the emulator goes on meanwhile.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <vector>

namespace emu {

struct Context;

// What CUDA keeps for each thread.
struct HostThread {
    unsigned long long number;  // which no other thread has had
    cudaError_t last_error = cudaSuccess;
    cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
    std::vector<Context *> contexts = {};                  // the last is current
    std::map<const Context *, cudaStream_t> streams = {};  // what cudaStreamPerThread stands for
    void *signal_stack = nullptr;
};

// It outlasts the thread's own variables and the program's globals, whose destructors may call CUDA.
HostThread &this_thread();

// Does nothing in a thread that has the lock, so a kernel that is abandoned can leave one behind on its stack.
class Lock {
public:
    Lock();
    Lock(const Lock &) = delete;
    ~Lock();

private:
    bool is_outermost_;
};

// Begins a call of the API. Ends the program if the caller is a kernel or a stream's host function.
struct Call : Lock {
    Call();
};

// For a thread that only ever works for the one that has the lock.
void act_for_lock_holder();

// Before a crash is reported: takes the lock and keeps it. False if another thread does not give it up.
bool stop_other_threads();

}  // namespace emu
