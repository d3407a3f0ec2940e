// Finds a missing synchronise in host code that runs at full speed: pages of managed and pinned memory trap while
// an operation that the host has not waited for is known to use them.
//
// A system call does not trap but fails. So a page is closed only if any use of it would be a fault, or if it
// holds all of an allocation so small that the C library copies it.
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "../runtime/apart.h"
#include "../runtime/streams.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

struct Pages {
    const char *start;
    size_t bytes;
    int protection;
};

constexpr size_t most_runs = 8, small_allocation = 4096;
constexpr int open_to_all = PROT_READ | PROT_WRITE;

auto &pending_regions = *new std::map<Region *, std::vector<Pages>>;

int protection_of(const Region &region, const char *start, const char *end) {
    const Shadow &shadow = *region.shadow;
    if (!shadow.used_chunks || !shadow.used_chunks[(start - region.start) >> Shadow::chunk_bits]) {
        if (region.bytes >= small_allocation) return open_to_all;
    }
    const Range cells = shadow.cells_of(start, end - start);
    const size_t needed = region.bytes < small_allocation ? 1 : cells.end - cells.first;
    int protection = open_to_all;
    for (const StreamHistory &history : shadow.streams) {
        const unsigned done = std::max(host_may_know[history.stream], history.first - 1);
        size_t written = 0, used = 0;
        for (size_t cell = cells.first; history.last > done && cell < cells.end; ++cell) {
            written += history.cells[cell].write > done;
            used += std::max(history.cells[cell].write, history.cells[cell].read) > done;
        }
        if (used >= needed) protection &= written >= needed ? PROT_NONE : PROT_READ;
    }
    charge(cells.end - cells.first);
    return protection;
}

std::vector<Pages> pages_to_close(const Region &region) {
    static const uintptr_t page = sysconf(_SC_PAGESIZE);
    std::vector<Pages> runs;
    const char *const region_end = region.start + region.bytes;
    for (const char *start = region.start, *end; start < region_end && runs.size() < most_runs; start = end) {
        end = std::min(start + page - reinterpret_cast<uintptr_t>(start) % page, region_end);
        const int protection = protection_of(region, start, end);
        if (protection == open_to_all) continue;
        const bool goes_on = !runs.empty() && runs.back().start + runs.back().bytes == start && runs.back().protection == protection;
        goes_on ? void(runs.back().bytes += end - start) : runs.push_back({start, size_t(end - start), protection});
    }
    return runs;
}

bool is_pending(const Region &region) {
    const auto &streams = region.shadow->streams;
    return std::any_of(streams.begin(), streams.end(), [](const StreamHistory &history) { return history.last > host_may_know[history.stream]; });
}

void open_pages(const std::vector<Pages> &runs) {
    for (const Pages &run : runs) protect(run.start, run.bytes, open_to_all);
}

}  // namespace

void note_pending(Region &region) {
    if (is_sampled && guards_host_code && region.is_for_host() && region.mapping) pending_regions[&region];
}

void forget_pending(Region &region) { pending_regions.erase(&region); }

void open_pending_pages() {
    for (const auto &[region, runs] : pending_regions) open_pages(runs);
}

void close_pending_pages(bool has_changed) {
    for (auto entry = pending_regions.begin(); entry != pending_regions.end();) {
        auto &[region, runs] = *entry;
        if (!is_pending(*region)) {
            entry = pending_regions.erase(entry);
            continue;
        }
        if (has_changed) runs = pages_to_close(*region);
        for (const Pages &run : runs) protect(run.start, run.bytes, run.protection);
        ++entry;
    }
}

bool check_trapped_host(const Access &access) {
    if (kernel || !access.region.is_for_host() || access.region.is_freed || !access.region.holds(access.address, 1)) return false;
    protect(access.region.start, access.region.bytes, open_to_all);
    check_host_order(access, trapping_instruction);
    return true;
}

}  // namespace emu
