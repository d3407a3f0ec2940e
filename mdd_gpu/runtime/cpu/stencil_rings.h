// The engine for stencils that does several steps while a tile is in the cache, with OpenMP.
//
// A core takes a tile in y and x, and walks along z. Each new plane goes down a pipeline of *levels*: one that loads
// it, and one for each stage of each step. So memory is read and written once for all those steps, at the price of a
// halo that neighbouring tiles work out too.
//
// The planes that are still needed lie in a ring that fits the cache. A level is as many planes behind the one before
// as it reads above, and writes its plane z over the old plane z - `shift` of its outputs, which nothing needs any
// more. Fields that it does not write stay where they are. With a reach of 1 and a shift of 1, as plane 7 is loaded:
//
//   slot of the ring    3    4    5    6    7
//   loaded                        5    6    7
//   after one step      4    5    6*             * is written now: 6 over the loaded 5
//   after two           5*                       and 5 over the 4 of the level before
#pragma once

#include <memory>
#include <vector>

#include "buffers.h"
#include "stencil_tiles.h"

MDD_BEGIN_NAMESPACE

template <int depth, int useful_x, int lanes, typename Stencil, int... shifts>
class Rings {
    using Cell = typename Stencil::Cell;
    using Result = typename Stencil::Result;
    using Stages = typename Stencil::Stages;
    using Reach = typename Stages::Reach;
    using Z = typename Stencil::Z;
    using Y = typename Stencil::Y;
    using X = typename Stencil::X;
    static constexpr int groups = Stencil::groups;
    static constexpr int rz = Stages::Widest::Z::reach, ry = Stages::Widest::Y::reach, rx = Stages::Widest::X::reach;
    // The tile starts this far into a line, which keeps it aligned and leaves room to round loops outwards.
    static constexpr int margin = ((depth * Reach::X::reach + lanes - 1) / lanes + (rx + lanes - 1) / lanes) * lanes;
    // So that a result is used while it is in the fastest cache, levels take turns row by row; or, where
    // planes are single rows, every few planes. A star that reads ahead needs no other rows of this turn's planes.
    static constexpr int batch = ry == 0 && rz > 0 ? 4 : 1;
    static constexpr int row_lag = Stages::is_star && Stages::least_ahead > 0 ? 0 : ry;
    using Line = Cells<Cell, useful_x + 2 * margin>;

    // Rows and cells count from the tile's corner.
    struct Level {
        int step, stage;            // -1 for the level that loads
        int lag;                    // behind that one
        int shifted[groups];        // by this level and those before
        Offset below, above;        // how far the later levels reach
        int first_row, end_row, from, to;  // that exist and are needed
        int inner_from, inner_to;   // the cells that are near no edge of x
        long long z;                // the present plane
        Line *planes[groups][2 * rz + 1], *targets[groups];  // row 0 of each
    };

    // One row of a level's present plane.
    struct Row {
        Stencil stencil;
        Place first;
        int step;
        Line *planes[groups][2 * rz + 1], *targets[groups];

        Row(const Stencil &stencil, const Level &level, int number, Place corner)
            : stencil(stencil), first{level.z, corner.y + number, corner.x}, step(level.step) {
#pragma GCC unroll 16
            for (int group = 0; group < groups; ++group) {
                targets[group] = level.targets[group] + number;
#pragma GCC unroll 16
                for (int dz = 0; dz <= 2 * rz; ++dz) planes[group][dz] = level.planes[group][dz] + number;
            }
        }

        __attribute__((flatten)) Result old(int x) const {
            Result cell = {};
            Stencil::Fields::each([&](auto field) { field.of(cell) = (*planes[field.group][rz])[field][margin + x]; });
            return cell;
        }

        template <typename Stage, bool crosses_rows, bool crosses_x>
        __attribute__((flatten)) Result updated(int x) const {
            const auto fetch = [this, x](auto field, Offset by) {
                return planes[field.group][rz + by.z][by.y][field][margin + x + by.x];
            };
            Result cell = old(x);
            constexpr bool speculates = Stage::is_harmless && !crosses_rows;
            update_fetching<Stage, crosses_rows, crosses_x, speculates>(stencil, step, first + Offset{0, 0, x}, cell, fetch);
            return cell;
        }

        template <typename Stage, bool is_last, bool at_edge>
        __attribute__((flatten)) void put(int x, const Result &cell, FoldedRow<Stencil, useful_x> &folded) const {
            if constexpr (is_last) {
                folded.put(x, cell);
                stencil.writes([&](auto field, auto *array) {
                    if (at_edge && !field.has_cell(stencil.size, first + Offset{0, 0, x})) return;
                    array[field.index(stencil.size, first) + x] = field.of(cell);
                });
            } else {
                Stage::Outputs::each([&](auto output) {
                    using Field = typename decltype(output)::Field;
                    if constexpr (Stencil::Fields::template has<Field>) (*targets[Field::group])[Field{}][margin + x] = Field::of(cell);
                });
            }
        }
    };

public:
    // Does `steps` steps, but at most `depth`. A tile has at least so many planes.
    static void run(Context &context, const char *label, const Stencil &stencil, long long steps, int least_planes) {
        const Place size = stencil.size;
        if (size.z <= 0 || size.y <= 0 || size.x <= 0) return;
        // The halos of the deepest pass have room for any, so that all passes ask the pool for the same.
        const Rings deepest(stencil, depth);
        const Tiles tiles(size, least_planes, deepest.rows_that_fit(), useful_x, lanes);
        std::vector<size_t> starts(1);
        for (long long number = 0; number < tiles.count(); ++number) {
            starts.push_back(starts.back() + halo_bytes<Stencil>(tiles[number], deepest.region_of(0, tiles[number])));
        }
        DeviceBuffer<unsigned char> memory(context, label, {static_cast<long long>(starts.back())});
        unsigned char *const halos = memory;
        const int count = static_cast<int>(std::min<long long>(steps, depth));
#pragma omp parallel if (tiles.count() > 1 && size.z * size.y * size.x * count >= parallel_from)
        {
            Rings rings(stencil, count);
#pragma omp for schedule(static)
            for (long long number = 0; number < tiles.count(); ++number) {
                if (starts[number] == starts[number + 1]) continue;
                save_halo(stencil, tiles[number], rings.region_of(0, tiles[number]), halos + starts[number]);
            }
#pragma omp for schedule(dynamic)
            for (long long number = 0; number < tiles.count(); ++number) {
                if (!rings.lines_) rings.allocate(tiles.rows());
                rings.piece_ = tiles.column_of(number);
                rings.walk(tiles[number], halos + starts[number]);
            }
        }
    }

private:
    Rings(const Stencil &stencil, int steps) : stencil_(stencil), last_(steps * Stages::count) {
        const auto times = [](int count, Offset by) { return Offset{count * by.z, count * by.y, count * by.x}; };
        levels_[0].step = levels_[0].stage = -1;
        levels_[0].below = times(steps, Reach::below());
        levels_[0].above = times(steps, Reach::above());
        int oldest = 0;
        for (int step = 0; step < steps; ++step) {
            Stages::each([&](auto stage) {
                using Stage = decltype(stage);
                constexpr int all_shifts[] = {shifts...};
                const Level &before = levels_[step * Stages::count + Stage::number];
                Level &level = levels_[step * Stages::count + Stage::number + 1] = before;
                level.step = step;
                level.stage = Stage::number;
                level.lag += Stage::Z::above;
                level.below = level.below + times(-1, Stage::below());
                level.above = level.above + times(-1, Stage::above());
                if (&level != &levels_[last_]) {
                    Stage::Outputs::each([&](auto output) {
                        constexpr int group = decltype(output)::Field::group;
                        level.shifted[group] = before.shifted[group] + all_shifts[Stage::number];
                    });
                }
                for (int group = 0; group < groups; ++group) {
                    oldest = std::max(oldest, level.lag + std::max(before.shifted[group] + Stage::Z::below, level.shifted[group]));
                }
            });
        }
        slots_ = oldest + batch;
    }

    // The ring gets about half of the cache, as the arrays stream through the rest.
    long long rows_that_fit() const {
        const long long halo = levels_[0].below.y + levels_[0].above.y;
        return std::max({second_level_cache() * 7 / 16 / static_cast<long long>(slots_ * sizeof(Line)) - halo, halo, 1LL});
    }

    void allocate(int rows) {
        height_ = levels_[0].below.y + rows + levels_[0].above.y;
        lines_.reset(new Line[slots_ * height_]());
    }

    // The cells that a level works out for a tile.
    Region region_of(int number, const Region &tile) const {
        return tile.widened(stencil_, levels_[number].below, levels_[number].above);
    }

    // Where the ring has a plane that is so far ahead of the first one that this turn loads, less its shifts.
    Line *plane(int ahead) const {
        int slot = slot_ + ahead;
        slot += slot < 0 ? slots_ : slot >= slots_ ? -slots_ : 0;
        return &lines_[slot * height_ + levels_[0].below.y];
    }

    // Moves a level to its plane of the turn at `z`. False if it has none.
    bool move(int number, long long z, int ahead, long long end) {
        Level &level = levels_[number];
        level.z = z + ahead - level.lag;
        if (level.z < corner_.z - level.below.z || level.z >= end + level.above.z) return false;
        if (!Z::exists(level.z, stencil_.size.z)) return false;
        for (int group = 0; group < groups; ++group) {
            level.targets[group] = plane(ahead - level.lag - level.shifted[group]);
            for (int dz = -rz; dz <= rz && number > 0; ++dz) {
                const int held = Stages::count > 1 || Reach::Z::below != Reach::Z::above ? clamp_dz(number, dz) : dz;
                level.planes[group][rz + dz] = plane(ahead - level.lag - levels_[number - 1].shifted[group] + held);
            }
        }
        return true;
    }

    // The nearest plane that a level reads. Others may not be in the ring.
    int clamp_dz(int number, int dz) const {
        const Level &before = levels_[number - 1], &level = levels_[number];
        return std::clamp(dz, level.below.z - before.below.z, before.above.z - level.above.z);
    }

    __attribute__((flatten)) void work(int number, int row) {
        const Level &level = levels_[number];
        prefetch(level, number, row);
        if (number == 0) return load(level, row);
        Stages::each([&](auto stage) {
            using Stage = decltype(stage);
            if (Stages::count > 1 && level.stage != Stage::number) return;
            if constexpr (Stage::number == Stages::count - 1) {
                if (number == last_) return update_row<Stage, true>(level, row);
            }
            if constexpr (depth > 1 || Stage::number < Stages::count - 1) update_row<Stage, false>(level, row);
        });
    }

    void walk(const Region &tile, const unsigned char *halo) {
        const Place corner = corner_ = tile.corner, end = tile.end;
        tile_ = tile;
        loaded_ = region_of(0, tile);
        halo_ = halo;
        width_ = static_cast<int>(end.x - corner.x);
        share_ = static_cast<int>(ceil_div(width_, (last_ + 1) * lanes)) * lanes;
        for (int number = 0; number <= last_; ++number) fit(number);
        const Level &loading = levels_[0];
        for (long long z = corner.z - loading.below.z; z < end.z + loading.above.z; z += batch, slot_ = (slot_ + batch) % slots_) {
            if constexpr (batch > 1) {
                for (int number = 0; number <= last_; ++number) {
                    for (int ahead = 0; ahead < batch; ++ahead) {
                        if (!move(number, z, ahead, end.z)) continue;
                        for (int row = levels_[number].first_row; row < levels_[number].end_row; ++row) work(number, row);
                    }
                }
            } else {
                bool is_due[depth * Stages::count + 1];
                for (int number = 0; number <= last_; ++number) is_due[number] = move(number, z, 0, end.z);
                for (int turn = loading.first_row; turn < loading.end_row + last_ * row_lag; ++turn) {
                    for (int number = 0; number <= last_; ++number) {
                        const int row = turn - number * row_lag;
                        if (is_due[number] && row >= levels_[number].first_row && row < levels_[number].end_row) work(number, row);
                    }
                }
            }
        }
    }

    // Gives a level its rows and cells in the tile.
    void fit(int number) {
        const Place size = stencil_.size;
        const Region region = region_of(number, tile_);
        Level &level = levels_[number];
        level.first_row = static_cast<int>(region.corner.y - corner_.y);
        level.end_row = static_cast<int>(region.end.y - corner_.y);
        level.inner_from = level.from = static_cast<int>(region.corner.x - corner_.x);
        level.inner_to = level.to = static_cast<int>(region.end.x - corner_.x);
        if (X::is_periodic || number == 0) return;
        const Level &before = levels_[number - 1];
        const long long first = before.below.x - level.below.x, after = size.x - X::shortfall - (before.above.x - level.above.x);
        level.inner_from = static_cast<int>(std::clamp<long long>(first - corner_.x, level.from, level.to));
        level.inner_to = static_cast<int>(std::clamp<long long>(after - corner_.x, level.inner_from, level.to));
    }

    void load(const Level &level, int row) {
        each_piece(stencil_, tile_, loaded_, level.z, corner_.y + row, [&](auto field, long long x, auto *cells, int count, bool is_saved) {
            auto *const to = level.targets[field.group][row][field] + margin + (x - corner_.x);
            if (!is_saved) return each_cell(0, count, [to, cells](int i) { to[i] = cells[i]; });
            std::memcpy(to, halo_, count * sizeof *to);
            halo_ += count * sizeof *to;
        });
    }

    // Asks for a share of the rows that a later turn loads and stores. All at once would stall the core.
    void prefetch(const Level &level, int number, int row) const {
        if (number * share_ >= width_) return;
        Place loaded{level.z + level.lag + (batch > 1 ? batch : 0), corner_.y + row + (batch > 1 ? 0 : 2), corner_.x + number * share_};
        if (ry > 0 && loaded.y >= tile_.end.y) loaded = loaded + Offset{1, static_cast<int>(tile_.corner.y - tile_.end.y), 0};
        const auto ask = [&](auto field, auto *array, Place at) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(array) + field.index(stencil_.size, at) * sizeof *array;
            for (size_t byte = 0; byte < share_ * sizeof *array; byte += 64) {
                __builtin_prefetch(reinterpret_cast<void *>(start + byte), 0, 2);
                asm volatile("");  // or gcc takes the function for one that does nothing
            }
        };
        Stencil::Loaded::each([&](auto field) { ask(field, stencil_.source_of(field), loaded); });
        stencil_.writes([&](auto field, auto *array) {
            if (!Stencil::Loaded::template has<decltype(field)>) ask(field, array, loaded + Offset{-levels_[last_].lag, 0, 0});
        });
    }

    template <typename Stage, bool is_last>
    void update_row(const Level &level, int number) {
        const Row row(stencil_, level, number, corner_);
        const Place size = stencil_.size;

        // The cells at the ends are worked out first and put last, as the loop between them may write over them.
        constexpr int most_before = X::is_periodic ? 0 : Stage::X::below;
        constexpr int most_after = X::is_periodic ? 0 : Stage::X::above + X::shortfall;
        const int from = level.inner_from, to = level.inner_to;
        const auto for_ends = [&](auto visit) {
            for (int i = 0; i < most_before; ++i) {
                if (level.from + i < from) visit(i, level.from + i);
            }
            for (int i = 0; i < most_after; ++i) {
                if (to + i < level.to) visit(most_before + i, to + i);
            }
        };
        bool are_kept = Stage::colour < 0;  // by margins, which then need no test
        Stage::Outputs::each([&](auto output) {
            using Margin = typename decltype(output)::Margins::X;
            are_kept &= Margin::below == most_before && Margin::above == most_after && !output.starts_as_zero;
        });
        Result ends[most_before + most_after + 1] = {};
        for_ends([&](int i, int x) { ends[i] = are_kept ? row.old(x) : row.template updated<Stage, true, true>(x); });

        if (Z::template is_within<Span<Stage::Z::below, Stage::Z::above + Z::shortfall>>(row.first.z, size.z) &&
            Y::template is_within<Span<Stage::Y::below, Stage::Y::above + Y::shortfall>>(row.first.y, size.y)) {
            // Whole, aligned vectors are quicker than a loop with ends.
            if (Stage::is_harmless && (!is_last || (level.to % lanes == 0 && (!X::shortfall || to == level.to)))) {
                update_cells<Stage, is_last, false>(level, number, from & -lanes, (to + lanes - 1) & -lanes);
            } else {
                update_cells<Stage, is_last, false>(level, number, from, to);
            }
        } else {
            update_cells<Stage, is_last, true>(level, number, from, to);
        }
        for_ends([&](int i, int x) { row.template put<Stage, is_last, true>(x, ends[i], folded_); });
        if constexpr (is_last) folded_.finish(stencil_, row.first, piece_, width_);
    }

    // The loop has a Row of its own, which no edge of x indexes and so can stay in registers.
    template <typename Stage, bool is_last, bool at_edge>
    __attribute__((flatten)) void update_cells(const Level &level, int number, int from, int to) {
        const Row row(stencil_, level, number, corner_);
        each_cell(from, to, [&row, &folded = folded_](int x) {
            row.template put<Stage, is_last, at_edge>(x, row.template updated<Stage, at_edge, false>(x), folded);
        });
    }

    const Stencil stencil_;
    const int last_;  // level
    Level levels_[depth * Stages::count + 1] = {};
    std::unique_ptr<Line[]> lines_;
    int slots_, height_ = 0;
    int slot_ = 0;  // of the first plane that this turn loads
    Region tile_ = {}, loaded_ = {};
    const unsigned char *halo_ = nullptr;  // what is left of the tile's
    Place corner_ = {};
    int width_ = 0, share_ = 0;  // of the tile, and of one level's prefetching
    long long piece_ = 0;        // of its rows that the tile has
    FoldedRow<Stencil, useful_x> folded_;
};

MDD_END_NAMESPACE
