// Errors, the device's properties, and what happens when the program ends.
#include "device.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>

#include "crash.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "scheduler.h"

namespace emu {

Counters counters;
std::string &printed = *new std::string;

namespace {

cudaError_t last_error = cudaSuccess;
thread_local bool has_started_program = false;

struct Lifetime {
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    Lifetime() {
        has_started_program = true;
        last_words = [] {
            const std::string thread = describe_thread();
            flush_printed();
            notify(&Observer::program_ends);
            return thread;
        };
    }

    ~Lifetime() {
        flush_printed();
        notify(&Observer::program_ends);
        if (!getenv("MDD_REPORT")) return;
        Record("totals")
            .add("launches", counters.launches)
            .add("bytes_to_device", counters.bytes_to_device)
            .add("bytes_to_host", counters.bytes_to_host)
            .add("device_allocations", counters.device_allocations)
            .add("device_bytes_peak", counters.device_bytes_peak)
            .add("timings", counters.timings)
            .add("nanoseconds", std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count())
            .write();
    }
} lifetime;

}  // namespace

cudaError_t record(cudaError_t error) { return last_error = error; }

cudaError_t refuse(cudaError_t error, const char *code, const std::string &message) {
    notify(&Observer::misused, code, message);
    return record(error);
}

bool is_main_thread() { return has_started_program; }

void require_host() {
    if (!is_main_thread()) report_and_exit("unsupported", "the emulator takes CUDA calls from the main thread only");
    if (on_device()) report_and_exit("unsupported", "the emulator has no launches or runtime calls in a kernel");
}

int print(const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const int length = std::max(vsnprintf(nullptr, 0, format, arguments), 0);
    printed.resize(printed.size() + length);
    vsnprintf(printed.data() + printed.size() - length, length + 1, format, again);
    va_end(again);
    va_end(arguments);
    if (!on_device() || printed.size() > 1 << 20) is_trial ? printed.clear() : flush_printed();
    return length;
}

void flush_printed() {
    fwrite(printed.data(), 1, printed.size(), stdout);
    printed.clear();
}

int resident_blocks(int threads, size_t shared_bytes) {
    if (threads < 1 || threads > 1024) return 0;
    const int warps = (threads + warpSize - 1) / warpSize;
    return std::min({32, 64 / warps, int((228 << 10) / (shared_bytes + 1024))});
}

}  // namespace emu

const char *cudaGetErrorString(cudaError_t error) {
#define EMU_CASE(name, number, text) if (error == name) return text;
    EMU_ERRORS(EMU_CASE)
#undef EMU_CASE
    return "unrecognized error code";
}

const char *cudaGetErrorName(cudaError_t error) {
#define EMU_CASE(name, number, text) if (error == name) return #name;
    EMU_ERRORS(EMU_CASE)
#undef EMU_CASE
    return "unrecognized error code";
}

cudaError_t cudaPeekAtLastError() { return emu::last_error; }

cudaError_t cudaGetLastError() {
    const cudaError_t error = emu::last_error;
    emu::last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    if (device != 0) return emu::record(cudaErrorInvalidDevice);
    *properties = {};
    strcpy(properties->name, "mdd-gpu emulator");
    properties->totalGlobalMem = emu::capacity();
#define EMU_SET(name, number, property, value) properties->property = value;
    EMU_ATTRIBUTES(EMU_SET)
#undef EMU_SET
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *result, cudaDeviceAttr attribute, int device) {
    if (device != 0) return emu::record(cudaErrorInvalidDevice);
#define EMU_CASE(name, number, property, value) if (attribute == number) return *result = value, cudaSuccess;
    EMU_ATTRIBUTES(EMU_CASE)
#undef EMU_CASE
    return emu::record(cudaErrorInvalidValue);
}

cudaError_t cudaDeviceReset() {
    cudaDeviceSynchronize();
    emu::free_everything();
    return emu::record(cudaSuccess);
}
