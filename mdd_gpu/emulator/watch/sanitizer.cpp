// Hands accesses and events to the checks, and watches barriers.
#include "sanitizer.h"

#include "../runtime/apart.h"
#include "../runtime/crash.h"
#include "../runtime/device.h"
#include "../runtime/streams.h"
#include "addresses.h"
#include "checks.h"
#include "sampling.h"

namespace emu {
namespace {

bool has_recorded_operation = false;

void check_stream_use(Region *region, const char *address, size_t bytes, Kind kind) {
    if (!region) return;
    describe_operation();
    has_recorded_operation = true;
    check_streams({address, bytes, *region, kind}, region->shadow->exact_cells_of(address, bytes));
}

// Of a move that is too much to watch, the two ends show most missing waits. Returns whether all of it was watched.
bool check_stream_use(const Move &move) {
    const size_t recorded = (move.source ? move.source->shadow->bytes_to_record(move.from, move.bytes) : 0) +
                            (move.target ? move.target->shadow->bytes_to_record(move.to, move.bytes) : 0);
    const auto check_part = [&](size_t offset, size_t bytes) {
        check_stream_use(move.source, move.from + offset, bytes, Kind::read);
        check_stream_use(move.target, move.to + offset, bytes, Kind::write);
    };
    if (affords_copy(move.bytes, recorded)) return check_part(0, move.bytes), true;
    if (const size_t part = std::min<size_t>(move.bytes, 8192); affords_ends_of_copy()) {
        check_part(0, part);
        check_part(move.bytes - part, part);
    }
    return false;
}

EMU_HOT void check_cells(const Access &access, Range cells) {
    if (access.region.shadow->arriving) check_arrived(access, cells);
    check_written(access, cells, nullptr);
    if (access.region.space != Space::shared) check_streams(access, cells);
    if (access.region.space != Space::constant) check_races(access, cells);
}

// Another for each allocation, so that what is copied from unwritten memory does not pass for unwritten.
uint64_t unlikely_filler() {
    static uint64_t count = 0;
    return 0xfff8'0000'fff8'0000 | (++count * 0x9e3779b97f4a7c15 & 0x0007'ffff'0007'ffff);
}

class Sanitizer : public Observer {
    void misused(const char *code, const std::string &message) override {
        const Trace here = trace_here();
        if (mark_reported(code, hash_of(here))) report({code, message, here});
    }

    void placed(Region &region) override { region.shadow = new Shadow(region); }

    void allocated_in_stream(Region &region) override { check_stream_use(Move{&region, nullptr, region.start, nullptr, region.bytes}); }

    void declared() override { expect_reference(); }

    // A sampled run knows unwritten memory by its value, so the filler comes back.
    void renewed(Region &region) override {
        const Opened opened(&region, region.start, region.bytes);
        std::fill_n(reinterpret_cast<uint64_t *>(region.start), (region.bytes + 7) / 8, region.filler);
        region.shadow->written.clear();
    }

    void exchanged(Region &one, Region &other) override {
        std::swap(one.shadow, other.shadow);
        std::swap(one.shadow->start, other.shadow->start);
    }

    void freeing(Region &region) override {
        if (Operation::current) check_stream_use(Move{&region, nullptr, region.start, nullptr, region.bytes});
        forget_pending(region);
        delete region.shadow;
        region.shadow = new Shadow(region);
        region.shadow->freed = trace_here();
    }

    void forgotten(Region &region) override { delete region.shadow; }

    bool trapped(const char *address, bool is_write) override {
        Region *const region = region_at(address);
        if (!region) return false;
        const Access access{address, 1, *region, is_write ? Kind::write : Kind::read};
        check_address(access, kernel);
        return check_trapped_host(access);
    }

    void operation_begins() override { open_pending_pages(); }
    void operation_ends() override { close_pending_pages(std::exchange(has_recorded_operation, false)); }

    void host_waited() override {
        settle_host_peek();
        open_pending_pages();
        close_pending_pages(true);
    }

    void moved(const Move &move) override {
        if (check_stream_use(move)) check_written(move);
        check_download(move);
    }

    void launch_begins() override {
        order_launch();
        has_missed_fence = false;
        for (const Pointer &pointer : kernel->pointers) learn_type(pointer);
        if (!choose_launch()) return;
        describe_operation();
        has_recorded_operation = true;
    }

    void passes_over(uint64_t &blocks) override {
        blocks = skip_blocks(blocks);
        if (blocks > 0 && launch_has_fences()) order_all();  // they may pass on what an earlier one has released
    }

    void block_begins() override {
        choose_block();
        order_next_block();
    }

    // Between two barriers of the grid, a block counts as a new one that finds its shared memory written.
    void block_parks(Parked &parked) override {
        if (starter.is_watched) {
            settle_writes();
            settle_trials();
        }
        park_locals(parked);
        park_fuel(parked);
        parked.on_return(order_next_block);
        if (starter.is_watched) parked.on_return(written_shared_memory());
    }

    void grid_synchronized() override { order_all(); }

    void tile_synchronized(unsigned first_warp, unsigned warps) override {
        if (starter.is_watched) order_tile(first_warp, warps);
    }

    static void order_next_block() {
        if (std::exchange(has_missed_fence, false)) order_all();
        if (starter.is_watched) return order_block();
        if (launch_has_fences()) order_all();  // the block may pass on what an earlier one has released
    }

    void block_ends() override {
        if (starter.is_watched) {
            settle_writes();
            settle_trials();
        }
        count_block();
        first_site_ = 0;
        is_split_ = false;
    }

    void lane_arrives(const char *operation, unsigned mask, const void *instruction) override { check_arrival(operation, mask, instruction); }

    void lanes_met(unsigned warp, unsigned lanes, bool) override {
        if (starter.is_watched) check_meeting(warp, lanes);
    }

    void took_from_absent(unsigned lane, void *value, size_t bytes, const void *instruction) override {
        if (wants_trial(instruction)) {
            const char *const words = "a shuffle takes an undefined value from lane %u, which has ended or is not in the mask";
            start_trial(instruction, {uninitialized, text(words, lane), trace_here()});
        }
        vary_undefined(instruction, value, bytes);
    }

    void copy_arrives(const AsyncCopy &copy) override { finish_copy(copy); }

    void barrier_reached(const void *instruction) override {
        if (!starter.is_watched) return;
        const unsigned site = site_at(instruction, Kind::barrier);
        if (!first_site_) first_site_ = site, first_thread_ = cursor.current;
        if (site == first_site_) return;
        is_split_ = true;
        if (!mark_reported(divergent_barrier, site, first_site_)) return;
        report({divergent_barrier,
                "a divergent barrier: thread " + triple(cursor.indices[first_thread_]) + " of the same block waits at {other}, "
                "which is another barrier or is reached through other calls", sites[site].trace, sites[first_site_].trace});
    }

    void barrier_opens(unsigned arrived) override {
        if (!starter.is_watched) return;
        if (arrived < cursor.count && !is_split_ && mark_reported(divergent_barrier, first_site_)) {
            unsigned absent = 0;
            while (is_at_barrier(absent)) ++absent;
            threadIdx = cursor.indices[first_thread_];
            report({divergent_barrier,
                    text("a divergent barrier: only %u of the block's %u threads reach it, and thread %s ends without it",
                         arrived, cursor.count, triple(cursor.indices[absent]).c_str()), sites[first_site_].trace});
        }
        first_site_ = 0;
        is_split_ = false;
        order_barrier();
    }

    void warp_synchronized(unsigned warp, unsigned mask) override {
        if (starter.is_watched) order_warp(warp, mask);
    }

    void launch_ends() override {
        for (const Pointer &pointer : kernel->pointers) {
            if (launch_has_gaps()) check_slack(pointer);
        }
        write_findings();
    }

    void program_ends() override {
        settle_writes();
        settle_host_peek();
        cancel_trials();
        write_findings();
        write_coverage();
    }

    unsigned first_site_ = 0, first_thread_ = 0;
    bool is_split_ = false;
};

}  // namespace

void start_sanitizer() {
    if (is_sampled) choose_filler = unlikely_filler;
    observers.push_back(new Sanitizer);
}

void stop_watching_block() {
    settle_writes();
    cancel_trials();
    if (launch_has_fences()) order_all();
}

EMU_HOT void sanitize_device(const Access &access) {
    check_address(access, true);
    if (logs_stores && access.writes()) log_store(access);
    const Range cells = access.region.shadow->exact_cells_of(access.address, access.bytes);
    if (cells.end - cells.first == 1) return check_cells(access, {cells.first, cells.first + 1});  // with no loops
    check_cells(access, cells);
}

void sanitize_read_only(Region *region, const char *address, size_t bytes, const void *instruction) {
    const unsigned site = site_at(instruction, Kind::read);
    if (region && (region->space != Space::shared && region->space != Space::constant)) {
        const Access access{address, bytes, *region, Kind::read, site};
        check_address(access, true);
        return check_read_only(access, region->shadow->exact_cells_of(address, bytes));
    }
    if (!mark_reported(wrong_memory, site)) return;
    const std::string place = region ? describe_place(*region, address) : "a local variable";
    report({wrong_memory, "__ldg of " + place + "; it can read only global memory", sites[site].trace});
}

void sanitize_host(const Access &access, const void *instruction) {
    check_address(access, false);
    check_written(access, access.region.shadow->cells_of(access.address, access.bytes), instruction);
    if (!Operation::current) return check_host_order(access, instruction);
    check_stream_use(&access.region, access.address, access.bytes, access.kind);
}

void sanitize_fence(Scope scope) { order_fence(scope); }

}  // namespace emu
