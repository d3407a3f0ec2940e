// Happens-before between the threads of one launch.
//
// One counter ticks at every launch, block, barrier, __syncwarp and fence. Barriers and warps order threads
// in a tree, so a few ticks describe them. Fences, and the flags that carry them, make a graph, which is
// searched only when the tree does not order two accesses.
#pragma once

#include "../runtime/scheduler.h"
#include "access.h"

namespace emu {

// Who touched a cell, where and when. All zero is nobody.
class Stamp {
public:
    Stamp() = default;
    Stamp(uint64_t tick, uint64_t site, uint64_t thread) : bits_((tick << site_bits | site) << 10 | thread) {}

    uint64_t tick() const { return bits_ >> (site_bits + 10); }
    unsigned site() const { return bits_ >> 10 & ((1 << site_bits) - 1); }
    unsigned thread() const { return bits_ % max_threads; }

private:
    uint64_t bits_;
};

struct Ticks {
    uint64_t now, launch, block, barrier;
    uint64_t warps[max_threads / warpSize];  // of each warp's last __syncwarp with a full mask
    uint64_t lanes[max_threads][warpSize];   // up to which a thread has synchronised with each lane of its warp
};
extern Ticks ticks;

// Whether the running thread comes after `earlier`, by program order, barriers or __syncwarp. What is older
// than `floor` counts as ordered.
EMU_INLINE bool follows_in_block(Stamp earlier, uint64_t floor) {
    if (earlier.tick() < ticks.block) return earlier.tick() < floor;
    const unsigned self = cursor.current;
    if (earlier.tick() < ticks.barrier || earlier.thread() == self) return true;
    return earlier.thread() / warpSize == self / warpSize &&
           (earlier.tick() < ticks.warps[self / warpSize] || earlier.tick() < ticks.lanes[self][earlier.thread() % warpSize]);
}

// Whether it comes after `earlier` because it has seen a flag that was set after a fence.
bool follows_by_fence(Stamp earlier);

// Whether `earlier` is a write of this flag after a fence that the running thread has come to know.
bool follows_flag(const void *flag, Stamp earlier);

// Of many accesses that are not ordered among themselves: the latest, and the one farthest from it in the
// tree of blocks, warps and lanes. What follows both in that tree follows them all.
struct Concurrent {
    Stamp farthest, latest;

    EMU_INLINE void add(Stamp stamp, uint64_t floor) {
        if (!follows_in_block(latest, floor) && (follows_in_block(farthest, floor) || distance(latest) > distance(farthest))) {
            farthest = latest;
        }
        latest = stamp;
    }

private:
    static int distance(Stamp stamp) {
        return stamp.tick() < ticks.block ? 2 : stamp.thread() / warpSize != cursor.current / warpSize;
    }
};

void order_launch();
void order_block();
// What has happened so far counts as ordered before the blocks to come.
void order_all();
bool launch_has_fences();
void order_barrier();
void order_warp(unsigned warp, unsigned mask);
void order_tile(unsigned first_warp, unsigned warps);
void order_fence(Scope scope);
// An atomic or volatile read or write of a flag.
void acquire(const void *flag);
void publish(const void *flag);
bool has_fenced();

// Such as "thread (3, 0, 0) of block (1, 0, 0)".
std::string describe(Stamp stamp);

}  // namespace emu
