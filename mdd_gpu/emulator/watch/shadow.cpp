#include "shadow.h"

#include <sys/mman.h>

#include <set>

#include "../runtime/crash.h"
#include "sampling.h"

namespace emu {
namespace {

// From here on calloc might clear memory that it has kept, and so make all of it resident.
constexpr size_t least_mapped_bytes = 64 << 10;
// A plain history, a stream's, and a mark.
constexpr size_t bytes_per_cell = sizeof(PlainHistory) + sizeof(StreamHistory::Operations) + 1;

constexpr size_t kept_chunks = 64, least_large_chunks = 2048;

auto &shadows = *new std::set<Shadow *>;

void keep_pages_small([[maybe_unused]] void *pages, [[maybe_unused]] size_t bytes) {
#ifdef MADV_NOHUGEPAGE
    madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
}

}  // namespace

void *zeroed(size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE;
    void *const memory = bytes < least_mapped_bytes ? calloc(bytes, 1) : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (!memory || memory == MAP_FAILED) report_and_exit("crash", "the sanitizer has no memory left; try smaller buffers");
    if (is_sampled && bytes >= least_mapped_bytes) keep_pages_small(memory, bytes);
    return memory;
}

void free_zeroed(void *memory, size_t bytes) {
    if (memory) bytes < least_mapped_bytes ? free(memory) : void(munmap(memory, bytes));
}

void zero_again(void *pages, size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | MAP_FIXED;
    if (mmap(pages, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) report_and_exit("crash", "the sanitizer has no memory left");
    keep_pages_small(pages, bytes);
}

Shadow::Shadow(const Region &region) : chunk_count((region.bytes >> chunk_bits) + 1), start(region.start), count((region.bytes + 3) / 4) {
    shadows.insert(this);
}

Shadow::~Shadow() { shadows.erase(this); }

void Shadow::forget_most() {
    for (Shadow *const shadow : shadows) {
        if (shadow->used_chunks && shadow->chunk_count >= least_large_chunks) {
            std::fill(&shadow->used_chunks[kept_chunks], &shadow->used_chunks[shadow->chunk_count], false);
            shadow->plain.clear_from(kept_chunks << chunk_bits >> shadow->shift);
        } else {
            shadow->used_chunks.clear();
            shadow->plain.clear();
        }
        shadow->strong.clear();
        shadow->read_only.clear();
        shadow->arriving.clear();
        shadow->written.clear();
        shadow->streams.clear();
        shadow->operation = 0;
    }
}

size_t Shadow::bytes_to_record(const char *address, size_t bytes) const {
    const size_t offset = address - start, first = offset >> chunk_bits, end = ((offset + bytes - 1) >> chunk_bits) + 1;
    const size_t fresh = used_chunks ? std::count(&used_chunks[first], &used_chunks[end], false) : end - first;
    return (fresh << chunk_bits >> ((offset | bytes) % 4 ? 0 : shift)) * bytes_per_cell;
}

__attribute__((noinline)) void Shadow::use_chunks(size_t first, size_t last) {
    used_chunks.provide(chunk_count);
    const size_t fresh = std::count(&used_chunks[first], &used_chunks[last + 1], false);
    std::fill(&used_chunks[first], &used_chunks[last + 1], true);
    if (fresh) charge_memory(std::min(fresh << chunk_bits >> shift, count) * bytes_per_cell);
}

__attribute__((noinline)) void Shadow::split() {
    std::vector<Range> used;
    for (size_t chunk = 0; used_chunks && chunk < chunk_count; ++chunk) {
        if (used_chunks[chunk]) used.push_back({chunk << chunk_bits >> shift, std::min((chunk + 1) << chunk_bits >> shift, count)});
    }
    plain.split(used);
    strong.split(used);
    read_only.split(used);
    arriving.split(used);
    written.split(used);
    for (StreamHistory &history : streams) history.cells.split(used);
    charge_memory(3 * (used.size() << chunk_bits >> shift) * bytes_per_cell);
    count *= 4;
    shift = 0;
}

}  // namespace emu
