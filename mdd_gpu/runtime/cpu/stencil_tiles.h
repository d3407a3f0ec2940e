// Cuts a grid into tiles for the cores, and keeps the halos that they need of each other.
//
// Tiles update the caller's arrays in place, so one may have overwritten the cells that the next wants for its halo.
// Before a pass, each therefore copies its halo aside, in the order in which it will load it. That is a fraction of
// what a second grid would take, and a store finds its cache line there already.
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

class Tiles {
public:
    // They have at most so many rows and columns. They get at least so many planes, and more if all cores have work.
    Tiles(Place size, long long least_planes, long long most_rows, long long most_columns, int lanes) : size_(size) {
        const auto evenly = [](long long n, long long longest) { return ceil_div(n, ceil_div(n, longest)); };
        extent_.y = evenly(size.y, most_rows);
        extent_.x = ceil_div(evenly(size.x, most_columns), lanes) * lanes;
        counts_.y = ceil_div(size.y, extent_.y);
        counts_.x = ceil_div(size.x, extent_.x);
#ifdef _OPENMP
        const long long threads = omp_get_max_threads();
#else
        const long long threads = 1;
#endif
        const long long across = counts_.y * counts_.x;
        const long long layers = across % threads == 0 ? 1 : ceil_div(4 * threads, across);
        extent_.z = evenly(size.z, std::max(least_planes, ceil_div(size.z, layers)));
        counts_.z = ceil_div(size.z, extent_.z);
    }

    long long count() const { return counts_.z * counts_.y * counts_.x; }
    long long column_of(long long number) const { return number % counts_.x; }
    int rows() const { return static_cast<int>(extent_.y); }

    Region operator[](long long number) const {
        const Place corner{number / counts_.x / counts_.y * extent_.z, number / counts_.x % counts_.y * extent_.y,
                           number % counts_.x * extent_.x};
        return {corner, {std::min(corner.z + extent_.z, size_.z), std::min(corner.y + extent_.y, size_.y),
                         std::min(corner.x + extent_.x, size_.x)}};
    }

private:
    Place size_, extent_, counts_;
};

// Goes through one row of what a tile loads, in pieces that lie together in an array. It calls
// visit(field, x, cells, count, is_at_risk), where the last says whether another tile may overwrite them.
template <typename Stencil, typename Visit>
inline void each_piece(const Stencil &stencil, const Region &tile, const Region &loaded, long long z, long long y, Visit visit) {
    using X = typename Stencil::X;
    const Place first = stencil.own({z, y, 0});
    Stencil::Loaded::each([&](auto field) {
        if (!field.has_cell(stencil.size, first)) return;
        constexpr bool is_written = Stencil::Exchanged::template has<decltype(field)>;
        const auto *const row = stencil.source_of(field) + field.index(stencil.size, first);
        const long long nx = field.extents(stencil.size).x, end = X::is_periodic ? loaded.end.x : std::min(loaded.end.x, nx);
        for (long long x = loaded.corner.x, count; x < end; x += count) {
            const long long own = X::own(x, nx);
            const bool is_own = tile.has_row(z, y) && x >= tile.corner.x && x < tile.end.x;
            const long long stop = is_own ? tile.end.x : x < tile.corner.x && tile.has_row(z, y) ? tile.corner.x : end;
            count = std::min(std::min(stop, end) - x, nx - own);
            visit(field, x, row + own, static_cast<int>(count), is_written && !is_own);
        }
    });
}

// The room for a tile's halo.
template <typename Stencil>
size_t halo_bytes(const Region &tile, const Region &loaded) {
    size_t cell_bytes = 0;
    typename Stencil::Cell cell = {};
    Stencil::Exchanged::each([&](auto field) { cell_bytes += sizeof field.of(cell); });
    return static_cast<size_t>(loaded.cells() - tile.cells()) * cell_bytes;
}

template <typename Stencil>
void save_halo(const Stencil &stencil, const Region &tile, const Region &loaded, unsigned char *halo) {
    const bool has_ends = loaded.corner.x < tile.corner.x || loaded.end.x > tile.end.x;
    for (long long z = loaded.corner.z; z < loaded.end.z; ++z) {
        for (long long y = loaded.corner.y; y < loaded.end.y; ++y) {
            if (!has_ends && tile.has_row(z, y)) continue;
            each_piece(stencil, tile, loaded, z, y, [&](auto, long long, auto *cells, int count, bool is_at_risk) {
                if (!is_at_risk) return;
                std::memcpy(halo, cells, count * sizeof *cells);
                halo += count * sizeof *cells;
            });
        }
    }
}

MDD_END_NAMESPACE
