// Readies a C program's arrays for a routine, if they do not overlap, and hands them back to the host.
#include "arrays.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <chrono>
#include <climits>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>

#include "locating.h"
#include "resident.h"
#include "weighing.h"

MDD_BEGIN_NAMESPACE
using namespace locating;

namespace {

// One array for a routine, made of rows that lie anywhere, or on the CPU of an array that is shorter than it wants.
struct Pack {
    std::vector<Part> pieces;
    size_t pitch;  // in bytes
    std::vector<char> data;
    bool is_written;
    ByteRanges places = {};  // of the pieces
};
auto &packs = *new std::map<const void *, Pack>;  // by the program's pointer

std::recursive_mutex team_mutex;  // the threads of an OpenMP team may all ask for the data
int depth = 0;  // of mdd_keep
int depth_of_the_loop = 0;  // since mdd_start
bool has_started = false;
double seconds = 0;
std::string &device_name = *new std::string;
auto &declined = *new std::map<std::pair<std::string, std::string>, unsigned long long>;  // by place and cause

std::string in_quotes(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char each) { return each == '"' || each == '\\' || each < ' '; }, ' ');
    return '"' + text + '"';
}

void write_statistics() {
    FILE *const file = std::getenv("MDD_STATS") ? std::fopen(std::getenv("MDD_STATS"), "w") : nullptr;
    if (!file) return;
    const Statistics &counters = c_context().statistics;
    std::string loops;
    for (const auto &[key, count] : declined) {
        loops += (loops.empty() ? "[" : ", [") + in_quotes(key.first) + ", " + in_quotes(key.second) + ", " +
                 std::to_string(count) + ']';
    }
    std::fprintf(file, "{\"declined\": [%s], \"on_host\": %s, ", loops.c_str(), loops_on_host().c_str());
    std::fprintf(file,
                 "\"launches\": %llu, \"bytes_to_device\": %llu, \"bytes_to_host\": %llu, \"device_bytes_peak\": %llu, "
                 "\"device_allocations\": %llu, \"seconds\": %.9f%s}\n",
                 counters.launches, counters.bytes_to_device, counters.bytes_to_host, counters.device_bytes_peak,
                 counters.device_allocations, seconds,
                 (device_name.empty() ? "" : ", \"device\": " + in_quotes(device_name)).c_str());
    std::fclose(file);
}
const int registered = std::atexit(write_statistics);

template <typename Work>
void guarded(Work work) {
    try {
        const auto start = std::chrono::steady_clock::now();
        work();
        seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        std::exit(1);
    }
}

// All but the bytes that are `spared`.
void unpack(const Pack &pack, const Piece &spared = {}) {
    for (size_t row = 0; pack.is_written && row < pack.pieces.size(); ++row) {
        const Piece piece = pack.pieces[row].own(), gap = common_part(piece, spared);
        const size_t before = gap.bytes ? gap.start - piece.start : piece.bytes, after = before + gap.bytes;
        const char *const values = pack.data.data() + row * pack.pitch + pack.pieces[row].foreign;
        std::copy_n(values, before, piece.start);
        std::copy_n(values + after, piece.bytes - after, piece.start + after);
    }
}

void bring_back() {
    evict();
    for (const auto &each : std::exchange(packs, {})) unpack(each.second);
}

// A pack goes as a whole.
void end_packs(const Piece &piece, bool writes, const Piece &spared = {}) {
    for (auto each = packs.begin(); each != packs.end();) {
        const Pack &pack = each->second;
        if (!(writes || pack.is_written) || pack.places.within(piece).empty()) {
            ++each;
            continue;
        }
        fetch(piece_at(pack.data.data(), pack.data.size()));
        outdate(piece_at(pack.data.data(), pack.data.size()));
        unpack(pack, spared);
        each = packs.erase(each);
    }
}

void hand_over(const Piece &piece, bool writes) {
    end_packs(piece, writes);
    fetch(piece);
    if (writes) outdate(piece);
}

bool is_short(const mdd_array &array, const Piece &piece) {
    return !(array.flags & MDD_VALUE) && piece.bytes < static_cast<size_t>(array.length * array.size);
}

// A grid is taken whole, and an edited kernel may use anything.
bool is_taken_whole(const mdd_array &array) { return array.wanted || !(array.flags & MDD_AS_IMPORTED); }

bool needs_pack(const mdd_array &array, const std::vector<Part> &pieces) {
    const uintptr_t alignment = std::min(array.size & -array.size, 16LL);
    const bool is_misaligned = (array.flags & MDD_ALIGNED) && reinterpret_cast<uintptr_t>(array.host) % alignment;
    return (array.flags & MDD_ROWS) || is_misaligned || (pieces[0].foreign && is_taken_whole(array)) ||
           (!has_own_memory && is_short(array, pieces[0]));
}

// For the loop that is running, a longer array in the place of one that is shorter than its grid. The two are
// copied on the device, where other loops go on finding the short one. Only the padding is ever on the host.
struct Padded {
    Piece own;
    std::unique_ptr<char, void (*)(void *)> data;
    size_t bytes;
    bool is_written;
};
auto &padded = *new std::vector<Padded>;

void pad(mdd_array &array, const Piece &own) {
    const size_t bytes = array.length * array.size;
    padded.push_back({own, {static_cast<char *>(std::malloc(bytes)), std::free}, bytes, (array.flags & MDD_WRITTEN) != 0});
    char *const data = padded.back().data.get();
    if (!data) throw std::bad_alloc();
    std::memset(data + own.bytes, 0, bytes - own.bytes);
    reserve(own.start, own.bytes, {true, false, false});
    copy_on_device(data, own.start, own.bytes);
    array.data = data;
}

void end_padding() {
    for (const Padded &array : std::exchange(padded, {})) {
        if (array.is_written && !copy_on_device(array.own.start, array.data.get(), array.own.bytes))
            std::copy_n(array.data.get(), array.own.bytes, array.own.start);  // all has come back meanwhile
        outdate(piece_at(array.data.get(), array.bytes));
    }
}

// Whether a pack from an earlier loop has all of these pieces.
bool serves(const Pack &pack, const mdd_array &array, const std::vector<Part> &pieces) {
    const size_t pitch = array.pitch * array.size;
    if ((array.wanted ? pack.pitch != pitch : pack.pitch < pitch) || pack.pieces.size() < pieces.size() ||
        pack.data.size() < static_cast<size_t>(array.length * array.size)) {
        return false;
    }
    return std::equal(pieces.begin(), pieces.end(), pack.pieces.begin(), [](const Part &a, const Part &b) {
        return a.start == b.start && a.bytes <= b.bytes && a.foreign >= b.foreign;
    });
}

// Arrays that one loop only reads may overlap, and their memory is then in several places.
bool has_other_copies(const Pack &pack) {
    return std::any_of(pack.pieces.begin(), pack.pieces.end(), [&](const Part &part) {
        const Piece piece = part.own();
        const auto holds_it = [&](const auto &other) { return &other.second != &pack && !other.second.places.within(piece).empty(); };
        return is_resident(piece.start, piece.bytes) || std::any_of(packs.begin(), packs.end(), holds_it);
    });
}

struct Span {
    Piece piece;
    int owner;
    bool is_written;
};

// The owners of two that overlap and clash.
template <typename Clash>
std::optional<std::pair<int, int>> find_clash(std::vector<Span> spans, Clash clash) {
    std::sort(spans.begin(), spans.end(), [](const Span &a, const Span &b) { return a.piece.start < b.piece.start; });
    for (size_t a = 0; a < spans.size(); ++a) {
        for (size_t b = a + 1; b < spans.size() && spans[b].piece.start < spans[a].piece.start + spans[a].piece.bytes; ++b) {
            if (overlap(spans[a].piece, spans[b].piece) && clash(spans[a], spans[b]))
                return std::minmax(spans[a].owner, spans[b].owner);
        }
    }
    return std::nullopt;
}

// Large pages are quicker to touch for the first time, and to walk through.
void prefer_large_pages([[maybe_unused]] const Piece &piece) {
#ifdef MADV_HUGEPAGE
    const size_t page = 2 << 20, skipped = -reinterpret_cast<uintptr_t>(piece.start) % page;
    if (piece.bytes >= 2 * page) madvise(piece.start + skipped, (piece.bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

// The bytes at its start that a loop does not use.
size_t unused_bytes(const mdd_array &array, const Part &piece) {
    const bool is_exact = !is_taken_whole(array) && !(array.flags & (MDD_ANYWHERE | MDD_ROWS | MDD_VALUE));
    return std::clamp<size_t>(is_exact && array.low > 0 ? array.low * array.size : 0, piece.foreign, piece.bytes);
}

Piece used_of(const mdd_array &array, const Part &piece) {
    const size_t unused = unused_bytes(array, piece);
    return {piece.start + unused, piece.bytes - unused};
}

Moves moves_of(const mdd_array &array, const std::vector<Part> &pieces) {
    const bool is_written = array.flags & MDD_WRITTEN, is_packed = needs_pack(array, pieces);
    const char *const host = static_cast<const char *>(array.host);
    const Piece used = used_of(array, pieces[0]), object = objects().around(array.flags & MDD_ROWS ? host : used.start);
    Moves moves = {object.start ? object.start : host, used, is_written, {}, {}};
    const size_t bytes = is_packed ? array.length * array.size : moves.used.bytes;
    Presence presence = {0, 0};
    if (!is_packed) {
        presence = presence_of(moves.used);
    } else if (const auto pack = packs.find(host); pack != packs.end() && serves(pack->second, array, pieces)) {
        presence = {bytes, pack->second.is_written ? bytes : 0};
    }
    if (!has_own_memory && !is_packed) return moves;
    moves.for_device.add(bytes - presence.on_device);
    moves.for_device.add(is_written ? bytes - presence.only_on_device : 0);
    moves.for_host.add(presence.only_on_device);
    moves.for_host.add(is_written ? presence.on_device : 0);
    return moves;
}

bool prepare(mdd_array *arrays, int count) {
    std::vector<std::vector<Part>> pieces(count);
    std::vector<Span> spans, kept;
    for (int n = 0; n < count; ++n) {
        if (!locate(arrays[n], pieces[n])) return false;
        const bool is_written = arrays[n].flags & MDD_WRITTEN;
        for (const Part &each : pieces[n]) spans.push_back({used_of(arrays[n], each), n, is_written});
    }
    if (const auto clash = find_clash(spans, [](const Span &a, const Span &b) { return a.is_written || b.is_written; })) {
        const auto [first, second] = *clash;
        if (first == second) return cannot_start("rows of " + name_of(arrays[first]) + " overlapped");
        return cannot_start(name_of(arrays[first]) + " overlapped " + name_of(arrays[second]));
    }

    // No memory may be in a pack and also somewhere else.
    bool is_stale = false;
    for (int n = 0; n < count; ++n) {
        const auto found = packs.find(arrays[n].host);
        const bool is_packed = needs_pack(arrays[n], pieces[n]);
        if (is_packed && found != packs.end()) {
            const Pack &pack = found->second;
            const bool is_first_write = (arrays[n].flags & MDD_WRITTEN) && !pack.is_written;
            is_stale |= !serves(pack, arrays[n], pieces[n]) || (is_first_write && has_other_copies(pack));
            continue;
        }
        for (const Part &each : pieces[n]) {
            kept.push_back({each.own(), n, false});
            is_stale |= is_packed && is_resident(each.own().start, each.own().bytes);
        }
    }
    for (const auto &each : packs) {
        for (const Part &piece : each.second.pieces) kept.push_back({piece.own(), -1, false});
    }
    if (is_stale || find_clash(kept, [](const Span &a, const Span &b) { return (a.owner < 0) != (b.owner < 0); }))
        bring_back();

    for (int n = 0; n < count; ++n) {
        mdd_array &array = arrays[n];
        array.data = const_cast<void *>(array.host);
        if (!(array.flags & MDD_ROWS)) prefer_large_pages(pieces[n][0]);
        if (!needs_pack(array, pieces[n])) {
            skip_start(pieces[n][0], unused_bytes(array, pieces[n][0]));
            continue;
        }
        const auto [found, is_new] = packs.try_emplace(array.host);
        Pack &pack = found->second;
        if (is_new) {
            pack = {pieces[n], static_cast<size_t>(array.pitch * array.size),
                    std::vector<char>(array.length * array.size), false};
            for (size_t row = 0; row < pack.pieces.size(); ++row) {
                const Piece own = pack.pieces[row].own();
                std::copy_n(own.start, own.bytes, pack.data.data() + row * pack.pitch + pack.pieces[row].foreign);
                pack.places.add(own);
            }
        } else if (!serves(pack, array, pieces[n])) {
            return cannot_start(name_of(array) + " was a second name for a table, of which it used another part");
        }
        pack.is_written |= (array.flags & MDD_WRITTEN) != 0;
        array.data = pack.data.data();
        array.pitch = pack.pitch / array.size;
        if (!array.wanted) array.length = pack.data.size() / array.size;
    }
    for (int n = 0; n < count; ++n) {
        if (!needs_pack(arrays[n], pieces[n]) && is_short(arrays[n], pieces[n][0])) pad(arrays[n], pieces[n][0]);
    }
    return true;
}

auto &snapshots = *new std::vector<std::vector<char>>;  // for the loop that is running

bool prepare_with_snapshots(mdd_array *arrays, int count) {
    std::vector<mdd_array> distinct;
    std::vector<bool> is_in_place(count);
    for (int n = 0; n < count; ++n) {
        is_in_place[n] = mdd_is_in_place(arrays, n);
        if (!is_in_place[n]) distinct.push_back(arrays[n]);
    }
    if (!prepare(distinct.data(), static_cast<int>(distinct.size()))) return false;
    for (int n = 0, next = 0; n < count; ++n) {
        if (!is_in_place[n]) arrays[n] = distinct[next++];
    }
    for (int n = 0; n < count; ++n) {
        if (!is_in_place[n]) continue;
        const mdd_array &output = arrays[arrays[n].may_be - 1];
        std::vector<char> &snapshot = snapshots.emplace_back(output.length * output.size);
        if (!copy_on_device(snapshot.data(), output.data, snapshot.size()))
            std::copy_n(static_cast<const char *>(output.data), snapshot.size(), snapshot.data());
        arrays[n] = output;
        arrays[n].data = snapshot.data();
    }
    return true;
}

template <typename Index>
std::pair<long long, long long> extremes_of(const Piece &piece) {
    const Index *const first = reinterpret_cast<const Index *>(piece.start), *const end = first + piece.bytes / sizeof(Index);
    if (first == end) return {0, -1};
    const auto [least, greatest] = std::minmax_element(first, end);
    return {*least, *greatest};
}

// Bounds arrays by the values of their indices, which takes a pass over those. Returns whether it has done so for any.
bool bound_by_indices(mdd_array *arrays, int count) {
    for (mdd_array *array = arrays; array != arrays + count; ++array) {
        if (!array->indices || !(array->flags & MDD_ANYWHERE) || !(array->flags & MDD_AS_IMPORTED)) continue;
        mdd_array indices = arrays[array->indices - 1];
        std::vector<Part> pieces;
        if ((indices.flags & MDD_ANYWHERE) || !locate(indices, pieces)) continue;
        indices.wanted = 0;
        const Piece used = used_of(indices, pieces[0]);
        hand_over(used, false);
        const auto [least, greatest] = indices.size == 4 ? extremes_of<int32_t>(used) : extremes_of<int64_t>(used);
        if (least < 0 || greatest > LLONG_MAX / 2) continue;  // it may be unsigned, and then is no least
        array->low = least + array->origin;
        array->high = greatest + array->origin - ((array->flags & MDD_UP_TO) != 0);
        array->flags &= ~MDD_ANYWHERE;
        return bound_by_indices(arrays, count), true;
    }
    return false;
}

void end_snapshots() {
    for (const std::vector<char> &snapshot : snapshots) outdate(piece_at(snapshot.data(), snapshot.size()));
    snapshots.clear();
}

}  // namespace

bool find_moves(mdd_array *arrays, int count, std::vector<Moves> &moves) {
    std::vector<Part> pieces;
    for (mdd_array *array = arrays; array != arrays + count; ++array, pieces.clear()) {
        if (!locate(*array, pieces)) return false;
        if ((array->flags & MDD_VALUE) || pieces.empty()) continue;
        const Moves more = moves_of(*array, pieces);
        const auto same = std::find_if(moves.begin(), moves.end(), [&](const Moves &old) { return old.object == more.object; });
        if (same == moves.end()) {
            moves.push_back(more);
            continue;
        }
        same->is_written |= more.is_written;
        same->for_device.add(more.for_device.bytes);
        same->for_host.add(more.for_host.bytes);
    }
    return true;
}

void hand_over_arrays(mdd_array *arrays, int count) {
    guarded([&] {
        std::vector<Part> pieces;
        for (mdd_array *array = arrays; array != arrays + count; ++array, pieces.clear()) {
            if (!locate(*array, pieces)) return bring_back();
            for (const Part &piece : pieces) hand_over(used_of(*array, piece), array->flags & MDD_WRITTEN);
        }
    });
}

bool arrays_are_kept() { return depth > 0; }

size_t bytes_away() {
    size_t bytes = resident_bytes();
    for (const auto &each : packs) bytes += each.second.data.size();
    return bytes;
}

void update_watching() { mdd_is_watching = resident_bytes() > 0 || !packs.empty() || has_regrets(); }

Context &c_context() {
    static Context &only = *new Context;  // never ended: at exit, the driver may be gone first
    return only;
}

void from_c(const std::function<void(Context &)> &routine) {
    if (!std::exchange(has_started, true)) {
        const double before = seconds;
        guarded([] { device_name = start(); });
        seconds = before;
    }
    mdd_keep();
    guarded([&] { routine(c_context()); });
    mdd_release();
}

MDD_END_NAMESPACE

extern "C" {

int mdd_is_watching = 0;

void mdd_keep(void) { ++mdd::depth; }

void mdd_release(void) {
    if (mdd::depth == mdd::depth_of_the_loop) {
        mdd::skip_nothing();
        mdd::guarded(mdd::end_snapshots);
        mdd::guarded(mdd::end_padding);
        mdd::depth_of_the_loop = 0;
    }
    mdd::update_watching();
    if (--mdd::depth == 0 && mdd_is_watching) mdd_on_host(), mdd_is_watching = 0;
}

int mdd_on_host(void) {
    if (!mdd_is_watching) return 0;
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    mdd::guarded(mdd::bring_back);
    mdd::forget_regrets();
    return 0;
}

int mdd_refuse(const char *place, const char *cause) { return ++mdd::declined[{place, cause}], mdd_on_host(); }

int mdd_decline(const char *place) {
    const std::string cause = std::exchange(mdd::obstacle, {});  // calls of format 1 also come here from their own tests
    return mdd_refuse(place, cause.empty() ? "a test of its sizes in mdd_loops.c failed" : cause.c_str());
}

void mdd_hand_over(const void *place, long long bytes, int writes) {
    if (!place) return;
    const std::vector<mdd::Piece> pieces =
        bytes == MDD_ALL ? mdd::objects_behind(place) : std::vector<mdd::Piece>{mdd::piece_at(place, bytes)};
    if (pieces.empty()) mdd_on_host();
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    for (const mdd::Piece &piece : pieces) {
        mdd::guarded([&] { mdd::hand_over(piece, writes); });
        mdd::note_host_use(piece, writes);
    }
}

void mdd_to_host(const void *value, long long bytes) { mdd_host_writes(value, bytes); }

void mdd_discard(const void *place, long long bytes) {
    if (bytes == MDD_ALL) {
        const mdd::Piece object = mdd::objects().around(place);
        return place && object.start == place ? mdd_discard(place, object.bytes) : mdd_hand_over(place, MDD_ALL, 1);
    }
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    const mdd::Piece piece = mdd::piece_at(place, bytes);
    mdd::guarded([&] {
        mdd::end_packs(piece, true, piece);
        mdd::outdate(piece);
    });
    mdd::note_host_use(piece, true);
}

void mdd_wait(void) {
    if (!mdd_is_watching) return;
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    if (mdd::has_started) mdd::guarded([] { mdd::c_context().wait(); });
}

void mdd_check_assertions(int *line, const char *place) {
    mdd_to_host(line, sizeof *line);
    if (*line == 0) return;
    std::fprintf(stderr, "error: %s: in this loop, the assertion at line %d has failed\n", place, *line);
    std::exit(1);
}

int mdd_start(mdd_array *arrays, int count) {
    bool is_ready = false;
    mdd::guarded([&] {
        is_ready = mdd::prepare_with_snapshots(arrays, count) ||
                   (mdd::bound_by_indices(arrays, count) && mdd::prepare_with_snapshots(arrays, count));
    });
    mdd::update_watching();
    if (!is_ready) return mdd::skip_nothing(), mdd_on_host();
    mdd::obstacle.clear();
    mdd_keep();
    mdd::depth_of_the_loop = mdd::depth;
    return 1;
}

void *mdd_memcpy(void *to, const void *from, size_t bytes) {
    if (!mdd_is_watching) return std::memcpy(to, from, bytes);
    const std::lock_guard<std::recursive_mutex> lock(mdd::team_mutex);
    bool is_done = false;
    mdd::guarded([&] {
        mdd::end_packs(mdd::piece_at(from, bytes), true);
        mdd::end_packs(mdd::piece_at(to, bytes), true);
        is_done = mdd::copy_on_device(to, from, bytes);
    });
    return is_done ? to : std::memcpy(to, from, bytes);
}

const void *mdd_know(const void *array, size_t bytes) { return mdd::note_object(const_cast<void *>(array), bytes); }

void mdd_forget(const void **array) { mdd::forget_object(*array, true); }

mdd_address mdd_age = 0;

void mdd_note_move(mdd_told *told, mdd_address from, mdd_address to) {
    if (!from) return;
    const mdd_address age = __atomic_load_n(&mdd_age, __ATOMIC_RELAXED);
    mdd::has_told = true;
    const auto [froms, tos] = mdd::note_move(reinterpret_cast<const char *>(from), reinterpret_cast<const char *>(to));
    *told = {reinterpret_cast<mdd_address>(froms.start), froms.bytes,
             reinterpret_cast<mdd_address>(tos.start), tos.bytes, age};
}

void mdd_lose_track(void) { mdd::strays().is_lost = true; }

void *mdd_malloc(size_t bytes) { return mdd::note_object(std::malloc(bytes), bytes); }
void *mdd_calloc(size_t count, size_t size) { return mdd::note_object(std::calloc(count, size), count * size); }

void *mdd_realloc(void *old, size_t bytes) {
    mdd::forget_object(old, false);
    return mdd::note_object(std::realloc(old, bytes), bytes);
}

#ifndef _WIN32  // which has neither of them
void *mdd_aligned_alloc(size_t alignment, size_t bytes) { return mdd::note_object(aligned_alloc(alignment, bytes), bytes); }

int mdd_posix_memalign(void **to, size_t alignment, size_t bytes) {
    const int error = posix_memalign(to, alignment, bytes);
    if (!error) mdd::note_object(*to, bytes);
    return error;
}
#endif

void mdd_free(void *old) {
    mdd::forget_object(old, false);
    std::free(old);
}

}  // extern "C"
