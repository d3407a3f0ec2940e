#include "sampling.h"

#include <algorithm>
#include <map>
#include <set>

#include "../runtime/crash.h"
#include "../runtime/device.h"
#include "checks.h"

namespace emu {

const bool is_sampled = getenv("MDD_SANITIZE") && strcmp(getenv("MDD_SANITIZE"), "sampled") == 0;
bool has_gaps = false;

namespace {

constexpr Cost unlimited = Cost(1) << 60, least_share = 10'000'000, too_dear = 1'000'000'000, step_cost = 300;
constexpr size_t most_shapes = 16, copies_before_thinning = 1000;

Cost allowance = 1'000'000'000, reserve = 900'000'000;
size_t shadow_bytes = 0, later_copies = 0;

struct KernelLog {
    Run watched;
    uint64_t launches = 0;
    std::set<uint64_t> shapes = {};
    Cost dearest_block = 0;  // which can be far above its share: a thread that has started cannot change builds
    bool has_race = false;
};
auto &kernel_logs = *new std::map<Run, KernelLog>;

struct LaunchState {
    KernelLog *log;
    Cost share, spent;
    double blocks;
    uint64_t blocks_begun;
    bool has_gaps, was_watched;
} launch_state;

// Of the running block:
Cost granted = unlimited, block_cost = 0;
bool was_cut = false;

struct Coverage {
    uint64_t blocks, watched_blocks, cut_blocks, launches, watched_launches;
} coverage;

bool is_power_of_two(uint64_t number) { return (number & (number - 1)) == 0; }

// Enough for all of a program with few data. For any other, less than the program takes by itself.
size_t memory_allowance() {
    return counters.device_bytes <= 13 << 20 ? 112 << 20 : std::max<size_t>(40 << 20, counters.device_bytes / 2);
}

bool is_short_of_memory(size_t more = 0) { return shadow_bytes + more > memory_allowance(); }

uint64_t hash_of_shape() {
    uint64_t hash = 0;
    const auto add = [&](uint64_t number) { hash = (hash ^ number) * 0x9e3779b97f4a7c15; };
    for (const dim3 &shape : {gridDim, blockDim}) add(shape.x), add(shape.y), add(shape.z);
    for (const Pointer &pointer : kernel->pointers) add(reinterpret_cast<uintptr_t>(pointer.address));
    return hash;
}

bool is_corner(uint64_t block) {
    const uint3 index = block_index(block);
    const auto is_end = [](unsigned along, unsigned count) { return along == 0 || along == count - 1; };
    return is_end(index.x, gridDim.x) && is_end(index.y, gridDim.y) && is_end(index.z, gridDim.z);
}

bool wants_no_more() {
    const LaunchState &state = launch_state;
    if (!state.log->watched || !is_sampled) return !state.log->watched;
    if (kernel->steps * step_cost > std::max(allowance, state.share)) return true;  // its one thread could not be stopped
    return allowance <= 0 && (state.share == 0 || state.log->dearest_block > too_dear);
}

bool wants_block(uint64_t block) {
    const LaunchState &state = launch_state;
    if (wants_no_more()) return false;
    if (!is_sampled || allowance > 0 || block + 1 == state.blocks) return true;
    if (block == 1 || is_corner(block)) return state.spent < 3 * state.share;
    return state.spent < state.share * (0.4 + 0.6 * (block + 1) / state.blocks);
}

void book_fuel() {
    const Cost used = granted - fuel;
    granted = fuel = unlimited;
    if (allowance > 0) return void(allowance -= used);
    launch_state.spent += used;
    reserve -= used;
    launch_state.log->dearest_block = std::max(launch_state.log->dearest_block, block_cost += used);
}

}  // namespace

Cost fuel = unlimited;

void run_dry() {
    if (is_trial) return void(fuel = unlimited);
    const bool was_within_allowance = allowance > 0;
    book_fuel();
    if (was_within_allowance) allowance = 0;
    if (!starter.is_watched) return;
    // Stopping saves little once all threads have started.
    const bool is_worth_finishing = was_within_allowance || (cursor.next == cursor.count && block_cost < too_dear);
    if (is_worth_finishing && shadow_bytes <= memory_allowance() * 9 / 8) {
        granted = fuel = launch_state.share;
    } else {
        stop_watching_block();
        starter = unwatched_starter;
        was_cut = has_gaps = launch_state.has_gaps = true;
    }
}

void charge(Cost cost) {
    if (is_sampled) (kernel ? fuel : allowance) -= cost;
}

void charge_memory(size_t bytes) {
    if (!is_sampled) return;
    shadow_bytes += bytes;
    charge(bytes / 3);  // for the page faults
    if (!kernel || !is_short_of_memory()) return;
    // The block may go on for a while, so that it is likely to be watched to its end.
    if (allowance > 0) book_fuel(), allowance = 0, granted = fuel = launch_state.share;
    if (shadow_bytes > memory_allowance() * 9 / 8) granted -= fuel, fuel = 0;
}

bool affords_copy(size_t bytes, size_t new_shadow_bytes) {
    if (!is_sampled) return true;
    const Cost cost = 5000 + bytes;
    if (cost > allowance || is_short_of_memory(new_shadow_bytes)) return has_gaps = true, false;
    allowance -= cost;
    return true;
}

bool affords_ends_of_copy() { return ++later_copies <= copies_before_thinning || is_power_of_two(later_copies); }

bool choose_launch() {
    KernelLog &log = kernel_logs.try_emplace(code->run, KernelLog{}).first->second;
    if (log.launches++ == 0) log.watched = code->runs_one_thread ? code->run : twin_of(*code);
    launch_state = {&log, 0, 0, 1.0 * gridDim.x * gridDim.y * gridDim.z, 0, false, false};
    ++coverage.launches;
    if (!is_sampled) return true;
    const bool is_new = log.shapes.size() < most_shapes && log.shapes.insert(hash_of_shape()).second;
    const bool is_affordable = 4 * log.dearest_block < reserve;
    const bool is_due = is_power_of_two(log.launches) && (is_affordable || log.dearest_block < least_share);
    if (allowance > 0 || log.launches == 1) {
        launch_state.share = std::max(reserve / 5, least_share);
    } else if (is_due || (is_new && is_affordable)) {
        launch_state.share = std::max(reserve / 16, least_share);
    }
    allowance -= 5000;
    return launch_state.share > 0;
}

uint64_t skip_blocks(uint64_t left) {
    if (launch_state.log->has_race) return 0;
    uint64_t count = wants_no_more() ? left : 0;
    while (count < left && !wants_block(launch_state.blocks_begun + count)) ++count;
    if (count == 0) return 0;
    launch_state.blocks_begun += count;
    coverage.blocks += count;
    starter = unwatched_starter;
    has_gaps = launch_state.has_gaps = true;
    return count;
}

void keep_in_order() { launch_state.log->has_race = true; }

void choose_block() {
    was_cut = false;
    block_cost = 0;
    if (!wants_block(launch_state.blocks_begun++)) {
        starter = unwatched_starter;
        has_gaps = launch_state.has_gaps = true;
        return;
    }
    starter = {launch_state.log->watched, code->body, true};
    if (!is_sampled) return;
    if (is_short_of_memory()) {
        Shadow::forget_most();
        shadow_bytes = 0;
        allowance = 0;
        has_gaps = true;
    }
    granted = fuel = allowance > 0 ? allowance : std::max(launch_state.share, least_share);
    charge(cursor.count * 10);
}

void count_block() {
    ++coverage.blocks;
    if (!starter.is_watched && !was_cut) return;
    ++(was_cut ? coverage.cut_blocks : coverage.watched_blocks);
    coverage.watched_launches += !std::exchange(launch_state.was_watched, true);
    if (is_sampled) book_fuel();
}

void park_fuel(Parked &parked) {
    const Cost left = fuel;
    const bool is_counted = is_sampled && (starter.is_watched || was_cut);
    if (is_counted) book_fuel();
    parked.keep(&was_cut);
    parked.keep(&block_cost);
    // Blocks that have started within the allowance share what is left of it.
    if (is_counted && starter.is_watched) parked.on_return([left] { granted = fuel = allowance > 0 ? allowance : std::min(left, launch_state.share); });
}

bool is_last_block() { return launch_state.blocks_begun == launch_state.blocks; }
bool launch_has_gaps() { return launch_state.has_gaps; }

void write_coverage() {
    if (!reports_totals()) return;
    const size_t missed = std::count_if(kernel_logs.begin(), kernel_logs.end(), [](const auto &entry) { return !entry.second.watched; });
    Record("coverage").add("blocks", coverage.blocks).add("watched_blocks", coverage.watched_blocks)
        .add("cut_blocks", coverage.cut_blocks).add("launches", coverage.launches)
        .add("watched_launches", coverage.watched_launches).add("kernels", kernel_logs.size())
        .add("watched_kernels", kernel_logs.size() - missed).write();
}

}  // namespace emu
