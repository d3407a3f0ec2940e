// All lanes that a warp operation's mask names have to come to the same operation with the same mask, or else end.
#include "checks.h"

namespace emu {
namespace {

struct Arrival {
    const char *operation;  // null unless the lane waits
    unsigned mask, site;
    uint64_t block;
    // The lanes of its mask that have meanwhile done the same operation with another mask. They may still come.
    unsigned strays, stray_mask, stray_site;
} arrivals[max_threads];

void report_lane(unsigned thread, unsigned other_site, const std::string &message) {
    if (!mark_reported(divergent_warp, arrivals[thread].site, other_site)) return;
    const uint3 running = std::exchange(threadIdx, cursor.indices[thread]);
    report({divergent_warp, message, sites[arrivals[thread].site].trace, sites[other_site].trace});
    threadIdx = running;
}

}  // namespace

void check_arrival(const char *operation, unsigned mask, const void *instruction) {
    arrivals[cursor.current] = {operation, mask, site_at(instruction, Kind::barrier), ticks.block, 0, 0, 0};
}

void check_meeting(unsigned warp, unsigned lanes) {
    const unsigned first_thread = warp * warpSize, first_lane = __builtin_ctz(lanes);
    const Arrival first = arrivals[first_thread + first_lane];
    for (unsigned lane = 0; lane < warpSize; ++lane) {
        Arrival &arrival = arrivals[first_thread + lane];
        if (!(lanes >> lane & 1)) {
            if (arrival.operation != first.operation || arrival.block != ticks.block || !(arrival.mask & lanes)) continue;
            arrival.strays |= arrival.mask & lanes;
            arrival.stray_mask = first.mask;
            arrival.stray_site = first.site;
            continue;
        }
        if (arrival.operation != first.operation) {
            report_lane(first_thread + lane, first.site, text("it calls %s, but lane %u of its mask calls %s at {other}",
                                                              arrival.operation, first_lane, first.operation));
        } else if (const unsigned absent = arrival.strays & ~lanes) {
            report_lane(first_thread + lane, arrival.stray_site,
                        text("it calls %s with the mask 0x%08x, but lane %d of that mask calls it with 0x%08x at {other}",
                             arrival.operation, arrival.mask, __builtin_ctz(absent), arrival.stray_mask));
        }
        arrival.operation = nullptr;
    }
}

}  // namespace emu
