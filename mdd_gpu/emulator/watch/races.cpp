#include "checks.h"

namespace emu {
namespace {

// Two writes race. The hook comes before the store, so whether they store the same value shows only later.
struct Overwrite {
    const char *address = nullptr;
    size_t bytes;
    char before[64];
    unsigned site;
    Stamp other;
    uint3 block, thread;
    Region *region;
} overwrite;

// Where each thread last read a volatile.
struct VolatileRead {
    const char *address;
    uint64_t block;
} volatile_reads[max_threads];

std::string race_between(const Access &access, Stamp other) {
    return describe(access) + " races with " + noun_of(sites[other.site()].kind) + " at {other} by " + describe(other);
}

__attribute__((noinline)) bool is_new_race(unsigned site, Stamp other) {
    return !is_reported(race, site, other.site()) && !follows_by_fence(other);
}

__attribute__((noinline)) void report_race(Access access, Stamp other) {
    mark_reported(race, access.site, other.site());
    const char *const hint = access.is_volatile ? "; volatile does not order threads, as __syncwarp and __syncthreads do" : "";
    report({race, race_between(access, other) + hint, sites[access.site].trace, sites[other.site()].trace, access.site, other.site()});
}

__attribute__((noinline)) void against_read_only(Access access, Stamp read, Stamp write) {
    if (std::min(read.tick(), write.tick()) < ticks.launch || !mark_reported(wrong_memory, read.site(), write.site())) return;
    const std::string reader = sites[read.site()].is_texture ? "a texture" : "__ldg";
    report({wrong_memory, reader + " reads " + describe_place(access.region, access.address) + ", which the same launch writes at {other}; "
            "its cache does not see such writes", sites[read.site()].trace, sites[write.site()].trace});
}

struct Checker {
    const Access &access;
    const uint64_t floor;

    EMU_INLINE bool conflicts(Stamp other) const {
        return !follows_in_block(other, floor) && is_new_race(access.site, other);
    }

    EMU_INLINE void against(Stamp other) const {
        if (conflicts(other)) report_race(access, other);
    }

    EMU_INLINE void against(const Concurrent &others) const {
        against(others.farthest);
        against(others.latest);
    }

    EMU_INLINE void against_write(Stamp other) const {
        if (conflicts(other) && !overwrite.address) hold_overwrite(access, other);
    }

    __attribute__((noinline)) static void hold_overwrite(Access access, Stamp other) {
        if (access.bytes > sizeof overwrite.before) return report_race(access, other);
        overwrite = {access.address, access.bytes, {}, access.site, other, blockIdx, threadIdx, &access.region};
        memcpy(overwrite.before, access.address, access.bytes);
    }

    // The last block to count itself may reset the counter.
    EMU_INLINE void against_flag(const Concurrent &writes) const {
        for (const Stamp other : {writes.farthest, writes.latest}) {
            if (conflicts(other) && !follows_flag(access.address, other)) report_race(access, other);
        }
    }

    // An atomic of block scope is a plain access to other blocks.
    EMU_INLINE void against_other_blocks(const Concurrent &atomics) const {
        for (const Stamp other : {atomics.farthest, atomics.latest}) {
            const bool is_narrow = sites[access.site].scope == Scope::block || sites[other.site()].scope == Scope::block;
            if (other.tick() < ticks.block && is_narrow) against(other);
        }
    }
};

// To CUDA a volatile access is a relaxed atomic. Two uses of that are bugs all the same, and count as plain
// writes: changing a value that the thread has just read, and sharing memory in a block with no fence.
EMU_HOT bool is_strong(const Access &access) {
    if (!access.is_volatile) return access.kind == Kind::atomic;
    VolatileRead &last = volatile_reads[cursor.current];
    if (access.kind == Kind::read) return last = {access.address, ticks.block}, true;
    const bool is_update = last.address == access.address && last.block == ticks.block;
    return has_fenced() || (!is_update && access.region.space != Space::shared);
}

}  // namespace

void check_read_only(const Access &access, Range cells) {
    Shadow &shadow = *access.region.shadow;
    shadow.read_only.provide(shadow.count);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        shadow.read_only[cell] = Stamp(ticks.now, access.site, cursor.current);
        if (shadow.plain) against_read_only(access, shadow.read_only[cell], shadow.plain[cell].write);
        if (shadow.strong) against_read_only(access, shadow.read_only[cell], shadow.strong[cell].writes.latest);
    }
}

void settle_writes() {
    if (!overwrite.address) return;
    const Access access{overwrite.address, overwrite.bytes, *overwrite.region, Kind::write, overwrite.site};
    const Stamp other = overwrite.other;
    const bool agree = memcmp(overwrite.before, overwrite.address, overwrite.bytes) == 0;
    overwrite.address = nullptr;
    std::swap(blockIdx, overwrite.block);  // the report is about the thread that wrote
    std::swap(threadIdx, overwrite.thread);
    if (!agree) {
        report_race(access, other);
    } else if (mark_reported(same_value, access.site, other.site())) {
        report({same_value, race_between(access, other) + "; harmless only while both store the same value",
                sites[access.site].trace, sites[other.site()].trace, 0, 0, true});
    }
    blockIdx = overwrite.block;
    threadIdx = overwrite.thread;
}

EMU_HOT void check_races(const Access &access, Range cells) {
    Shadow &shadow = *access.region.shadow;
    const Checker check{access, access.region.space == Space::shared ? ticks.block : ticks.launch};
    const Stamp stamp(ticks.now, access.site, cursor.current);
    const bool strong = is_strong(access), writes = access.writes();
    if (writes && overwrite.address) settle_writes();
    if (strong && access.kind != Kind::write) acquire(access.address);
    shadow.plain.provide(shadow.count);
    if (strong) shadow.strong.provide(shadow.count);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        PlainHistory &plain = shadow.plain[cell];
        if (access.atomic == Atomic::test && plain.reads.latest.thread() == cursor.current && plain.reads.latest.tick() >= ticks.barrier) {
            sites[plain.reads.latest.site()].is_peek = true;
        }
        writes && !strong ? check.against_write(plain.write) : check.against(plain.write);
        if (writes) check.against(plain.reads);
        if (writes && shadow.read_only) against_read_only(access, shadow.read_only[cell], stamp);
        if (strong) {
            StrongHistory &history = shadow.strong[cell];
            check.against_other_blocks(history.writes);
            (writes ? history.writes : history.reads).add(stamp, check.floor);
            continue;
        }
        if (shadow.strong) check.against_flag(shadow.strong[cell].writes);
        if (shadow.strong && writes) check.against(shadow.strong[cell].reads);
        writes ? void(plain.write = stamp) : plain.reads.add(stamp, check.floor);
    }
    if (strong && writes) publish(access.address);
}

}  // namespace emu
