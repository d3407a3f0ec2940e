// The engine for stencils that streams planes through registers.
#pragma once

#include "pack.cuh"
#include "stencil_tile.cuh"

MDD_BEGIN_NAMESPACE

// `count` cells in a line, some of which may lie beyond an edge that is not fixed or periodic.
template <typename Axis, int count>
struct Ghosts {
    int from[count];  // the cell that has each one's value, or -1 for the constant

    __device__ Ghosts(long long first, long long n) {
#pragma unroll
        for (int i = 0; i < count; ++i)
            from[i] = Axis::is_outside(first + i, n) ? -1 : int(Axis::held(first + i, n) - first);
    }

    // Registers have no addresses, so it compares where it would index.
    template <typename T, typename Line>
    __device__ void fill(T outside, Line line) const {
        constexpr int farthest = Axis::edge == Edge::mirrored ? 2 * Axis::reach : Axis::reach * Axis::folds_back;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            T value = Axis::is_constant && from[i] < 0 ? T(outside) : T(line(i));
#pragma unroll
            for (int other = 0; other < count; ++other) {
                const T candidate = line(other);
                if (other != i && other >= i - farthest && other <= i + farthest && from[i] == other) value = candidate;
            }
            line(i) = value;
        }
    }
};

// Streaming through registers. A block of threads_y x threads_x covers a tile in y and x, each thread
// with rows x width cells of it, and walks along z. Each new plane goes down a pipeline of `depth` steps,
// which keep the few planes that they still need in registers. So a cell is loaded and stored once for all
// those steps, at the price of a halo that neighbouring blocks work out too. Neighbours along x come from
// other lanes of the warp, and those along y through shared memory.
template <int depth, int threads_y, int threads_x, int rows, int width, bool spare_plane, typename Stencil>
struct Streamer {
    using Cell = typename Stencil::Cell;
    using Result = typename Stencil::Result;
    using Z = typename Stencil::Z;
    using Y = typename Stencil::Y;
    using X = typename Stencil::X;
    static constexpr bool is_star = Stencil::is_star;
    static constexpr int rz = Z::reach, ry = Y::reach, rx = X::reach;
    static constexpr int ny = threads_y * rows, nx = threads_x * width;
    static constexpr int halo_y = depth * ry, halo_x = (depth * rx + width - 1) / width * width;
    // The planes that give neighbours along y reach this far along z. A step trails the one before it
    // by `lag` planes: so far that those planes are known a turn early, and one barrier serves all steps.
    static constexpr int shared_reach = is_star ? 0 : rz, lag = ry > 0 && shared_reach == rz ? rz + 1 : rz;
    static constexpr int kept = rz + 1 + lag, slots = 2 * shared_reach + 1 + spare_plane;

    struct Plane {
        Cell cells[rows][width];
    };
    using Window = Cell[2 * rz + 1][rows + 2 * ry][width + 2 * rx];  // a thread's cells and their neighbours
    using Shared = Cells<Cell, ny * nx>;

    const Stencil &stencil;
    Shared *shared;  // `slots` planes for each step
    int thread_y, thread_x;  // where this thread's cells start in the tile
    Place begin;  // the same in the grid. Planes count from here, the first to finish,
    int span;  // and so many are finished.
    bool is_aligned;
    int changes_from;  // the planes that can change
    unsigned changes_count;
    unsigned existing = 0, changing = 0, stored = 0;  // a bit for each of this thread's cells
    long long starts[rows];  // where its rows lie in a plane

    __device__ Streamer(const Stencil &stencil, Shared *shared, Place corner, int span)
        : stencil(stencil),
          shared(shared),
          thread_y(threadIdx.x / threads_x * rows),
          thread_x(threadIdx.x % threads_x * width),
          begin(corner + Offset{0, thread_y, thread_x}),
          span(span),
          is_aligned(stencil.size.x % width == 0) {
        const Place size = stencil.size;
        const auto check = [&](auto, auto *grid) { is_aligned &= are_aligned<width>(grid); };
        stencil.reads(check);
        stencil.writes(check);
        const bool is_fixed = Z::edge == Edge::fixed;
        changes_from = int(max(Z::below * is_fixed - begin.z, -1LL * depth * rz));
        changes_count = max(int(min(size.z - Z::above * is_fixed - begin.z, 1LL * span + depth * rz)) - changes_from, 0);
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            const int in_y = thread_y + i / width, in_x = thread_x + i % width;
            const long long y = corner.y + in_y, x = corner.x + in_x;
            const bool is_useful = in_y >= halo_y && in_y < ny - halo_y && in_x >= halo_x && in_x < nx - halo_x;
            existing |= (Y::exists(y, size.y) && X::exists(x, size.x)) << i;
            changing |= (Y::changes(y, size.y) && X::changes(x, size.x)) << i;
            stored |= (is_useful && y < size.y && x < size.x) << i;
            if (i % width == 0) starts[i / width] = stencil.index(stencil.own({0, y, x}));
        }
    }

    __device__ static void run(const Stencil &stencil, long long span, long long steps) {
        Shared *shared = nullptr;
        if constexpr (ry > 0) {
            __shared__ Shared planes[depth * slots];
            shared = planes;
        }
        const Place corner = first_cell<ny - 2 * halo_y, nx - 2 * halo_x>(stencil.size, span) + Offset{0, -halo_y, -halo_x};
        const Streamer self(stencil, shared, corner, int(min(span, stencil.size.z - corner.z)));

        // Most tiles are far from every edge, and need none of the tests.
        if (Stencil::is_harmless && self.is_aligned && steps >= depth &&
            stencil.contains(corner + Offset{-depth * rz, 0, 0}) &&
            stencil.contains(corner + Offset{self.span - 1 + depth * rz, ny - 1, nx - 1})) {
            self.template walk<false>(0);
        } else {
            self.template walk<true>(steps < depth ? depth - int(steps) : 0);
        }
    }

    // A pass of fewer steps leaves the first `idle` ones out.
    template <bool at_edge>
    __device__ void walk(int idle) const {
        constexpr int early = at_edge || threads_y > 1 ? 1 : 2;  // planes are loaded so many turns before their use
        Plane planes[depth][kept] = {}, coming[early];
#pragma unroll
        for (int i = 0; i < early; ++i) coming[i] = load<at_edge>(i - depth * rz);
        if constexpr (ry > 0 && shared_reach > 0) {  // the first turns read slots that no turn has filled
            for (int i = 0; i < depth * slots; ++i) share(shared[i], planes[0][0]);
        }

        // Unrolled by the number of kept planes, moving them along only renames registers.
        constexpr int unrolled = kept <= 5 ? kept : 1;
        [[maybe_unused]] int slot = 0;
        unsigned history = 0;  // a bit for each recent plane: whether it can change
        for (int start = -depth * rz; start < span + depth * lag; start += unrolled) {
#pragma unroll
            for (int z = start; z < start + unrolled; ++z) {
                if constexpr (ry > 0) {
                    slot = slot + 1 == slots ? 0 : slot + 1;
                    if (!spare_plane) __syncthreads();
#pragma unroll
                    for (int level = 0; level < depth; ++level) {
                        share(shared[level * slots + slot], planes[level][rz + shared_reach + 1]);
                    }
                    __syncthreads();
                }
                Plane plane = coming[0];
#pragma unroll
                for (int i = 1; i < early; ++i) coming[i - 1] = coming[i];
                coming[early - 1] = load<at_edge>(z + early);

                history = history << 1 | (Z::is_periodic || unsigned(z - changes_from) < changes_count);
                const unsigned due = history & ~0u << (idle + 1) * lag;

                Result results[rows][width];
#pragma unroll
                for (int level = 0; level < depth; ++level) {
#pragma unroll
                    for (int i = 1; i < kept; ++i) planes[level][i - 1] = planes[level][i];
                    planes[level][kept - 1] = plane;
                    Window window;
                    gather(window, planes[level], shared + level * slots * (ry > 0), slot);
                    const bool is_due = due >> (level + 1) * lag & 1 && (lag > 0 || level >= idle);
                    step<at_edge>(window, level + 1, z - (level + 1) * lag, is_due ? changing : 0, results);
#pragma unroll
                    for (int i = 0; i < rows * width; ++i) plane.cells[i / width][i % width] = results[i / width][i % width];
                }
                store<at_edge>(z - depth * lag, results);
            }
        }
    }

    template <bool at_edge>
    __device__ Plane load(int z) const {
        const Place size = stencil.size;
        Plane plane = {};
        if (z >= span + depth * rz || (at_edge && !Z::exists(begin.z + z, size.z))) return plane;
        const long long first = (at_edge ? Z::own(begin.z + z, size.z) : begin.z + z) * (size.y * size.x);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            stencil.reads([&](auto member, auto *grid) {
                const auto *const from = grid + first + starts[row];
                if (at_edge && !is_aligned) {
#pragma unroll
                    for (int x = 0; x < width; ++x) {
                        const long long step = X::own(begin.x + x, size.x) - X::own(begin.x, size.x);
                        if (has(existing, row, x)) plane.cells[row][x].*member = from[step];
                    }
                } else if (!at_edge || has(existing, row, 0)) {
                    unpack(from, member, plane.cells[row]);
                }
            });
        }
        return plane;
    }

    template <bool at_edge>
    __device__ void store(int z, const Result (&results)[rows][width]) const {
        if (z < 0 || z >= span) return;
        const long long first = (begin.z + z) * (stencil.size.y * stencil.size.x);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (!has(stored, row, 0)) continue;
            stencil.writes([&](auto member, auto *grid) {
                if (at_edge && !is_aligned) {
#pragma unroll
                    for (int x = 0; x < width; ++x) {
                        if (has(stored, row, x)) grid[first + starts[row] + x] = results[row][x].*member;
                    }
                } else {
                    pack(grid + first + starts[row], member, results[row]);
                }
            });
        }
    }

    __device__ static bool has(unsigned bits, int row, int x) { return bits >> (row * width + x) & 1; }

    // One access of up to 128 bits.
    template <typename T>
    __device__ __forceinline__ static void move(Pack<T, width> *to, const Pack<T, width> *from) { *to = *from; }

    template <typename T, typename Member>
    __device__ static void unpack(const T *from, Member member, Cell *cells) {
        Pack<T, width> values;
        move(&values, reinterpret_cast<const Pack<T, width> *>(from));
#pragma unroll
        for (int i = 0; i < width; ++i) cells[i].*member = values.items[i];
    }

    template <typename T, typename Member, typename Source>
    __device__ static void pack(T *to, Member member, const Source *cells) {
        Pack<T, width> values;
#pragma unroll
        for (int i = 0; i < width; ++i) values.items[i] = cells[i].*member;
        move(reinterpret_cast<Pack<T, width> *>(to), &values);
    }

    __device__ void share(Shared &to, const Plane &plane) const {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            Stencil::shares(
                [&](auto member) { pack(to[member] + (thread_y + row) * nx + thread_x, member, plane.cells[row]); });
        }
    }

    // What it fetches from beyond the tile means nothing, and spoils only the halo.
    __device__ void gather(Window &window, const Plane (&planes)[kept], Shared *ring, int slot) const {
#pragma unroll
        for (int dz = -rz; dz <= rz; ++dz) {
#pragma unroll
            for (int row = -ry; row < rows + ry; ++row) {
                Cell *const line = window[rz + dz][ry + row] + rx;
                const bool is_own = row >= 0 && row < rows;
#pragma unroll
                for (int i = -rx; i < width + rx; ++i)
                    line[i] = is_own && i >= 0 && i < width ? planes[rz + dz].cells[row][i] : Cell{};
                if (ry > 0 && !is_own && (dz == 0 || !is_star)) {
                    Shared &from = ring[(slot + slots + dz - shared_reach) % slots];
                    const int y = min(max(thread_y + row, 0), ny - 1);
                    Stencil::shares([&](auto member) { unpack(from[member] + y * nx + thread_x, member, line); });
                }
                if (is_star && (dz != 0 || !is_own)) continue;
                Stencil::shares([&](auto member) {
#pragma unroll
                    for (int i = 0; i < rx; ++i) {
                        const int lane = threadIdx.x % 32, lanes = i / width + 1;
                        line[-1 - i].*member = __shfl_sync(~0u, +(line[width - 1 - i % width].*member), lane - lanes);
                        line[width + i].*member = __shfl_sync(~0u, +(line[i % width].*member), lane + lanes);
                    }
                });
            }
        }
    }

    __device__ void fill_ghosts(Window &window, [[maybe_unused]] long long z) const {
        [[maybe_unused]] constexpr int wz = 2 * rz + 1, wy = rows + 2 * ry, wx = width + 2 * rx;
        [[maybe_unused]] const Cell outside = stencil.outside();
        if constexpr (X::reach > 0 && (X::is_constant || X::folds_back)) {
            if (begin.x - rx < 0 || begin.x - rx + wx > stencil.size.x) {
                const Ghosts<X, wx> ghosts(begin.x - rx, stencil.size.x);
                stencil.reads([&](auto member, auto *) {
#pragma unroll
                    for (int line = 0; line < wz * wy; ++line) {
                        ghosts.fill(
                            outside.*member, [&](int i) -> auto & { return window[line / wy][line % wy][i].*member; });
                    }
                });
            }
        }
        if constexpr (Y::reach > 0 && (Y::is_constant || Y::folds_back)) {
            if (begin.y - ry < 0 || begin.y - ry + wy > stencil.size.y) {
                const Ghosts<Y, wy> ghosts(begin.y - ry, stencil.size.y);
                stencil.reads([&](auto member, auto *) {
#pragma unroll
                    for (int line = 0; line < wz * wx; ++line) {
                        ghosts.fill(
                            outside.*member, [&](int i) -> auto & { return window[line / wx][i][line % wx].*member; });
                    }
                });
            }
        }
        if constexpr (Z::reach > 0 && (Z::is_constant || Z::folds_back)) {
            if (z - rz < 0 || z - rz + wz > stencil.size.z) {
                const Ghosts<Z, wz> ghosts(z - rz, stencil.size.z);
                stencil.reads([&](auto member, auto *) {
#pragma unroll
                    for (int line = 0; line < wy * wx; ++line) {
                        ghosts.fill(
                            outside.*member, [&](int i) -> auto & { return window[i][line / wx][line % wx].*member; });
                    }
                });
            }
        }
    }

    // Whether the cell has the values that it needs, and is needed itself.
    __device__ bool counts(int level, int z, int y, int x) const {
        return z >= -(depth - level) * rz && z < span + (depth - level) * rz && y >= level * ry &&
               y < ny - level * ry && x >= halo_x - (depth - level) * rx && x < nx - halo_x + (depth - level) * rx;
    }

    template <bool at_edge>
    __device__ void step(Window &window, int level, int z, unsigned due, Result (&results)[rows][width]) const {
        if constexpr (at_edge) fill_ghosts(window, begin.z + z);
#pragma unroll
        for (int i = 0; i < rows * width; ++i) {
            const int row = i / width, x = i % width;
            const Place at = begin + Offset{z, row, x};
            const auto read = [&](auto member, auto *, Offset by) {
                return window[rz + by.z][ry + row + by.y][rx + x + by.x].*member;
            };
            Result &result = results[row][x] = {};
            static_cast<Cell &>(result) = window[rz][ry + row][rx + x];
            Result next = result;
            const bool changes = !at_edge || has(due, row, x);
            // To choose a result is cheaper than to branch around the work.
            if (Stencil::is_harmless || (changes && counts(level, z, thread_y + row, thread_x + x))) {
                stencil.update(read, next, at_edge ? stencil.own(at) : at);
            }
            if (changes) result = next;
        }
    }
};

MDD_END_NAMESPACE
