// The compiler builds a watched program as if for ThreadSanitizer, and it is linked with these hooks
// instead. MDD_SANITIZE and MDD_PROFILE say who hears of the accesses.
#include "../runtime/crash.h"
#include "../runtime/observer.h"
#include "../runtime/scheduler.h"
#include "../runtime/threads.h"
#include "addresses.h"
#include "checks.h"
#include "locals.h"
#include "profiler.h"
#include "sampling.h"
#include "sanitizer.h"

#define CALLER __builtin_return_address(0)

namespace emu {
namespace {

const bool sanitizing = getenv("MDD_SANITIZE"), profiling = getenv("MDD_PROFILE");

// For a sampled run see pending.cpp.
const bool watches_host = sanitizing && !is_sampled;

// What the thread is running. The inside of an atomic operation is not watched.
enum class Watching { host, device, nothing };
#ifndef EMU_LIBRARY  // a process has room for only a few libraries with the quicker kind
__attribute__((tls_model("initial-exec")))
#endif
thread_local Watching watching = Watching::host;

struct Switch : Observer {
    Switch() {
        observers.push_back(this);
        if (sanitizing) start_sanitizer();
        if (profiling) start_profiler();
#ifdef EMU_LIBRARY
        instead_of_exit = abandon_launch;
#endif
    }
    void launch_begins() override { watching = Watching::device; }
    void block_parks(Parked &parked) override { park_calls(parked); }
    void launch_ends() override { watching = Watching::host; }
} &the_switch = *new Switch;

EMU_HOT bool is_watching_thread() { return watching == Watching::device && starter.is_watched; }

struct Manner {
    Kind kind;
    bool is_volatile = false, is_packed = false;
    Atomic atomic = Atomic::update;
    Scope scope = Scope::device;
};

EMU_HOT void on_device_access(Region *region, const char *address, size_t bytes, const void *instruction, const Manner &manner) {
    if (manner.is_volatile) {
        // Lanes go through volatile accesses in step, as a GPU's do, and a loop that waits lets others run.
        if (manner.kind == Kind::read) count_poll();
        is_polling &= manner.kind == Kind::read;
        converge(reinterpret_cast<uintptr_t>(instruction));
    }
    spend(access_cost);
    if (!starter.is_watched && !profiling) return;
    const unsigned site = site_at(instruction, manner.kind);
    if (manner.scope != Scope::device) sites[site].scope = manner.scope;
    const Access access{address, bytes, *region, manner.kind, site, manner.is_volatile, manner.is_packed, manner.atomic};
    if (starter.is_watched) sanitize_device(access);
    if (profiling) profile(access);
}

// The common kinds, each compiled with what is known about it.
template <Kind kind>
__attribute__((noinline)) void on_plain_access(Region *region, const char *address, size_t bytes, const void *instruction) {
    on_device_access(region, address, bytes, instruction, {kind});
}

__attribute__((noinline)) void on_other_access(Region *region, const char *address, size_t bytes, const void *instruction,
                                               Manner manner) {
    on_device_access(region, address, bytes, instruction, manner);
}

__attribute__((noinline)) void on_host_access(const char *address, size_t bytes, const void *instruction, Kind kind) {
    const Lock lock;
    if (Region *const region = region_at(address)) sanitize_host({address, bytes, *region, kind}, instruction);
}

EMU_INLINE void on_access(const void *pointer, size_t bytes, const void *instruction, const Manner &manner) {
    const char *const address = static_cast<const char *>(pointer);
    if (watching == Watching::device) {
        if (is_on_own_stack(address)) {
            spend(stack_cost);
            if (is_marked(address, bytes) && starter.is_watched) check_local(address, bytes, manner.kind);
            return;
        }
        Region *const region = region_at(address);
        if (!region) return starter.is_watched ? check_foreign(address, bytes, manner.kind) : void();
        if (manner.kind == Kind::atomic || manner.is_volatile || manner.is_packed) {
            return on_other_access(region, address, bytes, instruction, manner);
        }
        (manner.kind == Kind::read ? on_plain_access<Kind::read> : on_plain_access<Kind::write>)(region, address, bytes, instruction);
    } else if (watching == Watching::host && watches_host && may_have_region(address)) {
        on_host_access(address, bytes, instruction, manner.kind);
    }
}

void on_range(const void *address, size_t bytes, const void *instruction, Kind kind) {
    if (bytes) on_access(address, bytes, instruction, {kind, false, true});
}

// clang copies structs with memcpy. One that has a vector's size and alignment is taken for a vector.
void on_copied(const void *address, size_t bytes, const void *instruction, Kind kind) {
    const bool is_one_piece = (bytes == 8 || bytes == 16) && reinterpret_cast<uintptr_t>(address) % bytes == 0;
    if (bytes) on_access(address, bytes, instruction, {kind, false, !is_one_piece});
}

}  // namespace

void begin_atomic(const void *address, size_t bytes, Atomic kind, Scope scope) {
    if (lacks_turn) take_turn_for(address);  // optimised code can come here through a pointer to a function
    if (is_watching_thread()) {
        check_alignment(address, bytes, "atomic operand");
        if (is_on_own_stack(address)) report_and_exit(wrong_memory, "an atomic operation on a local variable; CUDA has them only for global and shared memory");
    }
    on_access(address, bytes, CALLER, {Kind::atomic, false, false, kind, scope});
    if (watching == Watching::device) watching = Watching::nothing;
}

void end_atomic() {
    if (kernel) watching = Watching::device;
}

void fence(Scope scope) {
    is_watching_thread() ? sanitize_fence(scope) : void(has_missed_fence = true);
}

void read_only(const void *address, size_t bytes) {
    Region *const region = region_at(address);
    if (!is_watching_thread() || !(region || is_on_own_stack(address))) return;
    sanitize_read_only(region, static_cast<const char *>(address), bytes, CALLER);
}

void watch_texel(const void *address, size_t bytes) {
    if (watching != Watching::device) return;
    if (starter.is_watched || profiling) {
        const unsigned site = site_at(CALLER, Kind::read);
        sites[site].is_texture = true;
    }
    on_access(address, bytes, CALLER, {Kind::read});
    if (Region *const region = region_at(address); region && starter.is_watched) {
        sanitize_read_only(region, static_cast<const char *>(address), bytes, CALLER);
    }
}

void watch_copy(void *to, const void *from, size_t bytes, size_t source_bytes) {
    Region *const target = region_at(to), *const source = region_at(from);
    if (is_watching_thread()) {
        const bool is_near = source ? source->space == Space::shared || source->space == Space::constant
                                    : is_on_own_stack(static_cast<const char *>(from));
        if (!target || target->space != Space::shared || is_near) {
            report_and_exit(wrong_memory, "an asynchronous copy must go from global to shared memory");
        }
        check_alignment(to, bytes, "target of an asynchronous copy");
        check_alignment(from, bytes, "source of an asynchronous copy");
        if (!source && source_bytes) report_and_exit("host-pointer", "the source of an asynchronous copy is not in device memory");
    }
    if (source_bytes) on_access(from, source_bytes, CALLER, {Kind::read});
    on_access(to, bytes, CALLER, {Kind::write});
    if (!is_watching_thread()) return;
    const unsigned write = site_at(CALLER, Kind::write), read = site_at(CALLER, Kind::read);
    sites[write].source_site = read;
    mark_arriving({static_cast<const char *>(to), bytes, *target, Kind::write, write});
}

}  // namespace emu

using namespace emu;

extern "C" {

void __tsan_init() {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_vptr_read(void *) {}

void __tsan_func_entry(void *caller) {
    if (watching != Watching::device) return;
    spend(2 * stack_cost);
    if (const unsigned depth = enter_function(caller); depth > 4 && starter.is_watched) check_recursion(depth);
}

void __tsan_func_exit() {
    if (watching == Watching::device) leave_function();
}

// In a twin, at every branch. A loop that touches no memory costs time too.
void __sanitizer_cov_trace_pc() { spend(branch_cost); }

#define HOOK(name, bytes, ...) \
    void __tsan_##name##bytes(void *address) { on_access(address, bytes, CALLER, {__VA_ARGS__}); }
#define HOOKS(bytes)                                          \
    HOOK(read, bytes, Kind::read)                             \
    HOOK(write, bytes, Kind::write)                           \
    HOOK(unaligned_read, bytes, Kind::read, false, true)      \
    HOOK(unaligned_write, bytes, Kind::write, false, true)    \
    HOOK(volatile_read, bytes, Kind::read, true)              \
    HOOK(volatile_write, bytes, Kind::write, true)            \
    HOOK(unaligned_volatile_read, bytes, Kind::read, true)    \
    HOOK(unaligned_volatile_write, bytes, Kind::write, true)
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

void __tsan_read_range(void *address, size_t bytes) { on_range(address, bytes, CALLER, Kind::read); }
void __tsan_write_range(void *address, size_t bytes) { on_range(address, bytes, CALLER, Kind::write); }

// cuda_runtime.h diverts these functions of the C library.

void *__tsan_memmove(void *to, const void *from, size_t bytes) {
    on_copied(from, bytes, CALLER, Kind::read);
    on_copied(to, bytes, CALLER, Kind::write);
    return memmove(to, from, bytes);
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes) {
    on_copied(from, bytes, CALLER, Kind::read);
    on_copied(to, bytes, CALLER, Kind::write);
    return memmove(to, from, bytes);
}

void *__tsan_memset(void *to, int value, size_t bytes) {
    on_range(to, bytes, CALLER, Kind::write);
    return memset(to, value, bytes);
}

int __tsan_memcmp(const void *a, const void *b, size_t bytes) {
    on_range(a, bytes, CALLER, Kind::read);
    on_range(b, bytes, CALLER, Kind::read);
    return memcmp(a, b, bytes);
}

size_t __tsan_fread(void *to, size_t size, size_t count, FILE *file) {
    on_range(to, size * count > 0, CALLER, Kind::write);  // how much there is to read is known only afterwards
    const size_t done = fread(to, size, count, file);
    on_range(to, size * done, CALLER, Kind::write);
    return done;
}

size_t __tsan_fwrite(const void *from, size_t size, size_t count, FILE *file) {
    on_range(from, size * count, CALLER, Kind::read);
    return fwrite(from, size, count, file);
}

// UndefinedBehaviorSanitizer's checks of alignment and of subscripts, which know the type of an access, and of returns.

struct TypeDescription {
    unsigned short kind, info;  // of an integer: twice the logarithm of its bits, and 1 if it is signed
    char name[1];
};

struct SourcePlace {
    const char *file;
    unsigned line, column;
};

struct TypeMismatch {
    SourcePlace place;
    const TypeDescription *type;
    unsigned char alignment_bits;
};

struct SubscriptCheck {
    SourcePlace place;
    const TypeDescription *array, *index;
};

void __ubsan_handle_type_mismatch_v1(const TypeMismatch *check, const void *address) {
    if (is_watching_thread()) check_alignment(address, size_t(1) << check->alignment_bits, check->type->name);
}

void __ubsan_handle_out_of_bounds(const SubscriptCheck *check, uintptr_t index) {
    const bool may_be_open_ended = strstr(check->array->name, "[1]'");  // as the last member of a struct
    if (!is_watching_thread() || may_be_open_ended) return;
    const unsigned unused_bits = 64 - std::min(1u << (check->index->info >> 1), 64u);
    const bool is_signed = check->index->info & 1;
    check_subscript(check, check->array->name, is_signed ? int64_t(index << unused_bits) >> unused_bits : int64_t(index));
}

void __ubsan_handle_missing_return(const SourcePlace *) {
    report_and_exit(uninitialized, "this function ends without returning a value");
}

}  // extern "C"
