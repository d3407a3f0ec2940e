// Errors, the device's properties, and what happens when the program ends.
#include "device.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <utility>

#include "contexts.h"
#include "crash.h"
#include "faults.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "scheduler.h"
#include "threads.h"

namespace emu {

Counters counters;
std::string &printed = *new std::string;

namespace {

const std::pair<const char *, const unsigned long long &> totals[] = {
    {"launches", counters.launches},
    {"bytes_to_device", counters.bytes_to_device},
    {"bytes_to_host", counters.bytes_to_host},
    {"bytes_within_device", counters.bytes_within_device},
    {"device_allocations", counters.device_allocations},
    {"device_bytes", counters.device_bytes},
    {"device_bytes_peak", counters.device_bytes_peak},
    {"waits", counters.waits},
    {"helped_blocks", counters.helped_blocks},
    {"timings", counters.timings},
};

struct Lifetime {
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    Lifetime() {
        before_report = [] { take_turn(); };
        last_words = [] {
            const std::string thread = describe_thread();
            if (!stop_other_threads()) return thread;
            flush_printed();
            notify(&Observer::program_ends);
            return thread;
        };
    }

    ~Lifetime() {
        const Lock lock;
        flush_printed();
        if (sticky_error) return;  // its report has said all
        notify(&Observer::program_ends);
        if (!reports_totals()) return;
        Record line("totals");
        for (const auto &[name, total] : totals) line.add(name, total);
        line.add("nanoseconds", std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()).write();
    }
} lifetime;

}  // namespace

bool reports_totals() {
#ifdef EMU_LIBRARY
    return false;
#else
    return report_file();
#endif
}

cudaError_t record(cudaError_t error) { return this_thread().last_error = error; }

cudaError_t refuse(cudaError_t error, const char *code, const std::string &message) {
    notify(&Observer::misused, code, message);
    return record(error);
}

int print(const char *format, ...) {
    take_turn();
    const Lock lock;  // the caller may be a __host__ __device__ function on the host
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

cudaError_t cudaPeekAtLastError() { return emu::this_thread().last_error; }

cudaError_t cudaGetLastError() { return std::exchange(emu::this_thread().last_error, cudaSuccess); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    if (!emu::is_device(device)) return emu::record(cudaErrorInvalidDevice);
    *properties = {};
    strcpy(properties->name, "mdd-gpu emulator");
    properties->totalGlobalMem = emu::capacity();
#define EMU_SET(name, number, property, value) properties->property = value;
    EMU_ATTRIBUTES(EMU_SET)
#undef EMU_SET
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *result, cudaDeviceAttr attribute, int device) {
    if (!emu::is_device(device)) return emu::record(cudaErrorInvalidDevice);
#define EMU_CASE(name, number, property, value) if (attribute == number) return *result = value, cudaSuccess;
    EMU_ATTRIBUTES(EMU_CASE)
#undef EMU_CASE
    return emu::record(cudaErrorInvalidValue);
}

unsigned long long mdd_emulator_total(const char *wanted) {
    const emu::Lock lock;
    for (const auto &[name, total] : emu::totals) {
        if (strcmp(name, wanted) == 0) return total;
    }
    emu::report_and_exit("bad-input", emu::text("the emulator has no total named '%s'", wanted));
}
