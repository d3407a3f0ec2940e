// Divides a stencil's grid into tiles, one for each block.
#pragma once

#include "launch.h"
#include "stencil.h"

MDD_BEGIN_NAMESPACE

struct Tiles {
    unsigned count;
    long long span;  // of one along z
};

// Blocks that walk along z take as long a span as leaves about `wanted` of them.
inline Tiles plan_tiles(Place size, Offset useful, long long wanted) {
    if (size.z <= 0 || size.y <= 0 || size.x <= 0) return {0, 0};
    const long long across = ceil_div(size.y, useful.y) * ceil_div(size.x, useful.x);
    const long long span = std::max<long long>(useful.z, wanted ? ceil_div(size.z, ceil_div(wanted, across)) : 0);
    return {block_count(across * ceil_div(size.z, span), 1), span};
}

MDD_END_NAMESPACE
