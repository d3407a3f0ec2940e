// Cuts a grid into tiles for the cores, and keeps the halos that they need of each other.
//
// Tiles update the caller's arrays in place, so one may have overwritten the cells that the next wants for its halo.
// Before a pass, each therefore copies its halo aside, in the order in which it will load it. That is a fraction of
// what a second grid would take, and a store finds its cache line there already.
//
// Along y, where the cache makes tiles narrow, one core does a *chain* of them in order. What lies ahead in its chain is
// still as it was, and what lies behind is handed on from tile to tile. So only the cells around a chain are copied.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __linux__
#include <unistd.h>
#endif

#include "stencil_loops.h"

MDD_BEGIN_NAMESPACE

// That of one core; or a usual size, where the system does not tell.
inline long long second_level_cache() {
#ifdef _SC_LEVEL2_CACHE_SIZE
    static const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (bytes > 0) return bytes;
#endif
    return 1 << 20;
}

// The cells from `corner` to before `end`.
struct Region {
    Place corner, end;

    long long cells() const { return (end.z - corner.z) * (end.y - corner.y) * (end.x - corner.x); }
    bool has_row(long long z, long long y) const { return z >= corner.z && z < end.z && y >= corner.y && y < end.y; }

    // With the cells around it that exist.
    template <typename Stencil>
    Region widened(const Stencil &stencil, Offset below, Offset above) const {
        Region wide{corner + Offset{-below.z, -below.y, -below.x}, end + above};
        const auto clip = [&](auto along) {
            if (decltype(along)::template Of<Stencil>::is_periodic) return;
            along.of(wide.corner) = std::max(along.of(wide.corner), 0LL);
            along.of(wide.end) = std::min(along.of(wide.end), along.of(stencil.size));
        };
        List<AlongZ, AlongY, AlongX>::each(clip);
        return wide;
    }
};

// Numbers the chains.
class Tiles {
public:
    // Tiles have at most so many rows and columns. They get at least so many planes, and more if all cores have work.
    Tiles(Place size, long long least_planes, long long most_rows, long long most_columns, int lanes)
        : size_(size), most_rows_(most_rows) {
#ifdef _OPENMP
        const long long threads = omp_get_max_threads();
#else
        const long long threads = 1;
#endif
        extent_.x = ceil_div(evenly(size.x, most_columns), lanes) * lanes;
        counts_.x = ceil_div(size.x, extent_.x);
        // How often to cut another axis, for all threads to have the same work, or else enough to share out.
        const auto cuts = [threads](long long count) {
            return count % threads == 0 ? 1 : threads % count == 0 ? threads / count : ceil_div(4 * threads, count);
        };
        extent_.y = evenly(size.y, std::max(most_rows, ceil_div(size.y, cuts(counts_.x))));
        counts_.y = ceil_div(size.y, extent_.y);
        extent_.z = evenly(size.z, std::max(least_planes, ceil_div(size.z, cuts(counts_.y * counts_.x))));
        if (are_chained()) extent_.z = evenly(size.z, std::min(extent_.z, 16 * least_planes));  // bounds what is handed on
        counts_.z = ceil_div(size.z, extent_.z);
    }

    long long count() const { return counts_.z * counts_.y * counts_.x; }
    long long column_of(long long number) const { return number % counts_.x; }
    bool are_chained() const { return extent_.y > most_rows_; }
    // These two are the most that a tile has.
    long long planes() const { return extent_.z; }
    int rows() const { return static_cast<int>(evenly(extent_.y, most_rows_)); }

    Region operator[](long long number) const {
        const Place corner{number / counts_.x / counts_.y * extent_.z, number / counts_.x % counts_.y * extent_.y,
                           number % counts_.x * extent_.x};
        return {corner, {std::min(corner.z + extent_.z, size_.z), std::min(corner.y + extent_.y, size_.y),
                         std::min(corner.x + extent_.x, size_.x)}};
    }

    // Calls visit(tile) for those of a chain. All but the last have rows() rows.
    template <typename Visit>
    void each_in(long long number, Visit visit) const {
        const Region chain = (*this)[number];
        for (Region tile = chain; tile.corner.y < chain.end.y; tile.corner.y = tile.end.y) {
            tile.end.y = std::min(tile.corner.y + rows(), chain.end.y);
            visit(tile);
        }
    }

private:
    static long long evenly(long long n, long long longest) { return ceil_div(n, ceil_div(n, longest)); }

    Place size_, extent_, counts_;
    long long most_rows_;
};

// What a tile loads from the arrays or from its halo, and its chain.
struct Loading {
    Region chain, cells;
};

// Goes through one row of what a tile loads, in pieces that lie together in an array. It calls
// visit(field, x, cells, count, is_at_risk), where the last says whether another chain may overwrite them.
template <typename Stencil, typename Visit>
inline void each_piece(const Stencil &stencil, const Loading &loading, long long z, long long y, Visit visit) {
    using X = typename Stencil::X;
    const Region &chain = loading.chain, &loaded = loading.cells;
    const Place first = stencil.own({z, y, 0});
    Stencil::Loaded::each([&](auto field) {
        if (!field.has_cell(stencil.size, first)) return;
        constexpr bool is_written = Stencil::Exchanged::template has<decltype(field)>;
        const auto *const row = stencil.source_of(field) + field.index(stencil.size, first);
        const long long nx = field.extents(stencil.size).x, end = X::is_periodic ? loaded.end.x : std::min(loaded.end.x, nx);
        for (long long x = loaded.corner.x, count; x < end; x += count) {
            const long long own = X::own(x, nx);
            const bool is_own = chain.has_row(z, y) && x >= chain.corner.x && x < chain.end.x;
            const long long stop = is_own ? chain.end.x : x < chain.corner.x && chain.has_row(z, y) ? chain.corner.x : end;
            count = std::min(std::min(stop, end) - x, nx - own);
            visit(field, x, row + own, static_cast<int>(count), is_written && !is_own);
        }
    });
}

// The room for a tile's halo.
template <typename Stencil>
size_t halo_bytes(const Loading &loading) {
    size_t cell_bytes = 0;
    typename Stencil::Cell cell = {};
    Stencil::Exchanged::each([&](auto field) { cell_bytes += sizeof field.of(cell); });
    Region own = loading.chain;
    own.corner.y = std::max(own.corner.y, loading.cells.corner.y);
    own.end.y = std::min(own.end.y, loading.cells.end.y);
    return static_cast<size_t>(loading.cells.cells() - own.cells()) * cell_bytes;
}

// Returns its end.
template <typename Stencil>
unsigned char *save_halo(const Stencil &stencil, const Loading &loading, unsigned char *halo) {
    const Region &chain = loading.chain, &loaded = loading.cells;
    const bool has_ends = loaded.corner.x < chain.corner.x || loaded.end.x > chain.end.x;
    for (long long z = loaded.corner.z; z < loaded.end.z; ++z) {
        for (long long y = loaded.corner.y; y < loaded.end.y; ++y) {
            if (!has_ends && chain.has_row(z, y)) continue;
            each_piece(stencil, loading, z, y, [&](auto, long long, auto *cells, int count, bool is_at_risk) {
                if (!is_at_risk) return;
                std::memcpy(halo, cells, count * sizeof *cells);
                halo += count * sizeof *cells;
            });
        }
    }
    return halo;
}

MDD_END_NAMESPACE
