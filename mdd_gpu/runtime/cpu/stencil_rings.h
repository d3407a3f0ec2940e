// The engine for stencils that does several steps while a tile is in the cache, with OpenMP.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <memory>

#include "stencil_loops.h"

MDD_BEGIN_NAMESPACE

// A core takes a tile in y and x, and walks along z. Each new plane goes down a pipeline of steps, which
// keep the few planes that they still need in a ring that fits the cache. So memory is read and written
// once for all those steps, at the price of a halo that neighbouring tiles work out too.
template <int depth, int useful_x, int lanes, typename Stencil>
class Rings {
    using Cell = typename Stencil::Cell;
    using Result = typename Stencil::Result;
    using Z = typename Stencil::Z;
    using Y = typename Stencil::Y;
    using X = typename Stencil::X;
    static constexpr int rz = Z::reach, ry = Y::reach, rx = X::reach;
    // The tile starts this far into a line, which keeps it aligned and leaves room to round loops outwards.
    static constexpr int margin = ((depth * rx + lanes - 1) / lanes + (rx + lanes - 1) / lanes) * lanes;
    // A star reads the oldest plane only at the cell itself, so the result can take its place.
    static constexpr bool overwrites = Stencil::is_star && rz > 0;
    // So that a result is used while it is in the fastest cache, steps take turns row by row; or, where
    // planes are single rows, every few planes.
    static constexpr int batch = std::is_same_v<Y, NoAxis> && rz > 0 ? 4 : 1, row_lag = overwrites ? 0 : ry;
    using Line = Cells<Cell, useful_x + 2 * margin>;

    // What one step does at the present plane. Step 0 loads. Rows and cells count from the tile's corner.
    struct Level {
        long long z;
        int first_row, end_row, from, to;  // that exist and are needed
        int changes_from, changes_to;
        Line *planes[2 * rz + 1], *target;  // row 0 of each. A plane beyond a constant edge is null.
    };

public:
    static void run(const Stencil &stencil, int steps, Offset most) {
        const Place size = stencil.size;
        if (size.z <= 0 || size.y <= 0 || size.x <= 0) return;
        const auto evenly = [](long long n, long long longest) { return ceil_div(n, ceil_div(n, longest)); };
        const long long rows = evenly(size.y, most.y), width = ceil_div(evenly(size.x, useful_x), lanes) * lanes;
        const long long across = ceil_div(size.y, rows) * ceil_div(size.x, width);
#ifdef _OPENMP
        const long long wanted = 4 * omp_get_max_threads();
#else
        const long long wanted = 1;
#endif
        const long long span = evenly(size.z, std::max<long long>(most.z, ceil_div(size.z, ceil_div(wanted, across))));
#pragma omp parallel if (size.z * size.y * size.x * steps >= parallel_from)
        {
            Rings rings(stencil, steps, static_cast<int>(rows));
#pragma omp for collapse(3) schedule(dynamic)
            for (long long z = 0; z < size.z; z += span) {
                for (long long y = 0; y < size.y; y += rows) {
                    for (long long x = 0; x < size.x; x += width) {
                        rings.walk({z, y, x}, {std::min(z + span, size.z), std::min(y + rows, size.y),
                                               std::min(x + width, size.x)});
                    }
                }
            }
        }
    }

private:
    Rings(const Stencil &stencil, int steps, int rows)
        : stencil_(stencil),
          steps_(steps),
          height_(rows + 2 * steps * ry),
          slots_(2 * rz * (overwrites ? steps : 1) + batch),
          lines_(new Line[slots_ * (overwrites ? 1 : steps) * height_ + 1]()),
          outside_(lines_.get()) {
        stencil.reads([&](auto member, auto *) {
            std::fill_n((*outside_)[member], useful_x + 2 * margin, stencil.outside().*member);
        });
    }

    // Where a step keeps a plane that is `ahead` of the first one that it does in this turn.
    Line *plane(int level, int ahead) const {
        int slot = slot_ + ahead - (overwrites ? 2 * level * rz : 0);
        slot += slot < 0 ? slots_ : slot >= slots_ ? -slots_ : 0;
        return &lines_[1 + (slot + (overwrites ? 0 : level * slots_)) * height_ + steps_ * ry];
    }

    // Moves a step to its plane of the turn at `z`. False if it has none.
    bool move(Level &each, int level, long long z, int ahead, long long end) const {
        const long long n = stencil_.size.z;
        const int halo = (steps_ - level) * rz;
        each.z = z + ahead - level * rz;
        if (each.z < corner_.z - halo || each.z >= end + halo || !Z::exists(each.z, n)) return false;
        if (level < steps_) each.target = plane(level, ahead);
        for (int dz = -rz; dz <= rz && level > 0; ++dz) {
            const int held = static_cast<int>(Z::held(each.z + dz, n) - each.z);
            each.planes[rz + dz] = Z::is_outside(each.z + dz, n) ? nullptr : plane(level - 1, ahead - rz + held);
        }
        return true;
    }

    __attribute__((flatten)) void work(const Level &each, int level, int row) {
        prefetch(each.z, level, row);
        level == 0 ? load(each, row) : level < steps_ ? step<false>(each, row) : step<true>(each, row);
    }

    void walk(Place corner, Place end) {
        corner_ = corner;
        width_ = static_cast<int>(end.x - corner.x);
        share_ = static_cast<int>(ceil_div(width_, (steps_ + 1) * lanes)) * lanes;
        const Place size = stencil_.size;
        Level levels[depth + 1];
        for (int level = 0; level <= steps_; ++level) {
            Level &each = levels[level];
            const auto clip = [](long long at, bool wraps, long long n) { return wraps ? at : std::clamp(at, 0LL, n); };
            const int left = steps_ - level;
            each.first_row = static_cast<int>(clip(corner.y - left * ry, Y::is_periodic, size.y) - corner.y);
            each.end_row = static_cast<int>(clip(end.y + left * ry, Y::is_periodic, size.y) - corner.y);
            each.changes_from = each.from = static_cast<int>(clip(corner.x - left * rx, X::is_periodic, size.x) - corner.x);
            each.changes_to = each.to = static_cast<int>(clip(end.x + left * rx, X::is_periodic, size.x) - corner.x);
            if (X::edge != Edge::fixed) continue;
            each.changes_from = static_cast<int>(std::clamp<long long>(X::below - corner.x, each.from, each.to));
            each.changes_to =
                static_cast<int>(std::clamp<long long>(size.x - X::above - corner.x, each.changes_from, each.to));
        }

        for (long long z = corner.z - steps_ * rz; z < end.z + steps_ * rz; z += batch, slot_ = (slot_ + batch) % slots_) {
            if constexpr (batch > 1) {
                for (int level = 0; level <= steps_; ++level) {
                    Level &each = levels[level];
                    for (int ahead = 0; ahead < batch; ++ahead) {
                        if (!move(each, level, z, ahead, end.z)) continue;
                        for (int row = each.first_row; row < each.end_row; ++row) work(each, level, row);
                    }
                }
            } else {
                bool is_due[depth + 1];
                for (int level = 0; level <= steps_; ++level) is_due[level] = move(levels[level], level, z, 0, end.z);
                for (int turn = levels[0].first_row; turn < levels[0].end_row + steps_ * row_lag; ++turn) {
                    for (int level = 0; level <= steps_; ++level) {
                        const Level &each = levels[level];
                        const int row = turn - level * row_lag;
                        if (is_due[level] && row >= each.first_row && row < each.end_row) work(each, level, row);
                    }
                }
            }
        }
    }

    void load(const Level &level, int row) {
        const long long nx = stencil_.size.x, start = stencil_.index(stencil_.own({level.z, corner_.y + row, 0}));
        stencil_.reads([&](auto member, auto *grid) {
            for (int x = level.from, count; x < level.to; x += count) {
                const long long own = X::own(corner_.x + x, nx);
                count = static_cast<int>(std::min<long long>(level.to - x, nx - own));
                auto *const to = level.target[row][member] + margin + x;
                each_cell(0, count, [to, from = grid + start + own](int i) { to[i] = from[i]; });
            }
        });
        fill_ghosts(level, level.target[row]);
    }

    // Asks for a share of the rows that a later turn loads and stores. All at once would stall the core.
    void prefetch(long long z, int level, int row) const {
        const long long loaded = stencil_.index({z + level * rz, corner_.y + row, corner_.x + level * share_});
        const long long later = (batch > 1 ? batch : 2) * stencil_.size.x,
                        stored = loaded - stencil_.index({steps_ * rz, 0, 0});
        const auto ask = [&](long long first, auto *grid) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(grid) + (first + later) * sizeof *grid;
            for (size_t byte = 0; byte < share_ * sizeof *grid; byte += 64)
                __builtin_prefetch(reinterpret_cast<void *>(start + byte), 0, 2);
        };
        if (level * share_ >= width_) return;
        stencil_.reads([&](auto, auto *grid) { ask(loaded, grid); });
        stencil_.writes([&](auto, auto *grid) { ask(stored, grid); });
    }

    void fill_ghosts(const Level &level, Line &line) const {
        const long long nx = stencil_.size.x;
        for (int i = 1; i <= rx && (X::is_constant || X::folds_back); ++i) {
            for (const int x : {level.from - i, level.to - 1 + i}) {
                if (is_inside(corner_.x + x, nx)) continue;
                const long long held = X::held(corner_.x + x, nx) - corner_.x;
                stencil_.reads([&](auto member, auto *) {
                    line[member][margin + x] = X::is_constant ? stencil_.outside().*member : line[member][margin + held];
                });
            }
        }
    }

    template <bool is_last>
    void step(const Level &level, int row) {
        const Stencil stencil = stencil_;  // a copy can stay in registers
        const Place size = stencil.size, first{level.z, corner_.y + row, corner_.x};
        Line *around[2 * rz + 1][2 * ry + 1];
#pragma GCC unroll 9
        for (int dz = 0; dz <= 2 * rz; ++dz) {
#pragma GCC unroll 9
            for (int dy = -ry; dy <= ry; ++dy) {
                const bool is_outside = (Z::is_constant && !level.planes[dz]) || Y::is_outside(first.y + dy, size.y);
                around[dz][ry + dy] = is_outside ? outside_ : level.planes[dz] + (Y::held(first.y + dy, size.y) - corner_.y);
            }
        }
        Line *const target = is_last ? nullptr : level.target + row;
        const long long start = stencil.index(first);
        const Place own = stencil.own(first);

        const auto cell = [&](int x, bool changes) {
            const auto read = [&](auto member, auto *, Offset by) {
                return (*around[rz + by.z][ry + by.y])[member][margin + x + by.x];
            };
            Result next = {};
            stencil.reads([&](auto member, auto *grid) { next.*member = read(member, grid, {0, 0, 0}); });
            if (changes) stencil.update(read, next, {own.z, own.y, X::own(first.x + x, size.x)});
            if constexpr (is_last) {
                stencil.writes([&](auto member, auto *grid) { grid[start + x] = next.*member; });
            } else {
                stencil.reads([&](auto member, auto *) { (*target)[member][margin + x] = next.*member; });
            }
        };

        if (Z::changes(first.z, size.z) && Y::changes(first.y, size.y)) {
            const int from = level.changes_from, to = level.changes_to;
            // Whole, aligned vectors are quicker than a loop with ends. What they spoil is put right below.
            const bool rounds = Stencil::is_harmless && (!is_last || level.to % lanes == 0);
            each_cell(rounds ? from & -lanes : from, rounds ? (to + lanes - 1) & -lanes : to, [&](int x) { cell(x, true); });
            for (int i = 0; i < rx && X::edge == Edge::fixed; ++i) {
                if (level.from + i < from) cell(level.from + i, false);
                if (to + i < level.to) cell(to + i, false);
            }
        } else {
            each_cell(level.from, level.to, [&](int x) { cell(x, false); });
        }
        if constexpr (!is_last) fill_ghosts(level, *target);
    }

    const Stencil stencil_;
    const int steps_, height_, slots_;
    const std::unique_ptr<Line[]> lines_;
    Line *const outside_;
    Place corner_;
    int width_, share_;  // of the tile, and of one step's prefetching
    int slot_ = 0;  // of the first plane that this turn loads
};

MDD_END_NAMESPACE
