// A context that is one of several, and the messages between them.
//
// All communication is one operation, the Move. It gathers, scatters, copies to all, or fills a rim.
// On a device, the messages take a stream of their own, so that they travel while kernels run:
//
//     the context's stream     pack | the stencil, on the rank's part       | unpack | the stencil, on the rims
//     the messages' stream          | download |               | upload |
//     the host                                 | send, receive |
//
// An MPI that can reach the device's memory needs no download and no upload.
#pragma once

#include <mpi.h>

#include <climits>
#include <list>
#include <optional>

#include "device_messages.h"
#include "routes.h"

MDD_BEGIN_NAMESPACE

// All ranks of the communicator make it together, call the same routines with it, and destroy it before MPI ends.
class Ranks : public Context {
public:
    explicit Ranks(MPI_Comm given, Queue chosen = nullptr, Keep keep = Keep::always) : Context(chosen, keep) {
        require(MPI_Comm_dup(given, &communicator));  // so that our messages never meet the caller's
        require(MPI_Comm_rank(communicator, &rank));
        require(MPI_Comm_size(communicator, &size));
    }

    Ranks(const Ranks &) = delete;

    // Freeing is collective, and a rank that has failed is alone. Its messages may still need their memory.
    ~Ranks() {
        if (std::uncaught_exceptions() == exceptions_) MPI_Comm_free(&communicator);
        if (!requests_.empty()) static_cast<void>(host_mailbox_.release());
    }

    Part part(const Split &split) const { return part_of(split, rank, size); }

    void move(const Move &what) {
        const Split &from = what.from->split;
        const size_t bytes = byte_count<char>(what.source.name, what.shape) * what.source.element_bytes;
        const bool is_to_all = what.to->split.kind == Split::Kind::copies && from.kind != Split::Kind::copies;
        if (is_to_all && from.extents.size() == 1 && size > 1 && bytes > 0 && bytes <= INT_MAX) {
            copy_to_all(what, bytes);
        } else {
            start({what}, false);
            finish_moves();
        }
    }

    // The sources may change at once. The targets are not to be touched before `finish_moves`.
    template <typename... Moves>
    void start_moves(const Moves &...moves) {
        start({moves...}, true);
    }

    void finish_moves() {
        if (routes_.front().all_bytes == 0) return;
        if (is_on_device()) {
            hand_over_from_device();
            post();
        }
        require(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
        requests_.clear();
        if (is_staged()) upload_received();
        for (const Parcel &parcel : routes_.front().received) {
            for_packed(parcel, [&](const Lot &piece, const Corner &packed) {
                copy(moves_[piece.move].target, piece.to, mailbox(), packed, piece.box);
            });
        }
    }

    // Only the cells that this rank owns, so it sends nothing.
    void copy_own(const Move &what) {
        for (const Overlap &own : what.overlaps_of(*what.from, *what.to))
            copy(what.target, own.to, what.source, own.from, own.box);
    }

    // Puts `count` elements from each rank one after another, and returns how many that are.
    long long join(const char *subject, LocalArray source, long long count, LocalArray target, const Part &to,
                   long long room) {
        Split runs = slabs(0);
        runs.starts.resize(size + 1);
        require(MPI_Allgather(&count, 1, MPI_LONG_LONG, &runs.starts[1], 1, MPI_LONG_LONG, communicator));
        messages += size - 1;
        bytes_between_ranks += sizeof count * (size - 1);
        for (int peer = 0; peer < size; ++peer) runs.starts[peer + 1] += runs.starts[peer];
        runs.extents = {within_room(subject, runs.starts[size], room)};
        move(Move(source, part(runs), target, to, runs.extents));
        return runs.starts[size];
    }

    MPI_Comm communicator = MPI_COMM_NULL;
    int rank = 0;
    int size = 1;
    bool sends_from_device = mpi_reaches_device();
    unsigned long long messages = 0;  // that this rank has sent
    unsigned long long bytes_between_ranks = 0;
    size_t longest_message = size_t{1} << 30;  // in bytes, as MPI counts in `int`. All ranks have the same

private:
    static void require(int status) {
        if (status == MPI_SUCCESS) return;
        char text[MPI_MAX_ERROR_STRING];
        int length = 0;
        MPI_Error_string(status, text, &length);
        throw std::runtime_error("MPI failed: " + std::string(text, length));
    }

    bool is_on_device() const { return moves_[0].source.is_on_device; }
    bool is_staged() const { return is_on_device() && !sends_from_device; }
    LocalArray mailbox() const { return is_on_device() ? LocalArray(*device_mailbox_) : LocalArray(*host_mailbox_); }

    void start(std::vector<Move> moves, bool packs_all) {
        moves_ = std::move(moves);
        const Routes &routes = routes_for(packs_all);
        if (routes.all_bytes > 0) {
            make_room(routes);
            for (const Parcel &parcel : routes.sent) {
                for_packed(parcel, [&](const Lot &piece, const Corner &packed) {
                    copy(mailbox(), packed, moves_[piece.move].source, piece.from, piece.box);
                });
            }
            is_on_device() ? packed_.record(stream) : post();
        }
        for (const Lot &own : routes.kept)
            copy(moves_[own.move].target, own.to, moves_[own.move].source, own.from, own.box);
    }

    // Working them out takes a look at every rank, so the latest are kept. Those in use are the first.
    const Routes &routes_for(bool packs_all) {
        const auto known = std::find_if(routes_.begin(), routes_.end(),
                                        [&](const Routes &old) { return old.serve(moves_, packs_all); });
        if (known != routes_.end()) {
            routes_.splice(routes_.begin(), routes_, known);
        } else {
            routes_.emplace_front(moves_, packs_all, rank, size);
            if (routes_.size() > 64) routes_.pop_back();
        }
        return routes_.front();
    }

    void make_room(const Routes &routes) {
        const Shape packed = {static_cast<long long>(routes.packed_bytes)};
        if (!is_on_device()) {
            if (!host_mailbox_ || host_mailbox_->bytes() < routes.packed_bytes)
                host_mailbox_.reset(new HostBuffer<char>("messages", packed));
            return;
        }
        if (!device_mailbox_ || device_mailbox_->bytes() < routes.packed_bytes)
            device_mailbox_.emplace(*this, "messages", packed);
        if (is_staged()) make_staging(routes.all_bytes);
    }

    void make_staging(size_t bytes) {
        if (staging_ && staging_->bytes() >= bytes) return;
        wait();  // for uploads from the old one
        staging_.emplace("messages", Shape{static_cast<long long>(bytes)}, Memory::pinned);
    }

    template <typename Visit>
    static void for_packed(const Parcel &parcel, Visit visit) {
        if (!parcel.is_packed) return;
        size_t offset = parcel.packed_at;
        for (const Lot &piece : parcel.pieces)
            visit(piece, packed_at(std::exchange(offset, offset + piece.box.bytes()), piece.box));
    }

    void copy(const LocalArray &to, const Corner &to_corner, const LocalArray &from, const Corner &from_corner,
              ByteBox box) {
        if (to.address == from.address && to_corner.offset == from_corner.offset) return;
        if (to_corner.has_no_gaps(box) && from_corner.has_no_gaps(box)) box = {box.bytes()};
        if (to.is_on_device) return copy_box_within_device(stream, to.device, to_corner, from.device, from_corner, box);
        copy_box_on_host(to.address, to_corner, from.address, from_corner, box);
    }

    // The array and the offset at which a parcel lies, on the side of the moves' arrays.
    std::pair<LocalArray, size_t> place_of(const Parcel &parcel, bool is_sent) const {
        if (parcel.is_packed) return {mailbox(), parcel.packed_at};
        const Lot &only = parcel.pieces[0];
        if (is_sent) return {moves_[only.move].source, only.from.offset};
        return {moves_[only.move].target, only.to.offset};
    }

    void post() {
        for (const bool is_sent : {false, true}) {
            for (const Parcel &parcel : is_sent ? routes_.front().sent : routes_.front().received) {
                const auto [array, offset] = place_of(parcel, is_sent);
                char *const data = is_staged() ? *staging_ + parcel.staged_at : array.address + offset;
                for (size_t done = 0; done < parcel.bytes; done += longest_message) {
                    const int bytes = static_cast<int>(std::min(parcel.bytes - done, longest_message));
                    MPI_Request *const request = &requests_.emplace_back();
                    require(is_sent ? MPI_Isend(data + done, bytes, MPI_BYTE, parcel.peer, 0, communicator, request)
                                    : MPI_Irecv(data + done, bytes, MPI_BYTE, parcel.peer, 0, communicator, request));
                    messages += is_sent;
                    bytes_between_ranks += is_sent ? bytes : 0;
                }
            }
        }
    }

    // It waits for the packing, and not for the kernels that were queued since.
    void hand_over_from_device() {
        if (!is_staged()) return packed_.wait_on_host();
        packed_.wait_in_stream(carrier_);
        for (const Parcel &parcel : routes_.front().sent) {
            const auto [array, offset] = place_of(parcel, true);
            copy_to_host(carrier_, array.name, *staging_ + parcel.staged_at, array.device, offset, parcel.bytes);
            statistics.bytes_to_host += parcel.bytes;
        }
        synchronize(carrier_);
    }

    void upload_received() {
        for (const Parcel &parcel : routes_.front().received) {
            const auto [array, offset] = place_of(parcel, false);
            copy_to_device(carrier_, array.name, array.device, offset, *staging_ + parcel.staged_at, parcel.bytes);
            statistics.bytes_to_device += parcel.bytes;
        }
        uploaded_.record(carrier_);
        uploaded_.wait_in_stream(stream);
    }

    // MPI does this in about log(size) rounds. It is counted as a message from each owner to each other rank.
    void copy_to_all(const Move &what, size_t bytes) {
        const long long rows = what.shape[0], row_bytes = bytes / rows;
        std::vector<int> counts(size), starts(size);
        for (int peer = 0; peer < size; ++peer) {
            const Portion owned = part_of(what.from->split, peer, size)[0];
            starts[peer] = static_cast<int>(std::min(owned.first, rows) * row_bytes);
            counts[peer] = static_cast<int>(std::min(owned.first + owned.count, rows) * row_bytes) - starts[peer];
        }
        messages += counts[rank] > 0 ? size - 1 : 0;
        bytes_between_ranks += static_cast<size_t>(counts[rank]) * (size - 1);

        const LocalArray &target = what.target;
        const bool goes_through_host = target.is_on_device && !sends_from_device;
        copy_own(what);
        if (goes_through_host) {
            make_staging(bytes);
            start_download(target.name, *staging_ + starts[rank], target.device, starts[rank], counts[rank]);
        }
        if (target.is_on_device) wait();
        char *const whole = goes_through_host ? *staging_ : target.address;
        require(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, whole, counts.data(), starts.data(), MPI_BYTE, communicator));
        if (goes_through_host) {
            start_upload(target.name, target.device, 0, whole, bytes);
            wait();
        }
    }

    std::vector<Move> moves_;  // that are under way
    std::list<Routes> routes_;
    std::vector<MPI_Request> requests_;
    std::unique_ptr<HostBuffer<char>> host_mailbox_;  // for the parcels that are packed
    std::optional<DeviceBuffer<char>> device_mailbox_;
    std::optional<HostBuffer<char>> staging_;  // the pinned memory that a device's parcels go through
    Event packed_, uploaded_;
    Stream carrier_;  // which waits when it ends, before the memory does
    const int exceptions_ = std::uncaught_exceptions();
};

MDD_END_NAMESPACE
