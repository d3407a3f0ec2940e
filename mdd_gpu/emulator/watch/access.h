// An access to memory, and the place in the code that made it.
#pragma once

#include "../runtime/memory.h"
#include "../runtime/parking.h"
#include "../runtime/report.h"

// On the path of every access. watch.cpp builds all of its callers with it. What is off that path takes an
// Access by value, so that on it one can stay in registers.
#define EMU_HOT inline __attribute__((always_inline))

namespace emu {

enum class Kind { read, write, atomic, barrier };

// An instruction of device code together with the calls that led to it. Number 0 is no site.
struct Site {
    Trace trace;
    Kind kind = Kind::read;
    Scope scope = Scope::device;
    bool is_peek = false;  // a read that an atomic minimum, maximum or compare-and-swap confirms
    bool is_texture = false;
    unsigned source_site = 0;  // of the write of an asynchronous copy: its read
};
constexpr int site_bits = 18;
extern std::vector<Site> &sites;

// The running thread's site at this instruction.
unsigned site_at(const void *instruction, Kind kind);
// Returns how many calls the thread is now in.
unsigned enter_function(const void *caller);
void leave_function();
void park_calls(Parked &parked);

struct Access {
    const char *address;
    size_t bytes;
    Region &region;
    Kind kind;
    unsigned site = 0;
    bool is_volatile = false;
    bool is_packed = false;  // a struct or a memcpy, which a GPU moves word by word
    Atomic atomic = Atomic::update;

    bool reads() const { return kind == Kind::read || (kind == Kind::atomic && atomic != Atomic::exchange); }
    bool writes() const { return kind != Kind::read; }
};

// Words for reports.

const char *noun_of(Kind kind);
// What the program calls the region, or null. In a kernel, that is the parameter that points into it.
Pointer label_of(const Region &region);
const char *words_for(Space space);
// Such as "tile[33] (shared memory)".
std::string describe_place(const Region &region, const char *address);
// Such as "a write to tile[33] (shared memory)".
std::string describe(const Access &access);

}  // namespace emu
