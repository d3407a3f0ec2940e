#include "async_copies.h"

#include <algorithm>
#include <vector>

#include "cores.h"
#include "memory.h"
#include "observer.h"
#include "scheduler.h"

namespace emu {
namespace {

constexpr size_t most_groups_left = 8;  // NVIDIA's header waits for more than that, whatever it is asked

struct CopyQueue {
    std::vector<AsyncCopy> under_way;  // oldest first
    size_t groups = 0;
};

CopyQueue *queues_by_worker[most_workers];
__thread bool has_queued_copies = false;

CopyQueue *own_queues() {
    CopyQueue *&queues = queues_by_worker[worker];
    // An imported program replaces new[], to note its own arrays.
    return queues ? queues : queues = (new std::vector<CopyQueue>(max_threads))->data();
}

}  // namespace

bool can_copy_async(const void *to, const void *from) {
    const Region *const target = region_at(to), *const source = region_at(from);
    return target && target->space == Space::shared && source && source->space != Space::shared && source->space != Space::constant;
}

void check_copy_size(size_t bytes, size_t zeros) {
    if (bytes != 4 && bytes != 8 && bytes != 16) fail("an asynchronous copy must have 4, 8 or 16 bytes");
    if (zeros > bytes) fail("an asynchronous copy cannot fill more bytes with zeros than it has");
}

// Until it arrives, its target has every bit set. So an early read goes wrong even in a run that is not watched.
void start_copy(void *to, const void *from, size_t bytes, size_t source_bytes) {
    CopyQueue &queue = own_queues()[cursor.current];
    queue.under_way.push_back({static_cast<char *>(to), static_cast<const char *>(from), bytes, source_bytes, queue.groups, {}});
    std::copy_n(static_cast<const char *>(from), source_bytes, queue.under_way.back().values);
    memset(to, 0xff, bytes);
    has_queued_copies = true;
}

void commit_copies() { ++own_queues()[cursor.current].groups; }

void wait_for_copies(size_t groups_left) {
    CopyQueue &queue = own_queues()[cursor.current];
    auto copy = queue.under_way.begin();
    for (; copy != queue.under_way.end() && copy->group + std::min(groups_left, most_groups_left) < queue.groups; ++copy) {
        if (starter.is_watched) notify(&Observer::copy_arrives, *copy);
        memcpy(copy->to, copy->values, copy->bytes);
    }
    queue.under_way.erase(queue.under_way.begin(), copy);
}

void forget_async_copies() {
    if (!has_queued_copies) return;
    for (unsigned thread = 0; thread < max_threads; ++thread) own_queues()[thread].under_way.clear();
    has_queued_copies = false;
}

void park_async_copies(Parked &parked) {
    parked.on_return(forget_async_copies);
    if (!has_queued_copies) return;
    parked.keep(own_queues(), cursor.count);
    parked.keep(&has_queued_copies);
}

}  // namespace emu
