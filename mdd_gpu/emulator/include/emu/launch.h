// Starts kernels. Threads run as a plain loop; one gets a stack of its own only when it has to wait.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <typeinfo>

extern EMU_PER_CORE EMU_UNWATCHED uint3 threadIdx, blockIdx;
extern EMU_UNWATCHED dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace emu {

struct Module;

// Progress through the threads of the block that is running.
struct Cursor {
    unsigned current, next, count;
    unsigned limit;  // `count`, or 0 once all have started: a thread that has waited starts no other
    const uint3 *indices;
};
extern EMU_PER_CORE EMU_UNWATCHED Cursor cursor;

inline unsigned lane() { return cursor.current % warpSize; }

// `k<<<shape>>>(arguments)` is rewritten to `(emu::Launch(shape), k(arguments))`, and the body of `k` to a
// call of run_kernel. So overloads, templates and conversions work as they do in any call.
struct Launch {
    Launch(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr);
    ~Launch();

    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    Launch *outer;  // an argument may launch a kernel too
    Module *module = nullptr;  // if null, the program as the current device has it
    bool is_cooperative = false;  // all its blocks are resident, and can wait for each other
    long long *most_threads = nullptr;  // if set, the kernel only tells its __launch_bounds__
    bool is_taken = false;
};

template <typename T, typename = void>
constexpr size_t size_or_zero = 0;
template <typename T>
constexpr size_t size_or_zero<T, std::enable_if_t<std::is_object_v<T>, std::void_t<decltype(sizeof(T))>>> = sizeof(T);

// A run of padding in a T is shorter than this. CUDA's vectors have none, and often stand for plain numbers.
template <typename T, bool = (size_or_zero<T> > 0) && std::is_class_v<T> && !is_vector<std::remove_cv_t<T>>>
constexpr size_t padding_limit = 0;
template <typename T>
constexpr size_t padding_limit<T, true> = alignof(T);

// A parameter that is a pointer. It gives memory a name in reports.
struct Pointer {
    template <typename T>
    Pointer(const char *name, T value) : name(name) {
        if constexpr (std::is_pointer_v<T>) {
            address = reinterpret_cast<const char *>(reinterpret_cast<size_t>(value));
            using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
            element_bytes = size_or_zero<Element>;
            padding_limit = emu::padding_limit<Element>;
            is_function = std::is_function_v<Element>;
            is_float = std::is_same_v<Element, float>;
        }
    }

    const char *name, *address = nullptr;
    size_t element_bytes = 0, padding_limit = 0;
    bool is_function = false, is_float = false;
};

// A view, as short-lived as the list that it is made from.
struct Pointers {
    Pointers(const Pointer *first, size_t count) : first(first), count(count) {}
    Pointers(std::initializer_list<Pointer> list) : Pointers(list.begin(), list.size()) {}

    const Pointer *begin() const { return first; }
    const Pointer *end() const { return first + count; }

    const Pointer *first;
    size_t count;
};

struct Kernel {
    const char *name, *signature;
    Pointers pointers;
    long long most_threads = 1024, least_blocks = 0, most_cluster_blocks = 0;  // __launch_bounds__
    bool is_librarys = false;  // and so has no line of the user's: its reports name that of its launch
    long long steps = 0;       // of a library's kernel that has one thread, roughly
};

using Run = void (*)(const void *body);

struct Code {
    const void *body;
    size_t body_bytes;
    Run run;
    bool runs_one_thread;  // or else all of the block's that have not started
    const char *identity;  // the same in a kernel and its twin
};

// The kernel's own function has to be the caller: that is how cudaFuncSetAttribute's pointer is matched.
void run_grid(const Kernel &kernel, const Code &code);

// The watched build of a kernel. Twins list themselves before the program starts. Of their units' initialisers
// only those with a priority are kept, so that the program's globals are not made twice.
struct Twin {
    Twin(const char *identity, Run run_thread);

    const char *identity;
    Run run_thread;
    const Twin *next;
};

// Each thread gets its own copy of the body, which holds the parameters. As in CUDA that is a copy of the
// bytes, for which no constructor or destructor runs.
template <typename Body>
EMU_INLINE void run_thread(const Body &body) {
    if constexpr (std::is_trivially_copyable_v<Body>) {
        Body own = body;
        own();
    } else {
        alignas(Body) char own[sizeof(Body)];
        memcpy(own, static_cast<const void *>(&body), sizeof own);
        (*reinterpret_cast<Body *>(own))();
    }
}

// `unit` tells apart static kernels of one name.
template <unsigned unit, typename Body>
struct Compiled {
    static void run_one(const void *body) { run_thread(*static_cast<const Body *>(body)); }

#ifndef EMU_WATCHED
    static void run_rest(const void *body) {
        // A copy can stay in registers.
        const std::conditional_t<std::is_trivially_copyable_v<Body>, Body, const Body &> local = *static_cast<const Body *>(body);
        const uint3 *const indices = cursor.indices;
        for (unsigned thread = cursor.next; thread < cursor.limit; ++thread) {
            cursor.current = thread;
            threadIdx = indices[thread];
            run_thread(local);
        }
    }
#endif

    static const Twin twin;
};

template <unsigned unit, typename Body>
EMU_INLINE void run_kernel(const Kernel &kernel, const Body &body) {
    using Own = Compiled<unit, Body>;
#if defined(EMU_TWIN)
    (void)kernel, (void)body, (void)&Own::twin;
#elif defined(EMU_WATCHED)
    run_grid(kernel, {&body, sizeof body, Own::run_one, true, typeid(Own).name()});
#else
    run_grid(kernel, {&body, sizeof body, Own::run_rest, false, typeid(Own).name()});
#endif
}

// Ends the program with a report of the kernel, block, thread and place.
[[noreturn]] void fail(const char *cause);
// The same for a part of CUDA that the emulator does not have.
[[noreturn]] void lacks(const char *what);
// Chooses between the two bodies of a function that tests __CUDA_ARCH__.
bool on_device();
// What printf in device code is rewritten to. As on a GPU, the text appears when the host next waits.
int print(const char *format, ...);

struct Tally {
    unsigned arrived, agreeing;
};
Tally barrier(bool predicate);
bool is_cooperative();
void synchronize_grid();

// Device code calls this before it does anything whose order among blocks can be seen: see runtime/cores.h.
// Returns whether the block had been running ahead.
bool take_turn();
// Unless the address is in shared memory.
void take_turn_for(const void *address);
extern EMU_PER_CORE bool lacks_turn;

enum class Scope { block, device, system };
void fence(Scope scope);
// Whether a thread that was not watched has passed a fence.
extern bool has_missed_fence;

EMU_INLINE void pass_fence([[maybe_unused]] Scope scope) {
#ifdef EMU_WATCHED
    fence(scope);
#else
    if (scope != Scope::block && lacks_turn) take_turn();
    has_missed_fence = true;
#endif
}

// The next read goes through the cache for data that the kernel never writes.
void read_only(const void *address, size_t bytes);

// A function of its own, so that an optimised profile sees one access.
template <typename T>
__forceinline__ void store_whole(T *to, const T *from) { *to = *from; }

// For cuda_pipeline_primitives.h. A copy reads `source_bytes`, and fills the rest of its `bytes` with zeros.
bool can_copy_async(const void *to, const void *from);
void check_copy_size(size_t bytes, size_t zeros);
void watch_copy(void *to, const void *from, size_t bytes, size_t source_bytes);
void start_copy(void *to, const void *from, size_t bytes, size_t source_bytes);
void commit_copies();
void wait_for_copies(size_t groups_left);

}  // namespace emu

EMU_INLINE void __syncthreads() { emu::barrier(false); }
inline int __syncthreads_count(int predicate) { return emu::barrier(predicate).agreeing; }
inline int __syncthreads_or(int predicate) { return emu::barrier(predicate).agreeing > 0; }
inline int __syncthreads_and(int predicate) { return emu::barrier(!predicate).agreeing == 0; }

inline void __threadfence() { emu::pass_fence(emu::Scope::device); }
inline void __threadfence_block() { emu::pass_fence(emu::Scope::block); }
inline void __threadfence_system() { emu::pass_fence(emu::Scope::device); }
inline void __trap() { emu::fail("__trap() was called"); }
inline void __nanosleep(unsigned) {}
// The CPU's microseconds, as clock() gives them.
inline long long clock64() { return clock(); }

template <typename T>
T __ldg(const T *pointer) {
    EMU_IF_WATCHED(emu::read_only(pointer, sizeof(T)));
    return *pointer;
}

// These differ from a plain load or store only in what a GPU's caches keep.
#define EMU_LOAD(name)    \
    template <typename T> \
    EMU_INLINE T name(const T *pointer) { return *pointer; }
EMU_LOAD(__ldca) EMU_LOAD(__ldcg) EMU_LOAD(__ldcs) EMU_LOAD(__ldlu)
#undef EMU_LOAD
#define EMU_STORE(name)   \
    template <typename T> \
    EMU_INLINE void name(T *pointer, std::common_type_t<T> value) { emu::store_whole(pointer, &value); }
EMU_STORE(__stwb) EMU_STORE(__stcg) EMU_STORE(__stcs) EMU_STORE(__stwt)
#undef EMU_STORE
