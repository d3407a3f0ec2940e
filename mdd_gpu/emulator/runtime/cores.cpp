#include "cores.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "crash.h"
#include "device.h"
#include "memory.h"
#include "scheduler.h"
#include "threads.h"

namespace emu {

__thread unsigned worker = 0;
EMU_PER_CORE bool lacks_turn = false;

namespace {

using Nanoseconds = int64_t;

// Less work than this is not worth waking a helper for.
constexpr Nanoseconds least_shared_work = 150'000;
// A worker takes more blocks at once until they last this long.
constexpr Nanoseconds share_time = 25'000;
// Sleeping and waking would take about as long.
constexpr Nanoseconds spin_time = 100'000;
// After this, a helper leaves a launch in which it mostly waits. The cause may pass, so it tries again after ever longer rests.
constexpr Nanoseconds patience = 3'000'000, longest_rest = 200'000'000;
// A stack takes four of the 65,530 mappings that Linux gives a process.
constexpr unsigned most_helper_stacks = 6144;
constexpr unsigned most_pause = 64;
constexpr uint64_t no_block = ~0ULL;

Nanoseconds now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

unsigned count_cores() {
    const char *const asked = getenv("MDD_EMULATOR_CORES");
    int count = std::thread::hardware_concurrency();
#ifdef __linux__
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
    if (asked && *asked) {
        char *rest;
        count = std::min<long>(strtol(asked, &rest, 10), most_workers);
        if (*rest || count < 1) report_and_exit("bad-input", text("MDD_EMULATOR_CORES must be a number from 1 on, and is '%s'", asked));
    }
    return std::clamp<int>(count, 1, most_workers);
}

// What earlier launches of a kernel have shown.
struct Pace {
    Nanoseconds per_block = 0;
    unsigned pause = 0, pause_left = 0;  // in runs of blocks, after sharing has not paid
    unsigned short_runs = 0;
};
auto &paces = *new std::map<Run, Pace>;

// How a worker has spent its time on some blocks.
struct Effort {
    uint64_t blocks = 0;
    Nanoseconds working = 0;
};
__thread Nanoseconds waited = 0;

class Crew {
public:
    Effort run(uint64_t first, uint64_t end, unsigned cores);
    void wait_for_turn();
    void dismiss();

private:
    unsigned hire(unsigned cores);
    void help(unsigned number, uint64_t last_job);
    Effort work();
    uint64_t claim(uint64_t count);
    template <typename Condition>
    void await(std::condition_variable &signal, Condition holds);

    std::mutex mutex_;
    std::condition_variable offered_, progressed_;
    std::vector<std::thread> helpers_;
    unsigned stacks_[most_workers] = {}, all_stacks_ = 0;  // that helpers may have made

    std::atomic<uint64_t> job_ = 0;
    const Kernel *kernel_ = nullptr;
    fenv_t arithmetic_;
    unsigned workers_ = 0;
    uint64_t next_ = 0, end_ = 0;
    uint64_t firsts_[most_workers];        // of the blocks that each worker has taken
    std::atomic<uint64_t> turn_ = no_block;  // the least of those
    std::atomic<bool> is_stopped_ = false;   // by a fault
    bool is_dismissed_ = false;
};
Crew *crew = nullptr;

template <typename Condition>
void Crew::await(std::condition_variable &signal, Condition holds) {
    for (const Nanoseconds start = now(); !holds(); sched_yield()) {
        if (now() - start < spin_time) continue;
        std::unique_lock lock(mutex_);
        return signal.wait(lock, holds);
    }
}

// Gives up the worker's blocks, and takes up to `count` more. Returns how many. The caller has the mutex.
uint64_t Crew::claim(uint64_t count) {
    count = is_stopped_ ? 0 : std::min(count, (end_ - next_ + workers_ - 1) / workers_);
    firsts_[worker] = count ? next_ : no_block;
    next_ += count;
    turn_ = *std::min_element(firsts_, firsts_ + workers_);
    progressed_.notify_all();
    return count;
}

void Crew::wait_for_turn() {
    const Nanoseconds start = now();
    await(progressed_, [this] { return turn_ == firsts_[worker] || is_stopped_; });
    waited += now() - start;
    if (is_stopped_) leave_blocks();
}

// The worker has claimed one block.
Effort Crew::work() {
    const Nanoseconds start = now();
    Nanoseconds latest = start;
    uint64_t done = 0, count = 1;
    waited = 0;
    while (count > 0) {
        lacks_turn = true;
        if (!run_range(firsts_[worker], firsts_[worker] + count, /* is_announced */ false)) is_stopped_ = true;
        const bool took_turn = !std::exchange(lacks_turn, false);
        const Nanoseconds before = std::exchange(latest, now());
        done += count;
        // Blocks that are taken together run in turn once the first has, so those that need it come singly.
        count = took_turn ? 1 : latest - before < share_time ? 2 * count : count;
        if (worker > 0 && latest - start > patience && 5 * waited > 2 * (latest - start)) count = 0;
        const std::lock_guard lock(mutex_);
        count = claim(count);
    }
    return {done, latest - start - waited};
}

void Crew::help(unsigned number, uint64_t last_job) {
    worker = number;
    act_for_lock_holder();
    void *const signal_stack = add_signal_stack();
    for (;;) {
        await(offered_, [&] { return job_ != last_job; });
        std::unique_lock lock(mutex_);
        last_job = job_;
        if (is_dismissed_) return remove_signal_stack(signal_stack);
        kernel = kernel_;
        fesetenv(&arithmetic_);
        for (Nanoseconds rest = patience; worker < workers_ && claim(1); rest = std::min(2 * rest, longest_rest)) {
            lock.unlock();
            work();
            lock.lock();
            const auto is_over = [&] { return job_ != last_job || next_ == end_; };
            if (offered_.wait_for(lock, std::chrono::nanoseconds(rest), is_over)) break;
        }
    }
}

// Returns how many workers the launch can have.
unsigned Crew::hire(unsigned cores) {
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    unsigned count = 1;
    for (; count < cores && !is_dismissed_; ++count) {
        const unsigned more = threads - std::min(threads, stacks_[count]);
        if (all_stacks_ + more > most_helper_stacks) break;
        if (helpers_.size() < count) {
            // The program's signals are for its own threads.
            sigset_t blocked, usual;
            sigfillset(&blocked);
            for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigdelset(&blocked, fault);
            pthread_sigmask(SIG_BLOCK, &blocked, &usual);
            try {
                helpers_.emplace_back(&Crew::help, this, count, job_.load());
            } catch (const std::system_error &) {  // the launch does without
            }
            pthread_sigmask(SIG_SETMASK, &usual, nullptr);
            if (helpers_.size() < count) break;
        }
        stacks_[count] += more;
        all_stacks_ += more;
    }
    return count;
}

// Returns worker 0's part.
Effort Crew::run(uint64_t first, uint64_t end, unsigned cores) {
    const unsigned workers = hire(cores);
    {
        const std::lock_guard lock(mutex_);
        kernel_ = kernel;
        fegetenv(&arithmetic_);
        workers_ = workers;
        next_ = first;
        end_ = end;
        std::fill_n(firsts_, workers, no_block);
        claim(1);
        ++job_;
    }
    offered_.notify_all();
    const Effort effort = work();
    await(progressed_, [this] { return turn_ == no_block; });
    return effort;
}

void Crew::dismiss() {
    {
        const std::lock_guard lock(mutex_);
        is_dismissed_ = true;
        ++job_;
    }
    offered_.notify_all();
    for (std::thread &helper : helpers_) helper.join();
}

#ifdef EMU_LIBRARY  // which may be unloaded
struct Dismissal {
    ~Dismissal() {
        if (crew) crew->dismiss();
    }
} dismissal;
#endif

void share(uint64_t first, uint64_t end, unsigned cores, Pace &pace) {
    [[maybe_unused]] static const int forgets_helpers_in_child = pthread_atfork(nullptr, nullptr, [] { crew = nullptr; });
    if (!crew) crew = new Crew;
    const Nanoseconds start = now();
    const Effort own = crew->run(first, end, cores);
    counters.helped_blocks += end - first - own.blocks;
    pace.per_block = own.working / own.blocks;
    // It does not pay where the blocks mostly wait for their turn, or where other programs have the cores.
    const bool has_paid = now() - start < 0.95 * pace.per_block * (end - first);
    pace.pause_left = pace.pause = has_paid ? 0 : std::min(2 * pace.pause + 1, most_pause);
}

}  // namespace

bool take_turn() {
    if (!std::exchange(lacks_turn, false)) return false;
    crew->wait_for_turn();
    return true;
}

void take_turn_for(const void *address) {
    const Region *const region = mapped_region_at(address);
    if (!region || region->space != Space::shared) take_turn();
}

void run_unwatched(uint64_t first, uint64_t end) {
    static const unsigned cores = count_cores();
    if (cores == 1 || end - first == 1) return void(run_range(first, end, false));
    Pace &pace = paces[code->run];
    const double expected = 1.0 * pace.per_block * (end - first);
    // For the shortest, even the clock costs too much.
    if (expected > 0 && expected < least_shared_work / 16 && ++pace.short_runs % 16 != 0) return void(run_range(first, end, false));
    if (pace.pause_left > 0 && expected < 10 * patience) {
        --pace.pause_left;
        return void(run_range(first, end, false));
    }
    // Ever more blocks show how long the rest would take. A kernel that is known to be quick is timed only once.
    for (uint64_t count = pace.per_block ? least_shared_work / pace.per_block + 1 : 1; first < end; first += count, count *= 2) {
        if (end - first > 1 && 1.0 * pace.per_block * (end - first) > least_shared_work) return share(first, end, cores, pace);
        count = std::min(count, end - first);
        const Nanoseconds start = now();
        if (!run_range(first, first + count, false)) return;
        pace.per_block = (now() - start) / count + 1;
    }
}

}  // namespace emu
