// Keeps a C program's arrays on the device from one routine to the next.
#pragma once

#include <functional>

#include "buffers.h"
#include "byte_ranges.h"

MDD_BEGIN_NAMESPACE

// A C program passes no context, so all of its calls share this one.
Context &c_context();

// Runs a routine. C has no exceptions, so one ends the program.
void from_c(const std::function<void(Context &)> &routine);

// Brings back what routines have written, and frees the device memory.
void evict();
// Brings back what they have written of this piece.
void fetch(const Piece &piece);
// The device's values of this piece no longer count.
void outdate(const Piece &piece);
bool is_resident(const void *host, size_t bytes);

struct Presence {
    size_t on_device, only_on_device;  // the bytes with the latest values
};
Presence presence_of(const Piece &piece);
size_t resident_bytes();

// Tells that the next routines use nothing of an array's first bytes, which may then be those of another array.
void skip_start(const Piece &array, size_t bytes);
void skip_nothing();

// Returns false, and does nothing, unless the data is on the device.
bool copy_on_device(void *to, const void *from, size_t bytes);

struct Use {
    bool reads, writes;
    bool exchanges;  // whether the routine may swap its memory for other memory
};

void reserve(const void *host, size_t bytes, Use use);
Allocation borrow(const char *name, const void *host, size_t bytes, Use use);
void give_back(const void *host, Allocation memory, Use use);

// An array of the program's, on the device. Make all that a routine takes before using any.
template <typename T>
class Resident {
public:
    Resident(const char *name, const void *host, const Shape &shape, Use use)
        : name_(name), host_(host), bytes_(byte_count<T>(name, shape)), use_(use), buffer_(c_context(), name, {0}) {
        reserve(host, bytes_, use);
    }

    ~Resident() noexcept(false) { give_back(host_, buffer_.exchange({name_, 0, nullptr}), use_); }

    operator DeviceBuffer<T> &() {
        buffer_.exchange(borrow(name_, host_, bytes_, use_));
        return buffer_;
    }

private:
    const char *name_;
    const void *host_;
    size_t bytes_;
    Use use_;
    DeviceBuffer<T> buffer_;
};

MDD_END_NAMESPACE
