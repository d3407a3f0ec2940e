#include "ordering.h"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

namespace emu {

Ticks ticks;

namespace {

using LaneTicks = std::array<uint64_t, warpSize>;

// All that came before one fence, or the union of two such sets.
struct Past {
    uint64_t tick;  // nothing in it is as late
    const Past *parts[2];
    // Of a fence:
    uint64_t block = 0, barrier = 0, warp = 0;
    const LaneTicks *lanes = nullptr;
    unsigned thread = 0;
    Scope scope = Scope::device;
    mutable uint64_t seen_by = 0;  // the last search that came here

    bool holds(Stamp stamp) const {
        if (!block || stamp.tick() < block || stamp.tick() >= tick) return false;
        if (stamp.tick() < barrier || stamp.thread() == thread) return true;
        return stamp.thread() / warpSize == thread / warpSize &&
               (stamp.tick() < warp || (lanes && stamp.tick() < (*lanes)[stamp.thread() % warpSize]));
    }
};

struct Graph {
    std::deque<Past> pasts;
    std::deque<LaneTicks> lanes;
    std::unordered_map<const void *, const Past *> flags;
    // For each thread: what it has acquired, and what its next write of a flag releases.
    const Past *known[max_threads] = {}, *fenced[max_threads] = {};
    // A past that is searched often, such as that of a last block which reads all others' results, is
    // listed by block.
    const Past *busy = nullptr;
    unsigned long_searches = 0;
    std::unordered_multimap<uint64_t, const Past *> fences_by_block;
};

constexpr unsigned long_search = 64, searches_before_listing = 8;

Graph *graph = nullptr;  // from a launch's first fence on
auto &block_starts = *new std::vector<uint64_t>;
auto &block_indices = *new std::vector<uint3>;
uint64_t searches = 0, last_partial_warp = 0;

const Past *join(const Past *a, const Past *b) {
    if (!a || !b) return a ? a : b;
    if (a == b || a->parts[0] == b || a->parts[1] == b) return a;
    if (b->parts[0] == a || b->parts[1] == a) return b;
    return &graph->pasts.emplace_back(Past{std::max(a->tick, b->tick), {a, b}});
}

// Gives the chosen threads each other's pasts.
template <typename Chosen>
void share(unsigned first, unsigned end, Chosen is_chosen) {
    if (!graph) return;
    for (const Past **const pasts : {graph->known, graph->fenced}) {
        const Past *all = nullptr, *previous = nullptr;
        for (unsigned thread = first; thread < end; ++thread) {
            if (is_chosen(thread) && pasts[thread] != previous) all = join(all, previous = pasts[thread]);
        }
        for (unsigned thread = first; thread < end; ++thread) {
            if (is_chosen(thread)) pasts[thread] = all;
        }
    }
}

// Visits the fences later than `tick`, newest first, until `found`. Returns the steps taken, or 0 if none was.
template <typename Found>
unsigned search(const Past *root, uint64_t tick, Found found) {
    ++searches;
    // A fence of block scope counts only for its own block: the one whose thread, or wider fence, reached it.
    static auto &pending = *new std::vector<std::pair<const Past *, uint64_t>>;
    pending.assign(1, {root, ticks.block});
    for (unsigned steps = 1; !pending.empty(); ++steps) {
        const auto [past, block] = pending.back();
        pending.pop_back();
        if (!past || past->tick <= tick || past->seen_by == searches) continue;
        if (past->scope == Scope::block && past->block != block) continue;
        past->seen_by = searches;
        if (past->block && found(*past)) return steps;
        for (const Past *const part : past->parts) pending.emplace_back(part, past->block ? past->block : block);
    }
    return 0;
}

std::vector<uint64_t>::const_iterator block_of(Stamp stamp) {
    return std::upper_bound(block_starts.cbegin(), block_starts.cend(), stamp.tick()) - 1;
}

}  // namespace

bool follows_by_fence(Stamp earlier) {
    const Past *const root = graph ? graph->known[cursor.current] : nullptr;
    if (!root) return false;
    if (root == graph->busy && graph->long_searches >= searches_before_listing) {
        const auto [first, end] = graph->fences_by_block.equal_range(*block_of(earlier));
        return std::any_of(first, end, [&](const auto &entry) { return entry.second->holds(earlier); });
    }
    const unsigned steps = search(root, earlier.tick(), [&](const Past &fence) { return fence.holds(earlier); });
    if (steps > long_search) {
        graph->long_searches = root == graph->busy ? graph->long_searches + 1 : 1;
        graph->busy = root;
        if (graph->long_searches == searches_before_listing) {
            graph->fences_by_block.clear();
            search(root, 0, [](const Past &fence) { return graph->fences_by_block.emplace(fence.block, &fence), false; });
        }
    }
    return steps > 0;
}

bool follows_flag(const void *flag, Stamp earlier) {
    if (!graph || !graph->flags.count(flag)) return false;
    return follows_by_fence(Stamp(*block_of(earlier), earlier.site(), earlier.thread()));
}

void order_launch() {
    ticks.launch = ++ticks.now;
    block_starts.clear();
    block_indices.clear();
    delete graph;
    graph = nullptr;
}

void order_all() { ticks.launch = ++ticks.now; }
bool launch_has_fences() { return graph; }

void order_block() {
    block_indices.push_back(blockIdx);
    block_starts.push_back(ticks.block = ticks.barrier = ++ticks.now);
    if (!graph) return;
    std::fill_n(graph->known, cursor.count, nullptr);
    std::fill_n(graph->fenced, cursor.count, nullptr);
    graph->busy = nullptr;
}

void order_barrier() {
    ticks.barrier = ++ticks.now;
    share(0, cursor.count, [](unsigned) { return true; });
}

void order_warp(unsigned warp, unsigned mask) {
    const unsigned first = warp * warpSize;
    const auto is_named = [&](unsigned thread) { return mask >> (thread - first) & 1; };
    share(first, first + warpSize, is_named);
    ++ticks.now;
    if (mask == ~0u) return void(ticks.warps[warp] = ticks.now);
    last_partial_warp = ticks.now;
    LaneTicks joined = {};
    for (unsigned thread = first; thread < first + warpSize; ++thread) {
        if (!is_named(thread)) continue;
        for (unsigned lane = 0; lane < warpSize; ++lane) joined[lane] = std::max(joined[lane], ticks.lanes[thread][lane]);
        joined[thread - first] = ticks.now;
    }
    for (unsigned thread = first; thread < first + warpSize; ++thread) {
        if (is_named(thread)) std::copy(joined.begin(), joined.end(), ticks.lanes[thread]);
    }
}

// The tree has no level between warp and block, so this is as if each warp had passed a fence that the others have seen.
void order_tile(unsigned first_warp, unsigned warps) {
    if (!graph) graph = new Graph;
    const unsigned first = first_warp * warpSize, end = first + warps * warpSize;
    share(first, end, [](unsigned) { return true; });
    const Past *all = graph->known[first];
    for (unsigned warp = first_warp; warp < first_warp + warps; ++warp) {
        const uint64_t tick = ticks.warps[warp] = ++ticks.now;
        all = &graph->pasts.emplace_back(Past{tick, {all, nullptr}, ticks.block, ticks.barrier, tick, nullptr, warp * warpSize, Scope::block});
    }
    std::fill(graph->known + first, graph->known + end, all);
}

void order_fence(Scope scope) {
    if (!graph) graph = new Graph;
    const unsigned self = cursor.current;
    LaneTicks *const lanes = last_partial_warp > ticks.barrier ? &graph->lanes.emplace_back() : nullptr;
    if (lanes) std::copy_n(ticks.lanes[self], warpSize, lanes->begin());
    const Past &fence = graph->pasts.emplace_back(Past{++ticks.now, {graph->known[self], nullptr}, ticks.block,
                                                       ticks.barrier, ticks.warps[self / warpSize], lanes, self, scope});
    graph->fenced[self] = scope == Scope::device ? &fence : join(graph->fenced[self], &fence);
}

bool has_fenced() { return graph && graph->fenced[cursor.current]; }

void acquire(const void *flag) {
    if (!graph) return;
    const auto found = graph->flags.find(flag);
    if (found != graph->flags.end()) graph->known[cursor.current] = join(graph->known[cursor.current], found->second);
}

void publish(const void *flag) {
    if (!has_fenced()) return;
    const Past *&released = graph->flags[flag];
    released = join(released, graph->fenced[cursor.current]);
}

std::string describe(Stamp stamp) {
    const std::string thread = "thread " + triple(cursor.indices[stamp.thread()]);
    if (stamp.tick() >= ticks.block) return thread + " of the same block";
    return thread + " of block " + triple(block_indices[block_of(stamp) - block_starts.cbegin()]);
}

}  // namespace emu
