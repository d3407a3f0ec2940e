// Weighs a loop's work against its launches and copies.
//
// One call often gains less than its copies cost, while the calls that follow would need none. Nobody knows how
// many follow. So each array has a regret: the time lost so far by its being on the wrong side, positive if that
// is the host. It moves once the regret has grown to the cost of the move, which is at most twice as slow as
// knowing the future. Host code that uses the array lowers the regret by the copies that it would have caused.
#include "weighing.h"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

MDD_BEGIN_NAMESPACE
namespace {

enum class Mode { by_cost, always, never, mixed };

Mode read_mode() {
    const std::string word = std::getenv("MDD_OFFLOAD") ? std::getenv("MDD_OFFLOAD") : "";
    if (word.empty() || word == "auto") return Mode::by_cost;
    if (word == "always") return Mode::always;
    if (word == "never") return Mode::never;
    if (word == "mixed") return Mode::mixed;
    std::fprintf(stderr, "error: MDD_OFFLOAD is '%s'; it can be auto, always, never or mixed\n", word.c_str());
    std::exit(1);
}

Mode mode() {
    static const Mode chosen = read_mode();
    return chosen;
}

double host_threads() {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    static const int asked = std::getenv("OMP_NUM_THREADS") ? std::atoi(std::getenv("OMP_NUM_THREADS")) : 0;
    static const unsigned cores = std::max(std::thread::hardware_concurrency(), 1u);
    return asked > 0 ? asked : cores;
#endif
}

// In nanoseconds
struct Times {
    double host = 0, device = 0, copies = 0;
};

struct Seen {
    mdd_loop *loop;
    bool is_edited;
    double operations = -1;  // of the largest call that the host ran
    Times times = {};
    double unasked = 0;  // calls since its arrays were last looked at
};
auto &seen = *new std::vector<Seen>;

struct Regret {
    Piece used;
    bool is_written;
    double time, for_a_byte, for_a_copy;
};
auto &regrets = *new std::map<const void *, Regret>;

// Small loops have to ask while something is on the device, which takes about this long.
constexpr double asking_time = 100;
double time_spent_asking = 0;  // since the last launch

// What kernels would have gained so far. The first has to wait until that covers the start.
double forgone = 0;
// The same for a library, whose own threads first contend with those of the kernels.
double forgone_by_library = 0;
constexpr double starts_for_a_library = 3;

// To look up one row of a table. Calls in a row that stay on the host spend at most this share of their time so.
constexpr double row_time = 150, share_for_rows = 0.01;

// Estimates are rough. On the host's own cores, where little is to be gained, a kernel has to promise this much.
constexpr double margin_on_host = 1.25;
constexpr double iterations_a_core = 256;

Seen &seen_of(mdd_loop &loop) {
    if (!loop.number) {
        seen.push_back({&loop, std::string(loop.costs->edited).find(' ' + std::string(loop.name) + ' ') != std::string::npos});
        loop.number = static_cast<int>(seen.size());
    }
    return seen[loop.number - 1];
}

Times estimate(const mdd_loop &loop, const mdd_work &work) {
    const mdd_costs &costs = *loop.costs;
    const double cores = host_threads(), parallel = std::max(work.parallel, 1.0);
    const double on_a_core = work.operations * costs.host_operation;
    Times times = {on_a_core, work.launches * costs.launch + (loop.traits & MDD_RESULT ? costs.wait : 0)};
    if ((loop.traits & MDD_TEAM) && cores > 1) times.host = work.launches * costs.team + on_a_core / std::min(cores, parallel);
    if (costs.device_threads) {
        const double busy = costs.device_threads / (loop.traits & MDD_SCATTERED ? costs.scattered : 1);
        times.device += work.operations * costs.device_operation / std::min(parallel, busy);
    } else {
        const double used = parallel < loop.least_shared ? 1 : std::clamp(parallel / iterations_a_core, 1.0, cores);
        const bool is_too_small = (loop.traits & MDD_LIBRARY) && parallel < loop.least_shared;
        times.device += on_a_core * (is_too_small ? 1 : loop.relative_time) * margin_on_host / used;
    }
    return times;
}

double rows_of(const mdd_array &array) {
    double rows = array.flags & MDD_ROWS ? array.high_row + 1 : 0;
    for (int level = 0; level < array.inner_tables; ++level) rows *= array.tables[level].high + 1;
    return rows;
}

double time_for_rows(const mdd_array *arrays, int count) {
    double time = 0;
    for (const mdd_array *array = arrays; array != arrays + count; ++array) time += rows_of(*array) * row_time;
    return time;
}

double time_of(const mdd_costs &costs, const Moves::Traffic &traffic) {
    return traffic.bytes * costs.byte + traffic.copies * costs.wait;
}

// Without a look at any table, for the figures of a call that cannot gain.
double rough_time_of_copies(const mdd_costs &costs, const mdd_array *arrays, int count) {
    Moves::Traffic traffic;
    for (const mdd_array *array = arrays; array != arrays + count; ++array) {
        const double rows = array->flags & MDD_ROWS ? rows_of(*array) : costs.device_threads > 0;
        const size_t bytes = static_cast<size_t>(std::max(rows * (array->high - array->low + 1) * array->size, 0.0));
        traffic.add(array->flags & MDD_VALUE ? 0 : bytes);
        traffic.add(array->flags & MDD_WRITTEN ? bytes : 0);
    }
    return time_of(costs, traffic);
}

double regret_of(const void *object) {
    const auto found = regrets.find(object);
    return found == regrets.end() ? 0 : found->second.time;
}

// `gain` is that of the device over the host. What it loses counts against the arrays that were in the way.
// An array that the host has left alone meanwhile also gets that of the calls which did not ask.
void add_regrets(const mdd_costs &costs, const std::vector<Moves> &moves, double gain, double unasked, bool on_device) {
    const auto avoided = [&](const Moves &array) { return time_of(costs, on_device ? array.for_host : array.for_device); };
    double all_avoided = 0;
    for (const Moves &array : moves) all_avoided += avoided(array);
    const bool is_loss = on_device == (gain < 0) && all_avoided > 0;
    for (const Moves &array : moves) {
        const bool has_moved = (on_device ? array.for_device : array.for_host).bytes > 0;
        const double share = is_loss ? avoided(array) / all_avoided : 1.0 / moves.size();
        const double before = regret_of(array.object);
        const double more = gain * share * (before > 0 ? 1 + unasked : 1);
        // It pays for its own move at most, and not for that of an array which the host keeps taking.
        const double time = has_moved ? 0 : std::clamp(before + more, -avoided(array), avoided(array));
        if (on_device ? time >= 0 : time <= 0) {
            regrets.erase(array.object);
            continue;
        }
        Regret &regret = regrets.try_emplace(array.object, Regret{array.used, false, 0, costs.byte, costs.wait}).first->second;
        char *const start = std::min(regret.used.start, array.used.start);
        regret.used = piece_at(start, std::max(regret.used.end(), array.used.end()) - start);
        regret.is_written |= array.is_written;
        regret.time = time;
    }
}

bool pays(Seen &own, Times &times, mdd_array *arrays, int count) {
    const mdd_loop &loop = *own.loop;
    const mdd_costs &costs = *loop.costs;
    const double gain = times.host - times.device, unasked = std::exchange(own.unasked, 0);
    std::vector<Moves> moves;
    if (!find_moves(arrays, count, moves)) return gain > 0;  // and mdd_start tells why it cannot be
    double balance = gain;
    for (const Moves &array : moves) {
        times.copies += time_of(costs, array.for_device);
        balance += regret_of(array.object) + time_of(costs, array.for_host);
    }
    const bool is_in_the_way = std::any_of(moves.begin(), moves.end(), [](const Moves &array) { return array.for_host.bytes; });
    const bool on_device = balance > times.copies && (gain > 0 || is_in_the_way);
    if (arrays_are_kept() && !(loop.traits & MDD_SHORTCUT)) add_regrets(costs, moves, gain, unasked, on_device);
    return on_device;
}

bool toss() {
    static unsigned long long state = 1;
    return (state = state * 6364136223846793005ULL + 1442695040888963407ULL) >> 63;
}

bool choose_device(mdd_loop &loop, const mdd_work &work, mdd_array *arrays, int count) {
    Seen &own = seen_of(loop);
    if (mode() == Mode::never) {
        loop.small = HUGE_VAL;
        return false;
    }
    if (mode() == Mode::always || own.is_edited || (loop.traits & MDD_FORCED)) return true;
    if (mode() == Mode::mixed) return toss();
    Times times = estimate(loop, work);
    for (int n = 0; n < count; ++n) {
        if (mdd_is_in_place(arrays, n)) times.device *= 2;  // its snapshot is one more pass over memory
    }
    const double asking = time_for_rows(arrays, count);
    times.device += asking;
    const double gain = times.host - times.device;
    times.device += std::max(loop.costs->first_launch - forgone, 0.0);
    if (gain > 0 && !(loop.traits & MDD_SHORTCUT)) forgone += gain;
    if (loop.traits & MDD_LIBRARY) {
        times.device += std::max(starts_for_a_library * loop.costs->first_launch - forgone_by_library, 0.0);
        forgone_by_library += std::max(gain, 0.0);
    }
    const bool is_largest = work.operations > own.operations;
    const bool may_gain = times.host > times.device && asking <= (own.unasked + 1) * times.host * share_for_rows;
    const bool is_worth_a_look = is_largest && (times.host > times.device || asking == 0);
    if (!(may_gain || is_worth_a_look || bytes_away() > 0 || (has_regrets() && asking == 0))) {
        own.unasked += times.host > times.device;
        if (is_largest) times.copies = rough_time_of_copies(*loop.costs, arrays, count);
    } else if (pays(own, times, arrays, count)) {
        return true;
    }
    if (is_largest) {  // somewhat larger calls come here, so that the figures are those of one of the largest
        own.operations = work.operations, own.times = times;
        loop.small = std::min(2 * work.operations + 1, loop.costs->launch / loop.costs->host_operation);
    }
    return false;
}

}  // namespace

void note_host_use(const Piece &piece, bool writes) {
    for (auto each = regrets.begin(); each != regrets.end();) {
        Regret &regret = each->second;
        const size_t bytes = common_part(regret.used, piece).bytes;
        const bool counts = bytes > 0 && regret.time > 0;
        if (counts) regret.time -= (writes + regret.is_written) * (regret.for_a_copy + bytes * regret.for_a_byte);
        each = counts && regret.time <= 0 ? regrets.erase(each) : std::next(each);
    }
}

void forget_regrets() { regrets.clear(); }
bool has_regrets() { return !regrets.empty(); }

std::string loops_on_host() {
    std::string entries;
    for (const Seen &each : seen) {
        const mdd_loop &loop = *each.loop;
        if (!loop.on_host || each.operations < 0 || (loop.traits & MDD_SHORTCUT)) continue;
        entries += std::string(entries.empty() ? "" : ", ") + "[\"" + loop.place + "\", " + std::to_string(loop.on_host);
        for (const double time : {each.times.host, each.times.device, each.times.copies}) {
            entries += ", " + std::to_string(std::llround(time));
        }
        entries += ']';
    }
    return '[' + entries + ']';
}

MDD_END_NAMESPACE

extern "C" {

int mdd_pays(mdd_loop *loop, mdd_work work, mdd_array *arrays, int count) {
    for (int n = 0; n < count && !mdd::seen_of(*loop).is_edited; ++n) arrays[n].flags |= MDD_AS_IMPORTED;
    if (mdd::choose_device(*loop, work, arrays, count)) {
        mdd::time_spent_asking = 0;
        mdd::forgone = HUGE_VAL;
        if (loop->traits & MDD_LIBRARY) mdd::forgone_by_library = HUGE_VAL;
        return 1;
    }
    ++loop->on_host;
    if (mdd::bytes_away() > 0 && !(loop->traits & MDD_SHORTCUT)) mdd::hand_over_arrays(arrays, count);
    if (mdd_is_watching && work.operations < loop->small) {
        mdd::time_spent_asking += mdd::asking_time;
        if (mdd::time_spent_asking > 2 * mdd::time_of(*loop->costs, {mdd::bytes_away(), 1}) + loop->costs->launch) {
            mdd::time_spent_asking = 0;
            mdd_on_host();
        }
    }
    mdd::update_watching();
    return 0;
}

int mdd_may_offload(const mdd_costs *costs) {
    if (mdd::mode() != mdd::Mode::by_cost) return mdd::mode() != mdd::Mode::never;
    return costs->device_threads || costs->edited[0];
}

}  // extern "C"
