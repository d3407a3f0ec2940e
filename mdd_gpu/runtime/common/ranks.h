// A context that is one of several, and the messages between them.
//
// All communication is one operation: each rank gets the rows that it holds under one split from those who own
// them under another. With the same split on both sides that fills the halos; with others it gathers, scatters
// or copies to all. Each rank works out every message by itself, so none is spent on agreeing.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstring>
#include <optional>

#include "buffers.h"
#include "device_copy.h"
#include "parts.h"

MDD_BEGIN_NAMESPACE

// A rank's rows of an array, on the host or on the device.
struct LocalRows {
    template <typename T>
    LocalRows(const T *array) : host(reinterpret_cast<char *>(const_cast<T *>(array))) {}
    template <typename T>
    LocalRows(const HostBuffer<T> &array) : LocalRows(static_cast<const T *>(array)) {}
    template <typename T>
    LocalRows(const View<T> &array) : name(array.name()), is_on_device(has_own_memory), device(array.handle()) {
        if (!is_on_device) host = static_cast<char *>(static_cast<void *>(device));
    }

    const char *name = "";
    bool is_on_device = false;
    Handle device = nullptr;
    char *host = nullptr;
};

// All ranks of the communicator make it together, call the same routines with it, and destroy it before MPI ends.
class Ranks : public Context {
public:
    explicit Ranks(MPI_Comm given, Queue chosen = nullptr, Keep keep = Keep::always) : Context(chosen, keep) {
        require(MPI_Comm_dup(given, &communicator));  // so that our messages never meet the caller's
        require(MPI_Comm_rank(communicator, &rank));
        require(MPI_Comm_size(communicator, &size));
    }

    Ranks(const Ranks &) = delete;

    // Freeing is collective, and a rank that has failed is alone.
    ~Ranks() {
        if (std::uncaught_exceptions() == exceptions_) MPI_Comm_free(&communicator);
    }

    Part part(const Split &split) const { return part_of(split, rank, size); }

    // Gives `target` all the rows that it holds. `row` is the shape of one.
    template <typename T>
    void move(LocalRows source, const Split &from, LocalRows target, const Split &to, Extents row) {
        const size_t row_bytes = byte_count<T>("a row", row);
        if (row_bytes == 0 || to.rows <= 0) return;
        const bool is_small = static_cast<size_t>(to.rows) <= INT_MAX / row_bytes;
        if (size > 1 && to.kind == Split::Kind::copies && from.kind != Split::Kind::copies && is_small) {
            copy_to_all(source, from, target, row_bytes);
        } else {
            send_in_pairs(source, from, target, to, row_bytes);
        }
    }

    template <typename T>
    void exchange_halos(LocalRows array, const Split &split, Extents row) {
        move<T>(array, split, array, split, row);
    }

    MPI_Comm communicator = MPI_COMM_NULL;
    int rank = 0;
    int size = 1;
    unsigned long long messages = 0;  // that this rank has sent
    unsigned long long bytes_between_ranks = 0;
    size_t longest_message = size_t{1} << 30;  // in bytes, as MPI counts in `int`. All ranks have the same

private:
    // Rows that lie together in both arrays. All but `peer` are in bytes.
    struct Run {
        int peer;
        size_t from, to, bytes;
    };

    static void require(int status) {
        if (status == MPI_SUCCESS) return;
        char text[MPI_MAX_ERROR_STRING];
        int length = 0;
        MPI_Error_string(status, text, &length);
        throw std::runtime_error("MPI failed: " + std::string(text, length));
    }

    // What `owner` has of the rows that `holder` holds. Periodic halos can go round the array several times.
    static void add_runs(std::vector<Run> &runs, int peer, const Part &owner, const Part &holder, long long rows,
                         size_t row_bytes) {
        for (long long start = -holder.origin; start < holder.held; start += rows) {  // where the row 0 is
            const long long begin = std::max(start + owner.first, 0LL);
            const long long end = std::min(start + owner.first + owner.count, holder.held);
            const long long from = begin - start - owner.first + owner.before;
            if (begin < end) runs.push_back({peer, from * row_bytes, begin * row_bytes, (end - begin) * row_bytes});
        }
    }

    void send_in_pairs(LocalRows source, const Split &from, LocalRows target, const Split &to, size_t row_bytes) {
        std::vector<Run> kept, sent, received;
        const Part owned = part(from), held = part(to);
        add_runs(kept, rank, owned, held, to.rows, row_bytes);
        for (int peer = 0; peer < size && from.kind != Split::Kind::copies; ++peer) {
            if (peer == rank) continue;
            add_runs(sent, peer, owned, part_of(to, peer, size), to.rows, row_bytes);
            add_runs(received, peer, part_of(from, peer, size), held, to.rows, row_bytes);
        }

        const size_t outgoing = source.is_on_device ? bytes_of(sent) : 0;
        const size_t incoming = target.is_on_device ? bytes_of(received) : 0;
        char *const outbox = staging(outgoing + incoming), *const inbox = outbox + outgoing;
        std::vector<MPI_Request> requests;
        char *next = inbox;
        for (const Run &run : received) {
            start_receiving(requests, target.is_on_device ? take(next, run) : target.host + run.to, run);
        }
        if (outgoing > 0) {
            next = outbox;
            for (const Run &run : sent) start_download(source.name, take(next, run), source.device, run.from, run.bytes);
            wait();
        }
        next = outbox;
        for (const Run &run : sent) {
            start_sending(requests, source.is_on_device ? take(next, run) : source.host + run.from, run);
        }
        for (const Run &run : kept) copy_locally(source, target, run);  // while the messages are under way
        require(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
        if (incoming > 0) {
            next = inbox;
            for (const Run &run : received) start_upload(target.name, target.device, run.to, take(next, run), run.bytes);
            wait();
        }
    }

    // MPI does this in about log(size) rounds. It is counted as a message from each owner to each other rank.
    void copy_to_all(LocalRows source, const Split &from, LocalRows target, size_t row_bytes) {
        std::vector<int> counts(size), starts(size);
        for (int peer = 0; peer < size; ++peer) {
            const Part owned = part_of(from, peer, size);
            counts[peer] = static_cast<int>(owned.count * row_bytes);
            starts[peer] = static_cast<int>(owned.first * row_bytes);
        }
        const size_t bytes = from.rows * row_bytes, own = counts[rank];
        char *const whole = target.is_on_device ? staging(bytes) : target.host;
        if (own > 0) {
            copy_locally(source, whole, {rank, part(from).before * row_bytes, static_cast<size_t>(starts[rank]), own});
            messages += size - 1;
            bytes_between_ranks += own * (size - 1);
        }
        require(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, whole, counts.data(), starts.data(), MPI_BYTE, communicator));
        if (target.is_on_device) copy_locally(whole, target, {rank, 0, 0, bytes});
    }

    void copy_locally(LocalRows source, LocalRows target, const Run &run) {
        if (source.is_on_device && target.is_on_device) {
            if (source.device == target.device && run.from == run.to) return;
            copy_within_device(stream, target.device, run.to, source.device, run.from, run.bytes);
        } else if (source.is_on_device) {
            start_download(source.name, target.host + run.to, source.device, run.from, run.bytes);
            wait();
        } else if (target.is_on_device) {
            start_upload(target.name, target.device, run.to, source.host + run.from, run.bytes);
            wait();
        } else if (target.host + run.to != source.host + run.from) {
            std::memcpy(target.host + run.to, source.host + run.from, run.bytes);
        }
    }

    void start_sending(std::vector<MPI_Request> &requests, const char *data, const Run &run) {
        for (size_t done = 0; done < run.bytes; done += longest_message) {
            const int bytes = static_cast<int>(std::min(run.bytes - done, longest_message));
            require(MPI_Isend(data + done, bytes, MPI_BYTE, run.peer, 0, communicator, &requests.emplace_back()));
            ++messages;
            bytes_between_ranks += bytes;
        }
    }

    void start_receiving(std::vector<MPI_Request> &requests, char *data, const Run &run) {
        for (size_t done = 0; done < run.bytes; done += longest_message) {
            const int bytes = static_cast<int>(std::min(run.bytes - done, longest_message));
            require(MPI_Irecv(data + done, bytes, MPI_BYTE, run.peer, 0, communicator, &requests.emplace_back()));
        }
    }

    static size_t bytes_of(const std::vector<Run> &runs) {
        size_t bytes = 0;
        for (const Run &run : runs) bytes += run.bytes;
        return bytes;
    }

    static char *take(char *&next, const Run &run) { return std::exchange(next, next + run.bytes); }

    // The pinned memory that rows on the device go through. It is idle between moves.
    char *staging(size_t bytes) {
        if (bytes == 0) return nullptr;
        if (!staging_ || staging_->bytes() < bytes) {
            staging_.emplace("messages", Shape{static_cast<long long>(bytes)}, Memory::pinned);
        }
        return *staging_;
    }

    std::optional<HostBuffer<char>> staging_;
    const int exceptions_ = std::uncaught_exceptions();
};

MDD_END_NAMESPACE
