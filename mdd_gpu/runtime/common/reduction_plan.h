// Divides a reduction into launches.
#pragma once

#include <algorithm>
#include <vector>

#include "pass.h"

MDD_BEGIN_NAMESPACE

// The passes depend on the sizes alone, so a result is the same on every run. A span is one to eight
// steps: short if there is little work to share out, or if more would be rounded off.
inline std::vector<Pass> plan_passes(long long rows, long long length, long long columns, long long step) {
    std::vector<Pass> passes;
    for (long long from = 0; rows > 0 && columns > 0;) {
        const long long steps = length <= 8 * step ? 8 : rows * length * columns / (8192 * step);
        const long long span = std::clamp(steps, columns > 1 ? 4LL : 1LL, 8LL) * step;
        const long long spans = std::max((length + span - 1) / span, 1LL);
        const long long to = passes.empty() || spans == 1 ? 0 : from + rows * length * columns;
        passes.push_back({rows, length, columns, span, spans, from, to});
        if (spans == 1) break;
        from = to;
        length = spans;
    }
    return passes;
}

inline long long partial_count(const std::vector<Pass> &passes) {
    if (passes.size() < 2) return 0;
    return passes.back().from + passes.back().rows * passes.back().length * passes.back().columns;
}

MDD_END_NAMESPACE
