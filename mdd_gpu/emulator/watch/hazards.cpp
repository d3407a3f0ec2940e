// The emulator does each operation at once, so luck plays no part: two that touch a cell, one of them to
// write, are a finding unless the later one's clock covers the earlier.
#include <optional>
#include <unordered_map>

#include "../runtime/streams.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

struct Description {
    std::string what;
    Trace trace;
};

auto &descriptions = *new std::unordered_map<uint64_t, Description>;  // by the hash of the trace
auto &operations = *new std::vector<const Description *>;             // by number

// A read by the host of what a kernel changes with a system-wide atomic is allowed if a compare-and-swap confirms it.
struct Peek {
    const void *address;
    Finding finding;
};
auto &host_peek = *new std::optional<Peek>;

const char *verb_of(bool writes) { return writes ? "writes" : "reads"; }

// Finds the history of the operation's own stream, and those of the streams that it does not wait for.
__attribute__((noinline)) void prepare(Region &region, const Operation &operation) {
    Shadow &shadow = *region.shadow;
    note_pending(region);
    shadow.operation = operation.number;
    shadow.own = nullptr;
    shadow.rivals.clear();
    StreamHistory *spare = nullptr;
    for (StreamHistory &history : shadow.streams) {
        if (history.stream == operation.stream) shadow.own = &history;
        if (history.last <= host_clock[history.stream]) spare = &history;
        if (history.last > (*operation.clock)[history.stream]) shadow.rivals.push_back(&history);
    }
    if (!shadow.own) {
        shadow.own = spare ? spare : &shadow.streams.emplace_back();
        shadow.own->stream = operation.stream;
        shadow.own->first = operation.number;
        shadow.own->cells.provide(shadow.count);
    }
    shadow.own->last = operation.number;
}

struct Conflict {
    const Description *operation = nullptr;
    bool writes = false;
    const char *address = nullptr;
};

Conflict find_conflict(const Access &access, Range cells, const StreamHistory &history, const Clock &clock) {
    const unsigned done = std::max(clock[history.stream], history.first - 1);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        const auto [write, read] = history.cells[cell];
        const unsigned pending = write > done ? write : access.writes() && read > done ? read : 0;
        if (pending) return {operations[pending], pending == write, std::max(access.address, access.region.shadow->address_of(cell))};
    }
    return {};
}

uint64_t key_of(const void *address) { return reinterpret_cast<uintptr_t>(address); }

// Kernels in different streams may share a counter.
bool are_both_atomic(const Access &access, Range cells) {
    const Shadow &shadow = *access.region.shadow;
    if (access.kind != Kind::atomic || !shadow.strong) return false;
    const PlainHistory &plain = shadow.plain[cells.first];
    const StrongHistory &strong = shadow.strong[cells.first];
    return strong.writes.latest.tick() > std::max(plain.write.tick(), plain.reads.latest.tick());
}

bool has_system_atomic(const Shadow &shadow, size_t cell) {
    if (!shadow.strong) return false;
    const Stamp last = shadow.strong[cell].writes.latest;
    return sites[last.site()].scope == Scope::system && last.tick() > shadow.plain[cell].write.tick();
}

__attribute__((noinline)) void check_rivals(Access access, Range cells, const Operation &operation) {
    for (const StreamHistory *const rival : access.region.shadow->rivals) {
        const Conflict conflict = find_conflict(access, cells, *rival, *operation.clock);
        if (!conflict.operation) continue;
        if (conflict.operation->what.rfind("the launch", 0) == 0 && are_both_atomic(access, cells)) continue;
        const Description &own = *operations[operation.number];
        if (!mark_reported(stream_race, key_of(&own), key_of(conflict.operation))) continue;
        const std::string subject = kernel ? "the kernel" : own.what;
        report({stream_race,
                text("%s %s %s, but is not ordered after %s at {other}, which %s it in another stream; an event wait or "
                     "a synchronise is missing", subject.c_str(), verb_of(access.writes()),
                     describe_place(access.region, conflict.address).c_str(), conflict.operation->what.c_str(),
                     verb_of(conflict.writes)),
                trace_here(), conflict.operation->trace});
    }
}

}  // namespace

// On the host's stack, before the operation is recorded in a cell.
void describe_operation() {
    if (operations.size() > Operation::current->number) return;
    const std::string &what = Operation::current->what;
    const Trace trace = trace_here();
    const uint64_t key = hash_of(trace) + std::hash<std::string>()(what);
    operations.resize(Operation::current->number + 1);
    operations.back() = &descriptions.try_emplace(key, Description{what, trace}).first->second;
}

EMU_HOT void check_streams(const Access &access, Range cells) {
    Shadow &shadow = *access.region.shadow;
    const Operation &operation = *Operation::current;
    if (shadow.operation != operation.number) prepare(access.region, operation);
    if (!shadow.rivals.empty()) check_rivals(access, cells, operation);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        (access.writes() ? shadow.own->cells[cell].write : shadow.own->cells[cell].read) = operation.number;
    }
}

void check_host_order(const Access &access, const void *instruction) {
    const Shadow &shadow = *access.region.shadow;
    for (const StreamHistory &history : shadow.streams) {
        if (history.last <= host_may_know[history.stream]) continue;
        const Range cells = shadow.cells_of(access.address, access.bytes);
        const Conflict conflict = find_conflict(access, cells, history, host_may_know);
        if (!conflict.operation) continue;
        const bool is_shared_counter = has_system_atomic(shadow, cells.first);
        if (is_shared_counter && is_sampled) continue;  // a trap does not tell the host's atomics from other accesses
        if (!mark_reported(stream_race, key_of(instruction), key_of(conflict.operation))) continue;
        Finding finding{stream_race,
                        text("the host %s %s, but has not waited for %s at {other}, which %s it; a synchronise is missing",
                             verb_of(access.writes()), describe_place(access.region, conflict.address).c_str(),
                             conflict.operation->what.c_str(), verb_of(conflict.writes)),
                        trace_here(), conflict.operation->trace};
        settle_host_peek();
        is_shared_counter && !access.writes() ? void(host_peek = Peek{access.address, finding}) : report(finding);
    }
}

void confirm_host_peek(const void *address) {
    if (host_peek && host_peek->address == address) host_peek.reset();
}

void settle_host_peek() {
    if (host_peek) report(std::exchange(host_peek, std::nullopt)->finding);
}

}  // namespace emu
