#include "locals.h"

#include "../runtime/contexts.h"
#include "../runtime/crash.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

// What an unset variable holds: a NaN, and unlike what a function of the C library would store there unseen.
constexpr uint32_t unset_word = 0xfffda3c7;
// The least that nvcc's frame of a recursive function takes, without its arrays.
constexpr size_t frame_bytes = 24;

Local *innermost_locals[max_threads];

char unset_byte(const char *address) { return char(unset_word >> 8 * (reinterpret_cast<uintptr_t>(address) % 4)); }

const Local *local_at(const char *address) {
    const Local *local = innermost_locals[cursor.current];
    while (local && size_t(address - (local->start - local->margin)) >= local->bytes + 2 * local->margin) local = local->outer;
    return local;
}

std::string name_of(const Local &local, const char *address) {
    if (!local.margin) return local.name;
    const ptrdiff_t offset = address - local.start, element = local.element_bytes;
    return text("%s[%td]", local.name, (offset - (offset < 0) * (element - 1)) / element);
}

bool is_declared_again(const Local &local) {
    const Local *outer = local.outer;
    for (int steps = 0; outer && steps < 32; ++steps, outer = outer->outer) {
        if (outer->declaration == local.declaration) return true;
    }
    return false;
}

}  // namespace

Local::Local(const char *name, void *variable, size_t bytes, size_t element_bytes, size_t margin, const void *contents)
    : name(name), start(static_cast<char *>(variable)), bytes(bytes), element_bytes(element_bytes), margin(margin),
      declaration(__builtin_return_address(0)) {
    if (contents) memcpy(start, contents, bytes);
    if (!kernel || !starter.is_watched || !is_on_own_stack(start)) {
        start = nullptr;
        return;
    }
    outer = std::exchange(innermost_locals[cursor.current], this);
    bytes_in_use = (outer ? outer->bytes_in_use : 0) + bytes;
    bytes_in_recursion = (outer ? outer->bytes_in_recursion : 0) + (margin && is_declared_again(*this) ? bytes : 0);
    if (bytes_in_use > most_local_bytes) {
        report_and_exit("limit", text("'%s' brings the thread's local memory to %zu bytes, and CUDA allows %zu", name, bytes_in_use,
                                      most_local_bytes));
    }
    std::fill_n(marks_at(start - margin), bytes + 2 * margin, Mark::margin);
    std::fill_n(marks_at(start), bytes, contents ? Mark::plain : Mark::unset);
    for (char *byte = start; !contents && byte < start + bytes; ++byte) *byte = unset_byte(byte);
    charge(20 + bytes);
}

Local::~Local() {
    if (!start) return;
    std::fill_n(marks_at(start - margin), bytes + 2 * margin, Mark::plain);
    innermost_locals[cursor.current] = outer;
}

void park_locals(Parked &parked) {
    parked.keep(innermost_locals, cursor.count);
    std::fill_n(innermost_locals, cursor.count, nullptr);
}

void refuse_unset_pointer(const char *address) {
    if (reinterpret_cast<uintptr_t>(address) >> 32 != unset_word) return;
    cancel_trials();
    report_and_exit(uninitialized, "this uses a pointer that has no value yet");
}

void read_of_unset(const char *name) {
    if (kernel) report_and_exit(uninitialized, text("a read of %s, which has no value yet", name));
}

bool has_unset_part(const char *address, size_t bytes) {
    size_t unset = 0;
    for (const char *byte = address; byte < address + bytes; ++byte) unset += *byte == unset_byte(byte);
    return unset > 0 && unset < bytes;
}

__attribute__((noinline)) void check_local(const char *address, size_t bytes, Kind kind) {
    Mark *const marks = marks_at(address);
    if (const size_t inside = std::find(marks, marks + bytes, Mark::margin) - marks; inside < bytes) {
        const Local *const local = local_at(address + inside);
        if (!local) return;
        withdraw(out_of_bounds);
        report_and_exit(out_of_bounds, text("%s %s %s (a local array) is out of bounds: %s has %zu elements", noun_of(kind),
                                            kind == Kind::read ? "of" : "to", name_of(*local, address + inside).c_str(), local->name,
                                            local->bytes / local->element_bytes));
    }
    if (kind != Kind::read) return void(std::fill_n(marks, bytes, Mark::plain));
    const auto is_unset = [&](size_t offset) { return marks[offset] == Mark::unset && address[offset] == unset_byte(address + offset); };
    size_t unset = 0;
    for (size_t offset = 0; offset < bytes; ++offset) unset += is_unset(offset);
    // Less than a word may be padding, or a bit-field's neighbours.
    const Local *const local = unset == bytes || unset >= 4 ? local_at(address) : nullptr;
    if (!local) return;
    const bool is_copy = unset < bytes;  // of a struct
    const void *const source = static_cast<const char *>(local->declaration) + is_copy;
    if (wants_trial(source)) {
        const char *const words = is_copy ? "a copy of %s, a part of which has no value yet" : "a read of %s, which has no value yet";
        start_trial(source, {uninitialized, text(words, name_of(*local, address).c_str()), trace_here()}, is_copy);
    }
    for (size_t offset = 0; offset < bytes; ++offset) {
        if (is_unset(offset)) vary_undefined(source, const_cast<char *>(address + offset), 1);
    }
}

// nvcc gives a kernel all the stack that its other calls need, so only frames that repeat count.
void check_recursion(unsigned depth) {
    const size_t stack_limit = running_module->context.limits.stack_bytes;
    static unsigned distinct_frames = 0;
    const Local *const local = innermost_locals[cursor.current];
    const auto needed = [&] { return (depth - std::min(depth, distinct_frames)) * frame_bytes + (local ? local->bytes_in_recursion : 0); };
    if (needed() <= stack_limit || is_reported(stack_overflow, reinterpret_cast<uintptr_t>(code->run))) return;
    Trace trace = trace_here(1024);
    const size_t frames = trace.size();
    std::sort(trace.begin(), trace.end());
    const size_t repeated = trace.end() - std::unique(trace.begin(), trace.end());
    distinct_frames = frames < 1024 ? depth - std::min<size_t>(depth, repeated) : frames - repeated;
    if (needed() <= stack_limit || !mark_reported(stack_overflow, reinterpret_cast<uintptr_t>(code->run))) return;
    report({stack_overflow, text("a recursion %u calls deep needs more than the %zu bytes of stack that a thread has; use a loop, or "
                                 "raise cudaLimitStackSize", depth - distinct_frames + 1, stack_limit), trace_here()});
}

}  // namespace emu
