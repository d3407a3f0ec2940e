// Scans along an axis. Each line is cut into spans, which the `pass` describes. `load(at)` gives an element.
//
// With `results` null, these give each span's combination in `totals`. Else they write the results, and a span
// starts from its value in `totals`, unless that is null. `load` may read the `results`.
#pragma once

#include "map.cuh"
#include "pass.h"
#include "warp.cuh"

MDD_BEGIN_NAMESPACE

// A `team` of lanes takes one span of a row, an element each at a time. It is a whole warp unless rows are short.
template <bool exclusive, typename T, typename Result, typename Combine, typename Load>
__device__ void scan_rows(Pass pass, int team, T *totals, Result *results, T identity, Combine combine, Load load) {
    const long long part = thread_number() >> (__ffs(team) - 1), row = pass.spans > 1 ? part / pass.spans : part;
    const int lane = threadIdx.x % 32, member = lane & (team - 1);
    const bool has_row = row < pass.rows;  // a team without one still takes part in its warp's shuffles
    const long long begin = row * pass.length + (part - row * pass.spans) * pass.span;
    const long long end = has_row ? min(begin + pass.span, (row + 1) * pass.length) : begin;
    const T start = results && totals && has_row ? totals[part] : identity;
    T sum = identity;
    for (long long first = begin; __any_sync(whole_warp, first < end); first += team) {
        const long long at = first + member;
        const T so_far = warp_scan(at < end ? T(load(at)) : identity, combine, team);
        const T own = exclusive ? from_lane(so_far, lane - 1) : so_far;
        if (results && at < end) results[at] = combine(start, exclusive && member == 0 ? sum : combine(sum, own));
        sum = combine(sum, from_lane(so_far, lane | (team - 1)));
    }
    if (!results && has_row && member == 0) totals[part] = sum;
}

// A thread takes one span of a column, so that neighbouring threads read neighbouring elements.
template <bool exclusive, typename T, typename Result, typename Combine, typename Load>
__device__ void scan_columns(Pass pass, T *totals, Result *results, T identity, Combine combine, Load load) {
    const long long thread = thread_number(), piece = thread / pass.columns, row = piece / pass.spans;
    if (row >= pass.rows) return;
    const long long begin = row * pass.length + piece % pass.spans * pass.span;
    const long long end = min(begin + pass.span, (row + 1) * pass.length);
    const T start = results && totals ? totals[thread] : identity;
    T sum = identity;
    for (long long along = begin; along < end; ++along) {
        const long long at = along * pass.columns + thread % pass.columns;
        const T before = sum;
        sum = combine(sum, load(at));
        if (results) results[at] = combine(start, exclusive ? before : sum);
    }
    if (!results) totals[thread] = sum;
}

MDD_END_NAMESPACE
