// Maps, reductions and scans with OpenMP. How values are grouped never depends on the number of threads.
#pragma once

#include <memory>

#include "device.h"
#include "divisor.h"

MDD_BEGIN_NAMESPACE

inline long long quotient(long long n, Divisor by) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<unsigned long long>(static_cast<Wide>(2ULL * n) * by.multiplier >> 64) >> by.shift;
}

// Calls `work(line, begin, end)` for stretches of lines. Threads take pieces of equal size, whatever the length
// of a line. If elements differ in cost, the pieces are small and are handed out one by one.
template <bool is_uneven, typename Work>
void map(long long lines, long long length, Work work) {
    const long long count = lines * length, piece = is_uneven ? 64 : 4096, pieces = ceil_div(count, piece);
    const auto run = [&](long long number) {
        const Work own = work;  // which no store can reach, so what it has captured stays in registers
        const long long first = number * piece;
        long long line = first / length, begin = first % length;
        for (long long left = std::min(piece, count - first); left > 0; ++line, begin = 0) {
            const long long end = std::min(begin + left, length);
            own(line, begin, end);
            left -= end - begin;
        }
    };
    if constexpr (is_uneven) {
#pragma omp parallel for schedule(dynamic, 4) if (pieces > 4)
        for (long long number = 0; number < pieces; ++number) run(number);
    } else {
#pragma omp parallel for schedule(static) if (count >= parallel_from)
        for (long long number = 0; number < pieces; ++number) run(number);
    }
}

// No value goes through more than about 32 steps in a row, which keeps rounding errors small.
constexpr long long run_length = 32, span_length = run_length * run_length;

template <typename T>
struct Elements {
    const T *values;
    template <typename... Place>
    T operator()(long long at, Place...) const { return values[at]; }
};

// Asks for a run of elements 2 KiB ahead. The processor's own prefetching stops at the end of each page.
template <typename T>
void prefetch(const T *run) {
    for (size_t byte = 0; byte < run_length * sizeof(T); byte += 64) {
        __builtin_prefetch(reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(run) + 2048 + byte));
    }
}

// Combines up to `span_length` elements. `load` reads from the `sources`.
template <bool commutative, typename T, typename Combine, typename Load, typename... Source>
T fold(long long begin, long long end, T identity, Combine combine, Load load, const Source *...sources) {
    T total = identity;
    if constexpr (commutative && std::is_arithmetic_v<T>) {
        // Independent sums, which the compiler keeps in vector registers.
        if (end - begin >= run_length) {
            T sums[run_length];
            for (T &sum : sums) sum = identity;
            for (; begin + run_length <= end; begin += run_length) {
                (prefetch(sources + begin), ...);
#pragma omp simd
                for (int lane = 0; lane < run_length; ++lane) sums[lane] = combine(sums[lane], load(begin + lane));
            }
#pragma GCC unroll 5
            for (int half = run_length / 2; half > 0; half /= 2) {
                for (int lane = 0; lane < half; ++lane) sums[lane] = combine(sums[lane], sums[lane + half]);
            }
            total = sums[0];
        }
    }
    for (; begin < end; begin += run_length) {
        T sum = load(begin);
        for (long long at = begin + 1; at < std::min(begin + run_length, end); ++at) sum = combine(sum, load(at));
        total = combine(total, sum);
    }
    return total;
}

// Sees the elements as rows x length x columns, and combines along the length. `load` gives one, and takes
// its flat index and its place on each of the three.
template <bool commutative, bool is_uneven, typename T, typename Combine, typename Load, typename... Source>
void reduce(long long rows, long long length, long long columns, T *results, T identity, Combine combine, Load load,
            const Source *...sources) {
    const long long span = columns == 1 ? span_length : run_length, spans = std::max(ceil_div(length, span), 1LL);
    const std::unique_ptr<T[]> partials(spans > 1 ? new T[rows * spans * columns] : nullptr);
    T *const target = spans > 1 ? partials.get() : results;
    const long long strips = ceil_div(columns, 1024);
#pragma omp parallel for collapse(3) schedule(static) if (rows * length * columns >= (is_uneven ? 256 : parallel_from))
    for (long long row = 0; row < rows; ++row) {
        for (long long part = 0; part < spans; ++part) {
            for (long long strip = 0; strip < strips; ++strip) {
                const long long line = row * length, begin = part * span, end = std::min(begin + span, length);
                T *const sums = target + (row * spans + part) * columns;
                if (columns == 1) {
                    const auto in_row = [&](long long at) { return load(at, row, at - line, 0LL); };
                    *sums = fold<commutative>(line + begin, line + end, identity, combine, in_row, sources...);
                    continue;
                }
                const long long first = strip * 1024, last = std::min(first + 1024, columns);
                std::fill(sums + first, sums + last, identity);
                for (long long along = begin; along < end; ++along) {
#pragma omp simd
                    for (long long column = first; column < last; ++column) {
                        sums[column] = combine(sums[column], load((line + along) * columns + column, row, along, column));
                    }
                }
            }
        }
    }
    if (spans > 1) reduce<commutative, false>(rows, spans, columns, results, identity, combine, Elements<T>{target});
}

// The same, for results that are narrower than the type in which they are combined.
template <bool commutative, bool is_uneven, typename Result, typename T, typename... Rest>
void reduce_and_round(long long rows, long long length, long long columns, Result *results, T identity, Rest... rest) {
    const std::unique_ptr<T[]> totals(new T[rows * columns]);
    reduce<commutative, is_uneven>(rows, length, columns, totals.get(), identity, rest...);
    std::copy_n(totals.get(), rows * columns, results);
}

// First the sum of each tile, then where each starts, then the results. If `load` runs maps, it is called once
// for each element, whose value then waits in the results.
template <bool commutative, bool exclusive, bool runs_maps, typename Result, typename T, typename Combine, typename Load>
void scan(long long count, Result *results, T identity, Combine combine, Load load) {
    const long long tiles = ceil_div(count, span_length);
    const std::unique_ptr<T[]> sums(new T[tiles]), starts(new T[tiles]);
    const auto load_first = [=](long long at) { return runs_maps ? T(results[at] = Result(load(at))) : T(load(at)); };
    if (tiles > 1 || runs_maps) {
#pragma omp parallel for schedule(static) if (count >= parallel_from)
        for (long long tile = 0; tile < tiles; ++tile) {
            const long long begin = tile * span_length;
            sums[tile] = fold<commutative>(begin, std::min(begin + span_length, count), identity, combine, load_first);
        }
    }
    if (tiles > 1) scan<commutative, true, false>(tiles, starts.get(), identity, combine, Elements<T>{sums.get()});
#pragma omp parallel for schedule(static) if (count >= parallel_from)
    for (long long tile = 0; tile < tiles; ++tile) {
        const T start = tile > 0 ? starts[tile] : identity;
        T sum = identity;
        for (long long at = tile * span_length; at < std::min((tile + 1) * span_length, count); ++at) {
            const T before = sum;
            sum = combine(sum, runs_maps ? T(results[at]) : T(load(at)));
            results[at] = combine(start, exclusive ? before : sum);
        }
    }
}

// Sees the elements as rows x length x columns, and scans along the length.
template <bool commutative, bool exclusive, bool runs_maps, typename Result, typename T, typename Combine, typename Load>
void scan_axis(long long rows, long long length, long long columns, Result *results, T identity, Combine combine,
               Load load) {
    if (columns == 1 && length >= parallel_from) {  // each row is work for all threads
        for (long long first = 0; first < rows * length; first += length) {
            const auto in_row = [=](long long along) { return load(first + along); };
            scan<commutative, exclusive, runs_maps>(length, results + first, identity, combine, in_row);
        }
        return;
    }
    constexpr long long strip = 64;
#pragma omp parallel for collapse(2) schedule(static) if (rows * length * columns >= parallel_from)
    for (long long row = 0; row < rows; ++row) {
        for (long long first = 0; first < columns; first += strip) {
            const long long width = std::min(strip, columns - first);
            T starts[strip], sums[strip];
            std::fill_n(starts, width, identity);
            for (long long begin = 0; begin < length; begin += span_length) {
                std::fill_n(sums, width, identity);
                for (long long along = begin; along < std::min(begin + span_length, length); ++along) {
                    const long long at = (row * length + along) * columns + first;
                    for (long long column = 0; column < width; ++column) {
                        const T before = sums[column];
                        sums[column] = combine(before, load(at + column));
                        results[at + column] = combine(starts[column], exclusive ? before : sums[column]);
                    }
                }
                std::transform(starts, starts + width, sums, starts, combine);
            }
        }
    }
}

MDD_END_NAMESPACE
