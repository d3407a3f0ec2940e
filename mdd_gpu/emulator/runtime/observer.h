// What the sanitizer and the profiler are told, besides the accesses themselves.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <string>
#include <vector>

namespace emu {

struct AsyncCopy;
class Parked;
struct Region;

// One row of a copy or a fill. A region is null for pageable memory, and `from` is null in a fill.
struct Move {
    Region *target, *source;
    const char *to, *from;
    size_t bytes;
};

struct Observer {
    virtual ~Observer() = default;
    // The runtime API has refused a call that cannot be right.
    virtual void misused(const char * /*code*/, const std::string & /*message*/) {}
    virtual void placed(Region &) {}
    // By the operation that is under way. Other streams have to wait for that.
    virtual void allocated_in_stream(Region &) {}
    // A variable's reference, which is in host memory, is about to be set.
    virtual void declared() {}
    // It is to count as never written.
    virtual void renewed(Region &) {}
    // Two regions of one size have changed contents.
    virtual void exchanged(Region &, Region &) {}
    virtual void freeing(Region &) {}
    virtual void forgotten(Region &) {}
    // A page has trapped. True if it no longer will.
    virtual bool trapped(const char * /*address*/, bool /*is_write*/) { return false; }
    // For these three see streams.h.
    virtual void operation_begins() {}
    virtual void operation_ends() {}
    virtual void host_waited() {}
    // The bytes from an address in pageable memory to the end of its allocation, if they are known.
    virtual void measure(const void * /*address*/, size_t & /*bytes*/) {}
    virtual void moved(const Move &) {}
    virtual void transferred(const char * /*direction*/, size_t /*bytes*/) {}
    virtual void launch_begins() {}
    // So many blocks are left. It lowers that to how many of them it need not hear of, and then hears nothing of those.
    virtual void passes_over(uint64_t & /*blocks*/) {}
    virtual void block_begins() {}
    virtual void block_ends() {}
    // At the grid's barrier, in place of block_ends. The block goes on when its state is restored.
    virtual void block_parks(Parked &) {}
    virtual void grid_synchronized() {}
    virtual void tile_synchronized(unsigned /*first_warp*/, unsigned /*warps*/) {}
    // By the first thread, and by each that is elsewhere than the first.
    virtual void barrier_reached(const void * /*instruction*/) {}
    virtual void barrier_opens(unsigned /*arrived*/) {}
    // `is_whole`: no other lane of the warp is still running.
    virtual void lanes_met(unsigned /*warp*/, unsigned /*lanes*/, bool /*is_whole*/) {}
    virtual void warp_synchronized(unsigned /*warp*/, unsigned /*mask*/) {}
    // A lane has come to a warp operation, which is given by name.
    virtual void lane_arrives(const char * /*operation*/, unsigned /*mask*/, const void * /*instruction*/) {}
    // A shuffle has given the running thread this value of an absent lane.
    virtual void took_from_absent(unsigned /*lane*/, void * /*value*/, size_t /*bytes*/, const void * /*instruction*/) {}
    // The running thread has waited for this copy, whose target is about to be written.
    virtual void copy_arrives(const AsyncCopy &) {}
    virtual void launch_ends() {}
    virtual void program_ends() {}
};

// Empty, unless the program is watched.
inline std::vector<Observer *> &observers = *new std::vector<Observer *>;

template <typename... Parameters, typename... Arguments>
void notify(void (Observer::*event)(Parameters...), Arguments &&...arguments) {
    for (Observer *observer : observers) (observer->*event)(arguments...);
}

}  // namespace emu
