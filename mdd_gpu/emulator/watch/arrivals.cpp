// An asynchronous copy reads and writes at any time from its start until its thread has waited for it. So both
// accesses are recorded at both ends, and in between nothing may touch the target, not even that thread.
#include "../runtime/async_copies.h"
#include "checks.h"
#include "sanitizer.h"

namespace emu {

void mark_arriving(const Access &access) {
    Shadow &shadow = *access.region.shadow;
    const Range cells = shadow.cells_of(access.address, access.bytes);
    std::fill_n(&shadow.arriving.provide(shadow.count)[cells.first], cells.end - cells.first, Stamp(ticks.now, access.site, cursor.current));
}

void check_arrived(const Access &access, Range cells) {
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        const Stamp copy = access.region.shadow->arriving[cell];
        if (copy.tick() < ticks.block || !mark_reported(race, access.site, copy.site())) continue;
        mark_reported(race, copy.site(), access.site);  // its arrival would find the same
        report({race, describe(access) + " races with the asynchronous copy at {other}, for which thread " +
                          triple(cursor.indices[copy.thread()]) + " has not waited",
                sites[access.site].trace, sites[copy.site()].trace, access.site, copy.site()});
    }
}

void finish_copy(const AsyncCopy &copy) {
    Region &target = *region_at(copy.to);
    const Shadow &shadow = *target.shadow;
    const Range cells = shadow.cells_of(copy.to, copy.bytes);
    if (!shadow.arriving || shadow.arriving[cells.first].tick() < ticks.block) return;  // forgotten, or overlapped by another
    const unsigned site = shadow.arriving[cells.first].site();
    std::fill(&shadow.arriving[cells.first], &shadow.arriving[cells.end], Stamp{});
    sanitize_device({copy.to, copy.bytes, target, Kind::write, site});
    if (copy.source_bytes == 0) return;

    const Access read{copy.from, copy.source_bytes, *region_at(copy.from), Kind::read, sites[site].source_site};
    if (memcmp(copy.from, copy.values, copy.source_bytes) == 0) return sanitize_device(read);
    if (!mark_reported(race, site)) return;
    report({race, "the source of this asynchronous copy, " + describe_place(read.region, read.address) +
                      ", was changed before the thread had waited for the copy", sites[site].trace});
}

}  // namespace emu
