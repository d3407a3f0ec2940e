// All that routines and launchers need besides their arguments.
#pragma once

#include <memory>
#include <string>

#include "events.h"
#include "pool.h"

MDD_BEGIN_NAMESPACE

// How long a context keeps memory that no buffer uses.
enum class Keep {
    always,    // so that a second call allocates nothing
    in_loops,  // for a context that serves one call
};

// One thread at a time may use a context. Two contexts share nothing.
class Context {
public:
    explicit Context(Queue chosen = nullptr, Keep keep = Keep::always)
        : stream(chosen), pool(statistics, keep == Keep::always) {}

    // Returns when the work in the stream is done.
    void wait() const { synchronize(stream); }

    // These two queue a copy, and do not wait. `offset` counts bytes.
    void start_upload(const char *buffer, Handle to, size_t offset, const void *host, size_t bytes) {
        if (bytes == 0) return;
        copy_to_device(stream, buffer, to, offset, host, bytes);
        if (has_own_memory) statistics.bytes_to_device += bytes;
    }

    void start_download(const char *buffer, void *host, Handle from, size_t offset, size_t bytes) {
        if (bytes == 0) return;
        copy_to_host(stream, buffer, host, from, offset, bytes);
        if (has_own_memory) statistics.bytes_to_host += bytes;
    }

    // For steps that do not depend on each other. Each is made on first use, and kept.
    Queue side_stream(size_t number) { return made(side_streams_, number); }
    Event &event(size_t number) { return made(events_, number); }

    // A library's handle or plan, made of `arguments` when `key` is new. A key is for one type only.
    // Of more than 64, the one that has lain unused the longest goes, unless a recorded graph may need it.
    template <typename T, typename... Arguments>
    T &kept(const std::string &key, Arguments &&...arguments) {
        const auto found = std::find_if(kept_.begin(), kept_.end(), [&](const Kept &old) { return old.key == key; });
        if (found != kept_.end()) {
            std::rotate(found, found + 1, kept_.end());
        } else {
            if (kept_.size() >= 64 && !pool.is_holding()) {
                wait();
                kept_.erase(kept_.begin());
            }
            kept_.push_back({key, std::make_shared<T>(std::forward<Arguments>(arguments)...)});
        }
        return *static_cast<T *>(kept_.back().object.get());
    }

    Queue stream;  // that copies and launches go to; null for the device's default
    Statistics statistics;
    Pool pool;

private:
    template <typename T>
    static T &made(std::vector<std::unique_ptr<T>> &all, size_t number) {
        while (all.size() <= number) all.push_back(std::make_unique<T>());
        return *all[number];
    }

    struct Kept {
        std::string key;
        std::shared_ptr<void> object;
    };

    std::vector<std::unique_ptr<Stream>> side_streams_;
    std::vector<std::unique_ptr<Event>> events_;
    std::vector<Kept> kept_;  // the last that was used is the last
};

MDD_END_NAMESPACE
