// Times each launch and copy of a generated program with events. `run --profile` on a GPU includes it first,
// and puts a Timer before each launch.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "../../emulator/runtime/report.h"

namespace mdd_timing {

struct Total {
    unsigned long long calls = 0, bytes = 0;
    double milliseconds = 0;
};

struct Totals : std::map<std::tuple<std::string, std::string, emu::Trace>, Total> {
    ~Totals() {
        for (const auto &[key, total] : *this) {
            const auto &[kernel, direction, here] = key;
            emu::Record("timing").add("kernel", kernel).add("direction", direction).add("here", here)
                .add("calls", total.calls).add("bytes", total.bytes)
                .add("nanoseconds", static_cast<unsigned long long>(total.milliseconds * 1e6)).write();
        }
    }
};
inline Totals totals;
inline std::mutex totals_mutex;

// A launch or copy.
struct Step {
    Total *total;
    size_t bytes;
};

// CUDA forbids waiting for a stream that is being captured, so the steps of a graph are only noted then.
// A generated program replays a graph in the thread that captured it, before it captures another.
inline thread_local bool is_capturing = false;
inline thread_local std::vector<Step> captured;

inline void begin_capture() {
    is_capturing = true;
    captured.clear();
}

// Adds one run of these steps. They share the time in the ratio of their averages so far; each step of a
// graph has run by itself before.
inline void account(const std::vector<Step> &steps, double milliseconds) {
    const std::lock_guard<std::mutex> lock(totals_mutex);
    std::vector<double> averages;
    double sum = 0;
    for (const Step &step : steps) {
        averages.push_back(step.total->calls ? step.total->milliseconds / step.total->calls : 0);
        sum += averages.back();
    }
    for (size_t n = 0; n < steps.size(); ++n) {
        ++steps[n].total->calls;
        steps[n].total->bytes += steps[n].bytes;
        steps[n].total->milliseconds += milliseconds * (sum > 0 ? averages[n] / sum : 1.0 / steps.size());
    }
}

inline Total *total_for(const char *kernel, const char *direction, const emu::Trace &here) {
    const std::lock_guard<std::mutex> lock(totals_mutex);
    return &totals[{kernel, direction, here}];
}

// Times the rest of the expression that it is in.
class Timer {
public:
    Timer(const char *kernel, cudaStream_t stream) : Timer(Step{total_for(kernel, "", {}), 0}, stream) {}
    Timer(cudaMemcpyKind kind, size_t bytes, cudaStream_t stream)
        : Timer(Step{total_for("", kind == cudaMemcpyDeviceToHost ? "to the host" : "to the device", emu::trace_here()), bytes}, stream) {}

    Timer(std::vector<Step> steps, cudaStream_t stream) : steps_(std::move(steps)), stream_(stream) {
        if (is_capturing) return;
        cudaEventCreate(&start_);
        cudaEventCreate(&end_);
        cudaEventRecord(start_, stream_);
    }

    ~Timer() {
        if (is_capturing) {
            captured.insert(captured.end(), steps_.begin(), steps_.end());
            return;
        }
        float milliseconds = 0;
        cudaEventRecord(end_, stream_);
        cudaEventSynchronize(end_);
        cudaEventElapsedTime(&milliseconds, start_, end_);
        cudaEventDestroy(start_);
        cudaEventDestroy(end_);
        account(steps_, milliseconds);
    }

private:
    Timer(Step step, cudaStream_t stream) : Timer(std::vector<Step>{step}, stream) {}

    std::vector<Step> steps_;
    cudaStream_t stream_;
    cudaEvent_t start_ = nullptr, end_ = nullptr;
};

}  // namespace mdd_timing

#define cudaMemcpyAsync(to, from, bytes, kind, stream) \
    (::mdd_timing::Timer(kind, bytes, stream), cudaMemcpyAsync(to, from, bytes, kind, stream))
#define cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream) \
    (::mdd_timing::Timer(kind, bytes, stream), cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream))
#define cudaStreamBeginCapture(stream, mode) (::mdd_timing::begin_capture(), cudaStreamBeginCapture(stream, mode))
#define cudaStreamEndCapture(stream, graph) (::mdd_timing::is_capturing = false, cudaStreamEndCapture(stream, graph))
#define cudaGraphLaunch(graph, stream) (::mdd_timing::Timer(::mdd_timing::captured, stream), cudaGraphLaunch(graph, stream))
