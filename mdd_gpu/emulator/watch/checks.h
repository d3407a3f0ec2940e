// The sanitizer's checks. Each has a file of its own.
#pragma once

#include "../runtime/observer.h"
#include "findings.h"
#include "shadow.h"

namespace emu {

// races.cpp: between the threads of a launch.
void check_races(const Access &access, Range cells);
void check_read_only(const Access &access, Range cells);
void settle_writes();

// arrivals.cpp: asynchronous copies to shared memory.
void check_arrived(const Access &access, Range cells);
void finish_copy(const AsyncCopy &copy);

// unwritten.cpp: reads of memory that nothing has written.
void check_written(const Access &access, Range cells, const void *host_instruction);
void check_written(const Move &move);
void check_download(const Move &move);
void learn_type(const Pointer &parameter);
// What the running block has written of shared memory. Returns the function that marks it again.
std::function<void()> written_shared_memory();

// hazards.cpp: between streams, and between a stream and the host.
void describe_operation();
void check_streams(const Access &access, Range cells);
void check_host_order(const Access &access, const void *instruction);
void confirm_host_peek(const void *address);
void settle_host_peek();

// pending.cpp: the same for a host that is not watched.
void note_pending(Region &region);
void forget_pending(Region &region);
void open_pending_pages();
void close_pending_pages(bool has_changed);
bool check_trapped_host(const Access &access);

// warps.cpp: lanes that disagree about a warp operation.
void check_arrival(const char *operation, unsigned mask, const void *instruction);
void check_meeting(unsigned warp, unsigned lanes);

// locals.cpp: a thread's own variables and stack.
void check_local(const char *address, size_t bytes, Kind kind);
bool has_unset_part(const char *address, size_t bytes);
void refuse_unset_pointer(const char *address);
void check_recursion(unsigned depth);
void park_locals(Parked &parked);

// undefined.cpp: whether an undefined value matters.
bool wants_trial(const void *source);
// With `is_copy` the value is a part of a struct, which may be stored as it is.
void start_trial(const void *source, Finding finding, bool is_copy = false);
void vary_undefined(const void *source, void *value, size_t bytes);
void log_store(const Access &access);
void settle_trials();
void cancel_trials();
inline bool logs_stores = false;

// sanitizer.cpp: the rest of the running block will not be seen.
void stop_watching_block();

}  // namespace emu
