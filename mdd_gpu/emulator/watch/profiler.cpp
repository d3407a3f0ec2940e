// Counts what a GPU's memory system would be asked for.
//
// Lanes run one after another here. So a warp's request is put together afterwards: it is the n-th time that
// each lane passes a site, counted from where the whole warp last met.
#include "profiler.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "../runtime/observer.h"
#include "../runtime/scheduler.h"

namespace emu {
namespace {

using Count = unsigned long long;
constexpr unsigned sector_bytes = 32, banks = 32, bank_bytes = 4;

// Of one site, in one kind of memory.
struct Usage {
    unsigned site;
    bool is_shared;
    std::string name;
    unsigned width = 0, open_warps = 0;
    Count bytes = 0, requests = 0, sectors = 0, least_sectors = 0, conflicts = 0, passes = 0;
    // The low bits of the addresses that are not counted yet.
    std::vector<std::array<std::vector<uint32_t>, warpSize>> open = {};
};

struct KernelProfile {
    std::string name, signature;
    Count launches = 0, threads = 0, barriers = 0;
    std::vector<Usage *> usages = {};
};

struct Transfer {
    const char *direction;
    Count calls = 0, bytes = 0;
};

auto &kernels = *new std::deque<KernelProfile>;
auto &kernel_by_code = *new std::map<void (*)(const void *), KernelProfile *>;
auto &usage_by_site = *new std::vector<Usage *>;  // two for each site
auto &transfers = *new std::vector<std::pair<Trace, Transfer>>;
std::array<std::vector<Usage *>, max_threads / warpSize> &open_usages = *new std::array<std::vector<Usage *>, max_threads / warpSize>;
KernelProfile *current = nullptr;
unsigned last_warp = 0;

void count_sectors(Usage &usage, uint32_t *addresses, unsigned count) {
    if (!std::is_sorted(addresses, addresses + count)) std::sort(addresses, addresses + count);
    unsigned distinct = 1, sectors = 1;
    for (unsigned i = 1; i < count; ++i) {
        distinct += addresses[i] != addresses[i - 1];
        sectors += addresses[i] / sector_bytes != addresses[i - 1] / sector_bytes;
    }
    usage.sectors += sectors;
    usage.least_sectors += (distinct * usage.width + sector_bytes - 1) / sector_bytes;
}

// The banks serve 128 bytes a pass: a whole warp's words, or half or a quarter of it for wider accesses.
// Lanes that want the same word share it. `addresses` are those of the `active` lanes, in their order.
void count_conflicts(Usage &usage, uint32_t *addresses, unsigned active) {
    const unsigned lanes_per_pass = banks * bank_bytes / std::max(usage.width, bank_bytes);
    for (unsigned first = 0; first < warpSize; first += lanes_per_pass) {
        const unsigned count = __builtin_popcount(active >> first & ~0u >> (warpSize - lanes_per_pass));
        std::sort(addresses, addresses + count);
        unsigned words[banks] = {}, ways = 0;
        for (unsigned i = 0; i < count; ++i) {
            const uint32_t word = addresses[i] / bank_bytes;
            if (i == 0 || word != addresses[i - 1] / bank_bytes) ways = std::max(ways, ++words[word % banks]);
        }
        usage.passes += ways > 0;
        usage.conflicts += ways > 0 ? ways - 1 : 0;
        addresses += count;
    }
}

void close_warp(unsigned warp) {
    for (Usage *const usage : open_usages[warp]) {
        auto &lanes = usage->open[warp];
        for (size_t nth = 0;; ++nth) {
            uint32_t addresses[warpSize];
            unsigned count = 0, active = 0;
            for (unsigned lane = 0; lane < warpSize; ++lane) {
                if (nth < lanes[lane].size()) addresses[count++] = lanes[lane][nth], active |= 1u << lane;
            }
            if (count == 0) break;
            ++usage->requests;
            usage->is_shared ? count_conflicts(*usage, addresses, active) : count_sectors(*usage, addresses, count);
        }
        for (auto &lane : lanes) lane.clear();
        usage->open_warps &= ~(1u << warp);
    }
    open_usages[warp].clear();
}

void close_block() {
    for (unsigned warp = 0; warp * warpSize < cursor.count; ++warp) close_warp(warp);
}

Usage &usage_of(const Access &access) {
    const bool is_shared = access.region.space == Space::shared;
    const size_t index = 2 * access.site + is_shared;
    if (usage_by_site.size() <= index) usage_by_site.resize(index + 1);
    if (!usage_by_site[index]) {
        const char *const name = label_of(access.region).name;
        current->usages.push_back(usage_by_site[index] = new Usage{access.site, is_shared, name ? name : ""});
    }
    return *usage_by_site[index];
}

void write_usage(const Usage &usage) {
    const Site &site = sites[usage.site];
    Record("access").add("here", site.trace).add("name", usage.name).add("is_shared", usage.is_shared)
        .add("reads", site.kind != Kind::write).add("writes", site.kind != Kind::read).add("bytes", usage.bytes)
        .add("requests", usage.requests).add("sectors", usage.sectors).add("least_sectors", usage.least_sectors)
        .add("is_texture", site.is_texture).add("passes", usage.passes).add("conflicts", usage.conflicts).write();
}

class Profiler : public Observer {
    void transferred(const char *direction, size_t bytes) override {
        const Trace here = trace_here();
        auto found = std::find_if(transfers.begin(), transfers.end(), [&](const auto &entry) {
            return entry.first == here && entry.second.direction == direction;
        });
        if (found == transfers.end()) found = transfers.insert(found, {here, {direction}});
        ++found->second.calls;
        found->second.bytes += bytes;
    }

    void launch_begins() override {
        KernelProfile *&known = kernel_by_code[code->run];
        current = known = known ? known : &kernels.emplace_back(KernelProfile{kernel->name, kernel->signature});
        ++current->launches;
    }

    void block_begins() override {
        close_block();
        current->threads += cursor.count;
    }

    void barrier_opens(unsigned) override {
        close_block();
        ++current->barriers;
    }

    void tile_synchronized(unsigned first_warp, unsigned warps) override {
        for (unsigned warp = first_warp; warp < first_warp + warps; ++warp) close_warp(warp);
    }

    void lanes_met(unsigned warp, unsigned, bool is_whole) override {
        if (is_whole) close_warp(warp);
    }

    void launch_ends() override { close_block(); }

    // Each kernel is followed by its accesses.
    void program_ends() override {
        for (const KernelProfile &each : kernels) {
            Record("kernel").add("name", each.name).add("signature", each.signature).add("launches", each.launches)
                .add("threads", each.threads).add("barriers", each.barriers).write();
            for (const Usage *const usage : each.usages) write_usage(*usage);
        }
        for (const auto &[here, each] : transfers) {
            Record("transfer").add("here", here).add("direction", each.direction).add("calls", each.calls)
                .add("bytes", each.bytes).write();
        }
    }
};

}  // namespace

void start_profiler() { observers.push_back(new Profiler); }

void profile(Access access) {
    if (access.region.space == Space::constant) return;
    const unsigned warp = cursor.current / warpSize;
    if (warp != last_warp && !has_waiting_lanes(last_warp)) close_warp(last_warp);
    last_warp = warp;
    Usage &usage = usage_of(access);
    usage.bytes += access.bytes;
    usage.width = access.is_packed ? std::min<size_t>(access.bytes & -access.bytes, 4) : access.bytes;
    if (usage.open.size() <= warp) usage.open.resize(warp + 1);
    if (!(usage.open_warps >> warp & 1)) open_usages[warp].push_back(&usage);
    usage.open_warps |= 1u << warp;
    for (size_t offset = 0; offset < access.bytes; offset += usage.width) {
        usage.open[warp][lane()].push_back(reinterpret_cast<uintptr_t>(access.address) + offset);
    }
}

}  // namespace emu
