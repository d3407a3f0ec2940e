
// Records when each step of a traced run starts and ends, without making anything wait.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

namespace mdd {
namespace tracing {

inline double microseconds() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A point in time on the host, or in a stream.
struct Mark {
    std::atomic<double> time{-1};
#if defined(MDD_TRACE_CUDA)
    cudaEvent_t event = nullptr;

    void queue(Queue stream) {
        if (!origin().event) {
            cudaEventCreate(&origin().event);
            cudaEventRecord(origin().event, stream);
            cudaEventSynchronize(origin().event);
            origin().time = microseconds();
        }
        cudaEventCreate(&event);
        cudaEventRecord(event, stream);
    }

    double read() const {
        float milliseconds = 0;
        if (!event || cudaEventSynchronize(event) || cudaEventElapsedTime(&milliseconds, origin().event, event)) return time;
        return origin().time + 1000.0 * milliseconds;
    }

    static Mark &origin() {
        static Mark only;
        return only;
    }
#elif defined(MDD_TRACE_OPENCL)
    void queue(Queue stream) {
        cl_event event;
        if (clEnqueueMarkerWithWaitList(or_default(stream), 0, nullptr, &event) != CL_SUCCESS) return;
        clSetEventCallback(event, CL_COMPLETE, [](cl_event, cl_int, void *mark) { static_cast<Mark *>(mark)->time = microseconds(); }, this);
        clFlush(or_default(stream));
        clReleaseEvent(event);
    }

    double read() const { return time; }
#else
    void queue(Queue) {}
    double read() const { return time; }
#endif

    void take(bool is_queued, Queue stream) { is_queued ? queue(stream) : void(time = microseconds()); }
};

struct Span {
    bool is_queued;
    Queue stream = nullptr;
    size_t lane;
    long long item = -1;
    const char *label = nullptr, *key = nullptr;
    Mark start, end;
};

struct Log {
    std::mutex mutex;
    std::deque<Span> &spans = *new std::deque<Span>;  // never freed: a driver may still call back

    ~Log() {
        FILE *const file = std::fopen(std::getenv("MDD_REPORT"), "a");
        for (const Span &span : spans) {
            const double start = span.start.read(), end = span.end.read();
            if (!file || !span.label || start < 0 || end < 0) continue;
            std::fprintf(file, "{\"kind\": \"span\", \"is_queued\": %d, \"lane\": %zu, \"item\": %lld, \"label\": \"%s\", "
                         "\"key\": \"%s\", \"start\": %.3f, \"length\": %.3f}\n", span.is_queued, span.lane, span.item,
                         span.label, span.key, start, std::max(end - start, 0.0));
        }
        if (file) std::fclose(file);
    }
};

inline thread_local Span *open = nullptr;

}  // namespace tracing

inline void trace_begin(const Context &context, bool is_queued) {
    static tracing::Log log;
    {
        const std::lock_guard<std::mutex> lock(log.mutex);
        tracing::open = log.spans.size() < 100000 ? &log.spans.emplace_back() : nullptr;
    }
    if (!tracing::open) return;
    tracing::open->is_queued = is_queued;
    if (is_queued) tracing::open->stream = context.stream;
    tracing::open->lane = std::hash<std::thread::id>()(std::this_thread::get_id());
#if defined(MDD_TRACE_CUDA) || defined(MDD_TRACE_OPENCL)
    if (is_queued) tracing::open->lane = reinterpret_cast<size_t>(context.stream);
#endif
#ifdef MDD_TRACE_ITEMS
    if (current_item()) tracing::open->item = current_item()->number;
#endif
    tracing::open->start.take(is_queued, tracing::open->stream);
}

inline void trace_end(const char *label, const char *key) {
    if (!tracing::open) return;
    tracing::open->end.take(tracing::open->is_queued, tracing::open->stream);
    tracing::open->label = label;
    tracing::open->key = key;
}

}  // namespace mdd
