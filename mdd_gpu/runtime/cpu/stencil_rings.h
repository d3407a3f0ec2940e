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

#include <cstring>
#include <memory>
#include <vector>

#include "buffers.h"
#include "stencil_shifts.h"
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
    // So that a result is used while it is in the fastest cache, levels take turns every few rows; or, where
    // planes are single rows, every few planes. A star that reads ahead needs no other rows of this turn's planes.
    static constexpr int batch = ry == 0 && rz > 0 ? 4 : 1, band = 4;
    static constexpr int row_lag = Stages::is_star && Stages::least_ahead > 0 ? 0 : ry;
    using Line = Cells<Cell, useful_x + 2 * margin>;

    // Rows and cells count from the tile's corner.
    struct Level {
        int step, stage;            // -1 for the level that loads
        int lag;                    // behind that one
        int shifted[groups];        // by this level and those before
        int behind[groups][2 * rz + 1];  // how far the slots that it reads are behind that of the loaded plane
        long long first_plane, end_plane;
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
        Line *planes[groups][2 * rz + 1], *targets[groups];

        Row(const Stencil &stencil, const Level &level, int number, Place corner)
            : stencil(stencil), first{level.z, corner.y + number, corner.x} {
            this->stencil.go_to_step(level.step);
#pragma GCC unroll 16
            for (int group = 0; group < groups; ++group) {
                targets[group] = level.targets[group] + number;
#pragma GCC unroll 16
                for (int dz = 0; dz <= 2 * rz; ++dz) planes[group][dz] = level.planes[group][dz] + number;
            }
        }

        void go_to_next() {
            ++first.y;
#pragma GCC unroll 16
            for (int group = 0; group < groups; ++group) {
                ++targets[group];
#pragma GCC unroll 16
                for (int dz = 0; dz <= 2 * rz; ++dz) ++planes[group][dz];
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
                return value_of(planes[field.group][rz + by.z][by.y][field][margin + x + by.x]);
            };
            Result cell = old(x);
            constexpr bool speculates = Stage::is_harmless && !crosses_rows;
            update_fetching<Stage, crosses_rows, crosses_x, speculates>(stencil, /* step */ 0, first + Offset{0, 0, x}, cell, fetch);
            return cell;
        }

        template <typename Stage, bool is_last, bool at_edge>
        __attribute__((flatten)) void update_cells(int from, int to, FoldedRow<Stencil, useful_x> &folded) const {
            const Row row = *this;  // no store can change a copy, so it stays in registers
            each_cell(from, to, [&row, &folded](int x) {
                row.template put<Stage, is_last, at_edge>(x, row.template updated<Stage, at_edge, false>(x), folded);
            });
        }

        // Updates the line of the cache that starts at x, where no edge is near.
        template <typename Stage, bool is_last>
        __attribute__((flatten)) void update_line(int x, FoldedRow<Stencil, useful_x> &folded) const {
            Shifted<Cell, lanes, rx> shifted;
            Stencil::Fields::each([&](auto field) { shifted.fill(field, (*planes[field.group][rz])[field] + margin + x); });
            each_cell(0, lanes, [this, x, &shifted, &folded](int lane) {
                const auto fetch = [this, x, lane, &shifted](auto field, Offset by) {
                    if (shifted.has(field, by)) return shifted.at(field, by.x, lane);
                    return value_of(planes[field.group][rz + by.z][by.y][field][margin + x + lane + by.x]);
                };
                Result cell = old(x + lane);
                update_fetching<Stage, false, false, true>(stencil, /* step */ 0, first + Offset{0, 0, x + lane}, cell, fetch);
                put<Stage, is_last, false>(x + lane, cell, folded);
            });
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
        const Tiles tiles(size, least_planes, deepest.rows_that_fit(), deepest.columns_that_fit(), lanes);
        std::vector<size_t> starts(1);
        for (long long number = 0; number < tiles.count(); ++number) {
            size_t bytes = 0;
            tiles.each_in(number, [&](const Region &tile) { bytes += halo_bytes<Stencil>(deepest.loading_of(tiles[number], tile)); });
            starts.push_back(starts.back() + bytes);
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
                unsigned char *halo = halos + starts[number];
                tiles.each_in(number, [&](const Region &tile) { halo = save_halo(stencil, rings.loading_of(tiles[number], tile), halo); });
            }
#pragma omp for schedule(dynamic)
            for (long long number = 0; number < tiles.count(); ++number) {
                if (!rings.lines_) rings.allocate(tiles);
                rings.piece_ = tiles.column_of(number);
                rings.halo_ = halos + starts[number];
                tiles.each_in(number, [&](const Region &tile) { rings.walk(tiles[number], tile); });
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
                    for (int dz = -rz; dz <= rz; ++dz) {  // planes that the stage does not read may not be in the ring
                        const int read = std::clamp(dz, -Stage::Z::below, Stage::Z::above);
                        level.behind[group][rz + dz] = level.lag + before.shifted[group] - read;
                    }
                }
            });
        }
        slots_ = oldest + batch;
    }

    // The ring gets about half of the cache, as the arrays stream through the rest.
    long long rows_that_fit() const {
        const long long halo = levels_[0].below.y + levels_[0].above.y;
        return std::max({second_level_cache() * 7 / 16 / static_cast<long long>(slots_ * sizeof(Line)) - halo, 2 * halo, 1LL});
    }

    // Where planes are single rows, only the width can make it fit. That of partial results is the same everywhere.
    long long columns_that_fit() const {
        if (has_fold<Stencil> || stencil_.size.y > 1) return useful_x;
        const long long fitting = second_level_cache() * 10 / 16 / static_cast<long long>(slots_ * sizeof(Cell)) - 2 * margin;
        return std::min<long long>(std::max(fitting / lanes * lanes, std::max(8LL * margin, 256LL)), useful_x);
    }

    void allocate(const Tiles &tiles) {
        const Offset below = levels_[0].below, above = levels_[0].above;
        height_ = below.y + tiles.rows() + above.y;
        lines_.reset(new Line[slots_ * height_]());
        if (tiles.are_chained()) handed_on_.reset(new Line[(below.z + tiles.planes() + above.z + 1) * below.y]);
        for (int slot = 0; slot < 2 * slots_ + batch; ++slot) planes_.push_back(&lines_[slot % slots_ * height_ + below.y]);
    }

    // The cells that a level works out for a tile.
    Region region_of(int number, const Region &tile) const {
        return tile.widened(stencil_, levels_[number].below, levels_[number].above);
    }

    // What a tile does not get from the one before it.
    Loading loading_of(const Region &chain, const Region &tile) const {
        Region loaded = region_of(0, tile);
        if (tile.corner.y > chain.corner.y) loaded.corner.y = tile.corner.y;
        return {chain, loaded};
    }

    // Moves a level to its plane of the turn at `z`. False if it has none.
    bool move(int number, long long z, int ahead) {
        Level &level = levels_[number];
        level.z = z + ahead - level.lag;
        if (level.z < level.first_plane || level.z >= level.end_plane) return false;
        Line *const *const loaded = &planes_[slots_ + slot_ + ahead];
        for (int group = 0; group < groups; ++group) {
            level.targets[group] = loaded[-level.lag - level.shifted[group]];
            for (int dz = 0; dz <= 2 * rz; ++dz) level.planes[group][dz] = loaded[-level.behind[group][dz]];
        }
        return true;
    }

    // A level's rows from `first` to before `end`, as far as it has them.
    __attribute__((flatten)) void work(int number, int first, int end) {
        const Level &level = levels_[number];
        first = std::max(first, level.first_row), end = std::min(end, level.end_row);
        if (first >= end) return;
        prefetch(level, number, first, end);
        if (number == 0) return load(level, first, end);
        Stages::each([&](auto stage) {
            using Stage = decltype(stage);
            if (Stages::count > 1 && level.stage != Stage::number) return;
            if constexpr (Stage::number == Stages::count - 1) {
                if (number == last_) return update_rows<Stage, true>(level, first, end);
            }
            if constexpr (depth > 1 || Stage::number < Stages::count - 1) update_rows<Stage, false>(level, first, end);
        });
    }

    void walk(const Region &chain, const Region &tile) {
        const Place corner = corner_ = tile.corner, end = tile.end;
        tile_ = tile;
        loading_ = loading_of(chain, tile);
        width_ = static_cast<int>(end.x - corner.x);
        share_ = static_cast<int>(ceil_div(width_, last_ * lanes)) * lanes;
        for (int number = 0; number <= last_; ++number) fit(number);
        const Level &loading = levels_[0];
        for (long long z = corner.z - loading.below.z; z < end.z + loading.above.z; z += batch, slot_ = (slot_ + batch) % slots_) {
            if constexpr (batch > 1) {
                for (int number = 0; number <= last_; ++number) {
                    for (int ahead = 0; ahead < batch; ++ahead) {
                        if (move(number, z, ahead)) work(number, 0, height_);
                    }
                }
            } else {
                bool is_due[depth * Stages::count + 1];
                for (int number = 0; number <= last_; ++number) is_due[number] = move(number, z, 0);
                for (int turn = loading.first_row; turn < loading.end_row + last_ * row_lag; turn += band) {
                    for (int number = 0; number <= last_; ++number) {
                        if (is_due[number]) work(number, turn - number * row_lag, turn + band - number * row_lag);
                    }
                }
            }
        }
    }

    // Gives a level its planes, rows and cells in the tile.
    void fit(int number) {
        const Place size = stencil_.size;
        const Region region = region_of(number, tile_);
        Level &level = levels_[number];
        level.first_plane = region.corner.z;
        level.end_plane = region.end.z;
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

    // A tile's first rows may have been overwritten by the one before it, which has handed them on as they were.
    void load(const Level &level, int first, int end) {
        const int handed = level.below.y, rows = static_cast<int>(tile_.end.y - corner_.y);
        const long long plane = (level.z - corner_.z + level.below.z) * handed;
        const auto copy = [&](auto field, Line &to, Line &from) {
            auto *const target = to[field] + margin, *const source = from[field] + margin;
            each_cell(level.from, level.to, [target, source](int x) { target[x] = source[x]; });
        };
        for (int row = first; row < end; ++row) {
            if (ry > 0 && corner_.y + row < loading_.cells.corner.y) {
                Stencil::Loaded::each([&](auto field) { copy(field, level.targets[field.group][row], handed_on_[plane + handed + row]); });
                continue;
            }
            each_piece(stencil_, loading_, level.z, corner_.y + row, [&](auto field, long long x, auto *cells, int count, bool is_saved) {
                auto *const to = level.targets[field.group][row][field] + margin + (x - corner_.x);
                if (!is_saved) return each_cell(0, count, [to, cells](int i) { to[i] = cells[i]; });
                std::memcpy(to, halo_, count * sizeof *to);
                halo_ += count * sizeof *to;
            });
            if (ry > 0 && row >= rows - handed && row < rows && tile_.end.y < loading_.chain.end.y) {
                Stencil::Loaded::each([&](auto field) { copy(field, handed_on_[plane + handed + row - rows], level.targets[field.group][row]); });
            }
        }
    }

    // Asks for a share of the rows that a later turn loads and stores. All at once would stall the core.
    void prefetch(const Level &level, int number, int first, int end) const {
        const int x = (number - 1) * share_;
        if (number == 0 || x >= width_) return;
        const auto ask = [&](const auto *cells, long long index) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(cells) + index * sizeof *cells;
            for (size_t byte = 0; byte < share_ * sizeof *cells; byte += 64) {
                __builtin_prefetch(reinterpret_cast<void *>(start + byte), 0, 3);
                asm volatile("");  // or gcc takes the function for one that does nothing
            }
        };
        // Each level covers all rows that are loaded, with those at its own two ends.
        const Level &loading = levels_[0];
        const long long z = level.z + level.lag + batch;
        if (ry > 0 && first == level.first_row) first = loading.first_row;
        if (ry > 0 && end == level.end_row) end = loading.end_row;
        for (int row = first; row < end; ++row) {
            const Place at{z, corner_.y + row, corner_.x + x};
            Stencil::Loaded::each([&](auto field) {
                if (ry == 0 || at.y >= loading_.cells.corner.y) return ask(stencil_.source_of(field), field.index(stencil_.size, at));
                ask(handed_on_[(z - corner_.z + loading.below.z + 1) * loading.below.y + row][field], margin + x);
            });
            stencil_.writes([&](auto field, auto *array) {
                if (Stencil::Loaded::template has<decltype(field)>) return;
                ask(array, field.index(stencil_.size, at + Offset{-levels_[last_].lag, 0, 0}));
            });
        }
    }

    template <typename Stage, bool is_last>
    void update_rows(const Level &level, int first, int end) {
        const Place size = stencil_.size;
        // The cells at the ends are worked out first and put last, as the loop between them may write over them.
        constexpr int most_before = X::is_periodic ? 0 : Stage::X::below;
        constexpr int most_after = X::is_periodic ? 0 : Stage::X::above + X::shortfall;
        const int from = level.inner_from, to = level.inner_to, before = from - level.from, after = level.to - to;
        const auto for_ends = [&](auto visit) {
            for (int i = 0; i < most_before; ++i) {
                if (i < before) visit(i, from - before + i);
            }
            for (int i = 0; i < most_after; ++i) {
                if (i < after) visit(most_before + i, to + i);
            }
        };
        bool are_kept = Stage::colour < 0;  // by margins, which then need no test
        Stage::Outputs::each([&](auto output) {
            using Margin = typename decltype(output)::Margins::X;
            are_kept &= Margin::below == most_before && Margin::above == most_after && !output.starts_as_zero;
        });
        const bool is_inner_plane = Z::template is_within<Span<Stage::Z::below, Stage::Z::above + Z::shortfall>>(level.z, size.z);
        // Whole, aligned vectors are quicker than a loop with ends.
        const bool rounds = Stage::is_harmless && (!is_last || (level.to % lanes == 0 && (!X::shortfall || after == 0)));

        // No edge of x indexes this Row, so it can stay in registers.
        Row row(stencil_, level, first, corner_);
        for (int number = first; number < end; ++number, row.go_to_next()) {
            Result ends[most_before + most_after + 1] = {};
            for_ends([&](int i, int x) {
                ends[i] = are_kept ? row.old(x) : Row(stencil_, level, number, corner_).template updated<Stage, true, true>(x);
            });
            if (!is_inner_plane || !Y::template is_within<Span<Stage::Y::below, Stage::Y::above + Y::shortfall>>(row.first.y, size.y)) {
                update_cells<Stage, is_last, true>(level, number, from, to);
            } else if (!rounds) {
                update_cells<Stage, is_last, false>(level, number, from, to);
            } else if constexpr (Stage::is_harmless && Stage::X::reach > 0 && Shifted<Cell, lanes, rx>::suits_any(typename Stencil::Fields{})) {
                for (int x = from & -lanes; x < to; x += lanes) row.template update_line<Stage, is_last>(x, folded_);
            } else if constexpr (Stage::is_harmless) {
                row.template update_cells<Stage, is_last, false>(from & -lanes, (to + lanes - 1) & -lanes, folded_);
            }
            for_ends([&](int i, int x) { row.template put<Stage, is_last, true>(x, ends[i], folded_); });
            if constexpr (is_last) folded_.finish(stencil_, row.first, piece_, width_);
        }
    }

    // The rarer loops stay out of the one over rows.
    template <typename Stage, bool is_last, bool at_edge>
    __attribute__((flatten, noinline)) void update_cells(const Level &level, int number, int from, int to) {
        Row(stencil_, level, number, corner_).template update_cells<Stage, is_last, at_edge>(from, to, folded_);
    }

    const Stencil stencil_;
    const int last_;  // level
    Level levels_[depth * Stages::count + 1] = {};
    std::unique_ptr<Line[]> lines_, handed_on_;
    std::vector<Line *> planes_;  // row 0 of each slot, twice over, so that no index has to wrap
    int slots_, height_ = 0;
    int slot_ = 0;  // of the first plane that this turn loads
    Region tile_ = {};
    Loading loading_ = {};
    const unsigned char *halo_ = nullptr;  // what is left of the chain's
    Place corner_ = {};
    int width_ = 0, share_ = 0;  // of the tile, and of one level's prefetching
    long long piece_ = 0;        // of its rows that the tile has
    FoldedRow<Stencil, useful_x> folded_;
};

MDD_END_NAMESPACE
