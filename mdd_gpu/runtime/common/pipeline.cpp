// The scheduler behind pipeline.h.
#include "pipeline.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

MDD_BEGIN_NAMESPACE
namespace {

std::atomic<int> pipelines_running{0};
std::atomic<bool> interrupted{false};

}  // namespace

// Batches are numbered from 0, and batch b has the slot b % in_flight.
struct PipelineStage {
    enum class Wait { none, in_stream, on_host };

    const char *name;
    Work work;
    std::function<void(const Item &)> body;
    Queue queue = nullptr;
    Wait wait = Wait::none;    // of what comes after it
    std::deque<Event> events;  // by slot
    long long handled = 0;     // the batches that `body` has returned from
    long long completed = 0;   // those that the host has waited for

    long long released() const { return wait == Wait::on_host ? completed : handled; }
};

struct Activity {
    Pipeline::State *pipeline;
    Item item;
};
static thread_local Activity *activity = nullptr;

struct Pipeline::State {
    using Lock = std::unique_lock<std::mutex>;

    explicit State(Context &given) : context(given) {}

    Context &context;  // which host stages, in their own threads, never use
    long long in_flight, batch;
    size_t largest_item = 1;
    std::vector<std::function<void(int, long long)>> allocators;
    std::deque<Stream> streams;
    std::deque<PipelineStage> stages;
    std::atomic<long long> end{0};  // the first item that is not to be done
    std::string error;              // of that item
    std::mutex mutex;               // for the stages' counters, and to change the two above
    std::condition_variable changed;

    bool has_batch(long long number) const { return number * batch < end; }

    bool is_ready(size_t index) const {
        const long long open = index > 0 ? stages[index - 1].released() : stages.back().released() + in_flight;
        return stages[index].handled < open && has_batch(stages[index].handled);
    }

    bool is_outstanding(const PipelineStage &stage) const {
        return stage.released() < stage.handled && has_batch(stage.completed);
    }

    bool is_finished() const {
        return std::none_of(stages.begin(), stages.end(), [&](const PipelineStage &each) { return has_batch(each.released()); });
    }

    void stop_at(long long item, const std::string &cause) {
        const Lock lock(mutex);
        if (item >= end) return;
        end = item;
        error = cause;
    }

    // Runs `work` for an item with the lock open, and turns what it throws into the end of the stream.
    template <typename Function>
    void attempt(Lock &lock, const PipelineStage &stage, Activity &own, Function work) {
        Activity *const outer = std::exchange(activity, &own);
        lock.unlock();
        const auto place = [&] { return "item " + std::to_string(own.item.number) + ", " + stage.name + ": "; };
        try {
            work();
        } catch (const std::exception &thrown) {
            stop_at(own.item.number, place() + thrown.what());
        } catch (...) {
            stop_at(own.item.number, place() + "an exception was thrown");
        }
        lock.lock();
        activity = outer;
    }

    Activity activity_for(long long number) {
        const long long first = number * batch;
        return {this, {first, std::min(batch, end - first), static_cast<int>(number % in_flight), 0, true}};
    }

    void handle(Lock &lock, size_t index) {
        PipelineStage &stage = stages[index];
        Activity own = activity_for(stage.handled);
        Item &item = own.item;
        const auto is_wanted = [&] {
            if (index == 0 && interrupted) stop_at(item.number, "interrupted before item " + std::to_string(item.number));
            return item.number < end;
        };
        attempt(lock, stage, own, [&] {
            if (stage.work == Work::host) {
                const long long count = std::exchange(item.count, 1);
                for (; item.offset < count && is_wanted(); ++item.offset, ++item.number) {
                    item.ends_batch = item.offset + 1 == count;
                    stage.body(item);
                }
            } else if (is_wanted()) {
                const InStream inside(context, stage.queue);
                if (index > 0 && stages[index - 1].wait == PipelineStage::Wait::in_stream) {
                    stages[index - 1].events[item.slot].wait_in_stream(stage.queue);
                }
                stage.body(item);
                stage.events[item.slot].record(stage.queue);
            }
        });
        ++stage.handled;
        changed.notify_all();
    }

    void complete(Lock &lock, PipelineStage &stage) {
        Activity own = activity_for(stage.completed);
        attempt(lock, stage, own, [&] { stage.events[own.item.slot].wait_on_host(); });
        ++stage.completed;
        changed.notify_all();
    }

    void work_on(size_t index) {
        for (Lock lock(mutex); has_batch(stages[index].handled);) {
            if (is_ready(index)) {
                handle(lock, index);
            } else {
                changed.wait(lock);
            }
        }
    }

    // Queues all that can be queued before it waits for anything, so that the device is never left idle.
    void schedule(bool has_threads) {
        for (Lock lock(mutex); !is_finished();) {
            size_t next = 0;
            while (next < stages.size() && ((has_threads && stages[next].work == Work::host) || !is_ready(next))) ++next;
            if (next < stages.size()) {
                handle(lock, next);
                continue;
            }
            PipelineStage *chosen = nullptr;
            bool device_is_busy = false;
            for (PipelineStage &stage : stages) {
                if (!is_outstanding(stage)) continue;
                device_is_busy = true;
                if (!has_threads || stage.events[stage.completed % in_flight].may_be_reached()) chosen = &stage;
            }
            if (chosen) {
                complete(lock, *chosen);
            } else if (device_is_busy) {
                changed.wait_for(lock, std::chrono::microseconds(20));
            } else {
                changed.wait(lock);
            }
        }
    }
};

const Item *current_item() { return activity ? &activity->item : nullptr; }

void end_stream() { activity->pipeline->stop_at(activity->item.number, ""); }

void fail_unequal(const char *ended, const char *longer) {
    throw std::runtime_error(std::string("'") + ended + "' has ended, but '" + longer +
                             "' has more items; make them equally long, or give the pipeline a count");
}

bool is_abandoned() {
    if (!activity) return false;
    const long long item = activity->item.number;
    if (interrupted) activity->pipeline->stop_at(item, "interrupted before item " + std::to_string(item));
    return item >= activity->pipeline->end;
}

bool interrupt_pipelines() { return interrupted = pipelines_running > 0; }

Pipeline::Pipeline(Context &given, long long in_flight, long long batch) : context(given), state_(new State(given)) {
    if (in_flight < 1 || in_flight > 1024) {
        throw std::invalid_argument("a pipeline has 1 to 1024 items in flight, not " + std::to_string(in_flight));
    }
    if (batch != automatic && (batch < 1 || batch > INT32_MAX)) {
        throw std::invalid_argument("a pipeline cannot have a batch of " + std::to_string(batch) + " items");
    }
    state_->in_flight = in_flight;
    state_->batch = batch;
}

Pipeline::~Pipeline() = default;

void Pipeline::add(const char *name, Work work, std::function<void(const Item &)> body) {
    PipelineStage &stage = state_->stages.emplace_back();
    stage.name = name;
    stage.work = work;
    stage.body = std::move(body);
    if (work == Work::host) return;
    stage.events.resize(state_->in_flight);
    for (const PipelineStage &other : state_->stages) {
        if (work == Work::kernels && other.work == work && other.queue) stage.queue = other.queue;
    }
    if (!stage.queue) stage.queue = state_->streams.emplace_back();
}

void Pipeline::wait_in_stream() { state_->stages.back().wait = PipelineStage::Wait::in_stream; }

void Pipeline::wait_on_host() { state_->stages.back().wait = PipelineStage::Wait::on_host; }

void Pipeline::reserve(size_t item_bytes, std::function<void(int, long long)> allocate) {
    state_->largest_item = std::max(state_->largest_item, item_bytes);
    state_->allocators.push_back(std::move(allocate));
}

void Pipeline::run(long long count) {
    State &state = *state_;
    if (state.batch == automatic) state.batch = std::max<long long>((256 << 10) / state.largest_item, 1);
    state.batch = std::clamp(count, 1LL, state.batch);
    state.end = count;
    for (const auto &allocate : state.allocators) allocate(static_cast<int>(state.in_flight), state.batch);
    context.wait();

    const char *const threads = std::getenv("MDD_PIPELINE_THREADS");
    const bool has_threads = !threads || std::strcmp(threads, "0") != 0;
    std::vector<std::thread> workers;
    ++pipelines_running;
    try {
        for (size_t index = 0; has_threads && index < state.stages.size(); ++index) {
            if (state.stages[index].work == Work::host) workers.emplace_back(&State::work_on, &state, index);
        }
        state.schedule(has_threads);
    } catch (const std::exception &thrown) {  // a thread could not be started
        state.stop_at(0, thrown.what());
        state.changed.notify_all();
    }
    for (std::thread &worker : workers) worker.join();
    state.streams.clear();  // waits for work on items beyond the end
    if (--pipelines_running == 0 && interrupted.exchange(false) && state.error.empty()) state.error = "interrupted";
    if (!state.error.empty()) throw std::runtime_error(state.error);
}

MDD_END_NAMESPACE
