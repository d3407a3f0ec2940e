// The messages that some moves take. Each rank works them out by itself, so none is spent on agreeing.
#pragma once

#include "boxes.h"
#include "buffers.h"

MDD_BEGIN_NAMESPACE

// A rank's part of an array, on the host or on the device.
struct LocalArray {
    template <typename T>
    LocalArray(const T *array) : element_bytes(sizeof(T)), address(reinterpret_cast<char *>(const_cast<T *>(array))) {}
    template <typename T>
    LocalArray(const HostBuffer<T> &array) : LocalArray(static_cast<const T *>(array)) {}
    template <typename T>
    LocalArray(const View<T> &array)
        : element_bytes(sizeof(T)),
          name(array.name()),
          is_on_device(has_own_memory),
          device(array.handle()),
          address(static_cast<char *>(static_cast<void *>(device))) {}

    size_t element_bytes;
    const char *name = "";
    bool is_on_device = false;
    Handle device = nullptr;
    char *address;  // which means nothing on a device of OpenCL's
};

// The target is to get the cells that it holds, from the ranks that own them in the source. Both are on one side.
struct Move {
    Move(LocalArray source_array, const Part &had, LocalArray target_array, const Part &wanted, const Shape &whole)
        : source(source_array), target(target_array), from(&had), to(&wanted), shape(whole) {}

    std::vector<Overlap> overlaps_of(const Part &owner, const Part &holder) const {
        return overlaps(owner, holder, shape, source.element_bytes);
    }

    LocalArray source, target;
    const Part *from, *to;
    Shape shape;  // of the whole array, or of the rows in use
};

// One piece of a move.
struct Lot : Overlap {
    size_t move;  // its number
};

// All that goes to one rank, or comes from it, is one message.
struct Parcel {
    int peer;
    std::vector<Lot> pieces;
    size_t bytes = 0;
    bool is_packed = true;  // or else it is one piece with no gaps, which stays in its array
    size_t packed_at = 0;   // in the mailbox
    size_t staged_at = 0;   // in pinned memory, if it goes through that
};

class Routes {
public:
    // With `packs_all`, no message needs the arrays while it is under way.
    Routes(const std::vector<Move> &moves, bool packs_all, int rank, int size) : packs_all_(packs_all) {
        std::vector<std::vector<Lot>> outgoing(size), incoming(size);
        for (size_t number = 0; number < moves.size(); ++number) {
            const Move &move = moves[number];
            const Split &from = move.from->split, &to = move.to->split;
            keys_.push_back({from, to, move.shape, move.source.element_bytes});
            const auto add = [&](std::vector<Lot> &pieces, const Part &owner, const Part &holder) {
                for (const Overlap &overlap : move.overlaps_of(owner, holder)) pieces.push_back({overlap, number});
            };
            add(kept, *move.from, *move.to);
            const std::vector<int> owners = grid_of(from, size), holders = grid_of(to, size);
            for (int peer = 0; peer < size && from.kind != Split::Kind::copies; ++peer) {
                if (peer == rank) continue;
                add(outgoing[peer], *move.from, part_of(to, peer, holders));
                add(incoming[peer], part_of(from, peer, owners), *move.to);
            }
        }
        sent = parcels_of(outgoing, &Overlap::from);
        received = parcels_of(incoming, &Overlap::to);
    }

    bool serve(const std::vector<Move> &moves, bool packs_all) const {
        const auto fits = [](const Key &key, const Move &move) {
            return key.from == move.from->split && key.to == move.to->split && key.shape == move.shape &&
                   key.element_bytes == move.source.element_bytes;
        };
        return packs_all == packs_all_ && std::equal(keys_.begin(), keys_.end(), moves.begin(), moves.end(), fits);
    }

    std::vector<Lot> kept;  // that the rank has itself
    std::vector<Parcel> sent, received;
    size_t packed_bytes = 0, all_bytes = 0;

private:
    struct Key {
        Split from, to;
        Shape shape;
        size_t element_bytes;
    };

    std::vector<Parcel> parcels_of(const std::vector<std::vector<Lot>> &by_peer, Corner Overlap::*own) {
        std::vector<Parcel> parcels;
        for (size_t peer = 0; peer < by_peer.size(); ++peer) {
            const std::vector<Lot> &pieces = by_peer[peer];
            if (pieces.empty()) continue;
            const bool is_packed = packs_all_ || pieces.size() > 1 || !(pieces[0].*own).has_no_gaps(pieces[0].box);
            size_t bytes = 0;
            for (const Lot &piece : pieces) bytes += piece.box.bytes();
            parcels.push_back({static_cast<int>(peer), pieces, bytes, is_packed, packed_bytes, all_bytes});
            if (is_packed) packed_bytes += bytes;
            all_bytes += bytes;
        }
        return parcels;
    }

    std::vector<Key> keys_;
    bool packs_all_;
};

MDD_END_NAMESPACE
