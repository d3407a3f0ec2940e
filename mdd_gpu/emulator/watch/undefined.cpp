// Right programs read undefined values too: all lanes pass a variable to a shuffle that only one has set, or take a
// value from an absent lane and drop it. Such a value is a fault only if it matters.
//
// So where a block first meets one, the process forks. Each copy finishes the block with another value in place of all
// from that source, and notes what the block stores in global memory and prints. Any difference is a finding.
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <optional>
#include <string_view>

#include "../runtime/crash.h"
#include "../runtime/device.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

// As floats and as integers: zero, very large, and far below zero. The original has a NaN.
constexpr unsigned char other_bytes[] = {0x00, 0x7f, 0xfe};
constexpr size_t variations = sizeof other_bytes, most_stores = 1 << 20;

struct Store {
    const char *address;
    size_t bytes;
    unsigned site;
};

// What a copy leaves for the original.
struct Outcome {
    bool is_complete;
    size_t printed_hash, count, hashes[most_stores];
};

struct Trial {
    const void *source;
    Finding finding;
    bool is_copy;
    size_t first_store;
    clock_t start;
    Outcome *outcomes;
    pid_t copies[variations];
};

struct SourceLog {
    uint64_t block = 0, blocks = 0, last_blocks = 0;
    bool is_settled = false;
};

auto &stores = *new std::vector<Store>;
auto &trials = *new std::vector<Trial>;
auto &source_logs = *new std::map<const void *, SourceLog>;
unsigned trials_after_gaps = 0;

// In a copy:
const void *varied_source = nullptr;
unsigned char varied_byte = 0;
Outcome *own_outcome = nullptr;

size_t hash_of(const Store &store) {
    return std::hash<std::string_view>()({store.address, store.bytes}) * 31 + reinterpret_cast<uintptr_t>(store.address);
}

// Its exit status, or nothing if it had to be ended: a huge value as a loop's bound proves nothing.
std::optional<int> await_copy(pid_t copy, double seconds) {
    int status = 0;
    for (double waited = 0; waited < seconds; waited += 1e-4) {
        if (const pid_t done = waitpid(copy, &status, WNOHANG)) {
            return done == copy && WIFEXITED(status) ? std::optional(WEXITSTATUS(status)) : std::nullopt;
        }
        usleep(100);
    }
    kill(copy, SIGKILL);
    waitpid(copy, &status, 0);
    return std::nullopt;
}

// Completes the trial's finding if the copy did something else than the original.
bool differs(Trial &trial, const Outcome &outcome) {
    const size_t count = stores.size() - trial.first_store;
    size_t same = 0;
    for (; same < std::min(count, outcome.count); ++same) {
        const Store &store = stores[trial.first_store + same];
        if (outcome.hashes[same] != hash_of(store) && !(trial.is_copy && has_unset_part(store.address, store.bytes))) break;
    }
    if (!outcome.is_complete) {
        trial.finding.message += ", and with some values there the kernel crashes";
    } else if (same < count) {
        trial.finding.message += ", and what is stored at {other} depends on it";
        trial.finding.other = sites[stores[trial.first_store + same].site].trace;
    } else if (outcome.count > count && stores.size() < most_stores) {
        trial.finding.message += ", and what the kernel stores depends on it";
    } else if (outcome.printed_hash != std::hash<std::string>()(printed)) {
        trial.finding.message += ", and what the kernel prints depends on it";
    } else {
        return false;
    }
    return true;
}

void end_trials(bool is_block_complete) {
    for (Trial &trial : trials) {
        const double patience = 0.5 + 10.0 * (clock() - trial.start) / CLOCKS_PER_SEC;
        bool matters = false;
        for (size_t number = 0; number < variations; ++number) {
            if (trial.copies[number] < 0) continue;
            const bool is_wanted = is_block_complete && !matters;
            const bool has_ended = await_copy(trial.copies[number], is_wanted ? patience : 0).has_value();
            if (is_wanted && has_ended) matters = differs(trial, trial.outcomes[number]);
            if (is_wanted && (matters || !has_ended)) source_logs[trial.source].is_settled = true;
        }
        if (matters) report(trial.finding);
        munmap(trial.outcomes, variations * sizeof(Outcome));
    }
    trials.clear();
    stores.clear();
    logs_stores = false;
}

}  // namespace

// A fork costs milliseconds, so of the blocks that meet one source only some are tried.
bool wants_trial(const void *source) {
    if (is_trial) return false;
    SourceLog &log = source_logs[source];
    if (log.is_settled || std::exchange(log.block, ticks.block) == ticks.block) return false;
    const uint64_t first_few = has_gaps ? 2 : is_sampled ? 8 : 64;
    const bool is_early = ++log.blocks <= first_few, is_late = is_last_block() && ++log.last_blocks <= first_few;
    if (has_gaps) return (is_early || is_late) && ++trials_after_gaps <= 12;
    return is_early || is_late || (log.blocks & (log.blocks - 1)) == 0;
}

void start_trial(const void *source, Finding finding, bool is_copy) {
    void *const shared = mmap(nullptr, variations * sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED) return;
    Trial trial{source, std::move(finding), is_copy, stores.size(), clock(), static_cast<Outcome *>(shared), {}};
    logs_stores = true;
    for (size_t number = 0; number < variations; ++number) {
        if ((trial.copies[number] = fork()) != 0) continue;
        is_trial = true;
        varied_source = source;
        varied_byte = other_bytes[number];
        own_outcome = &trial.outcomes[number];
        stores.clear();
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        alarm(120);  // in case the original is killed
        return;
    }
    charge(fork_cost);
    trials.push_back(std::move(trial));
}

void vary_undefined(const void *source, void *value, size_t bytes) {
    if (source == varied_source) memset(value, varied_byte, bytes);
}

void log_store(const Access &access) {
    if (access.region.space != Space::shared && stores.size() < most_stores) stores.push_back({access.address, access.bytes, access.site});
}

void settle_trials() {
    if (!is_trial) return end_trials(true);
    for (const Store &store : stores) own_outcome->hashes[own_outcome->count++] = hash_of(store);
    own_outcome->printed_hash = std::hash<std::string>()(printed);
    own_outcome->is_complete = true;
    _exit(0);
}

void cancel_trials() { end_trials(false); }

}  // namespace emu
