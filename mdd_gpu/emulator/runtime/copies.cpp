// Copies and fills. What each waits for follows "API synchronization behavior" in NVIDIA's runtime manual.
#include "apart.h"
#include "capture.h"
#include "contexts.h"
#include "device.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "streams.h"
#include "threads.h"

namespace emu {
namespace {

// Of the variables that the arguments of the next copy name.
struct Extent {
    const volatile void *address;
    size_t bytes;
};
__thread Extent extents[2];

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
    // Of memory that only a device has.
    Context &context() const { return region->context ? *region->context : primary_context(0); }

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

// Of a row, where those of all planes are counted through.
size_t target_offset(const Rows &rows, size_t row) { return row / rows.height * rows.to_slice + row % rows.height * rows.to_pitch; }
size_t source_offset(const Rows &rows, size_t row) { return row / rows.height * rows.from_slice + row % rows.height * rows.from_pitch; }
size_t row_count(const Rows &rows) { return rows.height * rows.depth; }
size_t target_span(const Rows &rows) { return target_offset(rows, row_count(rows) - 1) + rows.width; }
size_t source_span(const Rows &rows) { return source_offset(rows, row_count(rows) - 1) + rows.width; }

void count(const End &target, const End &source, size_t bytes) {
    if (target.is_device() == source.is_device()) {
        if (target.is_device()) counters.bytes_within_device += bytes;
        return notify(&Observer::transferred, target.is_device() ? "within the device" : "within the host", bytes);
    }
    (target.is_device() ? counters.bytes_to_device : counters.bytes_to_host) += bytes;
    notify(&Observer::transferred, target.is_device() ? "to the device" : "to the host", bytes);
}

struct Copy {
    void *to;
    const void *from;
    Rows rows;
    cudaMemcpyKind kind;
    const void *symbol;

    End target() const { return End(to, "destination", to == symbol); }
    End source() const { return End(from, "source", from == symbol); }

    cudaError_t check() const {
        const bool inferred = kind == cudaMemcpyDefault, within = kind == cudaMemcpyDeviceToDevice;
        const bool to_device = inferred ? target().is_device() : within || kind == cudaMemcpyHostToDevice;
        const bool from_device = inferred ? source().is_device() : within || kind == cudaMemcpyDeviceToHost;
        if (const cudaError_t error = target().check("a copy", target_span(rows), to_device)) return error;
        return source().check("a copy", source_span(rows), from_device);
    }

    void run(Stream &stream, const char *what = "a copy") const {
        const End written = target(), read = source();
        const Operation operation(stream, what);
        const Opened for_writing(written.region, to, target_span(rows));
        const Opened for_reading(read.region, from, source_span(rows));
        for (size_t row = 0; row < row_count(rows); ++row) {
            char *const to_row = static_cast<char *>(to) + target_offset(rows, row);
            const char *const from_row = static_cast<const char *>(from) + source_offset(rows, row);
            notify(&Observer::moved, Move{written.region, read.region, to_row, from_row, rows.width});
            memmove(to_row, from_row, rows.width);
        }
        count(written, read, rows.width * row_count(rows));
    }
};

// It comes after all earlier work of the devices that take part, and before all later.
void run_between_devices(const Copy &copy, Stream &stream) {
    const auto contexts = {&stream.context, &copy.target().context(), &copy.source().context()};
    for (const Context *const context : contexts) stream.clock.join(work_of(*context));
    copy.run(stream);
    for (Context *const context : contexts) context->copied.join(stream.clock);
}

struct Fill {
    void *to;
    unsigned value;
    size_t value_bytes;
    Rows rows;

    cudaError_t check() const { return End(to, "destination").check("cudaMemset", target_span(rows), true); }

    void run(Stream &stream) const {
        Region *const region = region_at(to);
        const Operation operation(stream, "cudaMemset");
        const Opened for_writing(region, to, target_span(rows));
        for (size_t row = 0; row < row_count(rows); ++row) {
            char *const to_row = static_cast<char *>(to) + target_offset(rows, row);
            notify(&Observer::moved, Move{region, nullptr, to_row, nullptr, rows.width});
            if (value_bytes == 1) {
                memset(to_row, value, rows.width);
            } else {
                for (size_t byte = 0; byte < rows.width; ++byte) to_row[byte] = value >> 8 * (byte & (value_bytes - 1));
            }
        }
    }
};

// Each replay checks again, because the memory may have been freed.
template <typename Transfer>
cudaError_t capture(Stream &stream, const Transfer &transfer) {
    return add_node(stream, [=](Stream &later) {
        if (transfer.check() == cudaSuccess) transfer.run(later);
    });
}

}  // namespace

void note_extent(const volatile void *address, size_t bytes) {
    extents[1] = extents[0];
    extents[0] = {address, bytes};
}

cudaError_t copy(void *to, const void *from, Rows rows, cudaMemcpyKind kind, cudaStream_t handle, bool is_async,
                 const void *symbol) {
    const Call call;
    struct Forget {
        ~Forget() { extents[0] = extents[1] = {}; }
    } on_return;
    if (unsigned(kind) > cudaMemcpyDefault) return record(cudaErrorInvalidMemcpyDirection);
    if (rows.width == 0 || row_count(rows) == 0) return cudaSuccess;
    if (rows.width > rows.to_pitch || rows.width > rows.from_pitch) return record(cudaErrorInvalidPitchValue);
    const Copy copy{to, from, rows, kind, symbol};
    if (const cudaError_t error = copy.check()) return error;
    Stream *stream;
    if (const cudaError_t error = open_stream(handle, stream)) return error;
    if (stream->capture) return capture(*stream, copy);

    const End target = copy.target(), source = copy.source();
    const bool is_within = target.is_device_only() && source.is_device_only();
    if (!is_async && source.is_pageable() && target.is_device_only()) {
        wait_for(catch_up(*stream));
        copy.run(*stream, "a copy from pageable memory, which can return before the data arrives,");
    } else if (!is_async && is_within && &target.context() != &source.context()) {
        run_between_devices(copy, *stream);
    } else {
        copy.run(*stream);
        const bool waits = is_async ? target.is_pageable() || (!target.is_device() && !source.is_device()) : !is_within;
        if (waits) wait_for(stream->clock);
    }
    return cudaSuccess;
}

cudaError_t copy_between(void *to, int to_device, const void *from, int from_device, size_t bytes, cudaStream_t stream, bool is_async) {
    if (!is_device(to_device) || !is_device(from_device)) return record(cudaErrorInvalidDevice);
    return copy(to, from, {bytes}, cudaMemcpyDeviceToDevice, stream, is_async);
}

cudaError_t deliver(void *to, const void *result, size_t bytes, cudaStream_t handle, const char *name) {
    const Call call;
    if (bytes == 0) return cudaSuccess;
    const End target(to, "destination");
    if (const cudaError_t error = target.check(name, bytes, true)) return error;
    Stream *stream;
    if (const cudaError_t error = open_stream(handle, stream)) return error;
    if (stream->capture) lacks(text("captures of %s", name).c_str());
    const Operation operation(*stream, name);
    const Opened for_writing(target.region, to, bytes);
    notify(&Observer::moved, Move{target.region, nullptr, static_cast<char *>(to), nullptr, bytes});
    memcpy(to, result, bytes);
    return cudaSuccess;
}

cudaError_t fill(void *to, unsigned value, Rows rows, cudaStream_t handle, bool is_async, size_t value_bytes) {
    const Call call;
    if (rows.width == 0 || row_count(rows) == 0) return cudaSuccess;
    if (rows.width > rows.to_pitch || reinterpret_cast<uintptr_t>(to) % value_bytes) return record(cudaErrorInvalidValue);
    const Fill fill{to, value, value_bytes, rows};
    if (const cudaError_t error = fill.check()) return error;
    Stream *stream;
    if (const cudaError_t error = open_stream(handle, stream)) return error;
    if (stream->capture) return capture(*stream, fill);
    fill.run(*stream);
    return !is_async && region_at(to)->is_for_host() ? wait_for(stream->clock) : cudaSuccess;
}

}  // namespace emu
