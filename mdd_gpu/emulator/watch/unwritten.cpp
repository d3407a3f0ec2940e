#include <algorithm>

#include "../runtime/variables.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

// Pinned memory is the host's, and variables other than shared ones start with a value.
bool is_tracked(const Region &region) {
    return region.space == Space::shared || (!region.name && region.space != Space::pinned);
}

EMU_INLINE unsigned char *marks_of(const Region &region) {
    Shadow &shadow = *region.shadow;
    unsigned char *const marks = &shadow.written.provide(shadow.count)[0];
    if (region.space == Space::shared && shadow.written_in_block != ticks.block) {
        shadow.written_in_block = ticks.block;
        std::fill_n(marks, (region.bytes + (1 << shadow.shift) - 1) >> shadow.shift, 0);
    }
    return marks;
}

// Whether some of what has written the region may have gone unseen. Its filler is then one that data is not.
bool is_known_by_value(const Region &region) {
    return region.space != Space::shared && (has_gaps || (is_sampled && region.space == Space::managed));
}

// Integers could be any half of the filler by chance, so of those it takes two in a row.
bool holds_filler(const Region &region, const char *address) {
    const size_t width = region.shadow->holds_floats ? 4 : 8, offset = reinterpret_cast<uintptr_t>(address) % width;
    const char *const filler = reinterpret_cast<const char *>(&region.filler) + reinterpret_cast<uintptr_t>(address) % 8 - offset;
    return width == 4 ? memcmp(address - offset, filler, 4) == 0 : memcmp(address - offset, filler, 8) == 0;
}

bool is_written(const Region &region, const unsigned char *marks, size_t cell) {
    if (marks[cell]) return true;
    const char *const start = region.shadow->address_of(cell);
    if (is_known_by_value(region)) return !holds_filler(region, start);
    // Libraries write managed memory unseen. Then it no longer has every bit set, as new memory has.
    return region.space == Space::managed &&
           std::any_of(start, start + (1 << region.shadow->shift), [](char byte) { return byte != char(0xff); });
}

__attribute__((noinline)) void report_unwritten(Access access, const void *host_instruction) {
    if (!mark_reported(uninitialized, access.site | reinterpret_cast<uintptr_t>(host_instruction))) return;
    const char *const writer = access.region.space == Space::shared ? "no thread of the block" : "nothing";
    report({uninitialized, describe(access) + text(", which is uninitialised: %s has written it", writer), trace_here(),
            {}, access.site});
}

}  // namespace

void learn_type(const Pointer &parameter) {
    const Region *const region = region_at(parameter.address);
    if (!region) return;
    region->shadow->holds_floats = parameter.is_float;
    region->shadow->padding_limit = std::max(region->shadow->padding_limit, parameter.padding_limit);
}

std::function<void()> written_shared_memory() {
    struct Written {
        const Region *region;
        unsigned shift;
        std::vector<unsigned char> marks;
    };
    std::vector<Written> all;
    for (const Region *const region : shared_regions) {
        const Shadow &shadow = *region->shadow;
        if (shadow.written_in_block != ticks.block || region->bytes == 0) continue;
        const unsigned char *const marks = marks_of(*region);
        all.push_back({region, shadow.shift, {marks, marks + shadow.cells_of(region->start, region->bytes).end}});
    }
    return [all = std::move(all)] {
        for (const auto &[region, shift, kept] : all) {
            const Range cells = region->shadow->cells_of(region->start, region->bytes);
            region->shadow->use_chunks(0, (region->bytes - 1) >> Shadow::chunk_bits);
            unsigned char *const marks = marks_of(*region);
            for (size_t cell = 0; cell < cells.end; ++cell) marks[cell] = kept[cell << region->shadow->shift >> shift];
        }
    };
}

void check_download(const Move &move) {
    if (!move.source || !is_tracked(*move.source) || (move.target && move.target->space != Space::pinned)) return;
    const Region &source = *move.source;
    const Shadow &shadow = *source.shadow;
    if (is_known_by_value(source)) {
        size_t offset = 0;
        while (offset < move.bytes && !holds_filler(source, move.from + offset)) offset += 4;
        if (offset >= move.bytes) return;
    }
    const Range cells = shadow.cells_of(move.from, move.bytes);
    const unsigned char *const marks = marks_of(source);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        const size_t first = cell;
        while (cell < cells.end && !is_written(source, marks, cell)) ++cell;
        const size_t gap = (cell - first) << shadow.shift;
        if (gap == 0 || gap < shadow.padding_limit) continue;
        const Trace here = trace_here();
        if (!mark_reported(uninitialized, hash_of(here), 1)) return;
        return report({uninitialized,
                       text("a copy to the host reads uninitialised device memory: nothing has written the %zu bytes "
                            "from byte %zu of %zu", gap, first << shadow.shift, source.bytes), here});
    }
}

// A struct may be copied with some members unset, so a read is at fault only if none of it was written.
EMU_HOT void check_written(const Access &access, Range cells, const void *host_instruction) {
    const Region &region = access.region;
    if (!is_tracked(region)) return;
    unsigned char *const marks = marks_of(region);
    size_t cell = cells.first;
    while (access.reads() && cell < cells.end && !is_written(region, marks, cell)) ++cell;
    if (cell == cells.end) report_unwritten(access, host_instruction);
    if (!access.writes()) return;
    for (cell = cells.first; cell < cells.end; ++cell) marks[cell] = 1;
    if (access.bytes <= 8 && !access.is_packed) region.shadow->padding_limit = std::max(region.shadow->padding_limit, access.bytes);
}

// Within the device, a copy of unwritten memory is no fault, and is unwritten too.
void check_written(const Move &move) {
    if (!move.target || !is_tracked(*move.target)) return;
    const bool from_tracked = move.source && is_tracked(*move.source);
    Shadow &target = *move.target->shadow;
    if (from_tracked) {
        const Shadow &source = *move.source->shadow;
        if (source.shift < target.shift) target.split();
        target.padding_limit = std::max(target.padding_limit, source.padding_limit);
    }
    const Range cells = target.exact_cells_of(move.to, move.bytes);
    unsigned char *const marks = marks_of(*move.target);
    if (!from_tracked) return std::fill(marks + cells.first, marks + cells.end, 1);
    const unsigned char *const given = marks_of(*move.source);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        const char *const from = move.from + (target.address_of(cell) - move.to);
        marks[cell] = is_written(*move.source, given, move.source->shadow->cells_of(from, 1).first);
    }
}

}  // namespace emu
