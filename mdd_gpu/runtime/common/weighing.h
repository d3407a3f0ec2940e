// What arrays.cpp, which knows where the data is, and weighing.cpp, which knows the costs, tell each other.
#pragma once

#include <string>

#include "arrays.h"
#include "byte_ranges.h"

MDD_BEGIN_NAMESPACE

// What has to be copied of an array for a loop to run on either side, now or later.
struct Moves {
    struct Traffic {
        size_t bytes = 0, copies = 0;
        void add(size_t more) { bytes += more, copies += more > 0; }
    };
    const void *object;  // the allocation that it is part of
    Piece used;
    bool is_written;
    Traffic for_device, for_host;
};

// From arrays.cpp. The first returns false if it is not known where the arrays end.
bool find_moves(mdd_array *arrays, int count, std::vector<Moves> &moves);
void hand_over_arrays(mdd_array *arrays, int count);
bool arrays_are_kept();
size_t bytes_away();
void update_watching();

// From weighing.cpp
void note_host_use(const Piece &piece, bool writes);
void forget_regrets();
bool has_regrets();
std::string loops_on_host();  // as JSON

MDD_END_NAMESPACE
