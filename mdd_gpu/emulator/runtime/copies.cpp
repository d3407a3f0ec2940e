// Copies and fills. What each waits for follows "API synchronization behavior" in NVIDIA's runtime manual.
#include "apart.h"
#include "device.h"
#include "graphs.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "streams.h"

namespace emu {
namespace {

// Of the variables that the arguments of the next copy name.
struct Extent {
    const volatile void *address;
    size_t bytes;
} extents[2];

// SIZE_MAX if it is not known.
size_t pageable_bytes_from(const void *address) {
    size_t bytes = SIZE_MAX;
    if (observers.empty()) return bytes;
    for (const Extent &extent : extents) {
        if (extent.address == address) bytes = extent.bytes;
    }
    if (bytes == SIZE_MAX) notify(&Observer::measure, address, bytes);
    return bytes;
}

// One end of a copy.
struct End {
    End(const void *address, const char *role, bool is_symbol = false)
        : address(address), role(role), region(region_at(address)), is_symbol(is_symbol) {}

    bool is_pageable() const { return !region; }
    bool is_device_only() const { return region && !region->is_for_host(); }
    bool is_device() const { return region && region->space != Space::pinned; }

    // `on_device` is what the caller has said.
    cudaError_t check(const char *call, size_t bytes, bool on_device) const {
        const auto wrong = [&](const char *code, const std::string &what) {
            return refuse(cudaErrorInvalidValue, code, text("the %s of %s %s", role, call, what.c_str()));
        };
        if (!address) return wrong("out-of-bounds", "is a null pointer");
        if (region && region->is_freed) return wrong("use-after-free", "has been freed");
        if (region && region->has_no_address() && !is_symbol) {
            return wrong("host-pointer", text("is the host's address of %s; use the calls for symbols", region->name));
        }
        if (on_device && is_pageable()) return wrong("host-pointer", "must be device memory, but is a host pointer");
        if (!on_device && is_device_only()) return wrong("device-pointer", "must be host memory, but is a device pointer");
        if (const size_t room = region ? SIZE_MAX : pageable_bytes_from(address); bytes > room) {
            // CUDA cannot know, and goes on into whatever comes next.
            report_and_exit("out-of-bounds", text("the %s of %s is out of bounds: it is %zu bytes long, and the host's memory there has %zu",
                                                  role, call, bytes, room));
        }
        if (!region || region->holds(address, bytes)) return cudaSuccess;
        return wrong("out-of-bounds", text("is out of bounds: %zu bytes from byte %td of %zu", bytes,
                                           static_cast<const char *>(address) - region->start, region->bytes));
    }

    const void *address;
    const char *role;
    Region *region;
    bool is_symbol;
};

size_t span(const Rows &rows, size_t pitch) { return (rows.height - 1) * pitch + rows.width; }

void count(const End &target, const End &source, size_t bytes) {
    if (target.is_device() == source.is_device()) {
        return notify(&Observer::transferred, target.is_device() ? "within the device" : "within the host", bytes);
    }
    (target.is_device() ? counters.bytes_to_device : counters.bytes_to_host) += bytes;
    notify(&Observer::transferred, target.is_device() ? "to the device" : "to the host", bytes);
}

}  // namespace

void note_extent(const volatile void *address, size_t bytes) {
    extents[1] = extents[0];
    extents[0] = {address, bytes};
}

cudaError_t copy(void *to, const void *from, Rows rows, cudaMemcpyKind kind, cudaStream_t stream, bool is_async,
                 const void *symbol) {
    struct Forget {
        ~Forget() { extents[0] = extents[1] = {}; }
    } on_return;
    if (unsigned(kind) > cudaMemcpyDefault) return record(cudaErrorInvalidMemcpyDirection);
    if (rows.width == 0 || rows.height == 0) return cudaSuccess;
    if (rows.width > rows.to_pitch || rows.width > rows.from_pitch) return record(cudaErrorInvalidPitchValue);
    const End target(to, "destination", to == symbol), source(from, "source", from == symbol);
    const bool inferred = kind == cudaMemcpyDefault, within = kind == cudaMemcpyDeviceToDevice;
    const bool to_device = inferred ? target.is_device() : within || kind == cudaMemcpyHostToDevice;
    const bool from_device = inferred ? source.is_device() : within || kind == cudaMemcpyDeviceToHost;
    if (const cudaError_t error = target.check("a copy", span(rows, rows.to_pitch), to_device)) return error;
    if (const cudaError_t error = source.check("a copy", span(rows, rows.from_pitch), from_device)) return error;

    if (is_capturing(stream)) return capture([=](cudaStream_t later) { copy(to, from, rows, kind, later, true, symbol); });

    const bool is_staged = !is_async && source.is_pageable() && target.is_device_only();
    if (is_staged) cudaStreamSynchronize(stream);
    const bool is_within = target.is_device_only() && source.is_device_only();
    const bool waits = is_async ? target.is_pageable() || (!target.is_device() && !source.is_device())
                                : !is_staged && !is_within;
    {
        const Operation operation(stream, is_staged ? "a copy from pageable memory, which can return before the data arrives,"
                                                    : "a copy");
        if (operation.error) return operation.error;
        const Opened for_writing(target.region, to, span(rows, rows.to_pitch));
        const Opened for_reading(source.region, from, span(rows, rows.from_pitch));
        for (size_t row = 0; row < rows.height; ++row) {
            char *const to_row = static_cast<char *>(to) + row * rows.to_pitch;
            const char *const from_row = static_cast<const char *>(from) + row * rows.from_pitch;
            notify(&Observer::moved, Move{target.region, source.region, to_row, from_row, rows.width});
            memmove(to_row, from_row, rows.width);
        }
        count(target, source, rows.width * rows.height);
    }
    return waits ? cudaStreamSynchronize(stream) : cudaSuccess;
}

cudaError_t fill(void *to, int value, Rows rows, cudaStream_t stream, bool is_async) {
    if (rows.width == 0 || rows.height == 0) return cudaSuccess;
    if (rows.width > rows.to_pitch) return record(cudaErrorInvalidValue);
    const End target(to, "destination");
    if (const cudaError_t error = target.check("cudaMemset", span(rows, rows.to_pitch), true)) return error;
    if (is_capturing(stream)) return capture([=](cudaStream_t later) { fill(to, value, rows, later, true); });
    {
        const Operation operation(stream, "cudaMemset");
        if (operation.error) return operation.error;
        const Opened for_writing(target.region, to, span(rows, rows.to_pitch));
        for (size_t row = 0; row < rows.height; ++row) {
            char *const to_row = static_cast<char *>(to) + row * rows.to_pitch;
            notify(&Observer::moved, Move{target.region, nullptr, to_row, nullptr, rows.width});
            memset(to_row, value, rows.width);
        }
    }
    return !is_async && target.region->is_for_host() ? cudaStreamSynchronize(stream) : cudaSuccess;
}

}  // namespace emu
