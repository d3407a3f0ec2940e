// Knows the size of a program's blocks from malloc and new, so that a copy past the end of one is found.
// It replaces glibc's functions, so it is linked into hand-written programs only.
#include <map>
#include <mutex>

#include "../runtime/crash.h"
#include "../runtime/memory.h"
#include "../runtime/observer.h"

#ifdef __GLIBC__

extern "C" {
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);
void __libc_free(void *block);
}

namespace emu {
namespace {

// A program that makes very many small blocks would be slowed down by keeping them all.
constexpr size_t small_block_bytes = 4096, most_small_blocks = 100'000;

std::map<const char *, size_t> *blocks = nullptr;
std::mutex mutex;
size_t small_blocks = 0;
thread_local bool is_inside = false;

// How many known blocks have an address with this hash. Most calls of free need look no further.
unsigned hints[1 << 20];
unsigned &hint_for(const void *block) { return hints[reinterpret_cast<uintptr_t>(block) / 16 % std::size(hints)]; }

template <typename Change>
void with_blocks(Change change) {
    if (!blocks || is_inside || is_trial) return;
    is_inside = true;  // the map allocates too
    {
        const std::lock_guard lock(mutex);
        change();
    }
    is_inside = false;
}

void *remember(void *block, size_t bytes) {
    if (!block || (bytes < small_block_bytes && small_blocks >= most_small_blocks)) return block;
    with_blocks([&] {
        (*blocks)[static_cast<const char *>(block)] = bytes;
        ++hint_for(block);
        small_blocks += bytes < small_block_bytes;
    });
    return block;
}

void forget(void *block) {
    if (!block || !hint_for(block)) return;
    with_blocks([&] { hint_for(block) -= blocks->erase(static_cast<const char *>(block)); });
}

struct Heap : Observer {
    Heap() {
        blocks = new std::map<const char *, size_t>;
        observers.push_back(this);
    }

    void measure(const void *address, size_t &bytes) override {
        with_blocks([&] {
            const char *const inside = static_cast<const char *>(address);
            auto block = blocks->upper_bound(inside);
            if (block == blocks->begin()) return;
            const size_t offset = inside - (--block)->first;
            if (offset < block->second || offset == 0) bytes = block->second - offset;
        });
    }
} &heap = *new Heap;

}  // namespace
}  // namespace emu

void *malloc(size_t bytes) noexcept { return emu::remember(__libc_malloc(bytes), bytes); }
void *calloc(size_t count, size_t bytes) noexcept { return emu::remember(__libc_calloc(count, bytes), count * bytes); }

void *realloc(void *old, size_t bytes) noexcept {
    emu::forget(old);
    return emu::remember(__libc_realloc(old, bytes), bytes);
}

void free(void *block) noexcept {
    if (emu::mapped_region_at(block)) emu::report_and_exit("invalid-free", "free of memory that CUDA allocated");
    emu::forget(block);
    __libc_free(block);
}

#endif
