// Starts kernels. Threads run as a plain loop; one gets a stack of its own only when it has to wait.
#pragma once

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace emu {

struct Shape {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

// Progress through the threads of the block that is running.
struct Cursor {
    unsigned current, next, count;
    unsigned limit;  // `count`, or 0 once all have started: a thread that has waited starts no other
    const uint3 *indices;
};
extern Cursor cursor;

// `threads` runs the block's threads that have not started, and is called for each block.
cudaError_t run_grid(const char *kernel, const Shape &shape, void (*threads)(const void *), const void *body);

template <typename Body>
cudaError_t run_kernel(const char *kernel, const Shape &shape, const Body &body) {
    const auto threads = [](const void *erased) {
        const Body local = *static_cast<const Body *>(erased);  // a copy can stay in registers
        const uint3 *const indices = cursor.indices;
        for (unsigned thread = cursor.next; thread < cursor.limit; ++thread) {
            cursor.current = thread;
            threadIdx = indices[thread];
            local();
        }
    };
    return run_grid(kernel, shape, threads, &body);
}

// What a launch is rewritten to. The result takes the kernel's arguments.
template <typename Call>
auto launcher(const char *kernel, Call call, dim3 grid, dim3 block, size_t shared_bytes = 0,
              cudaStream_t stream = nullptr) {
    return [=](auto... arguments) {
        run_kernel(kernel, {grid, block, shared_bytes, stream}, [=] { call(arguments...); });
    };
}

// What `extern __shared__` is rewritten to point at.
struct DynamicShared {
    static void *address();
    template <typename T>
    operator T *() const { return static_cast<T *>(address()); }
};

// Ends the program with a report of the kernel, block, thread and place.
[[noreturn]] void fail(const char *cause);

struct Tally {
    unsigned arrived, agreeing;
};
Tally barrier(bool predicate);

}  // namespace emu

inline void __syncthreads() { emu::barrier(false); }
inline int __syncthreads_count(int predicate) { return emu::barrier(predicate).agreeing; }
inline int __syncthreads_or(int predicate) { return emu::barrier(predicate).agreeing > 0; }
inline int __syncthreads_and(int predicate) { return emu::barrier(!predicate).agreeing == 0; }

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __trap() { emu::fail("__trap() was called"); }

template <typename T>
T __ldg(const T *pointer) { return *pointer; }
